// Takes a violation apart into cases, each of which may be a question for another index.
import { withJoins } from '../cluster/joins.js';
import { readsCluster, scansCluster } from '../cluster/stored.js';
import { areAlike, argAt, contains, isVariableId, partsOf, same, type Expr } from '../model/expr.js';
import { choose, conjuncts, disjuncts, negate, NO, YES } from '../model/logic.js';
import { AT_LEAST, FIRST, isIn, SIZE } from '../model/operations.js';
import {
  clausesOf,
  exprOfClause,
  guardAndRest,
  inlined,
  isDerived,
  isImpossible,
  isLoopClause,
  mapQuery,
  membersOf,
  queriesOf,
  queryReads,
  replaced,
  resultsOf,
  rewritten,
  SET_OF,
  setOf,
  spliced,
  testsIn,
  withTestsEarly,
  type Clause,
  type Query,
} from '../model/queries.js';
import { applied, concat, get, isCallOf } from '../model/values.js';
import { presencesIn } from '../print/guards.js';
import { ONE_EACH } from './totals.js';

/** Past this, a violation is left in one piece. */
const MOST_CASES = 128;

/** The ways in which a clause about the cluster can hold, if it can be taken apart. */
function splitAt(query: Query, clause: Clause): Query[] | undefined {
  if (!scansCluster(exprOfClause(clause))) return undefined;
  if (isLoopClause(clause))
    return isDerived(membersOf(clause.over)) && !queryReads(query, clause.key)
      ? inlined(query, clause)
      : undefined;
  if (clause.op === 'and') return [spliced(query, clause, ...conjuncts(clause))];
  if (clause.op === 'or') return disjuncts(clause).map((option) => spliced(query, clause, option));
  if (clause.op === 'some' && argAt(clause, 0).op !== 'stored')
    return [spliced(query, clause, ...clausesOf(clause, (loop) => same(loop, clause)))];
  const denied = clause.op === 'not' ? argAt(clause, 0) : undefined;
  if (denied?.op === 'or') return [spliced(query, clause, ...disjuncts(denied).map(negate))];
  const tests = denied?.op === 'and' ? conjuncts(denied) : undefined;
  return tests?.map((test, at) => spliced(query, clause, ...tests.slice(0, at), negate(test)));
}

/** Where a case is that a search finds nothing, the rest of it needn't search again. */
function withoutRuledOut(query: Query): Query {
  const denials = testsIn(query.clauses).filter((test) => test.op === 'not' && scansCluster(test));
  return denials.reduce(
    (rest, denial) =>
      mapQuery(rest, (expr) => (same(expr, denial) ? expr : withoutAlike(expr, negate(denial)))),
    query,
  );
}

const withoutAlike = (expr: Expr, search: Expr): Expr =>
  rewritten(expr, (part) => (areAlike(part, search) ? NO : readsCluster(part) ? undefined : part));

export function casesOf(query: Query): Query[] {
  const [waiting, cases]: [Query[], Query[]] = [[query], []];
  for (let next = waiting.shift(); next; next = waiting.shift()) {
    if (waiting.length + cases.length > MOST_CASES) return [query];
    const whole = next;
    const clause = whole.clauses.find((one) => splitAt(whole, one));
    if (clause) waiting.unshift(...(splitAt(whole, clause) ?? []));
    else
      cases.push(mapQuery(withoutRuledOut({ ...whole, clauses: withTestsEarly(whole.clauses) }), withJoins));
  }
  return cases.filter((one) => !isImpossible(one));
}

/** A set of the request's namespace and those of its project is the latter, if it has a project, and else the former. */
function asChoice(set: Expr): Expr {
  const lists = isCallOf(set, SET_OF) && argAt(set, 0).op === 'concat' ? argAt(set, 0).args : [];
  const [search, other] = lists.filter(scansCluster);
  if (!search || other) return set;
  const own = concat(...lists.filter((list) => list !== search));
  const [guard, found] = guardAndRest('flatMap', search);
  const given = new Set(
    conjuncts(guard)
      .flatMap((test) => [test, ...presencesIn(test)])
      .map(({ key }) => key),
  );
  const isFound = ({ value }: Query): boolean =>
    conjuncts(withJoins(isIn(value, found))).every(({ key }) => given.has(key));
  return queriesOf(own).every(isFound) ? choose(guard, setOf(found), setOf(own)) : set;
}

/** The tests by which a scan is chosen: those with an `else`, and those whose opposite guards one. */
function choicesIn(expr: Expr): Expr[] {
  if (expr.op !== 'if' || !scansCluster(expr)) return [];
  if (argAt(expr, 2).op !== 'const') return [argAt(expr, 0)];
  return conjuncts(argAt(expr, 0))
    .filter(({ op }) => op === 'not')
    .map(negate);
}

function assuming(expr: Expr, test: Expr, isSo: boolean): Expr {
  if (isSo) return replaced(expr, ...conjuncts(test).map((part) => [part, YES] as const));
  const needsTest = (part: Expr): boolean =>
    conjuncts(test).every((one) => conjuncts(part).some((other) => same(one, other)));
  return rewritten(expr, (part) => (needsTest(part) ? NO : undefined));
}

/** Two cases, if the request decides what is counted, as in "the project, or else the namespace". */
export function branchesOf(given: Query): Query[] | undefined {
  const query = mapQuery(given, (expr) =>
    rewritten(expr, (part) => (scansCluster(part) ? undefined : part), asChoice),
  );
  const known = testsIn(query.clauses).flatMap(conjuncts);
  for (const clause of testsIn(query.clauses).filter(scansCluster)) {
    const parts = [...partsOf(clause).values()];
    // A test can be made earlier only if no guard is left behind.
    const canGoFirst = (test: Expr): boolean =>
      ![...test.free].some(isVariableId) &&
      !scansCluster(test) &&
      parts.every(
        (part) =>
          !['has', 'is'].includes(part.op) ||
          !contains(test, argAt(part, 0)) ||
          [test, ...known.filter((one) => !scansCluster(one))].some((one) =>
            conjuncts(one).some((guard) => same(guard, part)),
          ),
      );
    const test = parts.flatMap(choicesIn).find(canGoFirst);
    if (!test) continue;
    const at = query.clauses.indexOf(clause);
    return [true, false].map((isSo) => {
      const rest = mapQuery({ ...query, clauses: query.clauses.slice(at) }, (expr) =>
        assuming(expr, test, isSo),
      );
      return {
        ...rest,
        clauses: [...query.clauses.slice(0, at), isSo ? test : negate(test), ...rest.clauses],
      };
    });
  }
  return undefined;
}

/** A search that only asks whether there is such an object, as a count of them. The message may have that count. */
export function asCount(query: Query): Query | undefined {
  const search = testsIn(query.clauses).findLast(
    (test) => test.op === 'some' && argAt(test, 0).op === 'stored',
  );
  if (!search) return undefined;
  const hasAny = (count: Expr): Expr => applied(AT_LEAST, count, ONE_EACH);
  const message = get(query.value, FIRST);
  const count = scansCluster(message)
    ? [...partsOf(message).values()].find(
        (part) =>
          isCallOf(part, SIZE) && conjuncts(withJoins(hasAny(part))).some((test) => areAlike(test, search)),
      )
    : applied(SIZE, resultsOf({ clauses: clausesOf(search, (loop) => same(loop, search)), value: ONE_EACH }));
  return count && spliced(query, search, hasAny(count));
}
