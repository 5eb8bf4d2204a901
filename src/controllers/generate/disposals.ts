import type { GenerateRules } from '../../engine/generate-rules.js';
import type { Lifecycle } from '../../policy/capabilities.js';
import { ruleId } from '../../policy/rule-ref.js';
import type { Clock } from '../../util/clock.js';
import { massDeletions, type RuleObject } from './breaker.js';
import type { Absence } from './companion-plan.js';
import type { GateRecord } from './records.js';

type Reason = Absence | 'Orphaned';

/** What to do about an object that no rule asks for. */
export interface Disposal {
  /** `wait` is for the grace period to end, and `hold` for a person. */
  readonly action: 'leave' | 'wait' | 'hold' | 'retain' | 'delete';
  readonly reason: Reason;
  /** The rule's, as last seen. */
  readonly lifecycle: Lifecycle;
  /** Whether waiting ends in a deletion. */
  readonly isDoomed: boolean;
}

function isDeletedFor(reason: Reason, { whenRuleRemoved, whenTriggerRemoved }: Lifecycle): boolean {
  // What goes with its trigger is deleted by the garbage collector, which honours `--cascade=orphan`.
  if (reason === 'RuleRemoved') return whenRuleRemoved === 'Delete';
  return reason === 'NotWanted' && whenTriggerRemoved === 'Delete';
}

/**
 * Someone who deletes a GatePolicy or a rule asks for its objects to go. A rule that stops matching, or a policy that
 * is missing from a file, may well be an accident.
 */
const isAskedFor = ({ deletion, isFromFile }: GateRecord, reason: Reason): boolean =>
  deletion === 'approved' || (reason === 'RuleRemoved' && !isFromFile);

/** Decides what is reason enough to delete. Grace periods are in memory, so a new leader starts them again. */
export class Disposals {
  /** When the next grace period ends, on the monotonic clock. */
  nextDueAt = Infinity;
  /** By key, since when each object has been unwanted without a break. */
  private unwantedSince = new Map<string, number>();
  /** By rule id. A policy may be edited to `Retain` and deleted before its records have been written again. */
  private readonly lifecycles = new Map<string, Lifecycle>();

  constructor(
    private readonly clock: Clock,
    private readonly gracePeriodMs: number,
  ) {}

  remember(rules: GenerateRules): void {
    for (const { id, generate } of rules.all) this.lifecycles.set(id, generate.lifecycle);
  }

  /** `reasons` has those of `records` that no rule asks for. */
  decide(
    records: readonly GateRecord[],
    reasons: ReadonlyMap<GateRecord, Reason>,
  ): Map<GateRecord, Disposal> {
    const now = this.clock.monotonic();
    const before = this.unwantedSince;
    this.unwantedSince = new Map();
    this.nextDueAt = Infinity;
    const isMass = this.massDeletionsAmong(records, reasons);
    const actionOn = (record: GateRecord, reason: Reason, isDoomed: boolean): Disposal['action'] => {
      if (reason === 'undecided' || ['Inherited', 'Retained'].includes(record.state)) return 'leave';
      if (reason === 'Orphaned') return 'retain';
      const since = before.get(record.key) ?? now;
      this.unwantedSince.set(record.key, since);
      const isUnasked = isDoomed && !isAskedFor(record, reason);
      if (isUnasked && record.deletion === 'held') return 'hold';
      if (now < since + this.gracePeriodMs) {
        this.nextDueAt = Math.min(this.nextDueAt, since + this.gracePeriodMs);
        return 'wait';
      }
      if (!isDoomed) return 'retain';
      return isUnasked && isMass(record) ? 'hold' : 'delete';
    };
    const disposals = new Map<GateRecord, Disposal>();
    for (const [record, reason] of reasons) {
      const lifecycle = this.lifecycleOf(record);
      const isDoomed = isDeletedFor(reason, lifecycle);
      disposals.set(record, { action: actionOn(record, reason, isDoomed), reason, lifecycle, isDoomed });
    }
    return disposals;
  }

  /** Forgets the rules that are gone and have no records. */
  prune(rules: readonly GenerateRules[], records: readonly GateRecord[]): void {
    const ids = new Set([...rules.flatMap(({ all }) => all.map(({ id }) => id)), ...records.map(ruleId)]);
    for (const id of this.lifecycles.keys()) if (!ids.has(id)) this.lifecycles.delete(id);
  }

  private lifecycleOf(record: GateRecord): Lifecycle {
    return (record.state === 'Made' ? this.lifecycles.get(ruleId(record)) : undefined) ?? record.lifecycle;
  }

  private massDeletionsAmong(
    records: readonly GateRecord[],
    reasons: ReadonlyMap<GateRecord, Reason>,
  ): (record: GateRecord) => boolean {
    const byRule = new Map<string, RuleObject[]>();
    for (const record of records.filter(({ state }) => state === 'Made')) {
      const reason = reasons.get(record);
      const isLeaving =
        reason !== undefined && isDeletedFor(reason, this.lifecycleOf(record)) && !isAskedFor(record, reason);
      const counted = { namespace: record.object.namespace, isLeaving };
      if (!byRule.get(ruleId(record))?.push(counted)) byRule.set(ruleId(record), [counted]);
    }
    const tests = new Map(Array.from(byRule, ([id, objects]) => [id, massDeletions(objects)]));
    return (record) => tests.get(ruleId(record))?.(record.object.namespace) ?? false;
  }
}
