import { setImmediate as nextTurn } from 'node:timers/promises';
import { sleep, systemClock, type Clock } from './clock.js';

// An admission request takes several turns of the event loop, and waits for one slice in each.
const SLICE_MS = 2;

/** What long work needs of whoever shares out the event loop: a `Pacer`, or for a request its tenant's turns. */
export interface Pacing {
  /** Called before each piece of work. What it returns is to be waited for; if that fails, so does the work. */
  checkpoint(): Promise<void> | undefined;
  /** Called when the work waits for something else, so that the wait is not counted as work. */
  stop(): void;
}

/** Cuts long work into slices, between which the event loop turns and the work can be cancelled. */
export class Pacer implements Pacing {
  /** Undefined while stopped. */
  private dueAt: number | undefined = -Infinity;

  constructor(
    readonly signal?: AbortSignal,
    private readonly sliceMs = SLICE_MS,
    private readonly clock: Clock = systemClock,
  ) {}

  get isDue(): boolean {
    const now = this.clock.monotonic();
    return now >= (this.dueAt ??= now + this.sliceMs) || this.signal?.aborted === true;
  }

  checkpoint(): Promise<void> | undefined {
    return this.isDue ? this.turn() : undefined;
  }

  stop(): void {
    this.dueAt = undefined;
  }

  async turn(): Promise<void> {
    await nextTurn();
    this.signal?.throwIfAborted();
    this.dueAt = this.clock.monotonic() + this.sliceMs;
  }

  /** Runs work that marks the places where it may pause. */
  async finish(steps: Iterable<void>): Promise<void> {
    const iterator = steps[Symbol.iterator]();
    while (!iterator.next().done) if (this.isDue) await this.turn();
  }
}

/** Holds work to one of so many `parts` of the time. What it leaves unused is kept for `savedMs`. */
export class DutyCycle {
  private paidAt = -Infinity;

  constructor(
    private readonly clock: Clock,
    private readonly share: { readonly parts: number; readonly savedMs?: number },
  ) {}

  /** How long to wait before the next run. */
  get owedMs(): number {
    return Math.max(0, this.paidAt - this.clock.monotonic());
  }

  /** Waits until the next run may start. */
  async rest(signal?: AbortSignal, longestMs = Infinity): Promise<void> {
    const waitMs = Math.min(this.owedMs, longestMs);
    if (waitMs > 0) await sleep(this.clock, waitMs, signal);
  }

  /** Runs it at once, and counts its time, also if it fails. Whatever was still owed is forgiven. */
  async run<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    const { clock, share } = this;
    const startedAt = clock.monotonic();
    try {
      return await work();
    } finally {
      const unpaidFrom = Math.max(Math.min(this.paidAt, startedAt), startedAt - (share.savedMs ?? 0));
      this.paidAt = unpaidFrom + (clock.monotonic() - startedAt) * share.parts;
    }
  }
}
