import { getHeapStatistics } from 'node:v8';

/** The program itself, and V8's young generation, which counts towards the limit but keeps nothing. */
const RESERVED_BYTES = 64 * 2 ** 20;
const LEAST_BYTES = 16 * 2 ** 20;
const FREE_BYTES = Math.max(getHeapStatistics().heap_size_limit - RESERVED_BYTES, LEAST_BYTES);

/**
 * What each part may keep on the heap. The shares are fixed: a part lets go only when it grows, so one that had
 * borrowed would still hold the memory when its owner came for it. The rest is for requests and garbage.
 */
export const MEMORY_SHARES = {
  inventory: 0.45 * FREE_BYTES,
  audit: 0.2 * FREE_BYTES,
  policies: 0.2 * FREE_BYTES,
  exceptions: 0.05 * FREE_BYTES,
};
