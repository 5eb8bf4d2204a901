import type { Value } from '../util/json.js';
import type { ReadStep } from './field-set.js';

/** An exact amount in billionths, the finest unit that Kubernetes keeps. */
export type Quantity = bigint;

export const ONE: Quantity = 1_000_000_000n;

const SYNTAX = /^([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?\d+))?$/;
const WHOLE_NUMBER = /^\d+$/;
const DECIMAL_EXPONENTS: Record<string, number> = {
  n: -9,
  u: -6,
  m: -3,
  k: 3,
  M: 6,
  G: 9,
  T: 12,
  P: 15,
  E: 18,
};
const BINARY_SUFFIXES = ['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];

// Both keep `1e999999999` and a megabyte of digits from costing seconds. Every double fits inside them.
const MAX_LENGTH = 400;
const MAX_EXPONENT = 1000;

/** Reads a number or a quantity such as `1.5Gi`. Like Kubernetes, it rounds away from zero to a billionth. */
export function parseQuantity(value: Value): Quantity | undefined {
  if (typeof value === 'number')
    return Number.isInteger(value) ? BigInt(value) * ONE : parseQuantity(String(value));
  if (typeof value !== 'string' || value.length > MAX_LENGTH) return undefined;
  if (WHOLE_NUMBER.test(value)) return BigInt(value) * ONE;
  const [, sign, whole = '', fraction = '', binary, decimal, exponent] = SYNTAX.exec(value) ?? [];
  if (whole === '' && fraction === '') return undefined;

  const power = decimal ? (DECIMAL_EXPONENTS[decimal] ?? 0) : Number(exponent ?? 0);
  const shift = Math.max(-MAX_EXPONENT, Math.min(MAX_EXPONENT, power)) + 9 - fraction.length;
  const digits = BigInt(whole + fraction) << BigInt(binary ? 10 * (BINARY_SUFFIXES.indexOf(binary) + 1) : 0);
  const scale = 10n ** BigInt(Math.abs(shift));
  const amount = shift >= 0 ? digits * scale : (digits + scale - 1n) / scale;
  return sign === '-' ? -amount : amount;
}

/** Prints a plain decimal, or with `binary`, the largest of Ki to Ei that divides the amount. */
export function formatQuantity(amount: Quantity, binary = false): string {
  if (amount < 0n) return `-${formatQuantity(-amount, binary)}`;
  if (binary && amount > 0n) {
    const unit = (position: number): Quantity => ONE << BigInt(10 * (position + 1));
    const position = BINARY_SUFFIXES.findLastIndex((_, at) => amount % unit(at) === 0n);
    if (position >= 0) return `${String(amount / unit(position))}${BINARY_SUFFIXES[position] ?? ''}`;
  }
  if (amount % ONE === 0n) return String(amount / ONE);
  return `${String(amount / ONE)}.${String(amount % ONE)
    .padStart(9, '0')
    .replace(/0+$/, '')}`;
}

/** Prints amounts in the units of `example`, so that they can be compared with it at a glance. */
export function formatLike(example: Value): (amount: Quantity) => string {
  const [, , , , binary, suffix] = (typeof example === 'string' && SYNTAX.exec(example)) || [];
  if (!suffix) return (amount) => formatQuantity(amount, binary !== undefined);
  const unit = 10n ** BigInt(9 + (DECIMAL_EXPONENTS[suffix] ?? 0));
  return (amount) => (amount === 0n ? '0' : formatQuantity((amount * ONE) / unit) + suffix);
}

/**
 * Prints every amount in the one unit of `example`, for a person to compare. What takes more than three decimals there
 * is rounded up, so that a total over a maximum never reads as within it.
 */
export function roundLike(example: Value): (amount: Quantity) => { text: string; isExact: boolean } {
  const [, , , , binary, decimal] = (typeof example === 'string' && SYNTAX.exec(example)) || [];
  const suffix = binary ?? decimal ?? '';
  const unit = parseQuantity(`1${suffix}`) ?? ONE;
  return (amount) => {
    if (!suffix || amount === 0n) return { text: formatQuantity(amount), isExact: true };
    const isExact = (amount * 1000n) % unit === 0n;
    // A small amount gets more decimals, or 1Mi would read as 0.01Gi.
    let parts = isExact ? 1000n : 100n;
    while (!isExact && amount * parts < 10n * unit && parts < ONE) parts *= 10n;
    const rounded = (amount * parts + unit - 1n) / unit;
    return {
      text: formatQuantity((rounded * ONE) / parts) + suffix,
      isExact: (amount * parts) % unit === 0n,
    };
  };
}

const QUANTITY_FIELDS = [
  /(^|\/)resources\/(requests|limits)\/[^/]+$/,
  /^(spec|status)\/(hard|used|capacity|allocatable)\/[^/]+$/,
  /(^|\/)(spec\/overhead|overhead\/podFixed|allocatedResources)\/[^/]+$/,
  /^spec\/limits\/\*\/(max|min|default|defaultRequest|maxLimitRequestRatio)\/[^/]+$/,
  /\/(emptyDir\/sizeLimit|resourceFieldRef\/divisor|(target|current)\/(value|averageValue))$/,
];

/** Whether a field holds a quantity, told by its path so that it holds for the pod specs in custom resources too. */
export function isQuantityField(steps: readonly ReadStep[]): boolean {
  const path = steps.map((step) => (typeof step === 'string' ? step.replaceAll('/', '~') : '*')).join('/');
  return QUANTITY_FIELDS.some((pattern) => pattern.test(path));
}

/** For gauges and charts; may lose precision. */
export const quantityToNumber = (amount: Quantity): number => Number(amount) / 1e9;

/** Of those that are given. */
export const lesserOf = <Left extends Quantity | undefined>(
  left: Left,
  right: Quantity | undefined,
): Left | Quantity => (right !== undefined && (left === undefined || right < left) ? right : left);
