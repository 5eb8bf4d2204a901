import { setImmediate as nextTurn } from 'node:timers/promises';
import { backoffMs, retryHintsOf } from './backoff.js';
import type { Clock } from './clock.js';
import type { Observable } from './emitter.js';
import { messageOf } from './errors.js';
import type { Logger } from './logger.js';

/** What every part that runs in the background is given. */
export interface Runtime {
  readonly clock: Clock;
  readonly logger: Logger;
}

/** Runs work whenever it may be needed: never two runs at once, many triggers as one, and again after a failure. */
export class WorkQueue {
  private isWanted = false;
  private running?: Promise<void>;
  private isStopped = false;
  private failures = 0;
  private cancelTimer?: () => void;

  constructor(
    /** Completes "can't …". */
    private readonly job: string,
    private readonly work: () => Promise<void> | void,
    private readonly runtime: Runtime,
    /** Logged with each failure. */
    private readonly logFields: object = {},
  ) {}

  readonly trigger = (): void => {
    this.isWanted = true;
    this.running ??= this.drain();
  };

  /** Replaces any earlier such request. */
  triggerAfter(milliseconds: number): void {
    this.cancelTimer?.();
    if (!this.isStopped) this.cancelTimer = this.runtime.clock.after(milliseconds, this.trigger);
  }

  stop(): void {
    this.isStopped = true;
    this.cancelTimer?.();
  }

  /** Works now and whenever an input changes. Once the signal aborts, stops, and resolves when no run is under way. */
  async runUntil(signal: AbortSignal, inputs: readonly Observable[] = []): Promise<void> {
    for (const input of inputs) input.subscribe(this.trigger, signal);
    this.trigger();
    await new Promise<void>((resolve) => {
      const stop = (): void => {
        this.stop();
        resolve();
      };
      if (signal.aborted) stop();
      else signal.addEventListener('abort', stop);
    });
    await this.running;
  }

  private async drain(): Promise<void> {
    while (this.isWanted) {
      // Gathers a burst of triggers into one run, and lets requests in between runs.
      await nextTurn();
      this.isWanted = false;
      try {
        if (!this.isStopped) await this.work();
        this.failures = 0;
      } catch (error) {
        this.failed(error);
      }
    }
    this.running = undefined;
  }

  private failed(error: unknown): void {
    const level = this.isStopped || retryHintsOf(error).isConflict ? 'debug' : 'warn';
    this.runtime.logger[level]({ ...this.logFields, error: messageOf(error) }, `can't ${this.job}`);
    this.triggerAfter(backoffMs(this.failures++, error));
  }
}
