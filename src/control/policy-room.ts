import { getHeapStatistics } from 'node:v8';
import type { Compiled } from '../engine/policy.js';
import { numeral } from '../model/text.js';

/** The rest is for indexes, requests, and the policies as the API server sent them. */
const SHARE_OF_HEAP = 1 / 3;

const mebibytes = (bytes: number): string => `${numeral(Math.ceil(bytes / 2 ** 20))} MiB`;

/** The memory that compiled policies and exceptions may take together. What is loaded keeps its place. */
export class PolicyRoom {
  /** Less than 0 only while an edit has both of its generations loaded. */
  left: number;

  constructor(
    loaded: readonly { readonly bytes: number }[],
    private readonly capacity = getHeapStatistics().heap_size_limit * SHARE_OF_HEAP,
  ) {
    this.left = loaded.reduce((left, { bytes }) => left - bytes, capacity);
  }

  /** What becomes of a generation of this size that does not fit. */
  refusal<Value>(bytes: number): Compiled<Value> {
    const message =
      `it needs about ${mebibytes(bytes)}, and the other policies and exceptions leave less than that of the ` +
      `${mebibytes(this.capacity)} that a replica has for them; remove some, or raise resources.limits.memory`;
    return { diagnostics: [{ severity: 'error', place: [], message }] };
  }
}
