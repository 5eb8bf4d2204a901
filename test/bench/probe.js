// Preloaded into a measured process. Writes its figures to $PROBE_FILE on SIGUSR2 and when it exits.
// Holds of the event loop are watched from the first signal on, and each report gives the longest since the last.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';

const file = process.env.PROBE_FILE;
let longestHold;
let watcher;

/** The time, and how long this thread has waited for a core, in milliseconds. */
const clocks = () => ({
  now: performance.now(),
  waited: Number(readFileSync('/proc/thread-self/schedstat', 'utf8').split(' ')[1]) / 1e6,
});

function watchHolds() {
  let before = clocks();
  longestHold = { ms: 0, waitedMs: 0 };
  clearInterval(watcher);
  watcher = setInterval(() => {
    const after = clocks();
    const ms = after.now - before.now;
    if (ms > longestHold.ms) longestHold = { ms, waitedMs: after.waited - before.waited };
    before = after;
  }, 1).unref();
}

function report() {
  const peakMegabytes = (process.resourceUsage().maxRSS * 1024) / 1e6;
  writeFileSync(`${file}.new`, JSON.stringify({ peakMegabytes, longestHold }));
  renameSync(`${file}.new`, file);
}

process.on('exit', report).on('SIGUSR2', () => {
  report();
  watchHolds();
});
