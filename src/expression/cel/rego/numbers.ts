// Rego has one type of number, and more digits than a double. Working in decimal keeps 1.1 * 1000 at 1100.
import { define, type Overload } from '../library/overload.js';
import { fail, type Meter } from '../meter.js';
import { double, INT_LIMIT, lift, numberIn, type List, type Val } from '../values.js';
import { definePartial } from './define.js';

/** `digits` × 10^`exponent`. */
interface Decimal {
  readonly digits: bigint;
  readonly exponent: number;
}

const STEPS_PER_OPERATION = 10;
const DIGITS_OF_QUOTIENT = 40;
// The bounds keep a tenant's text from making a huge integer.
const DECIMAL = /^([+-]?)(?=\.?\d)(\d{0,400})(?:\.(\d{0,400}))?(?:e([+-]?\d{1,3}))?$/i;

function parseDecimal(text: string): Decimal | undefined {
  const [isMatch, sign = '', whole = '', fraction = '', exponent = '0'] = DECIMAL.exec(text) ?? [];
  if (!isMatch) return undefined;
  return { digits: BigInt(sign + whole + fraction), exponent: Number(exponent) - fraction.length };
}

function decimalOf(value: Val): Decimal {
  const number = numberIn(value);
  // A double that is a whole number may be a power of two, as 1Ei is, whose shortest text is not its value.
  if (typeof number === 'bigint' || (Number.isInteger(number) && String(number).length > 20))
    return { digits: BigInt(number ?? 0), exponent: 0 };
  return parseDecimal(String(number)) ?? fail('expected a number');
}

const scaled = ({ digits, exponent }: Decimal, to: number): bigint =>
  exponent >= to ? digits * 10n ** BigInt(exponent - to) : digits / 10n ** BigInt(to - exponent);

function numberOf(decimal: Decimal): Val {
  const whole = scaled(decimal, 0);
  const isWhole =
    decimal.exponent >= 0 || scaled({ digits: whole, exponent: 0 }, decimal.exponent) === decimal.digits;
  if (isWhole && whole >= -INT_LIMIT && whole < INT_LIMIT) return whole;
  return double(Number(`${String(decimal.digits)}e${decimal.exponent}`));
}

const times = (left: Decimal, right: Decimal): Decimal => ({
  digits: left.digits * right.digits,
  exponent: left.exponent + right.exponent,
});

function plus(left: Decimal, right: Decimal): Decimal {
  const exponent = Math.min(left.exponent, right.exponent);
  return { digits: scaled(left, exponent) + scaled(right, exponent), exponent };
}

const minus = (left: Decimal, right: Decimal): Decimal => plus(left, { ...right, digits: -right.digits });

const over = (left: Decimal, right: Decimal): Decimal => ({
  digits: scaled(left, left.exponent - DIGITS_OF_QUOTIENT) / right.digits,
  exponent: left.exponent - DIGITS_OF_QUOTIENT - right.exponent,
});

const applying =
  (operation: typeof plus) =>
  (left: Val, right: Val, meter: Meter): Val => {
    meter.spend(STEPS_PER_OPERATION);
    return numberOf(operation(decimalOf(left), decimalOf(right)));
  };

const folding =
  (operation: typeof plus, start: bigint) =>
  (list: List, meter: Meter): Val =>
    list.reduce<Val>((total, item) => applying(operation)(total, lift(item), meter), start);

function wholeIn(value: Val): bigint | undefined {
  const number = numberIn(value);
  return typeof number === 'number' ? (Number.isInteger(number) ? BigInt(number) : undefined) : number;
}

function toNumber(value: Val, meter: Meter): Val | undefined {
  if (value === null || typeof value === 'boolean') return value ? 1n : 0n;
  if (typeof value !== 'string') return numberIn(value) === undefined ? undefined : value;
  meter.spend(STEPS_PER_OPERATION);
  const decimal = parseDecimal(value);
  return decimal && Number.isFinite(Number(value)) ? numberOf(decimal) : undefined;
}

/** `k` is a thousand and `ki` is 1024, in either case. */
function unitOf(suffix: string): Decimal | undefined {
  if (!/^([kmgtpe]i?)?$/i.test(suffix)) return undefined;
  const power = suffix === '' ? 0 : 'kmgtpe'.indexOf(suffix.charAt(0).toLowerCase()) + 1;
  return { digits: (suffix.length > 1 ? 1024n : 1000n) ** BigInt(power), exponent: 0 };
}

function amountIn(text: string, unitFor: typeof unitOf, meter: Meter): Decimal | undefined {
  meter.spend(STEPS_PER_OPERATION);
  const [, number = '', suffix = ''] =
    /^([\d.+-]*(?:e[+-]?\d+)?)([^]*)$/i.exec(text.replaceAll('"', '')) ?? [];
  const [amount, unit] = [parseDecimal(number), unitFor(suffix)];
  return amount && unit && times(amount, unit);
}

const MILLI: Decimal = { digits: 1n, exponent: -3 };

const ROUNDINGS: Record<string, (value: number) => number> = {
  abs: Math.abs,
  ceil: Math.ceil,
  floor: Math.floor,
  round: (value) => Math.sign(value) * Math.round(Math.abs(value)),
};

/** No double has more bits. */
const LONGEST_SHIFT = 1024n;

const BITWISE: Record<string, (left: bigint, right: bigint) => bigint | undefined> = {
  and: (left, right) => left & right,
  or: (left, right) => left | right,
  xor: (left, right) => left ^ right,
  lsh: (value, by) =>
    by < 0n ? undefined : by > LONGEST_SHIFT ? fail('bits.lsh by so much is too large') : value << by,
  rsh: (value, by) => (by < 0n ? undefined : value >> by),
};

function bitwise(operation: (typeof BITWISE)[string], left: Val, right: Val, meter: Meter): Val | undefined {
  meter.spend(STEPS_PER_OPERATION);
  const [one, other] = [wholeIn(left), wholeIn(right)];
  const digits = one === undefined || other === undefined ? undefined : operation(one, other);
  return digits === undefined ? undefined : numberOf({ digits, exponent: 0 });
}

export const REGO_NUMBERS: readonly Overload[] = [
  ...Object.entries({ plus, minus, mul: times }).map(([name, operation]) =>
    define(`rego.${name}`, ['dyn', 'dyn'], 'dyn', applying(operation)),
  ),
  definePartial('div', ['dyn', 'dyn'], (left, right, meter) =>
    Number(numberIn(right)) === 0 ? undefined : applying(over)(left, right, meter),
  ),
  definePartial('rem', ['dyn', 'dyn'], (left, right) => {
    const [dividend, divisor] = [wholeIn(left), wholeIn(right)];
    return dividend === undefined || !divisor
      ? undefined
      : numberOf({ digits: dividend % divisor, exponent: 0 });
  }),
  ...Object.entries(BITWISE).map(([name, operation]) =>
    definePartial(`bits_${name}`, ['dyn', 'dyn'], (left, right, meter) =>
      bitwise(operation, left, right, meter),
    ),
  ),
  definePartial('bits_negate', ['dyn'], (value, meter) => bitwise((one) => ~one, value, value, meter)),
  define('rego.sum', ['list'], 'dyn', folding(plus, 0n)),
  define('rego.product', ['list'], 'dyn', folding(times, 1n)),
  ...Object.entries(ROUNDINGS).map(([name, apply]) =>
    define(`rego.${name}`, ['dyn'], 'dyn', (value) =>
      typeof value === 'bigint' && name !== 'abs' ? value : lift(apply(Number(numberIn(value)))),
    ),
  ),
  definePartial('to_number', ['dyn'], toNumber),
  definePartial('format_int', ['dyn', 'int'], (value, base) =>
    [2n, 8n, 10n, 16n].includes(base) ? scaled(decimalOf(value), 0).toString(Number(base)) : undefined,
  ),
  definePartial('units_parse', ['string'], (text, meter) => {
    const amount = amountIn(text, (suffix) => (suffix === 'm' ? MILLI : unitOf(suffix)), meter);
    return amount && numberOf(amount);
  }),
  definePartial('units_parse_bytes', ['string'], (text, meter) => {
    const amount = amountIn(text, (suffix) => unitOf(suffix.replace(/(?<=.)b$/i, '')), meter);
    return amount && numberOf({ digits: scaled(amount, 0), exponent: 0 });
  }),
];
