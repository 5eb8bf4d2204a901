import type { ApiResource } from '../../k8s/kinds.js';
import { parseVersion, type ResourceVersion } from '../../k8s/resource-version.js';
import { textAt } from '../../util/json.js';
import type { ApiCallOptions, KubeApi } from '../client/kube-api.js';
import { collectionPath } from '../client/resource-path.js';
import { acceptFor, METADATA, type Selection } from './selection.js';

/** The version of a consistent list, which is at least that of every write to the kind so far. */
export async function currentRevision(
  client: KubeApi,
  resource: ApiResource,
  { namespace, fieldSelector, signal }: Selection & Pick<ApiCallOptions, 'signal'> = {},
): Promise<ResourceVersion> {
  // RBAC that names objects needs the field selector. A label selector would make the server scan for a match.
  const list = await client.request('GET', collectionPath(resource, namespace), {
    query: { limit: 1, fieldSelector },
    accept: acceptFor({ fields: METADATA }, 'list'),
    signal,
  });
  return parseVersion(textAt(list, 'metadata', 'resourceVersion'));
}
