// A comparison of totals over the cluster with a bound, in a limit's terms.
import { scansCluster } from '../cluster/stored.js';
import { argAt, same, type Expr } from '../model/expr.js';
import { constantOf } from '../model/logic.js';
import { calculated, INTEGER, NUMBER, orderingIn, PLUS } from '../model/operations.js';
import { rewritten } from '../model/queries.js';
import { T } from '../model/types.js';
import { rootNamed } from '../model/values.js';
import type { DraftSetting } from './draft.js';
import { withParameters } from './parameters.js';
import { ONE_EACH, termsOf } from './totals.js';

export const ZERO = constantOf(0);
/** The least that a quantity can be more than another by. */
export const LEAST_AMOUNT = constantOf('1n');

/** The totals and `adds` together are more than `max`, or with `orEqual` at least that. */
export interface Excess {
  readonly totals: readonly Expr[];
  readonly adds: Expr;
  readonly max: Expr;
  readonly orEqual: boolean;
}

const sumOf = (terms: readonly Expr[]): Expr => {
  const [first = ZERO, ...rest] = terms.filter((term) => !same(term, ZERO));
  return rest.reduce((sum, term) => calculated(PLUS, sum, term), first);
};

export function excessIn(test: Expr): Excess | undefined {
  const isNegated = test.op === 'not';
  const [sign, left, right] = orderingIn(isNegated ? argAt(test, 0) : test) ?? [];
  if (!sign || !left || !right) return undefined;
  const [greater, lesser] =
    sign.startsWith('>') === isNegated ? [termsOf(right), termsOf(left)] : [termsOf(left), termsOf(right)];
  const [above, below] = [
    [...greater[0], ...lesser[1]],
    [...greater[1], ...lesser[0]],
  ];
  if (below.some(scansCluster) || !above.some(scansCluster)) return undefined;
  const adds = sumOf(above.filter((term) => !scansCluster(term)));
  return {
    totals: above.filter(scansCluster),
    adds,
    max: sumOf(below),
    orEqual: sign.endsWith('=') !== isNegated,
  };
}

/** With `current` and `total` in the place of what it counts for itself. */
export function messageOver(message: Expr, { totals, adds }: Excess): Expr {
  return rewritten(message, (part) => {
    if (!scansCluster(part)) return part;
    const [added, subtracted] = termsOf(part);
    const isTheTotal =
      subtracted.length === 0 &&
      added
        .filter(scansCluster)
        .map(({ key }) => key)
        .join() === totals.map(({ key }) => key).join();
    const others = sumOf(added.filter((term) => !scansCluster(term)));
    if (!isTheTotal || !(same(others, ZERO) || same(others, adds))) return undefined;
    return rootNamed(same(others, ZERO) ? 'current' : 'total', part.type.bits === T.INT ? INTEGER : NUMBER);
  });
}

/** `>=` as `>`. */
export function strictly(excess: Excess, isCount: boolean, setting: DraftSetting): Excess | undefined {
  if (!excess.orEqual) return excess;
  const isWhole = (expr: Expr): boolean => withParameters(expr, setting, 'too').type.bits === T.INT;
  if (isCount && isWhole(excess.max) && isWhole(excess.adds))
    return { ...excess, adds: sumOf([excess.adds, ONE_EACH]) };
  return same(excess.adds, ZERO) ? { ...excess, adds: LEAST_AMOUNT } : undefined;
}
