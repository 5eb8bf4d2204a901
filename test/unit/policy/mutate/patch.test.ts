import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import { diffPatch } from '../../../../src/util/json-diff.js';
import { applyDefaults, merge } from '../../../../src/policy/rules/mutate/merge.js';
import { applyPatch, escapePointer, parsePointer } from '../../../../src/util/json-patch.js';
import { EvaluationError, SyntaxProblem } from '../../../../src/util/errors.js';

const add = (path, value) => ({ op: 'add', path, value });

describe('applyPatch', () => {
  test.each([
    [{}, add('/a/b', 1), { a: { b: 1 } }],
    [{ a: null }, add('/a/-', 1), { a: [1] }],
    [{}, add('/a/0/b', 1), { a: [{ b: 1 }] }],
    [{ a: [{ b: 1 }] }, add('/a/-', { b: 1 }), { a: [{ b: 1 }] }],
    [{ a: [1, 2] }, add('/a/1', 3), { a: [1, 3, 2] }],
    [{}, add('/a~1b/~0', 1), { 'a/b': { '~': 1 } }],
    [{ a: [1, 2] }, { op: 'remove', path: '/a/0' }, { a: [2] }],
    [{ a: [1, 2] }, { op: 'replace', path: '/a/0', value: 3 }, { a: [3, 2] }],
    [{ a: [1, 2] }, { op: 'move', from: '/a/0', path: '/a/-' }, { a: [2, 1] }],
    [{ a: [1] }, { op: 'copy', from: '/a/0', path: '/a/-' }, { a: [1, 1] }],
    [{ a: 1 }, { op: 'test', path: '/a', value: 1 }, { a: 1 }],
  ])('%j with %j', (before, operation, after) => {
    expect(applyPatch(before, [operation])).toEqual(after);
  });

  test.each([
    [{ op: 'remove', path: '/x/y' }, "can't remove /x/y: /x does not exist"],
    [{ op: 'remove', path: '/constructor' }, 'does not exist'],
    [{ op: 'replace', path: '/list/length', value: 0 }, 'does not exist'],
    [{ op: 'test', path: '/text', value: 'b' }, 'another value'],
    [{ op: 'move', from: '/list', path: '/list/0' }, 'into itself'],
    [add('/list/2', 1), '/list is a list of 1'],
    [add('/text/a', 1), '/text is not an object'],
    [add('text', 1), 'starts with "/"'],
  ])('refuses %j', (operation, message) => {
    const attempt = () => applyPatch({ list: [1], text: 'a' }, [operation]);
    expect(attempt).toThrow(EvaluationError);
    expect(attempt).toThrow(message);
  });

  test('__proto__ and constructor are ordinary keys', () => {
    const after = applyPatch({}, [add('/__proto__/a', 1), add('/constructor/prototype', 2)]);
    expect(JSON.stringify(after)).toBe('{"__proto__":{"a":1},"constructor":{"prototype":2}}');
    expect(diffPatch({}, after)).toEqual([
      add('/__proto__', { a: 1 }),
      add('/constructor', { prototype: 2 }),
    ]);
  });

  test('a bad escape is reported where it is', () => {
    expect(() => parsePointer('/a~2')).toThrow(SyntaxProblem);
    expect(() => parsePointer('/a~2')).toThrow(expect.objectContaining({ offset: 2 }));
    expect(parsePointer(`/${escapePointer('~1/')}`)).toEqual(['~1/']);
  });
});

test('an insertion is one operation', () => {
  const items = [{ name: 'a' }, { name: 'b' }];
  expect(diffPatch({ items }, { items: [{ name: 'c' }, ...items] })).toEqual([
    add('/items/0', { name: 'c' }),
  ]);
});

describe('on generated objects', () => {
  const settings = { seed: 6902, numRuns: 1500 };
  const key = fc.constantFrom('a', 'b', 'x/~');
  const { object, value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, true, 0, 'a', 'b'),
      tie('object'),
      fc.array(tie('item'), { maxLength: 3 }),
      fc.array(fc.nat(2), { maxLength: 3 }),
    ),
    object: fc.dictionary(key, tie('value'), { maxKeys: 3, noNullPrototype: true }),
    item: fc
      .tuple(fc.constantFrom({}, { name: 'a' }, { name: 'b' }), tie('object'))
      .map(([name, fields]) => ({ ...name, ...fields })),
  }));
  const copy = (json) => JSON.parse(JSON.stringify(json));
  const oracle = (json, patch) => jsonPatch.applyPatch(copy(json), copy(patch), true).newDocument;

  test('the patch between two objects turns one into the other, here and in fast-json-patch', () => {
    fc.assert(
      fc.property(object, object, (before, after) => {
        const patch = diffPatch(before, after);
        expect(oracle(before, patch)).toEqual(after);
        expect(applyPatch(before, patch)).toEqual(after);
        expect(applyPatch(before, jsonPatch.compare(before, after))).toEqual(after);
      }),
      settings,
    );
  });

  const expectSound = (before, mutate) => {
    const original = copy(before);
    const after = mutate(before);
    expect(before).toEqual(original);
    expect(oracle(before, diffPatch(before, after))).toEqual(after);
    expect(mutate(after)).toBe(after);
  };

  test.each([
    ['merge', merge],
    ['defaults', applyDefaults],
  ])('%s leaves its input alone, is what its patch says, and is idempotent', (_, mutate) => {
    fc.assert(
      fc.property(object, object, (before, fields) =>
        expectSound(before, (json) => mutate(json, fields, undefined)),
      ),
      settings,
    );
  });

  test('so is add, wherever it applies', () => {
    const path = fc
      .tuple(fc.array(key.map(escapePointer), { minLength: 1, maxLength: 3 }), fc.constantFrom('', '/-'))
      .map(([steps, end]) => `/${steps.join('/')}${end}`);
    fc.assert(
      fc.property(object, path, value, (before, path, value) => {
        const mutate = (json) => applyPatch(json, [add(path, value)]);
        try {
          mutate(before);
        } catch (error) {
          fc.pre(!(error instanceof EvaluationError));
        }
        expectSound(before, mutate);
      }),
      settings,
    );
  });
});
