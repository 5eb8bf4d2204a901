// A violation that compares a count or a sum over the cluster with a bound, as a `limit`.
import { POD } from '../../../../k8s/kinds.js';
import { cel } from '../../../cel-printer.js';
import { unlessEmpty } from '../../builders/policies.js';
import { isOfKind, nameOfStored, scansCluster } from '../cluster/stored.js';
import { areAlike, argAt, contains, reads, same, type Expr } from '../model/expr.js';
import { choose, conjunction, conjuncts, constantOf, isOfType, negate, NO } from '../model/logic.js';
import { celOperation, FIRST, NUMBER } from '../model/operations.js';
import { loopsIn, mapQuery, replaced, replacedIn, testsIn, type Query } from '../model/queries.js';
import { T, typeOfKinds } from '../model/types.js';
import { applied, fieldUnder, get, has, NAMESPACE_NAME, rootNamed } from '../model/values.js';
import { printedMessage } from '../print/message.js';
import { hintFor } from '../print/variables.js';
import { countedBy, podStatesFor, type CountedObjects } from './counted.js';
import { printedConditions, readyToPrint, withLoopsFor, type DraftSetting, type RuleBody } from './draft.js';
import { excessIn, LEAST_AMOUNT, messageOver, strictly, ZERO } from './excess.js';
import { withParameters } from './parameters.js';
import { isIndexPath, StoredScan, withNamespaceObject } from './scan.js';
import { contributionsTo } from './totals.js';

const GREATEST = celOperation('greatest', NUMBER, (one, other) => cel`math.greatest(${one}, ${other})`);

/** `conditions` are the rule's `when`. */
function countingFields(
  scan: StoredScan,
  counted: CountedObjects,
  conditions: readonly Expr[],
  setting: DraftSetting,
): Pick<NonNullable<RuleBody['limit']>, 'of' | 'podStates' | 'per' | 'sum'> {
  const { podStates, where } = podStatesFor(scan, counted.where);
  const indexPath = (expr: Expr, hint: string): string => {
    const ready = readyToPrint({ tests: [], values: [expr] }, setting);
    return ready.printer.wholePath(ready.values[0], hint) ?? '';
  };
  // A key has the same guards in the request as in a stored object.
  const ofRequest = conditions.flatMap(conjuncts);
  const keyGuard = conjunction(
    ...counted.where.filter((test) => ofRequest.some((other) => areAlike(other, test))),
  );
  return {
    of: scan.filterFor(where, setting),
    podStates,
    per: unlessEmpty(
      counted.per.map((key) =>
        indexPath(isIndexPath(key) ? key : choose(keyGuard, key, constantOf(null)), hintFor(key)),
      ),
    ),
    sum: counted.amounts && `${indexPath(counted.amounts, 'amounts')}[*]`,
  };
}

export interface LimitDraft {
  readonly print: () => RuleBody;
  /** What the violation comes to for a request for which nothing is counted, if that can still be one. */
  readonly uncounted: readonly Query[];
}

export function limitFor(query: Query, setting: DraftSetting): LimitDraft | undefined {
  const comparison = testsIn(query.clauses).find(excessIn);
  const written = comparison && excessIn(comparison);
  const contributions = written && contributionsTo(written.totals);
  const counted = contributions && countedBy(contributions);
  const excess = counted && strictly(written, !counted.amounts, setting);
  if (!excess) return undefined;
  const { scan } = contributions;
  const status = fieldUnder(scan.object, 'status');
  // Only a state that is written out can be one of `podStates`.
  if (
    isOfKind(scan.source, POD) &&
    counted.where.some((test) => reads(test, setting.params) && contains(test, status))
  )
    return undefined;

  const message = get(query.value, FIRST);
  const clauses = withLoopsFor(query.clauses, [comparison, message]);
  const isImplied = (test: Expr): boolean => scan.implies(counted.tests, test);
  const tests = testsIn(clauses).flatMap((test) => (scansCluster(test) ? conjuncts(test) : [test]));
  const others = tests.filter((test) => !same(test, comparison) && !isImplied(test));
  if (loopsIn(clauses).length > 0 || others.some(scansCluster)) return undefined;

  const atZero = written.totals.map((total) => [total, ZERO] as const);
  const canFailAtZero = !same(withParameters(replaced(comparison, ...atZero), setting, 'too'), NO);
  const guards = counted.guards.filter(
    (guard) => !others.flatMap(conjuncts).some((test) => same(test, guard)),
  );
  const needsAny = canFailAtZero ? tests.find(isImplied) : undefined;
  const needsOneCounted =
    needsAny &&
    !counted.amounts &&
    conjuncts(argAt(needsAny, 3)).length + counted.guards.length >= counted.tests.length;
  const max =
    needsOneCounted && excess.adds !== LEAST_AMOUNT ? applied(GREATEST, excess.max, excess.adds) : excess.max;

  const print = (): RuleBody => {
    if (needsAny && max === excess.max)
      setting.notes.push(
        'where there is no object of the kind that it counts, its Rego is undefined and admits; the limit still compares what the request adds',
      );
    const conditions = [...others, ...guards, isOfType(excess.max, T.NUMBER)].map(withNamespaceObject);
    const values = [excess.adds, max, messageOver(message, excess)].map(withNamespaceObject) as [
      Expr,
      Expr,
      Expr,
    ];
    const {
      tests: when,
      values: [adds, most, text],
      printer,
    } = readyToPrint(
      { tests: conditions, values },
      { ...setting, notes: scansCluster(values[2]) ? [] : setting.notes },
    );
    const template = scansCluster(values[2]) ? undefined : printedMessage(text, printer);
    if (template === undefined)
      setting.notes.push("a limit's message is Tallygate's own, since the Rego's needs more than the total");
    const amount = (expr: Expr, hint: string): string | number =>
      expr.op === 'const' && typeof expr.value === 'number'
        ? expr.value
        : (printer.template(expr, hint) ?? '');

    return {
      when: printedConditions(when, printer),
      limit: {
        ...countingFields(scan, counted, conditions, setting),
        adds: amount(adds, 'adds'),
        excludeSelf: counted.excludesSelf || undefined,
        max: amount(most, 'max'),
      },
      message: template,
    };
  };
  // In a cluster every request that a limit can judge has these.
  const given = [NAMESPACE_NAME, nameOfStored(rootNamed('object', typeOfKinds([])))].map(has);
  const mayFail = guards.filter((guard) => !given.some((test) => same(test, guard)));
  const uncounted = replacedIn(
    { ...query, clauses: [...query.clauses, negate(conjunction(...mayFail))] },
    ...atZero,
  );
  return { print, uncounted: canFailAtZero && !needsAny ? [mapQuery(uncounted, withNamespaceObject)] : [] };
}
