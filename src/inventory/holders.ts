import type { Index } from '../expression/cluster-view.js';
import { keyOf, type KubeObject } from '../model/kube-object.js';

/** The slots that one object occupies, and on whose behalf. */
export interface Occupancy {
  readonly owner: string;
  readonly slots: ReadonlySet<string>;
}

/** Who holds each slot, by owner, so that a rival is found without going through one owner's many objects. */
export class Holders implements Index {
  readonly slots = new Map<string, Map<string, Set<string>>>();

  constructor(
    private readonly occupancyOf: (
      object: KubeObject,
      namespace: KubeObject | undefined,
    ) => Occupancy | undefined,
  ) {}

  add(object: KubeObject, namespace: KubeObject | undefined): void {
    const { owner = '', slots = [] } = this.occupancyOf(object, namespace) ?? {};
    const key = keyOf(object);
    for (const slot of slots) {
      const owners = this.slots.get(slot) ?? new Map<string, Set<string>>();
      this.slots.set(slot, owners.set(owner, (owners.get(owner) ?? new Set<string>()).add(key)));
    }
  }

  remove(object: KubeObject, namespace: KubeObject | undefined): void {
    const { owner = '', slots = [] } = this.occupancyOf(object, namespace) ?? {};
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
