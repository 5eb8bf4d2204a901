import { equals } from '../compare.js';
import { define, type Overload } from '../library/overload.js';
import { fail, type Meter } from '../meter.js';
import {
  asKey,
  BuiltMap,
  entryOf,
  isCelList,
  isCelMap,
  lift,
  NONE,
  Optional,
  type CelMap,
  type List,
  type MapKey,
  type Val,
} from '../values.js';
import { definePartial } from './define.js';
import {
  compareAny,
  entriesOfAny,
  isRegoSet,
  regoSet,
  regoTypeOf,
  sortedEntries,
  sortedValues,
} from './order.js';

const unwrapped = (value: Val): Val | undefined => (value instanceof Optional ? value.value : value);

function childAt(container: Val | undefined, key: Val, meter: Meter): Val | undefined {
  if (container === undefined) return undefined;
  if (isCelMap(container)) return entryOf(container, asKey(key));
  if (!isCelList(container)) return undefined;
  const list: List = container;
  if (isRegoSet(container)) {
    meter.spend(list.length);
    return list.some((item) => equals(lift(item), key, meter)) ? key : undefined;
  }
  const at = asKey(key);
  return typeof at === 'bigint' && at >= 0n && at < list.length ? lift(list[Number(at)]) : undefined;
}

const CONFLICT =
  'a rule or a function of the Rego template has two different values, which is an error in OPA too';

function single(values: List, meter: Meter): Val | undefined {
  const [first, ...others] = values.map(lift);
  if (first !== undefined && others.some((other) => !equals(first, other, meter))) fail(CONFLICT);
  return first;
}

/** Its keys are sorted, since loops go through them in Rego's order. */
export function objectOfPairs(pairs: List, meter: Meter): CelMap {
  const object = new BuiltMap();
  for (const pair of sortedValues(pairs, meter)) {
    const [key = null, value = null] = isCelList(pair) ? pair.map(lift) : fail('expected [key, value]');
    const earlier = entryOf(object, asKey(key));
    if (earlier !== undefined && !equals(earlier, value, meter)) fail(CONFLICT);
    object.put(key, value);
  }
  return object;
}

function merged(left: Val | undefined, right: Val, meter: Meter, depth = 0): Val {
  meter.visit(depth);
  if (left === undefined || !isCelMap(left) || !isCelMap(right)) return right;
  const kept = sortedEntries(left, meter).filter(([key]) => entryOf(right, asKey(key)) === undefined);
  const added = sortedEntries(right, meter).map(([key, value]) => [
    key,
    merged(entryOf(left, asKey(key)), value, meter, depth + 1),
  ]);
  return objectOfPairs([...kept, ...added], meter);
}

/** Undefined for values that can't be part of one another. */
function isSubset(whole: Val, part: Val, meter: Meter, depth = 0): boolean | undefined {
  meter.visit(depth);
  if (isCelMap(whole) && isCelMap(part)) {
    return sortedEntries(part, meter).every(([key, wanted]) => {
      const found = entryOf(whole, asKey(key));
      if (found === undefined) return false;
      const isAlike = regoTypeOf(found) === regoTypeOf(wanted);
      return (isAlike ? isSubset(found, wanted, meter, depth + 1) : false) ?? equals(found, wanted, meter);
    });
  }
  if (!isCelList(whole) || !isCelList(part)) return undefined;
  meter.spend(whole.length * part.length);
  const [items, wanted] = [whole.map(lift), part.map(lift)];
  if (isRegoSet(part)) return wanted.every((one) => items.some((item) => equals(item, one, meter)));
  if (isRegoSet(whole)) return undefined;
  const startsAt = (_: Val, at: number): boolean =>
    equals(items.slice(at, at + wanted.length), wanted, meter);
  return wanted.length === 0 || items.some(startsAt);
}

function* walk(path: readonly Val[], value: Val, meter: Meter): Generator<Val> {
  meter.visit(path.length);
  meter.spend(path.length);
  yield [path, value];
  for (const [key, child] of entriesOfAny(value, meter)) yield* walk([...path, key], child, meter);
}

function range(from: bigint, to: bigint, step: bigint, meter: Meter): List {
  const length = Math.abs(Number((to - from) / step)) + 1;
  meter.spend(length);
  return Array.from({ length }, (_, at) => from + step * BigInt(from < to ? at : -at));
}

function flattened(list: List, meter: Meter): List {
  return list.flatMap((item) => {
    const items = regoTypeOf(lift(item)) === 'array' && isCelList(item) ? item : [item];
    meter.spend(1 + items.length);
    return items;
  });
}

/** A node counts only if the graph has it as a key. */
function reachable(graph: CelMap, starts: List, meter: Meter): List {
  const reached = new Set<MapKey>();
  const waiting = [starts];
  for (const nodes of waiting) {
    meter.spend(1 + nodes.length);
    for (const key of nodes.map((node) => asKey(lift(node)))) {
      const edges = entryOf(graph, key);
      if (key === undefined || edges === undefined || reached.has(key)) continue;
      reached.add(key);
      if (isCelList(edges)) waiting.push(edges);
    }
  }
  return regoSet([...reached], meter);
}

export const REGO_COLLECTIONS: readonly Overload[] = [
  define('.at', ['dyn', 'dyn'], 'optional', (container, key, meter) => {
    const child = childAt(unwrapped(container), key, meter);
    return child === undefined ? NONE : new Optional(child);
  }),
  definePartial('object_get', ['map', 'dyn'], (object, key, meter) => {
    const path = isCelList(key) ? key : [key];
    meter.spend(path.length);
    return path.reduce<Val | undefined>((parent, step) => childAt(parent, lift(step), meter), object);
  }),
  define('rego.items', ['dyn'], 'dyn', (given) => {
    const value = unwrapped(given) ?? null;
    return isCelList(value) || isCelMap(value) ? value : [];
  }),
  define('rego.set', ['list'], 'list', regoSet),
  define('rego.object', ['list'], 'map', objectOfPairs),
  definePartial('single', ['list'], single),
  define('rego.compare', ['dyn', 'dyn'], 'int', (left, right, meter) =>
    BigInt(compareAny(left, right, meter)),
  ),
  define('rego.type_name', ['dyn'], 'string', regoTypeOf),
  define('rego.sort', ['list'], 'list', sortedValues),
  definePartial('min', ['list'], (list, meter) => sortedValues(list, meter).at(0)),
  definePartial('max', ['list'], (list, meter) => sortedValues(list, meter).at(-1)),
  define('rego.array_slice', ['list', 'int', 'int'], 'list', (list, start, stop, meter) => {
    meter.spend(list.length);
    return list.slice(Math.max(0, Number(start)), Math.max(0, Number(stop)));
  }),
  define('rego.array_flatten', ['list'], 'list', flattened),
  define('rego.numbers_range', ['int', 'int'], 'list', (from, to, meter) => range(from, to, 1n, meter)),
  definePartial('numbers_range_step', ['int', 'int', 'int'], (from, to, step, meter) =>
    step > 0n ? range(from, to, step, meter) : undefined,
  ),
  define('rego.graph_reachable', ['map', 'list'], 'list', reachable),
  define('rego.object_union', ['map', 'map'], 'dyn', (left, right, meter) => merged(left, right, meter)),
  definePartial('object_union_n', ['list'], (list, meter) => {
    const objects = list.map(lift);
    return objects.every(isCelMap)
      ? objects.reduce<Val>((all, one) => merged(all, one, meter), {})
      : undefined;
  }),
  definePartial('object_subset', ['dyn', 'dyn'], (whole, part, meter) => isSubset(whole, part, meter)),
  define('rego.walk', ['dyn'], 'list', (value, meter) => [...walk([], value, meter)]),
];
