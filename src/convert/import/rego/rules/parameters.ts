// An index is chosen at import, so the parameters that decide what it counts are written into the rule.
import { isList, isObject, type Json } from '../../../../util/json.js';
import { scansCluster } from '../cluster/stored.js';
import { argAt, idOf, isLoop, keepingName, reads, same, type Expr } from '../model/expr.js';
import { constantOf, disjunction, NO, NO_VALUE } from '../model/logic.js';
import {
  boundBy,
  exprOfClause,
  loopClauseOf,
  loopsIn,
  mapQuery,
  replaced,
  replacedIn,
  rewritten,
  spliced,
  testsIn,
  type Query,
} from '../model/queries.js';
import { T } from '../model/types.js';
import { concat, get, stepsOf } from '../model/values.js';
import { judgesBindings, type DraftSetting } from './draft.js';

/** A rule for each is the most that anyone would want to read. */
const MOST_ENTRIES = 64;

function entriesOf(collection: Expr): [key: Expr, item: Expr][] | undefined {
  const value: Json | undefined = collection.op === 'const' ? collection.value : undefined;
  if (collection.op === 'missing') return [];
  const keys = isList(value)
    ? value.map((_, at) => at)
    : isObject(value)
      ? Object.keys(value).sort()
      : undefined;
  const items = value === undefined ? NO_VALUE : constantOf(value);
  return keys && keys.length <= MOST_ENTRIES
    ? keys.map((key) => [constantOf(key), get(items, constantOf(key))])
    : undefined;
}

function withoutConstantLoop(expr: Expr): Expr {
  const entries = isLoop(expr) ? entriesOf(argAt(expr, 0)) : undefined;
  if (!entries) return expr;
  const { key, item } = loopClauseOf(expr);
  const bodies = entries.map(([one, other]) =>
    rewritten(replaced(argAt(expr, 3), [key, one], [item, other]), () => undefined, withoutConstantLoop),
  );
  return (expr.op === 'some' ? disjunction : concat)(...bodies);
}

/** With the parameters as they are now. A number is a bound, which can stay a parameter. */
export function withParameters(
  expr: Expr,
  { params, parameters }: DraftSetting,
  numbers: 'too' | 'kept',
): Expr {
  return rewritten(
    expr,
    (part, again) => {
      if (!reads(part, params)) return part.op === 'const' || part.op === 'root' ? part : undefined;
      const [base, keys] = stepsOf(part);
      if (!same(base, params)) return undefined;
      const steps = keys.map(again);
      const value = steps.reduce(get, constantOf(parameters));
      const isKept = numbers === 'kept' && value.op === 'const' && value.type.bits & T.NUMBER;
      return isKept ? keepingName(steps.reduce(get, params), part) : value;
    },
    withoutConstantLoop,
  );
}

const readsOnly = (expr: Expr, root: Expr): boolean => [...expr.free].every((id) => id === idOf(root));

/** One query for each entry of a list of parameters that a scan depends on, such as `{state, max}`. */
function forEachEntry(query: Query, setting: DraftSetting): Query[] {
  // A placement has one message, so it too needs a rule for each entry that its message reads.
  const scans = [
    ...query.clauses.map(exprOfClause).filter(scansCluster),
    ...(judgesBindings(setting) ? [query.value, ...testsIn(query.clauses)] : []),
  ];
  const loop = loopsIn(query.clauses).find((one) => {
    const dependents = boundBy(
      loopsIn(query.clauses).filter((other) => other === one || reads(other.over, one.key, one.item)),
    );
    return readsOnly(one.over, setting.params) && scans.some((scan) => reads(scan, ...dependents));
  });
  const entries = loop && entriesOf(withParameters(loop.over, setting, 'too'));
  if (!loop || !entries) return [query];
  const isPath = same(stepsOf(loop.over)[0], setting.params);
  return entries.flatMap(([key, item]) => {
    const entry = isPath ? get(loop.over, key) : item;
    const aboutEntry = query.clauses.filter(
      (clause) => reads(exprOfClause(clause), loop.key, loop.item) && !('over' in clause),
    );
    const settled = query.clauses.map((clause) => {
      if ('over' in clause || !aboutEntry.includes(clause)) return clause;
      const test = replaced(clause, [loop.key, key], [loop.item, entry]);
      return readsOnly(test, setting.params) ? withParameters(test, setting, 'kept') : test;
    });
    return forEachEntry(
      replacedIn(spliced({ ...query, clauses: settled }, loop), [loop.key, key], [loop.item, entry]),
      setting,
    );
  });
}

/** Whether it can hold only if the parameters are changed. */
export const isSwitchedOff = ({ clauses }: Query, setting: DraftSetting): boolean =>
  testsIn(clauses).some(
    (test) => readsOnly(test, setting.params) && same(withParameters(test, setting, 'too'), NO),
  );

export function withScansSettled(query: Query, setting: DraftSetting): Query[] {
  const settle = (expr: Expr): Expr =>
    rewritten(expr, (part) => {
      if (!scansCluster(part)) return part;
      return part.op === 'text' || part.op === 'array' ? undefined : withParameters(part, setting, 'kept');
    });
  return forEachEntry(query, setting).map((one) => mapQuery(one, settle));
}
