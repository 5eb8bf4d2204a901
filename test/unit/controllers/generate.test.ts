import { describe, expect, test } from '@jest/globals';
import { massDeletions } from '../../../src/controllers/generate/breaker.js';
import { GenerateRules } from '../../../src/engine/generate-rules.js';
import { times } from '../../support/admissions.js';
import { diagnosticsOf, gatePolicy, policySet } from '../../support/policies.js';

describe('a mass deletion', () => {
  const inNamespace = (namespace, leaving, all) =>
    times(all, (at) => ({ namespace, isLeaving: at < leaving }));
  const across = (count, leaving, all) => times(count, (at) => inNamespace(`n${at}`, leaving, all)).flat();

  test.each([
    ['9 of 9 namespaces', across(9, 1, 1), [false, false]],
    [
      '10 of 40 namespaces',
      [...across(10, 1, 1), ...times(30, (at) => inNamespace(`m${at}`, 0, 1)).flat()],
      [true, true],
    ],
    [
      '10 of 41 namespaces',
      [...across(10, 1, 1), ...times(31, (at) => inNamespace(`m${at}`, 0, 1)).flat()],
      [false, false],
    ],
    ['9 in each of 3 namespaces', across(3, 9, 9), [true, true]],
    [
      "all of one tenant's 1,000",
      [...inNamespace('n0', 1000, 1000), ...inNamespace('n1', 1, 1)],
      [true, false],
    ],
    [
      "20 of one tenant's 1,000",
      [...inNamespace('n0', 20, 1000), ...inNamespace('n1', 1, 1)],
      [false, false],
    ],
  ])('%s', (_, objects, held) => {
    expect(['n0', 'n1'].map(massDeletions(objects))).toEqual(held);
  });
});

const rule = (name, from, to, more = {}) => ({
  name,
  match: { kinds: [from] },
  generate: { object: { apiVersion: 'v1', kind: to, metadata: { name: 'a' } }, ...more },
});

describe('a generated object triggers', () => {
  const chain = [rule('account', 'Namespace', 'ServiceAccount'), rule('secret', 'ServiceAccount', 'Secret')];
  const back = rule('back', 'Secret', 'ServiceAccount');

  test.each([
    ['the next rule of a chain', chain, 'ServiceAccount', 'account', ['secret']],
    ['a rule of a cycle that it was not made in', [...chain, back], 'ServiceAccount', 'account', ['secret']],
    ['no rule that leads back', [...chain, back], 'Secret', 'secret', []],
    ['a rule whatever marks a trigger is given', chain, 'Namespace', 'account', ['account']],
  ])('%s', (_, rules, kind, maker, triggered) => {
    const generateRules = new GenerateRules(policySet([gatePolicy('p', { rules })]));
    const annotations = { 'tallygate.dev/generated-by': `p/${maker}` };
    const object = { apiVersion: 'v1', kind, metadata: { name: 'a', annotations } };
    expect(
      generateRules.triggeredBy(object, generateRules.markedMakerOf(object)).map(({ name }) => name),
    ).toEqual(triggered);
  });
});

test('an object that is made once cannot also be repaired', () => {
  const rules = [rule('r', 'Namespace', 'Secret', { synchronize: false, addedFields: 'Remove' })];
  expect(diagnosticsOf(gatePolicy('p', { rules }))).toEqual([
    'error spec.rules[0].generate.addedFields: with synchronize: false nothing is repaired; remove one of the two',
  ]);
});
