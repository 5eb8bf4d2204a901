import { readsAny } from '../expression/reads.js';
import { Scope, type Subject } from '../expression/scope.js';
import { EvaluationError, formatPlace, messageOf } from '../model/errors.js';
import { deepEqual } from '../model/json.js';
import { POD, sameKind } from '../model/kinds.js';
import type { KubeObject } from '../model/kube-object.js';
import type { Contest, Finding, Occasion, Tally } from '../rules/rule-type.js';
import type { Circumstances } from './exception.js';
import { bindingSight, nodeOfBinding, scaleSight, templateSight, type Sight } from './lenses.js';
import type { Lens, Route, Rule } from './policy.js';
import type { PolicySet } from './policy-set.js';
import { Verdict, type Explanation } from './verdict.js';
import { inWorkloadTerms } from './workloads.js';

/** A rule that has a stake in the ledger, and can be decided only against holds. */
export interface Entrant {
  readonly rule: Rule;
  readonly sight: Sight;
  readonly failsClosed: boolean;
  readonly claims: Contest['claims'];
  /** Absent for a write that is counted but not judged. */
  readonly decide?: ReturnType<Contest['prepare']>;
  readonly explanation?: Explanation;
}

type Way = Pick<Route, 'lens' | 'isJudged' | 'failsClosed'>;
type Skip = [outcome: Explanation['outcome'], why: string];

function unlessUnreadable<Result>(evaluate: () => Result): Result | undefined {
  try {
    return evaluate();
  } catch (error) {
    if (error instanceof EvaluationError) return undefined;
    throw error;
  }
}

/** An old object that can't be evaluated is no reason to refuse the UPDATE that would correct it. */
const orFalse = (test: () => boolean): boolean => unlessUnreadable(test) ?? false;

function restated(findings: Finding[], { workload }: Sight): Finding[] {
  if (!workload) return findings;
  return findings.map(({ message, place = [] }) => {
    const inPod = formatPlace(place);
    const inWorkload = inWorkloadTerms(place, workload);
    const isQuoted = inPod !== '' && message.startsWith(inPod);
    return {
      message: isQuoted ? formatPlace(inWorkload) + message.slice(inPod.length) : message,
      place: inWorkload,
    };
  });
}

/** One synchronous pass of rules over one object. The webhook, audit, `check` and `test` all decide through this. */
export class Evaluation {
  readonly verdict: Verdict;
  readonly entrants: Entrant[] = [];
  private sights: Partial<Record<Lens, Sight | undefined>> = {};
  private latest?: { policy: string; subject: Subject; scope: Scope; before?: Scope };

  constructor(
    private readonly policies: PolicySet,
    private direct: Sight,
    private readonly circumstances: Circumstances,
    private readonly explain = false,
  ) {
    this.verdict = new Verdict(explain ? [] : undefined);
  }

  /** As mutated so far. */
  get object(): KubeObject {
    return this.direct.subject.object;
  }

  validate(rule: Rule, way: Way): void {
    this.guarded(rule, way, (explanation) => {
      const { judge, tally, mayRefuseNode } = rule.behaviour;
      if (
        way.lens === 'binding' &&
        !mayRefuseNode?.(this.direct.subject.surroundings.view, nodeOfBinding(this.direct))
      ) {
        return ['passed', `node ${nodeOfBinding(this.direct)} is not avoided`];
      }
      const sight = this.sight(way.lens, rule);
      if (!sight) return ['not matched', 'it has no pod template'];
      if (tally && sight.operation !== 'AUDIT') return this.contest(rule, tally, way, sight, explanation);

      const { scope, occasion } = this.enter(rule, sight, explanation);
      const skip = this.whySkipped(rule, scope, sight, occasion);
      if (skip) return skip;
      if (this.isOldViolation(rule, sight, occasion))
        return ['skipped', 'the update changes nothing that the rule reads'];
      const findings = judge?.(scope, occasion) ?? tally?.audit(scope, sight.kind) ?? [];
      this.verdict.addFindings(rule, restated(findings, sight));
      return findings.length > 0 ? ['violated', ''] : undefined;
    });
  }

  mutate(rule: Rule, way: Way): void {
    this.guarded(rule, way, (explanation) => {
      const sight = this.direct;
      const { mutation } = rule.behaviour;
      const { scope, occasion } = this.enter(rule, sight, explanation);
      const skip = this.whySkipped(rule, scope, sight, occasion);
      if (skip || !mutation) return skip;
      const changed = mutation.apply(scope, sight.kind);
      if (deepEqual(changed, this.object)) return undefined;

      const isMade = rule.action === 'Deny';
      const finding = (!isMade || sight.operation === 'AUDIT') && mutation.describe?.(scope, changed);
      if (finding) this.verdict.addFindings(rule, [finding]);
      if (isMade) this.direct = { ...sight, subject: sight.subject.about(changed) };
      return [isMade ? 'changed' : 'violated', ''];
    });
  }

  /** Whether a rule applies to the object at all: it matches, no exception covers it, and `when` holds. */
  applies(rule: Rule, scope: Scope): boolean {
    return (
      this.whySkipped(rule, scope, this.direct, { operation: 'AUDIT', appliedBefore: () => false }) ===
      undefined
    );
  }

  private guarded(rule: Rule, way: Way, run: (explanation?: Explanation) => Skip | undefined): void {
    const explanation: Explanation | undefined = this.explain
      ? { policy: rule.policy, rule: rule.name, outcome: 'passed', notes: [] }
      : undefined;
    let result: Skip | undefined;
    try {
      result = run(explanation);
    } catch (error) {
      this.verdict.addError(rule, error, way.failsClosed);
      result = ['error', messageOf(error)];
    }
    if (!explanation) return;
    if (result?.[1]) explanation.notes.push(result[1]);
    explanation.outcome = result?.[0] ?? 'passed';
    // Describing a failure evaluates a second time.
    explanation.notes.splice(0, Infinity, ...new Set(explanation.notes));
    this.verdict.explanations?.push(explanation);
  }

  /** Enters a write in a rule that counts. It keeps its claims even if it can't be judged, as it may be admitted. */
  private contest(
    rule: Rule,
    tally: Tally,
    way: Way,
    sight: Sight,
    explanation?: Explanation,
  ): Skip | undefined {
    const { scope, occasion } = this.enter(rule, sight, explanation);
    const stake = (): Contest | undefined => tally.contest(scope, occasion, sight.kind);
    const enter = (claims: Entrant['claims'], decide?: Entrant['decide']): number =>
      this.entrants.push({ rule, sight, failsClosed: way.failsClosed, explanation, claims, decide });
    const countOnly = (): void => {
      scope.resetBudget();
      // What can't be evaluated here is not counted by the index either.
      const claims = unlessUnreadable(stake)?.claims ?? [];
      if (claims.length > 0) enter(claims);
    };

    let skip: Skip | undefined = ['not matched', 'it is counted, but not judged'];
    try {
      if (way.isJudged) skip = this.whySkipped(rule, scope, sight, occasion);
      const contest = skip ? undefined : stake();
      if (contest) {
        const judge = contest.prepare();
        const decide: Entrant['decide'] = (held) => {
          // The policy's later rules have used the scope since.
          scope.notes = explanation?.notes;
          scope.resetBudget();
          return judge(held);
        };
        enter(contest.claims, decide);
      }
    } catch (error) {
      countOnly();
      throw error;
    }
    if (skip) countOnly();
    return skip;
  }

  /** A policy's rules share their scope, and with it the values of its variables. */
  private enter(
    rule: Rule,
    { subject, operation }: Sight,
    explanation?: Explanation,
  ): { scope: Scope; occasion: Occasion } {
    if (this.latest?.policy !== rule.policy || this.latest.subject !== subject) {
      const before =
        operation === 'UPDATE' && subject.oldObject ? new Scope(subject.about(subject.oldObject)) : undefined;
      this.latest = { policy: rule.policy, subject, scope: new Scope(subject), before };
    }
    const { scope, before } = this.latest;
    scope.resetBudget();
    before?.resetBudget();
    scope.notes = explanation?.notes;
    const appliedBefore = (): boolean =>
      before !== undefined &&
      orFalse(() => rule.match.mismatch(before) === undefined && (rule.when?.holds(before) ?? true));
    return { scope, occasion: { operation, before, appliedBefore } };
  }

  private whySkipped(rule: Rule, scope: Scope, sight: Sight, { before }: Occasion): Skip | undefined {
    const mismatch = before
      ? rule.match.mismatchOfEither(scope, before, readsAny(rule.reads, 'oldObject'))
      : rule.match.mismatch(scope);
    if (mismatch !== undefined) return ['not matched', `match.${mismatch} leaves it out`];
    for (const exception of this.policies.exceptionsIn(sight.subject.namespace, rule)) {
      const isCovered =
        exception.covers(scope, { ...this.circumstances, kind: sight.kind }) ||
        (sight.workload !== undefined &&
          exception.covers(new Scope(this.direct.subject), this.circumstances));
      if (isCovered) return ['excepted', `GateException ${exception.name} covers it`];
    }
    return rule.when && !rule.when.holds(scope) ? ['skipped', '"when" does not hold'] : undefined;
  }

  private isOldViolation(
    { unchangedPart, match }: Rule,
    { subject, isUnforgivable }: Sight,
    { before }: Occasion,
  ): boolean {
    if (!before || !unchangedPart || isUnforgivable) return false;
    return (
      deepEqual(unchangedPart(subject.object), unchangedPart(before.subject.object)) &&
      orFalse(() => match.mismatch(before) === undefined)
    );
  }

  private sight(lens: Lens, { routes }: Rule): Sight | undefined {
    switch (lens) {
      case 'object':
        return this.direct;
      case 'template':
        return (this.sights.template ??= templateSight(this.direct, (pod) => this.mutatedPod(pod)));
      case 'scale': {
        const { kind } = this.direct;
        const named = routes.find((route) => route.kind !== '*' && sameKind(route.kind, kind))?.kind;
        return (this.sights.scale ??= scaleSight(this.direct, typeof named === 'object' ? named : kind));
      }
      case 'binding':
        return (this.sights.binding ??= bindingSight(this.direct));
    }
  }

  private mutatedPod(pod: Sight): KubeObject {
    const evaluation = new Evaluation(this.policies, pod, {
      ...this.circumstances,
      kind: POD,
      operation: 'CREATE',
    });
    for (const { rule, route } of this.policies.reachedBy('mutate', POD, '', 'CREATE', pod.subject.namespace))
      evaluation.mutate(rule, route);
    return evaluation.object;
  }
}
