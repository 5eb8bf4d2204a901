import { parseQuantity } from '../k8s/quantity.js';
import { UnavailableError } from '../util/errors.js';
import type { HeldClaims } from './checks.js';
import type { Reservation } from './reserve-request.js';

const LARGEST_PART = 5n;

/**
 * For a namespace whose admitted writes are refused further on, as by another webhook: each keeps its hold for 35 s,
 * and its retries could fill a group that it shares with others. It may hold a fifth of `max`, and always one write.
 */
export function whyHeldBack(
  { check, isEnforced, failsClosed }: Reservation,
  held: HeldClaims,
): Error | undefined {
  if (check?.type !== 'maximum' || !isEnforced || !failsClosed) return undefined;
  const { counter, group, object, amount, max } = check;
  if (!counter.spansNamespaces || amount === 0n) return undefined;
  const tiedUp = held(counter.id, group)
    .filter(({ hold }) => hold.namespace === object.namespace && hold.name !== object.name)
    .reduce((total, { value }) => total + (parseQuantity(value) ?? 0n), 0n);
  if (tiedUp === 0n || tiedUp + amount <= max / LARGEST_PART) return undefined;
  return new UnavailableError(
    'earlier writes in this namespace were admitted but not stored, and hold its part of this limit for up to 35 s',
    { isLasting: true },
  );
}
