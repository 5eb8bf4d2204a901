// Go's Sprintf, over values as OPA hands them to it: numbers as they are, and anything else as its text in Rego.
import { textOf } from '../library/conversions.js';
import { goQuoted } from '../library/encodings.js';
import type { Meter } from '../meter.js';
import { double, isBox, isCelList, isCelMap, lift, numberIn, type List, type Val } from '../values.js';
import { isRegoSet, sortedEntries } from './order.js';

type Operand = string | bigint | number;

/** Flags, width, precision, the operand's position, and the verb. */
export const FORMAT_VERB = /%([-+# 0]*)(\d{0,3})(?:\.(\d{0,2}))?(?:\[(\d+)\])?(.?)/gsu;

function written(value: Val, meter: Meter, depth = 0): string {
  meter.visit(depth);
  const inner = (item: Val): string => written(item, meter, depth + 1);
  if (typeof value === 'string') return goQuoted(value, meter);
  if (isCelList(value)) {
    const items = value.map((item) => inner(lift(item))).join(', ');
    return isRegoSet(value) ? (items ? `{${items}}` : 'set()') : `[${items}]`;
  }
  if (isCelMap(value)) {
    const fields = sortedEntries(value, meter).map(([key, field]) => `${inner(key)}: ${inner(field)}`);
    return `{${fields.join(', ')}}`;
  }
  return isBox(value) || typeof value === 'object' ? String(numberIn(value) ?? null) : String(value);
}

const operandOf = (value: Val, meter: Meter): Operand =>
  typeof value === 'string' ? value : (numberIn(value) ?? written(value, meter));

const plain = (operand: Operand): string =>
  typeof operand === 'number' ? textOf(double(operand)) : String(operand);

const goTypeOf = (operand: Operand): string =>
  typeof operand === 'string' ? 'string' : typeof operand === 'bigint' ? 'int' : 'float64';

const BASES: Partial<Record<string, number>> = { v: 10, d: 10, x: 16, X: 16, o: 8, b: 2 };

/** Go rounds a half to the even digit, and `toFixed` away from zero. */
const fixed = (value: number, digits: number): string =>
  value.toLocaleString('en', {
    useGrouping: false,
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
    ...{ roundingMode: (value * 2 ** (digits + 1)) % 2 === 1 ? 'halfEven' : 'halfExpand' },
  });

interface Layout {
  readonly flags: string;
  readonly width: number;
  readonly precision: number | undefined;
}

function padded(text: string, { flags, width }: Layout, sign = ''): string {
  const room = width === 0 ? 0 : Math.max(0, width - Array.from(sign + text).length);
  if (flags.includes('-')) return sign + text + ' '.repeat(room);
  return flags.includes('0') ? sign + '0'.repeat(room) + text : ' '.repeat(room) + sign + text;
}

function numberAs(verb: string, value: bigint | number, layout: Layout): string | undefined {
  const { flags, precision } = layout;
  const sign = value < 0 ? '-' : (['+', ' '].find((flag) => flags.includes(flag)) ?? '');
  const size = value < 0 ? -value : value;
  if (typeof size === 'number') {
    if (verb === 'f') return padded(fixed(size, Math.min(precision ?? 6, 20)), layout, sign);
    return verb === 'v' || verb === 'g' ? padded(plain(size), layout, sign) : undefined;
  }
  const base = BASES[verb];
  const spaced = precision === undefined ? layout : { ...layout, flags: flags.replaceAll('0', '') };
  return base === undefined
    ? undefined
    : padded(size.toString(base).padStart(precision ?? 0, '0'), spaced, sign);
}

/** Undefined if the verb is not for the operand's type. */
function converted(operand: Operand, verb: string, layout: Layout, meter: Meter): string | undefined {
  if (verb === 'T') return padded(goTypeOf(operand), layout);
  if (typeof operand !== 'string') return numberAs(verb, operand, layout);
  const text =
    layout.precision === undefined ? operand : Array.from(operand).slice(0, layout.precision).join('');
  if (verb === 'q' || (verb === 'v' && layout.flags.includes('#')))
    return padded(goQuoted(text, meter), layout);
  if (verb === 'x' || verb === 'X') return padded(Buffer.from(text).toString('hex'), layout);
  return verb === 's' || verb === 'v' ? padded(text, layout) : undefined;
}

function formatted(operand: Operand, verb: string, layout: Layout, meter: Meter): string {
  const text = converted(operand, verb, layout, meter);
  if (text !== undefined) return verb === 'X' ? text.toUpperCase() : text;
  return `%!${verb}(${goTypeOf(operand)}=${converted(operand, 'v', layout, meter) ?? ''})`;
}

export function sprintf(format: string, values: List, meter: Meter): string {
  const operands = values.map((value) => operandOf(lift(value), meter));
  let next = 0;
  const text = format.replace(
    FORMAT_VERB,
    (
      _,
      flags: string,
      width: string,
      precision: string | undefined,
      position: string | undefined,
      verb: string,
    ) => {
      if (verb === '%' || verb === '') return verb || '%!(NOVERB)';
      if (position !== undefined) next = Number(position) - 1;
      const operand = operands[next++];
      if (operand === undefined) return `%!${verb}(${position === undefined ? 'MISSING' : 'BADINDEX'})`;
      const layout = {
        // To `%v` a plus means the names of fields, and no sign.
        flags: verb === 'v' ? flags.replaceAll('+', '') : flags,
        width: Number(width),
        precision: precision === undefined ? undefined : Number(precision),
      };
      const result = formatted(operand, verb, layout, meter);
      meter.spendOnText(result.length);
      return result;
    },
  );
  const extra = format.includes('%[')
    ? ''
    : operands
        .slice(next)
        .map((operand) => `${goTypeOf(operand)}=${plain(operand)}`)
        .join(', ');
  meter.spendOnText(extra.length);
  return extra ? `${text}%!(EXTRA ${extra})` : text;
}
