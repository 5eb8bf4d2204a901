import type { StaticEngine } from '../engine/static-engine.js';
import { kindName } from '../k8s/kinds.js';
import type { ApiClient } from '../kube/client/api-client.js';
import { listPages } from '../kube/watch/list-pages.js';
import { InputError, messageOf } from '../util/errors.js';

/** Lists, once and read-only, what the sandbox's policies read. A kind that isn't served has no objects. */
export async function fillFromCluster(
  staticEngine: StaticEngine,
  client: ApiClient,
  served = staticEngine.catalog,
): Promise<void> {
  for (const { source, sink } of staticEngine.feeds) {
    const resource = served.find(source.kind);
    if (!resource) continue;
    try {
      const options = { namespace: source.namespace, onExpired: 'resume' } as const;
      for await (const { items } of listPages(client, resource, options))
        for (const object of items) sink.upsert(object);
    } catch (error) {
      throw new InputError(
        `a policy reads ${kindName(source.kind)}, which can't be listed: ${messageOf(error)}`,
      );
    }
  }
}
