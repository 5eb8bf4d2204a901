// Kyverno's arithmetic, on numbers and on quantities.
import { parseQuantity } from '../../../../k8s/quantity.js';
import {
  and,
  binary,
  cel,
  conditional,
  FALSE,
  literal,
  macro,
  raw,
  runtimeError,
  type CelExpr,
} from '../../../cel-printer.js';
import { bindItem } from '../expressions/lists.js';
import { assumed, chosen, hasType, type Term } from '../expressions/term.js';
import { numberResult, taking, textResult, type Call, type JmesFunction } from './call.js';

const QUANTITY_METHODS: Record<string, string | undefined> = { '+': 'add', '-': 'sub' };

/** A string is a quantity, unless it is written out and is none. A result that is a quantity is a string again. */
function arithmetic(sign: string, { term, names }: Call): Term {
  const [left, right] = [0, 1].map((at) => assumed(names.shortened(term(at), 'operand'))) as [Term, Term];
  if (
    [left, right].some(
      ({ constant }) => typeof constant === 'string' && parseQuantity(constant) === undefined,
    )
  ) {
    if (!QUANTITY_METHODS[sign]) throw names.refusal('durations can only be added and subtracted');
    return textResult(
      cel`string(${binary(cel`duration(${left.direct})`, sign, cel`duration(${right.direct})`)})`,
    );
  }
  if (sign === '%') return numberResult(binary(cel`int(${left.direct})`, sign, cel`int(${right.direct})`));
  const ofAmounts = (amountOf: (side: Term) => CelExpr): CelExpr => {
    const isZero = sign === '/' && !right.constant ? binary(amountOf(right), '==', raw('0.0')) : FALSE;
    return conditional(
      isZero,
      runtimeError('a division by zero'),
      binary(amountOf(left), sign, amountOf(right)),
    );
  };
  const plain = ofAmounts(({ direct }) => cel`double(${direct})`);
  const scaled = ofAmounts(({ direct }) => cel`quantity(${direct}).asApproximateFloat()`);
  const method = QUANTITY_METHODS[sign];
  const amount = method
    ? cel`quantity(${left.direct}).${method}(quantity(${right.direct}))`
    : cel`quantity(${scaled})`;
  const printed = textResult(
    cel`${amount}.canonical(${conditional(hasType(left, 'string'), left.direct, right.direct)})`,
  );
  const ofQuantities = chosen(sign === '/' ? hasType(right, 'string') : FALSE, numberResult(scaled), printed);
  return chosen(and(hasType(left, 'number'), hasType(right, 'number')), numberResult(plain), ofQuantities);
}

/** That of an empty list is an error, as it has no first item. */
function sum({ term, names }: Call): Term {
  const list = assumed(names.shortened(term(0), 'amounts'));
  const [name, item] = bindItem(list, names);
  const first = cel`${list.direct}[0]`;
  const total = (amount: CelExpr): CelExpr => cel`${macro(list.direct, 'map', name, amount)}.sum()`;
  const ofQuantities = cel`quantity(${total(cel`quantity(${item.direct}).asApproximateFloat()`)}).canonical(${first})`;
  return chosen(
    binary(cel`type(${first})`, '==', raw('string')),
    textResult(ofQuantities),
    numberResult(total(cel`double(${item.direct})`)),
  );
}

function round({ term, value, names }: Call): Term {
  const { constant: digits } = term(1);
  if (typeof digits !== 'number')
    throw names.refusal('round() is translated only for a number of digits that is written out');
  const scale = cel`double(${literal(10 ** digits)})`;
  return numberResult(binary(cel`math.round(${binary(cel`double(${value(0)})`, '*', scale)})`, '/', scale));
}

export const ARITHMETIC_FUNCTIONS: Readonly<Record<string, JmesFunction>> = {
  add: taking(2, (call) => arithmetic('+', call)),
  divide: taking(2, (call) => arithmetic('/', call)),
  modulo: taking(2, (call) => arithmetic('%', call)),
  multiply: taking(2, (call) => arithmetic('*', call)),
  round: taking(2, round),
  subtract: taking(2, (call) => arithmetic('-', call)),
  sum: taking(1, sum),
};
