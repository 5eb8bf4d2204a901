import type { Clock } from '../util/clock.js';
import type { Pacing } from '../util/pacer.js';
import { Rejection } from './rejection.js';

/** Ordinary requests are done well within this, and nothing is counted against their tenants. */
const TURN_MS = 4;
/** A tenant that has used more of late waits for turns with its small requests too. */
const ALLOWANCE_MS = 150;
const USAGE_HALF_LIFE_MS = 1000;
/**
 * A turn is followed by a rest this many times as long. An ordinary request needs the event loop several times,
 * and would otherwise wait out a turn at each.
 */
const REST_PER_WORK = 1;
/** Other tenants wait no longer than this after a turn. The tenant that took it waits out its whole rest. */
const LONGEST_COMMON_REST_MS = 50;
/** With no ordinary request for this long, there is nobody to rest for. */
const QUIET_MS = 1000;
/** Timers are no finer, so shorter rests add up. */
const SHORTEST_REST_MS = 1;

export interface Work {
  readonly tenant: string;
  /** Even parsing it takes long, so it starts with a turn. */
  readonly isLarge: boolean;
  /** On the monotonic clock. After these, waiting for the first turn and for any other fails. */
  readonly startBy: number;
  readonly deadline: number;
}

interface Waiter {
  readonly work: Work;
  readonly start: () => void;
}

interface Usage {
  readonly ms: number;
  readonly at: number;
  readonly restsUntil: number;
}

/**
 * Shares the event loop. Ordinary requests run as they arrive. Large ones, and those of a tenant that has used much
 * time, run a turn at a time, with the network polled between turns; the tenant that has used least goes first.
 */
export class Turns {
  /** In the order of their last use. */
  private readonly usage = new Map<string, Usage>();
  private readonly waiting = new Set<Waiter>();
  private isTaken = false;
  private restsUntil = -Infinity;
  private lastOrdinaryAt = -Infinity;
  private cancelWake?: () => void;

  constructor(private readonly clock: Clock) {}

  /** Its `checkpoint` is to be called before any of the work is done. */
  pacerFor(work: Work): Pacing {
    let since: number | undefined;
    let hasTurn = false;
    let hasStarted = false;

    const stop = (): void => {
      if (since === undefined) return;
      this.account(work, since, hasTurn);
      since = undefined;
      if (!hasTurn) return;
      hasTurn = this.isTaken = false;
      this.wakeAfter(0);
    };
    const checkpoint = (): Promise<void> | undefined => {
      const now = this.clock.monotonic();
      if (since !== undefined && now - since < TURN_MS) return undefined;
      stop();
      const limit = hasStarted ? work.deadline : work.startBy;
      hasStarted = true;
      if (!work.isLarge && this.usedBy(work.tenant, now) <= ALLOWANCE_MS) {
        since = this.lastOrdinaryAt = now;
        return undefined;
      }
      return this.wait(work, limit - now).then(() => {
        since = this.clock.monotonic();
        hasTurn = true;
      });
    };
    return { checkpoint, stop };
  }

  private wait(work: Work, timeoutMs: number): Promise<void> {
    return new Promise((resolve, reject) => {
      const cancel = this.clock.after(timeoutMs, () => {
        this.waiting.delete(waiter);
        reject(Rejection.overloaded());
      });
      const waiter: Waiter = {
        work,
        start() {
          cancel();
          resolve();
        },
      };
      this.waiting.add(waiter);
      this.wakeAfter(0);
    });
  }

  private wakeAfter(ms: number): void {
    this.cancelWake?.();
    if (ms > 0) {
      this.cancelWake = this.clock.after(ms, () => this.giveTurn());
    } else {
      const immediate = setImmediate(() => this.giveTurn());
      this.cancelWake = () => clearImmediate(immediate);
    }
  }

  private giveTurn(): void {
    if (this.isTaken) return;
    const now = this.clock.monotonic();
    let next: { waiter: Waiter; used: number } | undefined;
    let shortestRest = Infinity;
    for (const waiter of this.waiting) {
      const { tenant, deadline } = waiter.work;
      const rest = Math.max(this.restsUntil, this.usage.get(tenant)?.restsUntil ?? -Infinity) - now;
      const used = this.usedBy(tenant, now);
      if (rest >= SHORTEST_REST_MS) shortestRest = Math.min(shortestRest, rest);
      // A tenant's requests are finished one by one: taking them in rotation would make all of them late.
      else if (!next || (used - next.used || deadline - next.waiter.work.deadline) < 0)
        next = { waiter, used };
    }
    if (next) {
      this.waiting.delete(next.waiter);
      this.isTaken = true;
      next.waiter.start();
    } else if (shortestRest < Infinity) this.wakeAfter(shortestRest);
  }

  private account({ tenant, isLarge }: Work, since: number, hadTurn: boolean): void {
    const now = this.clock.monotonic();
    const ms = now - since;
    if (ms < TURN_MS && !isLarge) return;
    const rests = hadTurn && now - this.lastOrdinaryAt < QUIET_MS + ms;
    const restsUntil = rests ? Math.max(this.restsUntil, since) + ms * (1 + REST_PER_WORK) : -Infinity;
    if (rests) this.restsUntil = Math.min(restsUntil, now + LONGEST_COMMON_REST_MS);

    const usage = { ms: this.usedBy(tenant, now) + ms, at: now, restsUntil };
    this.usage.delete(tenant);
    this.usage.set(tenant, usage);
    for (const [other, { at }] of this.usage) {
      if (now - at < 10 * USAGE_HALF_LIFE_MS) break;
      this.usage.delete(other);
    }
  }

  private usedBy(tenant: string, now: number): number {
    const usage = this.usage.get(tenant);
    return usage ? usage.ms * 0.5 ** ((now - usage.at) / USAGE_HALF_LIFE_MS) : 0;
  }
}
