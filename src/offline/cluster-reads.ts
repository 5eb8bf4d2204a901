import type { StaticEngine } from '../engine/static-engine.js';
import { kindsWithDefaultsFor, type ServerDefaults } from '../k8s/api-server/server-defaults.js';
import { shapeOf } from '../k8s/builtins.js';
import { kindName, type ApiResource, type KindCatalog } from '../k8s/kinds.js';
import type { AdmissionRequest } from '../k8s/review.js';
import { hasStatus } from '../kube/client/api-error.js';
import type { KubeApi } from '../kube/client/kube-api.js';
import { CRDS } from '../kube/resources.js';
import { listInto } from '../kube/watch/list-into.js';
import { listPages } from '../kube/watch/list-pages.js';
import { InputError, messageOf } from '../util/errors.js';
import { exhaust } from '../util/iterables.js';

// What `check --kubeconfig` reads of the cluster before it judges anything.

/** A kind that isn't served has no objects. */
export async function listWhatPoliciesRead(
  { feeds }: StaticEngine,
  client: KubeApi,
  served: KindCatalog,
): Promise<void> {
  for (const { source, sink } of feeds) {
    const resource = served.find(source.kind);
    try {
      if (resource) await exhaust(listInto(client, resource, [sink], { namespace: source.namespace }));
    } catch (error) {
      throw new InputError(
        `a policy reads ${kindName(source.kind)}, which can't be listed: ${messageOf(error)}`,
      );
    }
  }
}

interface Listing {
  readonly resource: ApiResource;
  readonly namespace?: string;
  readonly fieldSelector?: string;
}

function listingsFor({ kind, namespace }: AdmissionRequest, served: KindCatalog): Listing[] {
  const own = served.find(kind);
  if (own && !shapeOf(kind))
    return [{ resource: CRDS, fieldSelector: `metadata.name=${own.plural}.${own.group}` }];
  return kindsWithDefaultsFor(kind)
    .flatMap((other) => served.find(other) ?? [])
    .map((resource) => ({ resource, namespace: resource.namespaced ? namespace : '' }));
}

/** Gives `defaults` what bears on these requests. Returns the resources that the user may not list. */
export async function listDefaults(
  defaults: ServerDefaults,
  requests: readonly AdmissionRequest[],
  client: KubeApi,
  served: KindCatalog,
): Promise<string[]> {
  const listings = requests.flatMap((request) => listingsFor(request, served));
  const forbidden = new Set<string>();
  for (const { resource, ...options } of new Map(
    listings.map((one) => [JSON.stringify(one), one]),
  ).values()) {
    try {
      for await (const { items } of listPages(client, resource, options))
        for (const item of items) defaults.add(item);
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      forbidden.add(resource.plural);
    }
  }
  return [...forbidden];
}
