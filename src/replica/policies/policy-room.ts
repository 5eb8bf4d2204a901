import type { Diagnostic } from '../../expression/context.js';
import { kindOf } from '../../k8s/kinds.js';
import type { KubeObject } from '../../k8s/kube-object.js';
import { GATE_POLICIES } from '../../kube/resources.js';
import { mebibytes } from '../../util/text.js';
import { MEMORY_SHARES } from '../memory-shares.js';

// Policies are loaded first, so on a replica that starts they would take the place of exceptions if the two had one share.
type Shares = Pick<typeof MEMORY_SHARES, 'policies' | 'exceptions'>;

const shareOf = (object: KubeObject): keyof Shares =>
  kindOf(object).kind === GATE_POLICIES.kind ? 'policies' : 'exceptions';

/** The memory that compiled policies and exceptions may take. What is loaded keeps its place. */
export class PolicyRoom {
  private readonly taken = { policies: 0, exceptions: 0 };

  constructor(
    loaded: readonly { readonly object: KubeObject; readonly bytes: number }[],
    private readonly shares: Shares = MEMORY_SHARES,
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
    return this.shares[shareOf(object)];
  }
}
