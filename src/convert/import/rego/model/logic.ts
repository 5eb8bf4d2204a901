// Constants and tests. Each constructor gives the simplest expression that means the same.
import { deepEqual, isList, type Json } from '../../../../util/json.js';
import { argAt, node, same, type Expr } from './expr.js';
import { collectionType, NOTHING, scalarType, T, typeOfConstant, unionType } from './types.js';

export const BOOL = scalarType(T.BOOL);

/** A set's members must be in order. */
export function constantOf(value: Json, isSet = false): Expr {
  const type = typeOfConstant(value);
  return node({ op: 'const', value }, [], isSet ? collectionType(T.SET, type.child()) : type);
}

export const YES = constantOf(true);
export const NO = constantOf(false);
export const EMPTY_LIST = constantOf([]);
export const NO_VALUE = node({ op: 'missing' }, [], NOTHING);

export const textIn = (expr: Expr): string | undefined =>
  expr.op === 'const' && typeof expr.value === 'string' ? expr.value : undefined;

export const isEmptyConstant = (expr: Expr): boolean =>
  expr.op === 'const' &&
  typeof expr.value === 'object' &&
  expr.value !== null &&
  Object.keys(expr.value).length === 0;

export function negate(test: Expr): Expr {
  if (test.op === 'const') return test.value === false ? YES : NO;
  return test.op === 'not' && !test.isRule ? argAt(test, 0) : node({ op: 'not' }, [test], BOOL);
}

/** The value that an equality with a constant pins, and that constant. */
export function pinnedBy(test: Expr): [subject: Expr, value: Expr] | undefined {
  return test.op === 'eq' && argAt(test, 1).op === 'const' ? [argAt(test, 0), argAt(test, 1)] : undefined;
}

function contradict(tests: readonly Expr[]): boolean {
  const pinned = new Map<string, string>();
  return tests.some((test) => {
    const [subject, value] = pinnedBy(test) ?? [];
    if (!subject || !value) return false;
    const earlier = pinned.get(subject.key) ?? value.key;
    pinned.set(subject.key, value.key);
    return earlier !== value.key;
  });
}

const junction =
  (op: 'and' | 'or', neutral: Expr, decisive: Expr) =>
  (...given: readonly Expr[]): Expr => {
    const parts = new Map<string, Expr>();
    const flat = given.flatMap((test) => (test.op === op && !test.isRule ? test.args : [test]));
    for (const test of flat) if (!same(test, neutral) && !parts.has(test.key)) parts.set(test.key, test);
    const tests = [...parts.values()];
    const isDecided =
      parts.has(decisive.key) || tests.some((test) => test.op === 'not' && parts.has(argAt(test, 0).key));
    if (isDecided || (op === 'and' && contradict(tests))) return decisive;
    return tests.length > 1 ? node({ op }, tests, BOOL) : (tests[0] ?? neutral);
  };

/** In order: each test may rely on those before it. */
export const conjunction = junction('and', YES, NO);
export const disjunction = junction('or', NO, YES);

/** Like `conjuncts`, but a rule stays whole, and so keeps its name. */
export const operandsOf = (test: Expr): readonly Expr[] =>
  test.op === 'and' && !test.isRule ? test.args : same(test, YES) ? [] : [test];
export const conjuncts = (test: Expr): readonly Expr[] =>
  test.op === 'and' ? test.args.flatMap(conjuncts) : same(test, YES) ? [] : [test];
export const disjuncts = (test: Expr): readonly Expr[] =>
  test.op === 'or' ? test.args.flatMap(disjuncts) : [test];

export function choose(test: Expr, yes: Expr, no: Expr): Expr {
  if (test.op === 'const' || same(yes, no)) return same(test, NO) ? no : yes;
  if (test.op === 'has' && same(argAt(test, 0), yes))
    return node({ op: 'orElse' }, [yes, no], unionType([yes.type, no.type]));
  if (yes.type.bits === T.BOOL && no.type.bits === T.BOOL) {
    if (yes.op === 'const') return yes.value ? disjunction(test, no) : conjunction(negate(test), no);
    if (no.op === 'const') return no.value ? disjunction(negate(test), yes) : conjunction(test, yes);
  }
  return node({ op: 'if' }, [test, yes, no], unionType([yes.type, no.type]));
}

/** Whether the value has one of these types. */
export function isOfType(value: Expr, bits: number): Expr {
  const { bits: possible } = value.type;
  if ((possible & bits) === 0) return NO;
  return (possible & ~bits) === 0 ? YES : node({ op: 'is', bits: bits & possible }, [value], BOOL);
}

/** A boolean that is read, and not worked out. A test of it is about a value, which a condition can name by its path. */
const isRead = ({ op }: Expr): boolean => op === 'get' || op === 'var' || op === 'orElse';

/** A statement holds unless its value is false. */
export function truthy(value: Expr): Expr {
  if (!(value.type.bits & T.BOOL)) return YES;
  return value.type.bits === T.BOOL && !isRead(value) ? value : node({ op: 'truthy' }, [value], BOOL);
}

const widened = (bits: number): number => (bits & T.NUMBER ? bits | T.NUMBER : bits);

export function equal(left: Expr, right: Expr): Expr {
  if (same(left, right)) return YES;
  if ((widened(left.type.bits) & right.type.bits) === 0) return NO;
  if (left.op === 'const')
    return right.op === 'const' ? constantOf(deepEqual(left.value, right.value)) : equal(right, left);
  if (right.op === 'const' && left.type.bits === T.BOOL && !isRead(left))
    return right.value ? left : negate(left);
  const isPair =
    left.op === 'array' && (right.op === 'array' || (right.op === 'const' && isList(right.value)));
  if (!isPair) return node({ op: 'eq' }, [left, right], BOOL);
  const others =
    right.op === 'const' && isList(right.value) ? right.value.map((item) => constantOf(item)) : right.args;
  return left.args.length === others.length
    ? conjunction(...left.args.map((item, at) => equal(item, others[at] ?? NO_VALUE)))
    : NO;
}
