import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { JSONPath } from 'jsonpath-plus';
import { compileConditions } from '../../../src/expression/condition.js';
import { Context } from '../../../src/expression/context.js';
import { detachedScope } from '../../../src/expression/detached-scope.js';
import { compilePath } from '../../../src/expression/path.js';
import { valueAtPlace } from '../../../src/expression/path-steps.js';
import { fieldsOf } from '../../../src/expression/reads.js';
import { projectionOf } from '../../../src/k8s/field-set.js';
import { EvaluationError } from '../../../src/util/errors.js';

const RUNS = { seed: 1, numRuns: 3000 };

function objects(keys, leaves) {
  const map = (value) =>
    fc
      .array(fc.tuple(fc.constantFrom(...keys), value), { minLength: 1, maxLength: 4 })
      .map(Object.fromEntries);
  const level = (value) =>
    fc.oneof(fc.constantFrom(...leaves), fc.array(value, { maxLength: 3 }), map(value), map(value));
  return map(level(level(level(fc.constantFrom(...leaves)))));
}

const paths = (root, steps, maxLength = 3) =>
  fc.array(fc.constantFrom(...steps), { minLength: 1, maxLength }).map((chosen) => root + chosen.join(''));

test('compiled paths agree with jsonpath-plus', () => {
  let found = 0;
  const property = fc.property(
    objects(['a', 'b'], [1, 2, true]),
    paths('', ['.a', '.b', "['a']", '[0]', '[1]', '[*]', '.*', '[0:2]', '[1:]', '..a']),
    (object, steps) => {
      const path = compilePath(`object${steps}`, Context.start({}, []));
      const scope = detachedScope(object);
      const values = path.all(scope);
      const present = values.filter((value) => value !== undefined);
      expect(present).toEqual(JSONPath({ path: `$${steps}`, json: object, eval: false }));
      expect(path.locate(scope).map(({ place }) => valueAtPlace(object, place))).toEqual(values);
      if (!path.plural) expect([path.one(scope)]).toEqual(values);
      found += present.length;
    },
  );
  fc.assert(property, RUNS);
  expect(found).toBeGreaterThan(1000);
});

test.each(['0', 'length', '__proto__', 'constructor'])(
  'a search finds the key %s only in objects that have it, and says where',
  (key) => {
    const shared = { [key]: 2 };
    const object = { list: [null, shared, 'text'], '': { a: shared, b: { [key]: null } } };
    const path = compilePath(`object..${key}`, Context.start({}, []));
    expect(path.locate(detachedScope(object))).toEqual([
      { value: 2, place: ['list', 1, key] },
      { value: 2, place: ['', 'a', key] },
    ]);
  },
);

test('a condition gives the same result on a projection as on the whole object', () => {
  const single = (root) => paths(root, ['.a', '.b', '.__proto__', '[0]'], 2);
  const plural = (root) =>
    paths(root, [
      '.a',
      '.b',
      '[*]',
      '[*]',
      '.*~',
      '[0:1]',
      '[-1]',
      '[?(@.a)]',
      '[?(@.b==1)]',
      "[?(@.a!='x')]",
      '..a',
    ]);
  const operator = fc.constantFrom(
    { exists: true },
    { exists: false },
    { equals: 1 },
    { in: ['a', 'x', [], {}] },
    { notEquals: { a: 1 } },
  );
  const cel = (root) =>
    fc
      .tuple(
        paths(root, ['.a', '.b'], 2),
        fc.constantFrom(
          'has(@)',
          '@ == null',
          '@.size() == 1',
          "'a' in @",
          '@.all(v, has(v.a))',
          '@.exists(k, @[k] == 1)',
          '@.?a.orValue(1) == 1',
          'type(@) == map',
          '@[0] == 1',
          '@.filter(v, v != 1).size() > 0',
          '@ == {}',
        ),
      )
      .map(([path, form]) => ({ cel: form.replaceAll('@', path) }));
  const leaf = (root) =>
    fc.oneof(
      cel(root),
      fc.tuple(single(root), operator).map(([path, test]) => ({ path, ...test })),
      fc
        .tuple(single(root), single('object'))
        .map(([path, other]) => ({ path: `${path} ?? ${other}`, equals: `{{ ${other} }}` })),
      fc
        .tuple(fc.constantFrom('every', 'some', 'none'), plural(root), operator)
        .map(([form, path, test]) => ({ [form]: path, ...test })),
    );
  const nested = fc
    .tuple(plural('object'), leaf('item'))
    .map(([some, inner]) => ({ some, as: 'item', satisfies: [inner] }));

  const outcomes = new Set();
  const property = fc.property(
    objects(['a', 'b', '__proto__'], [1, 'x', null]),
    fc.oneof(leaf('object'), nested),
    (object, spec) => {
      const reads = [];
      const diagnostics = [];
      const condition = compileConditions([spec], Context.start({}, diagnostics).recordingInto(reads));
      const outcome = (given) => {
        try {
          return condition.holds(detachedScope(given));
        } catch (error) {
          if (error instanceof EvaluationError) return 'error';
          throw error;
        }
      };
      expect(diagnostics.filter(({ severity }) => severity === 'error')).toEqual([]);
      expect(outcome(projectionOf(fieldsOf(reads, 'object'))(object))).toBe(outcome(object));
      outcomes.add(outcome(object));
    },
  );
  fc.assert(property, { ...RUNS, numRuns: 8000 });
  expect(outcomes.size).toBe(3);
});
