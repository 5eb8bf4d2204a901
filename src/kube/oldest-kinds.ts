import { builtinCatalog } from '../k8s/builtins.js';
import type { ApiResource, KindCatalog } from '../k8s/kinds.js';
import { nameOf, versionOf } from '../k8s/kube-object.js';
import { textAt } from '../util/json.js';
import { hasStatus } from './client/api-error.js';
import type { KubeApi } from './client/kube-api.js';
import { API_SERVICES, CRDS } from './resources.js';
import { listPages } from './watch/list-pages.js';
import { METADATA } from './watch/selection.js';

/** When each object of a kind was made; nothing if they may not be listed. */
async function creationsOf(client: KubeApi, resource: ApiResource) {
  const found = [];
  try {
    for await (const { items } of listPages(client, resource, { fields: METADATA })) {
      for (const item of items) {
        const createdAt = Date.parse(textAt(item, 'metadata', 'creationTimestamp') ?? '');
        found.push({ name: nameOf(item), createdAt, version: versionOf(item) });
      }
    }
  } catch (error) {
    if (!hasStatus(error, 403, 404)) throw error;
  }
  return found;
}

/**
 * Finds out which group had each shared name first. A bare name is accepted only while one kind has it, so where
 * nothing records what it meant, it meant that one.
 */
export async function withOldestKinds(client: KubeApi, catalog: KindCatalog): Promise<KindCatalog> {
  const sharing = catalog.preferred.filter(
    ({ kind, group }) =>
      builtinCatalog.named(kind).length === 0 && catalog.named(kind).some((other) => other.group !== group),
  );
  if (sharing.length === 0) return catalog;

  const [crds, services] = await Promise.all([creationsOf(client, CRDS), creationsOf(client, API_SERVICES)]);
  // Creation times are in whole seconds.
  const byAge = [...crds, ...services].sort(
    (left, right) => left.createdAt - right.createdAt || Number(left.version - right.version),
  );
  const ranks = new Map(byAge.map(({ name }, rank) => [name, rank]));
  // The kinds of an aggregated API have no CRDs, and came with their APIService.
  const rankOf = ({ plural, version, group }: ApiResource): number =>
    ranks.get(`${plural}.${group}`) ?? ranks.get(`${version}.${group}`) ?? Infinity;
  const youngestFirst = sharing
    .filter((resource) => crds.length > 0 && rankOf(resource) < Infinity)
    .sort((left, right) => rankOf(right) - rankOf(left));
  return catalog.withOldest(Object.fromEntries(youngestFirst.map(({ kind, group }) => [kind, group])));
}
