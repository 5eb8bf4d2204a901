import { describe, expect, test } from '@jest/globals';
import { compileCel, parseCel } from '../../../src/expression/cel/index.js';
import { EvaluationError, SyntaxProblem, UnavailableError } from '../../../src/util/errors.js';
import { CEL_DIFFERENCES, CEL_TABLE, outcomeOf } from '../../support/fixtures/cel-table.js';

const NAMES = { roots: new Set(['object', 'namespace']), variables: new Set(['a', 'replicas']) };
const inputOf = (values) => ({ root: (name) => values[name], variable: (name) => values[name] });
const evaluate = (source, values = {}) => compileCel(source, NAMES).evaluate(inputOf(values));
const json = (source, values = {}) => evaluate(source, values).toJson();

function thrownBy(work) {
  try {
    work();
  } catch (error) {
    return error;
  }
  throw new Error('nothing was thrown');
}

test.each(CEL_TABLE.map((row) => [row.outcome, row.expression]))('%s: %s', (outcome, expression) => {
  expect(outcomeOf(expression)).toBe(outcome);
});

test.each(CEL_DIFFERENCES)('unlike Kubernetes: %s', (expression, _, outcome) => {
  expect(outcomeOf(expression)).toBe(outcome);
});

describe('input', () => {
  test('namespace is a root and a field, and stays itself in text and comments', () => {
    const source = `namespace + object.namespace // it's a namespace\n + "'namespace" + '''\\'namespace''' + namespace`;
    expect(json(source, { namespace: 'a', object: { namespace: 'b' } })).toBe("ab'namespace'namespacea");
    expect(parseCel('1 + namespace').args[1]).toMatchObject({
      op: 'id',
      args: 'namespace',
      start: 4,
      end: 13,
    });
  });

  test('a missing root or variable is null', () => {
    const source =
      "[object == null, variables.a == null, has(variables.a), variables.?a.hasValue(), variables['a']]";
    expect(json(source)).toEqual([true, true, false, false, null]);
    expect(json(source, { object: {}, a: false })).toEqual([false, false, true, true, false]);
  });

  test('a null field is absent, and reads as null', () => {
    const source = "[has(object.x), 'x' in object, size(object), object.?x.hasValue(), object.x == null]";
    expect(json(source, { object: { x: null } })).toEqual([false, false, 0, false, true]);
  });

  test('keys are visited in sorted order, however the object was written', () => {
    expect(json('object.map(k, k)', { object: { b: 1, c: 1, a: 1 } })).toEqual(['a', 'b', 'c']);
  });

  test('nothing is asked for until it is reached', () => {
    const asked = [];
    const record = (name) => (asked.push(name), 1);
    const source = 'cel.bind(x, variables.a, object == 1 && object == 1 || x == 1 || namespace == 1)';
    expect(compileCel(source, NAMES).test({ root: record, variable: record })).toBe(true);
    expect(asked).toEqual(['object']);
  });

  test.each(['variables.a || true', '[1, 2].exists(n, n == 2 || object.x)', 'object.?x.orValue(true)'])(
    'what the input throws comes out of %s unchanged',
    (source) => {
      const error = new UnavailableError('stale');
      const refuse = () => {
        throw error;
      };
      expect(thrownBy(() => compileCel(source, NAMES).test({ root: refuse, variable: refuse }))).toBe(error);
    },
  );

  test('a variable whose own expression fails can be absorbed', () => {
    const input = { root: () => undefined, variable: () => evaluate('1 / 0') };
    expect(compileCel('variables.a == 1 || true', NAMES).test(input)).toBe(true);
  });

  test('cel.bind is computed afresh in each round of a loop', () => {
    expect(json('[1, 2].map(n, cel.bind(twice, n * 2, twice + twice))')).toEqual([4, 8]);
  });
});

describe('results', () => {
  test.each([
    ['[1, 2u, 2.0, 0.5, null]', [1, 2, 2, 0.5, null]],
    [
      "[quantity('500m'), quantity('1Gi').add(quantity('1Gi')), quantity('1G').add(24000000)]",
      ['500m', '2Gi', '1024000000'],
    ],
    ['[quantity(2), quantity(0.5)]', ['2', '0.5']],
    ['optional.none()', undefined],
    ['null', undefined],
    ["optional.of({1: [optional.of('a')]})", { 1: ['a'] }],
    ["[duration('1m'), b'a', 1.0 / 0.0, int]", ['60s', 'YQ==', '+Inf', 'int']],
  ])('%s as JSON', (source, expected) => {
    expect(json(source)).toEqual(expected);
  });

  test('__proto__ is an ordinary key', () => {
    const object = JSON.parse('{"__proto__": {"x": 1}}');
    expect(JSON.stringify(json("{'__proto__': object.__proto__}", { object }))).toBe('{"__proto__":{"x":1}}');
  });

  test('JSON is made once', () => {
    const value = evaluate('[1]');
    expect(value.toJson()).toBe(value.toJson());
  });

  test.each([
    ['2.0', 'variables.a / 4.0 == 0.5'],
    ["quantity('1Ki')", 'variables.a.asInteger() == 1024'],
    ['optional.none()', 'variables.a.orValue(true)'],
  ])('%s keeps its type as a variable', (first, second) => {
    expect(json(second, { a: evaluate(first) })).toBe(true);
  });
});

describe('errors', () => {
  test.each([
    ['objct.spec', 0, 'unknown name "objct"; did you mean "object"?'],
    ['1 + replicas', 4, 'did you mean "variables.replicas"?'],
    ['variables.replica', 10, 'unknown variable "replica"; did you mean "replicas"?'],
    ['size(variables)', 5, 'as in variables.name'],
    ["namespace.startWith('a')", 10, 'did you mean "startsWith"?'],
    ["startsWith(namespace, 'a')", 0, 'write value.startsWith(...)'],
    ['namespace.startsWith(1)', 10, 'use string.startsWith(string)'],
    ["namespace.matches('(')", 18, 'is not an RE2 pattern: missing closing )'],
    ["namespace.matches('\\d')", 19, 'raw string'],
    ["true && quantity('1GB') == object", 8, '"1GB" is not a quantity'],
    ['namespace = 1', 10, 'compare with =='],
    ['true and false', 5, 'join conditions with &&'],
    ['object.?a == 1', 0, 'unwrap it with orValue()'],
    ['object.all(x)', 7, 'write all(item, expression)'],
    ['1 +', 3, 'ends too early'],
    ["b'\\u00e9'", 2, 'write the character itself'],
  ])('%s is refused at %d', (source, offset, message) => {
    const error = thrownBy(() => compileCel(source, NAMES));
    expect(error).toBeInstanceOf(SyntaxProblem);
    expect([error.offset, error.message]).toEqual([offset, expect.stringContaining(message)]);
  });

  test.each([
    ['object.spec.x', 'no such key "spec" in object; test with has()'],
    ['object[object.text]', 'no such key "a\\nb" in object'],
    ['object.list[1]', 'index 1 is out of range: object.list has 1 items'],
    ['object.text +\n 1', "can't apply string + int in object.text + 1"],
    ['object.text', 'a condition must be bool, but this expression is string'],
  ])('%j fails in one line', (source, message) => {
    const error = thrownBy(() =>
      compileCel(source, NAMES).test(inputOf({ object: { text: 'a\nb', list: [1] } })),
    );
    expect(error).toBeInstanceOf(EvaluationError);
    expect(error.message).toContain(message);
    expect(error.message).not.toContain('\n');
  });
});
