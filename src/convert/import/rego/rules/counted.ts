// Which stored objects a limit counts, and by what it groups them.
import { POD } from '../../../../k8s/kinds.js';
import { POD_PHASES } from '../../../../k8s/workloads.js';
import { isList } from '../../../../util/json.js';
import { factored } from '../cluster/joins.js';
import { isOfKind } from '../cluster/stored.js';
import { partsOf, reads, same, type Expr } from '../model/expr.js';
import { conjuncts, disjuncts, pinnedBy } from '../model/logic.js';
import { MEMBER } from '../model/operations.js';
import { boundBy, isLoopClause, resultsOf, testsIn, type Clause } from '../model/queries.js';
import { fieldUnder, isCallOf } from '../model/values.js';
import { StoredScan } from './scan.js';
import { ONE_EACH, type Contributions } from './totals.js';

/** What the tests on one stored object come to. */
export interface CountedObjects {
  /** Of the request alone. While one fails, nothing is counted. */
  readonly guards: Expr[];
  readonly where: Expr[];
  readonly per: Expr[];
  readonly excludesSelf: boolean;
  /** A list of what the object adds, unless that is 1. */
  readonly amounts: Expr | undefined;
  /** As they were written, about the scan's item. */
  readonly tests: readonly Expr[];
}

export function countedBy({ scan, queries }: Contributions): CountedObjects | undefined {
  const firstTests = queries.map(({ clauses }) =>
    testsIn(clauses)
      .filter((test) => !reads(test, ...boundBy(clauses)))
      .flatMap(conjuncts),
  );
  const tests = (firstTests[0] ?? []).filter((test) =>
    firstTests.every((list) => list.some((other) => same(other, test))),
  );
  const rests = queries.map(({ clauses, value }) => ({
    clauses: clauses.flatMap((clause): readonly Clause[] =>
      isLoopClause(clause)
        ? [clause]
        : conjuncts(clause).filter((test) => !tests.some((other) => same(other, test))),
    ),
    value,
  }));
  const amounts = resultsOf(...rests);
  const ties = tests.filter((test) => reads(test, scan.item) && !scan.isIndexable(test));
  const per = ties.flatMap((test) => scan.sharedIn(test) ?? []);
  const exclusions = ties.filter((test) => !scan.sharedIn(test)).map((test) => scan.differencesIn(test));
  const isAboutSelf = (fields: Expr[] | undefined): boolean =>
    fields !== undefined && scan.isIdentity([...fields, ...per]);
  if (!scan.isIndexable(amounts) || !exclusions.every(isAboutSelf)) return undefined;
  const [only, other] = rests;
  const isCount = only?.clauses.length === 0 && !other && same(only.value, ONE_EACH);
  const where = tests.filter((test) => reads(test, scan.item) && !ties.includes(test));
  return {
    guards: tests.filter((test) => !reads(test, scan.item)),
    where: where.map((test) => scan.indexed(test)),
    per,
    excludesSelf: exclusions.length > 0,
    amounts: isCount ? undefined : scan.indexed(amounts),
    tests,
  };
}

/** The phases that pass, if that is all that the test is about. */
function phasesIn(test: Expr, phase: Expr): string[] | undefined {
  const lists = disjuncts(factored(disjuncts(test))).map((option) => {
    const [subject, values] = isCallOf(option, MEMBER) ? option.args : (pinnedBy(option) ?? []);
    if (!subject || !same(subject, phase) || values?.op !== 'const') return undefined;
    return (isList(values.value) ? values.value : [values.value]).filter(
      (value) => typeof value === 'string',
    );
  });
  return lists.includes(undefined) ? undefined : [...new Set(lists.flatMap((list) => list ?? []))];
}

/** A limit leaves out finished pods unless their phases are listed, and Rego leaves out nothing. */
export function podStatesFor(
  scan: StoredScan,
  where: readonly Expr[],
): { podStates?: string[]; where: readonly Expr[] } {
  if (!isOfKind(scan.source, POD)) return { where };
  const phase = fieldUnder(scan.object, 'status', 'phase');
  // Any state that is no phase would be taken for a container's reason.
  const isPhase = (state: string): boolean => POD_PHASES.some((one) => one === state);
  const byPhase = where.find(
    (test) => phasesIn(test, phase)?.length && phasesIn(test, phase)?.every(isPhase),
  );
  if (byPhase)
    return { podStates: phasesIn(byPhase, phase), where: where.filter((test) => !same(test, byPhase)) };
  const named = where.flatMap((test) =>
    [...partsOf(test).values()].flatMap((part) => (part.op === 'eq' && phasesIn(part, phase)) || []),
  );
  return { podStates: [...new Set([...POD_PHASES, ...named])], where };
}
