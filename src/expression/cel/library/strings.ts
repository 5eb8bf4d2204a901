import { LONGEST_QUICK_SEARCH } from '../../../util/glob.js';
import { fail, type Meter } from '../meter.js';
import { celKindOf, lift, type List } from '../values.js';
import { countPoints, offsetOf } from '../code-points.js';
import { define, type Overload } from './overload.js';

const STEPS_PER_PART = 3;
/** For the engine's own searches and comparisons. */
const COMPARISONS_PER_STEP = 32;
const NOT_ASCII = /[\u0080-\uffff]/;
const LETTERS = 26;
const CASE_BIT = 0x20;
const SPACE = /\p{White_Space}/u;

function explode(text: string, meter: Meter): string[] {
  meter.spend(text.length);
  return Array.from(text);
}

/** A long part is found by its beginning, and pays for each place where that is. */
function indexOf(text: string, part: string, from: number, meter: Meter): number {
  const head = part.slice(0, LONGEST_QUICK_SEARCH);
  for (let start = from; ;) {
    const found = text.indexOf(head, start);
    meter.spend(1 + ((found < 0 ? text.length : found) - start + part.length) / COMPARISONS_PER_STEP);
    if (found < 0 || head === part || text.startsWith(part, found)) return found;
    meter.spendOnText(part.length);
    start = found + 1;
  }
}

function partsOf(text: string, separator: string, meter: Meter): string[] {
  if (separator === '') return explode(text, meter);
  const parts: string[] = [];
  for (let start = 0; ;) {
    meter.spend(STEPS_PER_PART);
    const end = indexOf(text, separator, start, meter);
    parts.push(text.slice(start, end < 0 ? undefined : end));
    if (end < 0) return parts;
    start = end + separator.length;
  }
}

function substring(text: string, start: bigint, end: bigint | undefined, meter: Meter): string {
  const length = countPoints(text, meter);
  for (const at of [start, end ?? start]) {
    if (at < 0n || at > length) fail(`index ${String(at)} is out of range for ${length} characters`);
  }
  if (end !== undefined && start > end)
    fail(`substring starts at ${String(start)}, after its end at ${String(end)}`);
  const offset = (at: bigint): number => offsetOf(text, Number(at), meter);
  return text.slice(offset(start), end === undefined ? undefined : offset(end));
}

function lastIndexOf(text: string, part: string, from: number | undefined, meter: Meter): number {
  if (indexOf(text, part, 0, meter) < 0) return -1;
  // Searching backwards has no shortcuts: at worst it compares the whole part at every position.
  meter.spend((text.length * part.length) / COMPARISONS_PER_STEP);
  return text.lastIndexOf(part, from);
}

function search(
  method: 'indexOf' | 'lastIndexOf',
  text: string,
  part: string,
  from: bigint | undefined,
  meter: Meter,
): bigint {
  if (from !== undefined && from >= countPoints(text, meter)) return part === '' ? from : -1n;
  const start = from === undefined ? undefined : substring(text, 0n, from, meter).length;
  const found =
    method === 'indexOf' ? indexOf(text, part, start ?? 0, meter) : lastIndexOf(text, part, start, meter);
  return BigInt(found < 0 ? -1 : countPoints(text.slice(0, found), meter));
}

/** At most `limit` parts, the last of which holds the rest; all of them if it is negative. */
function split(text: string, separator: string, limit: bigint, meter: Meter): string[] {
  if (limit === 0n) return [];
  const parts = partsOf(text, separator, meter);
  if (limit < 0n || limit >= parts.length) return parts;
  const rest = parts.splice(Number(limit) - 1);
  return [...parts, rest.join(separator)];
}

function replace(text: string, old: string, replacement: string, limit: bigint, meter: Meter): string {
  const parts = old === '' ? ['', ...explode(text, meter), ''] : partsOf(text, old, meter);
  const count = limit < 0n || limit >= parts.length ? parts.length - 1 : Number(limit);
  meter.spendOnText(count * replacement.length);
  return [parts.slice(0, count + 1).join(replacement), ...parts.slice(count + 1)].join(old);
}

function join(list: List, separator: string, meter: Meter): string {
  meter.spend(list.length);
  const texts = list.map((item) => {
    if (typeof item !== 'string')
      return fail(`join() needs strings, but the list holds ${celKindOf(lift(item))}`);
    meter.spendOnText(item.length + separator.length);
    return item;
  });
  return texts.join(separator);
}

function trim(text: string, meter: Meter): string {
  let start = 0;
  let end = text.length;
  while (start < end && SPACE.test(text.charAt(start))) start++;
  while (start < end && SPACE.test(text.charAt(end - 1))) end--;
  meter.spend(text.length - (end - start));
  return text.slice(start, end);
}

function changeCase(text: string, method: 'toLowerCase' | 'toUpperCase', meter: Meter): string {
  if (!NOT_ASCII.test(text)) return text[method]();
  meter.spendOnText(text.length);
  const first = (method === 'toLowerCase' ? 'A' : 'a').charCodeAt(0);
  const units = Buffer.from(text, 'utf16le');
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    if (unit >= first && unit < first + LETTERS) units[2 * at] = unit ^ CASE_BIT;
  }
  return units.toString('utf16le');
}

export const STRINGS: readonly Overload[] = [
  ...['size', '.size'].map((name) =>
    define(name, ['string'], 'int', (text, meter) => BigInt(countPoints(text, meter))),
  ),
  ...[
    define(
      '.contains',
      ['string', 'string'],
      'bool',
      (text, part, meter) => indexOf(text, part, 0, meter) >= 0,
    ),
    ...(['startsWith', 'endsWith'] as const).map((method) =>
      define(`.${method}`, ['string', 'string'], 'bool', (text, part, meter) => {
        meter.spendOnText(part.length);
        return text[method](part);
      }),
    ),
  ].map((overload) => ({ ...overload, paysForText: true })),
  define('.lowerAscii', ['string'], 'string', (text, meter) => changeCase(text, 'toLowerCase', meter)),
  define('.upperAscii', ['string'], 'string', (text, meter) => changeCase(text, 'toUpperCase', meter)),
  define('.reverse', ['string'], 'string', (text, meter) => explode(text, meter).reverse().join('')),
  define('.trim', ['string'], 'string', trim),
  define('.charAt', ['string', 'int'], 'string', (text, at, meter) => {
    const [first = ''] = substring(text, at, undefined, meter);
    return first;
  }),
  define('.substring', ['string', 'int'], 'string', (text, start, meter) =>
    substring(text, start, undefined, meter),
  ),
  define('.substring', ['string', 'int', 'int'], 'string', substring),
  ...(['indexOf', 'lastIndexOf'] as const).flatMap((method) => [
    define(`.${method}`, ['string', 'string'], 'int', (text, part, meter) =>
      search(method, text, part, undefined, meter),
    ),
    define(`.${method}`, ['string', 'string', 'int'], 'int', (text, part, from, meter) =>
      search(method, text, part, from, meter),
    ),
  ]),
  define('.split', ['string', 'string'], 'list', (text, separator, meter) =>
    split(text, separator, -1n, meter),
  ),
  define('.split', ['string', 'string', 'int'], 'list', split),
  define('.replace', ['string', 'string', 'string'], 'string', (text, old, replacement, meter) =>
    replace(text, old, replacement, -1n, meter),
  ),
  define('.replace', ['string', 'string', 'string', 'int'], 'string', replace),
  define('.join', ['list'], 'string', (list, meter) => join(list, '', meter)),
  define('.join', ['list', 'string'], 'string', join),
];
