import { dig, listAt, objectAt, textAt, type Json, type Value } from '../../util/json.js';
import { parseQuantity, type Quantity } from '../quantity.js';
import { EACH, type ReadStep } from '../field-set.js';
import type { KubeObject } from '../kube-object.js';

/** Amounts by the name of a resource, such as `cpu`. */
export type ResourceList = Map<string, Quantity>;

export function resourceListAt(holder: Value, ...keys: readonly string[]): ResourceList {
  return new Map(
    Object.entries(objectAt(holder, ...keys)).map(([name, value]) => [name, parseQuantity(value) ?? 0n]),
  );
}

function combined(
  lists: readonly ResourceList[],
  combine: (left: Quantity, right: Quantity) => Quantity,
): ResourceList {
  const result: ResourceList = new Map();
  for (const list of lists)
    for (const [name, amount] of list) result.set(name, combine(result.get(name) ?? 0n, amount));
  return result;
}

const sumOf = (lists: readonly ResourceList[]): ResourceList =>
  combined(lists, (left, right) => left + right);
const mostOf = (lists: readonly ResourceList[]): ResourceList =>
  combined(lists, (left, right) => (left > right ? left : right));

export type ResourceField = 'requests' | 'limits';

const isInfeasible = (pod: KubeObject): boolean =>
  listAt(pod, 'status', 'conditions').some(
    (one) => textAt(one, 'type') === 'PodResizePending' && textAt(one, 'reason') === 'Infeasible',
  );

/** While a resize is under way a container counts for the larger of what it has and what it asks for. */
function ofRunningContainers(pod: KubeObject, field: ResourceField): (container: Json) => ResourceList {
  const statuses = new Map(
    [...listAt(pod, 'status', 'containerStatuses'), ...listAt(pod, 'status', 'initContainerStatuses')]
      .filter((status) => dig(status, 'resources') !== undefined)
      .map((status) => [textAt(status, 'name'), status]),
  );
  const isRefused = statuses.size > 0 && isInfeasible(pod);
  return (container) => {
    const wanted = resourceListAt(container, 'resources', field);
    const status = statuses.get(textAt(container, 'name'));
    if (!status) return wanted;
    const allocated = field === 'requests' ? [resourceListAt(status, 'allocatedResources')] : [];
    return mostOf([resourceListAt(status, 'resources', field), ...allocated, ...(isRefused ? [] : [wanted])]);
  };
}

/**
 * What a pod asks for, as ResourceQuota counts it: the most that its containers use at one time, unless the pod
 * itself names an amount, plus its overhead.
 */
export function podResources(pod: KubeObject, field: ResourceField): ResourceList {
  const spec = objectAt(pod, 'spec');
  const ofRunning = ofRunningContainers(pod, field);
  const sidecars: ResourceList = new Map();
  // Each has only its container's resources, since a tenant chooses how many there are of both.
  const starting: ResourceList[] = [];
  for (const container of listAt(spec, 'initContainers')) {
    const isSidecar = textAt(container, 'restartPolicy') === 'Always';
    const running = isSidecar ? ofRunning(container) : resourceListAt(container, 'resources', field);
    for (const [name, amount] of running) {
      // An init container runs beside the sidecars that come before it.
      const total = amount + (sidecars.get(name) ?? 0n);
      running.set(name, total);
      if (isSidecar) sidecars.set(name, total);
    }
    starting.push(running);
  }
  const amounts = mostOf([...starting, sumOf([sidecars, ...listAt(spec, 'containers').map(ofRunning)])]);
  for (const [name, amount] of resourceListAt(spec, 'resources', field)) amounts.set(name, amount);
  for (const [name, amount] of resourceListAt(spec, 'overhead')) {
    // No limit stays no limit.
    if (field === 'requests' || amounts.get(name)) amounts.set(name, (amounts.get(name) ?? 0n) + amount);
  }
  return amounts;
}

/** The fields that `podResources` reads for one resource, or with `EACH` for all. */
export const fieldsOfResource = (field: ResourceField, name: ReadStep): ReadStep[][] => [
  ...['containers', 'initContainers'].flatMap((list): ReadStep[][] => [
    ['spec', list, EACH, 'name'],
    ['spec', list, EACH, 'resources', field, name],
  ]),
  ['spec', 'initContainers', EACH, 'restartPolicy'],
  ['spec', 'resources', field, name],
  ['spec', 'overhead', name],
  ...['containerStatuses', 'initContainerStatuses'].flatMap((list): ReadStep[][] => [
    ['status', list, EACH, 'name'],
    ['status', list, EACH, 'resources', field, name],
    ...(field === 'requests' ? [['status', list, EACH, 'allocatedResources', name] as ReadStep[]] : []),
  ]),
  ['status', 'conditions', EACH, 'type'],
  ['status', 'conditions', EACH, 'reason'],
];
