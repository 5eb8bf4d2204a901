import { UnavailableError } from '../../util/errors.js';

/** One request's part in one rate. */
export interface RateUse {
  /** A digest of the rule, its window and the group. `max` is not in it, so that counts outlive a change of that. */
  readonly key: string;
  /** A digest of whoever is charged for keeping the group. */
  readonly payer: string;
  readonly max: number;
  readonly windowMs: number;
}

/** A request that was counted in the interval that starts `at`, or one that must wait. */
export type RateResult =
  | { readonly isMet: true; readonly current: number; readonly at: number }
  | { readonly isMet: false; readonly current: number; readonly waitMs: number };

interface Group {
  readonly payer: string;
  readonly windowMs: number;
  /** Counts by the start of their interval, oldest first. */
  counts: (readonly [at: number, count: number])[];
}

export interface GroupCaps {
  readonly perPayer: number;
  /** Past three quarters of this, only a payer that has no group gets one. */
  readonly total: number;
}

const INTERVALS = 20;
/** One, since a request may have come at the end of its interval, and one for the skew between replicas' clocks. */
const EXTRA_INTERVALS = 2;

const intervalOf = (windowMs: number): number => Math.floor(windowMs / INTERVALS);
const endOf = (at: number, windowMs: number): number =>
  at + windowMs + EXTRA_INTERVALS * intervalOf(windowMs);
const isCount = (value: number): boolean => Number.isSafeInteger(value) && value > 0;

/** The requests of each group in its last window, by twentieths of it. So a group's size doesn't depend on `max`. */
export class RateCounts {
  private readonly groups = new Map<string, Group>();
  private readonly byPayer = new Map<string, number>();
  private sweptAt = -Infinity;

  /** `text` is as `toString` gives it. A line that no replica wrote is left out. */
  constructor(
    private readonly caps: GroupCaps,
    text = '',
  ) {
    for (const line of text.split('\n')) {
      const [key = '', payer = '', window, ...rest] = line.split(' ');
      const counts = rest
        .map((pair) => pair.split(':').map((digits) => parseInt(digits, 36)))
        .flatMap(([at = NaN, count = NaN]) => (at >= 0 && isCount(count) ? [[at, count] as const] : []));
      if (isCount(Number(window)) && !this.groups.has(key))
        this.add(key, { payer, windowMs: Number(window), counts });
    }
  }

  toString(): string {
    return Array.from(this.groups, ([key, { payer, windowMs, counts }]) =>
      [key, payer, windowMs, ...counts.map(([at, count]) => `${at.toString(36)}:${count.toString(36)}`)].join(
        ' ',
      ),
    ).join('\n');
  }

  /** What `take` would say. Times are in milliseconds since 1970. */
  check({ key, max, windowMs }: RateUse, now: number): RateResult {
    let current = 0;
    let freeAt: number | undefined = max === 0 ? now + windowMs : undefined;
    for (const [at, count] of this.groups.get(key)?.counts.toReversed() ?? []) {
      if (endOf(at, windowMs) <= now) break;
      current += count;
      if (current >= max) freeAt ??= endOf(at, windowMs);
    }
    return freeAt === undefined
      ? { isMet: true, current, at: now - (now % intervalOf(windowMs)) }
      : { isMet: false, current, waitMs: freeAt - now };
  }

  /** Counts the request, if the rate allows it. Throws UnavailableError if there is no room for a new group. */
  take(use: RateUse, now: number): RateResult {
    this.sweep(now);
    const result = this.check(use, now);
    if (!result.isMet) return result;
    const { key, payer, windowMs } = use;
    if (!this.groups.has(key)) this.checkRoomFor(payer);
    const group = this.groups.get(key) ?? this.add(key, { payer, windowMs, counts: [] });
    // To count a request as later than it was errs towards refusing, and keeps the order if a peer's clock is ahead.
    const [latest = -Infinity, count = 0] = group.counts.at(-1) ?? [];
    if (latest >= result.at) {
      group.counts[group.counts.length - 1] = [latest, count + 1];
      return { ...result, at: latest };
    }
    group.counts = [...group.counts.filter(([at]) => endOf(at, windowMs) > now), [result.at, 1]];
    return result;
  }

  /** Undoes a `take`, for a request that was refused after all. */
  giveBack({ key }: RateUse, takenAt: number): void {
    const group = this.groups.get(key);
    if (!group) return;
    group.counts = group.counts
      .map(([at, count]) => [at, at === takenAt ? count - 1 : count] as const)
      .filter(([, count]) => count > 0);
    if (group.counts.length === 0) this.delete(key, group);
  }

  private checkRoomFor(payer: string): void {
    const { perPayer, total } = this.caps;
    const own = this.byPayer.get(payer) ?? 0;
    if (own < perPayer && this.groups.size < (own === 0 ? total : total * 0.75)) return;
    throw new UnavailableError(
      `there is no room to count another group${own > 0 ? ' for this namespace or user' : ''} until the window of an earlier one has passed`,
      { isLasting: true },
    );
  }

  private sweep(now: number): void {
    if (Math.abs(now - this.sweptAt) < 1000) return;
    this.sweptAt = now;
    for (const [key, group] of this.groups) {
      const [latest = -Infinity] = group.counts.at(-1) ?? [];
      // A clock that was set to next year for a moment must not close a group until then.
      const isFromFuture = latest > now + Math.max(group.windowMs, 60_000);
      if (isFromFuture || endOf(latest, group.windowMs) <= now) this.delete(key, group);
    }
  }

  private add(key: string, group: Group): Group {
    this.groups.set(key, group);
    this.byPayer.set(group.payer, (this.byPayer.get(group.payer) ?? 0) + 1);
    return group;
  }

  private delete(key: string, { payer }: Group): void {
    this.groups.delete(key);
    const left = (this.byPayer.get(payer) ?? 0) - 1;
    if (left > 0) this.byPayer.set(payer, left);
    else this.byPayer.delete(payer);
  }
}
