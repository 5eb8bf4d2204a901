import type { ApiResource } from '../../k8s/kinds.js';
import type { KubeObject } from '../../k8s/kube-object.js';
import { parseVersion, type ResourceVersion } from '../../k8s/resource-version.js';
import { listAt, textAt } from '../../util/json.js';
import type { KubeApi } from '../client/kube-api.js';
import { collectionPath, isAddressable } from '../client/resource-path.js';
import { withKind } from './selection.js';

export interface Reading {
  /** Undefined if there is none. */
  readonly object?: KubeObject;
  /** Of the cluster when it was read. */
  readonly version: ResourceVersion;
}

/** One object as it is now. It is asked for as a list, so whoever may watch a kind needs no further permission. */
export async function readOne(
  client: KubeApi,
  resource: ApiResource,
  namespace: string,
  name: string,
): Promise<Reading> {
  if (!isAddressable(resource, namespace, name)) return { version: parseVersion() };
  const query = { fieldSelector: `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}` };
  const list = await client.request('GET', collectionPath(resource, namespace), { query });
  const [item] = listAt(list, 'items');
  return {
    object: item === undefined ? undefined : withKind(resource, item),
    version: parseVersion(textAt(list, 'metadata', 'resourceVersion')),
  };
}
