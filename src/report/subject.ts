import { objectKey, type ResourceRef } from '../k8s/kube-object.js';

/** Stands where a namespace would, for an object that has none. */
export const CLUSTER_SCOPE = '(cluster)';

/** `Pod team-a/web`: how every format names an object in a sentence. */
export const subjectOf = ({ kind, namespace = '', name }: ResourceRef): string =>
  `${kind} ${objectKey(namespace, name)}`;
