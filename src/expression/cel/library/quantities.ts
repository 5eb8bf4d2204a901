import { printQuantity } from '../../../k8s/api-server/canonical-quantity.js';
import { ONE, parseQuantity, quantityToNumber, type Quantity } from '../../../k8s/quantity.js';
import { order } from '../compare.js';
import { fail, quoteText } from '../meter.js';
import { Box, double, INT_LIMIT } from '../values.js';
import { define, defineParser, type Overload } from './overload.js';

const quantity = (amount: Quantity): Box<'quantity'> => new Box('quantity', amount);

function parse(text: string): Box<'quantity'> {
  const amount = parseQuantity(text) ?? fail(`${quoteText(text)} is not a quantity, such as 500m or 2Gi`);
  return new Box('quantity', amount, text);
}

const isInteger = (amount: Quantity): boolean =>
  amount % ONE === 0n && amount / ONE >= -INT_LIMIT && amount / ONE < INT_LIMIT;

export const QUANTITIES: readonly Overload[] = [
  defineParser('quantity', 'quantity', parse),
  defineParser('isQuantity', 'bool', (text) => parseQuantity(text) !== undefined),
  // A manifest may say `cpu: 1`, which the API server would have turned into a string.
  define('quantity', ['int'], 'quantity', (value) => quantity(value * ONE)),
  define('quantity', ['double'], 'quantity', ({ value }) => parse(String(value))),
  define('isQuantity', ['int'], 'bool', () => true),
  define('isQuantity', ['double'], 'bool', ({ value }) => Number.isFinite(value)),

  ...['sign', '.sign'].map((name) =>
    define(name, ['quantity'], 'int', ({ value }) => BigInt(order(value, 0))),
  ),
  define('.isInteger', ['quantity'], 'bool', ({ value }) => isInteger(value)),
  define('.asInteger', ['quantity'], 'int', ({ value }) =>
    isInteger(value) ? value / ONE : fail('this quantity is not an integer; use asApproximateFloat()'),
  ),
  define('.asApproximateFloat', ['quantity'], 'double', ({ value }) => double(quantityToNumber(value))),
  define('.canonical', ['quantity', 'string'], 'string', ({ value }, example) =>
    printQuantity(value, example),
  ),
  define('.add', ['quantity', 'quantity'], 'quantity', (left, right) => quantity(left.value + right.value)),
  define('.add', ['quantity', 'int'], 'quantity', (left, right) => quantity(left.value + right * ONE)),
  define('.sub', ['quantity', 'quantity'], 'quantity', (left, right) => quantity(left.value - right.value)),
  define('.sub', ['quantity', 'int'], 'quantity', (left, right) => quantity(left.value - right * ONE)),
  define('.isLessThan', ['quantity', 'quantity'], 'bool', (left, right) => left.value < right.value),
  define('.isGreaterThan', ['quantity', 'quantity'], 'bool', (left, right) => left.value > right.value),
  define('.compareTo', ['quantity', 'quantity'], 'int', (left, right) =>
    BigInt(order(left.value, right.value)),
  ),
];
