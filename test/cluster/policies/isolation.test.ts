import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { admissionsOn, conditionOf, PATIENT, times } from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { bundled, disruptionBudget } from '../../support/fixtures/bundled.js';
import { budgetWithLongSelector } from '../../support/fixtures/careless.js';
import { configMap, deployment } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { startTallygate, type Tallygate } from '../../support/tallygate.js';

const PINNED = 'denied by drainable-budgets/replicas';

describeCluster('a replica with little memory', () => {
  const plane = useControlPlane();
  const { addNamespaces, burst, dryRun, podBurst, untilDryRun } = admissionsOn(plane);
  let tallygate: Tallygate;

  beforeAll(async () => {
    // Less than the chart's default, so that less has to be stored. `npm run bench -- memory` uses the default.
    const resources = { requests: { memory: '192Mi' }, limits: { memory: '192Mi' } };
    tallygate = await startTallygate(plane, { values: { ...PATIENT, resources } });
    await tallygate.applyPolicy(bundled('pod-maximums', 'library/drainable-budgets'));
  });
  afterAll(() => tallygate?.stop());

  async function restart() {
    const [old] = tallygate.replicas;
    await old.stop();
    await tallygate.startReplica();
    tallygate.balancer.disconnect();
  }

  test("one tenant's long selectors affect only its namespace, also on a new replica, until it cleans up", async () => {
    await addNamespaces('careless', 'tidy');
    const budgets = times(13, (index) => budgetWithLongSelector('careless', `b${index}`));
    for (const budget of budgets) await ok(plane.api.create(budget));
    for (const namespace of ['careless', 'tidy'])
      await ok(plane.api.create(disruptionBudget(namespace, 'web', 'web', { minAvailable: 1 })));

    for (const step of [() => undefined, restart]) {
      await step();
      await untilDryRun(deployment('tidy', 'web'), PINNED);
      expect(await dryRun(deployment('tidy', 'web', 2))).toBe('admitted');
      expect(await dryRun(deployment('careless', 'web', 2))).toMatch(
        /^500 .*the PodDisruptionBudget objects in namespace careless take more memory .*; delete some/,
      );
      await tallygate.waitForCondition('drainable-budgets', 'Enforced');
    }
    expect(await tallygate.metric('tallygate_index_incomplete_namespaces')).toBe(1);

    for (const budget of budgets) await ok(plane.api.delete(budget));
    await untilDryRun(deployment('careless', 'web'), PINNED);
    expect(await tallygate.metric('tallygate_index_incomplete_namespaces')).toBe(0);
  });

  test('a policy that does not fit says so, and the others go on, also on a new replica', async () => {
    const namespaces = times(20, (index) => `data-${index}`);
    await addNamespaces('burst', ...namespaces);
    const data = { text: 'x'.repeat(1_000_000) };
    for (const namespace of namespaces)
      await burst(times(5, (index) => configMap(namespace, `c${index}`, { data })));
    const hungry = gatePolicy('hungry', {
      action: 'Audit',
      match: { kinds: ['Pod'] },
      variables: [{ name: 'maps', lookup: { kind: 'ConfigMap', namespace: '{{ namespace }}' } }],
      rules: [{ name: 'r', require: [{ cel: 'variables.maps.all(one, one.data.text != "")' }] }],
    });
    await ok(plane.api.create(hungry));

    for (const step of [() => undefined, restart]) {
      await step();
      const [replica] = tallygate.replicas;
      await eventually(async () =>
        expect(conditionOf(await ok(plane.api.get(hungry)))).toMatchObject({
          status: 'False',
          reason: 'OutOfMemory',
          message: expect.stringContaining(`on ${replica.name}: what it reads of ConfigMap does not fit`),
        }),
      );
      await tallygate.waitForCondition('pod-maximums', 'Enforced');
    }
    expect(await podBurst('burst', 15)).toEqual({ admitted: 10, 'denied by pod-maximums/pending': 5 });

    hungry.spec.variables[0].lookup.inNamespaces = ['data-0'];
    await tallygate.applyPolicy(hungry);
  });
});
