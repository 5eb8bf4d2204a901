import type { Json } from '../../util/json.js';
import { formatQuantity, ONE, parseQuantity, type Quantity } from '../quantity.js';

const DECIMAL_SUFFIXES = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const PARTS = /^[+-]?0*(\d*)(?:\.(\d*))?(.*)$/;
const EXPONENT = /^[eE]([+-]?\d+)$/;
const MILLI: Quantity = ONE / 1000n;
/** Go reads this many digits without arithmetic, and then keeps the text if it looks canonical. */
const MOST_PLAIN_DIGITS = 18;
/** Before `Ki`, and three fewer before each larger suffix. */
const MOST_BINARY_DIGITS = 11;

/** A whole number, with the largest power of 1000 that leaves it whole. */
function inDecimal(amount: Quantity, hasExponent: boolean): string {
  let [digits, position] = [amount, 0];
  while (digits % 1000n === 0n && (hasExponent || position < DECIMAL_SUFFIXES.length - 1)) {
    digits /= 1000n;
    position++;
  }
  const exponent = 3 * position - 9;
  return (
    String(digits) + (hasExponent && exponent !== 0 ? `e${exponent}` : (DECIMAL_SUFFIXES[position] ?? ''))
  );
}

/** As Kubernetes prints an amount that was first written as `example`. */
export function printQuantity(amount: Quantity, example: string): string {
  if (amount === 0n) return '0';
  const isBinary =
    example.endsWith('i') && amount % ONE === 0n && (amount < 0n ? -amount : amount) >= 1024n * ONE;
  return isBinary ? formatQuantity(amount, true) : inDecimal(amount, /[eE][+-]?\d/.test(example));
}

/** For an amount that nobody wrote: in whichever notation is shorter. */
export function printSum(amount: Quantity): string {
  const [binary, decimal] = [printQuantity(amount, '1Ki'), printQuantity(amount, '1')];
  return binary.length < decimal.length ? binary : decimal;
}

function isKeptAsWritten(text: string): boolean {
  const [, whole = '', fraction = '', suffix = ''] = PARTS.exec(text) ?? [];
  if (whole === '') return false;
  if (suffix.endsWith('i')) {
    const mostDigits = MOST_BINARY_DIGITS - 3 * 'KMGTPE'.indexOf(suffix.charAt(0));
    return fraction === '' && whole.length <= mostDigits && Number(whole) % 8 !== 0;
  }
  const digits = whole + fraction;
  const power = Number(EXPONENT.exec(suffix)?.[1] ?? 3 * DECIMAL_SUFFIXES.indexOf(suffix) - 9);
  const scale = power - fraction.length;
  return digits.length <= MOST_PLAIN_DIGITS && scale >= -9 && scale % 3 === 0 && !digits.endsWith('000');
}

/** `0.5` is `500m`, and `1024Mi` is `1Gi`. Requests and limits are also rounded up to a thousandth. */
export function canonicalQuantity(value: Json, isRounded: boolean): Json {
  const text = typeof value === 'number' ? String(value) : typeof value === 'string' ? value.trim() : '';
  const amount = parseQuantity(text);
  if (amount === undefined) return value;
  const rest = isRounded ? amount % MILLI : 0n;
  if (rest !== 0n) return printQuantity(amount - rest + (amount < 0n ? -MILLI : MILLI), text);
  return isKeptAsWritten(text) ? text : printQuantity(amount, text);
}
