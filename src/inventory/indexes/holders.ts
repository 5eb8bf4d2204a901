import { keyOf, namespaceOf, type KubeObject } from '../../k8s/kube-object.js';
import type { Index, ByteMeter } from '../cluster-view.js';
import { COLLECTION_BYTES, MAP_ENTRY_BYTES, textBytes } from '../heap-size.js';

/** The slots that one object occupies, and on whose behalf. */
export interface Occupancy {
  readonly owner: string;
  readonly slots: ReadonlySet<string>;
}

/** As if no slot were shared, which is what a rule on unique keys is for. */
function bytesOf(slots: Iterable<string>, room = Infinity): number {
  let bytes = 0;
  for (const slot of slots)
    if ((bytes += 2 * COLLECTION_BYTES + MAP_ENTRY_BYTES + textBytes(slot)) > room) break;
  return bytes;
}

/** Who holds each slot, by owner, so that a rival is found without going through one owner's many objects. */
export class Holders implements Index {
  readonly slots = new Map<string, Map<string, Set<string>>>();

  constructor(
    private readonly occupancyOf: (
      object: KubeObject,
      namespace: KubeObject | undefined,
    ) => Occupancy | undefined,
    private readonly meter: ByteMeter,
  ) {}

  add(object: KubeObject, namespace: KubeObject | undefined, room: number): boolean {
    const { owner = '', slots = [] } = this.occupancyOf(object, namespace) ?? {};
    const bytes = bytesOf(slots, room);
    if (bytes > room) return false;
    this.meter.charge(namespaceOf(object), bytes);
    const key = keyOf(object);
    for (const slot of slots) {
      const owners = this.slots.get(slot) ?? new Map<string, Set<string>>();
      this.slots.set(slot, owners.set(owner, (owners.get(owner) ?? new Set<string>()).add(key)));
    }
    return true;
  }

  remove(object: KubeObject, namespace: KubeObject | undefined): void {
    const { owner = '', slots = [] } = this.occupancyOf(object, namespace) ?? {};
    this.meter.charge(namespaceOf(object), -bytesOf(slots));
    for (const slot of slots) {
      const owners = this.slots.get(slot);
      const keys = owners?.get(owner);
      keys?.delete(keyOf(object));
      if (keys?.size === 0) owners?.delete(owner);
      if (owners?.size === 0) this.slots.delete(slot);
    }
  }

  /** The key of an object, other than `self`, that holds the slot for another owner. */
  rival(slot: string, owner: string, self: string | undefined): string | undefined {
    for (const [other, keys] of this.slots.get(slot) ?? []) {
      if (other === owner) continue;
      for (const key of keys) if (key !== self) return key;
    }
    return undefined;
  }
}
