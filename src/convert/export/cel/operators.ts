import type { OperatorName } from '../../../expression/operators.js';
import { formatQuantity, ONE, parseQuantity } from '../../../k8s/quantity.js';
import { isList, type Json } from '../../../util/json.js';
import { toText } from '../../../util/text.js';
import type { Setting } from '../setting.js';
import {
  and,
  atom,
  binary,
  cel,
  choose,
  failure,
  FALSE,
  literal,
  not,
  or,
  quoted,
  truth,
  type Code,
} from './code.js';
import { areEqual, equalsAny } from './equality.js';
import { EXACT, inOrder } from './logic.js';
import { someMember, somePattern, withOperand } from './operands.js';
import { calling, like, matches, type TextTest } from './patterns.js';
import { assumed, isA, isQuantity, typeOf, type Term } from './term.js';

type Operator = (value: Term, operand: Json, setting: Setting) => Code;

/** As in Tallygate, an operand is not read for a value that fails the test anyway. */
const given = (guard: Code, test: () => Code): Code => (guard === FALSE ? FALSE : and(guard, test()));

const comparing = (value: Term, test: (there: Term) => Code): Code =>
  given(value.present, () => test(assumed(value)));

const equals: Operator = (value, operand, setting) =>
  comparing(value, (there) =>
    withOperand(operand, setting, (other) => areEqual(there, other, setting.builder)),
  );

const isIn: Operator = (value, operand, setting) =>
  comparing(value, (there) =>
    someMember(operand, setting, (members) => {
      const known = members.flatMap((member) => (member.known ? [member.known.value ?? null] : []));
      const others = members.filter((member) => !member.known);
      return or(
        equalsAny(there, known, setting.builder),
        ...others.map((other) => areEqual(there, other, setting.builder)),
      );
    }),
  );

const negated =
  (operator: Operator): Operator =>
  (value, operand, setting) =>
    not(operator(value, operand, setting));

const textual =
  (test: TextTest): Operator =>
  (value, operand, setting) =>
    given(isA(value, 'string'), () => {
      const tests = (isList(operand) ? operand : [operand]).map((item) =>
        somePattern(toText(item), setting, (pattern) => test(assumed(value), pattern, setting.builder)),
      );
      return inOrder(true, tests, EXACT);
    });

const textCode = (term: Term): Code => (typeOf(term) === 'string' ? term.code : cel`string(${term.code})`);

/** Whether a value is there, and is a number or a quantity. */
function isAmount(term: Term): Code {
  if (term.known) return truth(parseQuantity(term.known.value) !== undefined);
  if (isQuantity(term)) return term.present;
  const there = assumed(term);
  // Kubernetes reads a bare suffix or sign as zero.
  const isText = and(
    isA(there, 'string'),
    cel`${term.code}.matches('^[+-]?[.]?[0-9]')`,
    cel`isQuantity(${term.code})`,
  );
  return and(term.present, or(isA(there, 'int'), isA(there, 'double'), isText));
}

function quantityOf(term: Term): Code {
  const value = term.known?.value;
  if (value === undefined) return cel`quantity(${textCode(term)})`;
  return cel`quantity(${quoted(typeof value === 'string' ? value : formatQuantity(parseQuantity(value) ?? 0n))})`;
}

function integerOf(term: Term): Code | undefined {
  if (!term.known) return typeOf(term) === 'int' ? term.code : undefined;
  const amount = parseQuantity(term.known.value) ?? 1n;
  return amount % ONE === 0n && Number.isSafeInteger(Number(amount / ONE))
    ? literal(Number(amount / ONE))
    : undefined;
}

const comparison =
  (sign: string, holds: (value: bigint, bound: bigint) => boolean): Operator =>
  (value, operand, setting) => {
    const compare = (bound: Term): Code => {
      const left = parseQuantity(value.known?.value);
      const right = parseQuantity(bound.known?.value);
      if (left !== undefined && right !== undefined) return truth(holds(left, right));
      const whole = integerOf(value);
      const wholeBound = integerOf(bound);
      if (whole && wholeBound) return binary(whole, sign, wholeBound);
      return binary(cel`${quantityOf(value)}.compareTo(${quantityOf(bound)})`, sign, atom('0'));
    };
    const invalid = failure(`a number or a quantity for ${toText(operand)}`);
    return given(isAmount(value), () =>
      withOperand(operand, setting, (bound) => choose(isAmount(bound), compare(bound), invalid)),
    );
  };

/** Each with the words that complete "the value must …". */
export const OPERATORS: Record<OperatorName, readonly [phrase: string, translate: Operator]> = {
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
