import {
  NAMESPACES,
  type ClusterView,
  type WatchRequirement,
  type Index,
  type IndexPlan,
  type LiveQuery,
} from '../inventory/cluster-view.js';
import type { Inventory } from '../inventory/inventory.js';
import { groupKind, type KindRef } from '../k8s/kinds.js';
import { bareNamespace, type KubeObject } from '../k8s/kube-object.js';
import type { ResourceVersion } from '../k8s/resource-version.js';
import type { Resolver } from './resolver.js';

/** The cluster as one request sees it: the inventory, and what the resolver fetches for this request. */
export class InventoryView implements ClusterView {
  readonly canFetch: boolean;

  constructor(
    private readonly inventory: Inventory,
    private readonly resolver?: Resolver,
  ) {
    this.canFetch = resolver?.canFetch ?? false;
  }

  index<Kept extends Index>(plan: IndexPlan<Kept>, namespace?: string): Kept {
    return this.inventory.index(plan, namespace);
  }

  stored(requirement: WatchRequirement, namespace: string, name: string): KubeObject | undefined {
    return this.inventory.storeFor(requirement).get(namespace, name, requirement);
  }

  find(requirement: WatchRequirement, namespace: string, name: string): KubeObject | undefined {
    if (!this.canFetch) return this.inventory.find(requirement, namespace, name);
    const stored = requirement.live ? undefined : this.stored(requirement, namespace, name);
    return stored ?? this.fetch({ kind: requirement.source.kind, namespace, name })[0];
  }

  namespace(name: string): KubeObject {
    return this.find(NAMESPACES, '', name) ?? bareNamespace(name);
  }

  position(kind: KindRef): ResourceVersion | undefined {
    return this.inventory.position(groupKind(kind));
  }

  now(): number {
    return this.inventory.clock.now();
  }

  fetch(query: LiveQuery): readonly KubeObject[] {
    return this.resolver?.read(query) ?? [];
  }
}
