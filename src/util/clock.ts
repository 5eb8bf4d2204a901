/** Time, handed to whatever needs it so that tests and simulations can run their own. */
export interface Clock {
  /** Milliseconds since 1970. For timestamps only: it can jump. */
  now(): number;
  /** Milliseconds from an arbitrary start. For every duration and deadline. */
  monotonic(): number;
  /** Calls back once, and returns a function that cancels the call. */
  after(milliseconds: number, callback: () => void): () => void;
}

// Node fires a longer timer at once.
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  after(milliseconds, callback) {
    const timer = setTimeout(callback, Math.min(milliseconds, LONGEST_TIMER_MS));
    return () => clearTimeout(timer);
  },
};

/** Resolves after the time has passed, or as soon as the signal aborts. */
export function sleep(clock: Clock, milliseconds: number, signal?: AbortSignal): Promise<void> {
  if (signal?.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const wake = (): void => {
      cancel();
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const cancel = clock.after(milliseconds, wake);
    signal?.addEventListener('abort', wake);
  });
}
