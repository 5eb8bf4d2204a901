import { readdirSync, readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { loadGate } from '../../../src/index.js';
import { eventually } from '../../support/eventually.js';
import { deployment, ingress, namespace, pod } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { startTallygate, type Tallygate } from '../../support/tallygate.js';

const withContainer = (object, more) => ({
  ...object,
  spec: { ...object.spec, containers: [{ ...object.spec.containers[0], ...more }] },
});
const budget = (inNamespace: string, name: string, spec = {}) => ({
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: { namespace: inNamespace, name },
  spec,
});

const TERMS = [
  {},
  ...[0, 2, 3, '0%', '66%', '67%', '100%'].map((minAvailable) => ({ minAvailable })),
  ...[0, 1, '0%', '1%'].map((maxUnavailable) => ({ maxUnavailable })),
];

describeCluster('the bundled policies', () => {
  const plane = useControlPlane({ controllerManager: true });

  // Before Tallygate is installed, which would refuse some of these budgets.
  test("room-to-drain admits exactly the budgets under which Kubernetes' own controller allows an eviction", async () => {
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
      const own = budget('a', `budget-${index}`, { selector: web.spec.selector, ...terms });
      await ok(plane.api.create(own));
      const evictable = await eventually(async () => {
        const { status: seen } = await ok(plane.api.get(own));
        expect(seen.currentHealthy).toBe(3);
        return seen.disruptionsAllowed;
      });
      const { allowed, errors } = await gate.check(own);
      expect({ terms, allowed, errors }).toEqual({ terms, allowed: evictable > 0, errors: [] });
    }
  });

  describe('installed together', () => {
    let tallygate: Tallygate;

    const created = (object) => ok(plane.api.create(object));
    const denial = async (object) => (await plane.api.create(object)).body.message;
    async function newNamespace(name: string, labels = {}) {
      await created(namespace(name, { labels }));
      await plane.serviceAccount(name, 'default');
    }

    beforeAll(async () => {
      const generate = [{ apiGroups: ['policy'], resources: ['poddisruptionbudgets'] }];
      tallygate = await startTallygate(plane, {
        values: { deletionGracePeriod: '1s', rbac: { steering: true, generate } },
      });
      const files = readdirSync('policies').filter((name) => name.endsWith('.yaml'));
      await tallygate.applyPolicy(
        files.map((name) => readFileSync(`policies/${name}`, 'utf8')).join('---\n'),
      );
    });
    afterAll(() => tallygate?.stop());

    test('give a pod its ndots, its node pool and resources that stay valid', async () => {
      await newNamespace('mutated');
      const annotations = { 'example.com/ndots': '2', 'example.com/node-pool': 'gpu' };
      const resources = { requests: { memory: '2Gi' }, limits: { cpu: '50m' } };
      const { spec } = await created(withContainer(pod('mutated', 'web', { annotations }), { resources }));
      expect(spec.dnsConfig.options).toEqual([{ name: 'ndots', value: '2' }]);
      expect(spec.nodeSelector).toEqual({ 'example.com/node-pool': 'gpu' });
      expect(spec.tolerations.map(({ key }) => key)).toContain('nvidia.com/gpu');
      expect(spec.containers[0].resources).toEqual({
        requests: { cpu: '50m', memory: '2Gi' },
        limits: { cpu: '50m' },
      });
    });

    test("mark the pod that a Job's controller makes", async () => {
      await newNamespace('jobs');
      const template = { spec: { ...pod('jobs', 'report').spec, restartPolicy: 'Never' } };
      await created({
        apiVersion: 'batch/v1',
        kind: 'Job',
        metadata: { namespace: 'jobs', name: 'report' },
        spec: { template },
      });
      await eventually(async () => {
        const { items } = await ok(plane.api.get('/api/v1/namespaces/jobs/pods'));
        expect(items).toMatchObject([
          { metadata: { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } } },
        ]);
      });
    });

    test("sum GPUs over a project's namespaces", async () => {
      for (const name of ['train', 'serve']) await newNamespace(name, { 'field.cattle.io/projectId': 'p-1' });
      const using = (where: string, count: number) =>
        withContainer(pod(where, 'model'), { resources: { limits: { 'nvidia.com/gpu': count } } });
      await created(using('train', 6));
      expect(await denial(using('serve', 3))).toContain('project-gpus/gpus');
      await created(using('serve', 2));
    });

    test('keep a host and path to one Ingress', async () => {
      await newNamespace('routes');
      const backend = { service: { name: 'web', port: { number: 80 } } };
      const routing = (name: string, path: string) => ({
        ...ingress('routes', name, []),
        spec: {
          rules: [{ host: 'a.example.com', http: { paths: [{ path, pathType: 'Prefix', backend }] } }],
        },
      });
      await created(routing('first', '/api'));
      expect(await denial(routing('second', '/api'))).toContain('unique-ingress-paths/host-and-path');
      await created(routing('second', '/cart'));
    });

    test("give a Deployment a budget until it has the team's own, which must leave room to drain", async () => {
      await newNamespace('drain');
      const web = deployment('drain', 'web', 3);
      const made = budget('drain', 'web-default');
      await created(web);
      await eventually(async () => expect((await ok(plane.api.get(made))).spec.maxUnavailable).toBe(1));

      const own = (minAvailable: string) =>
        budget('drain', 'own', { selector: web.spec.selector, minAvailable });
      expect(await denial(own('67%'))).toContain('room-to-drain/budget');
      await created(own('66%'));
      await eventually(async () => expect((await plane.api.get(made)).status).toBe(404));

      const scale = (count: number) =>
        plane.kubectl(['scale', '-n', 'drain', 'deployment/web', `--replicas=${count}`]);
      expect((await scale(2)).stderr).toContain('room-to-drain/deployment');
      expect((await scale(4)).code).toBe(0);
    });
  });
});
