// Preloaded into a measured process. Writes its figures to $PROBE_FILE on SIGUSR2 and when it exits.
import { renameSync, writeFileSync } from 'node:fs';
import { monitorEventLoopDelay } from 'node:perf_hooks';

const file = process.env.PROBE_FILE;
const delay = monitorEventLoopDelay({ resolution: 1 });
delay.enable();

function report() {
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  const figures = {
    peakMegabytes: (maxRSS * 1024) / 1e6,
    cpuSeconds: (userCPUTime + systemCPUTime) / 1e6,
    /** Since the last report. */
    longestHoldMs: delay.max / 1e6,
  };
  writeFileSync(`${file}.new`, JSON.stringify(figures));
  renameSync(`${file}.new`, file);
  delay.reset();
}

process.on('SIGUSR2', report).on('exit', report);
