import { sleep, type Clock } from '../../util/clock.js';
import { DutyCycle } from '../../util/pacer.js';

/** Some time is saved up, so that a few runs in a row need not wait. */
const SHARE = { parts: 10, savedMs: 10_000 };
/** Well within a scrape's usual timeout of 10 s. */
const LONGEST_WAIT_MS = 3000;

/**
 * Work that anyone who reaches the metrics port can ask for, on the thread that answers the API server. Callers share
 * the next run, so none gets a result from before it asked, and together they get a tenth of the time.
 */
export class Rationed<Result> {
  private readonly time: DutyCycle;
  private next?: Promise<Result>;
  private last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly clock: Clock,
    private readonly work: () => Result | Promise<Result>,
    private readonly longestWaitMs = LONGEST_WAIT_MS,
  ) {
    this.time = new DutyCycle(clock, SHARE);
  }

  run(): Promise<Result> {
    if (!this.next) {
      this.next = this.last.then(() => this.runInTurn());
      this.last = this.next.catch(() => undefined);
    }
    return this.next;
  }

  private async runInTurn(): Promise<Result> {
    const waitMs = Math.min(this.time.owedMs, this.longestWaitMs);
    if (waitMs > 0) await sleep(this.clock, waitMs);
    this.next = undefined;
    return this.time.run(this.work);
  }
}
