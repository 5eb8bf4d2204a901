import { exponentialMs } from '../../util/backoff.js';
import type { Clock } from '../../util/clock.js';

/** A person's edits, or an upgrade's, are no fight. */
const UNDONE_AT_ONCE = 3;
const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 60_000;
/** A fight is over once Tallygate's version has stood for this long. */
const SETTLED_MS = 20_000;
/** Longer, so that a slow rival doesn't start afresh each time. */
const FORGOTTEN_MS = 300_000;

/**
 * Others' edits of a webhook configuration. Each write makes every API server rebuild its webhooks, so against a
 * controller that answers each of ours with its own, the next one waits longer.
 */
export class ForeignEdits {
  total = 0;
  /** When the last edit is to be undone, on the monotonic clock. */
  undoAt = -Infinity;
  private inARow = 0;

  constructor(private readonly clock: Clock) {}

  /** When the fight will be over, if no other edit comes. */
  get settledAt(): number {
    return this.inARow > UNDONE_AT_ONCE ? this.undoAt + SETTLED_MS : -Infinity;
  }

  get isFight(): boolean {
    return this.clock.monotonic() < this.settledAt;
  }

  note(): void {
    const now = this.clock.monotonic();
    if (now - this.undoAt > FORGOTTEN_MS) this.inARow = 0;
    const doublings = this.inARow++ - UNDONE_AT_ONCE;
    this.undoAt = now + (doublings < 0 ? 0 : exponentialMs(doublings, FIRST_WAIT_MS, LONGEST_WAIT_MS));
    this.total++;
  }
}
