import { Scope, type Subject } from '../expression/scope.js';
import { SUSPENDED } from '../expression/suspension.js';
import { POD, sameKind } from '../k8s/kinds.js';
import type { KubeObject } from '../k8s/kube-object.js';
import { containerAt } from '../k8s/pods/container-at.js';
import type {
  Finding,
  MutateCapability,
  NothingToJudge,
  RateCapability,
  ReserveCapability,
  ValidateCapability,
} from '../policy/capabilities.js';
import type { Route, Rule } from '../policy/policy.js';
import { isOnTemplates, type ViewKind } from '../policy/requests/requests.js';
import { ruleId, type RuleRef } from '../policy/rule-ref.js';
import { messageOf, UnavailableError } from '../util/errors.js';
import { deepEqual } from '../util/json.js';
import {
  appliedTo,
  type OnOutcome,
  type RuleOutcome,
  type RuleRun,
  violatedBefore,
  watchElements,
  whyNotFollowed,
  whyRatcheted,
  whySkipped,
  whySkippedUnread,
} from './applicability.js';
import { addCharge, type RuleCharge } from './counting/charges.js';
import { whyNotExcepted } from './explain/exceptions.js';
import { withoutHarm } from './mutation-bounds.js';
import { kindAsNamed } from './named-kinds.js';
import {
  bindingView,
  boundView,
  countedBindingView,
  evictionView,
  isBinding,
  scaleView,
  type ObjectView,
} from './object-views.js';
import { despiteOutage, skipOrOutage } from './outage.js';
import { unlessOwnerExcepted } from './owner-exceptions.js';
import type { PolicySet } from './policy-set.js';
import { addReservation, type RuleReservation } from './counting/reservations.js';
import type { MatchedRule } from './rule-index.js';
import { inWorkload, templateView, writtenTemplateView } from './template-view.js';
import { Verdict, type Explanation } from './verdict.js';

const findingsIn = (found: Finding[] | NothingToJudge): Finding[] => (typeof found === 'string' ? [] : found);
const isEmpty = (found: Finding[] | NothingToJudge): boolean => findingsIn(found).length === 0;
const never = (): boolean => false;
const outageOf = ({ rule, view }: RuleRun): UnavailableError | undefined =>
  view.isFilledIn && (view.outage ?? view.subject.env.listers?.outageOf?.(rule.pluginRequirements));
const whyNotJudged = (run: RuleRun): RuleOutcome | undefined => whySkipped(run) ?? whyRatcheted(run);

/**
 * Named from the object that the rule saw: a template's pod may have had a container put in front of the others. The
 * spread comes last, since V8 is slow to add a field after one.
 */
const withContainers = (findings: Finding[], { operation, subject }: ObjectView): Finding[] =>
  operation === 'AUDIT'
    ? findings
    : findings.map((finding) => ({ container: containerAt(subject.object, finding.place), ...finding }));

/** Rules, run synchronously on one object. The webhook, audit, `check` and `test` all decide through this. */
export class Evaluation {
  readonly verdict: Verdict;
  /** Of the rules that count, which are decided against holds once all the others have run. */
  readonly reservations: RuleReservation[] = [];
  /** Likewise, of the rules that count requests. */
  readonly charges: RuleCharge[] = [];
  private readonly views: Partial<Record<ViewKind, ObjectView | undefined>> = {};
  /** Set by an audit, which counts. */
  onOutcome?: OnOutcome;
  /** The run that each explanation is about, if they are wanted. */
  private readonly explained?: Map<Explanation, RuleRun>;
  private latest?: { policy: string; subject: Subject; scope: Scope; before?: Scope };

  /** `now` is in milliseconds since 1970. */
  constructor(
    private readonly policies: PolicySet,
    private direct: ObjectView,
    private readonly subresource: string,
    private readonly now: number,
    private readonly explain = false,
  ) {
    this.verdict = new Verdict(explain ? [] : undefined);
    if (explain) this.explained = new Map();
  }

  /** As mutated so far. */
  get object(): KubeObject {
    return this.direct.subject.object;
  }

  /** Returns false if the rule was suspended. It has then left no trace, and is to be run again. */
  run(rule: Rule, route: Route): boolean {
    const explanation: Explanation | undefined = this.explain
      ? { policy: rule.policy, rule: rule.name, outcome: 'passed', notes: [] }
      : undefined;
    const { capability } = route;
    let outcome: RuleOutcome | undefined;
    try {
      outcome =
        whyNotFollowed(route, this.direct) ??
        (capability.type === 'mutate'
          ? this.mutate(this.begin(rule, this.direct, explanation), capability)
          : this.validate(rule, route, capability, explanation));
    } catch (error) {
      if (error === SUSPENDED) {
        // A variable is noted when it is first computed, and this run's notes are dropped.
        if (explanation) this.latest = undefined;
        return false;
      }
      this.verdict.addError(rule, error, route.failsClosed);
      outcome = ['error', messageOf(error)];
    }
    if (explanation) this.verdict.addExplanation(explanation, ...(outcome ?? ['passed', '']));
    this.onOutcome?.(rule, outcome);
    return true;
  }

  /** Says of each rule that had an effect why its exceptions did not prevent that. The rules that count must be decided. */
  explainExceptions(): void {
    for (const [{ outcome, notes }, run] of this.explained ?? []) {
      if (outcome === 'violated' || outcome === 'changed' || outcome === 'error')
        notes.push(...whyNotExcepted(run, this.policies.exceptionsTo(run.rule)));
    }
  }

  /** Why a rule does not apply to the object at all, as read through the caller's own scope. */
  skipOf(rule: Rule, scope: Scope): RuleOutcome | undefined {
    const run = { ...this.begin(rule, this.direct, undefined), scope };
    const skip = whySkipped(run);
    if (!skip) scope.notes?.push(...whyNotExcepted(run, this.policies.exceptionsTo(rule)));
    return skip;
  }

  /** Starts from the object as it is now, and changes nothing here. */
  draft(): Evaluation {
    return new Evaluation(this.policies, this.direct, this.subresource, this.now);
  }

  /** Resumed rules report last, and an answer must not depend on which reads had to be fetched. */
  sortAs(rules: readonly MatchedRule[]): void {
    const positions = new Map(rules.map(({ rule }, position) => [rule.id, position]));
    const compare = (left: string, right: string): number =>
      (positions.get(left) ?? 0) - (positions.get(right) ?? 0);
    const { violations, errors, explanations = [] } = this.verdict;
    for (const list of [violations, errors, explanations])
      list.sort((left: RuleRef, right: RuleRef) => compare(ruleId(left), ruleId(right)));
    this.reservations.sort((left, right) => compare(left.run.rule.id, right.run.rule.id));
  }

  private validate(
    rule: Rule,
    route: Route,
    capability: ValidateCapability | ReserveCapability | RateCapability,
    explanation: Explanation | undefined,
  ): RuleOutcome | undefined {
    const { viewKind } = route;
    const isTemplate = isOnTemplates(route);
    // A write that is not judged may still be counted, so a rule that counts always needs the object.
    if (capability.type === 'validate' && viewKind !== 'object' && !isTemplate) {
      const skip = whySkippedUnread(rule, capability, this.direct, viewKind, explanation);
      if (skip) return skip;
    }
    const view = this.view(viewKind, rule);
    if (!view) return ['not matched', isTemplate ? 'it makes no pods' : 'its object does not exist'];
    const run = this.begin(rule, view, explanation);
    if (capability.type === 'rate') return addCharge(this.charges, run, route, capability);
    if (capability.type === 'reserve' && view.operation !== 'AUDIT') {
      const countsPod = isBinding(view) && capability.kinds.some((kind) => sameKind(kind, POD));
      const counted = countsPod ? this.begin(rule, countedBindingView(view), explanation) : run;
      return addReservation(this.reservations, run, counted, route, capability);
    }

    const { skip, outage = outageOf(run) } = skipOrOutage(whyNotJudged, run);
    if (skip) return skip;
    const whyIdle = this.onOutcome && watchElements(run);
    const find = (): Finding[] | NothingToJudge =>
      capability.type === 'validate'
        ? capability.judge(run.scope, run.attributes)
        : capability.audit(run.scope, kindAsNamed(route.kind, view.kind));
    const { result: findings, excepted } = unlessOwnerExcepted(
      run,
      () => despiteOutage(outage, find, isEmpty),
      findingsIn,
    );
    if (!findings) return excepted;
    if (typeof findings === 'string') return ['passed', findings];
    if (findings.length === 0) return whyIdle?.();
    if (capability.type === 'validate' && violatedBefore(run, capability))
      return ['skipped', 'the object violated the rule before this update'];
    this.verdict.addFindings(rule, inWorkload(withContainers(findings, view), view));
    return ['violated', ''];
  }

  private mutate(run: RuleRun, mutation: MutateCapability): RuleOutcome | undefined {
    const { rule, view, scope } = run;
    const { skip, outage } = skipOrOutage(whySkipped, run);
    if (skip) return skip;
    const whyIdle = this.onOutcome && watchElements(run);
    const isSame = (object: KubeObject): boolean => deepEqual(object, this.object);
    const apply = (): KubeObject => withoutHarm(mutation.apply(scope, view.kind), run);
    const { result: changed, excepted } = unlessOwnerExcepted(
      run,
      () => despiteOutage(outage, apply, isSame),
      (object) => (isSame(object) ? [] : [{}]),
    );
    if (!changed || isSame(changed)) return excepted ?? whyIdle?.();

    const isMade = rule.action === 'Deny';
    const finding = (!isMade || view.operation === 'AUDIT') && mutation.describe?.(scope, changed);
    if (finding) this.verdict.addFindings(rule, [finding]);
    if (isMade) this.direct = { ...view, subject: view.subject.about(changed) };
    return [isMade ? 'changed' : 'violated', ''];
  }

  /** A policy's rules share their scope, and with it the values of its variables. */
  private begin(rule: Rule, view: ObjectView, explanation: Explanation | undefined): RuleRun {
    const { subject, kind, operation } = view;
    if (this.latest?.policy !== rule.policy || this.latest.subject !== subject) {
      const before =
        operation === 'UPDATE' && subject.oldObject ? new Scope(subject.about(subject.oldObject)) : undefined;
      this.latest = { policy: rule.policy, subject, scope: new Scope(subject), before };
    }
    const { scope, before } = this.latest;
    scope.resetBudget();
    before?.resetBudget();
    scope.notes = explanation?.notes;
    const appliedBefore = before ? () => appliedTo(rule, before) : never;
    const attributes = {
      kind,
      subresource: this.subresource,
      operation,
      now: this.now,
      before,
      appliedBefore,
    };
    const exceptions = this.policies.exceptionsIn(subject.namespace, rule);
    const run = { rule, view, scope, attributes, exceptions, explanation };
    if (explanation && !this.explained?.has(explanation)) this.explained?.set(explanation, run);
    return run;
  }

  private view(viewKind: ViewKind, { routes }: Rule): ObjectView | undefined {
    switch (viewKind) {
      case 'object':
      case 'target':
        return this.direct;
      case 'written':
        return (this.views.written ??= writtenTemplateView(this.direct));
      case 'template':
        return (this.views.template ??= this.mutatedTemplate());
      case 'scale': {
        const { kind } = this.direct;
        const named = routes.find((route) => route.kind !== '*' && sameKind(route.kind, kind))?.kind;
        return (this.views.scale ??= scaleView(this.direct, typeof named === 'object' ? named : kind));
      }
      case 'binding':
        return (this.views.binding ??= bindingView(this.direct));
      case 'bound':
        return (this.views.bound ??= boundView(this.direct));
      case 'eviction':
        return (this.views.eviction ??= evictionView(this.direct));
    }
  }

  /** A template is judged as its pods will be, which is after the mutations. */
  private mutatedTemplate(): ObjectView | undefined {
    let outage: UnavailableError | undefined;
    const view = templateView(this.direct, (pod) => {
      const evaluation = new Evaluation(this.policies, pod, this.subresource, this.now);
      const mutations = this.policies.rulesFor('mutate', POD, '', 'CREATE', pod.subject.namespace);
      // The mutations after a suspended one still run, to ask for their reads.
      if (mutations.filter(({ rule, route }) => !evaluation.run(rule, route)).length > 0) throw SUSPENDED;
      const error = evaluation.verdict.errors.find(({ reason }) => reason === 'unavailable');
      outage ??= error && new UnavailableError(`${ruleId(error)} may change its pods: ${error.message}`);
      return evaluation.object;
    });
    return view && outage ? { ...view, outage } : view;
  }
}
