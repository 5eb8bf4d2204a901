// Rego gathers objects in one step and searches them in the next. Putting the steps together shows what is asked of
// each object, from which an index or a narrow lookup can be chosen.
import { areAlike, argAt, reads, same, type Expr } from '../model/expr.js';
import { conjunction, conjuncts, disjunction, equal, negate, YES } from '../model/logic.js';
import { MEMBER, orderingIn, SIZE } from '../model/operations.js';
import {
  equatedWith,
  guardAndRest,
  holds,
  inlined,
  isDerived,
  loopClauseOf,
  membersOf,
  queriesOf,
  replacedIn,
  resultsOf,
  rewritten,
  spliced,
  testsIn,
  type LoopClause,
  type Query,
} from '../model/queries.js';
import { has, isCallOf, stepsOf } from '../model/values.js';
import { nameOfStored, namespaceOfStored, NO_NAMESPACE, readsCluster, storedAt } from './stored.js';

/** Each pass can bring another loop to light. */
const MAX_PASSES = 8;

const isGathered = (list: Expr): boolean => readsCluster(list) && isDerived(list);

/** If the tests say which object the loop is looking for, the query with a read of it in the loop's place. */
export function readByName(query: Query, loop: LoopClause): Query | undefined {
  const { over, item } = loop;
  if (over.op !== 'stored' || over.source.kinds.length > 1) return undefined;
  const tests = testsIn(query.clauses).flatMap(conjuncts);
  const [name, namespace] = [nameOfStored, namespaceOfStored].map((field) =>
    tests.map((test) => equatedWith(test, field(item), [item])).find(Boolean),
  );
  if (!name || (over.source.isNamespaced && !namespace)) return undefined;
  const object = storedAt(over.source, namespace ?? NO_NAMESPACE, name);
  const clauses = spliced(query, loop).clauses;
  const first = clauses.findIndex((clause) => reads('over' in clause ? clause.over : clause, item));
  // What guards the name may come after the loop, since it was only a test's.
  const guards = tests.filter((test) => !reads(test, item));
  return replacedIn(
    { ...query, clauses: clauses.toSpliced(first, 0, ...guards, has(object)) },
    [nameOfStored(item), name],
    ...(namespace ? [[namespaceOfStored(item), namespace] as const] : []),
    [item, object],
  );
}

/** For `count(list) > 0` and its like: the list, and whether the test is that it has an item. */
export function emptinessTest(test: Expr): [list: Expr, hasItem: boolean] | undefined {
  const [sign, left, right] =
    orderingIn(test) ?? (test.op === 'eq' ? ['==', argAt(test, 0), argAt(test, 1)] : []);
  if (!left || !right) return undefined;
  const [size, bound] = isCallOf(left, SIZE) ? [left, right] : [right, left];
  if (!isCallOf(size, SIZE) || bound.op !== 'const') return undefined;
  const written =
    size === left ? `n${sign}${JSON.stringify(bound.value)}` : `${JSON.stringify(bound.value)}${sign}n`;
  const hasItem = ['n>0', 'n>=1', '0<n', '1<=n'].includes(written);
  return hasItem || ['n==0', 'n<1', 'n<=0', '1>n', '0>=n'].includes(written)
    ? [membersOf(argAt(size, 0)), hasItem]
    : undefined;
}

const anyHolds = (queries: readonly Query[], also: (value: Expr) => Expr = () => YES): Expr =>
  disjunction(...queries.map(({ clauses, value }) => holds([...clauses, also(value)])));

function joinedLoop(expr: Expr & { op: 'some' | 'flatMap' }): Expr {
  const loop = loopClauseOf(expr);
  if (reads(argAt(expr, 3), loop.key)) return expr;
  const [guard, rest] = guardAndRest(expr.op, argAt(expr, 3));
  const query = { clauses: [loop, guard], value: rest };
  const queries = isGathered(loop.over) ? inlined(query, loop) : [readByName(query, loop) ?? []].flat();
  if (queries.length === 0 && !isGathered(loop.over)) return expr;
  if (expr.op === 'some') return anyHolds(queries);
  return resultsOf(
    ...queries.flatMap(({ clauses, value }) =>
      queriesOf(value).map((inner) => ({ ...inner, clauses: [...clauses, ...inner.clauses] })),
    ),
  );
}

function joinedOnce(expr: Expr): Expr {
  const [object] = stepsOf(expr);
  if (object.op === 'storedAt' && same(expr, nameOfStored(object))) return argAt(object, 1);
  if (expr.op === 'some' || expr.op === 'flatMap') return joinedLoop({ ...expr, op: expr.op });
  if (isCallOf(expr, MEMBER) && isGathered(argAt(expr, 1)))
    return anyHolds(queriesOf(argAt(expr, 1)), (value) => equal(value, argAt(expr, 0)));
  const [list, hasItem] = emptinessTest(expr) ?? [];
  if (!list || !isGathered(list)) return expr;
  return hasItem ? anyHolds(queriesOf(list)) : negate(anyHolds(queriesOf(list)));
}

export function withJoins(expr: Expr, passes = MAX_PASSES): Expr {
  const changed = rewritten(expr, (part) => (readsCluster(part) ? undefined : part), joinedOnce);
  return same(changed, expr) || passes === 0 ? changed : withJoins(changed, passes - 1);
}

/** The tests that all the alternatives share, and then the choice among what is left of them. */
export function factored(alternatives: readonly Expr[]): Expr {
  const lists = alternatives.map(conjuncts);
  const shared = (lists[0] ?? []).filter((test) =>
    lists.every((list) => list.some((other) => areAlike(other, test))),
  );
  return conjunction(
    ...shared,
    disjunction(
      ...lists.map((list) =>
        conjunction(...list.filter((test) => !shared.some((other) => areAlike(other, test)))),
      ),
    ),
  );
}
