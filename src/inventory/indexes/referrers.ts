import { namespaceOf, type KubeObject } from '../../k8s/kube-object.js';
import type { ByteMeter, Index } from '../cluster-view.js';
import { COLLECTION_BYTES, MAP_ENTRY_BYTES, textBytes } from '../heap-size.js';
import type { ReadObject } from './totals.js';

/** What one object names. Objects with the same `family` stay or go together, as the pods of a ReplicaSet do. */
export interface References {
  readonly family: string;
  readonly targets: readonly string[];
}

interface Family {
  readonly members: Set<KubeObject>;
  readonly payer: string;
}

/** As if no other family named the target. */
const familyBytes = (target: string, family: string): number =>
  2 * COLLECTION_BYTES + 2 * MAP_ENTRY_BYTES + textBytes(target) + textBytes(family);

/** Who names each target, by family, so that one is found without going through another's many pods. */
export class Referrers implements Index {
  private readonly byTarget = new Map<string, Map<string, Family>>();

  constructor(
    private readonly referencesOf: ReadObject<References>,
    private readonly meter: ByteMeter,
  ) {}

  add(object: KubeObject, namespace: KubeObject | undefined, room: number): boolean {
    const { family = '', targets = [] } = this.referencesOf(object, namespace) ?? {};
    const payer = namespaceOf(object);
    let bytes = 0;
    for (const target of targets)
      bytes += MAP_ENTRY_BYTES + (this.byTarget.get(target)?.has(family) ? 0 : familyBytes(target, family));
    if (bytes > room) return false;
    this.meter.charge(payer, bytes);
    for (const target of targets) {
      const families = this.byTarget.get(target) ?? new Map<string, Family>();
      const known = families.get(family) ?? { members: new Set<KubeObject>(), payer };
      known.members.add(object);
      this.byTarget.set(target, families.set(family, known));
    }
    return true;
  }

  remove(object: KubeObject, namespace: KubeObject | undefined): void {
    const { family = '', targets = [] } = this.referencesOf(object, namespace) ?? {};
    this.meter.charge(namespaceOf(object), -MAP_ENTRY_BYTES * targets.length);
    for (const target of targets) {
      const families = this.byTarget.get(target);
      const known = families?.get(family);
      if (!families || !known?.members.delete(object) || known.members.size > 0) continue;
      this.meter.charge(known.payer, -familyBytes(target, family));
      if (families.delete(family) && families.size === 0) this.byTarget.delete(target);
    }
  }

  /** One object of each family that names the target. */
  *of(target: string): Iterable<{ family: string; object: KubeObject }> {
    for (const [family, { members }] of this.byTarget.get(target) ?? []) {
      const [object] = members;
      if (object) yield { family, object };
    }
  }
}
