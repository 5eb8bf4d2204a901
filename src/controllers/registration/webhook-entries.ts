import { API_GROUP } from '../../k8s/api-group.js';
import { fromComponents, isNeededToStart, notFromComponents } from '../../k8s/cluster-start.js';
import { exemptNames, type MatchCondition } from '../../k8s/exempt-namespaces.js';
import type { ApiResource } from '../../k8s/kinds.js';
import { NAMESPACE_NAME_LABEL } from '../../k8s/kube-object.js';
import { whenChanged } from '../../k8s/metadata-writes.js';
import type { Operation } from '../../k8s/review.js';
import type { Selector } from '../../k8s/selector.js';
import {
  GATE_EXCEPTIONS,
  GATE_LEDGERS,
  GATE_POLICIES,
  MUTATING_WEBHOOKS,
  VALIDATING_WEBHOOKS,
} from '../../kube/resources.js';
import type { Webhook } from '../../policy/policy.js';
import { grouped } from '../../util/iterables.js';
import { fingerprint, type JsonObject } from '../../util/json.js';
import { clientConfigFor, type WebhookAddress, type WebhookPath } from '../../webhook/url.js';
import { conditionsFor, wantedByRules } from './match-conditions.js';
import { resourcePathOf, type WebhookCall, type WebhookCalls } from './webhook-calls.js';

/** How the API server reaches Tallygate. */
export interface WebhookEndpoint {
  readonly address: WebhookAddress;
  readonly caBundle: string;
  readonly token: string;
  readonly timeoutSeconds: number;
  readonly exemptNamespaces: readonly string[];
  /** Tallygate's own, where the probe is made. */
  readonly namespace: string;
}

export const CONFIGURATIONS = { validate: VALIDATING_WEBHOOKS, mutate: MUTATING_WEBHOOKS };
export const PROBE_LABEL = `${API_GROUP}/probe`;

const ruleFor = (
  { group, version }: Pick<ApiResource, 'group' | 'version'>,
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
  const byResource = grouped(calls, (call) => `${call.resource.group} ${resourcePathOf(call)}`).map(
    (same) => ({
      resource: { ...same[0].resource, ...(same.every((call) => call.isAtAnyVersion) && { version: '*' }) },
      path: resourcePathOf(same[0]),
      operations: same.map(({ operation }) => operation),
    }),
  );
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
  path: WebhookPath,
  endpoint: WebhookEndpoint,
  fields: JsonObject,
): JsonObject {
  const { address, caBundle, timeoutSeconds } = endpoint;
  return {
    name: `${name}.${API_GROUP}`,
    admissionReviewVersions: ['v1'],
    clientConfig: { ...clientConfigFor(address, path), caBundle: Buffer.from(caBundle).toString('base64') },
    matchPolicy: 'Equivalent',
    objectSelector: {},
    sideEffects: 'NoneOnDryRun',
    timeoutSeconds,
    ...(webhook === 'mutate' && { reinvocationPolicy: 'IfNeeded' }),
    ...fields,
  };
}

function outside(namespaces: readonly string[], selector: Selector = []): JsonObject {
  const exempt = { key: NAMESPACE_NAME_LABEL, operator: 'NotIn', values: exemptNames(namespaces) };
  const matchExpressions = [...(exempt.values.length > 0 ? [exempt] : []), ...selector].map(
    ({ key, operator, values }) => ({ key, operator, ...(values.length > 0 && { values }) }),
  );
  return matchExpressions.length > 0 ? { matchExpressions } : {};
}

/** Each is one more entry that the API server matches every request against. */
const MAX_SELECTORS = 8;

/** An entry has one `namespaceSelector`. Those with none come first, and take in any that are too many. */
function bySelector(calls: readonly EntryCall[]): { calls: readonly EntryCall[]; selector: Selector }[] {
  const selectorOf = (call: EntryCall): Selector => call.narrowing.namespaceSelector;
  const narrowed = grouped(
    calls.filter((call) => selectorOf(call).length > 0),
    (call) => JSON.stringify(selectorOf(call)),
  ).slice(0, MAX_SELECTORS);
  const taken = new Set(narrowed.flat());
  const rest = calls.filter((call) => !taken.has(call));
  return [
    ...(rest.length > 0 ? [{ calls: rest, selector: [] }] : []),
    ...narrowed.map((same) => ({ calls: same, selector: selectorOf(same[0]) })),
  ];
}

/** A call as one entry makes it: for everyone, or else for the system's components or for all others. */
type EntryCall = WebhookCall & { readonly isForComponents?: boolean };

/**
 * The system's components must write some kinds before any pod can run, Tallygate's included, so their calls fail
 * open or a cold cluster would never start. A tenant's calls on the same kinds still fail closed.
 */
const splitByCaller = (call: WebhookCall): EntryCall[] =>
  call.failsClosed && !call.onlyIfChanged && isNeededToStart(call.resource)
    ? [
        { ...call, isForComponents: false },
        { ...call, isForComponents: true, failsClosed: false },
      ]
    : [call];

/** Kubelets and controllers write status all the time, and must neither wait for Tallygate nor depend on it. */
function callerConditions(
  { isForComponents, onlyIfChanged }: EntryCall,
  exemptNamespaces: readonly string[],
): MatchCondition[] {
  if (onlyIfChanged) return [notFromComponents(exemptNamespaces), whenChanged(onlyIfChanged)];
  return isForComponents === undefined ? [] : [fromComponents(isForComponents, exemptNamespaces)];
}

/**
 * Entries run in parallel, so a request reaches one: by whether it fails closed. A rule that pins another version of a
 * kind needs one more, since the API server converts a request for each entry; and so does each field of metadata that
 * is followed through a subresource, since an entry has one set of conditions.
 */
function policyEntries(webhook: Webhook, calls: WebhookCalls, endpoint: WebhookEndpoint): JsonObject[] {
  const { exemptNamespaces, token } = endpoint;
  const nameOf = ({ resource, failsClosed, isForComponents, onlyIfChanged }: EntryCall): string =>
    [
      webhook,
      isForComponents !== undefined && 'system',
      onlyIfChanged?.toLowerCase(),
      !failsClosed && 'ignore',
      !resource.preferred && resource.version,
    ]
      .filter(Boolean)
      .join('-');
  return grouped([...calls.values()].flatMap(splitByCaller), nameOf).flatMap((alike) => {
    const [first] = alike;
    const { failsClosed, resource } = first;
    const path = { type: webhook, token, failsClosed, isForPinned: !resource.preferred };
    return bySelector(alike).map(({ calls: same, selector }, index) =>
      entry(webhook, nameOf(first) + (index > 0 ? `-${index + 1}` : ''), path, endpoint, {
        failurePolicy: failsClosed ? 'Fail' : 'Ignore',
        namespaceSelector: outside(exemptNamespaces, selector),
        matchConditions: [
          ...conditionsFor(
            CONFIGURATIONS[webhook],
            same.map((call) => call.resource),
            exemptNamespaces,
          ),
          ...callerConditions(first, exemptNamespaces),
          ...wantedByRules(same),
        ],
        rules: rulesFor(same),
      }),
    );
  });
}

export interface RenderedConfiguration {
  /** In the path of the probe entry. */
  readonly hash: string;
  readonly entries: readonly JsonObject[];
}

/**
 * `generation` is the one that it will be stored as. It is in the hash because entries can change from A to B and back,
 * and an API server that still used the first A would otherwise pass the probe, and then go on to B.
 */
export function configurationFor(
  webhook: Webhook,
  calls: WebhookCalls,
  endpoint: WebhookEndpoint,
  generation: number,
): RenderedConfiguration {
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
    ...(webhook === 'validate' ? [entry(webhook, 'policies', { type: 'policies' }, endpoint, ownKinds)] : []),
  ];
  const hash = fingerprint([entries, endpoint.address, endpoint.caBundle, generation]);
  const probe = entry(webhook, 'probe', { type: 'probe', hash }, endpoint, {
    // It sees nothing but probes, and failing shows the prober why.
    failurePolicy: 'Fail',
    namespaceSelector,
    objectSelector: { matchLabels: { [PROBE_LABEL]: webhook } },
    rules: [ruleFor(GATE_LEDGERS, [GATE_LEDGERS.plural], ['CREATE'])],
  });
  return { hash, entries: [...entries, probe] };
}
