import { getHeapStatistics, setFlagsFromString } from 'node:v8';

const LEAST_PERCENT = 30;
// With less room than the young generation has, V8 follows each minor collection with a full one.
const LEAST_BYTES = 32 * 2 ** 20;
const REVIEW_MS = 1000;

/** Left alone, V8 lets garbage grow to several times what is alive, which is mostly the inventory. */
export function boundHeapGrowth(): void {
  let current: number | undefined;
  const review = (): void => {
    const tens = Math.ceil((10 * LEAST_BYTES) / getHeapStatistics().used_heap_size);
    const percent = Math.max(LEAST_PERCENT, 10 * tens);
    if (percent !== current) setFlagsFromString(`--heap-growing-percent=${percent}`);
    current = percent;
  };
  // Not at once: changing a flag voids Node's code cache, and start-up has most of Node still to load.
  setInterval(review, REVIEW_MS).unref();
}
