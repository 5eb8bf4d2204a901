import { deepStrictEqual } from 'node:assert';
import { brokenLimits, serialized, type Contender } from './contenders.js';
import { cpuOf, median } from './measure.js';
import { FULL_NAMESPACE, podReview, ROOMY_NAMESPACE } from './project.js';

export interface Entry {
  contender: Contender;
  review: Buffer;
  /** The limits that the answer must cite. */
  broken: string[];
}

export const admitted = (contender: Contender, options?: { dryRun: boolean }): Entry => ({
  contender,
  review: serialized(podReview(ROOMY_NAMESPACE, options)),
  broken: [],
});

export const denied = (contender: Contender): Entry => ({
  contender,
  review: serialized(podReview(FULL_NAMESPACE)),
  broken: ['pending'],
});

const WARM_UP = { requests: 10_000, ms: 4000 };
const TURN = { requests: 100, ms: 100 };
const ROUNDS = 50;

/** One request at a time, until either bound is reached. Every answer is checked, outside the timing. */
export async function sample({ contender, review, broken }: Entry, bounds = WARM_UP) {
  const samples: number[] = [];
  const end = performance.now() + bounds.ms;
  while (samples.length < bounds.requests && performance.now() < end) {
    const start = performance.now();
    const answer = await contender.post(review);
    samples.push(performance.now() - start);
    deepStrictEqual(brokenLimits(answer), broken);
  }
  return samples;
}

/** Times the entries in short turns, round after round, so that a drift of the machine falls on all alike. */
export async function race<Name extends string>(entries: Record<Name, Entry>) {
  const runs = Object.entries<Entry>(entries).map(([name, entry]) => ({
    name,
    entry,
    samples: [] as number[],
    cpu: 0,
  }));
  for (const { entry } of runs) await sample(entry);
  for (let round = 0; round < ROUNDS; round++) {
    // Going back and forth changes whose garbage is being collected during a turn.
    for (const run of round % 2 ? runs.toReversed() : runs) {
      const before = cpuOf(run.entry.contender.pid);
      run.samples.push(...(await sample(run.entry, TURN)));
      run.cpu += cpuOf(run.entry.contender.pid) - before;
    }
  }
  return Object.fromEntries(
    runs.map(({ name, samples, cpu }) => [name, { ms: median(samples), cpuMs: cpu / samples.length }]),
  ) as Record<Name, { ms: number; cpuMs: number }>;
}
