import { formatQuantity } from '../k8s/quantity.js';
import { claimedGroups, type ClaimedGroup } from './allowances/claimed-groups.js';
import { makeHold, type Hold, type StoredClaim } from './hold.js';
import type { Consistency, ReserveRequest } from './reserve-request.js';

/** A request, with what it takes if it is admitted. A dry run takes nothing. */
export interface Admission {
  readonly request: ReserveRequest;
  readonly holds: Readonly<Partial<Record<Consistency, Hold>>>;
  /** Of the `Exact` hold's claims, those that are amounts. */
  readonly groups: readonly ClaimedGroup[];
}

function claimsOf({ reservations }: ReserveRequest, wanted: Consistency): StoredClaim[] {
  const stored: StoredClaim[] = [];
  for (const { consistency, claims } of reservations) {
    if (consistency !== wanted) continue;
    for (const claim of claims) {
      const [slot, value] =
        'owner' in claim ? [claim.slot, claim.owner] : [claim.group, formatQuantity(claim.amount)];
      stored.push({ counter: claim.counter.id, slot, value });
    }
  }
  return stored;
}

export function admissionOf(request: ReserveRequest, newId: () => string): Admission {
  if (request.isDryRun) return { request, holds: {}, groups: [] };
  const holdOf = (consistency: Consistency): Hold | undefined => {
    const claims = claimsOf(request, consistency);
    return claims.length > 0 ? makeHold(newId(), request.write, claims, request.confirmation) : undefined;
  };
  return {
    request,
    holds: { Exact: holdOf('Exact'), Local: holdOf('Local') },
    groups: claimedGroups(request.reservations),
  };
}
