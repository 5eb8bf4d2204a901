import type { ClusterView } from '../../inventory/cluster-view.js';
import { lesserOf, type Quantity } from '../../k8s/quantity.js';
import { usageOf, type GroupQuery, type HeldClaims } from '../checks.js';
import type { Reservation } from '../reserve-request.js';
import { groupKey } from './grant.js';

/** A group that a write adds to, with what all the rules that count it ask. */
export interface ClaimedGroup {
  readonly key: string;
  readonly query: GroupQuery;
  /** One whose check finds the group's total. */
  readonly checkedBy: Reservation | undefined;
  /** The lowest that it is judged by. Undefined if the write is only counted. */
  readonly max: Quantity | undefined;
  /** The lowest that it is refused by. */
  readonly enforcedMax: Quantity | undefined;
  /** Whether a rule refuses the write both over its maximum and when it can't be decided. */
  readonly isStrict: boolean;
}

export function claimedGroups(reservations: readonly Reservation[]): ClaimedGroup[] {
  const groups = new Map<string, ClaimedGroup>();
  for (const reservation of reservations) {
    const { consistency, claims, check, isEnforced, failsClosed } = reservation;
    if (consistency !== 'Exact') continue;
    const max = check?.type === 'maximum' ? check.max : undefined;
    for (const claim of claims) {
      if ('owner' in claim) continue;
      const key = groupKey(claim.counter.id, claim.group);
      const known = groups.get(key);
      groups.set(key, {
        key,
        query: claim,
        checkedBy: max === undefined ? known?.checkedBy : reservation,
        max: lesserOf(max, known?.max),
        enforcedMax: lesserOf(isEnforced ? max : undefined, known?.enforcedMax),
        isStrict: known?.isStrict === true || (max !== undefined && isEnforced && failsClosed),
      });
    }
  }
  return [...groups.values()];
}

/** Index plus holds, with the write in it. Undefined while an index is stale or incomplete. */
export function totalWith(query: GroupQuery, view: ClusterView, held: HeldClaims): Quantity | undefined {
  try {
    const { current, added } = usageOf(query, view, held);
    return current + added;
  } catch {
    return undefined;
  }
}
