import { exponentialMs } from '../../util/backoff.js';
import type { Clock } from '../../util/clock.js';
import { truncate } from '../../util/text.js';
import { describeCall, type WebhookCalls } from './webhook-calls.js';

/** Asks whether a configuration with these calls could be stored, and gives the cluster's reason if not. */
export type Trial = (calls: WebhookCalls) => Promise<string | undefined>;

const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 30_000;
const CALLS_NAMED = 6;
const LONGEST_REASON = 1000;

const only = (calls: WebhookCalls, isKept: (key: string) => boolean): WebhookCalls =>
  new Map([...calls].filter(([key]) => isKept(key)));

/**
 * The calls that the cluster allows in no webhook rule, as GKE Autopilot does for some kinds. It refuses the whole
 * configuration, in words of its own, so they are found by trial.
 */
export class RejectedCalls {
  /** When to ask about them again, on the monotonic clock. */
  retryAt = Infinity;
  private reasons = new Map<string, string>();
  private retries = 0;

  constructor(private readonly clock: Clock) {}

  get size(): number {
    return this.reasons.size;
  }

  without(calls: WebhookCalls): WebhookCalls {
    return this.size === 0 ? calls : only(calls, (key) => !this.reasons.has(key));
  }

  /** Undefined unless one of these is rejected. */
  explain(calls: WebhookCalls): string | undefined {
    const rejected = [...only(calls, (key) => this.reasons.has(key))];
    const [first] = rejected;
    if (!first) return undefined;
    const named = rejected.slice(0, CALLS_NAMED).map(([, call]) => describeCall(call));
    const more = rejected.length > CALLS_NAMED ? ` and ${rejected.length - CALLS_NAMED} more` : '';
    return (
      `the cluster allows no webhook rule for ${named.join(', ')}${more}, so those requests are not judged; ` +
      `it answers: ${this.reasons.get(first[0]) ?? ''}`
    );
  }

  /** Forgets those that no policy needs any more. */
  keep(wanted: WebhookCalls): void {
    for (const key of this.reasons.keys()) if (!wanted.has(key)) this.reasons.delete(key);
    if (this.size === 0) this.retryAt = Infinity;
  }

  /**
   * To be called when a write is refused. False if no call is at fault. Those that are stored are tried first, so
   * that where the cluster objects to a sum of rules, the newcomer is the one left out.
   */
  async find(wanted: WebhookCalls, isStored: (key: string) => boolean, trial: Trial): Promise<boolean> {
    if ((await trial(new Map())) !== undefined) return false;
    const keys = [...this.without(wanted).keys()];
    const storedFirst = [...keys.filter(isStored), ...keys.filter((key) => !isStored(key))];
    const found = await sift(wanted, new Set(), storedFirst, trial);
    if (found.length === 0) return false;
    this.retries = 0;
    this.settle([...this.reasons, ...found]);
    return true;
  }

  async retry(wanted: WebhookCalls, trial: Trial): Promise<void> {
    const found = await sift(wanted, new Set(this.without(wanted).keys()), [...this.reasons.keys()], trial);
    // The first reason's text stays, since status is written whenever it changes.
    this.settle(found.map(([key, reason]) => [key, this.reasons.get(key) ?? reason]));
  }

  private settle(reasons: readonly (readonly [string, string])[]): void {
    this.reasons = new Map(reasons);
    const waitMs = exponentialMs(this.retries++, FIRST_RETRY_MS, LONGEST_RETRY_MS);
    this.retryAt = this.size > 0 ? this.clock.monotonic() + waitMs : Infinity;
  }
}

/** By halving, adds to `allowed` each candidate that the cluster takes beside them, and returns the others with why. */
async function sift(
  wanted: WebhookCalls,
  allowed: Set<string>,
  candidates: readonly string[],
  trial: Trial,
): Promise<[key: string, reason: string][]> {
  const tried = new Set([...allowed, ...candidates]);
  const reason = await trial(only(wanted, (key) => tried.has(key)));
  if (reason === undefined) {
    for (const key of candidates) allowed.add(key);
    return [];
  }
  if (candidates.length <= 1) return candidates.map((key) => [key, truncate(reason, LONGEST_REASON)]);
  const half = Math.ceil(candidates.length / 2);
  const first = await sift(wanted, allowed, candidates.slice(0, half), trial);
  return [...first, ...(await sift(wanted, allowed, candidates.slice(half), trial))];
}
