import { readdirSync, readFileSync } from 'node:fs';

/** One line of a table in docs/performance.md. */
export interface Row {
  figure: string;
  measured: string;
  /** A baseline from the same run. Times vary from run to run, so the ratio to it says more than the time does. */
  comparedWith?: string;
}

/** Median milliseconds, by pods in the project. */
export type Series = Record<string, Record<number, number>>;

export interface Findings {
  rows: Row[];
  series?: Series;
  /** Measured on other input than the page describes, and so only printed. */
  isCustom?: boolean;
}

export function quantile(samples: number[], fraction: number) {
  if (samples.length === 0) throw new Error('Nothing was measured.');
  return samples.toSorted((left, right) => left - right)[Math.ceil(samples.length * fraction) - 1];
}

export const median = (samples: number[]) => quantile(samples, 0.5);

export async function timed(work: () => unknown) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export const count = (value: number) => Math.round(value).toLocaleString('en-US');
const rounded = (value: number) => (value >= 100 ? count(value) : value.toPrecision(value < 0.1 ? 2 : 3));
export const duration = (ms: number) => (ms >= 1000 ? `${rounded(ms / 1000)} s` : `${rounded(ms)} ms`);
export const times = (ratio: number) => `${ratio < 10 ? ratio.toFixed(2) : count(ratio)}×`;
export const megabytes = (bytes: number) => `${count(bytes / 1e6)} MB`;

/** A row for a time, as a multiple of a baseline's. */
export const compared = (figure: string, ms: number, baseline: string, baselineMs: number): Row => ({
  figure,
  measured: duration(ms),
  comparedWith: `${times(ms / baselineMs)} ${baseline} (${duration(baselineMs)})`,
});

/** Resident bytes: now, and the most since the process started. */
export function memoryOf(pid: number) {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const field = (name: string) => Number(new RegExp(`^${name}:\\s*(\\d+) kB`, 'm').exec(status)?.[1]) * 1024;
  return { resident: field('VmRSS'), peak: field('VmHWM') };
}

/** CPU milliseconds of all of a process's threads. */
export const cpuOf = (pid: number) =>
  readdirSync(`/proc/${pid}/task`)
    .map((thread) => parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8')) / 1e6)
    .reduce((sum, ms) => sum + ms, 0);
