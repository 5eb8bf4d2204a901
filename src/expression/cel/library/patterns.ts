import { RE2JS } from 're2js';
import { messageOf } from '../../../model/errors.js';
import { fail, quote, type Meter } from '../meter.js';
import type { Val } from '../values.js';
import { define, type Overload } from './overload.js';

const MAX_PATTERN_LENGTH = 4000;
const MAX_COMPUTED_PATTERN_LENGTH = 1000;
const MAX_EXPANDED_LENGTH = 100_000;
const MOST_CACHED = 64;
const LARGEST_CACHED = 2000;

// A search may run every instruction on every character, but seldom comes near that. Names and images, of which
// an object can have thousands, pay the usual cost; longer text pays closer to the worst.
const SHORT_TEXT = 256;
const SHORT_TEXT_RATE = 1 / 16;
const LONG_TEXT_RATE = 1 / 2;
const STEPS_PER_SEARCH = 10;

const STEPS_PER_COMPILED_INSTRUCTION = 100;
const STEPS_PER_UNICODE_CLASS = 20_000;
const STEPS_PER_FOLDED_RANGE = 200_000;

function compilePattern(pattern: string, longest: number): RE2JS {
  if (pattern.length > longest) fail(`the pattern ${quote(pattern)} is longer than ${longest} characters`);
  try {
    return RE2JS.compile(pattern);
  } catch (error) {
    const reason = messageOf(error).replace(/^error parsing regexp: |: `[^]*$/g, '');
    return fail(`${quote(pattern)} is not an RE2 pattern: ${reason}`);
  }
}

/** An upper bound on a pattern's length with its counted repeats written out. RE2 nests them up to 1,000. */
function expandedLength(pattern: string): number {
  let copies = 1;
  for (const [, least, most] of pattern.matchAll(/\{(\d{1,4})(?:,(\d{1,4})?)?\}/g)) {
    copies = Math.min(1000, copies * Math.max(1, Number(most ?? least)));
  }
  return pattern.length * copies;
}

/** Unicode classes are large tables, and ignoring case in a range visits each of its code points. */
function stepsToParse(pattern: string): number {
  const count = (part: RegExp): number => pattern.match(part)?.length ?? 0;
  const foldedRanges = /\(\?[a-zU]*i/.test(pattern) ? count(/-(?:\\x\{|[\u0100-\uffff])/g) : 0;
  return (
    STEPS_PER_COMPILED_INSTRUCTION * (pattern.length + 1) +
    STEPS_PER_UNICODE_CLASS * count(/\\p/gi) +
    STEPS_PER_FOLDED_RANGE * foldedRanges
  );
}

const cache = new Map<string, RE2JS>();
const paidFor = new WeakMap<Meter, Map<string, RE2JS>>();

/** An evaluation pays once for each pattern that it computes, cached or not: cost must not depend on history. */
function computedPattern(pattern: string, meter: Meter): RE2JS {
  const paid = paidFor.get(meter) ?? new Map<string, RE2JS>();
  let regex = paid.get(pattern);
  if (regex) return regex;
  meter.spend(stepsToParse(pattern.slice(0, MAX_COMPUTED_PATTERN_LENGTH)));
  if (expandedLength(pattern) > MAX_EXPANDED_LENGTH) fail(`the pattern ${quote(pattern)} repeats too much`);
  regex = cache.get(pattern) ?? compilePattern(pattern, MAX_COMPUTED_PATTERN_LENGTH);
  meter.spend(STEPS_PER_COMPILED_INSTRUCTION * regex.programSize());
  if (cache.size >= MOST_CACHED && !cache.has(pattern)) cache.clear();
  if (regex.programSize() <= LARGEST_CACHED) cache.set(pattern, regex);
  paidFor.set(meter, paid.set(pattern, regex));
  return regex;
}

function payForSearch(regex: RE2JS, length: number, meter: Meter): void {
  const short = Math.min(length, SHORT_TEXT);
  meter.spend(
    STEPS_PER_SEARCH + regex.programSize() * (short * SHORT_TEXT_RATE + (length - short) * LONG_TEXT_RATE),
  );
}

function matches(regex: RE2JS, text: string, meter: Meter): boolean {
  payForSearch(regex, text.length, meter);
  return regex.test(text);
}

function findAll(regex: RE2JS, text: string, meter: Meter, limit = -1n): string[] {
  const found: string[] = [];
  const matcher = regex.matcher(text);
  let end = -1;
  while (limit < 0n || found.length < limit) {
    // Each search may scan all that is left, even when its match is short.
    payForSearch(regex, text.length - Math.max(end, 0), meter);
    if (!matcher.find()) break;
    // Go skips an empty match that touches the one before.
    if (matcher.end() > end) found.push(matcher.group() ?? '');
    end = matcher.end();
  }
  return found;
}

const find = (regex: RE2JS, text: string, meter: Meter): string => findAll(regex, text, meter, 1n)[0] ?? '';

/** Builds an overload twice over: for patterns computed during evaluation, and for one compiled in advance. */
function withPatterns(build: (regexOf: typeof computedPattern) => Overload): Overload {
  return {
    ...build(computedPattern),
    withPattern: (pattern) => {
      const regex = compilePattern(pattern, MAX_PATTERN_LENGTH);
      return build(() => regex).run;
    },
  };
}

const searching = (
  name: string,
  result: 'bool' | 'string' | 'list',
  search: (regex: RE2JS, text: string, meter: Meter) => Val,
): Overload => ({
  ...withPatterns((regexOf) =>
    define(name, ['string', 'string'], 'dyn', (text, pattern, meter) =>
      search(regexOf(pattern, meter), text, meter),
    ),
  ),
  result,
});

export const PATTERNS: readonly Overload[] = [
  searching('matches', 'bool', matches),
  searching('.matches', 'bool', matches),
  searching('.find', 'string', find),
  searching('.findAll', 'list', findAll),
  withPatterns((regexOf) =>
    define('.findAll', ['string', 'string', 'int'], 'list', (text, pattern, limit, meter) =>
      findAll(regexOf(pattern, meter), text, meter, limit),
    ),
  ),
];
