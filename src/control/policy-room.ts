import { getHeapStatistics } from 'node:v8';
import { GATE_POLICIES } from '../cluster/resources.js';
import type { Diagnostic } from '../expression/context.js';
import { kindOf } from '../model/kinds.js';
import type { KubeObject } from '../model/kube-object.js';
import { numeral } from '../model/text.js';

// The rest is for indexes, requests, and the objects as the API server sent them. Policies are loaded first, so on
// a replica that starts they would take the place of exceptions if the two had one share.
const SHARES_OF_HEAP = { policies: 1 / 4, exceptions: 1 / 12 };

const shareOf = (object: KubeObject): keyof typeof SHARES_OF_HEAP =>
  kindOf(object).kind === GATE_POLICIES.kind ? 'policies' : 'exceptions';

const mebibytes = (bytes: number): string => `${numeral(Math.ceil(bytes / 2 ** 20))} MiB`;

/** The memory that compiled policies and exceptions may take. What is loaded keeps its place. */
export class PolicyRoom {
  private readonly taken = { policies: 0, exceptions: 0 };

  constructor(
    loaded: readonly { readonly object: KubeObject; readonly bytes: number }[],
    private readonly heapBytes = getHeapStatistics().heap_size_limit,
  ) {
    for (const { object, bytes } of loaded) this.take(object, bytes);
  }

  /** More than the share is taken while an edit has both of its generations loaded. */
  leftFor(object: KubeObject): number {
    return Math.max(this.capacityFor(object) - this.taken[shareOf(object)], 0);
  }

  take(object: KubeObject, bytes: number): void {
    this.taken[shareOf(object)] += bytes;
  }

  /** The error of a generation of this size that does not fit. */
  refusal(object: KubeObject, bytes: number): Diagnostic {
    const message =
      `it needs about ${mebibytes(bytes)}, and the other ${shareOf(object)} leave less than that of the ` +
      `${mebibytes(this.capacityFor(object))} that a replica has for them; remove some, or raise resources.limits.memory`;
    return { severity: 'error', place: [], message };
  }

  private capacityFor(object: KubeObject): number {
    return this.heapBytes * SHARES_OF_HEAP[shareOf(object)];
  }
}
