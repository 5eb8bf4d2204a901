import type { EvalEnv } from '../expression/scope.js';
import { SUSPENDED } from '../expression/suspension.js';
import type { ClusterView } from '../inventory/cluster-view.js';
import type { Clock } from '../util/clock.js';
import type { Pacing } from '../util/pacer.js';
import type { Evaluation } from './evaluation.js';
import type { Resolver } from './resolver.js';
import type { MatchedRule } from './rule-index.js';

/** Evaluating holds the event loop, so a very large object must not get longer than this in all. */
const MAX_EVALUATION_MS = 2000;

/** Runs a request's rules, and after each round trip to the API server those that were waiting for it. */
export class RulePass implements EvalEnv {
  readonly now: number;
  private overdueAt: number;
  private pausedAt: number | undefined;

  constructor(
    readonly view: ClusterView,
    readonly listers: EvalEnv['listers'],
    private readonly resolver: Resolver,
    private readonly clock: Clock,
    private readonly pacer?: Pacing,
  ) {
    this.now = clock.now();
    this.overdueAt = clock.monotonic() + MAX_EVALUATION_MS;
  }

  isOverdue(): boolean {
    return this.clock.monotonic() > this.overdueAt;
  }

  /** `deadline` is on the monotonic clock. */
  run(evaluation: Evaluation, rules: readonly MatchedRule[], deadline: number): Promise<void> {
    let left = rules;
    const pass = async (): Promise<void> => {
      const isResumed = left !== rules;
      left = await this.runOnce(evaluation, left);
      if (left.length > 0) throw SUSPENDED;
      if (isResumed) evaluation.sortAs(rules);
    };
    return this.resolver.resolve(pass, () => deadline - this.clock.monotonic());
  }

  /** Returns the rules that must run again. */
  private async runOnce(evaluation: Evaluation, rules: readonly MatchedRule[]): Promise<MatchedRule[]> {
    const again: MatchedRule[] = [];
    // A mutation may depend on those before it. After a suspended one, they run only to ask for their reads.
    let draft: Evaluation | undefined;
    this.resume();
    for (const matched of rules) {
      const turn = this.pacer?.checkpoint();
      if (turn) {
        this.pausedAt = this.clock.monotonic();
        await turn;
        this.resume();
      }
      const isDecided = (draft ?? evaluation).run(matched.rule, matched.route);
      if (!isDecided || draft) again.push(matched);
      if (isDecided) continue;
      this.resolver.nextRule();
      if (matched.route.webhook === 'mutate') draft ??= evaluation.draft();
    }
    if (again.length > 0) {
      this.pausedAt = this.clock.monotonic();
      this.pacer?.stop();
    }
    return again;
  }

  /** Waiting doesn't hold the event loop, so it is not counted as evaluating. */
  private resume(): void {
    if (this.pausedAt !== undefined) this.overdueAt += this.clock.monotonic() - this.pausedAt;
    this.pausedAt = undefined;
  }
}
