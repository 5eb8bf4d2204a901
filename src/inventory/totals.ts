import { namespaceOf, type KubeObject } from '../k8s/kube-object.js';
import type { Quantity } from '../k8s/quantity.js';
import type { Index, ByteMeter } from './cluster-view.js';
import { MAP_ENTRY_BYTES, textBytes } from './heap-size.js';

/** What one object adds to one group. */
export interface Share {
  readonly group: string;
  readonly amount: Quantity;
}

export interface GroupTotal {
  total: Quantity;
  members: number;
  /** The member that was added last, from which a templated maximum can be read for reports. */
  sample: KubeObject;
  /** The namespace that is charged for the group: its first member's. */
  readonly payer: string;
}

const groupBytes = (group: string): number => 3 * MAP_ENTRY_BYTES + textBytes(group);

/** A running total for each group. */
export class Totals implements Index {
  readonly groups = new Map<string, GroupTotal>();

  constructor(
    readonly shareOf: (object: KubeObject, namespace: KubeObject | undefined) => Share | undefined,
    /** Cuts an object down to what a maximum reads of it. */
    private readonly asSample: (object: KubeObject) => KubeObject,
    private readonly meter: ByteMeter,
  ) {}

  add(object: KubeObject, namespace: KubeObject | undefined, room: number): boolean {
    const share = this.shareOf(object, namespace);
    if (!share) return true;
    let group = this.groups.get(share.group);
    if (!group) {
      if (groupBytes(share.group) > room) return false;
      group = { total: 0n, members: 0, sample: object, payer: namespaceOf(object) };
      this.groups.set(share.group, group);
      this.meter.charge(group.payer, groupBytes(share.group));
    }
    group.total += share.amount;
    group.members++;
    group.sample = object;
    return true;
  }

  remove(object: KubeObject, namespace: KubeObject | undefined): void {
    const share = this.shareOf(object, namespace);
    const group = share && this.groups.get(share.group);
    if (!group) return;
    group.total -= share.amount;
    if (--group.members === 0) {
      this.groups.delete(share.group);
      this.meter.charge(group.payer, -groupBytes(share.group));
    } else if (group.sample === object) {
      // Nobody is charged for it any longer.
      group.sample = this.asSample(object);
    }
  }
}
