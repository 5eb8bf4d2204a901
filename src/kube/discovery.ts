import { groupKind, KindCatalog, type ApiResource } from '../k8s/kinds.js';
import { listAt, own, textAt, type Value } from '../util/json.js';
import { hasStatus, malformed } from './client/api-error.js';
import type { ApiCallOptions, KubeApi } from './client/kube-api.js';
import { groupVersionPath } from './client/resource-path.js';
import { ReplicaFields } from './replica-fields.js';

export interface Discovery {
  readonly catalog: KindCatalog;
  /** Groups with a version that did not answer: a kind missing from them may well exist. */
  readonly failedGroups: string[];
}

/** One version of a group. Within a group they are kept in order of preference. */
interface GroupVersion {
  readonly group: string;
  readonly rows: readonly Omit<ApiResource, 'preferred'>[];
  readonly failed: boolean;
}

const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json';
const CONCURRENT_REQUESTS = 8;

/** For a command, which has no next round: a busy API server may ask it to wait for up to 32 s. */
export const ONE_OFF_DISCOVERY: ApiCallOptions = { timeoutMs: 40_000 };

/** The kinds that the cluster serves now. Throws only if the API server itself doesn't answer. */
export async function discover(
  client: KubeApi,
  options: ApiCallOptions = {},
  replicaFields = new ReplicaFields(client),
): Promise<Discovery> {
  const roots = await Promise.all(['/api', '/apis'].map((root) => discoverRoot(client, root, options)));
  const versions = roots.flat();
  const seen = new Set<string>();
  const resources: ApiResource[] = [];
  for (const row of versions.flatMap(({ rows }) => rows.filter(({ kind, plural }) => kind && plural))) {
    resources.push(await replicaFields.addTo({ ...row, preferred: !seen.has(groupKind(row)) }));
    seen.add(groupKind(row));
  }
  const failedGroups = [...new Set(versions.filter(({ failed }) => failed).map(({ group }) => group))];
  return { catalog: new KindCatalog(resources, { discovery: { failedGroups } }), failedGroups };
}

async function discoverRoot(client: KubeApi, root: string, options: ApiCallOptions): Promise<GroupVersion[]> {
  const answer = await client.request('GET', root, { ...options, accept: AGGREGATED });
  switch (textAt(answer, 'kind')) {
    case 'APIGroupDiscoveryList':
      return listAt(answer, 'items').flatMap(readAggregatedGroup);
    case 'APIVersions':
      return [await fetchVersion(client, '', 'v1', options)];
    case 'APIGroupList':
      return fetchGroups(client, listAt(answer, 'groups'), options);
    default:
      throw malformed(`${root} is not a discovery document`);
  }
}

const text = (value: Value, ...keys: string[]): string => textAt(value, ...keys) ?? '';
const verbsOf = (row: Value): string[] => listAt(row, 'verbs').filter((verb) => typeof verb === 'string');

function readAggregatedGroup(item: Value): GroupVersion[] {
  const group = text(item, 'metadata', 'name');
  return listAt(item, 'versions').map((entry) => ({
    group,
    failed: text(entry, 'freshness') === 'Stale',
    rows: listAt(entry, 'resources').map((row) => ({
      group,
      version: text(entry, 'version'),
      kind: text(row, 'responseKind', 'kind'),
      plural: text(row, 'resource'),
      namespaced: text(row, 'scope') === 'Namespaced',
      verbs: verbsOf(row),
      subresources: listAt(row, 'subresources').map((child) => text(child, 'subresource')),
    })),
  }));
}

async function fetchGroups(client: KubeApi, groups: readonly Value[], options: ApiCallOptions) {
  const wanted = groups.flatMap((entry) => {
    const versions = [own(entry, 'preferredVersion'), ...listAt(entry, 'versions')];
    const names = new Set(versions.map((version) => text(version, 'version')).filter(Boolean));
    return [...names].map((version) => ({ group: text(entry, 'name'), version }));
  });
  const results: GroupVersion[] = [];
  const queue = wanted.entries();
  const work = async (): Promise<void> => {
    for (const [position, { group, version }] of queue) {
      results[position] = await fetchVersion(client, group, version, options).catch((error: unknown) => {
        if (options.signal?.aborted) throw error;
        // A 404 is a group that was removed since it was listed.
        return { group, rows: [], failed: !hasStatus(error, 404) };
      });
    }
  };
  await Promise.all(Array.from({ length: CONCURRENT_REQUESTS }, work));
  return results;
}

async function fetchVersion(
  client: KubeApi,
  group: string,
  version: string,
  options: ApiCallOptions,
): Promise<GroupVersion> {
  const all = listAt(await client.request('GET', groupVersionPath({ group, version }), options), 'resources');
  const names = all.map((row) => text(row, 'name'));
  const rows = all
    .filter((row) => !text(row, 'name').includes('/'))
    .map((row) => {
      const plural = text(row, 'name');
      const children = names.filter((name) => name.startsWith(`${plural}/`));
      return {
        group,
        version,
        kind: text(row, 'kind'),
        plural,
        namespaced: own(row, 'namespaced') === true,
        verbs: verbsOf(row),
        subresources: children.map((name) => name.slice(plural.length + 1)),
      };
    });
  return { group, rows, failed: false };
}
