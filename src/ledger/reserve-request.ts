import type { ClusterView } from '../inventory/cluster-view.js';
import type { ResourceVersion } from '../k8s/resource-version.js';
import {
  NOTHING_HELD,
  runCheck,
  type Check,
  type CheckResult,
  type Counter,
  type GroupQuery,
  type HeldClaims,
} from './checks.js';
import type { Confirmation, Write } from './hold.js';

/** `Exact` holds are shared by all replicas; `Local` ones stay in this one's memory. */
export const CONSISTENCIES = ['Exact', 'Local'] as const;
export type Consistency = (typeof CONSISTENCIES)[number];

/** What a write adds to a counter: an amount in a group, or an owner on a key. */
export type Claim = GroupQuery | { readonly counter: Counter; readonly slot: string; readonly owner: string };

/** One rule's part in a request. A write that is counted but not judged has no check; a breaker has no claims. */
export interface Reservation {
  readonly consistency: Consistency;
  readonly claims: readonly Claim[];
  readonly check: Check | undefined;
  /** The version of the Node that the claims were computed from, if they depend on one. */
  readonly nodeVersion?: ResourceVersion;
  /** Whether the write is refused if the check is not met. */
  readonly isEnforced: boolean;
  /** Whether the write is refused if the check can't be made, or the claims can't be held. */
  readonly failsClosed: boolean;
}

export interface ReserveRequest {
  readonly write: Write;
  readonly confirmation: Confirmation;
  /** Their claims are held together or not at all, and only if none of them refuses the write. */
  readonly reservations: readonly Reservation[];
  /** Where checks read the indexes. */
  readonly view: ClusterView;
  /** A dry run is decided in the same way, and holds nothing. */
  readonly isDryRun: boolean;
  /** On the monotonic clock. */
  readonly deadline: number;
}

/** What each check found, or why a reservation could not be decided. One with nothing to report is absent. */
export type ReserveResults = Map<Reservation, CheckResult | { readonly error: unknown }>;

export interface Reserver {
  /** Makes the checks, and if they admit the write, resolves once its claims are held. It never rejects. */
  reserve(request: ReserveRequest): Promise<ReserveResults>;
  /** Makes the checks by what is known now, and holds nothing: for a write that is refused anyway. */
  preview(reservations: readonly Reservation[], view: ClusterView): ReserveResults;
}

export function runChecks(
  reservations: readonly Reservation[],
  view: ClusterView,
  held: Readonly<Record<Consistency, HeldClaims>>,
): { results: ReserveResults; isAdmitted: boolean } {
  const results: ReserveResults = new Map();
  let isAdmitted = true;
  for (const reservation of reservations) {
    if (!reservation.check) continue;
    try {
      const result = runCheck(reservation.check, view, held[reservation.consistency]);
      results.set(reservation, result);
      if (!result.isMet && reservation.isEnforced) isAdmitted = false;
    } catch (error) {
      results.set(reservation, { error });
      if (reservation.failsClosed) isAdmitted = false;
    }
  }
  return { results, isAdmitted };
}

const NO_HOLDS = { Exact: NOTHING_HELD, Local: NOTHING_HELD };

/** For an inventory that shows each write before the next is decided, as offline, and so needs no holds. */
export const INDEXES_ONLY: Reserver = {
  reserve: ({ reservations, view }) => Promise.resolve(runChecks(reservations, view, NO_HOLDS).results),
  preview: (reservations, view) => runChecks(reservations, view, NO_HOLDS).results,
};
