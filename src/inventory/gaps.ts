import type { KindRef } from '../k8s/kinds.js';
import { objectKey } from '../k8s/kube-object.js';
import { mebibytes } from '../util/text.js';
import { MAX_OBJECT_BYTES } from './allowance.js';

/** Why a store's objects of one namespace are incomplete. */
export interface NamespaceGap {
  /** The first object that there was no room for. */
  readonly name: string;
  /** Whether that object is too large by itself, rather than its namespace too full. */
  readonly isTooLarge: boolean;
  /** False if every object is at least kept as far as it is counted. */
  readonly affectsCounts: boolean;
}

interface Tracked {
  gap: NamespaceGap;
  /** What has been left out since the namespace was last begun to be listed. */
  sinceList?: NamespaceGap;
  mayHaveClosed: boolean;
}

const worse = (known: NamespaceGap | undefined, found: NamespaceGap): NamespaceGap =>
  known
    ? {
        name: known.name,
        isTooLarge: known.isTooLarge && found.isTooLarge,
        affectsCounts: known.affectsCounts || found.affectsCounts,
      }
    : found;

/** For the tenant whose request can't be decided. */
export function describeGap(
  { kind }: KindRef,
  namespace: string,
  { name, isTooLarge }: NamespaceGap,
): string {
  const where = namespace ? `namespace ${namespace}` : 'the cluster';
  return isTooLarge
    ? `${kind} ${objectKey(namespace, name)} is too large for Tallygate to index (over ${mebibytes(MAX_OBJECT_BYTES)} in memory); make it smaller, or delete it`
    : `the ${kind} objects in ${where} take more memory than Tallygate gives one kind there; delete some, or make them smaller`;
}

/**
 * The namespaces of which a store lacks something. Nothing is remembered of an object that was left out, since that
 * too would take memory without bound. So only a list in which everything fits closes a gap.
 */
export class Gaps {
  private readonly tracked = new Map<string, Tracked>();

  get size(): number {
    return this.tracked.size;
  }

  in(namespace: string): NamespaceGap | undefined {
    return this.tracked.get(namespace)?.gap;
  }

  namespaces(): string[] {
    return [...this.tracked.keys()];
  }

  /** Those that are worth listing again. The one that was tried last comes last, so one that fails holds up no other. */
  mayHaveClosed(): string[] {
    return this.namespaces().filter((namespace) => this.tracked.get(namespace)?.mayHaveClosed);
  }

  /** Returns whether the namespace had no gap before. */
  add(namespace: string, found: NamespaceGap): boolean {
    const known = this.tracked.get(namespace);
    const gap = worse(known?.gap, found);
    const mayHaveClosed = known?.mayHaveClosed ?? false;
    this.tracked.set(namespace, { gap, sinceList: worse(known?.sinceList, found), mayHaveClosed });
    return known === undefined;
  }

  /** Something in the namespace was deleted or has shrunk, or there is more room. */
  reconsider(namespace: string): void {
    const known = this.tracked.get(namespace);
    if (known) known.mayHaveClosed = true;
  }

  beginList(namespace: string): void {
    const known = this.tracked.get(namespace);
    this.tracked.delete(namespace);
    if (known) this.tracked.set(namespace, { gap: known.gap, mayHaveClosed: false });
  }

  endList(namespace: string): void {
    const known = this.tracked.get(namespace);
    if (known?.sinceList) known.gap = known.sinceList;
    else this.tracked.delete(namespace);
  }
}
