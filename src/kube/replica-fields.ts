import { isBuiltin } from '../k8s/builtins.js';
import { replicasOf } from '../k8s/custom-kinds.js';
import type { ApiResource } from '../k8s/kinds.js';
import { listAt, textAt } from '../util/json.js';
import { hasStatus } from './client/api-error.js';
import type { KubeApi } from './client/kube-api.js';
import { CRDS } from './resources.js';
import { readOne } from './watch/read-one.js';

type ByVersion = ReadonlyMap<string, Pick<ApiResource, 'replicasAt'>>;

/** Discovery says that a custom kind can be scaled, and only its CRD says which field that sets. */
export class ReplicaFields {
  /** By the CRD's name. A CRD can be a megabyte, so it is read once for each change. */
  private readonly known = new Map<string, Promise<ByVersion>>();

  constructor(private readonly client: KubeApi) {}

  forget(crd: string): void {
    this.known.delete(crd);
  }

  async addTo(resource: ApiResource): Promise<ApiResource> {
    if (!resource.subresources.includes('scale') || isBuiltin(resource)) return resource;
    const name = `${resource.plural}.${resource.group}`;
    const fields = this.known.get(name) ?? this.read(name);
    this.known.set(name, fields);
    return { ...resource, ...(await fields).get(resource.version) };
  }

  /** Empty for an aggregated API, which has no CRD, and for a client that may not list CRDs. */
  private async read(name: string): Promise<ByVersion> {
    try {
      const { object } = await readOne(this.client, CRDS, '', name);
      const versions = listAt(object, 'spec', 'versions').map((entry) => textAt(entry, 'name') ?? '');
      return new Map(versions.map((version) => [version, replicasOf(object, version)]));
    } catch (error) {
      this.forget(name);
      if (hasStatus(error, 403, 404)) return new Map();
      throw error;
    }
  }
}
