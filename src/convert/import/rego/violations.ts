// Finds the ways in which a template's `violation` can hold, each for the operations that it can hold in.
import { OPERATIONS, type Operation } from '../../../k8s/review.js';
import type { RuleSpec } from '../../../policy/schema.js';
import { grouped } from '../../../util/iterables.js';
import { emptinessTest } from './cluster/joins.js';
import { scansCluster } from './cluster/stored.js';
import { REQUEST_OPERATION } from './lower/input.js';
import { contains, partsOf, same, type Expr } from './model/expr.js';
import { constantOf, isOfType, textIn } from './model/logic.js';
import { childUnder, FIRST } from './model/operations.js';
import {
  inlined,
  isDerived,
  isImpossible,
  isLoopClause,
  loopOver,
  loopsIn,
  membersOf,
  queriesOf,
  queryReads,
  replacedIn,
  resultsOf,
  withTestsEarly,
  type Query,
} from './model/queries.js';
import { T } from './model/types.js';
import { arrayOf, fieldUnder, get, orElse, writtenItems } from './model/values.js';
import { RegoProblem, type Definition } from './syntax/tree.js';

/** A rule for each is the most that anyone would want to read. */
const MOST_BODIES = 64;

/** What `violation[result]` finds, given the query of one definition. */
export function resultsIn({ form, params }: Definition, { clauses, value }: Query): Query {
  if (form === 'set') return { clauses, value };
  if (form === 'object' && params.length === 1) return { clauses, value: get(value, FIRST) };
  if (form !== 'value' || params.length > 0 || value.type.bits !== T.SET)
    throw new RegoProblem(
      'violation must be a set, as in violation[{"msg": msg}] or violation contains {"msg": msg}',
    );
  const loop = loopOver(value, 'result');
  return { clauses: [...clauses, loop], value: loop.item };
}

/** With `[message, details]` for its value. Gatekeeper passes over a result that has no `msg`. */
export function withMessage({ clauses, value }: Query): Query {
  const all = [...clauses];
  const message = childUnder(value, constantOf('msg'), all);
  return {
    clauses: [...all, isOfType(message, T.STRING)],
    value: arrayOf([message, orElse(fieldUnder(value, 'details'), constantOf({}))]),
  };
}

/** That a list has an item needs no test where it is gone through. */
function withoutNeedlessCounts({ clauses, value }: Query): Query {
  const isNeedless = (test: Expr): boolean => {
    const [list, hasItem] = emptinessTest(test) ?? [];
    return (
      list !== undefined &&
      hasItem === true &&
      !(list.type.bits & T.STRING) &&
      loopsIn(clauses).some(({ over }) => same(membersOf(over), list))
    );
  };
  return { clauses: clauses.filter((clause) => isLoopClause(clause) || !isNeedless(clause)), value };
}

/** Through a list and back, which finds the loops that only look for one key. */
export const tidied = (query: Query): Query[] =>
  queriesOf(resultsOf(withoutNeedlessCounts(query))).map(({ clauses, value }) => ({
    clauses: withTestsEarly(clauses),
    value,
  }));

/** A violation that takes its messages from a rule with several bodies is one for each of them. */
export function byBody(query: Query): Query[] {
  for (const loop of loopsIn(query.clauses)) {
    const list = membersOf(loop.over);
    const sources = isDerived(list) && !queryReads(query, loop.key) ? queriesOf(list) : [];
    const isMadeThere = ({ value }: Query): boolean =>
      ['object', 'array', 'text', 'const'].includes(value.op);
    if (
      sources.length > 0 &&
      sources.length <= MOST_BODIES &&
      sources.every(isMadeThere) &&
      !writtenItems(list)
    )
      return inlined(query, loop, sources).flatMap(tidied).flatMap(byBody);
  }
  return [query];
}

export interface ForOperations extends Pick<RuleSpec, 'runAt'> {
  readonly query: Query;
  readonly operations: readonly Operation[];
}

const mentions = (expr: Expr, text: string): boolean =>
  [...partsOf(expr).values()].some((part) =>
    [part, ...(writtenItems(part) ?? [])].some((one) => textIn(one) === text),
  );

export const addsToCluster = (operation: Operation): boolean =>
  operation === 'CREATE' || operation === 'UPDATE';

/** An index judges what a request adds, so a scan needs another rule for deletions and connections. */
export function byUseOfIndexes(given: ForOperations): ForOperations[] {
  if (!scansCluster(resultsOf(given.query))) return [given];
  return grouped(given.operations, (one) => String(addsToCluster(one))).map((operations) => ({
    ...given,
    operations,
  }));
}

/** A test of the operation becomes a `match`, so that the rule doesn't read `request`, which an audit lacks. */
export function byOperation(
  query: Query,
  usual: readonly Operation[],
  mayAddDelete: boolean,
): ForOperations[] {
  const whole = resultsOf(query);
  if (!contains(whole, REQUEST_OPERATION)) return [{ query, operations: usual }];
  const given = OPERATIONS.filter(
    (one) => usual.includes(one) || (one === 'DELETE' && mayAddDelete && mentions(whole, one)),
  );
  // Gatekeeper's audit has no operation.
  const variants = [...given, '' as const]
    .map((operation) => ({ operation, query: replacedIn(query, [REQUEST_OPERATION, constantOf(operation)]) }))
    .filter((variant) => !isImpossible(variant.query));
  return grouped(variants, (variant) => resultsOf(variant.query).key).flatMap((alike) => {
    const operations = alike.flatMap(({ operation }) => (operation === '' ? [] : operation));
    const { free } = resultsOf(alike[0].query);
    const isAudited = !free.has('request') && !free.has('oldObject');
    if (operations.length === 0)
      return isAudited ? { query: alike[0].query, operations: usual, runAt: ['Background'] } : [];
    return {
      query: alike[0].query,
      operations,
      runAt: operations.length === alike.length ? ['Admission'] : undefined,
    };
  });
}
