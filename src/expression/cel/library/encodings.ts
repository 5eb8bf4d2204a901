import { fail, quoteText, type Meter } from '../meter.js';
import { Box } from '../values.js';
import { define, type Overload } from './overload.js';

const STEPS_PER_CALL = 10;
const STEPS_PER_ESCAPE = 3;

/** The padding may be left off, and line breaks are skipped. */
function decodeBase64(text: string, meter: Meter): Box<'bytes'> {
  const joined = escapeEach(text, /[\r\n]/g, () => '', meter);
  const digits = joined.length % 4 === 0 ? joined.replace(/==?$/, '') : joined;
  if (digits.length % 4 === 1 || /[^A-Za-z\d+/]/.test(digits)) fail(`${quoteText(text)} is not base64`);
  return new Box('bytes', Buffer.from(digits, 'base64').toString('latin1'));
}

/** Replaces what a global pattern finds, paying for each. */
function escapeEach(text: string, special: RegExp, escape: (char: string) => string, meter: Meter): string {
  return text.replace(special, (char) => {
    meter.spend(STEPS_PER_ESCAPE);
    return escape(char);
  });
}

const LETTER_ESCAPES = 'abtnvfr';
const FIRST_LETTER_ESCAPE = 7;

/** The short escape of a quote, a backslash or one of the usual control characters. */
function shortEscape(char: string): string | undefined {
  const letter =
    char === '"' || char === '\\' ? char : LETTER_ESCAPES[char.charCodeAt(0) - FIRST_LETTER_ESCAPE];
  return letter && `\\${letter}`;
}

const UNPRINTABLE = /["\\]|[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu;

function numericEscape(char: string): string {
  const code = char.codePointAt(0) ?? 0;
  const [letter, digits] = code < 0x80 ? ['x', 2] : code < 0x10000 ? ['u', 4] : ['U', 8];
  return `\\${letter}${code.toString(16).padStart(digits, '0')}`;
}

/** Go's `%q`. */
export function goQuoted(text: string, meter: Meter): string {
  meter.spend(text.length / 2);
  return `"${escapeEach(text, UNPRINTABLE, (char) => shortEscape(char) ?? numericEscape(char), meter)}"`;
}

export const TEXT_ENCODINGS: readonly Overload[] = [
  define('base64.encode', ['bytes'], 'string', ({ value }, meter) => {
    meter.spendOnText(value.length);
    return Buffer.from(value, 'latin1').toString('base64');
  }),
  define('base64.decode', ['string'], 'bytes', decodeBase64),
  define('jsonpatch.escapeKey', ['string'], 'string', (key, meter) =>
    escapeEach(key, /[~/]/g, (char) => (char === '~' ? '~0' : '~1'), meter),
  ),
  define(
    'strings.quote',
    ['string'],
    'string',
    (text, meter) => `"${escapeEach(text, /[\p{Cc}"\\]/gu, (char) => shortEscape(char) ?? char, meter)}"`,
  ),
].map((overload) => ({ ...overload, steps: STEPS_PER_CALL }));
