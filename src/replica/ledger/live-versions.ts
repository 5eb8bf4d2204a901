import { groupKind, type ApiResource, type KindCatalog } from '../../k8s/kinds.js';
import { versionOf } from '../../k8s/kube-object.js';
import { laterOf, NO_VERSION, type ResourceVersion } from '../../k8s/resource-version.js';
import type { KubeApi } from '../../kube/client/kube-api.js';
import { listPages } from '../../kube/watch/list-pages.js';
import { currentRevision } from '../../kube/watch/revision.js';
import { METADATA } from '../../kube/watch/selection.js';
import type { KindVersions } from '../../ledger/floor-repair.js';
import type { Hold } from '../../ledger/hold.js';

/** What the ledger asks of the API server when the watches can't tell it. A kind that is not served has no objects. */
export class LiveVersions implements KindVersions {
  constructor(
    private readonly client: KubeApi,
    private readonly catalog: () => KindCatalog,
  ) {}

  async ofHeld({ kind, namespace, name }: Hold): Promise<ResourceVersion> {
    const resource = this.find(kind);
    return versionOf(resource && (await this.client.get(resource, namespace, name)));
  }

  async revision(kind: string): Promise<ResourceVersion> {
    const resource = this.find(kind);
    return resource ? currentRevision(this.client, resource) : NO_VERSION;
  }

  async newest(kind: string, enough?: ResourceVersion): Promise<ResourceVersion> {
    const resource = this.find(kind);
    let newest = NO_VERSION;
    if (!resource) return newest;
    for await (const { items } of listPages(this.client, resource, { fields: METADATA })) {
      newest = items.map(versionOf).reduce(laterOf, newest);
      if (enough !== undefined && newest >= enough) break;
    }
    return newest;
  }

  private find(kind: string): ApiResource | undefined {
    const { preferred } = this.catalog();
    if (preferred.length === 0) throw new Error('the kinds that the cluster serves are not known yet');
    return preferred.find((candidate) => groupKind(candidate) === kind);
  }
}
