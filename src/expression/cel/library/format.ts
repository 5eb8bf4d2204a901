import { fail, quoteText, type Meter } from '../meter.js';
import { isBox, celKindOf, lift, numberIn, type List, type Val } from '../values.js';
import { textOf } from './conversions.js';
import { define, type Overload } from './overload.js';

const CLAUSE = /%(?:\.(\d\d?))?([^]?)/g;
const RADIXES: Partial<Record<string, number>> = { d: 10, x: 16, X: 16, o: 8, b: 2 };
const STEPS_PER_CLAUSE = 20;

function formatOne(verb: string, precision: string | undefined, value: Val): string | undefined {
  const number = numberIn(value);
  if (verb === 'f') return typeof number === 'number' ? number.toFixed(Number(precision ?? 6)) : undefined;
  if (verb === 's') {
    if (isBox(value)) return textOf(value);
    return typeof value === 'object' && value !== null ? undefined : String(value);
  }
  const radix = RADIXES[verb];
  if (radix === undefined || typeof number !== 'bigint') return undefined;
  return verb === 'X' ? number.toString(radix).toUpperCase() : number.toString(radix);
}

function format(template: string, values: List, meter: Meter): string {
  let next = 0;
  return template.replace(CLAUSE, (clause, precision: string | undefined, verb: string) => {
    meter.spend(STEPS_PER_CLAUSE);
    if (verb === '%') return verb;
    if (next >= values.length) fail(`format() has no value for ${quoteText(clause)}`);
    const value = lift(values[next++]);
    const text =
      formatOne(verb, precision, value) ??
      fail(`format() can't print ${celKindOf(value)} with ${quoteText(clause)}`);
    meter.spendOnText(text.length);
    return text;
  });
}

export const FORMAT: readonly Overload[] = [define('.format', ['string', 'list'], 'string', format)];
