import type { Clock } from '../util/clock.js';

// A Lease is renewed every 2 s, so a longer gap between two renewals means that etcd may have stalled.
const LONGEST_USUAL_GAP_MS = 4000;
// After a stall, etcd takes up what was waiting on its connections in no particular order.
const BACKLOG_MS = 5000;

/**
 * The time before which every transaction that was sent to etcd has been applied, or never will be. The API server's
 * deadline ends a request but not its transaction, so time alone proves nothing while etcd is stalled. A write of
 * our own that was sent later, and has been committed, does.
 */
export class WriteHorizon {
  private horizon = -Infinity;
  private latest?: { sentAt: number; seenAt: number; countsFrom: number };
  private pending: { sentAt: number; countsFrom: number }[] = [];

  /** `lastWriteSentAt` is on the monotonic clock, and speaks of a write that succeeded. */
  constructor(
    private readonly lastWriteSentAt: () => number,
    private readonly clock: Clock,
  ) {}

  /** To be called about once a second. */
  read(): number {
    const now = this.clock.monotonic();
    const sentAt = this.lastWriteSentAt();
    const { latest } = this;
    if (sentAt > (latest?.sentAt ?? -Infinity)) {
      const hasStalled = latest !== undefined && now - latest.seenAt > LONGEST_USUAL_GAP_MS;
      const countsFrom = hasStalled ? now + BACKLOG_MS : Math.max(now, latest?.countsFrom ?? now);
      this.latest = { sentAt, seenAt: now, countsFrom };
      this.pending.push(this.latest);
    }
    this.horizon = this.pending.findLast(({ countsFrom }) => countsFrom <= now)?.sentAt ?? this.horizon;
    this.pending = this.pending.filter(({ countsFrom }) => countsFrom > now);
    return this.horizon;
  }
}
