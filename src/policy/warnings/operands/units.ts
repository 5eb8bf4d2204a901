import { formatQuantity, isQuantityField, ONE, parseQuantity } from '../../../k8s/quantity.js';
import type { Json } from '../../../util/json.js';
import { quote, toText } from '../../../util/text.js';
import type { Comparison } from '../outline/comparison.js';
import type { Field } from '../outline/fields.js';
import { isTextTest } from './types.js';

const BYTES = /^((requests|limits)\.)?(memory|storage|ephemeral-storage|hugepages-.*|sizeLimit)$/;
const CPUS = /^((requests|limits)\.)?cpu$/;

/** No container runs in fewer bytes, while 0 and 1 are ways to ask whether there are any. */
const FEWEST_BYTES = 100_000n * ONE;
/** Few machines have this many cores, and many containers ask for this many thousandths. */
const MOST_CORES = 200n * ONE;

const numberIn = (written: string): string => /^[\d.]*/.exec(written)?.[0] ?? '';

function aboutBytes(written: string, amount: bigint): string | undefined {
  const number = numberIn(written);
  if (amount <= ONE && written === number && amount % ONE === 0n) return undefined;
  if (
    amount <= 0n ||
    (written !== number && !written.endsWith('m')) ||
    (written === number && amount >= FEWEST_BYTES)
  )
    return undefined;
  const size = `${written} is ${formatQuantity(amount)} bytes`;
  return written === number
    ? `${size}; give it a unit, as in ${number}Mi or ${number}Gi`
    : `${size}, since m means thousandths; write ${number}Mi or ${number}M`;
}

function aboutCpus(written: string, amount: bigint, isOfOnePod: boolean): string | undefined {
  const number = numberIn(written);
  const isTooMany =
    written === number
      ? isOfOnePod && amount >= MOST_CORES && amount % (50n * ONE) === 0n
      : /[MGTPE]i?$|Ki$/.test(written);
  return isTooMany
    ? `${written} is ${formatQuantity(amount)} cores; for thousandths of a core, write ${number}m`
    : undefined;
}

/** An amount whose unit makes it a thousand or a billion times what was meant. */
export function aboutUnit(field: Field, value: Json, comparison: Comparison): string | undefined {
  const { shape, steps, of } = field;
  const amount = parseQuantity(value);
  const name = steps.at(-1);
  if (amount === undefined || isTextTest(comparison) || typeof name !== 'string') return undefined;
  const written = toText(value);
  if (shape.type === 'scalar' && shape.scalar === 'integer' && written.endsWith('m')) {
    const fix = name.endsWith('Seconds')
      ? `for minutes, write ${formatQuantity(amount * 60_000n)}`
      : 'write a whole number';
    return `${quote(value)} is ${formatQuantity(amount)}, since m means thousandths; ${fix}`;
  }
  const isQuantity = shape.type === 'scalar' && shape.scalar === 'quantity';
  if (!(isQuantity || isQuantityField(steps)) || steps.includes('maxLimitRequestRatio')) return undefined;
  if (BYTES.test(name)) return aboutBytes(written, amount);
  const isOfOnePod = comparison.form !== 'sum' && (steps.includes('resources') || of === 'podResources');
  return CPUS.test(name) ? aboutCpus(written, amount, isOfOnePod) : undefined;
}
