import { getHeapStatistics, setFlagsFromString } from 'node:v8';

const LEAST_GROWTH_PERCENT = 30;
// With less room than the young generation has, V8 follows each minor collection with a full one.
const LEAST_GROWTH_BYTES = 32 * 2 ** 20;
const REVIEW_MS = 1000;

/** Left alone, V8 lets garbage grow to several times what is alive, which is mostly the inventory. */
function growthPercent(): number {
  const tens = Math.ceil((10 * LEAST_GROWTH_BYTES) / getHeapStatistics().used_heap_size);
  return Math.max(LEAST_GROWTH_PERCENT, 10 * tens);
}

/** Sets the flags that `NODE_OPTIONS` doesn't take. */
export function tuneGarbageCollector(): void {
  let current: string | undefined;
  const review = (): void => {
    // A parallel minor collection stops the event loop until its helpers have had a core, long on a busy node.
    const flags = `--heap-growing-percent=${growthPercent()} --no-parallel-scavenge`;
    if (flags !== current) setFlagsFromString(flags);
    current = flags;
  };
  // Not at once: changing a flag voids Node's code cache, and start-up has most of Node still to load.
  setInterval(review, REVIEW_MS).unref();
}
