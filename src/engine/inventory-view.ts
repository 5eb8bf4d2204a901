import {
  NAMESPACES,
  type ClusterView,
  type WatchRequirement,
  type Index,
  type IndexPlan,
  type LiveQuery,
} from '../inventory/cluster-view.js';
import type { Inventory } from '../inventory/inventory.js';
import { ACCESS_REVIEW, accessQuestion, answersAccess } from '../k8s/api-server/access-review.js';
import { groupKind, type KindRef } from '../k8s/kinds.js';
import { bareNamespace, type KubeObject } from '../k8s/kube-object.js';
import type { ResourceVersion } from '../k8s/resource-version.js';
import { EvaluationError } from '../util/errors.js';
import { isObject, listAt, own, textAt, type JsonObject } from '../util/json.js';
import type { Resolver } from './resolver.js';

/** The cluster as one request sees it: the inventory, and what the resolver fetches for this request. */
export class InventoryView implements ClusterView {
  readonly canFetch: boolean;

  constructor(
    private readonly inventory: Inventory,
    private readonly resolver?: Resolver,
    /** SubjectAccessReviews with their status, which stand in for the API server's. The last that fits counts. */
    private readonly statedReviews: readonly KubeObject[] = [],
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

  authorize(spec: JsonObject): JsonObject {
    const review =
      this.statedReviews.findLast((stated) => answersAccess(stated, spec)) ?? this.askAuthorizer(spec);
    const status = own(review, 'status');
    if (isObject(status)) return status;
    throw new EvaluationError(
      `there is no authorizer to ask; put a ${ACCESS_REVIEW.kind} with status.allowed and the spec ${accessQuestion(spec)} in the inventory, or check against a cluster`,
    );
  }

  private askAuthorizer(spec: JsonObject): KubeObject | undefined {
    if (!this.canFetch) return undefined;
    if (!textAt(spec, 'user') && listAt(spec, 'groups').length === 0)
      throw new EvaluationError('authorizer needs to know who asks; give the request a user');
    return this.fetch({ kind: ACCESS_REVIEW, namespace: '', review: spec })[0];
  }

  fetch(query: LiveQuery): readonly KubeObject[] {
    return this.resolver?.read(query) ?? [];
  }
}
