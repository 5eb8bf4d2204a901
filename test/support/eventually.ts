import { setTimeout as delay } from 'node:timers/promises';

/**
 * In a test, checks slow down as a wait grows long, since each takes CPU from what it waits for. The benchmark times
 * its waits, so there they don't.
 */
const usualIntervalMs = (waitedMs: number) =>
  process.env.JEST_WORKER_ID ? Math.min(50 + waitedMs / 10, 500) : 50;

/**
 * Repeats `check` until it neither throws nor returns `false`, and gives its result. On time-out it throws the
 * last failure. `undefined` passes, so that a block of `expect`s works.
 */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeoutMs = 60_000, intervalMs, what }: { timeoutMs?: number; intervalMs?: number; what?: string } = {},
): Promise<Exclude<T, false>> {
  const start = performance.now();
  for (;;) {
    let failure;
    try {
      const result = await check();
      if (result !== false) return result as Exclude<T, false>;
      failure = new Error(`still false: ${check}`);
    } catch (error) {
      failure = error;
    }
    const waitedMs = performance.now() - start;
    if (waitedMs > timeoutMs) {
      const subject = what ? ` for ${what}` : '';
      throw new Error(`Waited ${timeoutMs} ms${subject}: ${failure?.message ?? failure}`, { cause: failure });
    }
    await delay(intervalMs ?? usualIntervalMs(waitedMs));
  }
}
