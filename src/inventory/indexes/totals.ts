import { namespaceOf, type KubeObject } from '../../k8s/kube-object.js';
import type { Quantity } from '../../k8s/quantity.js';
import type { ByteMeter, Index } from '../cluster-view.js';
import { COLLECTION_BYTES, MAP_ENTRY_BYTES, textBytes } from '../heap-size.js';
import { Timetable } from './timetable.js';

/** What one object adds to one group. */
export interface Share {
  readonly group: string;
  readonly amount: Quantity;
  /** When it stops counting although nothing is written, in milliseconds since 1970. */
  readonly until?: number;
}

export type ReadObject<Result> = (
  object: KubeObject,
  namespace: KubeObject | undefined,
  node?: KubeObject,
) => Result | undefined;

export interface GroupTotal {
  total: Quantity;
  members: number;
  /** The member that was added last, from which a templated maximum can be read for reports. */
  sample: KubeObject;
  /** The namespace that is charged for the group: its first member's. */
  readonly payer: string;
}

export interface TotalsOptions<Counted extends Share> {
  readonly shareOf: ReadObject<Counted>;
  /** Cuts an object down to what a maximum reads of it. */
  readonly asSample: (object: KubeObject) => KubeObject;
  /** A share has come, with `sign` 1, or has gone. */
  changed?(share: Counted, sign: 1 | -1): void;
}

const groupBytes = (group: string): number => 3 * MAP_ENTRY_BYTES + textBytes(group);
const endingBytes = ({ group, until }: Share): number =>
  until === undefined ? 0 : COLLECTION_BYTES + groupBytes(group);

/** A running total for each group. */
export class Totals<Counted extends Share = Share> implements Index {
  readonly groups = new Map<string, GroupTotal>();
  private readonly ending = new Timetable<KubeObject, Counted>();

  constructor(
    private readonly options: TotalsOptions<Counted>,
    protected readonly meter: ByteMeter,
  ) {}

  /** What an object that was added counts for now. */
  shareOf(object: KubeObject, namespace: KubeObject | undefined, node?: KubeObject): Counted | undefined {
    const share = this.options.shareOf(object, namespace, node);
    return share?.until !== undefined && this.ending.hasPassed(share.until) ? undefined : share;
  }

  totalOf(group: string): Quantity {
    return this.groups.get(group)?.total ?? 0n;
  }

  add(object: KubeObject, namespace: KubeObject | undefined, room: number, node?: KubeObject): boolean {
    const share = this.shareOf(object, namespace, node);
    if (!share) return true;
    let group = this.groups.get(share.group);
    const bytes = endingBytes(share) + (group ? 0 : groupBytes(share.group));
    if (bytes > 0) {
      if (bytes > room) return false;
      this.meter.charge(namespaceOf(object), bytes);
    }
    if (!group) {
      group = { total: 0n, members: 0, sample: object, payer: namespaceOf(object) };
      this.groups.set(share.group, group);
    }
    group.total += share.amount;
    group.members++;
    group.sample = object;
    if (share.until !== undefined) this.ending.set(share.until, object, share);
    this.options.changed?.(share, 1);
    return true;
  }

  remove(object: KubeObject, namespace: KubeObject | undefined, node?: KubeObject): void {
    const share = this.shareOf(object, namespace, node);
    if (share?.until !== undefined) this.ending.delete(share.until, object);
    if (share) this.subtract(object, share);
  }

  advance(now: number): void {
    this.ending.advance(now, (object, share) => this.subtract(object, share));
  }

  private subtract(object: KubeObject, share: Counted): void {
    const group = this.groups.get(share.group);
    if (!group) return;
    if (share.until !== undefined) this.meter.charge(namespaceOf(object), -endingBytes(share));
    group.total -= share.amount;
    if (--group.members === 0) {
      this.groups.delete(share.group);
      this.meter.charge(group.payer, -groupBytes(share.group));
    } else if (group.sample === object) {
      // Nobody is charged for it any longer.
      group.sample = this.options.asSample(object);
    }
    this.options.changed?.(share, -1);
  }
}
