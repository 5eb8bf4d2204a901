import { fail, type Meter } from './meter.js';
import {
  entryOf,
  isBox,
  isCelList,
  isCelMap,
  keysOf,
  celKindOf,
  lift,
  numberIn,
  Optional,
  type Kind,
  type Val,
} from './values.js';

export const NUMBER_KINDS = ['int', 'uint', 'double'] as const;
export const OTHER_ORDERED_KINDS = ['string', 'bool', 'bytes', 'timestamp', 'duration'] as const;

const ORDERED = new Set<Kind>(OTHER_ORDERED_KINDS);

/** Values of different types are unequal, except that numbers compare by value. */
export function equals(left: Val, right: Val, meter: Meter, depth = 0): boolean {
  if (typeof left === 'string') {
    if (typeof right === 'string' && left.length === right.length) meter.spendOnText(left.length);
    return left === right;
  }
  if (typeof left === 'bigint' && typeof right === 'bigint') return left === right;
  if (left === null || right === null || typeof left === 'boolean') return left === right;
  if (numberIn(left) !== undefined) return numberIn(right) !== undefined && compare(left, right, meter) === 0;
  if (isBox(left)) {
    if (typeof left.value === 'string') meter.spendOnText(left.value.length);
    return isBox(right) && left.kind === right.kind && left.value === right.value;
  }

  const same = (one: Val | undefined, other: Val | undefined): boolean => {
    meter.visit(depth);
    return one === undefined || other === undefined ? one === other : equals(one, other, meter, depth + 1);
  };
  if (left instanceof Optional) return right instanceof Optional && same(left.value, right.value);
  if (isCelList(left)) {
    if (!isCelList(right) || left.length !== right.length) return false;
    return left.every((item, at) => same(lift(item), lift(right[at])));
  }
  if (!isCelMap(left) || !isCelMap(right)) return false;
  const keys = keysOf(left, meter);
  return (
    keys.length === keysOf(right, meter).length &&
    keys.every((key) => same(entryOf(left, key), entryOf(right, key)))
  );
}

/** -1, 0 or 1; NaN if either is NaN. */
export function compare(left: Val, right: Val, meter: Meter): number {
  const leftNumber = numberIn(left);
  const rightNumber = numberIn(right);
  if (typeof leftNumber === 'bigint' && typeof rightNumber === 'bigint')
    return order(leftNumber, rightNumber);
  // Beside a double, an integer is rounded to one.
  if (leftNumber !== undefined && rightNumber !== undefined)
    return order(Number(leftNumber), Number(rightNumber));

  const kind = celKindOf(left);
  if (kind !== celKindOf(right) || !ORDERED.has(kind)) fail(`can't order ${kind} and ${celKindOf(right)}`);
  const one = isBox(left) ? left.value : left;
  const other = isBox(right) ? right.value : right;
  if (typeof one === 'string' && typeof other === 'string') return orderText(one, other, meter);
  if (typeof one === 'bigint' && typeof other === 'bigint') return order(one, other);
  return order(Number(one), Number(other));
}

export function order(left: bigint | number, right: bigint | number): number {
  if (left < right) return -1;
  if (left > right) return 1;
  return left <= right ? 0 : NaN;
}

/** By code point. JavaScript's own order puts an emoji before U+FFFD. */
function orderText(left: string, right: string, meter: Meter): number {
  const shared = Math.min(left.length, right.length);
  let at = 0;
  while (at < shared && left.charCodeAt(at) === right.charCodeAt(at)) at++;
  meter.spendOnText(at);
  return order(left.codePointAt(at) ?? -1, right.codePointAt(at) ?? -1);
}
