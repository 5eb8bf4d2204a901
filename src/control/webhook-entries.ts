import { GATE_EXCEPTIONS, GATE_LEDGERS, GATE_POLICIES } from '../cluster/resources.js';
import type { Policy, Route, Webhook } from '../engine/policy.js';
import { isInWildcard } from '../engine/routes.js';
import { API_GROUP } from '../engine/schema.js';
import { fingerprint, type JsonObject } from '../model/json.js';
import type { ApiResource, KindCatalog } from '../model/kinds.js';
import { NAMESPACE_NAME_LABEL } from '../model/kube-object.js';
import type { Operation } from '../model/review.js';

/** One operation on one resource that the API server must send. */
export interface Call {
  readonly webhook: Webhook;
  readonly resource: ApiResource;
  readonly subresource: string;
  readonly operation: Operation;
  readonly failsClosed: boolean;
}

export type Calls = ReadonlyMap<string, Call>;

/** How the API server reaches Tallygate. */
export interface Endpoint {
  readonly address:
    | { readonly url: string }
    | { readonly service: string; readonly namespace: string; readonly port: number };
  readonly caBundle: string;
  readonly token: string;
  readonly timeoutSeconds: number;
  readonly exemptNamespaces: readonly string[];
}

export const PROBE_LABEL = `${API_GROUP}/probe`;

function resourcesOf({ kind, subresource, operation }: Route, catalog: KindCatalog): ApiResource[] {
  const candidates =
    kind === '*' ? catalog.preferred.filter(isInWildcard) : [catalog.find(kind) ?? []].flat();
  return candidates.filter(({ subresources, verbs }) =>
    subresource ? subresources.includes(subresource) : verbs.includes(operation.toLowerCase()),
  );
}

/** Exactly what the policies need. A call fails closed if any policy on it does. */
export function callsFor(policies: Iterable<Policy>, catalog: KindCatalog): Calls {
  const calls = new Map<string, Call>();
  for (const route of [...policies].flatMap(({ rules }) => rules).flatMap(({ routes }) => routes)) {
    const { webhook, subresource, operation } = route;
    for (const resource of resourcesOf(route, catalog)) {
      const { group, version, plural } = resource;
      const key = `${webhook} ${group} ${version} ${plural} ${subresource} ${operation}`;
      const failsClosed = route.failsClosed || (calls.get(key)?.failsClosed ?? false);
      calls.set(key, { webhook, resource, subresource, operation, failsClosed });
    }
  }
  return new Map([...calls].sort(([left], [right]) => (left < right ? -1 : 1)));
}

/** Whether one set of calls has all of another, and fails closed wherever that does. */
export const includesCalls = (made: Calls, needed: Calls): boolean =>
  [...needed].every(([key, { failsClosed }]) => {
    const call = made.get(key);
    return call !== undefined && (call.failsClosed || !failsClosed);
  });

/** What is certain when the API server may be using either. */
export const commonCalls = (left: Calls, right: Calls): Calls =>
  new Map(
    [...left].flatMap(([key, call]) => {
      const other = right.get(key);
      return other ? [[key, { ...call, failsClosed: call.failsClosed && other.failsClosed }] as const] : [];
    }),
  );

function grouped<Item>(items: readonly Item[], keyOf: (item: Item) => string): [Item, ...Item[]][] {
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return [...groups.values()];
}

const ruleFor = (
  { group, version }: ApiResource,
  resources: readonly string[],
  operations: readonly Operation[],
): JsonObject => ({
  apiGroups: [group],
  apiVersions: [version],
  resources,
  operations,
  scope: '*',
});

function rulesFor(calls: readonly Call[]): JsonObject[] {
  const pathOf = ({ resource, subresource }: Call): string =>
    [resource.plural, subresource].filter(Boolean).join('/');
  const byResource = grouped(calls, (call) => `${call.resource.group} ${pathOf(call)}`).map((same) => ({
    resource: same[0].resource,
    path: pathOf(same[0]),
    operations: same.map(({ operation }) => operation),
  }));
  return grouped(byResource, ({ resource, operations }) =>
    [resource.group, resource.version, ...operations].join(),
  ).map((same) =>
    ruleFor(
      same[0].resource,
      same.map(({ path }) => path),
      same[0].operations,
    ),
  );
}

/** Every field that the API server would default is spelt out, so that what is stored can be compared with this. */
function entry(
  webhook: Webhook,
  name: string,
  path: string,
  endpoint: Endpoint,
  fields: JsonObject,
): JsonObject {
  const { address, caBundle, timeoutSeconds } = endpoint;
  const target =
    'url' in address
      ? { url: `${address.url.replace(/\/+$/, '')}${path}` }
      : { service: { name: address.service, namespace: address.namespace, path, port: address.port } };
  return {
    name: `${name}.${API_GROUP}`,
    admissionReviewVersions: ['v1'],
    clientConfig: { ...target, caBundle: Buffer.from(caBundle).toString('base64') },
    matchPolicy: 'Equivalent',
    namespaceSelector: {},
    objectSelector: {},
    sideEffects: 'NoneOnDryRun',
    timeoutSeconds,
    ...(webhook === 'mutate' && { reinvocationPolicy: 'IfNeeded' }),
    ...fields,
  };
}

/**
 * Entries run in parallel, so a request reaches one: by whether it fails closed. Only a rule that pins another
 * version of a kind needs one more, since the API server converts a request for each entry.
 */
function policyEntries(webhook: Webhook, calls: Calls, endpoint: Endpoint): JsonObject[] {
  const nameOf = ({ resource, failsClosed }: Call): string =>
    [webhook, !failsClosed && 'ignore', !resource.preferred && resource.version].filter(Boolean).join('-');
  const namespaceSelector = {
    matchExpressions: [{ key: NAMESPACE_NAME_LABEL, operator: 'NotIn', values: endpoint.exemptNamespaces }],
  };
  return grouped(
    [...calls.values()].filter((call) => call.webhook === webhook),
    nameOf,
  ).map((same) => {
    const [{ failsClosed, resource }] = same;
    const path = `/${webhook}/${endpoint.token}/${failsClosed ? 'fail' : 'ignore'}${resource.preferred ? '' : '/pinned'}`;
    return entry(webhook, nameOf(same[0]), path, endpoint, {
      failurePolicy: failsClosed ? 'Fail' : 'Ignore',
      namespaceSelector,
      rules: rulesFor(same),
    });
  });
}

export interface Configuration {
  /** In the path of the probe entry. */
  readonly hash: string;
  readonly entries: readonly JsonObject[];
}

/** `generation` is the one it will be stored as: a configuration that comes back must not pass on its earlier proof. */
export function configurationFor(
  webhook: Webhook,
  calls: Calls,
  endpoint: Endpoint,
  generation: number,
): Configuration {
  // Ignore, so that policies can be edited while the webhook is down. Status still reports a broken one.
  const ownKinds = {
    failurePolicy: 'Ignore',
    rules: [ruleFor(GATE_POLICIES, [GATE_EXCEPTIONS.plural, GATE_POLICIES.plural], ['CREATE', 'UPDATE'])],
  };
  const entries = [
    ...policyEntries(webhook, calls, endpoint),
    ...(webhook === 'validate' ? [entry(webhook, 'policies', '/policies', endpoint, ownKinds)] : []),
  ];
  const hash = fingerprint([entries, endpoint.address, endpoint.caBundle, generation]);
  const probe = entry(webhook, 'probe', `/probe/${hash}`, endpoint, {
    // It sees nothing but probes, and failing shows the prober why.
    failurePolicy: 'Fail',
    objectSelector: { matchLabels: { [PROBE_LABEL]: webhook } },
    rules: [ruleFor(GATE_LEDGERS, [GATE_LEDGERS.plural], ['CREATE'])],
  });
  return { hash, entries: [...entries, probe] };
}
