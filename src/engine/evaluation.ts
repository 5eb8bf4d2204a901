import { readsAny } from '../expression/reads.js';
import { Scope, type Subject } from '../expression/scope.js';
import { anyPasses } from '../expression/unavailable.js';
import { POD, sameKind } from '../k8s/kinds.js';
import type { KubeObject } from '../k8s/kube-object.js';
import { inWorkloadTerms } from '../k8s/workloads.js';
import type {
  Finding,
  MutateCapability,
  ReserveCapability,
  ValidateCapability,
  RequestContext,
  ReservationCheck,
} from '../policy/capabilities.js';
import type { RequestAttributes } from '../policy/exception.js';
import type { Route, Rule } from '../policy/policy.js';
import type { ViewKind } from '../policy/requests.js';
import { formatFieldPath, messageOf, UnavailableError } from '../util/errors.js';
import { deepEqual } from '../util/json.js';
import { skipOrDoubt, unlessDoubted, unlessUnreadable } from './doubt.js';
import { bindingView, nodeOfBinding, scaleView, templateView, type ObjectView } from './object-views.js';
import type { PolicySet } from './policy-set.js';
import { Verdict, type Explanation } from './verdict.js';

/** A rule that has a stake in the ledger, and can be decided only against holds. */
export interface PendingCheck {
  readonly rule: Rule;
  readonly capability: ReserveCapability;
  readonly sight: ObjectView;
  readonly failsClosed: boolean;
  readonly claims: ReservationCheck['claims'];
  /** Absent for a write that is counted but not judged. */
  readonly decide?: ReturnType<ReservationCheck['prepare']>;
  readonly explanation?: Explanation;
}

type Skip = [outcome: Explanation['outcome'], why: string];

const notMatched = (field: string | undefined): Skip | undefined =>
  field === undefined ? undefined : ['not matched', `match.${field} leaves it out`];

const whyNotMatched = ({ match, reads }: Rule, scope: Scope, before?: Scope): Skip | undefined =>
  notMatched(
    before ? match.mismatchOfEither(scope, before, readsAny(reads, 'oldObject')) : match.mismatch(scope),
  );

/** An old object that can't be evaluated is no reason to refuse the UPDATE that would correct it. */
const orFalse = (test: () => boolean): boolean => unlessUnreadable(test) ?? false;

const isEmpty = (findings: readonly Finding[]): boolean => findings.length === 0;

function restated(findings: Finding[], { workload }: ObjectView): Finding[] {
  if (!workload) return findings;
  return findings.map(({ message, place = [] }) => {
    const inPod = formatFieldPath(place);
    const inWorkload = inWorkloadTerms(place, workload);
    const isQuoted = inPod !== '' && message.startsWith(inPod);
    return {
      message: isQuoted ? formatFieldPath(inWorkload) + message.slice(inPod.length) : message,
      place: inWorkload,
    };
  });
}

/** One synchronous pass of rules over one object. The webhook, audit, `check` and `test` all decide through this. */
export class Evaluation {
  readonly verdict: Verdict;
  readonly pendingChecks: PendingCheck[] = [];
  private sights: Partial<Record<ViewKind, ObjectView | undefined>> = {};
  private latest?: { policy: string; subject: Subject; scope: Scope; before?: Scope };

  constructor(
    private readonly policies: PolicySet,
    private direct: ObjectView,
    private readonly attributes: RequestAttributes,
    private readonly explain = false,
  ) {
    this.verdict = new Verdict(explain ? [] : undefined);
  }

  /** As mutated so far. */
  get object(): KubeObject {
    return this.direct.subject.object;
  }

  run(rule: Rule, route: Route): void {
    const { capability } = route;
    if (capability.type === 'mutate') this.mutate(rule, route, capability);
    else this.validate(rule, route, capability);
  }

  private validate(rule: Rule, route: Route, capability: ValidateCapability | ReserveCapability): void {
    this.guarded(rule, route, (explanation) => {
      const unread =
        // A write that is not judged may still be counted, so a rule that counts always needs the object.
        capability.type === 'validate' &&
        (route.viewKind === 'binding' || route.viewKind === 'scale') &&
        this.whySkippedUnread(rule, capability, route.viewKind);
      if (unread) return unread;
      const sight = this.sight(route.viewKind, rule);
      if (!sight) return ['not matched', 'it has no pod template'];
      if (capability.type === 'reserve' && sight.operation !== 'AUDIT')
        return this.contest(rule, capability, route, sight, explanation);

      const { scope, requestContext } = this.enter(rule, sight, explanation);
      const { skip, doubt = sight.doubt } = skipOrDoubt(
        scope,
        () =>
          this.whySkipped(rule, scope, sight, requestContext) ??
          this.whyForgiven(rule, sight, requestContext),
      );
      if (skip) return skip;
      const find = (): Finding[] =>
        capability.type === 'validate'
          ? capability.judge(scope, requestContext)
          : capability.audit(scope, sight.kind);
      const findings = unlessDoubted(doubt, find, isEmpty);
      this.verdict.addFindings(rule, restated(findings, sight));
      return findings.length > 0 ? ['violated', ''] : undefined;
    });
  }

  private mutate(rule: Rule, route: Route, mutation: MutateCapability): void {
    this.guarded(rule, route, (explanation) => {
      const sight = this.direct;
      const { scope, requestContext } = this.enter(rule, sight, explanation);
      const { skip, doubt } = skipOrDoubt(scope, () => this.whySkipped(rule, scope, sight, requestContext));
      if (skip) return skip;
      const isSame = (object: KubeObject): boolean => deepEqual(object, this.object);
      const changed = unlessDoubted(doubt, () => mutation.apply(scope, sight.kind), isSame);
      if (isSame(changed)) return undefined;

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

  private guarded(rule: Rule, route: Route, run: (explanation?: Explanation) => Skip | undefined): void {
    const explanation: Explanation | undefined = this.explain
      ? { policy: rule.policy, rule: rule.name, outcome: 'passed', notes: [] }
      : undefined;
    let result: Skip | undefined;
    try {
      result = run(explanation);
    } catch (error) {
      this.verdict.addError(rule, error, route.failsClosed);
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
    tally: ReserveCapability,
    route: Route,
    sight: ObjectView,
    explanation?: Explanation,
  ): Skip | undefined {
    const { scope, requestContext } = this.enter(rule, sight, explanation);
    const stake = (): ReservationCheck | undefined => tally.checkFor(scope, requestContext, sight.kind);
    const enter = (claims: PendingCheck['claims'], decide?: PendingCheck['decide']): number =>
      this.pendingChecks.push({
        rule,
        capability: tally,
        sight,
        failsClosed: route.failsClosed,
        explanation,
        claims,
        decide,
      });
    const countOnly = (): void => {
      scope.resetBudget();
      // What can't be evaluated here is not counted by the index either.
      const claims = unlessUnreadable(stake)?.claims ?? [];
      if (claims.length > 0) enter(claims);
    };

    let skip: Skip | undefined = ['not matched', 'it is counted, but not judged'];
    try {
      let doubt: UnavailableError | undefined;
      if (route.isJudged)
        ({ skip, doubt } = skipOrDoubt(scope, () => this.whySkipped(rule, scope, sight, requestContext)));
      const contest = skip ? undefined : unlessDoubted(doubt, stake, () => true);
      if (contest) {
        const judge = unlessDoubted(
          doubt,
          () => contest.prepare(),
          () => true,
        );
        const decide: PendingCheck['decide'] = (held) => {
          // The policy's later rules have used the scope since.
          scope.notes = explanation?.notes;
          scope.resetBudget();
          return unlessDoubted(doubt, () => judge(held), isEmpty);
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
    { subject, operation }: ObjectView,
    explanation?: Explanation,
  ): { scope: Scope; requestContext: RequestContext } {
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
    return { scope, requestContext: { operation, before, appliedBefore } };
  }

  /** What settles a subresource's request without the object that it belongs to, which would have to be read. */
  private whySkippedUnread(
    rule: Rule,
    { mayRefuseNode }: ValidateCapability,
    viewKind: 'binding' | 'scale',
  ): Skip | undefined {
    const scope = new Scope(this.direct.subject);
    const { skip } = skipOrDoubt(scope, () => notMatched(rule.match.mismatchByName(scope)));
    if (skip || viewKind === 'scale') return skip;
    // If the node can't be judged, the pod may yet show that the rule is not for it.
    const node = nodeOfBinding(this.direct);
    return skipOrDoubt<Skip>(scope, () =>
      unlessUnreadable(() => mayRefuseNode?.(scope.view, node)) === false
        ? ['passed', `node ${node} is not avoided`]
        : undefined,
    ).skip;
  }

  private whySkipped(
    rule: Rule,
    scope: Scope,
    sight: ObjectView,
    { before }: RequestContext,
  ): Skip | undefined {
    const exceptions = this.policies.exceptionsIn(sight.subject.namespace, rule);
    if (exceptions.length === 0 && !rule.when) return whyNotMatched(rule, scope, before);
    const reasons = [() => whyNotMatched(rule, scope, before)];
    for (const exception of exceptions) {
      reasons.push(() => {
        const isCovered =
          exception.covers(scope, { ...this.attributes, kind: sight.kind }) ||
          (sight.workload !== undefined && exception.covers(new Scope(this.direct.subject), this.attributes));
        return isCovered ? ['excepted', `GateException ${exception.name} covers it`] : undefined;
      });
    }
    const { when } = rule;
    if (when) reasons.push(() => (when.holds(scope) ? undefined : ['skipped', '"when" does not hold']));
    let skip: Skip | undefined;
    anyPasses(reasons, scope, (reason) => (skip = reason()) !== undefined);
    return skip;
  }

  private whyForgiven(
    { unchangedPart, match }: Rule,
    { subject, isUnforgivable }: ObjectView,
    { before }: RequestContext,
  ): Skip | undefined {
    if (!before || !unchangedPart || isUnforgivable) return undefined;
    const isOldViolation =
      deepEqual(unchangedPart(subject.object), unchangedPart(before.subject.object)) &&
      orFalse(() => match.mismatch(before) === undefined);
    return isOldViolation ? ['skipped', 'the update changes nothing that the rule reads'] : undefined;
  }

  private sight(viewKind: ViewKind, { routes }: Rule): ObjectView | undefined {
    switch (viewKind) {
      case 'object':
        return this.direct;
      case 'template':
        return (this.sights.template ??= this.mutatedTemplate());
      case 'scale': {
        const { kind } = this.direct;
        const named = routes.find((route) => route.kind !== '*' && sameKind(route.kind, kind))?.kind;
        return (this.sights.scale ??= scaleView(this.direct, typeof named === 'object' ? named : kind));
      }
      case 'binding':
        return (this.sights.binding ??= bindingView(this.direct));
    }
  }

  private mutatedTemplate(): ObjectView | undefined {
    let doubt: UnavailableError | undefined;
    const sight = templateView(this.direct, (pod) => {
      const { object, verdict } = this.mutatedPod(pod);
      const lack = verdict.errors.find(({ reason }) => reason === 'unavailable');
      doubt ??=
        lack && new UnavailableError(`${lack.policy}/${lack.rule} may change its pods: ${lack.message}`);
      return object;
    });
    return sight && doubt ? { ...sight, doubt } : sight;
  }

  private mutatedPod(pod: ObjectView): Evaluation {
    const evaluation = new Evaluation(this.policies, pod, {
      ...this.attributes,
      kind: POD,
      operation: 'CREATE',
    });
    for (const { rule, route } of this.policies.reachedBy('mutate', POD, '', 'CREATE', pod.subject.namespace))
      evaluation.run(rule, route);
    return evaluation;
  }
}
