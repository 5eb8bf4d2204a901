import { ALL_FIELDS, type FieldSet } from '../k8s/field-set.js';
import { NAMESPACE, type KindRef } from '../k8s/kinds.js';
import type { KubeObject } from '../k8s/kube-object.js';
import type { ResourceVersion } from '../k8s/resource-version.js';
import type { JsonObject } from '../util/json.js';

/** What one watch delivers: a kind, in one namespace or, with `''`, everywhere. */
export interface WatchSource {
  readonly kind: KindRef;
  readonly namespace: string;
}

/** What a rule needs kept of a source. */
export interface WatchRequirement {
  readonly source: WatchSource;
  readonly fields: FieldSet;
  /** Read from the API server on each request. It is kept in the inventory only where there is no such server. */
  readonly live?: boolean;
  /** Needed only to judge a subresource's request, such as the pod behind a Binding: never for stored objects. */
  readonly isForRequests?: boolean;
  /** Read by `limit` or `unique`. Those fields are still kept of an object that there is no room for otherwise. */
  readonly isCounted?: boolean;
  /** These fields are read of the objects that another requirement finds, which is therefore met only if this is. */
  readonly resultOf?: WatchRequirement;
}

/** Namespaces are few and nearly every rule reads them, so they are kept whole and never listed again for a field. */
export const NAMESPACES: WatchRequirement = {
  source: { kind: NAMESPACE, namespace: '' },
  fields: ALL_FIELDS,
};

/** Counts the bytes that an index takes and frees, on behalf of the namespace whose object caused them. */
export interface ByteMeter {
  charge(namespace: string, bytes: number): void;
}

/** A structure derived from a source's objects. `remove` is given exactly what `add` was given, and undoes it. */
export interface Index {
  /** Returns false, and changes nothing, if the object may take more than `room` bytes. */
  add(object: KubeObject, namespace: KubeObject | undefined, room: number, node?: KubeObject): boolean;
  remove(object: KubeObject, namespace: KubeObject | undefined, node?: KubeObject): void;
  /** Called before each read and after each run of changes, once it has every object. `now` is in ms since 1970. */
  advance?(now: number): void;
}

export interface IndexPlan<Kept extends Index = Index> extends WatchRequirement {
  /** Plans with one id and source share an index, across rules and generations. */
  readonly id: string;
  /** What it reads of an object's Namespace, if anything: a change there indexes the object again. */
  readonly namespaceFields?: FieldSet;
  /** Likewise, what it reads of a pod's Node besides the name. */
  readonly nodes?: WatchRequirement;
  create(meter: ByteMeter): Kept;
}

/** A read from the API server: one object by name, a list, or the answer to a SubjectAccessReview. */
export interface LiveQuery extends WatchSource {
  readonly name?: string;
  /** The `spec` of the review. */
  readonly review?: JsonObject;
}

/**
 * The cluster as one evaluation sees it. Any method throws UnavailableError for what is stale, and SUSPENDED for a
 * read from the API server that is not fetched yet: the resolver fetches it, and the rule runs again.
 */
export interface ClusterView {
  /** False offline and in an audit, where the inventory is all that there is. */
  readonly canFetch: boolean;
  /**
   * Throws EvaluationError if there was no room for some of the objects in `namespace`, the one that the answer is
   * about. Those that are missing from other namespaces count for nothing, so that one can't stop the rest.
   */
  index<Kept extends Index>(plan: IndexPlan<Kept>, namespace?: string): Kept;
  /** The object as the inventory holds it, and no further. */
  stored(requirement: WatchRequirement, namespace: string, name: string): KubeObject | undefined;
  /** One object. A miss in the inventory is confirmed with the API server, since a request can outrun the watch. */
  find(requirement: WatchRequirement, namespace: string, name: string): KubeObject | undefined;
  /** A Namespace; one that doesn't exist has only its name. */
  namespace(name: string): KubeObject;
  fetch(query: LiveQuery): readonly KubeObject[];
  /** The `status` of a SubjectAccessReview with this `spec`. Throws EvaluationError if there is nobody to ask. */
  authorize(spec: JsonObject): JsonObject;
  /** Every write to the kind up to this resourceVersion shows in `stored`. */
  position(kind: KindRef): ResourceVersion | undefined;
  /** The time that the indexes go by, in milliseconds since 1970. */
  now(): number;
}
