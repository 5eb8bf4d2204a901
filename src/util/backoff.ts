/** What an error may say about trying again. The API client's errors say both. */
export interface RetryHints {
  readonly retryAfterSeconds?: number;
  /** Another writer came first, which is routine. */
  readonly isConflict?: boolean;
}

const FIRST_MS = 100;
// Low, because a webhook that is slow to notice the API server's return prolongs the outage.
const LONGEST_MS = 3000;
const LONGEST_RETRY_AFTER_MS = 30_000;

export const retryHintsOf = (error: unknown): RetryHints => error ?? {};

/** A wait that doubles with each earlier failure, up to a limit. */
export const exponentialMs = (failures: number, firstMs: number, longestMs: number): number =>
  Math.min(firstMs * 2 ** failures, longestMs);

/** How long to wait after this many earlier failures in a row. Jittered, so that replicas don't move in step. */
export function backoffMs(failures: number, error?: unknown): number {
  const own = exponentialMs(failures, FIRST_MS, LONGEST_MS) * (0.5 + Math.random() / 2);
  const asked = (retryHintsOf(error).retryAfterSeconds ?? 0) * 1000;
  return Math.max(own, Math.min(asked, LONGEST_RETRY_AFTER_MS));
}
