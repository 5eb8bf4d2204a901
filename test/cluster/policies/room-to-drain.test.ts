import { expect, test } from '@jest/globals';
import { loadGate } from '../../../src/index.js';
import { eventually } from '../../support/eventually.js';
import { deployment, namespace } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';

const TERMS = [
  {},
  ...[0, 2, 3, '0%', '66%', '67%', '100%'].map((minAvailable) => ({ minAvailable })),
  ...[0, 1, '0%', '1%'].map((maxUnavailable) => ({ maxUnavailable })),
];

describeCluster('the bundled policy room-to-drain', () => {
  const plane = useControlPlane({ controllerManager: true });

  test("admits exactly the budgets under which Kubernetes' own controller allows an eviction", async () => {
    const web = deployment('a', 'web', 3);
    await ok(plane.api.create(namespace('a')));
    await ok(plane.api.create(web));
    const pods = await eventually(async () => {
      const { items } = await ok(plane.api.get('/api/v1/namespaces/a/pods'));
      expect(items).toHaveLength(3);
      return items;
    });
    const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    for (const { metadata } of pods)
      await ok(
        plane.api.patch(`/api/v1/namespaces/a/pods/${metadata.name}/status`, { status }, { type: 'merge' }),
      );

    const gate = await loadGate({ policies: ['policies/room-to-drain.yaml'], inventory: [web] });
    for (const [index, terms] of TERMS.entries()) {
      const budget = {
        apiVersion: 'policy/v1',
        kind: 'PodDisruptionBudget',
        metadata: { namespace: 'a', name: `budget-${index}` },
        spec: { selector: web.spec.selector, ...terms },
      };
      await ok(plane.api.create(budget));
      const evictable = await eventually(async () => {
        const { status: seen } = await ok(plane.api.get(budget));
        expect(seen.currentHealthy).toBe(3);
        return seen.disruptionsAllowed;
      });
      const { allowed, errors } = await gate.check(budget);
      expect({ terms, allowed, errors }).toEqual({ terms, allowed: evictable > 0, errors: [] });
    }
  });
});
