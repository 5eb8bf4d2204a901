// `adds`: the request is judged by the total as it stands and an amount that the rule gives, whatever its object counts for.
import type { Context } from '../../../expression/context.js';
import { checked, toQuantity } from '../../../expression/operators.js';
import type { Scope } from '../../../expression/scope.js';
import { compileValue } from '../../../expression/template.js';
import type { Quantity } from '../../../k8s/quantity.js';
import { indexedAmount, type GroupQuery, type GroupUsage } from '../../../ledger/checks.js';
import type { LimitSpec } from './schema.js';

/** The ledger compares the total once the object is stored, so a rule's own comparison is restated as that one. */
export interface Restated {
  /** To be added to `max`. */
  readonly shift: Quantity;
  /** The ledger's figures, as the rule means them. */
  readonly usage: <Usage extends GroupUsage>(usage: Usage) => Usage;
}

const AS_IT_IS: Restated = { shift: 0n, usage: (usage) => usage };

export function compileAdds(spec: LimitSpec, outer: Context): (scope: Scope, query: GroupQuery) => Restated {
  if (spec.adds === undefined) {
    if (spec.excludeSelf)
      outer.at('excludeSelf').error('excludeSelf goes with adds; without that, an object never counts twice');
    return () => AS_IT_IS;
  }
  for (const field of ['allowRollouts', 'steer'] as const)
    if (spec[field]) outer.at(field).error(`${field} doesn't go with adds; remove one of them`);
  const context = outer.at('adds');
  const addsIn = checked(compileValue(spec.adds, context), context, toQuantity);
  return (scope, query) => {
    const added = addsIn(scope);
    const own = indexedAmount(query, query.object, scope.view);
    const excluded = spec.excludeSelf ? own : 0n;
    return {
      shift: (query.amount > own ? query.amount - own : 0n) + excluded - added,
      usage: (usage) => ({ ...usage, current: usage.current - excluded, added }),
    };
  };
}
