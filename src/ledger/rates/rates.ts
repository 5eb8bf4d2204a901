import type { Clock } from '../../util/clock.js';
import { RateCounts, type GroupCaps, type RateResult, type RateUse } from './rate-counts.js';

/** Where requests are counted. Deadlines are on the monotonic clock. */
export interface Rates {
  /** Counts the request if the rate allows it, unless it is a dry run. Fails with UnavailableError. */
  take(use: RateUse, isDryRun: boolean, deadline: number): RateResult | Promise<RateResult>;
  /** Never fails: a count that can't be given back ends with its window. */
  giveBack(use: RateUse, takenAt: number, deadline: number): void | Promise<void>;
}

/** Groups are spread over this many parts, so that no write or sweep has to do with all of them. */
const SHARDS = 32;

/** For each shard. A group's line is 50 to 300 bytes. */
export const GROUP_CAPS: GroupCaps = { perPayer: 64, total: 2048 };

export const shardOf = ({ key }: RateUse): number =>
  (key.charCodeAt(0) * 3 + key.charCodeAt(1) * 5 + key.charCodeAt(2) * 7 + key.charCodeAt(3)) % SHARDS;

/** Counts in this process's memory: offline, in file mode, and under `consistency: Local`. */
export class LocalRates implements Rates {
  private readonly shards: RateCounts[] = [];

  constructor(private readonly clock: Pick<Clock, 'now'>) {}

  take(use: RateUse, isDryRun: boolean): RateResult {
    const counts = (this.shards[shardOf(use)] ??= new RateCounts(GROUP_CAPS));
    return isDryRun ? counts.check(use, this.clock.now()) : counts.take(use, this.clock.now());
  }

  giveBack(use: RateUse, takenAt: number): void {
    this.shards[shardOf(use)]?.giveBack(use, takenAt);
  }
}
