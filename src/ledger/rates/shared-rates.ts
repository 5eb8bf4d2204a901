import { sleep, type Clock } from '../../util/clock.js';
import { messageOf, UnavailableError } from '../../util/errors.js';
import { RateCounts, type RateResult, type RateUse } from './rate-counts.js';
import { GROUP_CAPS, shardOf, type Rates } from './rates.js';

export interface StoredRates {
  /** Empty while nothing is stored. */
  readonly version: string;
  readonly text: string;
}

/** A compare-and-swap register for each shard. */
export interface RateStore {
  read(shard: number): Promise<StoredRates>;
  /** Stores the text if the shard is still at that version, and returns the new one. */
  write(shard: number, contents: StoredRates): Promise<StoredRates | 'conflict'>;
}

interface Change {
  /** Applied to each draft. It returns what to do once that is stored. */
  apply(draft: RateCounts): () => void;
  /** Whether it does no harm if it is stored twice. */
  readonly isRepeatable: boolean;
  fail(error: UnavailableError): void;
}

/** For so long after a read a group that was full is taken to be so, and a runaway client causes no call at all. */
const FRESH_MS = 1000;
const MAX_FAILURES = 3;
const RETRY_MS = 50;
/** The replica that has just written knows the new version, and without a rest would win every race. */
const REST = { inWrites: 2, longestMs: 250 };

/** One register, and the changes that wait for its next write. */
class Shard {
  private known?: StoredRates & { readonly counts: RateCounts; readonly at: number };
  private readonly waiting = new Set<Change>();
  private isDraining = false;

  constructor(
    private readonly number: number,
    private readonly store: RateStore,
    private readonly clock: Clock,
  ) {}

  /** A peer can only have added to it since, but for the little that is given back. */
  get recent(): RateCounts | undefined {
    return this.known && this.clock.monotonic() - this.known.at < FRESH_MS ? this.known.counts : undefined;
  }

  change<Result>(
    apply: (draft: RateCounts) => Result,
    deadline: number,
    isRepeatable = true,
  ): Promise<Result> {
    return new Promise((resolve, reject) => {
      const end = (settle: () => void) => (): void => {
        cancel();
        this.waiting.delete(change);
        settle();
      };
      const change: Change = {
        isRepeatable,
        fail: (error) => end(() => reject(error))(),
        apply(draft) {
          try {
            const result = apply(draft);
            return end(() => resolve(result));
          } catch (error) {
            if (error instanceof UnavailableError) return () => change.fail(error);
            throw error;
          }
        },
      };
      const cancel = this.clock.after(deadline - this.clock.monotonic(), () =>
        change.fail(new UnavailableError('the counts of requests did not answer in time')),
      );
      this.waiting.add(change);
      if (!this.isDraining) void this.drain();
    });
  }

  private async drain(): Promise<void> {
    this.isDraining = true;
    for (let failures = 0; this.waiting.size > 0;) {
      const startedAt = this.clock.monotonic();
      try {
        const hasWritten = await this.round();
        failures = 0;
        const restMs = Math.min((this.clock.monotonic() - startedAt) * REST.inWrites, REST.longestMs);
        if (hasWritten && this.waiting.size > 0) await sleep(this.clock, restMs);
      } catch (error) {
        // A write may have been stored even so. Its requests are then counted twice, which errs towards refusing.
        this.known = undefined;
        const failure = new UnavailableError(`the counts of requests can't be stored: ${messageOf(error)}`);
        const isLast = ++failures % MAX_FAILURES === 0;
        for (const change of this.waiting) if (isLast || !change.isRepeatable) change.fail(failure);
        await sleep(this.clock, RETRY_MS);
      }
    }
    this.isDraining = false;
  }

  /** Returns whether it stored anything. Every answer rests on a write that succeeded, or on a read made for it. */
  private async round(): Promise<boolean> {
    const isRead = !this.known;
    const { version, text } = this.known ?? this.adopt(await this.store.read(this.number));
    const draft = new RateCounts(GROUP_CAPS, text);
    const answers = Array.from(this.waiting, (change) => change.apply(draft));
    const next = draft.toString();
    const isChanged = next !== text;
    const stored = isChanged ? await this.store.write(this.number, { version, text: next }) : undefined;
    if (stored === 'conflict' || !(isChanged || isRead)) {
      this.known = undefined;
      return false;
    }
    if (stored) this.adopt(stored, draft);
    for (const answer of answers) answer();
    return isChanged;
  }

  private adopt(stored: StoredRates, counts = new RateCounts(GROUP_CAPS, stored.text)): StoredRates {
    this.known = { ...stored, counts, at: this.clock.monotonic() };
    return stored;
  }
}

/** Counts that all replicas share, and that outlive them. A request is admitted once the write that counts it is stored. */
export class SharedRates implements Rates {
  private readonly shards: Shard[] = [];

  constructor(
    private readonly store: RateStore,
    private readonly clock: Clock,
  ) {}

  take(use: RateUse, isDryRun: boolean, deadline: number): RateResult | Promise<RateResult> {
    const { clock } = this;
    const shard = this.shardFor(use);
    const known = shard.recent?.check(use, clock.now());
    if (known?.isMet === false) return known;
    return shard.change(
      (draft) => (isDryRun ? draft.check(use, clock.now()) : draft.take(use, clock.now())),
      deadline,
    );
  }

  async giveBack(use: RateUse, takenAt: number, deadline: number): Promise<void> {
    const giveBack = (draft: RateCounts): void => draft.giveBack(use, takenAt);
    await this.shardFor(use)
      .change(giveBack, deadline, false)
      .catch(() => undefined);
  }

  private shardFor(use: RateUse): Shard {
    return (this.shards[shardOf(use)] ??= new Shard(shardOf(use), this.store, this.clock));
  }
}
