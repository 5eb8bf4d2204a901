import { dig, listAt, objectAt, textAt, type JsonObject } from '../../util/json.js';
import { nameOf, type KubeObject } from '../kube-object.js';
import { podResources, resourceListAt, type ResourceList } from '../pods/resources.js';
import { ONE } from '../quantity.js';
import { printSum } from './canonical-quantity.js';
import { qosClassOf } from './create-pod.js';

/** As a ResourceQuota names a kind: `pods`, `deployments.apps`. */
type QuotaKind = string;

/** Those that a quota can also count without `count/`. */
const PLAINLY_COUNTED = [
  ...['configmaps', 'persistentvolumeclaims', 'pods', 'replicationcontrollers'],
  ...['resourcequotas', 'secrets', 'services'],
];
/** The API server's quota admission passes these over, whatever a quota says. */
const NEVER_REFUSED = ['events', 'events.events.k8s.io'];
const COMPUTE = ['cpu', 'memory', 'ephemeral-storage'];
/** If a quota has one of these, each container must name it. */
const REQUIRED = ['cpu', 'limits.cpu', 'limits.memory', 'memory', 'requests.cpu', 'requests.memory'];

function computeUsage(requests: ResourceList, limits: ResourceList): ResourceList {
  const usage: ResourceList = new Map();
  for (const [name, amount] of requests) {
    usage.set(`requests.${name}`, amount);
    if (COMPUTE.includes(name) || name.startsWith('hugepages-')) usage.set(name, amount);
  }
  for (const [name, amount] of limits) if (COMPUTE.includes(name)) usage.set(`limits.${name}`, amount);
  return usage;
}

/** Never more than the API server charges, though for Services and storage classes it is less. */
function usageOf(kind: QuotaKind, object: KubeObject): ResourceList {
  const spec = objectAt(object, 'spec');
  const usage =
    kind === 'pods'
      ? computeUsage(podResources(object, 'requests'), podResources(object, 'limits'))
      : new Map<string, bigint>();
  if (kind === 'persistentvolumeclaims')
    usage.set('requests.storage', resourceListAt(spec, 'resources', 'requests').get('storage') ?? 0n);
  if (kind === 'services' && spec.type === 'LoadBalancer') usage.set('services.loadbalancers', ONE);
  if (PLAINLY_COUNTED.includes(kind)) usage.set(kind, ONE);
  return usage.set(`count/${kind}`, ONE);
}

/** False too for a scope that is not understood here. */
function isInScope(scope: JsonObject, spec: JsonObject): boolean {
  const priorityClass = textAt(spec, 'priorityClassName') ?? '';
  const isListed = listAt(scope, 'values').includes(priorityClass);
  switch (`${textAt(scope, 'scopeName')} ${textAt(scope, 'operator')}`) {
    case 'Terminating Exists':
      return dig(spec, 'activeDeadlineSeconds') !== undefined;
    case 'NotTerminating Exists':
      return dig(spec, 'activeDeadlineSeconds') === undefined;
    case 'BestEffort Exists':
      return qosClassOf(spec) === 'BestEffort';
    case 'NotBestEffort Exists':
      return qosClassOf(spec) !== 'BestEffort';
    case 'PriorityClass Exists':
      return priorityClass !== '';
    case 'PriorityClass DoesNotExist':
      return priorityClass === '';
    case 'PriorityClass In':
      return priorityClass !== '' && isListed;
    case 'PriorityClass NotIn':
      return priorityClass === '' || !isListed;
    default:
      return false;
  }
}

function applies(quota: KubeObject, kind: QuotaKind, object: KubeObject): boolean {
  const scopes = [
    ...listAt(quota, 'spec', 'scopes').map((scopeName) => ({ scopeName, operator: 'Exists' })),
    ...listAt(quota, 'spec', 'scopeSelector', 'matchExpressions'),
  ];
  return scopes.every((scope) => kind === 'pods' && isInScope(objectAt(scope), objectAt(object, 'spec')));
}

function whatIsMissing(hard: ResourceList, spec: JsonObject): string {
  const required = REQUIRED.filter((name) => hard.has(name));
  if (required.length === 0 || Object.keys(objectAt(spec, 'resources')).length > 0) return '';
  const containers = [...listAt(spec, 'containers'), ...listAt(spec, 'initContainers')].map((container) => ({
    name: textAt(container, 'name') ?? '',
    usage: computeUsage(
      resourceListAt(container, 'resources', 'requests'),
      resourceListAt(container, 'resources', 'limits'),
    ),
  }));
  return required
    .flatMap((resource) => {
      const names = containers.filter(({ usage }) => !usage.has(resource)).map(({ name }) => name);
      return names.length > 0 ? `${resource} for: ${names.sort().join()}` : [];
    })
    .join('; ');
}

/** Why the API server is certain to refuse a CREATE under this quota, in its own words. */
export function whyOverQuota(quota: KubeObject, kind: QuotaKind, object: KubeObject): string | undefined {
  if (NEVER_REFUSED.includes(kind) || !applies(quota, kind, object)) return undefined;
  const hard = resourceListAt(quota, 'status', 'hard');
  const missing = kind === 'pods' && whatIsMissing(hard, objectAt(object, 'spec'));
  if (missing) return `failed quota: ${nameOf(quota)}: must specify ${missing}`;

  const used = resourceListAt(quota, 'status', 'used');
  const requested = usageOf(kind, object);
  const exceeded = [...hard]
    .filter(
      ([name, most]) => requested.get(name) && (used.get(name) ?? 0n) + (requested.get(name) ?? 0n) > most,
    )
    .map(([name]) => name)
    .sort();
  if (exceeded.length === 0) return undefined;
  const print = (list: ResourceList): string =>
    exceeded.map((name) => `${name}=${printSum(list.get(name) ?? 0n)}`).join();
  return `exceeded quota: ${nameOf(quota)}, requested: ${print(requested)}, used: ${print(used)}, limited: ${print(hard)}`;
}
