import { SUSPENDED } from '../expression/suspension.js';
import { groupKind } from '../k8s/kinds.js';
import { nameOf, uidOf, versionOf } from '../k8s/kube-object.js';
import { laterOf, NO_VERSION, type ResourceVersion } from '../k8s/resource-version.js';
import type { AdmissionRequest } from '../k8s/review.js';
import type { Write } from '../ledger/hold.js';
import type { Claim, Reservation, ReserveResults } from '../ledger/reserve-request.js';
import type { ReserveCapability, RuleCheck } from '../policy/capabilities.js';
import type { Route } from '../policy/policy.js';
import { EvaluationError, type UnavailableError } from '../util/errors.js';
import { whySkipped, type RuleOutcome, type RuleRun } from './applicability.js';
import { despiteOutage, skipOrOutage, unlessUnreadable } from './outage.js';
import { whyOwnerExcepted } from './owner-exceptions.js';
import type { Verdict } from './verdict.js';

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

const whyNotChecked = (run: RuleRun): RuleOutcome | undefined => whySkipped(run) ?? whyOwnerExcepted(run);

function reservationOf(
  run: RuleRun,
  { failsClosed }: Route,
  { readsNamespace }: ReserveCapability,
  claims: readonly Claim[],
  ruleCheck?: RuleCheck,
  outage?: UnavailableError,
): RuleReservation {
  const { rule, view } = run;
  return {
    consistency: rule.consistency,
    claims,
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
 * Adds a rule's reservation, if it has one. A write that can't be judged keeps its claims, as it may be admitted.
 * `counted` is `run`, except that a Binding is judged and its pod is counted.
 */
export function addReservation(
  reservations: RuleReservation[],
  run: RuleRun,
  counted: RuleRun,
  route: Route,
  capability: ReserveCapability,
): RuleOutcome | undefined {
  const { scope, attributes } = counted;
  const effect = () => capability.effectOf(scope, attributes);
  const countOnly = (): void => {
    scope.resetBudget();
    // What can't be evaluated here is not counted by the index either.
    const claims = unlessUnreadable(effect)?.claims ?? [];
    if (claims.length > 0) reservations.push(reservationOf(counted, route, capability, claims));
  };

  let skip: RuleOutcome | undefined;
  try {
    const applicability = route.isJudged ? skipOrOutage(whyNotChecked, run) : NOT_JUDGED;
    const { outage } = applicability;
    ({ skip } = applicability);
    const judged = skip ? undefined : despiteOutage(outage, effect);
    if (judged) {
      const ruleCheck = despiteOutage(outage, judged.check);
      reservations.push(reservationOf(counted, route, capability, judged.claims, ruleCheck, outage));
    }
  } catch (error) {
    if (error !== SUSPENDED) countOnly();
    throw error;
  }
  if (skip) countOnly();
  return skip;
}

/** Every rule sees the same stored object, so `first` speaks for all. */
export function writeOf(
  request: AdmissionRequest,
  first: RuleReservation,
  all: readonly RuleReservation[],
): Write {
  const { kind, subject } = first.run.view;
  let namespaceVersion = NO_VERSION;
  if (request.namespace)
    for (const one of all) namespaceVersion = laterOf(namespaceVersion, one.namespaceVersion);
  return {
    kind: groupKind(kind),
    namespace: request.namespace,
    name: nameOf(subject.object),
    uid: uidOf(subject.object),
    after: versionOf(request.oldObject),
    namespaceVersion,
  };
}

/** Puts what the ledger found into the verdict, each result under the rule that asked for it. */
export function addResults(
  verdict: Verdict,
  reservations: readonly RuleReservation[],
  results: ReserveResults,
): void {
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
    } else if (ruleCheck && (!result.isMet || explanation)) {
      // The policy's later rules have used the scope since.
      scope.notes = explanation?.notes;
      scope.resetBudget();
      try {
        verdict.addFindings(
          rule,
          despiteOutage(
            outage,
            () => ruleCheck.describe(result),
            () => result.isMet,
          ),
        );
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
