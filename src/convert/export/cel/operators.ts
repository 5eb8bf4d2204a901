import type { OperatorName } from '../../../expression/operators.js';
import { formatQuantity, ONE, parseQuantity } from '../../../k8s/quantity.js';
import { isList, type Json } from '../../../util/json.js';
import { toText } from '../../../util/text.js';
import type { TranslationEnv } from '../environment.js';
import {
  and,
  binary,
  cel,
  conditional,
  runtimeError,
  FALSE,
  literal,
  not,
  or,
  stringLiteral,
  boolLiteral,
  type CelExpr,
} from '../../cel-printer.js';
import { Untranslatable } from '../vap-builder.js';
import { areEqual, equalsAny } from './equality.js';
import { NO_TOLERANCE, inOrder } from './logic.js';
import { operandValue, someMember, somePattern, withOperand } from './operands.js';
import { calling, like, matches, type PatternTest } from './patterns.js';
import { QUANTITY_START } from './rule-cel.js';
import { assumePresent, isA, isQuantity, typeOf, type SymbolicValue } from './symbolic-value.js';
import { parseTime } from '../../../k8s/time.js';

type Operator = (value: SymbolicValue, operand: Json, env: TranslationEnv) => CelExpr;

/** As in Tallygate, an operand is not read for a value that fails the test anyway. */
const given = (guard: CelExpr, test: () => CelExpr): CelExpr =>
  guard === FALSE ? FALSE : and(guard, test());

const comparing = (value: SymbolicValue, test: (there: SymbolicValue) => CelExpr): CelExpr =>
  given(value.present, () => test(assumePresent(value)));

function areAlike(value: SymbolicValue, other: SymbolicValue, { builder }: TranslationEnv): CelExpr {
  if (!isQuantity(value)) return areEqual(value, other, builder);
  const difference = (): CelExpr => cel`${quantityOf(value)}.compareTo(${quantityOf(other)})`;
  return given(isAmount(other), () => binary(difference(), '==', literal(0)));
}

const equals: Operator = (value, operand, env) =>
  comparing(value, (there) => withOperand(operand, env, (other) => areAlike(there, other, env)));

const isIn: Operator = (value, operand, env) =>
  comparing(value, (there) =>
    someMember(operand, env, (members) => {
      if (isQuantity(there)) return or(...members.map((member) => areAlike(there, member, env)));
      const known = members.flatMap((member) => (member.known ? [member.known.value ?? null] : []));
      const others = members.filter((member) => !member.known);
      return or(
        equalsAny(there, known, env.builder),
        ...others.map((other) => areEqual(there, other, env.builder)),
      );
    }),
  );

const negated =
  (operator: Operator): Operator =>
  (value, operand, env) =>
    not(operator(value, operand, env));

const textual =
  (test: PatternTest): Operator =>
  (value, operand, env) =>
    given(isA(value, 'string'), () => {
      const tests = (isList(operand) ? operand : [operand]).map((item) =>
        somePattern(toText(item), env, (pattern) => test(assumePresent(value), pattern, env.builder)),
      );
      return inOrder(true, tests, NO_TOLERANCE);
    });

const stringExpr = (value: SymbolicValue): CelExpr =>
  typeOf(value) === 'string' ? value.expr : cel`string(${value.expr})`;

/** Whether a value is there, and is a number or a quantity. */
function isAmount(value: SymbolicValue): CelExpr {
  if (value.known) return boolLiteral(parseQuantity(value.known.value) !== undefined);
  if (isQuantity(value)) return value.present;
  const there = assumePresent(value);
  const isText = and(
    isA(there, 'string'),
    cel`${value.expr}.matches(${stringLiteral(QUANTITY_START)})`,
    cel`isQuantity(${value.expr})`,
  );
  return and(value.present, or(isA(there, 'int'), isA(there, 'double'), isText));
}

function quantityOf(value: SymbolicValue): CelExpr {
  const known = value.known?.value;
  if (known === undefined) return cel`quantity(${stringExpr(value)})`;
  return cel`quantity(${stringLiteral(typeof known === 'string' ? known : formatQuantity(parseQuantity(known) ?? 0n))})`;
}

function integerOf(value: SymbolicValue): CelExpr | undefined {
  if (!value.known) return typeOf(value) === 'int' ? value.expr : undefined;
  const amount = parseQuantity(value.known.value) ?? 1n;
  return amount % ONE === 0n && Number.isSafeInteger(Number(amount / ONE))
    ? literal(Number(amount / ONE))
    : undefined;
}

const comparison =
  (sign: string, holds: (value: bigint, bound: bigint) => boolean): Operator =>
  (value, operand, env) => {
    if (parseTime(value.known?.value ?? operandValue(operand, env).known?.value) !== undefined)
      throw new Untranslatable('it compares times; write that in CEL');
    const compare = (bound: SymbolicValue): CelExpr => {
      const left = parseQuantity(value.known?.value);
      const right = parseQuantity(bound.known?.value);
      if (left !== undefined && right !== undefined) return boolLiteral(holds(left, right));
      const whole = integerOf(value);
      const wholeBound = integerOf(bound);
      if (whole && wholeBound) return binary(whole, sign, wholeBound);
      return binary(cel`${quantityOf(value)}.compareTo(${quantityOf(bound)})`, sign, literal(0));
    };
    const invalid = runtimeError(`a number or a quantity for ${toText(operand)}`);
    return given(isAmount(value), () =>
      withOperand(operand, env, (bound) => conditional(isAmount(bound), compare(bound), invalid)),
    );
  };

/** Each with the words that complete "the value must …". */
export const OPERATOR_TRANSLATIONS: Record<OperatorName, readonly [phrase: string, translate: Operator]> = {
  exists: ['be', ({ present }, operand) => (operand ? present : not(present))],
  equals: ['be', equals],
  notEquals: ['not be', negated(equals)],
  in: ['be', isIn],
  notIn: ['not be', negated(isIn)],
  startsWith: ['start with', textual(calling('startsWith'))],
  endsWith: ['end with', textual(calling('endsWith'))],
  like: ['be like', textual(like)],
  matches: ['match', textual(matches)],
  lessThan: ['be less than', comparison('<', (value, bound) => value < bound)],
  atMost: ['be at most', comparison('<=', (value, bound) => value <= bound)],
  greaterThan: ['be greater than', comparison('>', (value, bound) => value > bound)],
  atLeast: ['be at least', comparison('>=', (value, bound) => value >= bound)],
};
