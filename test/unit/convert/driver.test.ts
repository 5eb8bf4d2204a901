import { expect, test } from '@jest/globals';
import { allOf, isEqualTo, isSet, mapCondition } from '../../../src/convert/import/builders/conditions.js';
import { requireRule } from '../../../src/convert/import/builders/rules.js';
import { convertDocuments } from '../../../src/convert/import/driver.js';
import { parseDocuments } from '../../../src/files/documents.js';

/** A source of its own, whose objects each name a path that Pods must have. */
const importer = {
  name: 'Example',
  expects: 'Needs',
  recognises: ({ kind }) => kind === 'Needs',
  convert: ({ spec: { path } }) => ({
    annotations: {},
    spec: { match: { kinds: ['Pod'] }, rules: [requireRule('set', { when: [], require: [isSet(path)] })] },
    notes: [],
  }),
};

test('a policy that would not compile is a failure, and the others are kept', () => {
  const text = [
    '{kind: Needs, metadata: {name: bad}, spec: {path: "object.["}}',
    '{kind: Needs, metadata: {name: good}, spec: {path: object.spec}}',
    '{kind: Other}',
  ].join('\n---\n');
  const { policies, failures, notes, recognised } = convertDocuments(
    importer,
    parseDocuments(`---\n${text}`, 'in.yaml'),
  );
  expect(failures).toEqual([expect.stringContaining('Needs bad: its GatePolicy would not compile')]);
  expect(policies.map(({ spec }) => spec.rules)).toStrictEqual([
    [{ name: 'set', require: [{ path: 'object.spec', exists: true }] }],
  ]);
  expect(notes).toEqual([expect.stringContaining("Other: passed over: it is not one of Example's")]);
  expect(recognised).toBe(2);
});

test("a source's text never becomes a template", () => {
  expect(isEqualTo('object.kind', '{{ x }}')).toEqual({ path: 'object.kind', equals: '\\{{ x }}' });
});

test('mapCondition reaches every nested condition, and leaves its input as it was', () => {
  const nested = (path) =>
    allOf([{ not: isSet(path) }, { any: [{ some: 'list[*]', satisfies: [isSet(path)] }] }]);
  const input = nested('old');
  expect(mapCondition(input, (condition) => (condition.path ? isSet('new') : condition))).toStrictEqual(
    nested('new'),
  );
  expect(input).toStrictEqual(nested('old'));
});
