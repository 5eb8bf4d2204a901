// `json.filter` and `json.remove`, whose paths are JSON pointers or lists of keys.
import type { Overload } from '../library/overload.js';
import type { Meter } from '../meter.js';
import { isCelList, isCelMap, lift, type Val } from '../values.js';
import { objectOfPairs } from './collections.js';
import { definePartial } from './define.js';
import { sortedEntries } from './order.js';

export type PointerSteps = readonly Val[];

export function stepsIn(path: Val, meter: Meter): PointerSteps | undefined {
  meter.spend(typeof path === 'string' || isCelList(path) ? path.length + 1 : 1);
  if (typeof path !== 'string') return isCelList(path) ? path.map(lift) : undefined;
  const steps = path === '' ? [] : path.replace(/^\/+/, '').split('/');
  return steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/** With only what the paths lead to, or with all else. A list's positions are named by text. */
function pruned(
  value: Val,
  paths: readonly PointerSteps[],
  listed: 'kept' | 'removed',
  meter: Meter,
  depth = 0,
): Val {
  meter.visit(depth);
  if (!isCelList(value) && !isCelMap(value)) return value;
  const entries = isCelList(value)
    ? value.map((item, at): [Val, Val] => [String(at), lift(item)])
    : sortedEntries(value, meter);
  meter.spend(entries.length * paths.length);
  const kept = entries.flatMap(([key, child]): [Val, Val][] => {
    const below = paths.filter((steps) => steps[depth] === key);
    const isListed = below.some((steps) => steps.length === depth + 1);
    if (below.length > 0 && !isListed) return [[key, pruned(child, below, listed, meter, depth + 1)]];
    return isListed === (listed === 'kept') ? [[key, child]] : [];
  });
  return isCelList(value) ? kept.map(([, item]) => item) : objectOfPairs(kept, meter);
}

const pruning = (name: string, listed: 'kept' | 'removed'): Overload =>
  definePartial(name, ['map', 'list'], (object, list, meter) => {
    const paths = list.map((item) => stepsIn(lift(item), meter));
    return paths.every((steps) => steps !== undefined) ? pruned(object, paths, listed, meter) : undefined;
  });

export const REGO_POINTERS: readonly Overload[] = [
  pruning('json_filter', 'kept'),
  pruning('json_remove', 'removed'),
];
