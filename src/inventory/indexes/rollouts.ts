import type { KubeObject } from '../../k8s/kube-object.js';
import type { Quantity } from '../../k8s/quantity.js';
import type { ByteMeter } from '../cluster-view.js';
import { Totals, type ReadObject, type Share } from './totals.js';

/** A pod as one of its workload's. `group` stands for the workload within the breaker's group. */
export interface WorkloadShare extends Share {
  readonly breaker: string;
  readonly namespace: string;
  readonly revision: string;
}

/** A pod that counts towards a breaker. */
export interface BreakerShare extends Share {
  readonly max: Quantity;
  readonly member: WorkloadShare | undefined;
}

/** A workload under an open breaker. */
export interface Standing {
  /** When the breaker opened. */
  readonly size: Quantity;
  /** Those that have been counted since then. */
  readonly revisions: readonly string[];
}

interface Remembered extends Standing {
  revisions: readonly string[];
  readonly namespace: string;
}

const REMEMBERED_REVISIONS = 8;
const BYTES = { revision: 500, workload: 200 + 100 * REMEMBERED_REVISIONS };
const NO_SAMPLE = {};
const asSample = (): KubeObject => NO_SAMPLE;

/**
 * The number of pods of each workload, and what it was when the workload's breaker opened. Nothing is copied at that
 * moment: a workload is remembered when it first changes afterwards.
 */
export class Rollouts extends Totals<WorkloadShare> {
  private readonly breakers: Totals<BreakerShare>;
  /** By workload, the number of counted pods of each revision. */
  private readonly counted = new Map<string, Map<string, number>>();
  /** By open breaker and workload. */
  private readonly open = new Map<string, Map<string, Remembered>>();
  /** The breakers that may have opened or closed, with their maximums. An update is a removal first, and closes none. */
  private readonly unsettled = new Map<string, Quantity>();

  constructor(memberOf: ReadObject<WorkloadShare>, shareOf: ReadObject<BreakerShare>, meter: ByteMeter) {
    super({ shareOf: memberOf, asSample, changed: (member, sign) => this.resized(member, sign) }, meter);
    this.breakers = new Totals(
      { shareOf, asSample, changed: (share, sign) => this.recounted(share, sign) },
      meter,
    );
  }

  override add(object: KubeObject, namespace: KubeObject | undefined, room: number): boolean {
    if (!super.add(object, namespace, room)) return false;
    if (this.breakers.add(object, namespace, room)) return true;
    super.remove(object, namespace);
    return false;
  }

  override remove(object: KubeObject, namespace: KubeObject | undefined): void {
    this.breakers.remove(object, namespace);
    super.remove(object, namespace);
  }

  override advance(now: number): void {
    this.breakers.advance(now);
    super.advance(now);
    for (const [breaker, max] of this.unsettled) {
      const workloads = this.open.get(breaker);
      if (this.breakers.totalOf(breaker) > max) {
        if (!workloads) this.open.set(breaker, new Map());
      } else if (workloads) {
        for (const { namespace } of workloads.values()) this.meter.charge(namespace, -BYTES.workload);
        this.open.delete(breaker);
      }
    }
    this.unsettled.clear();
  }

  /** Undefined while the breaker is closed. */
  standingOf({ breaker, group }: WorkloadShare): Standing | undefined {
    const workloads = this.open.get(breaker);
    if (!workloads) return undefined;
    const { size = this.totalOf(group), revisions = [] } = workloads.get(group) ?? {};
    return { size, revisions: [...new Set([...revisions, ...(this.counted.get(group)?.keys() ?? [])])] };
  }

  private remember({ breaker, group, namespace }: WorkloadShare, size: Quantity): Remembered | undefined {
    const workloads = this.open.get(breaker);
    if (workloads && !workloads.has(group)) {
      workloads.set(group, { size, revisions: [], namespace });
      this.meter.charge(namespace, BYTES.workload);
    }
    return workloads?.get(group);
  }

  private resized(member: WorkloadShare, sign: number): void {
    const size = this.totalOf(member.group);
    // A tenant can name owner after owner, so one that had no pods and has none is forgotten.
    if (this.remember(member, size - BigInt(sign) * member.amount)?.size !== 0n || size > 0n) return;
    this.open.get(member.breaker)?.delete(member.group);
    this.meter.charge(member.namespace, -BYTES.workload);
  }

  private recounted({ group, max, member }: BreakerShare, sign: number): void {
    this.unsettled.set(group, max);
    if (!member) return;
    const { revision, namespace } = member;
    const revisions = this.counted.get(member.group) ?? new Map<string, number>();
    const before = revisions.get(revision) ?? 0;
    if (before === 0 || before + sign === 0) this.meter.charge(namespace, sign * BYTES.revision);
    if (before + sign > 0) return void this.counted.set(member.group, revisions.set(revision, before + sign));
    revisions.delete(revision);
    if (revisions.size === 0) this.counted.delete(member.group);
    // A rollout may delete the last pod of the old revision before it has made the last of the new one.
    const known = this.remember(member, this.totalOf(member.group));
    if (known && !known.revisions.includes(revision))
      known.revisions = [...known.revisions, revision].slice(-REMEMBERED_REVISIONS);
  }
}
