import {
  isObject,
  listAt,
  objectAt,
  own,
  textAt,
  type Json,
  type JsonObject,
  type Value,
} from '../util/json.js';
import { parseVersion, type ResourceVersion } from './resource-version.js';

/** A Kubernetes object as raw JSON. Nothing about its shape is assumed; read it through the functions here. */
export type KubeObject = JsonObject;

/** The annotation in which `kubectl apply` keeps the manifest that it was given. */
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** Where an object is, as outputs report it. */
export interface ResourceRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
}

function metadataText(object: Value, field: string): string {
  const value = own(own(object, 'metadata'), field);
  return typeof value === 'string' ? value : '';
}

export const nameOf = (object: Value): string => metadataText(object, 'name');
/** Empty for a cluster-scoped object. */
export const namespaceOf = (object: Value): string => metadataText(object, 'namespace');
export const uidOf = (object: Value): string => metadataText(object, 'uid');
/** The name, or before the API server has made one, its `generateName` prefix. */
export const displayNameOf = (object: Value): string =>
  nameOf(object) || metadataText(object, 'generateName');
export const labelsOf = (object: Value): JsonObject => objectAt(object, 'metadata', 'labels');

export const isTerminating = (object: Value): boolean => metadataText(object, 'deletionTimestamp') !== '';
export const ownersOf = (object: Value): readonly Json[] => listAt(object, 'metadata', 'ownerReferences');
export const isOwnedBy = (object: Value, uid: string): boolean =>
  ownersOf(object).some((owner) => own(owner, 'uid') === uid);

export const versionOf = (object: Value): ResourceVersion =>
  parseVersion(metadataText(object, 'resourceVersion'));

export function generationOf(object: Value): number {
  const generation = own(own(object, 'metadata'), 'generation');
  return typeof generation === 'number' ? generation : 0;
}

/** `namespace/name`, or the bare name of a cluster-scoped object. */
export const objectKey = (namespace: string, name: string): string =>
  namespace ? `${namespace}/${name}` : name;
export const keyOf = (object: Value): string => objectKey(namespaceOf(object), nameOf(object));

export function isKubeObject(value: unknown): value is KubeObject {
  return isObject(value) && textAt(value, 'apiVersion') !== undefined && textAt(value, 'kind') !== undefined;
}

export function refOf(object: KubeObject): ResourceRef {
  const namespace = namespaceOf(object);
  return {
    apiVersion: textAt(object, 'apiVersion') ?? '',
    kind: textAt(object, 'kind') ?? '',
    ...(namespace && { namespace }),
    name: displayNameOf(object),
  };
}

/** The label with which the API server repeats a Namespace's name. */
export const NAMESPACE_NAME_LABEL = 'kubernetes.io/metadata.name';

/** Stands in for a Namespace of which only the name is known. */
export const bareNamespace = (name: string): KubeObject => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, labels: { [NAMESPACE_NAME_LABEL]: name } },
});

/** Stands in for a Node of which only the name is known. */
export const bareNode = (name: string): KubeObject => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name },
});

/** Empty for a pod that is not bound. */
export const nodeNameOf = (pod: Value): string => textAt(pod, 'spec', 'nodeName') ?? '';
