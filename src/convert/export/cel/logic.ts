import { Untranslatable, type VapBuilder } from '../vap-builder.js';
import {
  and,
  raw,
  binary,
  cel,
  conditional,
  FALSE,
  macro,
  not,
  or,
  TRUE,
  boolLiteral,
  type CelExpr,
} from '../../cel-printer.js';

/**
 * Tallygate stops at the first error, while CEL's `&&`, `||`, `all` and `exists` overlook one if another operand
 * decides. This lists the results that an error may turn into without changing the verdict: `false`, say, in a rule
 * that fails closed. Where an error may not be overlooked, the order of evaluation is spelt out with `?:`.
 */
export type ErrorTolerance = readonly boolean[];

export const NO_TOLERANCE: ErrorTolerance = [];
export const FULL_TOLERANCE: ErrorTolerance = [true, false];
export const negatedTolerance = (tolerance: ErrorTolerance): ErrorTolerance =>
  tolerance.map((result) => !result);

/** `true` for a disjunction and `false` for a conjunction: the result of one operand that settles it. */
type Decisive = boolean;

/** The tolerance of an operand that others follow. */
export const operandTolerance = (tolerance: ErrorTolerance, decisive: Decisive): ErrorTolerance =>
  tolerance.length === 2 ? tolerance : tolerance.filter((result) => result === decisive);

/** `||` if `decisive`, else `&&`, which stops at an error from left to right as Tallygate does. */
export function inOrder(
  decisive: Decisive,
  operands: readonly CelExpr[],
  tolerance: ErrorTolerance,
): CelExpr {
  return operands.reduceRight((rest, operand) => {
    if (!operand.mayFail || tolerance.includes(decisive) || rest === boolLiteral(!decisive))
      return (decisive ? or : and)(operand, rest);
    return decisive ? conditional(operand, TRUE, rest) : conditional(operand, rest, FALSE);
  }, boolLiteral(!decisive));
}

/** Values to loop over. */
export interface LoopItems {
  readonly items: CelExpr;
  /** What to call each. */
  readonly nameHint: string;
  /** False if they may come from a map. */
  readonly isOrdered: boolean;
  /** There is just one, and the loop only names it. */
  readonly isSingle?: boolean;
}

/** How the results for each value that a path yields make one result. */
export interface Combiner {
  loop(range: LoopItems, body: (item: CelExpr) => CelExpr): CelExpr;
  /** For values that are known when the policy is exported. */
  combine(results: readonly CelExpr[]): CelExpr;
}

/** `exists` if `decisive`, else `all`. With a `refusal`, a body that can fail is refused for that reason. */
export function quantifier(
  decisive: Decisive,
  builder: VapBuilder,
  tolerance: ErrorTolerance,
  refusal?: string,
): Combiner {
  const [method, opposite] = decisive ? ['exists', 'all'] : ['all', 'exists'];
  return {
    combine(results) {
      if (refusal && results.slice(1).some(({ mayFail }) => mayFail)) throw new Untranslatable(refusal);
      return inOrder(decisive, results, tolerance);
    },
    loop: ({ items, nameHint, isOrdered, isSingle }, body) =>
      builder.withName(nameHint, (name) => {
        const test = body(raw(name));
        if (test === boolLiteral(!decisive) && !items.mayFail) return test;
        if (test.mayFail && refusal && !isSingle) throw new Untranslatable(refusal);
        if (!test.mayFail || isSingle || tolerance.includes(decisive))
          return macro(items, method, name, test);

        if (!isOrdered)
          builder.caveats.add(
            "if a test decides for one entry of a map and can't be evaluated for another, either may win",
          );
        // An item decides only if none before it is an error.
        const earlier = builder.withName('earlier', (other) => {
          const order = binary(
            cel`${items}.indexOf(${other})`,
            decisive ? '>=' : '<',
            cel`${items}.indexOf(${name})`,
          );
          return macro(items, opposite, other, (decisive ? or : and)(order, not(body(raw(other)))));
        });
        return macro(items, method, name, (decisive ? and : or)(test, earlier));
      }),
  };
}
