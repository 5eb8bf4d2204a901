import { expect, test } from '@jest/globals';
import { eventually } from '../../support/eventually.js';
import { configMap, deployment, node, pod } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';

describeCluster('the test control plane', () => {
  const plane = useControlPlane({ scheduler: true, controllerManager: true });

  test('turns a Deployment into scheduled pods', async () => {
    await ok(plane.api.create(node('worker')));
    await ok(plane.api.create(deployment('default', 'web', 2)));
    await eventually(async () => {
      const { items } = await ok(plane.api.list({ apiVersion: 'v1', kind: 'Pod' }));
      expect(items.map(({ spec }) => spec.nodeName)).toEqual(['worker', 'worker']);
    });
  });

  test('has resourceVersions of 19 digits, and the default admission plugins', async () => {
    const { metadata, spec } = await ok(plane.api.create(pod('default', 'plain'), { dryRun: true }));
    expect([metadata.name, spec.serviceAccountName]).toEqual(['plain', 'default']);
    const stored = await ok(plane.api.create(configMap('default', 'versioned')));
    expect(stored.metadata.resourceVersion).toMatch(/^\d{19}$/);
  });

  test('knows users and ServiceAccounts, and gives them no rights', async () => {
    const robot = await plane.serviceAccount('default', 'robot');
    expect((await robot.api.get('/api/v1/pods')).body.message).toMatch(/default:robot" cannot list/);
    const result = await plane.kubectl(['get', 'pods'], { kubeconfig: plane.user('tenant').kubeconfig });
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('"tenant" cannot list') });
  });

  test('keeps objects but not their history through expireHistory', async () => {
    const { metadata } = await ok(plane.api.create(configMap('default', 'kept')));
    await plane.expireHistory();
    await ok(plane.api.get(configMap('default', 'kept')));
    const query = { watch: true, resourceVersion: metadata.resourceVersion, timeoutSeconds: 5 };
    await eventually(async () => {
      const { body } = await plane.api.get('/api/v1/configmaps', { query });
      expect(body).toMatchObject({ type: 'ERROR', object: { code: 410 } });
    });
  });
});
