import { ALL_FIELDS, covers, fieldsAt, unionOfAll, type FieldSet } from '../../k8s/field-set.js';
import { apiVersionOf, type ApiResource } from '../../k8s/kinds.js';
import type { KubeObject } from '../../k8s/kube-object.js';
import { isObject, type Value } from '../../util/json.js';
import { malformed } from '../client/api-error.js';

/** Which objects of a kind a list or a watch asks for, and how much of each. */
export interface Selection {
  /** Empty or absent for all namespaces. */
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** What is read of each object; all of it by default. Anything else may be missing, or empty. */
  readonly fields?: FieldSet;
}

export const METADATA = unionOfAll(['apiVersion', 'kind', 'metadata'].map((key) => fieldsAt([key])));

/** Plain JSON comes second, for an aggregated API that can't trim its objects. */
export const acceptFor = ({ fields = ALL_FIELDS }: Selection, shape: 'list' | 'watch'): string | undefined =>
  covers(METADATA, fields)
    ? `application/json;as=PartialObjectMetadata${shape === 'list' ? 'List' : ''};g=meta.k8s.io;v=v1,application/json`
    : undefined;

/** Gives a freshly parsed object its kind: list items have none, and metadata-only objects have the wrong one. */
export function withKind(resource: ApiResource, item: Value): KubeObject {
  if (!isObject(item)) throw malformed('an item is not an object');
  return Object.assign(item, { apiVersion: apiVersionOf(resource), kind: resource.kind });
}
