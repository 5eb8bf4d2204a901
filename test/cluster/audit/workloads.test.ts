import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { runTallygate, useDirectories } from '../../support/command.js';
import { eventually } from '../../support/eventually.js';
import { namespace, pod } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gateException } from '../../support/policies.js';
import { containersOf, deploymentOf, imagesPolicy } from '../../support/reports/images.js';
import { validRun } from '../../support/reports/sarif.js';
import { startTallygate } from '../../support/tallygate.js';

const BAD = { proxy: 'ok/proxy', app: 'bad/app' };
const EXPIRES = '2999-01-01T00:00:00Z';
const spared = gateException('spared', {
  policies: [{ name: 'images' }],
  match: { kinds: ['Deployment'], namespaces: ['shop'], names: ['spared'] },
  reason: 'moving',
  expires: EXPIRES,
});

describeCluster('an audit by workload', () => {
  const plane = useControlPlane({ controllerManager: true });
  const cwd = useDirectories()({ 'p.yaml': [imagesPolicy({ action: 'Warn' })] });
  let tallygate;

  const podsIn = async (name) => (await ok(plane.api.list(pod(name, '')))).items;
  const auditAs = (kubeconfig, ...args) =>
    runTallygate(['audit', '--kubeconfig', kubeconfig, ...args], { cwd });
  const audit = (...args) => auditAs(plane.kubeconfig, ...args);
  const BY_WORKLOAD = ['--group-by', 'workload', '-n', 'shop'];
  const report = async (...args) => JSON.parse((await audit(...args, '-o', 'json')).stdout);
  const named = ({ resource }) => `${resource.kind} ${resource.name}`;

  beforeAll(async () => {
    tallygate = await startTallygate(plane);
    const template = { spec: { ...containersOf(BAD), restartPolicy: 'Never' } };
    for (const object of [
      namespace('shop'),
      namespace('blog'),
      deploymentOf('shop', 'web', BAD, 3),
      deploymentOf('shop', 'spared', BAD),
      deploymentOf('shop', 'fine', { app: 'ok/app' }),
      deploymentOf('blog', 'posts', BAD),
      {
        apiVersion: 'batch/v1',
        kind: 'CronJob',
        metadata: { namespace: 'shop', name: 'yearly' },
        spec: { schedule: '0 0 1 1 *', suspend: true, jobTemplate: { spec: { template } } },
      },
    ])
      await ok(plane.api.create(object));
    await eventually(async () => (await podsIn('shop')).length === 5 && (await podsIn('blog')).length === 1);
    await tallygate.applyPolicy(imagesPolicy({ action: 'Warn' }));
    await tallygate.applyPolicy(spared);
  });
  afterAll(() => tallygate?.stop());

  test('without it, each pod is reported as before, in valid SARIF too', async () => {
    const { violations, workloads } = await report();
    expect(violations.map(({ resource, fieldByName }) => `${resource.kind} ${fieldByName}`)).toEqual(
      Array(4).fill('Pod spec.containers[name="app"].image'),
    );
    expect(workloads).toBeUndefined();
    const { results } = validRun((await audit('-n', 'blog', '-o', 'sarif')).stdout);
    expect(results.map(({ locations }) => locations[0].physicalLocation.artifactLocation.uri)).toEqual([
      expect.stringMatching(/^cluster\/blog\/Pod\/posts-/),
    ]);
  });

  test('counts once, and says which would lose their pods', async () => {
    const { violations, workloads, incomplete } = await report(...BY_WORKLOAD);
    expect(incomplete).toEqual([]);
    expect(violations.map((one) => `${named(one)} x${one.objects}`)).toEqual([
      'CronJob yearly x1',
      'Deployment web x5',
    ]);
    const loss = { policy: 'images', rule: 'registry', action: 'Warn', enforced: false, losesPods: 'yes' };
    expect(workloads.map((one) => [named(one), one.rules])).toEqual([
      ['CronJob yearly', [loss]],
      ['Deployment spared', [{ ...loss, exception: { name: 'spared', expires: EXPIRES } }]],
      ['Deployment web', [loss]],
    ]);
  });

  test('with -n lists only that namespace, and names a permission that it lacks', async () => {
    const tenant = plane.user('tenant');
    const role = ['-n', 'blog', 'create', 'role', 'r', '--verb=list', '--resource=pods'];
    await plane.kubectl(role);
    await plane.kubectl(['-n', 'blog', 'create', 'rolebinding', 'r', '--role=r', '--user=tenant']);
    await eventually(() => ok(tenant.api.get('/api/v1/namespaces/blog/pods')));
    const args = ['-p', 'p.yaml', '-n', 'blog'];
    expect(await auditAs(tenant.kubeconfig, ...args)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(': 1 violation.'),
    });
    expect(await auditAs(tenant.kubeconfig, ...args, '--group-by', 'workload')).toMatchObject({
      code: 2,
      stdout: expect.stringMatching(/ {2}ReplicaSet blog\/posts-[^]*allow "list" on replicasets/),
    });
  });

  test('under Deny, those are the ones that lose their pods, and a baseline still holds', async () => {
    writeFileSync(join(cwd, 'b.json'), (await audit(...BY_WORKLOAD, '-o', 'json')).stdout);
    const replaced = async (denied, kept) => {
      await plane.kubectl(['-n', 'shop', 'delete', 'pods', '--all']);
      await eventually(async () => {
        const { stdout } = await plane.kubectl(['-n', 'shop', 'get', 'replicasets', '-o', 'json']);
        const failing = JSON.parse(stdout).items.filter(({ status }) =>
          status.conditions?.some(({ message }) => message.includes('images/registry')),
        );
        const apps = (objects) => objects.map(({ metadata }) => metadata.labels.app).sort();
        expect([apps(failing), apps(await podsIn('shop'))]).toEqual([denied, kept]);
        return true;
      });
    };
    await tallygate.applyPolicy(imagesPolicy({ action: 'Deny' }));
    await replaced(['web'], ['fine', 'spared']);
    expect(await audit(...BY_WORKLOAD, '--baseline', 'b.json')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("Can't replace their pods now: 2 workloads"),
    });

    await ok(plane.api.patch(spared, { spec: { expires: '2001-01-01T00:00:00Z' } }));
    // No condition says that the webhook has seen an expiry.
    await eventually(async () => {
      await plane.kubectl(['-n', 'shop', 'delete', 'pods', '-l', 'app=spared']);
      const { stdout } = await plane.kubectl([
        '-n',
        'shop',
        'get',
        'replicasets',
        '-l',
        'app=spared',
        '-o',
        'json',
      ]);
      return stdout.includes('images/registry');
    });
    expect((await audit(...BY_WORKLOAD, '--baseline', 'b.json')).code).toBe(1);
  });
});
