import { backoffMs } from '../../util/backoff.js';
import { ApiError } from './api-error.js';

// As in client-go.
const MAX_REPEATS = 10;
// Few, because behind a load balancer this is also how an outage looks, and callers need to hear of that.
const MAX_REPEATS_AFTER_RESET = 2;

const CONNECTION_LOST = new Set(['ECONNRESET', 'EPIPE']);

export const isConnectionLost = (error: unknown): boolean =>
  CONNECTION_LOST.has((error as NodeJS.ErrnoException | undefined)?.code ?? '');

/** How long to wait before a call that failed is sent again; undefined if it should not be. */
export function repeatAfterMs(error: unknown, repeats: number): number | undefined {
  if (!(error instanceof ApiError) || repeats >= MAX_REPEATS) return undefined;
  if (isConnectionLost(error.cause))
    return repeats < MAX_REPEATS_AFTER_RESET ? backoffMs(repeats) : undefined;
  const { status, retryAfterSeconds = status === 429 ? 1 : undefined } = error;
  if (retryAfterSeconds === undefined || (status !== 429 && status < 500)) return undefined;
  // Jittered, so that the calls that were turned away together don't come back together.
  return retryAfterSeconds * (1000 + 100 * Math.random());
}
