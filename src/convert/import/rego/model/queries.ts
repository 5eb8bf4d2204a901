// A body of Rego is a list of loops and tests. These go between that form and expressions.
import {
  argAt,
  formIn,
  freshVariable,
  idOf,
  isLoop,
  keepingName,
  node,
  reads,
  same,
  type Expr,
} from './expr.js';
import {
  BOOL,
  choose,
  conjunction,
  conjuncts,
  constantOf,
  disjunction,
  EMPTY_LIST,
  equal,
  isEmptyConstant,
  isOfType,
  negate,
  NO,
  operandsOf,
  truthy,
  YES,
} from './logic.js';
import { ANY_JSON, COLLECTION, collectionType, scalarType, T, type ValueType } from './types.js';
import {
  applied,
  arrayOf,
  concat,
  get,
  has,
  isCallOf,
  joinText,
  objectFrom,
  orElse,
  regoOperation,
  withoutEmptyDefault,
} from './values.js';

export interface LoopClause {
  /** A missing collection, like a scalar, has no items. */
  readonly over: Expr;
  readonly key: Expr;
  readonly item: Expr;
}

export type Clause = LoopClause | Expr;

/** Gives `value` once for each way in which the clauses hold. */
export interface Query {
  readonly clauses: readonly Clause[];
  readonly value: Expr;
}

export const isLoopClause = (clause: Clause): clause is LoopClause => 'over' in clause;
export const loopsIn = (clauses: readonly Clause[]): LoopClause[] => clauses.filter(isLoopClause);
export const testsIn = (clauses: readonly Clause[]): Expr[] =>
  clauses.filter((clause): clause is Expr => !isLoopClause(clause));
export const boundBy = (clauses: readonly Clause[]): Expr[] =>
  loopsIn(clauses).flatMap(({ key, item }) => [key, item]);
export const exprOfClause = (clause: Clause): Expr => (isLoopClause(clause) ? clause.over : clause);

export const SET_OF = regoOperation('set', (list) => collectionType(T.SET, list.child()));

/** A set's members, in any order and maybe repeated. */
export function membersOf(value: Expr): Expr {
  if (value.type.bits !== T.SET) return value;
  if (value.op === 'const') return keepingName(constantOf(value.value), value);
  return isCallOf(value, SET_OF) ? keepingName(argAt(value, 0), value) : value;
}

export const setOf = (list: Expr): Expr => applied(SET_OF, membersOf(list));

const keyTypeOf = ({ bits, hasOtherKeys }: ValueType): ValueType =>
  hasOtherKeys ? ANY_JSON : scalarType((bits & T.ARRAY ? T.INT : 0) | (bits & T.OBJECT ? T.STRING : 0));

export const loopOver = (over: Expr, itemName = 'item', keyName = 'key'): LoopClause => ({
  over: withoutEmptyDefault(over),
  key: freshVariable(keyTypeOf(over.type), keyName),
  item: freshVariable(over.type.child(), itemName),
});

export const loopClauseOf = (loop: Expr): LoopClause => ({
  over: argAt(loop, 0),
  key: argAt(loop, 1),
  item: argAt(loop, 2),
});

/** What a key is compared with, if a test says that it equals something which doesn't depend on `variables`. */
export function equatedWith(test: Expr, subject: Expr, variables: readonly Expr[]): Expr | undefined {
  const other =
    test.op === 'eq' && test.args.some((arg) => same(arg, subject))
      ? test.args.find((arg) => !same(arg, subject))
      : undefined;
  return other && !reads(other, ...variables) ? other : undefined;
}

type LoopOp = 'some' | 'flatMap';

/** A loop's body as a test of the item, and what the loop gives for an item that passes. */
export function guardAndRest(op: LoopOp, body: Expr): [guard: Expr, rest: Expr] {
  if (op === 'some') return [body, YES];
  return body.op === 'if' && isEmptyConstant(argAt(body, 2)) ? [argAt(body, 0), argAt(body, 1)] : [YES, body];
}

function loopOf(op: LoopOp, { over: given, key, item }: LoopClause, body: Expr): Expr {
  const nothing = op === 'some' ? NO : EMPTY_LIST;
  const over = withoutEmptyDefault(op === 'some' ? membersOf(given) : given);
  if (same(body, nothing) || !(over.type.bits & COLLECTION) || isEmptyConstant(over)) return nothing;
  const [hasItems, items] = guardAndRest('flatMap', membersOf(over));
  const [only, second] = items.op === 'array' ? items.args : [];
  if (only && !second) return choose(hasItems, replaced(body, [key, constantOf(0)], [item, only]), nothing);
  if (item.type.bits === T.JSON && over.type.child().bits !== T.JSON) {
    // The collection has become better known, and so have its items.
    const typed = loopOver(over, item.name, key.name);
    return around(op, typed, replaced(body, [key, typed.key], [item, typed.item]));
  }
  const tests = conjuncts(guardAndRest(op, body)[0]);
  const fixed = tests.map((test) => equatedWith(test, key, [key, item])).find(Boolean);
  if (fixed) {
    // A loop that only looks for one key is a read of that key.
    const child = get(over, fixed);
    const guard = conjunction(...tests.filter((test) => !reads(test, key, item)), has(child));
    const read = replaced(body, [key, fixed], [item, child]);
    return op === 'some' ? conjunction(guard, read) : choose(guard, read, EMPTY_LIST);
  }
  return node(
    { op },
    [over, key, item, body],
    op === 'some' ? BOOL : collectionType(T.ARRAY, body.type.child()),
  );
}

/** Each test moves up to the loop that binds the last variable it reads. Its guards read no more than it, so they stay ahead. */
export function withTestsEarly(clauses: readonly Clause[]): Clause[] {
  const loops = loopsIn(clauses);
  const tests = testsIn(clauses).flatMap((test) => operandsOf(test));
  const levels = tests.map((test) => loops.findLastIndex(({ key, item }) => reads(test, key, item)));
  const testsAt = (level: number): Expr[] => tests.filter((_, at) => levels[at] === level);
  return [...testsAt(-1), ...loops.flatMap((loop, level) => [loop, ...testsAt(level)])];
}

function nest(clauses: readonly Clause[], op: LoopOp, last: Expr): Expr {
  const at = clauses.findIndex(isLoopClause);
  const loop = clauses[at];
  const guard = conjunction(...testsIn(at < 0 ? clauses : clauses.slice(0, at)));
  const inner = loop && isLoopClause(loop) ? loopOf(op, loop, nest(clauses.slice(at + 1), op, last)) : last;
  if (op === 'some') return conjunction(guard, inner);
  const [test, rest] = guardAndRest(op, inner);
  return choose(conjunction(guard, test), rest, EMPTY_LIST);
}

/** A loop around a body. */
export function around(op: LoopOp, loop: LoopClause, body: Expr): Expr {
  const [test, rest] = guardAndRest(op, body);
  return nest(withTestsEarly([loop, test]), op, rest);
}

/** Whether there is a way in which the clauses hold. */
export const holds = (clauses: readonly Clause[]): Expr => nest(withTestsEarly(clauses), 'some', YES);

/** A list of the values of all the queries. */
export const resultsOf = (...queries: readonly Query[]): Expr =>
  concat(...queries.map(({ clauses, value }) => nest(withTestsEarly(clauses), 'flatMap', arrayOf([value]))));

/** The reverse of `resultsOf`. Any other list is one loop. The variables are new, so that a list can be gone through twice. */
export function queriesOf(list: Expr): Query[] {
  const after = (clause: Clause, rest: Expr): Query[] =>
    queriesOf(rest).map(({ clauses, value }) => ({
      clauses: [...(isLoopClause(clause) ? [clause] : operandsOf(clause)), ...clauses],
      value,
    }));
  if (list.op === 'concat') return list.args.flatMap(queriesOf);
  if (list.op === 'array') return list.args.map((value) => ({ clauses: [], value }));
  if (list.op === 'const' && Array.isArray(list.value) && list.value.length < 2)
    return list.value.map((_, at) => ({ clauses: [], value: get(constantOf(list.value), constantOf(at)) }));
  if (list.op === 'if')
    return [...after(argAt(list, 0), argAt(list, 1)), ...after(negate(argAt(list, 0)), argAt(list, 2))];
  if (list.op === 'flatMap') return after(...opened(list));
  const loop = loopOver(list);
  return [{ clauses: [loop], value: loop.item }];
}

/** A loop and its body, with new variables. */
function opened(loop: Expr): [clause: LoopClause, body: Expr] {
  const { over, key, item } = loopClauseOf(loop);
  const fresh = {
    over,
    key: freshVariable(key.type, key.name ?? 'key'),
    item: freshVariable(item.type, item.name ?? 'item'),
  };
  return [fresh, replaced(argAt(loop, 3), [key, fresh.key], [item, fresh.item])];
}

/** The reverse of `holds`, as far as `opens` says that a loop is to be taken apart. */
export const clausesOf = (test: Expr, opens: (loop: Expr) => boolean): Clause[] =>
  conjuncts(test).flatMap((part): Clause[] => {
    if (part.op !== 'some' || !opens(part)) return [part];
    const [loop, body] = opened(part);
    return [loop, ...clausesOf(body, opens)];
  });

/** Like the expression, with other arguments. */
function rebuilt(expr: Expr, args: readonly Expr[]): Expr {
  const changed = { ...expr, args };
  const at = (position: number): Expr => argAt(changed, position);
  switch (expr.op) {
    case 'get':
      return get(at(0), at(1));
    case 'has':
      return has(at(0));
    case 'orElse':
      return orElse(at(0), at(1));
    case 'is':
      return isOfType(at(0), expr.bits);
    case 'truthy':
      return truthy(at(0));
    case 'eq':
      return equal(at(0), at(1));
    case 'not':
      return negate(at(0));
    case 'and':
      return conjunction(...args);
    case 'or':
      return disjunction(...args);
    case 'if':
      return choose(at(0), at(1), at(2));
    case 'array':
      return arrayOf(args);
    case 'object':
      return objectFrom(args);
    case 'text':
      return joinText(args);
    case 'concat':
      return concat(...args);
    case 'call':
      return applied(expr.operation, ...args);
    case 'some':
    case 'flatMap':
      return around(expr.op, loopClauseOf(changed), at(3));
    default:
      return node(formIn(expr), args, expr.type);
  }
}

/**
 * Goes down from the top. `change` gives a part's replacement, or undefined to have its own parts gone through;
 * `finish` then sees what that made of it.
 */
export function rewritten(
  expr: Expr,
  change: (part: Expr, again: (expr: Expr) => Expr) => Expr | undefined,
  finish: (part: Expr) => Expr = (part) => part,
): Expr {
  const done = new Map<string, Expr>();
  const visit = (part: Expr): Expr => {
    let result = done.get(part.key) ?? change(part, visit);
    if (!result) {
      const args = part.args.map((arg, at) => (isLoop(part) && (at === 1 || at === 2) ? arg : visit(arg)));
      result = keepingName(
        finish(args.every((arg, at) => same(arg, argAt(part, at))) ? part : rebuilt(part, args)),
        part,
      );
    }
    done.set(part.key, result);
    return same(result, part) ? part : result;
  };
  return visit(expr);
}

export type Replacement = readonly [from: Expr, to: Expr];

export function replaced(expr: Expr, ...pairs: readonly Replacement[]): Expr {
  const replacements = new Map(pairs.map(([from, to]) => [from.key, to]));
  const mayHave = (part: Expr): boolean =>
    pairs.some(([from]) => [...from.free].every((id) => part.free.has(id)));
  return rewritten(expr, (part) => replacements.get(part.key) ?? (mayHave(part) ? undefined : part));
}

export function mapQuery({ clauses, value }: Query, change: (expr: Expr) => Expr): Query {
  const changed = clauses.flatMap((clause): readonly Clause[] =>
    isLoopClause(clause) ? [{ ...clause, over: withoutEmptyDefault(change(clause.over)) }] : [change(clause)],
  );
  return { clauses: withTestsEarly(changed), value: change(value) };
}

export const replacedIn = (query: Query, ...pairs: readonly Replacement[]): Query =>
  mapQuery(query, (expr) => replaced(expr, ...pairs));

/** The query with other clauses in the place of one. */
export const spliced = (query: Query, old: Clause, ...others: readonly Clause[]): Query => ({
  ...query,
  clauses: query.clauses.flatMap((clause) => (clause === old ? others : [clause])),
});

export const queryReads = ({ clauses, value }: Query, variable: Expr): boolean =>
  [...clauses.map(exprOfClause), value].some((expr) => expr.free.has(idOf(variable)));

/** Whether a list is made of the results of queries. */
export const isDerived = (list: Expr): boolean =>
  ['flatMap', 'concat', 'array'].includes(list.op) ||
  (list.op === 'if' && list.args.slice(1).every(({ type }) => type.bits === T.ARRAY));

/** One query for each that makes the list which `loop` goes through. A set's repeats come back. */
export const inlined = (query: Query, loop: LoopClause, sources = queriesOf(membersOf(loop.over))): Query[] =>
  sources.map(({ clauses, value }) => replacedIn(spliced(query, loop, ...clauses), [loop.item, value]));

export const isImpossible = ({ clauses }: Query): boolean => same(holds(clauses), NO);
