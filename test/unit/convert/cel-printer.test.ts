import { expect, test } from '@jest/globals';
import {
  binary,
  conditionalChain,
  doubleQuoted,
  literal,
  minus,
  raw,
  selectOptional,
  stringLiteral,
} from '../../../src/convert/cel-printer.js';
import { compileCel } from '../../../src/expression/cel/index.js';

const evaluate = ({ text }) =>
  compileCel(text, { roots: new Set(), variables: new Set() })
    .evaluate({ root: () => undefined, variable: () => undefined })
    .toJson();

test.each(["it's", 'a "b"', 'back\\slash', 'two\r\nlines\t\b', "' + 'x", '\u2028é😀'])(
  'the text %j stays text in either quotes',
  (text) => {
    expect([stringLiteral(text), doubleQuoted(text)].map(evaluate)).toEqual([text, text]);
  },
);

test('an operand gets parentheses only where it needs them', () => {
  const difference = binary(literal(5), '-', literal(2));
  expect(binary(difference, '-', difference).text).toBe('5 - 2 - (5 - 2)');
  expect(binary(minus(difference), '*', literal(2)).text).toBe('-(5 - 2) * 2');
});

test('a conditional that is the test of another keeps its meaning', () => {
  const isFalse = conditionalChain([[literal(true), literal(false)]], literal(true));
  expect(evaluate(conditionalChain([[isFalse, literal(1)]], literal(2)))).toBe(2);
});

test('a key that is no field name is selected in brackets', () => {
  expect(selectOptional(raw('object'), 'spec', 'in', 'a.b').text).toBe("object.?spec[?'in'][?'a.b']");
});
