import type { LiveReader } from '../engine/inventory-view.js';
import { EvaluationError } from '../model/errors.js';
import { kindName, type KindCatalog } from '../model/kinds.js';
import type { KubeObject } from '../model/kube-object.js';
import { MAX_LOOKUP_RESULTS } from '../rules/lookup.js';
import type { ApiClient } from './api-client.js';
import { listPages } from './list-pages.js';

export const liveReader =
  (client: ApiClient, catalog: () => KindCatalog): LiveReader =>
  async ({ kind, namespace, name }, timeoutMs) => {
    const resource = catalog().find(kind);
    if (!resource) throw new Error(`the cluster does not serve ${kindName(kind)}`);
    const scope = resource.namespaced ? namespace : '';
    if (name !== undefined) {
      const object =
        resource.namespaced && !scope ? undefined : await client.get(resource, scope, name, { timeoutMs });
      return object ? [object] : [];
    }
    const objects: KubeObject[] = [];
    for await (const { items } of listPages(client, resource, {
      namespace: scope,
      signal: AbortSignal.timeout(Math.ceil(timeoutMs)),
    })) {
      if (objects.push(...items) > MAX_LOOKUP_RESULTS) {
        throw new EvaluationError(
          `a live lookup found more than ${MAX_LOOKUP_RESULTS} of ${kindName(kind)}; narrow it`,
        );
      }
    }
    return objects;
  };
