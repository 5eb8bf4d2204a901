import { isBuiltin } from '../../k8s/builtins.js';
import { NAMESPACE, sameKind, type ApiResource, type KindCatalog } from '../../k8s/kinds.js';
import { METADATA_FIELDS, whenChanged, type MetadataField } from '../../k8s/metadata-writes.js';
import type { Operation } from '../../k8s/review.js';
import type { Policy, Route, Rule, Webhook } from '../../policy/policy.js';
import { isInWildcard } from '../../policy/requests/routes.js';
import { warnsOnScale } from '../../policy/requests/scaling.js';
import { listAt, textAt, type Json } from '../../util/json.js';
import { both, either, EVERY_REQUEST, takesIn, type Narrowing } from './narrowing.js';
import { narrowingOf, narrowingOfScale } from './rule-narrowing.js';

/** One operation on one resource that the API server must send. */
export interface WebhookCall {
  readonly webhook: Webhook;
  readonly resource: ApiResource;
  readonly subresource: string;
  readonly operation: Operation;
  readonly failsClosed: boolean;
  /** Only the requests that change this field, and come from no system component. */
  readonly onlyIfChanged?: MetadataField;
  /**
   * Sent unconverted, at whichever version it is made. A rule that names a version matches nothing from the moment
   * when a CRD drops that version until the rule is rewritten.
   */
  readonly isAtAnyVersion?: boolean;
  readonly narrowing: Narrowing;
}

export type WebhookCalls = ReadonlyMap<string, WebhookCall>;

/** Calls by the same keys. Stored rules don't tell how they are narrowed: a cluster may add selectors of its own. */
export type SentCalls = ReadonlyMap<
  string,
  { readonly failsClosed: boolean; readonly narrowing?: Narrowing }
>;

export const resourcePathOf = ({
  resource,
  subresource,
}: Pick<WebhookCall, 'resource' | 'subresource'>): string =>
  [resource.plural, subresource].filter(Boolean).join('/');

const keyOf = (
  webhook: Webhook,
  group: string,
  version: string,
  path: string,
  operation: string,
  onlyIfChanged?: MetadataField,
): string => `${webhook} ${group} ${version} ${path} ${operation}${onlyIfChanged ? ` ${onlyIfChanged}` : ''}`;

export const describeCall = (call: WebhookCall): string =>
  `${call.operation} ${[resourcePathOf(call), call.resource.group].filter(Boolean).join(' in ')}`;

function resourcesOf(
  { kind, subresource, operation, onlyIfChanged }: Route,
  catalog: KindCatalog,
): ApiResource[] {
  const candidates =
    kind === '*' ? catalog.preferred.filter(isInWildcard) : [catalog.find(kind) ?? []].flat();
  return candidates
    .filter((resource) => !onlyIfChanged || isBuiltin(resource))
    .filter(({ subresources, verbs }) =>
      subresource ? subresources.includes(subresource) : verbs.includes(operation.toLowerCase()),
    );
}

const needsNoConversion = (
  { kind, isVersionless }: Route,
  resource: ApiResource,
  catalog: KindCatalog,
): boolean =>
  !isBuiltin(resource) &&
  (kind === '*' || !kind.version) &&
  (isVersionless || catalog.versionsOf(resource).length === 1);

interface NarrowedRoute {
  readonly route: Route;
  readonly narrowing: Narrowing;
  readonly forNamespaces: Narrowing;
}

/** A rule outlasts many changes of the other policies. */
const narrowedRoutes = new WeakMap<Rule, (NarrowedRoute & { key: string; onlyWarns: boolean })[]>();

const keyOfRoute = (route: Route): string => JSON.stringify({ ...route, capability: undefined });

function narrowedRoutesOf(rule: Rule) {
  const own = rule.routes.map((route) => ({
    key: keyOfRoute(route),
    route,
    narrowing: narrowingOf(rule, route, false),
    forNamespaces: narrowingOf(rule, route, true),
    onlyWarns: false,
  }));
  const scales = rule.routes
    .filter((route) => warnsOnScale({ rule, route }))
    .map((ofTemplate) => {
      const route: Route = { ...ofTemplate, subresource: 'scale', operation: 'UPDATE', failsClosed: false };
      const narrowing = narrowingOfScale(rule);
      return { key: keyOfRoute(route), route, narrowing, forNamespaces: narrowing, onlyWarns: true };
    });
  return [...own, ...scales];
}

/** Many rules have the same routes, and one on `*` stands for every kind. */
function distinctRoutes(rules: readonly Rule[], withWarnings: boolean): Iterable<NarrowedRoute> {
  const distinct = new Map<string, NarrowedRoute>();
  for (const rule of rules) {
    const routes = narrowedRoutes.get(rule) ?? narrowedRoutesOf(rule);
    narrowedRoutes.set(rule, routes);
    for (const { key, route, narrowing, forNamespaces, onlyWarns } of routes) {
      if (onlyWarns && !withWarnings) continue;
      const known = distinct.get(key);
      distinct.set(key, {
        route,
        narrowing: either(known?.narrowing ?? narrowing, narrowing),
        forNamespaces: either(known?.forNamespaces ?? forNamespaces, forNamespaces),
      });
    }
  }
  return distinct.values();
}

/**
 * Exactly what the policies need. A call fails closed if any policy on it does. `withWarnings` adds the calls that only
 * let a scaled workload be warned of, without which a policy is still enforced.
 */
export function callsFor(
  policies: Iterable<Policy>,
  catalog: KindCatalog,
  { withWarnings = false } = {},
): WebhookCalls {
  const calls = new Map<string, WebhookCall>();
  for (const { route, ...narrowed } of distinctRoutes(
    [...policies].flatMap(({ rules }) => rules),
    withWarnings,
  )) {
    const { webhook, subresource, operation } = route;
    for (const resource of resourcesOf(route, catalog)) {
      const path = resourcePathOf({ resource, subresource });
      const narrowing = sameKind(resource, NAMESPACE) ? narrowed.forNamespaces : narrowed.narrowing;
      for (const onlyIfChanged of route.onlyIfChanged ?? [undefined]) {
        const key = keyOf(webhook, resource.group, resource.version, path, operation, onlyIfChanged);
        const failsClosed = route.failsClosed || (calls.get(key)?.failsClosed ?? false);
        const isAtAnyVersion =
          needsNoConversion(route, resource, catalog) && calls.get(key)?.isAtAnyVersion !== false;
        calls.set(key, {
          webhook,
          resource,
          subresource,
          operation,
          failsClosed,
          onlyIfChanged,
          isAtAnyVersion,
          narrowing: either(calls.get(key)?.narrowing ?? narrowing, narrowing),
        });
      }
    }
  }
  return new Map([...calls].sort(([left], [right]) => (left < right ? -1 : 1)));
}

export const callsOf = (webhook: Webhook, calls: WebhookCalls): WebhookCalls =>
  new Map([...calls].filter(([, call]) => call.webhook === webhook));

/** What stored entries ask for, whichever release wrote them. */
export function callsIn(webhook: Webhook, entries: readonly Json[]): SentCalls {
  const calls = new Map<string, { failsClosed: boolean }>();
  for (const stored of entries) {
    const failsClosed = textAt(stored, 'failurePolicy') === 'Fail';
    const conditions = listAt(stored, 'matchConditions').map((condition) => textAt(condition, 'name'));
    const onlyIfChanged = METADATA_FIELDS.find((field) => conditions.includes(whenChanged(field).name));
    for (const rule of listAt(stored, 'rules')) {
      const texts = (field: string): string[] =>
        listAt(rule, field).filter((item) => typeof item === 'string');
      const keys = texts('apiGroups').flatMap((group) =>
        texts('apiVersions').flatMap((version) =>
          texts('resources').flatMap((path) =>
            texts('operations').map((operation) =>
              keyOf(webhook, group, version, path, operation, onlyIfChanged),
            ),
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
  [...needed].every(([key, wanted]) => {
    const { webhook, resource, operation, onlyIfChanged, isAtAnyVersion } = wanted;
    const atAnyVersion = keyOf(
      webhook,
      resource.group,
      '*',
      resourcePathOf(wanted),
      operation,
      onlyIfChanged,
    );
    const call = made.get(key) ?? (isAtAnyVersion ? made.get(atAnyVersion) : undefined);
    if (!call || (wanted.failsClosed && !call.failsClosed)) return false;
    return takesIn(call.narrowing ?? EVERY_REQUEST, wanted.narrowing);
  });

/** What is certain when the API server may be using either. */
export const commonCalls = (left: WebhookCalls, right: WebhookCalls): WebhookCalls =>
  new Map(
    [...left].flatMap(([key, call]) => {
      const other = right.get(key);
      if (!other) return [];
      const failsClosed = call.failsClosed && other.failsClosed;
      return [[key, { ...call, failsClosed, narrowing: both(call.narrowing, other.narrowing) }] as const];
    }),
  );
