import { compare } from '../compare.js';
import { fail, quoteText, type Meter } from '../meter.js';
import {
  celKindOf,
  entryOf,
  isBox,
  isCelList,
  isCelMap,
  keysOf,
  lift,
  numberIn,
  type List,
  type Val,
} from '../values.js';
import { stringOf } from './conversions.js';
import { goQuoted } from './encodings.js';
import { define, type Overload } from './overload.js';

// Kubernetes has the first version of cel-go's `format`, which prints doubles for an English reader.

const CLAUSE = /%(?:\.(\d+))?([^]?)/g;
const RADIXES: Partial<Record<string, number>> = { d: 10, x: 16, X: 16, o: 8, b: 2 };
const STEPS_PER_CLAUSE = 20;
const USUAL_PRECISION = 6;
const MOST_PRECISION = 255;
const NAMED_DOUBLES = ['NaN', 'Infinity', '-Infinity'];
const SUPERSCRIPTS = '⁰¹²³⁴⁵⁶⁷⁸⁹';

/** The exact size of a finite double times 10^places, with a half rounded to even. `toFixed` would round it up. */
function scaled(value: number, places: number, meter: Meter): string {
  const bits = new BigUint64Array(Float64Array.of(Math.abs(value)).buffer)[0] ?? 0n;
  const biased = bits >> 52n;
  const exponent = (biased || 1n) - 1075n;
  meter.spend(STEPS_PER_CLAUSE + Math.abs(places) + Math.abs(Number(exponent)) / 4);
  const power = (base: bigint, count: bigint): bigint => (count > 0n ? base ** count : 1n);
  const mantissa = BigInt.asUintN(52, bits) + (biased ? 2n ** 52n : 0n);
  const above = mantissa * power(2n, exponent) * power(10n, BigInt(places));
  const below = power(2n, -exponent) * power(10n, BigInt(-places));
  const whole = above / below;
  return String(2n * (above % below) + (whole % 2n) > below ? whole + 1n : whole);
}

const signOf = (value: number): string => (value < 0 ? '-' : '');

function fixed(value: number, places: number, separator: string, meter: Meter): string {
  const digits = scaled(value, places, meter).padStart(places + 1, '0');
  const whole = digits.slice(0, digits.length - places);
  const grouped = Array.from(whole, (digit, at) =>
    at > 0 && (whole.length - at) % 3 === 0 ? separator + digit : digit,
  );
  return signOf(value) + grouped.join('') + (places > 0 ? `.${digits.slice(whole.length)}` : '');
}

function scientific(value: number, meter: Meter): string {
  const exponent = Number(value.toExponential(USUAL_PRECISION).split('e')[1]);
  const digits = scaled(value, USUAL_PRECISION - exponent, meter).padEnd(USUAL_PRECISION + 1, '0');
  const raised = String(Math.abs(exponent))
    .padStart(2, '0')
    .replace(/\d/g, (digit) => SUPERSCRIPTS.charAt(Number(digit)));
  return `${signOf(value)}${digits.charAt(0)}.${digits.slice(1)}×10${exponent < 0 ? '⁻' : ''}${raised}`;
}

/** What is written as the precision of `%e` is its width. */
function printDouble(verb: 'e' | 'f', precision: number, value: number, meter: Meter): string {
  if (precision > MOST_PRECISION) fail(`format() takes a precision of at most ${MOST_PRECISION}`);
  const width = verb === 'e' ? precision : 0;
  if (!Number.isFinite(value)) return String(value).replace('Infinity', '∞').padStart(width);
  return verb === 'f' ? fixed(value, precision, ',', meter) : scientific(value, meter).padStart(width);
}

/** Inside a list or a map, a value is printed much as it would be written. */
function printItem(value: Val, meter: Meter, depth: number): string {
  meter.visit(depth);
  const text =
    printText(value, meter, depth) ?? fail(`format() can't print ${celKindOf(value)} in a list or a map`);
  if (typeof value === 'string') return goQuoted(text, meter);
  if (!isBox(value)) return text;
  if (value.kind === 'double')
    return Number.isFinite(value.value) ? fixed(value.value, USUAL_PRECISION, '', meter) : `"${text}"`;
  if (value.kind === 'bytes') return `b${goQuoted(text, meter)}`;
  return value.kind === 'timestamp' || value.kind === 'duration' ? `${value.kind}("${text}")` : text;
}

function printText(value: Val, meter: Meter, depth: number): string | undefined {
  const paid = (text: string): string => {
    meter.spendOnText(text.length);
    return text;
  };
  const item = (one: Val): string => paid(printItem(one, meter, depth + 1));
  if (isCelList(value)) return `[${value.map((one) => item(lift(one))).join(', ')}]`;
  if (isCelMap(value)) {
    const entries = keysOf(value, meter).map((key) => [item(key), item(lift(entryOf(value, key)))] as const);
    meter.spend(entries.length * Math.log2(entries.length + 1));
    entries.sort(([left], [right]) => compare(left, right, meter));
    return `{${entries.map((entry) => entry.join(':')).join(', ')}}`;
  }
  if (!isBox(value)) return typeof value === 'object' && value !== null ? undefined : paid(String(value));
  meter.spend(STEPS_PER_CLAUSE);
  return typeof value.value === 'object' ? undefined : paid(stringOf(value));
}

function printDigits(verb: string, value: Val): string | undefined {
  const number = numberIn(value);
  if (typeof number === 'bigint')
    return RADIXES[verb] === undefined ? undefined : number.toString(RADIXES[verb]);
  if (typeof value === 'boolean') return verb === 'b' ? String(Number(value)) : undefined;
  if (RADIXES[verb] !== 16) return undefined;
  if (typeof value === 'string') return Buffer.from(value).toString('hex');
  return isBox(value) && value.kind === 'bytes'
    ? Buffer.from(value.value, 'latin1').toString('hex')
    : undefined;
}

function printClause(verb: string, precision: number, value: Val, meter: Meter): string | undefined {
  if (verb === 's') return printText(value, meter, 0);
  if (verb === 'e' || verb === 'f') {
    const number =
      typeof value === 'string' && NAMED_DOUBLES.includes(value) ? Number(value) : numberIn(value);
    return typeof number === 'number' ? printDouble(verb, precision, number, meter) : undefined;
  }
  const digits = printDigits(verb, value);
  meter.spendOnText(digits?.length ?? 0);
  return verb === 'X' ? digits?.toUpperCase() : digits;
}

function format(template: string, values: List, meter: Meter): string {
  let next = 0;
  return template.replace(CLAUSE, (clause, precision: string | undefined, verb: string) => {
    meter.spend(STEPS_PER_CLAUSE);
    if (verb === '%') return verb;
    if (next >= values.length) fail(`format() has no value for ${quoteText(clause)}`);
    const value = lift(values[next++]);
    return (
      printClause(verb, Number(precision ?? USUAL_PRECISION), value, meter) ??
      fail(`format() can't print ${celKindOf(value)} with ${quoteText(clause)}`)
    );
  });
}

export const FORMAT: readonly Overload[] = [define('.format', ['string', 'list'], 'string', format)];
