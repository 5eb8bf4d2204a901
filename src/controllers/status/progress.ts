import type { PolicySet } from '../../engine/policy-set.js';
import type { ControllerCapability } from '../../policy/capabilities.js';
import type { Policy } from '../../policy/policy.js';
import type { RuleRef } from '../../policy/rule-ref.js';
import type { Clock } from '../../util/clock.js';
import { Emitter } from '../../util/emitter.js';
import { truncate } from '../../util/text.js';

export const OBJECT_STATES = ['made', 'pending', 'failed', 'conflicts', 'awaitingDeletion', 'held'] as const;
export type ObjectState = (typeof OBJECT_STATES)[number];

/** An entry of `status.rules`. */
export interface RuleProgress {
  readonly name: string;
  readonly counts: Record<ObjectState, number>;
  /** For each state, the first few in alphabetical order, so that any replica names the same ones. */
  readonly problems: Partial<Record<ObjectState, readonly string[]>>;
}

const MOST_PROBLEMS = 3;
const LONGEST_PROBLEM = 600;

/** How the objects of one controller's rules stand, after one pass. */
export class PassProgress {
  /** By policy, and then by rule. */
  readonly rules = new Map<string, Map<string, RuleProgress>>();
  /** False while writes are under way, whose results will soon change the counts. */
  isSettled = true;
  private readonly policies: ReadonlySet<Policy>;

  constructor({ policies }: PolicySet) {
    this.policies = new Set(policies);
  }

  /** Whether the pass went by this generation. */
  covers(policy: Policy): boolean {
    return this.policies.has(policy);
  }

  /** Gives the rule an entry, if it has none. */
  of({ policy, rule }: RuleRef): RuleProgress {
    const ofPolicy = this.rules.get(policy) ?? new Map<string, RuleProgress>();
    const progress = ofPolicy.get(rule) ?? {
      name: rule,
      counts: { made: 0, pending: 0, failed: 0, conflicts: 0, awaitingDeletion: 0, held: 0 },
      problems: {},
    };
    this.rules.set(policy, ofPolicy.set(rule, progress));
    return progress;
  }

  count(rule: RuleRef, state: ObjectState, problem?: string): void {
    this.of(rule).counts[state]++;
    if (problem !== undefined) this.explain(rule, state, problem);
  }

  explain(rule: RuleRef, state: ObjectState, problem: string): void {
    const { problems } = this.of(rule);
    const all = new Set([...(problems[state] ?? []), truncate(problem, LONGEST_PROBLEM)]);
    problems[state] = [...all].sort().slice(0, MOST_PROBLEMS);
  }
}

type ControllerName = ControllerCapability['controller'];

/** Tenants decide how often the counts change, and each change is a write of status that every replica loads. */
const GAP_MS = { settled: 1000, unsettled: 10_000 };

/** Where the controllers leave their progress for status and metrics. */
export class ProgressBoard {
  readonly changed = new Emitter();
  private readonly published = new Map<ControllerName, PassProgress>();

  constructor(private readonly clock: Clock) {}

  get all(): PassProgress[] {
    return [...this.published.values()];
  }

  /** For one term. What it publishes is withdrawn when the signal aborts. */
  publisher(controller: ControllerName, signal: AbortSignal): (progress: PassProgress) => void {
    let lastAt: number | undefined;
    const openedAt = this.clock.monotonic();
    let cancel: (() => void) | undefined;
    signal.addEventListener('abort', () => {
      cancel?.();
      this.published.delete(controller);
    });
    return (progress) => {
      if (signal.aborted) return;
      const dueAt = progress.isSettled
        ? (lastAt ?? -Infinity) + GAP_MS.settled
        : (lastAt ?? openedAt) + GAP_MS.unsettled;
      cancel?.();
      cancel = this.clock.after(Math.max(0, dueAt - this.clock.monotonic()), () => {
        const isNews = progress.rules.size + (this.published.get(controller)?.rules.size ?? 1) > 0;
        this.published.set(controller, progress);
        lastAt = this.clock.monotonic();
        if (isNews) this.changed.emit();
      });
    };
  }

  /** Undefined until each controller that the policy needs has made a pass with this generation. */
  of(policy: Policy): RuleProgress[] | undefined {
    const needed = policy.rules.flatMap(({ controllers }) => controllers.map(({ controller }) => controller));
    if (needed.some((controller) => !this.published.get(controller)?.covers(policy))) return undefined;
    return this.all
      .flatMap(({ rules }) => [...(rules.get(policy.name)?.values() ?? [])])
      .sort((left, right) => (left.name < right.name ? -1 : 1));
  }
}
