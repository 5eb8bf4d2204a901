import { formatQuantity } from '../../../k8s/quantity.js';
import { fail, quoteText } from '../meter.js';
import { typeNameOf } from '../type-names.js';
import { Box, double, int, celKindOf, uint, type AnyBox } from '../values.js';
import { define, defineParser, type Overload } from './overload.js';
import { formatDuration, formatTimestamp } from './time.js';

// The bound on digits keeps BigInt from parsing a megabyte.
const INTEGER = /^[+-]?\d{1,100}$/;
const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const INFINITY = /^[+-]?inf(?:inity)?$/i;
const TRUE = ['1', 't', 'T', 'true', 'True', 'TRUE'];
const FALSE = ['0', 'f', 'F', 'false', 'False', 'FALSE'];

const refuse = (text: string, kind: string): never => fail(`can't convert ${quoteText(text)} to ${kind}`);

const parseInteger = (text: string, kind: string): bigint =>
  INTEGER.test(text) ? BigInt(text) : refuse(text, kind);

function parseDouble(text: string): number {
  if (INFINITY.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  if (text.toLowerCase() === 'nan') return NaN;
  return DECIMAL.test(text) && Number.isFinite(Number(text)) ? Number(text) : refuse(text, 'double');
}

const truncate = (value: number): bigint =>
  Number.isFinite(value) && value > -(2 ** 63) ? BigInt(Math.trunc(value)) : fail('integer overflow');

/** Go's `%g`. */
function formatDouble(value: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? 'NaN' : value > 0 ? '+Inf' : '-Inf';
  if (value === 0) return Object.is(value, -0) ? '-0' : '0';
  if (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e6) return String(value);
  return value.toExponential().replace(/e([+-])(\d)$/, 'e$10$2');
}

function shortestQuantity(amount: bigint): string {
  const decimal = formatQuantity(amount);
  const binary = formatQuantity(amount, true);
  return binary.length < decimal.replace(/0+$/, '0').length ? binary : decimal;
}

export function textOf(box: AnyBox): string {
  switch (box.kind) {
    case 'double':
      return formatDouble(box.value);
    case 'quantity':
      return box.text ?? shortestQuantity(box.value);
    case 'semver':
      return box.text ?? box.value;
    case 'timestamp':
      return formatTimestamp(box.value);
    case 'duration':
      return formatDuration(box.value);
    case 'bytes': {
      const bytes = Buffer.from(box.value, 'latin1');
      const text = bytes.toString();
      return bytes.equals(Buffer.from(text)) ? text : fail('these bytes are not UTF-8');
    }
    default:
      return typeof box.value === 'object' ? box.kind : String(box.value);
  }
}

/** What `string()` gives: unlike JSON, it shows a timestamp in the zone that it was written in. */
export const stringOf = (box: AnyBox): string =>
  box.kind === 'timestamp' ? formatTimestamp(box.value, box.text) : textOf(box);

const SELF_CONVERTING = [
  'int',
  'uint',
  'double',
  'string',
  'bool',
  'bytes',
  'timestamp',
  'duration',
] as const;
const PRINTABLE = ['double', 'uint', 'bytes', 'timestamp', 'duration', 'ip', 'cidr'] as const;
const STEPS_PER_PRINT = 10;

export const CONVERSIONS: readonly Overload[] = [
  ...SELF_CONVERTING.map((kind) => define(kind, [kind], kind, (value) => value)),
  define('dyn', ['dyn'], 'dyn', (value) => value),
  define('type', ['dyn'], 'type', (value) => new Box('type', typeNameOf(celKindOf(value)))),

  defineParser('int', 'int', (text) => int(parseInteger(text, 'int'))),
  define('int', ['double'], 'int', ({ value }) => int(truncate(value))),
  define('int', ['uint'], 'int', ({ value }) => int(value)),
  defineParser('uint', 'uint', (text) => uint(parseInteger(text, 'uint'))),
  define('uint', ['double'], 'uint', ({ value }) => uint(value < 0 ? -1n : truncate(value))),
  define('uint', ['int'], 'uint', uint),
  defineParser('double', 'double', (text) => double(parseDouble(text))),
  define('double', ['int'], 'double', (value) => double(Number(value))),
  define('double', ['uint'], 'double', ({ value }) => double(Number(value))),
  defineParser(
    'bool',
    'bool',
    (text) => TRUE.includes(text) || (!FALSE.includes(text) && refuse(text, 'bool')),
  ),
  define('bytes', ['string'], 'bytes', (text, meter) => {
    meter.spend(STEPS_PER_PRINT);
    return new Box('bytes', Buffer.from(text).toString('latin1'));
  }),

  define('string', ['int'], 'string', (value) => String(value)),
  define('string', ['bool'], 'string', (value) => String(value)),
  ...PRINTABLE.map((kind) =>
    define('string', [kind], 'string', (box, meter) => {
      meter.spend(STEPS_PER_PRINT);
      if (box.kind === 'bytes') meter.spendOnText(box.value.length);
      return stringOf(box);
    }),
  ),
];
