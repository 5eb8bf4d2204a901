import { API_GROUP } from '../../k8s/api-group.js';
import { isNeededToStart } from '../../k8s/cluster-start.js';
import { exemptNames } from '../../k8s/exempt-namespaces.js';
import type { ApiResource, KindCatalog } from '../../k8s/kinds.js';
import { NAMESPACE_NAME_LABEL } from '../../k8s/kube-object.js';
import type { Operation } from '../../k8s/review.js';
import {
  GATE_EXCEPTIONS,
  GATE_LEDGERS,
  GATE_POLICIES,
  MUTATING_WEBHOOKS,
  VALIDATING_WEBHOOKS,
} from '../../kube/resources.js';
import type { Policy, Route, Webhook } from '../../policy/policy.js';
import { isInWildcard } from '../../policy/routes.js';
import { fingerprint, listAt, textAt, type Json, type JsonObject } from '../../util/json.js';
import { conditionsFor, fromComponents } from './match-conditions.js';

/** One operation on one resource that the API server must send. */
export interface WebhookCall {
  readonly webhook: Webhook;
  readonly resource: ApiResource;
  readonly subresource: string;
  readonly operation: Operation;
  readonly failsClosed: boolean;
}

export type WebhookCalls = ReadonlyMap<string, WebhookCall>;

/** Calls by the same keys, as far as stored rules tell of them. */
export type SentCalls = ReadonlyMap<string, Pick<WebhookCall, 'failsClosed'>>;

/** How the API server reaches Tallygate. */
export interface WebhookEndpoint {
  readonly address:
    | { readonly url: string }
    | { readonly service: string; readonly namespace: string; readonly port: number };
  readonly caBundle: string;
  readonly token: string;
  readonly timeoutSeconds: number;
  readonly exemptNamespaces: readonly string[];
}

export interface Wanted {
  readonly calls: WebhookCalls;
  /** With Tallygate's own namespace, where the probe is made. */
  readonly endpoint: WebhookEndpoint & { readonly namespace: string };
}

export const CONFIGURATIONS = { validate: VALIDATING_WEBHOOKS, mutate: MUTATING_WEBHOOKS };
export const PROBE_LABEL = `${API_GROUP}/probe`;

const pathOf = ({ resource, subresource }: Pick<WebhookCall, 'resource' | 'subresource'>): string =>
  [resource.plural, subresource].filter(Boolean).join('/');

const keyOf = (webhook: Webhook, group: string, version: string, path: string, operation: string): string =>
  `${webhook} ${group} ${version} ${path} ${operation}`;

export const describeCall = (call: WebhookCall): string =>
  `${call.operation} ${[pathOf(call), call.resource.group].filter(Boolean).join(' in ')}`;

function resourcesOf({ kind, subresource, operation }: Route, catalog: KindCatalog): ApiResource[] {
  const candidates =
    kind === '*' ? catalog.preferred.filter(isInWildcard) : [catalog.find(kind) ?? []].flat();
  return candidates.filter(({ subresources, verbs }) =>
    subresource ? subresources.includes(subresource) : verbs.includes(operation.toLowerCase()),
  );
}

/** Exactly what the policies need. A call fails closed if any policy on it does. */
export function callsFor(policies: Iterable<Policy>, catalog: KindCatalog): WebhookCalls {
  const calls = new Map<string, WebhookCall>();
  const routes = [...policies].flatMap(({ rules }) => rules).flatMap((rule) => rule.routes);
  // Many rules have the same routes, and one on `*` stands for every kind.
  for (const route of new Map(routes.map((one) => [JSON.stringify(one), one])).values()) {
    const { webhook, subresource, operation } = route;
    for (const resource of resourcesOf(route, catalog)) {
      const key = keyOf(
        webhook,
        resource.group,
        resource.version,
        pathOf({ resource, subresource }),
        operation,
      );
      const failsClosed = route.failsClosed || (calls.get(key)?.failsClosed ?? false);
      calls.set(key, { webhook, resource, subresource, operation, failsClosed });
    }
  }
  return new Map([...calls].sort(([left], [right]) => (left < right ? -1 : 1)));
}

/** What stored entries ask for, whichever release wrote them. */
export function callsIn(webhook: Webhook, entries: readonly Json[]): SentCalls {
  const calls = new Map<string, { failsClosed: boolean }>();
  for (const stored of entries) {
    const failsClosed = textAt(stored, 'failurePolicy') === 'Fail';
    for (const rule of listAt(stored, 'rules')) {
      const texts = (field: string): string[] =>
        listAt(rule, field).filter((item) => typeof item === 'string');
      const keys = texts('apiGroups').flatMap((group) =>
        texts('apiVersions').flatMap((version) =>
          texts('resources').flatMap((path) =>
            texts('operations').map((operation) => keyOf(webhook, group, version, path, operation)),
          ),
        ),
      );
      for (const key of keys) if (failsClosed || !calls.has(key)) calls.set(key, { failsClosed });
    }
  }
  return calls;
}

/** Whether one set of calls has all of another, and fails closed wherever that does. */
export const includesCalls = (made: SentCalls, needed: WebhookCalls): boolean =>
  [...needed].every(([key, { failsClosed }]) => {
    const call = made.get(key);
    return call !== undefined && (call.failsClosed || !failsClosed);
  });

/** What is certain when the API server may be using either. */
export const commonCalls = (left: WebhookCalls, right: WebhookCalls): WebhookCalls =>
  new Map(
    [...left].flatMap(([key, call]) => {
      const other = right.get(key);
      return other ? [[key, { ...call, failsClosed: call.failsClosed && other.failsClosed }] as const] : [];
    }),
  );

function grouped<Item>(items: readonly Item[], groupOf: (item: Item) => string): [Item, ...Item[]][] {
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) if (!groups.get(groupOf(item))?.push(item)) groups.set(groupOf(item), [item]);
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

function rulesFor(calls: readonly WebhookCall[]): JsonObject[] {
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
  endpoint: WebhookEndpoint,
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
    objectSelector: {},
    sideEffects: 'NoneOnDryRun',
    timeoutSeconds,
    ...(webhook === 'mutate' && { reinvocationPolicy: 'IfNeeded' }),
    ...fields,
  };
}

function outside(namespaces: readonly string[]): JsonObject {
  const values = exemptNames(namespaces);
  return values.length > 0
    ? { matchExpressions: [{ key: NAMESPACE_NAME_LABEL, operator: 'NotIn', values }] }
    : {};
}

/** A call as one entry makes it: for everyone, or else for the system's components or for all others. */
type Share = WebhookCall & { readonly isForComponents?: boolean };

/** The cluster can't wait for Tallygate with what it needs in order to run Tallygate. A tenant can. */
const sharesOf = (call: WebhookCall): Share[] =>
  call.failsClosed && isNeededToStart(call.resource)
    ? [
        { ...call, isForComponents: false },
        { ...call, isForComponents: true, failsClosed: false },
      ]
    : [call];

/**
 * Entries run in parallel, so a request reaches one: by whether it fails closed. Only a rule that pins another
 * version of a kind needs one more, since the API server converts a request for each entry.
 */
function policyEntries(webhook: Webhook, calls: WebhookCalls, endpoint: WebhookEndpoint): JsonObject[] {
  const { exemptNamespaces, token } = endpoint;
  const nameOf = ({ resource, failsClosed, isForComponents }: Share): string =>
    [
      webhook,
      isForComponents !== undefined && 'system',
      !failsClosed && 'ignore',
      !resource.preferred && resource.version,
    ]
      .filter(Boolean)
      .join('-');
  return grouped([...calls.values()].flatMap(sharesOf), nameOf).map((same) => {
    const [{ failsClosed, resource, isForComponents }] = same;
    const path = `/${webhook}/${token}/${failsClosed ? 'fail' : 'ignore'}${resource.preferred ? '' : '/pinned'}`;
    return entry(webhook, nameOf(same[0]), path, endpoint, {
      failurePolicy: failsClosed ? 'Fail' : 'Ignore',
      namespaceSelector: outside(exemptNamespaces),
      matchConditions: [
        ...conditionsFor(
          CONFIGURATIONS[webhook],
          same.map((call) => call.resource),
          exemptNamespaces,
        ),
        ...(isForComponents === undefined ? [] : [fromComponents(isForComponents, exemptNamespaces)]),
      ],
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
  calls: WebhookCalls,
  endpoint: Wanted['endpoint'],
  generation: number,
): Configuration {
  // It narrows nothing that matters to these two entries, but GKE goes by the selector when it calls a webhook unsafe.
  const namespaceSelector = outside(endpoint.exemptNamespaces.filter((name) => name !== endpoint.namespace));
  // Ignore, so that policies can be edited while the webhook is down. Status still reports a broken one.
  const ownKinds = {
    failurePolicy: 'Ignore',
    namespaceSelector,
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
    namespaceSelector,
    objectSelector: { matchLabels: { [PROBE_LABEL]: webhook } },
    rules: [ruleFor(GATE_LEDGERS, [GATE_LEDGERS.plural], ['CREATE'])],
  });
  return { hash, entries: [...entries, probe] };
}
