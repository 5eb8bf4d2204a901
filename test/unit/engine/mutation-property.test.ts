import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import { diffPatch } from '../../../src/util/json-diff.js';
import { gatePolicy } from '../../support/policies.js';
import { make, mutated, said } from './helpers.js';

const some = (fields) => fc.record(fields, { requiredKeys: [] });
const text = fc.constantFrom('a', 'b', 'x/y~z');
const named = (fields) =>
  fc.uniqueArray(fc.record({ name: text, ...fields }, { requiredKeys: ['name'] }), {
    selector: ({ name }) => name,
    maxLength: 3,
  });
const containerFields = {
  args: fc.array(text, { maxLength: 2 }),
  env: named({ value: text }),
  resources: some({ limits: some({ cpu: fc.constantFrom('1', '1000m', '2') }) }),
};
const body = some({
  metadata: some({ labels: fc.dictionary(text, text) }),
  spec: some({
    containers: named(containerFields),
    tolerations: fc.array(fc.record({ key: text }), { maxLength: 2 }),
    hostname: text,
  }),
});
const rule = fc.oneof(
  body.map((merge) => ({ mutate: { merge } })),
  body.map((defaults) => ({ mutate: { defaults } })),
  fc.tuple(fc.constantFrom('merge', 'defaults'), some(containerFields)).map(([how, fields]) => ({
    forEach: { path: 'containers[*]', as: 'c' },
    mutate: { [how]: fields },
  })),
  text.map((key) => ({ mutate: { patch: [{ op: 'add', path: '/spec/tolerations/-', value: { key } }] } })),
  text.map((value) => ({ mutate: { patch: [{ op: 'add', path: '/metadata/labels/x~1y~0z', value }] } })),
  fc.constant({ mutate: { merge: { spec: { hostname: null } } } }),
);

const policyOf = (rules) =>
  gatePolicy('p', { match: { kinds: ['Pod'] }, rules: rules.map((one, at) => ({ name: `r${at}`, ...one })) });
const copy = (value) => JSON.parse(JSON.stringify(value));

test("a policy's patch, applied to the original, gives the mutated object", async () => {
  let operations = 0;
  const property = fc.asyncProperty(
    body,
    fc.array(rule, { minLength: 1, maxLength: 4 }),
    async (given, rules) => {
      const pod = make('Pod', 'a/b', given);
      const original = copy(pod);
      const { object, verdict } = await mutated(policyOf(rules), pod);
      const patch = copy(diffPatch(pod, object));
      operations += patch.length;
      expect([said(verdict), pod]).toEqual([[], original]);
      expect(jsonPatch.applyPatch(original, patch, true).newDocument).toEqual(object);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 600 });
  expect(operations).toBeGreaterThan(300);
});

test('a second pass of a literal mutation changes nothing', async () => {
  const property = fc.asyncProperty(body, rule, async (given, one) => {
    const { object } = await mutated(policyOf([one]), make('Pod', 'a/b', given));
    expect(diffPatch(object, (await mutated(policyOf([one]), object)).object)).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: 600 });
});
