// The operations that later steps look for, and Rego's operators.
import { binary, cel, raw, type CelExpr } from '../../../cel-printer.js';
import { argAt, INVENTORY, type CelOperation, type Expr } from './expr.js';
import { BOOL, choose, constantOf, equal, isOfType, negate, YES } from './logic.js';
import { holds, loopOver, membersOf, resultsOf, setOf, type Clause } from './queries.js';
import { objectType, scalarType, T, TEXT, type ValueType } from './types.js';
import { applied, concat, get, has, isCallOf, regoOperation } from './values.js';

export const INTEGER = scalarType(T.INT);
export const NUMBER = scalarType(T.NUMBER);

export const celOperation = (
  name: string,
  type: CelOperation['type'] | ValueType,
  print: CelOperation['print'],
): CelOperation => ({
  ...regoOperation(name, type),
  print,
});

const infix = (sign: string, type: ValueType): CelOperation =>
  celOperation(sign, type, (left, right) => binary(left, sign, right));

export const method = (name: string, type: ValueType): CelOperation =>
  celOperation(
    name,
    type,
    (receiver, ...args) => cel`${receiver}.${name}(${args.map(({ text }) => text).join(', ')})`,
  );

export const SIZE: CelOperation = {
  ...celOperation('size', INTEGER, (value) => cel`size(${value})`),
  simplify({ op, args }) {
    const hasFixedKeys = op === 'object' && args.every((arg, at) => at % 2 === 1 || arg.op === 'const');
    return op === 'array' || hasFixedKeys ? constantOf(args.length / (hasFixedKeys ? 2 : 1)) : undefined;
  },
};
export const MEMBER: CelOperation = {
  ...infix('in', BOOL),
  simplify: (value, list) =>
    list.op === 'array' && list.args.length === 1 ? equal(value, argAt(list, 0)) : undefined,
};
export const STRING_OF = celOperation('string', TEXT, (value) => cel`string(${value})`);
export const SPRINTF = regoOperation('sprintf', TEXT);
export const STARTS_WITH = method('startsWith', BOOL);
export const ENDS_WITH = method('endsWith', BOOL);
export const MATCHES = method('matches', BOOL);
export const SUM = regoOperation('sum', (list) => (list.child().bits & T.FLOAT ? NUMBER : INTEGER));
/** The one value that a list has, however often. */
export const SINGLE: CelOperation = {
  ...regoOperation('single', (list) => list.child(), 'partial'),
  simplify: ({ op, args }) => (op === 'array' && args.length === 1 ? args[0] : undefined),
};
/** From a list of `[key, value]`. */
export const OBJECT_OF = regoOperation('object', (pairs) =>
  objectType(pairs.child().child(0), pairs.child().child(1)),
);

/** Of two numbers, or of two strings. */
const orderingOf = (sign: string, opposite: string): CelOperation =>
  celOperation(sign, BOOL, (left, right) => ({
    ...binary(left, sign, right),
    negation: binary(left, opposite, right),
  }));
export const AT_LEAST = orderingOf('>=', '<');
export const ORDERINGS = [orderingOf('<', '>='), orderingOf('<=', '>'), orderingOf('>', '<='), AT_LEAST];
const COMPARE = regoOperation('compare', INTEGER);

export function ordered(ordering: CelOperation, left: Expr, right: Expr): Expr {
  const bits = left.type.bits | right.type.bits;
  const isAlike = bits === T.STRING || (bits & ~T.NUMBER) === 0;
  return isAlike
    ? applied(ordering, left, right)
    : applied(ordering, applied(COMPARE, left, right), constantOf(0));
}

/** The sign and the two sides, if the test is what `ordered` makes. */
export function orderingIn(test: Expr): [sign: string, left: Expr, right: Expr] | undefined {
  const ordering = ORDERINGS.find((one) => isCallOf(test, one));
  const sides = ordering && isCallOf(argAt(test, 0), COMPARE) ? argAt(test, 0) : test;
  return ordering && [ordering.name, argAt(sides, 0), argAt(sides, 1)];
}

const arithmetic = (sign: string, name: string): [whole: CelOperation, any: CelOperation] => [
  infix(sign, INTEGER),
  regoOperation(name, NUMBER),
];
export const PLUS = arithmetic('+', 'plus');
export const MINUS = arithmetic('-', 'minus');
export const TIMES = arithmetic('*', 'mul');

/** CEL's own has 64 bits, which only a product of two large numbers outgrows. */
export function calculated(operations: typeof PLUS, left: Expr, right: Expr): Expr {
  const isSmall = (side: Expr): boolean => side.op === 'const' && Math.abs(Number(side.value)) <= 1024;
  const fits =
    (left.type.bits | right.type.bits) === T.INT && (operations !== TIMES || isSmall(left) || isSmall(right));
  return applied(operations[fits ? 0 : 1], left, right);
}

/** Whether it is among a collection's values. */
export function isIn(value: Expr, collection: Expr): Expr {
  if (collection.type.bits === T.SET || collection.type.bits === T.ARRAY)
    return applied(MEMBER, value, membersOf(collection));
  const loop = loopOver(collection);
  return holds([loop, equal(loop.item, value)]);
}

function filteredSet(set: Expr, keeps: (member: Expr) => Expr): Expr {
  const loop = loopOver(membersOf(set), 'member');
  return setOf(resultsOf({ clauses: [loop, keeps(loop.item)], value: loop.item }));
}

export const setUnion = (left: Expr, right: Expr): Expr => setOf(concat(membersOf(left), membersOf(right)));
export const setIntersection = (left: Expr, right: Expr): Expr =>
  filteredSet(left, (member) => isIn(member, right));
export const setDifference = (left: Expr, right: Expr): Expr =>
  filteredSet(left, (member) => negate(isIn(member, right)));

export function allAreOfType(collection: Expr, bits: number): Expr {
  const loop = loopOver(collection);
  return negate(holds([loop, negate(isOfType(loop.item, bits))]));
}

/** The pairs of an object that is better not made: CEL's keys are scalars, and a scan of the cluster has to stay in sight. */
export function unmadePairs(object: Expr): Expr | undefined {
  const pairs = isCallOf(object, OBJECT_OF) ? argAt(object, 0) : undefined;
  return pairs && (pairs.free.has(INVENTORY) || pairs.type.child().child(0).bits !== T.STRING)
    ? pairs
    : undefined;
}

export const [FIRST, SECOND] = [constantOf(0), constantOf(1)];

/** `container[key]`, with the tests that it needs added to `out`. */
export function childUnder(container: Expr, key: Expr, out: Clause[]): Expr {
  if (container.type.bits === T.SET) {
    out.push(isIn(key, container));
    return key;
  }
  const pairs = unmadePairs(container);
  if (!pairs) {
    const child = get(container, key);
    out.push(has(child));
    return child;
  }
  const loop = loopOver(pairs, 'pair');
  const clauses = [loop, equal(get(loop.item, FIRST), key)];
  out.push(holds(clauses));
  return applied(SINGLE, resultsOf({ clauses, value: get(loop.item, SECOND) }));
}

/** Adds a loop over the entries of `container` to `out`. A set's keys are its members. */
export function eachEntry(
  container: Expr,
  out: Clause[],
  itemName?: string,
  keyName?: string,
): [key: Expr, item: Expr] {
  const pairs = unmadePairs(container);
  const isSet = container.type.bits === T.SET;
  const loop = pairs
    ? loopOver(setOf(pairs), 'pair')
    : loopOver(container, isSet ? (itemName ?? keyName) : itemName, keyName);
  out.push(loop);
  if (pairs) return [get(loop.item, FIRST), get(loop.item, SECOND)];
  const { bits } = loop.over.type;
  const keysAreItems = bits & T.SET && !(bits & (T.ARRAY | T.OBJECT)) ? YES : isOfType(loop.over, T.SET);
  return [choose(keysAreItems, loop.item, loop.key), loop.item];
}

export const NOW_IN_NANOSECONDS = celOperation('now', INTEGER, (now): CelExpr =>
  binary(cel`int(${now})`, '*', raw('1000000000')),
);
