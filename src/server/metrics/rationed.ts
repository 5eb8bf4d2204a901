import { sleep, type Clock } from '../../util/clock.js';

/** Work may take one part in this many of the time, */
const PARTS = 10;
/** and what it leaves unused is kept for this long, so that a few runs in a row need not wait. */
const SAVED_MS = 10_000;
/** Well within a scrape's usual timeout of 10 s. */
const LONGEST_WAIT_MS = 3000;

/**
 * Work that anyone who reaches the metrics port can ask for, on the thread that answers the API server. Callers share
 * the next run, so none gets a result from before it asked, and together they get a tenth of the time.
 */
export class Rationed<Result> {
  private paidAt = -Infinity;
  private next?: Promise<Result>;
  private last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly clock: Clock,
    private readonly work: () => Result | Promise<Result>,
    private readonly longestWaitMs = LONGEST_WAIT_MS,
  ) {}

  run(): Promise<Result> {
    if (!this.next) {
      this.next = this.last.then(() => this.runInTurn());
      this.last = this.next.catch(() => undefined);
    }
    return this.next;
  }

  private async runInTurn(): Promise<Result> {
    const { clock } = this;
    const waitMs = Math.min(this.paidAt - clock.monotonic(), this.longestWaitMs);
    if (waitMs > 0) await sleep(clock, waitMs);
    this.next = undefined;
    const startedAt = clock.monotonic();
    try {
      return await this.work();
    } finally {
      const unpaidFrom = Math.max(Math.min(this.paidAt, startedAt), startedAt - SAVED_MS);
      this.paidAt = unpaidFrom + (clock.monotonic() - startedAt) * PARTS;
    }
  }
}
