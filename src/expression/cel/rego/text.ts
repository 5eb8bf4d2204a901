import { RE2JS } from 're2js';
import { countPoints, offsetOf } from '../code-points.js';
import { define, type Overload } from '../library/overload.js';
import { computedPattern, MalformedPatternError, matchesWithGroups } from '../library/patterns.js';
import type { Meter } from '../meter.js';
import { entryOf, keysOf, type CelMap, type List } from '../values.js';
import { definePartial } from './define.js';
import { sprintf } from './sprintf.js';

function trimmed(text: string, cutset: string, sides: { left?: true; right?: true }, meter: Meter): string {
  meter.spend(text.length + cutset.length);
  const [points, cut] = [Array.from(text), new Set(cutset)];
  const isKept = (point: string): boolean => !cut.has(point);
  const start = sides.left ? points.findIndex(isKept) : 0;
  return start < 0
    ? ''
    : points.slice(start, sides.right ? points.findLastIndex(isKept) + 1 : undefined).join('');
}

function substring(text: string, start: bigint, length: bigint, meter: Meter): string | undefined {
  if (start < 0n) return undefined;
  const points = countPoints(text, meter);
  const offset = (at: bigint): number => offsetOf(text, Math.min(Number(at), points), meter);
  return text.slice(offset(start), length < 0n ? undefined : offset(start + length));
}

/** Go changes each character by itself, and only into one other. */
const changingCase =
  (method: 'toLowerCase' | 'toUpperCase') =>
  (text: string, meter: Meter): string =>
    text.replace(/([\0-\x7f]+)|[^]/gu, (part, ascii: string | undefined) => {
      meter.spend(1);
      const changed = part === 'İ' && method === 'toLowerCase' ? 'i' : part[method]();
      return ascii !== undefined || changed.length === part.length ? changed : part;
    });

/** Each place is tried once, with the keys in order. */
function replaceEach(pairs: CelMap, text: string, meter: Meter): string | undefined {
  const keys = keysOf(pairs, meter).map(String).sort();
  const values = keys.map((key) => entryOf(pairs, key));
  if (!values.every((value) => typeof value === 'string')) return undefined;
  let result = '';
  for (let at = 0; at < text.length;) {
    meter.spendOnText(8 + keys.join('').length);
    const found = keys.findIndex((key) => key !== '' && text.startsWith(key, at));
    const part = values[found] ?? text.charAt(at);
    meter.spendOnText(part.length);
    result += part;
    at += keys[found]?.length ?? 1;
  }
  return result;
}

/** In characters, and with those that overlap. */
function positionsOf(text: string, part: string, meter: Meter): List | undefined {
  if (part === '') return undefined;
  meter.spend(text.length);
  meter.spendOnText(text.length * part.length);
  let offset = 0;
  return Array.from(text).flatMap((point, at) => {
    const isThere = text.startsWith(part, offset);
    offset += point.length;
    return isThere ? at : [];
  });
}

const inClass = (text: string): string => text.replace(/[\\^[\]]/g, '\\$&');

/** The regular expression for a glob of `glob.match`. `delimiters` is what a single star stops at. */
function globAsRegex(glob: string, delimiters: List | null, meter: Meter): string | undefined {
  meter.spend(glob.length);
  const stops = delimiters?.length === 0 ? ['.'] : (delimiters ?? []);
  if (!stops.every((stop) => typeof stop === 'string' && Array.from(stop).length === 1)) return undefined;
  const one =
    stops.length === 0
      ? '.'
      : `[^${stops.map((stop) => RE2JS.quote(stop as string).replace('-', '\\-')).join('')}]`;
  meter.spendOnText(glob.length * one.length);
  let open = 0;
  const source = glob.replace(
    /\\(.)|\[(!?)([^\]]+)\]|\*\*|./gsu,
    (token, escaped?: string, not?: string, members?: string) => {
      if (members !== undefined) return `[${not ? '^' : ''}${inClass(members)}]`;
      if (token === '**') return '.*';
      if (token === '*' || token === '?') return token === '*' ? `${one}*` : one;
      if (token === '[') open = NaN;
      if (token === '{') return (open++, '(?:');
      if (token === '}' && open > 0) return (open--, ')');
      return token === ',' && open > 0 ? '|' : RE2JS.quote(escaped ?? token);
    },
  );
  return open === 0 ? `(?s)^${source}$` : undefined;
}

/** The regular expression for a template of `regex.template_match`: only what is between its marks is a pattern. */
function templateAsRegex(template: string, open: string, close: string, meter: Meter): string | undefined {
  meter.spend(template.length);
  if (![open, close].every((mark) => Buffer.byteLength(mark) === 1)) return undefined;
  let [source, pattern, depth] = ['', '', 0];
  for (const char of template) {
    const before = depth;
    depth += char === open ? 1 : char === close ? -1 : 0;
    if (depth < 0) return undefined;
    if (before > 0 && depth > 0) pattern += char;
    else if (before > 0) {
      if (!isPattern(pattern, meter)) return undefined;
      [source, pattern] = [`${source}(${pattern})`, ''];
    } else if (depth === 0) source += RE2JS.quote(char);
  }
  return depth === 0 ? `^${source}$` : undefined;
}

function isPattern(pattern: string, meter: Meter): boolean {
  try {
    return Boolean(computedPattern(pattern, meter));
  } catch (error) {
    // One that is only too long for us is valid in OPA, so that must stay an error.
    if (error instanceof MalformedPatternError) return false;
    throw error;
  }
}

function splitAt(pattern: string, text: string, meter: Meter): string[] {
  if (text === '') return pattern === '' ? [] : [''];
  const matches = matchesWithGroups(pattern, text, -1n, meter);
  const parts = matches.flatMap(({ start, end }, at) =>
    end === 0 ? [] : text.slice(matches[at - 1]?.end ?? 0, start),
  );
  const last = matches.at(-1);
  return last?.start === text.length ? parts : [...parts, text.slice(last?.end ?? 0)];
}

function replaceAt(text: string, pattern: string, template: string, meter: Meter): string {
  const matches = matchesWithGroups(pattern, text, -1n, meter);
  const pieces = matches.map(({ start, groups, named }, at) => {
    meter.spend(template.length);
    const inserted = template.replace(/\$(?:\$|\{(\w+)\}|(\w+))/g, (_, braced?: string, bare?: string) => {
      const name = braced ?? bare;
      const group =
        name === undefined ? '$' : (groups[/^\d+$/.test(name) ? Number(name) : (named[name] ?? -1)] ?? '');
      meter.spendOnText(group.length);
      return group;
    });
    return text.slice(matches[at - 1]?.end ?? 0, start) + inserted;
  });
  return pieces.join('') + text.slice(matches.at(-1)?.end ?? 0);
}

const SIDES = {
  trim: { left: true, right: true },
  trim_left: { left: true },
  trim_right: { right: true },
} as const;

export const REGO_TEXT: readonly Overload[] = [
  define('rego.sprintf', ['string', 'list'], 'string', sprintf),
  define('rego.lower', ['string'], 'string', changingCase('toLowerCase')),
  define('rego.upper', ['string'], 'string', changingCase('toUpperCase')),
  ...Object.entries(SIDES).map(([name, sides]) =>
    define(`rego.${name}`, ['string', 'string'], 'string', (text, cutset, meter) =>
      trimmed(text, cutset, sides, meter),
    ),
  ),
  define('rego.trim_prefix', ['string', 'string'], 'string', (text, prefix) =>
    text.startsWith(prefix) ? text.slice(prefix.length) : text,
  ),
  define('rego.trim_suffix', ['string', 'string'], 'string', (text, suffix) =>
    text.endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text,
  ),
  definePartial('substring', ['string', 'int', 'int'], substring),
  definePartial('indexof_n', ['string', 'string'], positionsOf),
  define('rego.glob_quote_meta', ['string'], 'string', (text, meter) => {
    meter.spend(text.length);
    return text.replace(/[*?\\[\]{}]/g, '\\$&');
  }),
  definePartial('strings_replace_n', ['map', 'string'], replaceEach),
  definePartial('glob_as_regex', ['string', 'list'], globAsRegex),
  definePartial('glob_as_regex', ['string', 'null_type'], globAsRegex),
  definePartial('template_as_regex', ['string', 'string', 'string'], templateAsRegex),
  define('rego.regex_is_valid', ['string'], 'bool', isPattern),
  define('rego.regex_split', ['string', 'string'], 'list', splitAt),
  define('rego.regex_replace', ['string', 'string', 'string'], 'string', replaceAt),
  define(
    'rego.regex_find_all_string_submatch_n',
    ['string', 'string', 'int'],
    'list',
    (pattern, text, limit, meter) =>
      matchesWithGroups(pattern, text, limit, meter).map(({ groups }) => groups),
  ),
];
