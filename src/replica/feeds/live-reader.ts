import type { LiveReader } from '../../engine/live-reader.js';
import type { LiveQuery } from '../../inventory/cluster-view.js';
import { HeapSizer } from '../../inventory/heap-size.js';
import { Usage } from '../../inventory/usage.js';
import { apiVersionOf, kindName, type KindCatalog } from '../../k8s/kinds.js';
import type { KubeObject } from '../../k8s/kube-object.js';
import type { KubeApi } from '../../kube/client/kube-api.js';
import { listPages, type ListPage } from '../../kube/watch/list-pages.js';
import { MAX_LOOKUP_RESULTS } from '../../policy/lookup.js';
import { EvaluationError } from '../../util/errors.js';
import { mebibytes } from '../../util/text.js';

/** Of heap, for the lists under way: of one namespace, or of all. A request keeps its list until it is answered. */
const MAX_BYTES = { namespace: 32 * 2 ** 20, total: 48 * 2 ** 20 };

async function listWithin(
  pages: AsyncIterable<ListPage>,
  { kind, namespace }: LiveQuery,
  usage: Usage,
): Promise<KubeObject[]> {
  const objects: KubeObject[] = [];
  const sizer = new HeapSizer();
  let bytes = 0;
  try {
    for await (const { items } of pages) {
      const added = sizer.bytesOf(items);
      usage.charge(namespace, added);
      bytes += added;
      const excess =
        objects.push(...items) > MAX_LOOKUP_RESULTS
          ? MAX_LOOKUP_RESULTS
          : bytes > MAX_BYTES.namespace && mebibytes(MAX_BYTES.namespace);
      if (excess)
        throw new EvaluationError(`a live lookup found more than ${excess} of ${kindName(kind)}; narrow it`);
      const isLargest = [...usage.byNamespace.values()].every((other) => other <= usage.of(namespace));
      if (usage.of(namespace) > MAX_BYTES.namespace || (usage.total > MAX_BYTES.total && isLargest))
        throw new Error('too many large lists are being read');
    }
    return objects;
  } finally {
    usage.charge(namespace, -bytes);
  }
}

export function liveReader(client: KubeApi, catalog: () => KindCatalog): LiveReader {
  const usage = new Usage();
  return async ({ kind, namespace, name, review }, timeoutMs) => {
    const resource = catalog().find(kind);
    if (!resource) throw new Error(`the cluster does not serve ${kindName(kind)}`);
    if (review) {
      const asked = { apiVersion: apiVersionOf(resource), kind: resource.kind, spec: review };
      // It stores nothing, so it can be sent again.
      return [await client.create(resource, asked, { timeoutMs, repeatable: true })];
    }
    const scope = resource.namespaced ? namespace : '';
    if (name !== undefined) {
      const object =
        resource.namespaced && !scope ? undefined : await client.get(resource, scope, name, { timeoutMs });
      return object ? [object] : [];
    }
    const signal = AbortSignal.timeout(Math.ceil(timeoutMs));
    return listWithin(
      listPages(client, resource, { namespace: scope, signal }),
      { kind, namespace: scope },
      usage,
    );
  };
}
