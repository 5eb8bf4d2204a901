import { Untranslatable, type VapBuilder } from '../vap-builder.js';
import { and, atom, binary, cel, choose, FALSE, macro, not, or, TRUE, truth, type Code } from './code.js';

/**
 * Tallygate stops at the first error, while CEL's `&&`, `||`, `all` and `exists` overlook one if another operand
 * decides. Slack lists the results that an error may turn into without changing the verdict: `false`, say, in a rule
 * that fails closed. Only where there is none is the order of evaluation spelt out.
 */
export type Slack = readonly boolean[];

export const EXACT: Slack = [];
export const negatedSlack = (slack: Slack): Slack => slack.map((result) => !result);

/** `true` for a disjunction and `false` for a conjunction: the result of one operand that settles it. */
type Decisive = boolean;

/** The slack of an operand that others follow. */
export const operandSlack = (slack: Slack, decisive: Decisive): Slack =>
  slack.length === 2 ? slack : slack.filter((result) => result === decisive);

export function inOrder(decisive: Decisive, operands: readonly Code[], slack: Slack): Code {
  return operands.reduceRight((rest, operand) => {
    if (!operand.mayFail || slack.includes(decisive) || rest === truth(!decisive))
      return (decisive ? or : and)(operand, rest);
    return decisive ? choose(operand, TRUE, rest) : choose(operand, rest, FALSE);
  }, truth(!decisive));
}

/** Values to loop over. */
export interface Range {
  readonly items: Code;
  /** What to call each. */
  readonly hint: string;
  /** False if they may come from a map. */
  readonly isOrdered: boolean;
  /** There is just one, and the loop only names it. */
  readonly isSingle?: boolean;
}

/** How the results for each value that a path yields make one result. */
export interface Fold {
  loop(range: Range, body: (item: Code) => Code): Code;
  /** For values that are known when the policy is exported. */
  combine(results: readonly Code[]): Code;
}

/** `exists` if `decisive`, else `all`. With a `refusal`, a body that can fail is refused for that reason. */
export function quantifier(decisive: Decisive, builder: VapBuilder, slack: Slack, refusal?: string): Fold {
  const [method, opposite] = decisive ? ['exists', 'all'] : ['all', 'exists'];
  return {
    combine(results) {
      if (refusal && results.slice(1).some(({ mayFail }) => mayFail)) throw new Untranslatable(refusal);
      return inOrder(decisive, results, slack);
    },
    loop: ({ items, hint, isOrdered, isSingle }, body) =>
      builder.withName(hint, (name) => {
        const test = body(atom(name));
        if (test === truth(!decisive) && !items.mayFail) return test;
        if (test.mayFail && refusal && !isSingle) throw new Untranslatable(refusal);
        if (!test.mayFail || isSingle || slack.includes(decisive)) return macro(items, method, name, test);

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
          return macro(items, opposite, other, (decisive ? or : and)(order, not(body(atom(other)))));
        });
        return macro(items, method, name, (decisive ? and : or)(test, earlier));
      }),
  };
}
