import { compare, NUMBER_KINDS, order, OTHER_ORDERED_KINDS } from '../compare.js';
import { fail } from '../meter.js';
import { asKey, Box, double, entryOf, int, keysOf, uint } from '../values.js';
import { define, type Overload } from './overload.js';

const INTEGER_ARITHMETIC: Record<string, (left: bigint, right: bigint) => bigint> = {
  '+': (left, right) => left + right,
  '-': (left, right) => left - right,
  '*': (left, right) => left * right,
  '/': (left, right) => (right === 0n ? fail('division by zero') : left / right),
  // Like Go, the remainder overflows when the quotient does.
  '%': (left, right) => (right === 0n ? fail('modulus by zero') : left - int(left / right) * right),
};

const DOUBLE_ARITHMETIC: Record<string, (left: number, right: number) => number> = {
  '+': (left, right) => left + right,
  '-': (left, right) => left - right,
  '*': (left, right) => left * right,
  '/': (left, right) => left / right,
};

const RELATIONS: Record<string, (sign: number) => boolean> = {
  '<': (sign) => sign < 0,
  '<=': (sign) => sign <= 0,
  '>': (sign) => sign > 0,
  '>=': (sign) => sign >= 0,
};

const ORDERED_PAIRS = [
  ...OTHER_ORDERED_KINDS.map((kind) => [kind, kind] as const),
  ...NUMBER_KINDS.flatMap((left) => NUMBER_KINDS.map((right) => [left, right] as const)),
];

export const OPERATOR_OVERLOADS: readonly Overload[] = [
  ...Object.entries(INTEGER_ARITHMETIC).map(([name, apply]) =>
    define(name, ['int', 'int'], 'int', (left, right) => int(apply(left, right))),
  ),
  ...Object.entries(INTEGER_ARITHMETIC).map(([name, apply]) =>
    define(name, ['uint', 'uint'], 'uint', ({ value: left }, { value: right }) =>
      uint(name === '%' && right !== 0n ? left % right : apply(left, right)),
    ),
  ),
  ...Object.entries(DOUBLE_ARITHMETIC).map(([name, apply]) =>
    define(name, ['double', 'double'], 'double', (left, right) => double(apply(left.value, right.value))),
  ),
  define('-', ['int'], 'int', (value) => int(-value)),
  define('-', ['double'], 'double', ({ value }) => double(-value)),
  define('+', ['string', 'string'], 'string', (left, right) => left + right),
  define('+', ['bytes', 'bytes'], 'bytes', (left, right, meter) => {
    meter.spendOnText(left.value.length + right.value.length);
    return new Box('bytes', left.value + right.value);
  }),
  ...Object.entries(RELATIONS).flatMap(([name, holds]) => [
    define(name, ['int', 'int'], 'bool', (left, right) => holds(order(left, right))),
    ...ORDERED_PAIRS.map((kinds) =>
      define(name, kinds, 'bool', (left, right, meter) => holds(compare(left, right, meter))),
    ),
  ]),
  define('in', ['dyn', 'map'], 'bool', (key, map) => entryOf(map, asKey(key)) !== undefined),
  ...['size', '.size'].flatMap((name) => [
    define(name, ['map'], 'int', (map, meter) => BigInt(keysOf(map, meter).length)),
    define(name, ['bytes'], 'int', ({ value }) => BigInt(value.length)),
  ]),
];
