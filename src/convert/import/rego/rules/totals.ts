// Takes a `count` or a `sum` over the cluster apart into what each stored object adds to it.
import { factored, readByName, withJoins } from '../cluster/joins.js';
import { scansCluster } from '../cluster/stored.js';
import { argAt, reads, same, type Expr } from '../model/expr.js';
import { conjuncts, constantOf, disjuncts } from '../model/logic.js';
import { MINUS, PLUS, SIZE, SUM } from '../model/operations.js';
import {
  boundBy,
  holds,
  inlined,
  isDerived,
  isLoopClause,
  loopsIn,
  mapQuery,
  membersOf,
  queriesOf,
  replacedIn,
  spliced,
  testsIn,
  withTestsEarly,
  type Clause,
  type Query,
} from '../model/queries.js';
import { T } from '../model/types.js';
import { isCallOf } from '../model/values.js';
import { sameSource, StoredScan } from './scan.js';

export const ONE_EACH = constantOf(1);

/** `query` says what `scan.item` gives, and has no loop over the cluster. */
export interface Contributions {
  readonly scan: StoredScan;
  readonly queries: readonly Query[];
}

const allOrNone = <Item>(lists: readonly (readonly Item[] | undefined)[]): Item[] | undefined =>
  lists.includes(undefined) ? undefined : lists.flatMap((list) => list ?? []);

/** With the lists that it goes through written out. Under `repeats: 'count'` a set must be shown to have none. */
function unfolded(query: Query, repeats: 'count' | 'ignored'): Query[] | undefined {
  const loop = loopsIn(query.clauses).find(({ over }) => over.op !== 'stored' && scansCluster(over));
  if (!loop) return [query];
  const list = membersOf(loop.over);
  const isSet = loop.over.type.bits === T.SET && repeats === 'count';
  const sources = !isDerived(list) ? undefined : isSet ? distinctMembers(list) : queriesOf(list);
  const usesPosition =
    query.clauses.some((clause) => reads(isLoopClause(clause) ? clause.over : clause, loop.key)) ||
    reads(query.value, loop.key);
  return sources && !usesPosition
    ? allOrNone(inlined(query, loop, sources).map((one) => unfolded(one, repeats)))
    : undefined;
}

/** Each Namespace that is sought becomes a read of the counted object's own. */
function withoutNamespaceLoops(query: Query): Query {
  const read = loopsIn(query.clauses)
    .map((loop) => readByName(query, loop))
    .find(Boolean);
  return read ? withoutNamespaceLoops(read) : query;
}

const flatTests = (test: Expr): readonly Expr[] =>
  conjuncts(test).flatMap((part) => (part.op === 'or' ? conjuncts(factored(disjuncts(part))) : part));

/** All the queries as being about the same object. */
function aboutOneObject(queries: readonly Query[]): Contributions | undefined {
  const scans = queries.map((query) => {
    const all = loopsIn(query.clauses).flatMap((loop) => StoredScan.over(loop) ?? []);
    return all.find((scan) => !scan.isOfNamespaces) ?? all[0];
  });
  const [scan] = scans;
  if (!scan || !scans.every((other) => other && sameSource(other.source, scan.source))) return undefined;
  const rests = queries.map((query, at) => {
    const own = scans[at] ?? scan;
    const rest = mapQuery(
      withoutNamespaceLoops(replacedIn(spliced(query, own.loop), [own.item, scan.item])),
      withJoins,
    );
    const clauses = withTestsEarly(
      rest.clauses.flatMap((clause): readonly Clause[] =>
        isLoopClause(clause) ? [clause] : flatTests(clause),
      ),
    );
    const tests = testsIn(clauses);
    return {
      ...rest,
      clauses: clauses.filter((clause) => isLoopClause(clause) || !scan.implies(tests, clause)),
    };
  });
  return { scan, queries: rests };
}

/** The members of a set, each once, if each stands for one stored object. */
function distinctMembers(list: Expr): Query[] | undefined {
  const { scan, queries = [] } =
    aboutOneObject(allOrNone(queriesOf(list).map((query) => unfolded(query, 'ignored'))) ?? []) ?? {};
  const value = queries[0]?.value;
  if (
    !scan ||
    !value ||
    queries.some((query) => !same(query.value, value) || reads(value, ...boundBy(query.clauses)))
  )
    return undefined;
  const test = factored(queries.map(({ clauses }) => holds(clauses)));
  const fixed = conjuncts(test).flatMap((part) => scan.sidesOf(part)?.[0] ?? []);
  const parts = ['array', 'object', 'text'].includes(value.op) ? value.args : [value];
  const isOneEach = scan.isIdentity(
    [...parts, ...fixed].filter((part) => reads(part, scan.item)).map((part) => scan.indexed(part)),
  );
  return isOneEach ? [{ clauses: [scan.loop, test], value }] : undefined;
}

/** Queries whose values add up to it. */
function amountsIn(total: Expr): Query[] | undefined {
  const [first, second, third] = total.args;
  if (!first) return undefined;
  if (total.op === 'if' && second && third?.op === 'const' && third.value === 0)
    return amountsIn(second)?.map(({ clauses, value }) => ({ clauses: [first, ...clauses], value }));
  if (PLUS.some((plus) => isCallOf(total, plus))) return allOrNone(total.args.map(amountsIn));
  if (isCallOf(total, SIZE)) {
    const members =
      first.type.bits === T.SET
        ? distinctMembers(membersOf(first))
        : first.type.bits === T.ARRAY
          ? queriesOf(first)
          : undefined;
    return members?.map(({ clauses }) => ({ clauses, value: ONE_EACH }));
  }
  if (!isCallOf(total, SUM) || first.type.bits !== T.ARRAY) return undefined;
  return allOrNone(
    (allOrNone(queriesOf(first).map((query) => unfolded(query, 'count'))) ?? [undefined]).map((query) =>
      query && scansCluster(query.value)
        ? amountsIn(query.value)?.map((inner) => ({
            ...inner,
            clauses: [...query.clauses, ...inner.clauses],
          }))
        : query && [query],
    ),
  );
}

export function contributionsTo(totals: readonly Expr[]): Contributions | undefined {
  const queries = allOrNone(
    (allOrNone(totals.map(amountsIn)) ?? [undefined]).map((query) => query && unfolded(query, 'count')),
  );
  return queries && aboutOneObject(queries);
}

/** The terms of `a + b - c`. */
export function termsOf(expr: Expr): [added: Expr[], subtracted: Expr[]] {
  const isMinus = MINUS.some((minus) => isCallOf(expr, minus));
  if (!scansCluster(expr) || !(isMinus || PLUS.some((plus) => isCallOf(expr, plus)))) return [[expr], []];
  const [[added, subtracted], right] = [termsOf(argAt(expr, 0)), termsOf(argAt(expr, 1))];
  return [
    [...added, ...right[isMinus ? 1 : 0]],
    [...subtracted, ...right[isMinus ? 0 : 1]],
  ];
}
