import type { Read } from '../../expression/reads.js';
import { API_GROUP } from '../../k8s/api-group.js';
import { isNeededToStart } from '../../k8s/cluster-start.js';
import { EACH, type ReadStep } from '../../k8s/field-set.js';
import { BINDING, groupKind, NODE, sameKind, type KindRef } from '../../k8s/kinds.js';
import type { AdmissionCapability } from '../capabilities.js';
import type { Route } from '../policy.js';
import type { Requests, RouteTarget } from './requests.js';

export const isInWildcard = (kind: KindRef): boolean => !isNeededToStart(kind);

/** A Node can always register, and Tallygate's own objects can always be written, whatever a policy says. */
function mayFailClosed({ kind, operation }: RouteTarget): boolean {
  return kind === '*' || !(kind.group === API_GROUP || (sameKind(kind, NODE) && operation === 'CREATE'));
}

const isHint = (capability: AdmissionCapability): boolean =>
  capability.type === 'mutate' && !capability.describe;

const VERSIONED_IN_REQUEST: readonly unknown[] = ['object', 'oldObject', 'kind', 'resource', undefined, EACH];

function touchesOnlyMetadata(capability: AdmissionCapability, reads: readonly Read[]): boolean {
  const isVersioned = ([first]: readonly ReadStep[]): boolean => first !== 'metadata' && first !== 'kind';
  const readsVersioned = reads.some(({ root, steps }) =>
    root === 'request'
      ? VERSIONED_IN_REQUEST.includes(steps[0])
      : (root === 'object' || root === 'oldObject') && isVersioned(steps),
  );
  return !readsVersioned && !(capability.type === 'mutate' && capability.fieldsWritten().some(isVersioned));
}

/** The first of each. */
function distinct(routes: readonly Route[]): Route[] {
  const firsts = new Map<string, Route>();
  for (const route of routes) {
    const { webhook, kind, subresource, operation, viewKind } = route;
    const key = [webhook, kind === '*' ? '*' : groupKind(kind), subresource, operation, viewKind].join(' ');
    if (!firsts.has(key)) firsts.set(key, route);
  }
  return [...firsts.values()];
}

export const routesTo = (
  capabilities: readonly AdmissionCapability[],
  requests: Requests,
  failsClosed: boolean,
  reads: readonly Read[],
): Route[] =>
  distinct(
    capabilities.flatMap((capability) => {
      const isVersionless = touchesOnlyMetadata(capability, reads);
      return capability.targets(requests).map((target): Route => ({
        ...target,
        capability,
        webhook: capability.type === 'mutate' ? 'mutate' : 'validate',
        failsClosed: failsClosed && mayFailClosed(target) && !isHint(capability),
        isVersionless,
      }));
    }),
  );

/** A stored object is audited by a rule that would judge its being written. An audit refuses nothing. */
export const auditRoutes = (routes: readonly Route[]): Route[] =>
  distinct(
    routes
      .filter(
        ({ isJudged, subresource, operation }) => isJudged && subresource === '' && operation !== 'DELETE',
      )
      .filter(({ kind, capability }) => (kind === '*' || !sameKind(kind, BINDING)) && !isHint(capability))
      .map((route) => ({ ...route, operation: 'CREATE', failsClosed: false })),
  );
