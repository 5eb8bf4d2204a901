import { expect, test } from '@jest/globals';
import { Registry } from 'prom-client';
import { PolicySet } from '../../../src/engine/policy-set.js';
import { fullestGroups } from '../../../src/server/metrics/fullest-groups.js';
import { registerStateMetrics } from '../../../src/server/metrics/state-metrics.js';
import { configMap } from '../../support/fixtures/objects.js';
import { gatePolicy, staticEngineOf } from '../../support/policies.js';

test('a policy that is not enforced shows, though a file of the same name is', async () => {
  const registry = new Registry();
  registerStateMetrics(registry, {
    policies: () => new PolicySet([]),
    policyStates: () => [
      { name: 'p', source: 'file', enforced: true },
      { name: 'p', source: 'cluster', enforced: false },
    ],
  });
  const { values } = await registry.getSingleMetric('tallygate_policy_enforced').get();
  expect(values).toEqual([{ labels: { policy: 'p' }, value: 0 }]);
});

test('a limit that is deleted while its groups are ranked is left out', async () => {
  const { policies, inventory } = staticEngineOf(
    [gatePolicy('p', '{match: {kinds: [ConfigMap]}, rules: [{name: r, limit: {per: [namespace], max: 9}}]}')],
    [configMap('a', 'one'), configMap('b', 'one')],
  );
  // It pauses after its first group.
  const ranking = fullestGroups(policies.rules, inventory);
  inventory.require([]);
  expect(await ranking).toEqual([]);
});
