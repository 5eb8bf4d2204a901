import { listAt, objectAt, textAt, type Json, type Value } from '../util/json.js';
import { parseQuantity, type Quantity } from './quantity.js';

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

/**
 * What a pod asks for, as the scheduler and ResourceQuota count it: the most that its containers use at one time,
 * unless the pod itself names an amount, plus its overhead.
 */
export function podResources(spec: Value, field: 'requests' | 'limits'): ResourceList {
  const of = (holder: Json): ResourceList => resourceListAt(holder, 'resources', field);
  let sidecars: ResourceList = new Map();
  let starting: ResourceList = new Map();
  for (const container of listAt(spec, 'initContainers')) {
    // An init container runs beside the sidecars that come before it.
    const running = sumOf([sidecars, of(container)]);
    if (textAt(container, 'restartPolicy') === 'Always') sidecars = running;
    starting = mostOf([starting, running]);
  }
  const ofContainers = mostOf([starting, sumOf([sidecars, ...listAt(spec, 'containers').map(of)])]);
  const amounts = new Map([...ofContainers, ...resourceListAt(spec, 'resources', field)]);
  // No limit stays no limit.
  const overhead = [...resourceListAt(spec, 'overhead')].filter(
    ([name]) => field === 'requests' || amounts.get(name),
  );
  return sumOf([amounts, new Map(overhead)]);
}
