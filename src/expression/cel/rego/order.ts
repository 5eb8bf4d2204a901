// Rego orders any two values, and has sets. A set is a sorted list that is known to be one.
import { compare, order } from '../compare.js';
import type { Meter } from '../meter.js';
import { celKindOf, entryOf, isCelList, isCelMap, keysOf, lift, type List, type Val } from '../values.js';

const sets = new WeakSet<List>();

export const isRegoSet = (value: Val): value is List => isCelList(value) && sets.has(value);

/** In the order in which values of different types compare. */
const TYPES = ['null', 'boolean', 'number', 'string', 'array', 'object', 'set'] as const;

export function regoTypeOf(value: Val): (typeof TYPES)[number] {
  if (isCelList(value)) return sets.has(value) ? 'set' : 'array';
  if (typeof value === 'string') return 'string';
  if (typeof value === 'boolean') return 'boolean';
  if (value === null) return 'null';
  return celKindOf(value) === 'map' ? 'object' : 'number';
}

/** An object's keys and values, in the order of its keys. */
export function sortedEntries(value: Val, meter: Meter): [key: Val, value: Val][] {
  if (!isCelMap(value)) return [];
  const entries = keysOf(value, meter).map((key): [Val, Val] => [key, entryOf(value, key) ?? null]);
  return value instanceof Map ? entries.sort(([one], [other]) => compareAny(one, other, meter)) : entries;
}

/** A list's keys are its positions, and a set's its members. A scalar has none. */
export function entriesOfAny(value: Val, meter: Meter): [key: Val, value: Val][] {
  if (!isCelList(value)) return sortedEntries(value, meter);
  meter.spend(value.length);
  return value.map((item, at) => [sets.has(value) ? lift(item) : BigInt(at), lift(item)]);
}

export function compareAny(left: Val, right: Val, meter: Meter, depth = 0): number {
  meter.visit(depth);
  const type = regoTypeOf(left);
  const byType = order(TYPES.indexOf(type), TYPES.indexOf(regoTypeOf(right)));
  if (byType !== 0 || type === 'null') return byType;
  if (type !== 'object' && !isCelList(left)) return compare(left, right, meter);

  const partsOf = (value: Val): List => (isCelList(value) ? value : sortedEntries(value, meter).flat(1));
  const [ones, others] = [partsOf(left), partsOf(right)];
  for (let at = 0; at < Math.min(ones.length, others.length); at++) {
    const sign = compareAny(lift(ones[at]), lift(others[at]), meter, depth + 1);
    if (sign !== 0) return sign;
  }
  return order(ones.length, others.length);
}

export function sortedValues(list: List, meter: Meter): Val[] {
  meter.spend(list.length);
  return list.map(lift).sort((one, other) => compareAny(one, other, meter));
}

export function regoSet(list: List, meter: Meter): List {
  const set = sortedValues(list, meter).filter(
    (item, at, all) => at === 0 || compareAny(all[at - 1] ?? null, item, meter) !== 0,
  );
  sets.add(set);
  return set;
}
