import { exactItems } from '../../../k8s/api-server/exact-integers.js';
import { compare, equals } from '../compare.js';
import { fail, type Meter } from '../meter.js';
import {
  double,
  int,
  isBox,
  isCelList,
  celKindOf,
  lift,
  uint,
  type Item,
  type List,
  type Val,
} from '../values.js';
import { define, type Overload } from './overload.js';
import { duration } from './time.js';

const STEPS_PER_COMPARISON = 3;

function itemsOf(list: List, meter: Meter): Val[] {
  meter.spend(STEPS_PER_COMPARISON * list.length);
  return list.map(lift);
}

const equalTo =
  (value: Val, meter: Meter) =>
  (item: Item): boolean => {
    meter.spend(1);
    return equals(value, lift(item), meter);
  };

/** Strings, which is what such lists nearly always hold, are found without a scan. */
class ValueSet {
  readonly #texts = new Set<string>();
  readonly #others: Val[] = [];

  constructor(private readonly meter: Meter) {}

  has(value: Val): boolean {
    if (typeof value !== 'string') return this.#others.some(equalTo(value, this.meter));
    this.meter.spendOnText(value.length);
    return this.#texts.has(value);
  }

  /** False if it was there already. */
  add(value: Val): boolean {
    if (this.has(value)) return false;
    if (typeof value === 'string') this.#texts.add(value);
    else this.#others.push(value);
    return true;
  }
}

function memberOf(list: List, meter: Meter): (value: Val) => boolean {
  const set = new ValueSet(meter);
  for (const item of itemsOf(list, meter)) set.add(item);
  return (value) => set.has(value);
}

const containsAll = (list: List, wanted: List, meter: Meter): boolean =>
  itemsOf(wanted, meter).every(memberOf(list, meter));

export function sortByKeys(entries: { item: Val; key: Val }[], meter: Meter): Val[] {
  // Paid in advance, since the number of comparisons depends on the engine's algorithm.
  meter.spend(STEPS_PER_COMPARISON * entries.length * Math.ceil(Math.log2(entries.length + 1)));
  return entries.sort((left, right) => compare(left.key, right.key, meter)).map(({ item }) => item);
}

function extreme(list: List, sign: 1 | -1, meter: Meter): Val {
  if (list.length === 0) fail(`${sign > 0 ? 'max' : 'min'}() needs at least one item`);
  return itemsOf(list, meter).reduce((best, item) => (compare(item, best, meter) === sign ? item : best));
}

function add(left: Val, right: Val): Val {
  if (typeof left === 'bigint' && typeof right === 'bigint') return int(left + right);
  if (isBox(left) && isBox(right)) {
    if (left.kind === 'double' && right.kind === 'double') return double(left.value + right.value);
    if (left.kind === 'uint' && right.kind === 'uint') return uint(left.value + right.value);
    if (left.kind === 'duration' && right.kind === 'duration') return duration(left.value + right.value);
  }
  return fail(`sum() needs numbers of one type, but the list holds ${celKindOf(right)}`);
}

function sum(list: List, meter: Meter): Val {
  const [first = 0n, ...rest] = itemsOf(list, meter);
  const summable = ['int', 'uint', 'double', 'duration'].includes(celKindOf(first));
  return rest.reduce(add, summable ? first : add(0n, first));
}

function flatten(list: List, levels: bigint, meter: Meter): List {
  if (levels < 0n) fail('flatten() needs a depth of 0 or more');
  const flat: Item[] = [];
  const append = (items: List, depth: number): void => {
    for (const item of items) {
      meter.visit(depth);
      if (isCelList(item) && depth < levels) append(exactItems(item) ?? item, depth + 1);
      else flat.push(item);
    }
  };
  append(list, 0);
  return flat;
}

function slice(list: List, start: bigint, end: bigint, meter: Meter): List {
  if (start < 0n || start > end || end > list.length)
    fail(`can't slice ${list.length} items from ${String(start)} to ${String(end)}`);
  meter.spend(Number(end - start));
  return list.slice(Number(start), Number(end));
}

export const LISTS: readonly Overload[] = [
  ...['size', '.size'].map((name) => define(name, ['list'], 'int', (list) => BigInt(list.length))),
  define('+', ['list', 'list'], 'list', (left, right, meter) => {
    meter.spend(left.length + right.length);
    return left.concat(right);
  }),
  define('in', ['dyn', 'list'], 'bool', (value, list, meter) => list.some(equalTo(value, meter))),
  define('.indexOf', ['list', 'dyn'], 'int', (list, value, meter) =>
    BigInt(list.findIndex(equalTo(value, meter))),
  ),
  define('.lastIndexOf', ['list', 'dyn'], 'int', (list, value, meter) =>
    BigInt(list.findLastIndex(equalTo(value, meter))),
  ),
  define('.isSorted', ['list'], 'bool', (list, meter) =>
    itemsOf(list, meter).every((item, at) => at === 0 || compare(lift(list[at - 1]), item, meter) <= 0),
  ),
  define('.sum', ['list'], 'dyn', sum),
  define('.min', ['list'], 'dyn', (list, meter) => extreme(list, -1, meter)),
  define('.max', ['list'], 'dyn', (list, meter) => extreme(list, 1, meter)),
  define('.flatten', ['list'], 'list', (list, meter) => flatten(list, 1n, meter)),
  define('.flatten', ['list', 'int'], 'list', flatten),
  define('.slice', ['list', 'int', 'int'], 'list', slice),
  define('.reverse', ['list'], 'list', (list, meter) => itemsOf(list, meter).reverse()),
  define('.distinct', ['list'], 'list', (list, meter) => {
    const seen = new ValueSet(meter);
    return itemsOf(list, meter).filter((item) => seen.add(item));
  }),
  define('.sort', ['list'], 'list', (list, meter) =>
    sortByKeys(
      itemsOf(list, meter).map((item) => ({ item, key: item })),
      meter,
    ),
  ),
  define('lists.range', ['int'], 'list', (count, meter) => {
    const length = Math.max(0, Number(count));
    meter.spend(STEPS_PER_COMPARISON * length);
    return Array.from({ length }, (_, at) => at);
  }),
  define('sets.contains', ['list', 'list'], 'bool', containsAll),
  define(
    'sets.equivalent',
    ['list', 'list'],
    'bool',
    (left, right, meter) => containsAll(left, right, meter) && containsAll(right, left, meter),
  ),
  define('sets.intersects', ['list', 'list'], 'bool', (left, right, meter) =>
    itemsOf(right, meter).some(memberOf(left, meter)),
  ),
];
