import { mapTogether } from '../../../expression/suspension.js';
import type { ClusterView, Index, IndexPlan } from '../../../inventory/cluster-view.js';
import { fieldsAt } from '../../../k8s/field-set.js';
import type { KindRef } from '../../../k8s/kinds.js';
import { isTerminating, objectKey, versionOf, type KubeObject } from '../../../k8s/kube-object.js';
import { NO_VERSION } from '../../../k8s/resource-version.js';

/** It holds nothing. Asking for it fails where the inventory had no room for some of a namespace's objects. */
const COMPLETENESS: Index = { add: () => true, remove: () => undefined };

const exists = (object: KubeObject | undefined): boolean => object !== undefined && !isTerminating(object);

/** The objects of the kind that a rule's names are of. Only their metadata is watched. */
export class Targets {
  readonly plan: IndexPlan;

  constructor(
    readonly kind: KindRef,
    private readonly isNamespaced: boolean,
  ) {
    this.plan = {
      id: 'targets',
      source: { kind, namespace: '' },
      fields: fieldsAt(['metadata', 'deletionTimestamp']),
      isCounted: true,
      create: () => COMPLETENESS,
    };
  }

  /** Where the objects are that one in `namespace` names. */
  namespaceFor(namespace: string): string {
    return this.isNamespaced ? namespace : '';
  }

  keyOf(namespace: string, name: string): string {
    return objectKey(this.namespaceFor(namespace), name);
  }

  /**
   * Reads from the API server those that the watch lacks, since a request can outrun it. The result says, whenever it is
   * asked, whether one exists: a read counts only until the watch has passed it, as a deletion may have followed.
   */
  lookUp(view: ClusterView, referrersNamespace: string, names: readonly string[]): (name: string) => boolean {
    const namespace = this.namespaceFor(referrersNamespace);
    const isStored = (name: string): boolean => {
      view.index(this.plan, namespace);
      return exists(view.stored(this.plan, namespace, name));
    };
    const missed = view.canFetch ? names.filter((name) => !isStored(name)) : [];
    const read = new Map(
      mapTogether(missed, (name) => [name, view.fetch({ kind: this.kind, namespace, name })[0]] as const),
    );
    return (name) =>
      isStored(name) ||
      (exists(read.get(name)) && versionOf(read.get(name)) > (view.position(this.kind) ?? NO_VERSION));
  }
}
