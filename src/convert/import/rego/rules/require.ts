// Any violation as a `require` rule: one that is repeated for a loop's items where it can be, and otherwise one over
// a list of the messages.
import { cel, TRUE } from '../../../cel-printer.js';
import { allOf, celCondition } from '../../builders/conditions.js';
import { conditionsOf, negated } from '../../builders/tests.js';
import { withScansLookedUp } from '../cluster/lookups.js';
import { readsCluster } from '../cluster/stored.js';
import { isVariableId, named, same, type Expr } from '../model/expr.js';
import { choose, conjunction, EMPTY_LIST, negate } from '../model/logic.js';
import { celOperation, FIRST, SECOND } from '../model/operations.js';
import {
  exprOfClause,
  isLoopClause,
  loopOver,
  loopsIn,
  membersOf,
  queriesOf,
  queryReads,
  replacedIn,
  resultsOf,
  testsIn,
  type LoopClause,
  type Query,
} from '../model/queries.js';
import { T } from '../model/types.js';
import { applied, get, has, stepsOf } from '../model/values.js';
import { withContainerRoots } from '../print/guards.js';
import { printedMessage } from '../print/message.js';
import { Printer } from '../print/printer.js';
import { printedConditions, readyToPrint, withLoopsFor, type DraftSetting, type RuleBody } from './draft.js';

const DISTINCT = celOperation(
  'distinct',
  (list) => list,
  (list) => cel`${list}.distinct()`,
);

const isGuard = ({ op }: Expr): boolean => op === 'has' || op === 'is';

/** A path with fixed steps is valid anywhere. */
function isPlainPath(expr: Expr): boolean {
  const [base, keys] = stepsOf(expr);
  const isPlainLookup =
    base.op === 'lookup' && base.args.every((arg) => arg.op === 'const' || isPlainPath(arg));
  return (
    (base.op === 'root' || base.op === 'var' || base.isTotal === true || isPlainLookup) &&
    keys.every(({ op }) => op === 'const')
  );
}

/** The last test that says something is the one to `require` the opposite of, and those before it are the `when`. */
function whenAndRequire(tests: readonly Expr[], printer: Printer): Pick<RuleBody, 'when' | 'require'> {
  const last = tests.findLastIndex((test) => !isGuard(test));
  const at = last < 0 ? Math.max(0, tests.length - 1) : last;
  const isMoved = (test: Expr, position: number): boolean =>
    position > at && test.op === 'has' && test.args.every(isPlainPath);
  const when = printedConditions(
    tests.filter((test, position) => position < at || isMoved(test, position)),
    printer,
  );
  const fault = conjunction(...tests.filter((test, position) => position >= at && !isMoved(test, position)));
  const all = conditionsOf(printer.test(negate(fault)));
  const [only] = all;
  // Tests that contradict each other may be found out only as their guards are taken out.
  if (!only) return { require: [celCondition(TRUE)] };
  // Each of several conditions, and each item under `every` or `none`, would be a violation with the same message.
  if (only.none !== undefined && all.length === 1)
    return { when, require: [{ not: negated({ cel: TRUE, spec: only }).spec }] };
  return { when, require: only.every === undefined && all.length === 1 ? all : [{ any: [allOf(all)] }] };
}

/** The loop as a `forEach`, which gives an object's keys or a collection's items, but not both. */
function asElement(query: Query, loop: LoopClause): { query: Query; element: Expr } | undefined {
  if (loop.over.type.holdsSets || loop.over.type.hasOtherKeys) return undefined;
  if (!queryReads(query, loop.key)) return { query, element: loop.item };
  return loop.over.type.bits === T.OBJECT
    ? { query: replacedIn(query, [loop.item, get(loop.over, loop.key)]), element: loop.key }
    : undefined;
}

function ruleFor(
  { clauses, value }: Query,
  setting: DraftSetting,
  element?: Expr,
): RuleBody & { printer: Printer } {
  const firstLoop = clauses.findIndex(isLoopClause);
  if (firstLoop < 0) {
    const { tests, values, printer } = readyToPrint(
      { tests: testsIn(clauses), values: [get(value, FIRST)] },
      setting,
      element,
    );
    return { ...whenAndRequire(tests, printer), message: printedMessage(values[0], printer), printer };
  }
  const rest = clauses.slice(firstLoop);
  // Results that differ only in their details are two violations to Gatekeeper.
  const pairs = loopOver(applied(DISTINCT, resultsOf({ clauses: rest, value })), 'result');
  const messages = detailsSayMore({ clauses, value })
    ? resultsOf({ clauses: [pairs], value: get(pairs.item, FIRST) })
    : applied(DISTINCT, resultsOf({ clauses: rest, value: get(value, FIRST) }));
  const { tests, values, printer } = readyToPrint(
    { tests: testsIn(clauses.slice(0, firstLoop)), values: [named(messages, 'violations')] },
    setting,
    element,
  );
  const none = `${printer.path(values[0], 'violations') ?? ''}[*]`;
  return {
    when: printedConditions(tests, printer),
    require: [{ none, exists: true }],
    message: '{{ value }}',
    printer,
  };
}

const detailsSayMore = ({ value }: Query): boolean =>
  [...get(value, SECOND).free].some((id) => isVariableId(id) && !get(value, FIRST).free.has(id));

/** `given.value` is `[message, details]`. */
export function requireRuleFor(given: Query, setting: DraftSetting): RuleBody {
  const [first] = loopsIn(given.clauses);
  // A lookup can be narrowed by the rule's element, and by no other loop's.
  const narrowsLookups =
    first && !readsCluster(first.over) && given.clauses.some((clause) => readsCluster(exprOfClause(clause)))
      ? [first.item]
      : [];
  let query = { ...given, clauses: withLoopsFor(given.clauses, [given.value, ...narrowsLookups]) };
  if (loopsIn(query.clauses)[0]?.over.op === 'stored') {
    const [planned, other] = queriesOf(withScansLookedUp(resultsOf(query), undefined, setting.notes));
    if (planned && !other) query = { ...planned, clauses: [...planned.clauses] };
  }
  const [loop] = loopsIn(query.clauses);
  const repeated =
    loop && loop.over.op !== 'stored' && !detailsSayMore(query) ? asElement(query, loop) : undefined;
  if (!loop || !repeated) return withoutPrinter(ruleFor(query, setting));

  const {
    element,
    query: { clauses, value },
  } = repeated;
  const at = clauses.findIndex(isLoopClause);
  const list = element === loop.key ? loop.over : membersOf(withContainerRoots(loop.over));
  // The items are found before `when` is asked, so a list that needs guards takes them along.
  const isSafe = isPlainPath(list) || at === 0;
  const over = isSafe
    ? list
    : choose(
        conjunction(...testsIn(clauses.slice(0, at))),
        list.op === 'get' ? resultsOf({ clauses: [loop], value: element }) : list,
        EMPTY_LIST,
      );
  const { values, printer: outer } = readyToPrint({ tests: [], values: [over] }, setting);
  const isByKey = element === loop.key && (isSafe || list.op !== 'get');
  const path = `${outer.path(values[0], list.name ?? `${element.name ?? 'item'}List`) ?? ''}${isByKey ? '.*~' : '[*]'}`;
  // A list that has an element is there.
  const rest = clauses
    .toSpliced(at, 1)
    .filter((clause) => isLoopClause(clause) || !same(clause, has(loop.over)));
  const { printer, ...rule } = ruleFor({ clauses: rest, value }, setting, element);
  return { forEach: { path, as: printer.scope.nameOf(element) }, ...rule };
}

const withoutPrinter = ({ when, require, message }: RuleBody): RuleBody => ({ when, require, message });
