import type { Diagnostic } from '../../../expression/context.js';
import { looselyEqual } from '../../../expression/equality.js';
import { parseQuantity } from '../../../k8s/quantity.js';
import { quote } from '../../../util/text.js';
import type { Comparison, Operand } from '../outline/comparison.js';
import { ofEveryField } from '../outline/fields.js';
import { aboutPattern } from './patterns.js';
import { aboutSpelling } from './spellings.js';
import { aboutAllowed, aboutOperator, aboutType } from './types.js';
import { aboutUnit } from './units.js';
import { warningAt } from '../warning.js';

/** An operand gets the first warning that fits, so the one that explains most comes first. */
const CHECKS = [aboutPattern, aboutUnit, aboutType, aboutAllowed, aboutSpelling];

function aboutOperand({ value }: Operand, comparison: Comparison): string | undefined {
  return ofEveryField(comparison.typed, (field) => {
    for (const check of CHECKS) {
      const message = check(field, value, comparison);
      if (message) return message;
    }
    return undefined;
  });
}

export function* operandWarnings(written: Comparison): Iterable<Diagnostic> {
  const { typed, operands } = written;
  // With a fallback, that is how a missing value is tested for.
  const others = operands.filter(({ value }) => !typed.fallbacks?.some((one) => looselyEqual(one, value)));
  const comparison = { ...written, operands: others };
  const message = ofEveryField(typed, (field) => aboutOperator(field, comparison));
  if (message) yield warningAt(comparison, message);
  for (const operand of message ? [] : others) {
    const why = aboutOperand(operand, comparison);
    if (why) yield warningAt(operand, why);
  }
}

/** A condition's operators come one after the other, upper bounds first, and share their place. */
export function* boundWarnings(comparisons: readonly Comparison[]): Iterable<Diagnostic> {
  let upper: Comparison | undefined;
  for (const lower of comparisons) {
    if (lower.operator === 'atMost' || lower.operator === 'lessThan') upper = lower;
    if (upper?.place !== lower.place || (lower.operator !== 'atLeast' && lower.operator !== 'greaterThan'))
      continue;
    const [least, most] = [lower, upper].map(({ operands }) => operands[0]?.value);
    const [from, to] = [least, most].map(parseQuantity);
    const isInclusive = lower.operator === 'atLeast' && upper.operator === 'atMost';
    if (from !== undefined && to !== undefined && (isInclusive ? from > to : from >= to))
      yield warningAt(
        lower,
        `no value passes both ${lower.operator} ${quote(least)} and ${upper.operator} ${quote(most)}; swap the bounds, or for either one put two conditions under any`,
      );
  }
}
