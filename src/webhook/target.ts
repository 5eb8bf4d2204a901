import type { Webhook } from '../policy/policy.js';

/** What a call's URL asks for. The paths are those that `control/webhook-entries.ts` registers. */
export type Target = {
  /** How long the caller waits. */
  readonly timeoutMs: number;
} & (
  | { readonly type: 'policies' }
  | { readonly type: 'probe'; readonly hash: string }
  | {
      readonly type: Webhook;
      readonly token: string;
      /** The entry's `failurePolicy`, which is newer than this replica's policies when it is out of touch. */
      readonly failsClosed: boolean;
      readonly isForPinned: boolean;
    }
);

const PATH =
  /^\/(?:(validate|mutate)(?:\/([^/?]*)(?:\/(fail|ignore)(\/pinned)?)?)?|(policies)|probe\/(\w+))(?:\?|$)/;
const TIMEOUT = /[?&]timeout=(\d{1,2})s/;
const DEFAULT_TIMEOUT_SECONDS = 10;
/** The longest that the API server waits for a webhook. */
export const LONGEST_TIMEOUT_MS = 30_000;

/** The API server rounds its timeout up to a second, and the answer must travel back too. */
export const workingTimeMs = ({ timeoutMs }: Target): number => Math.max(timeoutMs - 1250, 400);

export function targetOf(url: string): Target | undefined {
  const [, webhook, token = '', entry, pinned, policies, hash] = PATH.exec(url) ?? [];
  const seconds = Number(TIMEOUT.exec(url)?.[1] ?? DEFAULT_TIMEOUT_SECONDS);
  const timeoutMs = Math.min(seconds * 1000, LONGEST_TIMEOUT_MS);
  if (policies) return { type: 'policies', timeoutMs };
  if (hash) return { type: 'probe', hash, timeoutMs };
  if (webhook !== 'validate' && webhook !== 'mutate') return undefined;
  return {
    type: webhook,
    token,
    failsClosed: entry !== 'ignore',
    isForPinned: pinned !== undefined,
    timeoutMs,
  };
}
