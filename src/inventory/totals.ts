import type { Index } from '../expression/cluster-view.js';
import type { KubeObject } from '../model/kube-object.js';
import type { Quantity } from '../model/quantity.js';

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
}

/** A running total for each group. */
export class Totals implements Index {
  readonly groups = new Map<string, GroupTotal>();

  constructor(
    readonly shareOf: (object: KubeObject, namespace: KubeObject | undefined) => Share | undefined,
  ) {}

  add(object: KubeObject, namespace: KubeObject | undefined): void {
    const share = this.shareOf(object, namespace);
    if (!share) return;
    const group = this.groups.get(share.group) ?? { total: 0n, members: 0, sample: object };
    group.total += share.amount;
    group.members++;
    group.sample = object;
    this.groups.set(share.group, group);
  }

  remove(object: KubeObject, namespace: KubeObject | undefined): void {
    const share = this.shareOf(object, namespace);
    const group = share && this.groups.get(share.group);
    if (!group) return;
    group.total -= share.amount;
    if (--group.members === 0) this.groups.delete(share.group);
  }
}
