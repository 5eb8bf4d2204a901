import type { Clock } from './clock.js';

export interface SlotLimits {
  readonly each: number;
  readonly all: number;
}

interface Waiter {
  readonly amount: number;
  readonly admit: () => void;
}

/** A semaphore that no tenant can fill, and at which tenants take turns. An amount over a limit gets in alone. */
export class Slots {
  private total = 0;
  private readonly held = new Map<string, number>();
  /** The tenant that was served longest ago comes first. */
  private readonly waiting = new Map<string, Set<Waiter>>();

  constructor(
    private readonly limits: SlotLimits,
    private readonly clock: Clock,
  ) {}

  /** Resolves to a function that gives the amount back, or to undefined if there was no room in time. */
  take(tenant: string, amount: number, timeoutMs: number): Promise<(() => void) | undefined> {
    return new Promise((resolve) => {
      const queue = this.waiting.get(tenant) ?? new Set();
      const waiter: Waiter = {
        amount,
        admit: () => {
          cancel();
          resolve(() => {
            this.count(tenant, -amount);
            this.admit();
          });
        },
      };
      const cancel = this.clock.after(timeoutMs, () => {
        queue.delete(waiter);
        resolve(undefined);
        this.admit();
      });
      this.waiting.set(tenant, queue.add(waiter));
      this.admit();
    });
  }

  private admit(): void {
    // A tenant that is served moves to the end, where this loop meets it again.
    for (const [tenant, queue] of this.waiting) {
      const [first] = queue;
      if (!first) {
        this.waiting.delete(tenant);
        continue;
      }
      const held = this.held.get(tenant) ?? 0;
      if (held > 0 && held + first.amount > this.limits.each) continue;
      // Letting smaller amounts pass could keep a large one out for ever.
      if (this.total > 0 && this.total + first.amount > this.limits.all) return;
      queue.delete(first);
      this.waiting.delete(tenant);
      this.waiting.set(tenant, queue);
      this.count(tenant, first.amount);
      first.admit();
    }
  }

  private count(tenant: string, amount: number): void {
    const held = (this.held.get(tenant) ?? 0) + amount;
    this.total += amount;
    if (held > 0) this.held.set(tenant, held);
    else this.held.delete(tenant);
  }
}
