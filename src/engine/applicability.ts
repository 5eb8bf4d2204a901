import { ELEMENT_SLOT } from '../expression/context.js';
import { whyNotWhen } from '../expression/explain/conditions.js';
import { readsAny } from '../expression/reads.js';
import { Scope } from '../expression/scope.js';
import { anyPasses } from '../expression/unavailable.js';
import { isComponent } from '../k8s/cluster-start.js';
import { changesMetadata } from '../k8s/metadata-writes.js';
import type { RequestAttributes, ValidateCapability } from '../policy/capabilities.js';
import type { Exception } from '../policy/exception.js';
import { describeMismatch, type FilterCheck } from '../policy/match/filter.js';
import type { Route, Rule } from '../policy/policy.js';
import type { ViewKind } from '../policy/requests/requests.js';
import { deepEqual, textAt } from '../util/json.js';
import { derived, nodeOfBinding, type ObjectView } from './object-views.js';
import { skipOrOutage, unlessUnreadable } from './outage.js';
import type { Explanation } from './verdict.js';

/** One rule, about to be run on one view of a request. */
export interface RuleRun {
  readonly rule: Rule;
  readonly view: ObjectView;
  readonly scope: Scope;
  readonly attributes: RequestAttributes;
  /** Those to the rule that may cover something in the object's namespace. */
  readonly exceptions: readonly Exception[];
  readonly explanation: Explanation | undefined;
}

/** What `--explain` says of a rule that did not simply pass. */
export type RuleOutcome = readonly [outcome: Explanation['outcome'], why: string];

/** Told what became of a rule. If it passed, that is undefined or has no `why`, unless it had nothing to judge. */
export type OnOutcome = (rule: Rule, outcome: RuleOutcome | undefined) => void;

const NO_ELEMENT = { value: undefined, place: [] };

/** To be called before a rule runs. Gives what says afterwards whether its `forEach` came to no element. */
export function watchElements({ rule, scope }: RuleRun): () => RuleOutcome | undefined {
  if (!rule.spec.forEach) return () => undefined;
  // Entering an element replaces this, even if `when` then leaves the element out.
  scope.bind(ELEMENT_SLOT, NO_ELEMENT);
  return () =>
    scope.boundPlaces[ELEMENT_SLOT] === NO_ELEMENT.place
      ? ['passed', 'has no element for forEach']
      : undefined;
}

const NOT_MATCHED: RuleOutcome = ['not matched', ''];

const notMatched = (failed: FilterCheck | undefined, scope: Scope, before?: Scope): RuleOutcome | undefined =>
  failed && (scope.notes ? ['not matched', describeMismatch('match', failed, scope, before)] : NOT_MATCHED);

const whyNotMatched = ({
  rule: { match, reads },
  scope,
  attributes: { before },
}: RuleRun): RuleOutcome | undefined =>
  notMatched(
    before ? match.mismatchOfEither(scope, before, readsAny(reads, 'oldObject')) : match.mismatch(scope),
    scope,
    before,
  );

/** An old object that can't be evaluated is no reason to refuse the UPDATE that would correct it. */
const orFalse = (test: () => boolean): boolean => unlessUnreadable(test) ?? false;

/** Whether a rule applied to the object that an UPDATE replaces. */
export const appliedTo = ({ match, when }: Rule, before: Scope): boolean =>
  orFalse(() => match.mismatch(before) === undefined && (when?.holds(before) ?? true));

/** A pod template is covered by an exception for the pod, or for its workload. */
const covers = (exception: Exception, { scope, attributes, view: { owner } }: RuleRun): boolean =>
  exception.covers(scope, attributes) ||
  (owner !== undefined && exception.covers(new Scope(owner.subject), { ...attributes, kind: owner.kind }));

const exceptedBy = ({ name }: Exception): RuleOutcome => ['excepted', `GateException ${name} covers it`];

/** A rule applies if it matches, no exception covers the object, and `when` holds. */
export function whySkipped(run: RuleRun): RuleOutcome | undefined {
  const { rule, scope, exceptions } = run;
  const { when } = rule;
  if (exceptions.length === 0 && !when) return whyNotMatched(run);
  const reasons = [() => whyNotMatched(run)];
  for (const exception of exceptions)
    reasons.push(() => (covers(exception, run) ? exceptedBy(exception) : undefined));
  if (when)
    reasons.push(() =>
      when.holds(scope) ? undefined : ['skipped', scope.notes ? whyNotWhen(when, scope) : ''],
    );
  let skip: RuleOutcome | undefined;
  anyPasses(reasons, scope, (reason) => (skip = reason()) !== undefined);
  return skip;
}

/** A rule's `match` and `when` are about the objects that name a target. Only who asks, and exceptions, bear on its DELETE. */
export function whyTargetSkipped(run: RuleRun): RuleOutcome | undefined {
  const exception = run.exceptions.find((one) => covers(one, run));
  return (
    notMatched(run.rule.match.mismatchOfRequester(run.scope), run.scope) ??
    (exception && exceptedBy(exception))
  );
}

/** As in the API server's validation ratcheting, an UPDATE may keep a violation that it doesn't touch. */
export function whyRatcheted({
  rule: { unchangedPart, match },
  view,
  attributes: { before },
}: RuleRun): RuleOutcome | undefined {
  if (!before || !unchangedPart || view.isNewTemplate) return undefined;
  const isOldViolation =
    deepEqual(unchangedPart(view.subject.object), unchangedPart(before.subject.object)) &&
    orFalse(() => match.mismatch(before) === undefined);
  return isOldViolation ? ['skipped', 'the update changes nothing that the rule reads'] : undefined;
}

/** Under `AllowChanges`: whether the rule would refuse to have the old object created, whoever asked. */
export function violatedBefore({ rule, view, attributes }: RuleRun, validation: ValidateCapability): boolean {
  const old = attributes.before?.subject.object;
  if (!rule.allowsViolators || !old) return false;
  const request = {
    ...view.subject.request,
    operation: 'CREATE',
    object: old,
    oldObject: null,
    userInfo: {},
  };
  const scope = new Scope(derived(view, old, undefined, request));
  const asCreated = {
    ...attributes,
    operation: 'CREATE',
    before: undefined,
    appliedBefore: () => false,
  } as const;
  return appliedTo(rule, scope) && orFalse(() => validation.judge(scope, asCreated).length > 0);
}

/** The webhook's conditions say the same, but another rule may have asked for every such request. */
export function whyNotFollowed({ onlyIfChanged }: Route, { subject }: ObjectView): RuleOutcome | undefined {
  if (!onlyIfChanged) return undefined;
  if (isComponent(textAt(subject.request, 'userInfo', 'username') ?? ''))
    return ['not matched', 'it comes from a system component'];
  return onlyIfChanged.some((field) => changesMetadata(field, subject.object, subject.oldObject))
    ? undefined
    : ['not matched', `it changes no ${onlyIfChanged.join(' or ')}`];
}

/** What settles a subresource's request without the object that it belongs to, which would have to be read. */
export function whySkippedUnread(
  rule: Rule,
  { mayRefuseNode }: ValidateCapability,
  request: ObjectView,
  viewKind: ViewKind,
  explanation: Explanation | undefined,
): RuleOutcome | undefined {
  const scope = new Scope(request.subject);
  scope.notes = explanation?.notes;
  const { skip } = skipOrOutage(() => notMatched(rule.match.mismatchByName(scope), scope), undefined);
  if (skip || viewKind !== 'binding') return skip;
  // If the node can't be judged, the pod may yet show that the rule is not for it.
  const whyPassed = (node: string): RuleOutcome | undefined =>
    unlessUnreadable(() => mayRefuseNode?.(scope, node)) === false ? ['passed', ''] : undefined;
  return skipOrOutage(whyPassed, nodeOfBinding(request)).skip;
}
