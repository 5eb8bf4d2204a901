import { RE2JS, RE2JSException } from 're2js';
import { counted, quote } from '../../../../util/text.js';
import type { GatorAssertion } from './schema.js';
import type { SuitePlace } from './suite-place.js';

/** How many violations must have a message in which the pattern finds a match. */
export interface Assertion {
  readonly count: number | 'some';
  readonly pattern?: RE2JS;
}

function patternOf(source: string, place: SuitePlace): RE2JS {
  try {
    return RE2JS.compile(source);
  } catch (error) {
    throw error instanceof RE2JSException ? place.error(error.message) : error;
  }
}

function countOf(violations: GatorAssertion['violations']): Assertion['count'] {
  if (typeof violations === 'number') return violations;
  return violations === false || violations === 'no' ? 0 : 'some';
}

/** `place` is that of the list. Throws an InputError. */
export function readAssertions(given: readonly GatorAssertion[], place: SuitePlace): Assertion[] {
  if (given.length === 0) throw place.error('a case needs assertions, as in [{violations: no}]');
  return given.map(({ violations, message }, index) => ({
    count: countOf(violations),
    pattern: message ? patternOf(message, place.at(index, 'message')) : undefined,
  }));
}

/** A line for each that these violations don't meet. */
export const unmetAssertions = (assertions: readonly Assertion[], messages: readonly string[]): string[] =>
  assertions.flatMap(({ count, pattern }) => {
    const found = messages.filter((message) => pattern?.test(message) ?? true).length;
    if (count === 'some' ? found > 0 : found === count) return [];
    const wanted = count === 'some' ? 'a violation' : counted(count, 'violation');
    return `expected ${wanted}${pattern ? ` matching ${quote(pattern.pattern())}` : ''}, got ${found}`;
  });

/** Whether there must be a violation. Undefined if the assertions only rule out some messages. */
export function expectsViolation(assertions: readonly Assertion[]): boolean | undefined {
  if (assertions.some(({ count }) => count !== 0)) return true;
  return assertions.some(({ pattern }) => !pattern) ? false : undefined;
}

/** Whether it holds or fails by the verdict, however violations are worded and counted. */
export const asksOnlyVerdict = ({ count, pattern }: Assertion): boolean =>
  !pattern && (count === 'some' || count === 0);
