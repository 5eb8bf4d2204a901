import { setTimeout as delay } from 'node:timers/promises';

/**
 * Repeats `check` until it neither throws nor returns `false`, and gives its result. On time-out it throws the
 * last failure. `undefined` passes, so that a block of `expect`s works.
 */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeoutMs = 60_000, intervalMs = 50, what = '' } = {},
): Promise<Exclude<T, false>> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    let failure;
    try {
      const result = await check();
      if (result !== false) return result as Exclude<T, false>;
      failure = new Error(`still false: ${check}`);
    } catch (error) {
      failure = error;
    }
    if (performance.now() > deadline) {
      const subject = what ? ` for ${what}` : '';
      throw new Error(`Waited ${timeoutMs} ms${subject}: ${failure?.message ?? failure}`, { cause: failure });
    }
    await delay(intervalMs);
  }
}
