import type { Context } from '../../../expression/context.js';
import { checked, toQuantity } from '../../../expression/operators.js';
import type { RecordedRead } from '../../../expression/reads.js';
import type { Scope } from '../../../expression/scope.js';
import { compileValue } from '../../../expression/template.js';
import { formatLike, ONE, parseQuantity, roundLike, type Quantity } from '../../../k8s/quantity.js';
import { EvaluationError } from '../../../util/errors.js';
import type { Json } from '../../../util/json.js';
import { quote } from '../../../util/text.js';
import type { LimitSpec } from './schema.js';

export interface Maximum {
  readonly amount: Quantity;
  /** Prints totals exactly, in units like those that the maximum was written in. */
  readonly format: (amount: Quantity) => string;
  /** Prints them in that very unit, for a sentence: `1.5Gi`, or `about 2.33Gi`. */
  readonly inWords: (amount: Quantity) => string;
}

export interface CompiledMaximum {
  readonly of: (scope: Scope) => Maximum;
  readonly reads: readonly RecordedRead[];
}

export function compileMaximum({ max }: LimitSpec, outer: Context): CompiledMaximum {
  const reads: RecordedRead[] = [];
  const context = outer.at('max').recordingInto(reads);
  if ((parseQuantity(max) ?? 0n) < 0n) context.error('max must be 0 or more');
  const of = checked(compileValue(max, context), context, (value) => ({
    amount: toQuantity(value),
    format: formatLike(value),
    inWords(amount: Quantity) {
      const { text, isExact } = roundLike(value)(amount);
      return isExact ? text : `about ${text}`;
    },
  }));
  return { of, reads };
}

function toThreshold(written: Json): (max: Quantity) => Quantity {
  const percent = typeof written === 'string' ? /^([\d.]+)%$/.exec(written)?.[1] : undefined;
  const amount = parseQuantity(percent ?? written);
  if (amount === undefined || amount < 0n || (percent !== undefined && amount > 100n * ONE))
    throw new EvaluationError(
      `warnAt is ${quote(written)}; write a percentage of max up to 100%, or an amount`,
    );
  return (max) => (percent === undefined ? amount : (max * amount) / (100n * ONE));
}

/** The total from which a request is warned, given the maximum. */
export function compileWarnAt(
  { warnAt, max }: LimitSpec,
  outer: Context,
): ((scope: Scope) => (max: Quantity) => Quantity) | undefined {
  if (warnAt === undefined) return undefined;
  const context = outer.at('warnAt');
  const [amount, most] = [parseQuantity(warnAt), parseQuantity(max)];
  if (amount !== undefined && most !== undefined && amount > most)
    context.warn(`this is above max, so no request is warned; for a percentage, write ${String(warnAt)}%`);
  return checked(compileValue(warnAt, context), context, toThreshold);
}
