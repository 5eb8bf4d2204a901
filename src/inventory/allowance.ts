/** Room for a 1 MiB ConfigMap in any script, or an Ingress with 5,000 hosts. */
export const MAX_OBJECT_BYTES = 8 * 2 ** 20;

// Shares of the inventory's memory. The least still holds the counts of some 4,000 pods at the chart's default.
const USUAL = { whole: 1 / 5, counted: 1 / 3 };
const LEAST = 1 / 64;
/** Cluster-scoped objects are no one tenant's, and most requests read some. */
const LEAST_FOR_CLUSTER_SCOPE = 1 / 8;

/** An object is kept `whole`, with all that rules read of it, or only as far as it is `counted`. */
export type Extent = 'whole' | 'counted';

/** Up to how many bytes one namespace's objects of one kind are kept. It is lowered when memory runs short. */
export class NamespaceAllowance {
  private shares = USUAL;

  constructor(private readonly totalBytes: () => number) {}

  get isLowered(): boolean {
    return this.shares !== USUAL;
  }

  of(namespace: string, extent: Extent): number {
    return this.totalBytes() * Math.max(this.shares[extent], namespace === '' ? LEAST_FOR_CLUSTER_SCOPE : 0);
  }

  /** Returns false if it is as low as it goes. */
  lower(extent: Extent): boolean {
    if (this.shares[extent] <= LEAST) return false;
    this.shares = { ...this.shares, [extent]: Math.max(this.shares[extent] * 0.75, LEAST) };
    return true;
  }

  reset(): void {
    this.shares = USUAL;
  }
}
