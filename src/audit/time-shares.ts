import { sleep, type Clock } from '../util/clock.js';

// Rules have a budget of steps; this is for an object that exhausts it in rule after rule.
export const OBJECT_DEADLINE_MS = 2000;
// An ordinary object takes well under a millisecond.
const SLOW_MS = 50;
const SLOW_MS_PER_NAMESPACE = 10_000;

/** For an audit that shares its event loop with admission: keeps one namespace's slow objects from taking it over. */
export class TimeShares {
  private readonly spent = new Map<string, number>();
  private owedMs = 0;

  constructor(private readonly clock: Clock) {}

  /** How long the namespace's next object may take. Once its share is gone, its ordinary objects still fit. */
  deadlineIn(namespace: string): number {
    return (this.spent.get(namespace) ?? 0) < SLOW_MS_PER_NAMESPACE ? OBJECT_DEADLINE_MS : SLOW_MS;
  }

  charge(namespace: string, milliseconds: number): void {
    if (milliseconds < SLOW_MS) return;
    this.spent.set(namespace, (this.spent.get(namespace) ?? 0) + milliseconds);
    this.owedMs += milliseconds;
  }

  /** A request takes several turns of the event loop. Without a rest, it would wait for a slow object in each. */
  async rest(signal?: AbortSignal): Promise<void> {
    const { owedMs } = this;
    this.owedMs = 0;
    if (owedMs > 0) await sleep(this.clock, owedMs, signal);
  }
}
