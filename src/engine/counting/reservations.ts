import { SUSPENDED } from '../../expression/suspension.js';
import { BINDING, groupKind, sameKind } from '../../k8s/kinds.js';
import { nameOf, uidOf, versionOf } from '../../k8s/kube-object.js';
import { laterOf, NO_VERSION, type ResourceVersion } from '../../k8s/resource-version.js';
import type { AdmissionRequest } from '../../k8s/review.js';
import { NEWER_VERSION, NODE_NAME, type Write } from '../../ledger/hold.js';
import type { Reservation, ReserveRequest, ReserveResults } from '../../ledger/reserve-request.js';
import type { ReserveCapability, RuleCheck, WriteEffect } from '../../policy/capabilities.js';
import type { Route } from '../../policy/policy.js';
import { EvaluationError, type UnavailableError } from '../../util/errors.js';
import { type RuleOutcome, type RuleRun, whySkipped, whyTargetSkipped } from '../applicability.js';
import { kindAsNamed } from '../named-kinds.js';
import { despiteOutage, skipOrOutage, unlessUnreadable } from '../outage.js';
import { whyOwnerExcepted } from '../owner-exceptions.js';
import type { Verdict } from '../verdict.js';

/** What a rule that counts asks of the ledger, with what it takes to put the answer in words. */
export interface RuleReservation extends Reservation {
  readonly run: RuleRun;
  readonly ruleCheck: RuleCheck | undefined;
  /** Why it is not known whether the rule applies. */
  readonly outage: UnavailableError | undefined;
  /** Of the Namespace that the claims were computed from, if they depend on it. */
  readonly namespaceVersion: ResourceVersion;
}

const NOT_JUDGED = { skip: ['not matched', 'it is counted, but not judged'], outage: undefined } as const;

export const whyNotChecked = (run: RuleRun): RuleOutcome | undefined =>
  whySkipped(run) ?? whyOwnerExcepted(run);

function reservationOf(
  run: RuleRun,
  { failsClosed }: Route,
  { readsNamespace }: ReserveCapability,
  effect: WriteEffect,
  ruleCheck?: RuleCheck,
  outage?: UnavailableError,
): RuleReservation {
  const { rule, view } = run;
  const claims = ruleCheck?.claims ? [...effect.claims, ...ruleCheck.claims] : effect.claims;
  return {
    consistency: rule.consistency,
    claims,
    nodeVersion: effect.nodeVersion,
    check: ruleCheck?.check,
    // If the rule may not apply, a check that is not met is reported as the outage, and follows `failurePolicy`.
    isEnforced: outage ? failsClosed : rule.action === 'Deny',
    failsClosed,
    run,
    ruleCheck,
    outage,
    namespaceVersion:
      readsNamespace && claims.length > 0 ? versionOf(view.subject.namespaceObject) : NO_VERSION,
  };
}

/**
 * Adds a rule's reservations. A write that can't be judged keeps its claims, as it may be admitted.
 * `counted` is `run`, except that a Binding is judged and its pod is counted.
 */
export function addReservation(
  reservations: RuleReservation[],
  run: RuleRun,
  counted: RuleRun,
  route: Route,
  capability: ReserveCapability,
): RuleOutcome | undefined {
  const { scope } = counted;
  const kind = kindAsNamed(route.kind, counted.attributes.kind);
  const attributes = kind === counted.attributes.kind ? counted.attributes : { ...counted.attributes, kind };
  const effects = () => capability.effectsOf(scope, attributes);
  const countOnly = (): void => {
    scope.resetBudget();
    // Why it adds nothing is beside the point if the rule doesn't judge it.
    if (route.isJudged) scope.notes = undefined;
    // What can't be evaluated here is not counted by the index either.
    for (const effect of unlessUnreadable(effects) ?? [])
      if (effect.claims.length > 0) reservations.push(reservationOf(counted, route, capability, effect));
  };

  let skip: RuleOutcome | undefined;
  try {
    const whyNot = route.viewKind === 'target' ? whyTargetSkipped : whyNotChecked;
    const applicability = route.isJudged ? skipOrOutage(whyNot, run) : NOT_JUDGED;
    const { outage } = applicability;
    ({ skip } = applicability);
    const judged = (skip ? [] : despiteOutage(outage, effects)).map((effect) =>
      reservationOf(counted, route, capability, effect, despiteOutage(outage, effect.check), outage),
    );
    reservations.push(...judged);
  } catch (error) {
    if (error !== SUSPENDED) countOnly();
    throw error;
  }
  if (skip) countOnly();
  return skip;
}

/** Every rule sees the same stored object, so `first` speaks for all. */
export function askedOf(
  request: AdmissionRequest,
  first: RuleReservation,
  all: readonly RuleReservation[],
): Omit<ReserveRequest, 'isDryRun' | 'deadline'> {
  const { kind, subject } = first.run.view;
  let namespaceVersion = NO_VERSION;
  if (request.namespace)
    for (const one of all) namespaceVersion = laterOf(namespaceVersion, one.namespaceVersion);
  const write = {
    kind: groupKind(kind),
    namespace: request.namespace,
    name: nameOf(subject.object),
    uid: uidOf(subject.object),
    after: versionOf(request.oldObject),
    namespaceVersion,
  };
  const confirmation = sameKind(request.kind, BINDING) ? NODE_NAME : NEWER_VERSION;
  return { write, confirmation, reservations: all, view: first.run.scope.view };
}

/** Puts what the ledger found into the verdict, each result under the rule that asked for it. */
export function addResults(
  verdict: Verdict,
  reservations: readonly RuleReservation[],
  results: ReserveResults,
): void {
  const isAdmitted = verdict.allowed && isAdmittedBy(reservations, results);
  for (const reservation of reservations) {
    const { run, ruleCheck, outage, failsClosed } = reservation;
    const { rule, scope, explanation } = run;
    const result = results.get(reservation);
    if (!result) continue;
    if ('error' in result) {
      verdict.addError(
        rule,
        outage && result.error instanceof EvaluationError ? outage : result.error,
        failsClosed,
      );
      if (explanation) explanation.outcome = 'error';
    } else if (ruleCheck && (!result.isMet || explanation || ruleCheck.mayWarn)) {
      // The policy's later rules have used the scope since.
      scope.notes = explanation?.notes;
      scope.resetBudget();
      try {
        const findings = despiteOutage(
          outage,
          () => ruleCheck.describe(result),
          () => result.isMet,
        );
        // A warning says that the request is admitted.
        if (!result.isMet || isAdmitted) verdict.addFindings(rule, findings);
        if (explanation && !result.isMet) explanation.outcome = 'violated';
      } catch (error) {
        verdict.addError(rule, error, failsClosed);
      }
    }
  }
}

export const isAdmittedBy = (reservations: readonly Reservation[], results: ReserveResults): boolean =>
  reservations.every((reservation) => {
    const result = results.get(reservation);
    return (
      !result || ('error' in result ? !reservation.failsClosed : result.isMet || !reservation.isEnforced)
    );
  });

export function isNameInIndex({ run, claims }: RuleReservation, { kind, namespace, name }: Write): boolean {
  const plan = claims[0]?.counter.plans.get(kind);
  try {
    return plan !== undefined && run.scope.view.stored(plan, namespace, name) !== undefined;
  } catch {
    // The rule's own check says what is wrong with the index.
    return false;
  }
}
