import { fail, MAX_STEPS, type Meter } from '../meter.js';
import { kindOf, lift, type List } from '../values.js';
import { define, type Overload } from './overload.js';

const STEPS_PER_PART = 4;
const SURROGATE = /[\ud800-\udfff]/;
const NOT_ASCII = /[\u0080-\uffff]/;
const SPACE = /\p{White_Space}/u;

/** CEL counts code points. Most text has one to a UTF-16 unit, and can stand for its own list of them. */
function pointsOf(text: string, meter: Meter): string | string[] {
  return SURROGATE.test(text) ? explode(text, meter) : text;
}

function explode(text: string, meter: Meter): string[] {
  meter.spend(text.length);
  return Array.from(text);
}

/** Up to this length, V8 finds a part in linear time. */
const LONGEST_QUICK_PART = 250;

function payForSearch(text: string, part: string, meter: Meter): void {
  if (part.length > LONGEST_QUICK_PART)
    meter.spendOnText(Math.max(0, text.length - part.length) * part.length);
}

function partsOf(text: string, separator: string, meter: Meter): string[] {
  if (separator === '') return explode(text, meter);
  payForSearch(text, separator, meter);
  // More parts than this can't be paid for.
  const parts = text.split(separator, MAX_STEPS / STEPS_PER_PART + 1);
  meter.spend(STEPS_PER_PART * parts.length);
  return parts;
}

function substring(text: string, start: bigint, end: bigint | undefined, meter: Meter): string {
  const points = pointsOf(text, meter);
  for (const at of [start, end ?? start]) {
    if (at < 0n || at > points.length)
      fail(`index ${String(at)} is out of range for ${points.length} characters`);
  }
  if (end !== undefined && start > end)
    fail(`substring starts at ${String(start)}, after its end at ${String(end)}`);
  const part = points.slice(Number(start), Number(end ?? points.length));
  return typeof part === 'string' ? part : part.join('');
}

function search(
  method: 'indexOf' | 'lastIndexOf',
  text: string,
  part: string,
  from: bigint | undefined,
  meter: Meter,
): bigint {
  const start = from === undefined ? undefined : substring(text, 0n, from, meter).length;
  // Searching backwards has no shortcuts: at worst it compares the whole part at every position.
  if (method === 'lastIndexOf') meter.spendOnText(text.length * part.length);
  else payForSearch(text, part, meter);
  const found = text[method](part, start);
  return BigInt(found < 0 ? -1 : pointsOf(text.slice(0, found), meter).length);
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
      return fail(`join() needs strings, but the list holds ${kindOf(lift(item))}`);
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
  meter.spend(text.length);
  return text.replace(/[A-Za-z]+/g, (letters) => letters[method]());
}

export const STRINGS: readonly Overload[] = [
  ...['size', '.size'].map((name) =>
    define(name, ['string'], 'int', (text, meter) => BigInt(pointsOf(text, meter).length)),
  ),
  define('.contains', ['string', 'string'], 'bool', (text, part, meter) => {
    payForSearch(text, part, meter);
    return text.includes(part);
  }),
  define('.startsWith', ['string', 'string'], 'bool', (text, part) => text.startsWith(part)),
  define('.endsWith', ['string', 'string'], 'bool', (text, part) => text.endsWith(part)),
  define('.lowerAscii', ['string'], 'string', (text, meter) => changeCase(text, 'toLowerCase', meter)),
  define('.upperAscii', ['string'], 'string', (text, meter) => changeCase(text, 'toUpperCase', meter)),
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
