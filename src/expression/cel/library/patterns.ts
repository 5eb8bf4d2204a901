import { messageOf } from '../../../util/errors.js';
import {
  computedRegex,
  Regex,
  STEPS_PER_COMPILED_INSTRUCTION,
  type RegexMatch,
  type WorstCase,
} from '../../regex.js';
import { CelError, fail, quoteText, type Meter } from '../meter.js';
import { NONE, Optional, type Val } from '../values.js';
import { define, type Overload } from './overload.js';

const MAX_PATTERN_LENGTH = 4000;
const MAX_COMPUTED_PATTERN_LENGTH = 1000;
const MAX_EXPANDED_LENGTH = 100_000;

// A search may run every instruction on every character, but seldom comes near that. Names and images, of which
// an object can have thousands, pay the usual cost; longer text pays for the work that it causes, up to about the worst.
const SHORT_TEXT = 256;
const SHORT_TEXT_RATE = 1 / 16;
const LONG_TEXT_RATE = 1 / 2;
const STEPS_PER_SEARCH = 10;
const STEPS_PER_REPLACEMENT = 20;
const GROUPS_PER_SEARCH = 16;

const STEPS_PER_UNICODE_CLASS = 20_000;
const STEPS_PER_FOLDED_RANGE = 200_000;

export class MalformedPatternError extends CelError {}

function compilePattern(pattern: string, longest: number, compile: (source: string) => Regex): Regex {
  if (pattern.length > longest)
    fail(`the pattern ${quoteText(pattern)} is longer than ${longest} characters`);
  try {
    return compile(pattern);
  } catch (error) {
    const reason = messageOf(error).replace(/^error parsing regexp: |: `[^]*$/g, '');
    throw new MalformedPatternError(`${quoteText(pattern)} is not an RE2 pattern: ${reason}`);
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

const paidFor = new WeakMap<Meter, Map<string, Regex>>();

/** An evaluation pays once for each pattern that it computes, cached or not: cost must not depend on history. */
export function computedPattern(pattern: string, meter: Meter): Regex {
  meter.spendOnText(pattern.length);
  const paid = paidFor.get(meter) ?? new Map<string, Regex>();
  let regex = paid.get(pattern);
  if (regex) return regex;
  meter.spend(stepsToParse(pattern.slice(0, MAX_COMPUTED_PATTERN_LENGTH)));
  if (expandedLength(pattern) > MAX_EXPANDED_LENGTH)
    fail(`the pattern ${quoteText(pattern)} repeats too much`);
  regex = compilePattern(pattern, MAX_COMPUTED_PATTERN_LENGTH, computedRegex);
  meter.spend(STEPS_PER_COMPILED_INSTRUCTION * regex.size);
  paidFor.set(meter, paid.set(pattern, regex));
  return regex;
}

const worstCase: WorstCase = (instructions, length) => {
  const short = Math.min(length, SHORT_TEXT);
  return STEPS_PER_SEARCH + instructions * (short * SHORT_TEXT_RATE + (length - short) * LONG_TEXT_RATE);
};

const matches = (regex: Regex, text: string, meter: Meter): boolean => regex.test(text, meter, worstCase);

const atMost = (limit: bigint): number => (limit < 0n ? Infinity : Number(limit));

const findAll = (regex: Regex, text: string, meter: Meter, limit = -1n): string[] =>
  regex.findAll(text, atMost(limit), meter, worstCase, (match) => match.group() ?? '');

/** Finding the groups takes a second search of the match, in which every thread carries all of them. */
function groupsOf(regex: Regex, match: RegexMatch, wanted: readonly number[], meter: Meter): string[] {
  if (wanted.some((group) => group > 0))
    meter.spend(worstCase(regex.size, match.end() - match.start()) * (1 + regex.groups / GROUPS_PER_SEARCH));
  return wanted.map((group) => match.group(group) ?? '');
}

/** The pattern's one group, or the whole match if it has none. An empty group counts as no match. */
function extract(regex: Regex, text: string, limit: number, meter: Meter): string[] {
  const { groups } = regex;
  if (groups > 1)
    fail(`a pattern to extract with has at most one group, not ${groups}; write the others as (?:...)`);
  const found = regex.findAll(text, limit, meter, worstCase, (match) =>
    groupsOf(regex, match, [groups], meter),
  );
  return found.flat().filter((part) => groups === 0 || part !== '');
}

/** Text, and the numbers of the groups that go between it. */
function parseReplacement(replacement: string, groups: number, meter: Meter): (string | number)[] {
  meter.spend(replacement.length);
  return replacement.split(/(\\[^]?)/).map((part, at) => {
    if (at % 2 === 0) return part;
    if (part === '\\\\') return '\\';
    if (/\d/.test(part) && Number(part.slice(1)) <= groups) return Number(part.slice(1));
    return fail(
      `in the replacement ${quoteText(replacement)}, follow a backslash with another, or with a group from 0 to ${Math.min(groups, 9)}`,
    );
  });
}

function replace(regex: Regex, text: string, replacement: string, limit: bigint, meter: Meter): string {
  let parts: (string | number)[] | undefined;
  const changes = regex.findAll(text, atMost(limit), meter, worstCase, (match) => {
    parts ??= parseReplacement(replacement, regex.groups, meter);
    meter.spend(STEPS_PER_REPLACEMENT + parts.length);
    const groups = groupsOf(
      regex,
      match,
      parts.filter((part) => typeof part === 'number'),
      meter,
    ).reverse();
    const pieces = parts.map((part) => (typeof part === 'number' ? (groups.pop() ?? '') : part));
    for (const piece of pieces) meter.spendOnText(piece.length);
    return { start: match.start(), end: match.end(), inserted: pieces.join('') };
  });
  meter.spendOnText(text.length);
  const pieces = changes.map(
    ({ start, inserted }, at) => text.slice(changes[at - 1]?.end ?? 0, start) + inserted,
  );
  return pieces.join('') + text.slice(changes.at(-1)?.end ?? 0);
}

interface Match {
  readonly start: number;
  readonly end: number;
  /** The whole match, and then each group. */
  readonly groups: string[];
  /** The numbers of the groups that have names. */
  readonly named: Readonly<Partial<Record<string, number>>>;
}

/** At most `limit` matches; all of them if it is negative. */
export function matchesWithGroups(pattern: string, text: string, limit: bigint, meter: Meter): Match[] {
  const regex = computedPattern(pattern, meter);
  const numbers = Array.from({ length: regex.groups + 1 }, (_, number) => number);
  return regex.findAll(text, atMost(limit), meter, worstCase, (match) => {
    meter.spend(STEPS_PER_REPLACEMENT + numbers.length);
    const groups = groupsOf(regex, match, numbers, meter);
    return { start: match.start(), end: match.end(), groups, named: regex.namedGroups };
  });
}

const find = (regex: Regex, text: string, meter: Meter): string => findAll(regex, text, meter, 1n)[0] ?? '';

/** Builds an overload twice over: for patterns computed during evaluation, and for one compiled in advance. */
function withPatterns(build: (regexOf: typeof computedPattern) => Overload): Overload {
  return {
    ...build(computedPattern),
    paysForText: true,
    withPattern: (pattern) => {
      const regex = compilePattern(pattern, MAX_PATTERN_LENGTH, (source) => new Regex(source));
      return build(() => regex).run;
    },
  };
}

const searching = (
  name: string,
  result: 'bool' | 'string' | 'list' | 'optional',
  search: (regex: Regex, text: string, meter: Meter) => Val,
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
  searching('regex.extract', 'optional', (regex, text, meter) => {
    const [found] = extract(regex, text, 1, meter);
    return found === undefined ? NONE : new Optional(found);
  }),
  searching('regex.extractAll', 'list', (regex, text, meter) => extract(regex, text, Infinity, meter)),
  withPatterns((regexOf) =>
    define('regex.replace', ['string', 'string', 'string'], 'string', (text, pattern, replacement, meter) =>
      replace(regexOf(pattern, meter), text, replacement, -1n, meter),
    ),
  ),
  withPatterns((regexOf) =>
    define(
      'regex.replace',
      ['string', 'string', 'string', 'int'],
      'string',
      (text, pattern, replacement, limit, meter) =>
        replace(regexOf(pattern, meter), text, replacement, limit, meter),
    ),
  ),
  withPatterns((regexOf) =>
    define('.findAll', ['string', 'string', 'int'], 'list', (text, pattern, limit, meter) =>
      findAll(regexOf(pattern, meter), text, meter, limit),
    ),
  ),
];
