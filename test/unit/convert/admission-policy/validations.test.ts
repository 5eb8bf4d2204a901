import { expect, test } from '@jest/globals';
import { convertValidations } from '../../../../src/convert/import/admission-policy/validations.js';
import { gatePolicy } from '../../../../src/convert/import/builders/policies.js';
import { loadGate } from '../../../../src/index.js';
import { configMap } from '../../../support/fixtures/objects.js';

const limit = (name, allowed) => configMap('shop', name, { data: { allowed } });

test.each([
  [{ name: 'a' }, [limit('a', 'one')], []],
  [{ name: 'a' }, [], ['its parameters are missing: no ConfigMap is named a']],
  [{ selector: {} }, [limit('a', 'one'), limit('b', 'two')], ['not {{ allowed }}']],
  [{ selector: {} }, [], ['its parameters are missing: no ConfigMap fits the selector']],
])('one rule also requires the parameters of %j', async (reference, inventory, messages) => {
  const fields = convertValidations({
    matchConditions: [{ name: 'set', expression: "params.data.allowed != ''" }],
    validations: [{ expression: '[object.metadata.name].all(param, param == params.data.allowed)' }],
    message: 'not {{ allowed }}',
    paramKind: { apiVersion: 'v1', kind: 'ConfigMap' },
    paramRef: { ...reference, parameterNotFoundAction: 'Deny' },
    judgesDeletes: false,
    path: [],
    input: [],
  });
  const policy = gatePolicy(
    { name: 'p', annotations: {} },
    { match: { kinds: ['ConfigMap'] }, rules: [{ name: 'r', ...fields }] },
  );
  const { violations, errors } = await (
    await loadGate({ policies: [policy], inventory })
  ).check(configMap('shop', 'one'));
  expect([...violations, ...errors].map(({ message }) => message)).toEqual(messages);
});
