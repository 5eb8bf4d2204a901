/** A Clock that moves only when told to. */
export function steppedClock(start = Date.now()) {
  let elapsed = 0;
  const timers = new Set<{ at: number; callback: () => void }>();
  return {
    now: () => start + elapsed,
    monotonic: () => elapsed,
    after(milliseconds: number, callback: () => void) {
      const timer = { at: elapsed + milliseconds, callback };
      timers.add(timer);
      return () => void timers.delete(timer);
    },
    pendingTimers: () => timers.size,
    /** Jumps, and then fires what is due, as in a process that was frozen. */
    step(milliseconds: number) {
      elapsed += milliseconds;
      for (const timer of [...timers].sort((left, right) => left.at - right.at)) {
        if (timer.at <= elapsed && timers.delete(timer)) timer.callback();
      }
    },
  };
}
