import { expect, test } from '@jest/globals';
import { configMap } from '../../support/fixtures/objects.js';
import { gatePolicy, requestFor, staticEngineOf } from '../../support/policies.js';

const small = [{ cel: 'int(value) < 5' }];

test.each([
  ['every', { require: [{ every: 'object.data[*]', as: 'value', satisfies: small }] }],
  ['forEach', { forEach: { path: 'object.data[*]', as: 'value' }, require: small }],
])("under Ignore, an element that can't be evaluated doesn't excuse an earlier one: %s", async (_, rule) => {
  const { engine } = staticEngineOf([
    gatePolicy('p', {
      failurePolicy: 'Ignore',
      match: { kinds: ['ConfigMap'] },
      rules: [{ name: 'r', ...rule }],
    }),
  ]);
  const judge = (data) => engine.validate(requestFor(configMap('a', 'c', { data })));

  expect(await judge({ a: '9', b: 'junk' })).toMatchObject({
    allowed: false,
    violations: [{ field: 'data.a' }],
  });
  expect(await judge({ a: '1', b: 'junk' })).toMatchObject({
    allowed: true,
    errors: [{ reason: 'evaluation' }],
  });
});
