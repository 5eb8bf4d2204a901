import { ApiError } from './api-error.js';

const FIRST_MS = 100;
// Low, because a webhook that is slow to notice the API server's return prolongs the outage.
const LONGEST_MS = 3000;
const LONGEST_RETRY_AFTER_MS = 30_000;

/** How long to wait after this many earlier failures in a row. Jittered, so that replicas don't move in step. */
export function backoffMs(failures: number, error?: unknown): number {
  const own = Math.min(FIRST_MS * 2 ** failures, LONGEST_MS) * (0.5 + Math.random() / 2);
  const asked = error instanceof ApiError ? (error.retryAfterSeconds ?? 0) * 1000 : 0;
  return Math.max(own, Math.min(asked, LONGEST_RETRY_AFTER_MS));
}
