import { setImmediate as nextTurn } from 'node:timers/promises';
import { hasStatus } from '../kube/client/api-error.js';
import { backoffMs } from '../kube/client/backoff.js';
import type { Clock } from './clock.js';
import { messageOf } from './errors.js';
import type { Logger } from './logger.js';

/** What every part of the control loop is given. */
export interface Runtime {
  readonly clock: Clock;
  readonly logger: Logger;
}

/** Runs work whenever it may be needed: never two runs at once, many triggers as one, and again after a failure. */
export class WorkQueue {
  private isWanted = false;
  private isRunning = false;
  private isStopped = false;
  private failures = 0;
  private cancelTimer?: () => void;

  constructor(
    /** Completes "can't …". */
    private readonly job: string,
    private readonly work: () => Promise<void> | void,
    private readonly runtime: Runtime,
  ) {}

  readonly trigger = (): void => {
    this.isWanted = true;
    if (!this.isRunning) void this.run();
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

  private async run(): Promise<void> {
    this.isRunning = true;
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
    this.isRunning = false;
  }

  private failed(error: unknown): void {
    // Losing a race is routine.
    const level = this.isStopped || hasStatus(error, 409) ? 'debug' : 'warn';
    this.runtime.logger[level]({ error: messageOf(error) }, `can't ${this.job}`);
    this.triggerAfter(backoffMs(this.failures++, error));
  }
}
