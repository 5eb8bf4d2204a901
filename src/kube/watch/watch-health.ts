import type { Clock } from '../../util/clock.js';
import type { ApiError } from '../client/api-error.js';

export interface ReflectorHealth {
  /** A first list has been delivered in full. It never turns false again. */
  readonly synced: boolean;
  /** Synced once, but no longer to be trusted. */
  readonly stale: boolean;
  /** 0 while the watch is sound; else the time since it was last known to be, within the grace too. */
  readonly stalenessSeconds: number;
  /** The last failure, until a list or a watch succeeds. */
  readonly error?: ApiError;
}

// A relist of a large kind outlasts the grace, which is renewed while it makes progress, up to this many in all.
const MOST_GRACES = 6;

/** Judges a watch by the clock alone, so that the verdict is right at once even after the process was frozen. */
export class WatchHealth {
  private synced = false;
  private error: ApiError | undefined;
  private heardAt = 0;
  private brokenAt: number | undefined;
  private staleAt = Infinity;
  private reported = 'false false';
  private cancelTimer: (() => void) | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly graceMs: number,
    private readonly onChange: () => void,
  ) {}

  /** Whether a watch has yet to prove itself since the last break. */
  get broken(): boolean {
    return this.brokenAt !== undefined;
  }

  read(): ReflectorHealth {
    const now = this.clock.monotonic();
    const stale = this.synced && now >= this.staleAt;
    const doubtful = stale || (this.synced && this.broken);
    const stalenessSeconds = doubtful ? (now - this.heardAt) / 1000 : 0;
    return { synced: this.synced, stale, stalenessSeconds, error: this.error };
  }

  /** The data is current, and stays trusted for this long: until the next watch is overdue. */
  prove(trustMs: number): void {
    this.synced = true;
    this.error = undefined;
    this.brokenAt = undefined;
    this.heardAt = this.clock.monotonic();
    this.staleAt = this.heardAt + trustMs;
    this.report();
  }

  break(error: ApiError | undefined): void {
    const now = this.clock.monotonic();
    // A watch that breaks audibly was sound until now. A silent one was last heard when it opened.
    if (!this.broken && now < this.staleAt && error?.reason !== 'Timeout') this.heardAt = now;
    this.brokenAt ??= now;
    this.staleAt = Math.min(this.staleAt, now + this.graceMs);
    this.error = error ?? this.error;
    this.report();
  }

  /** The data is known to be wrong, so there is no grace. */
  distrust(): void {
    this.break(undefined);
    this.staleAt = Math.min(this.staleAt, this.clock.monotonic());
    this.report();
  }

  listProgressed(): void {
    const now = this.clock.monotonic();
    if (this.brokenAt === undefined || now >= this.staleAt) return;
    this.staleAt = Math.min(now + this.graceMs, this.brokenAt + MOST_GRACES * this.graceMs);
  }

  /** A first list is trusted at once. After a relist, the watch that follows must still prove itself. */
  listed(trustMs: number): void {
    this.error = undefined;
    if (this.synced) this.report();
    else this.prove(trustMs);
  }

  stop(): void {
    this.cancelTimer?.();
  }

  private report(): void {
    const { synced, stale, error } = this.read();
    this.cancelTimer?.();
    if (synced && !stale) {
      this.cancelTimer = this.clock.after(this.staleAt - this.clock.monotonic(), () => this.report());
    }
    const state = [synced, stale, ...(error ? [error.status, error.message] : [])].join(' ');
    if (state === this.reported) return;
    this.reported = state;
    this.onChange();
  }
}
