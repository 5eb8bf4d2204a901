import { compare, NUMBER_KINDS, order } from '../compare.js';
import { fail, type Meter } from '../meter.js';
import { celKindOf, double, int, lift, numberIn, uint, type List, type Val } from '../values.js';
import { define, type Overload } from './overload.js';

const STEPS_PER_ITEM = 3;

/** Of equal numbers, the first. */
function extreme(name: string, sign: number, list: List, meter: Meter): Val {
  if (list.length === 0) fail(`${name}() needs at least one number`);
  meter.spend(STEPS_PER_ITEM * list.length);
  const items = list.map(lift);
  const other = items.find((item) => numberIn(item) === undefined);
  if (other !== undefined) fail(`${name}() needs numbers, but was given ${celKindOf(other)}`);
  return items.reduce((best, item) => {
    const side = compare(item, best, meter);
    if (Number.isNaN(side)) fail(`${name}() can't order NaN`);
    return side === sign ? item : best;
  });
}

const OF_DOUBLE: Record<string, (value: number) => number> = {
  ceil: Math.ceil,
  floor: Math.floor,
  trunc: Math.trunc,
  // Halves go away from zero.
  round: (value) => Math.sign(value) * Math.round(Math.abs(value)),
  abs: Math.abs,
  sign: (value) => (value === 0 ? 0 : Math.sign(value)),
};

const TESTS: Record<string, (value: number) => boolean> = {
  isNaN: Number.isNaN,
  isFinite: Number.isFinite,
  isInf: (value) => Math.abs(value) === Infinity,
};

const BITWISE: Record<string, (left: bigint, right: bigint) => bigint> = {
  bitAnd: (left, right) => left & right,
  bitOr: (left, right) => left | right,
  bitXor: (left, right) => left ^ right,
};

const unsigned = (bits: bigint): bigint => BigInt.asUintN(64, bits);

const places = (count: bigint): bigint =>
  count < 0n ? fail(`can't shift by ${String(count)} bits`) : count > 64n ? 64n : count;

/** A shift to the right fills with zeros, whatever the sign. */
const SHIFTS: Record<string, (bits: bigint, count: bigint) => bigint> = {
  bitShiftLeft: (bits, count) => unsigned(bits << places(count)),
  bitShiftRight: (bits, count) => unsigned(bits) >> places(count),
};

/** Several arguments reach these as one list. */
export const EXTREMES: Readonly<Record<string, number>> = { 'math.greatest': 1, 'math.least': -1 };

export const MATH: readonly Overload[] = [
  ...Object.entries(EXTREMES).flatMap(([name, sign]) => [
    define(name, ['list'], 'dyn', (list, meter) => extreme(name, sign, list, meter)),
    ...NUMBER_KINDS.map((kind) => define(name, [kind], kind, (value) => value)),
  ]),
  ...Object.entries(OF_DOUBLE).map(([name, apply]) =>
    define(`math.${name}`, ['double'], 'double', ({ value }) => double(apply(value))),
  ),
  ...Object.entries(TESTS).map(([name, holds]) =>
    define(`math.${name}`, ['double'], 'bool', ({ value }) => holds(value)),
  ),
  define('math.abs', ['int'], 'int', (value) => (value < 0n ? int(-value) : value)),
  define('math.abs', ['uint'], 'uint', (value) => value),
  define('math.sign', ['int'], 'int', (value) => BigInt(order(value, 0))),
  define('math.sign', ['uint'], 'uint', ({ value }) => uint(BigInt(order(value, 0)))),
  ...NUMBER_KINDS.map((kind) =>
    define('math.sqrt', [kind], 'double', (value) => double(Math.sqrt(Number(numberIn(value))))),
  ),
  ...Object.entries(BITWISE).flatMap(([name, apply]) => [
    define(`math.${name}`, ['int', 'int'], 'int', apply),
    define(`math.${name}`, ['uint', 'uint'], 'uint', (left, right) => uint(apply(left.value, right.value))),
  ]),
  define('math.bitNot', ['int'], 'int', (value) => ~value),
  define('math.bitNot', ['uint'], 'uint', ({ value }) => uint(unsigned(~value))),
  ...Object.entries(SHIFTS).flatMap(([name, shift]) => [
    define(`math.${name}`, ['int', 'int'], 'int', (bits, count) => BigInt.asIntN(64, shift(bits, count))),
    define(`math.${name}`, ['uint', 'int'], 'uint', ({ value }, count) => uint(shift(value, count))),
  ]),
];
