import type { ApiResource } from '../k8s/kinds.js';

// The kinds that Tallygate itself uses, so that it can start without discovery.

const VERBS = ['create', 'delete', 'get', 'list', 'patch', 'update', 'watch'];

function clusterScoped(group: string, version: string, kind: string, plural: string): ApiResource {
  return { group, version, kind, plural, namespaced: false, preferred: true, verbs: VERBS, subresources: [] };
}

const namespaced = (resource: ApiResource): ApiResource => ({ ...resource, namespaced: true });
const withStatus = (resource: ApiResource): ApiResource => ({ ...resource, subresources: ['status'] });
const tallygate = (kind: string, plural: string) => clusterScoped('tallygate.dev', 'v1alpha1', kind, plural);
const admission = (kind: string) =>
  clusterScoped('admissionregistration.k8s.io', 'v1', kind, `${kind.toLowerCase()}s`);

export const SECRETS = namespaced(clusterScoped('', 'v1', 'Secret', 'secrets'));
export const EVENTS = namespaced(clusterScoped('', 'v1', 'Event', 'events'));
export const RESOURCE_QUOTAS = namespaced(clusterScoped('', 'v1', 'ResourceQuota', 'resourcequotas'));
export const LEASES = namespaced(clusterScoped('coordination.k8s.io', 'v1', 'Lease', 'leases'));
export const NAMESPACE_RESOURCE = withStatus(clusterScoped('', 'v1', 'Namespace', 'namespaces'));
export const NODES = withStatus(clusterScoped('', 'v1', 'Node', 'nodes'));
export const VALIDATING_WEBHOOKS = admission('ValidatingWebhookConfiguration');
export const MUTATING_WEBHOOKS = admission('MutatingWebhookConfiguration');
export const CRDS = withStatus(
  clusterScoped('apiextensions.k8s.io', 'v1', 'CustomResourceDefinition', 'customresourcedefinitions'),
);
export const API_SERVICES = withStatus(
  clusterScoped('apiregistration.k8s.io', 'v1', 'APIService', 'apiservices'),
);
export const GATE_POLICIES = withStatus(tallygate('GatePolicy', 'gatepolicies'));
export const GATE_EXCEPTIONS = withStatus(tallygate('GateException', 'gateexceptions'));
export const GATE_LEDGERS = namespaced(tallygate('GateLedger', 'gateledgers'));
export const GATE_RECORDS = namespaced(tallygate('GateRecord', 'gaterecords'));
export const GATE_USAGES = namespaced(tallygate('GateUsage', 'gateusages'));
