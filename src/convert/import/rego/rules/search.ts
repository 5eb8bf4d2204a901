// A search for another object, as loops and tests that can be set beside those over the request's own.
import { emptinessTest } from '../cluster/joins.js';
import { areAlike, argAt, reads, same, type Expr } from '../model/expr.js';
import { conjuncts, equal, NO_VALUE } from '../model/logic.js';
import { MEMBER } from '../model/operations.js';
import {
  clausesOf,
  inlined,
  isDerived,
  isLoopClause,
  loopOver,
  loopsIn,
  membersOf,
  queriesOf,
  queryReads,
  replaced,
  spliced,
  testsIn,
  type Clause,
  type LoopClause,
  type Query,
  type Replacement,
} from '../model/queries.js';
import { isCallOf } from '../model/values.js';
import { StoredScan, withNamespaceObject } from './scan.js';

/** The test as loops, if it is that something is found. */
function asLoops(test: Expr): readonly Clause[] | undefined {
  if (test.op === 'some') return clausesOf(test, (loop) => same(loop, test));
  if (isCallOf(test, MEMBER)) {
    const loop = loopOver(argAt(test, 1));
    return [loop, equal(loop.item, argAt(test, 0))];
  }
  const [list, hasItem] = emptinessTest(test) ?? [];
  const [only, other] = list && hasItem ? queriesOf(list) : [];
  return other ? undefined : only?.clauses;
}

/** With a list that the query makes for itself written out, since only one of the two objects may go through it. */
export function withListWrittenOut(query: Query): Query | undefined {
  const lists = loopsIn(query.clauses).filter(
    ({ over, key }) => isDerived(membersOf(over)) && !queryReads(query, key),
  );
  return lists.map((loop) => inlined(query, loop)).find((queries) => queries.length === 1)?.[0];
}

/** The query with the search as loops of its own, down to the tests that compare the two objects. */
export function openedSearch(query: Query): { scan: StoredScan; clauses: Clause[] } | undefined {
  const searches = query.clauses.filter(
    (clause) =>
      (isLoopClause(clause) ? clause.over : clause.op === 'some' ? argAt(clause, 0) : NO_VALUE).op ===
      'stored',
  );
  // Any before it may only ask whether there are such objects at all.
  const search = searches.findLast(isLoopClause) ?? searches.at(-1);
  const clauses =
    search &&
    (isLoopClause(search)
      ? query
      : spliced(query, search, ...clausesOf(search, (loop) => same(loop, search)))
    ).clauses;
  const [scan, other] = loopsIn(clauses ?? []).flatMap((loop) => StoredScan.over(loop) ?? []);
  if (!clauses || !scan || other) return undefined;
  const inner = [scan.item];
  const open = (clause: Clause): Clause[] => {
    if (isLoopClause(clause) && reads(clause.over, ...inner)) inner.push(clause.key, clause.item);
    if (isLoopClause(clause)) return [clause];
    return conjuncts(clause).flatMap((test) => {
      const loops = reads(test, ...inner) && !scan.isIndexable(test, inner) ? asLoops(test) : undefined;
      return loops?.flatMap(open) ?? [test];
    });
  };
  const flat = clauses.flatMap(open);
  return {
    scan,
    clauses: flat.filter(
      (clause) => clause !== scan.loop && (isLoopClause(clause) || !scan.implies(testsIn(flat), clause)),
    ),
  };
}

/** Each loop within the stored object, paired with the same loop within the request's. */
export function pairedLoops(
  scan: StoredScan,
  theirs: readonly LoopClause[],
  ours: readonly LoopClause[],
): Replacement[] | undefined {
  const pairs: Replacement[] = [];
  for (const loop of theirs) {
    const over = scan.indexed(replaced(loop.over, ...pairs));
    const twin = ours.find(
      (one) =>
        areAlike(withNamespaceObject(membersOf(one.over)), membersOf(over)) &&
        !pairs.some(([, taken]) => same(taken, one.item)),
    );
    if (!twin) return undefined;
    pairs.push([loop.key, twin.key], [loop.item, twin.item]);
  }
  return pairs;
}
