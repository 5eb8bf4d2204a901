import { setImmediate as nextTurn } from 'node:timers/promises';

// An admission request takes several turns of the event loop, and waits for one slice in each.
const SLICE_MS = 2;

/** Cuts long work into slices, between which the event loop turns and the work can be cancelled. */
export class Pacer {
  private dueAt = 0;

  constructor(readonly signal?: AbortSignal) {}

  get isDue(): boolean {
    return performance.now() >= this.dueAt;
  }

  async turn(): Promise<void> {
    await nextTurn();
    this.signal?.throwIfAborted();
    this.dueAt = performance.now() + SLICE_MS;
  }

  /** Runs work that marks the places where it may pause. */
  async finish(steps: Iterable<void>): Promise<void> {
    const iterator = steps[Symbol.iterator]();
    while (!iterator.next().done) if (this.isDue) await this.turn();
  }
}
