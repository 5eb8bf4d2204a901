import type { KindRef } from '../../kinds.js';
import type { KubeObject } from '../../kube-object.js';

export const LIMIT_RANGE: KindRef = { group: '', kind: 'LimitRange' };
export const SERVICE_ACCOUNT: KindRef = { group: '', kind: 'ServiceAccount' };
export const PRIORITY_CLASS: KindRef = { group: 'scheduling.k8s.io', kind: 'PriorityClass' };
export const RUNTIME_CLASS: KindRef = { group: 'node.k8s.io', kind: 'RuntimeClass' };
export const STORAGE_CLASS: KindRef = { group: 'storage.k8s.io', kind: 'StorageClass' };
export const INGRESS_CLASS: KindRef = { group: 'networking.k8s.io', kind: 'IngressClass' };

/** The stored objects that the API server's admission plugins read. `namespace` is empty for a class. */
export interface Listers {
  get(kind: KindRef, namespace: string, name: string): KubeObject | undefined;
  /** Every LimitRange of the namespace, or at least every class that says that it is the default. */
  list(kind: KindRef, namespace: string): readonly KubeObject[];
}

/** One of the built-in admission plugins that change an object before any webhook sees it. None refuses anything. */
export type Plugin = (object: KubeObject, listers: Listers) => KubeObject;
