// Rego's operators, its tests of types, and the built-ins for numbers.
import { same, type Expr } from '../model/expr.js';
import { constantOf, equal, isOfType, negate } from '../model/logic.js';
import {
  calculated,
  childUnder,
  INTEGER,
  isIn,
  MINUS,
  NUMBER,
  ordered,
  ORDERINGS,
  PLUS,
  setDifference,
  setIntersection,
  setUnion,
  STRING_OF,
  TIMES,
} from '../model/operations.js';
import { holds, type Clause } from '../model/queries.js';
import { collectionType, T, TEXT } from '../model/types.js';
import { applied, regoOperation } from '../model/values.js';
import { RegoProblem } from '../syntax/tree.js';
import { always, builtin, computedBy, guarded, sameInCel, type Builtins } from './builtin.js';

const { ANY, STRING, INT, ARRAY, OBJECT, SET } = T;

function subtracted(out: Clause[], left: Expr, right: Expr): Expr {
  const shared = left.type.bits & right.type.bits;
  if (shared & SET && shared & T.NUMBER)
    throw new RegoProblem('it can\'t be told whether this "-" is of numbers or of sets');
  out.push(...[left, right].map((side) => isOfType(side, shared & SET ? SET : T.NUMBER)));
  return shared & SET ? setDifference(left, right) : calculated(MINUS, left, right);
}

function isEntry(key: Expr, value: Expr, collection: Expr): Expr {
  const guards: Clause[] = [];
  const found = childUnder(collection, key, guards);
  return holds([...guards, equal(found, value)]);
}

export const KEY_AND_VALUE_IN = always([ANY, ANY, ANY], isEntry);

const QUOTIENT = regoOperation('div', NUMBER, 'partial');
const IN_BASE = regoOperation('format_int', TEXT, 'partial');

// These two make no test that is sure to pass, since a test of a count would keep it from becoming a limit.
function divided(out: Clause[], left: Expr, right: Expr): Expr {
  out.push(negate(equal(right, constantOf(0))));
  return applied(QUOTIENT, left, right);
}

function inBase(out: Clause[], value: Expr, base: Expr): Expr {
  if (!same(base, constantOf(10))) return guarded(out, IN_BASE, value, base);
  return value.type.bits === INT ? applied(STRING_OF, value) : applied(IN_BASE, value, base);
}

const TYPE_TESTS = {
  null: T.NULL,
  boolean: T.BOOL,
  number: T.NUMBER,
  string: STRING,
  array: ARRAY,
  object: OBJECT,
  set: SET,
};
const NUMBERS = [T.NUMBER, T.NUMBER];

export const OPERATOR_BUILTINS: Builtins = {
  '==': always([ANY, ANY], equal),
  '!=': always([ANY, ANY], (left, right) => negate(equal(left, right))),
  ...Object.fromEntries(
    ORDERINGS.map((one) => [one.name, always([ANY, ANY], (left, right) => ordered(one, left, right))]),
  ),
  '+': always(NUMBERS, (left, right) => calculated(PLUS, left, right)),
  '-': builtin([ANY, ANY], subtracted),
  '*': always(NUMBERS, (left, right) => calculated(TIMES, left, right)),
  '/': builtin(NUMBERS, divided),
  '%': computedBy(NUMBERS, regoOperation('rem', INTEGER, 'partial')),
  '|': always([SET, SET], setUnion),
  '&': always([SET, SET], setIntersection),
  in: always([ANY, ANY], isIn),
  ...Object.fromEntries(
    Object.entries(TYPE_TESTS).map(([name, bits]) => [
      `is_${name}`,
      always([ANY], (value) => isOfType(value, bits)),
    ]),
  ),
  format_int: builtin([T.NUMBER, INT], inBase),
  ...sameInCel({
    type_name: [[ANY], TEXT],
    to_number: [[ANY], NUMBER, 'partial'],
    abs: [[T.NUMBER], NUMBER],
    ceil: [[T.NUMBER], NUMBER],
    floor: [[T.NUMBER], NUMBER],
    round: [[T.NUMBER], NUMBER],
    'units.parse': [[STRING], NUMBER, 'partial'],
    'units.parse_bytes': [[STRING], NUMBER, 'partial'],
    'numbers.range': [[INT, INT], collectionType(ARRAY, INTEGER)],
    'numbers.range_step': [[INT, INT, INT], collectionType(ARRAY, INTEGER), 'partial'],
    'bits.and': [NUMBERS, NUMBER, 'partial'],
    'bits.or': [NUMBERS, NUMBER, 'partial'],
    'bits.xor': [NUMBERS, NUMBER, 'partial'],
    'bits.lsh': [NUMBERS, NUMBER, 'partial'],
    'bits.rsh': [NUMBERS, NUMBER, 'partial'],
    'bits.negate': [[T.NUMBER], NUMBER, 'partial'],
  }),
};
