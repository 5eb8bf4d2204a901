import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { admissionsOn, outcomeOf, PATIENT, times } from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { bundled } from '../../support/fixtures/bundled.js';
import { crashLooping, ingress, namespace, node, pod, running } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { startTallygate, type Replica, type Tallygate } from '../../support/tallygate.js';

const PENDING = 'denied by pod-maximums/pending';
const PROJECT_PENDING = 'denied by pod-maximums/project-pending';
const HOST = 'denied by unique-ingress-hosts/host';

const inProject = (name: string, project: string) =>
  namespace(name, { labels: { 'field.cattle.io/projectId': project } });

describeCluster('the bundled policies behind a real API server', () => {
  const plane = useControlPlane({ scheduler: true });
  const { addNamespaces, burst, create, dryRun, podBurst, podsIn, untilDryRun } = admissionsOn(plane);
  const setStatus = (target, status) => ok(plane.api.patch(target, status, { subresource: 'status' }));
  let tallygate: Tallygate;
  let replica: Replica;

  beforeAll(async () => {
    const values = { ...PATIENT, logLevel: 'debug', rbac: { steering: true } };
    tallygate = await startTallygate(plane, { values, replicas: 0 });
    replica = await tallygate.startReplica({ proxied: true });
    const policies = ['pod-maximums', 'unique-ingress-hosts', 'node-conditions'];
    await tallygate.applyPolicy(bundled(...policies));
  });
  afterAll(() => tallygate?.stop());

  test('the 11th pending pod is denied, and admitted once another starts running', async () => {
    await addNamespaces('shop');
    for (const one of times(10, (index) => pod('shop', `web-${index}`)))
      expect(await create(one)).toBe('admitted');
    const { status, body } = await plane.api.create(pod('shop', 'eleventh'));
    expect(status).toBe(403);
    expect(body.message).toMatch(
      /pod-maximums\/pending: namespace shop has 10 Pending pods.* the maximum is 10/,
    );
    await eventually(() =>
      expect(replica.logs()).toContainEqual(
        expect.objectContaining({ msg: 'denied', name: 'eleventh', rules: ['pod-maximums/pending'] }),
      ),
    );

    await setStatus(pod('shop', 'web-0'), running());
    await untilDryRun(pod('shop', 'eleventh'), 'admitted');
    expect(await podBurst('shop', 2)).toEqual({ admitted: 1, [PENDING]: 1 });
  });

  test("a project's namespaces share its maximum, and a relabelled one takes its pods along", async () => {
    for (const name of ['red-1', 'red-2', 'red-3']) await ok(plane.api.create(inProject(name, 'red')));
    expect(await podBurst('red-1', 10)).toEqual({ admitted: 10 });
    expect(await podBurst('red-2', 10)).toEqual({ admitted: 10 });
    expect(await podBurst('red-3', 6)).toEqual({ admitted: 5, [PROJECT_PENDING]: 1 });

    await setStatus((await podsIn('red-1'))[0], running());
    await untilDryRun(pod('red-3', 'next'), 'admitted');
    expect(await podBurst('red-3', 2)).toEqual({ admitted: 1, [PROJECT_PENDING]: 1 });

    await ok(plane.api.patch(namespace('red-2'), inProject('red-2', 'blue')));
    await untilDryRun(pod('red-3', 'next'), 'admitted');
    await ok(plane.api.patch(namespace('red-2'), inProject('red-2', 'red')));
    await untilDryRun(pod('red-3', 'next'), PROJECT_PENDING);
  });

  test('a pod in a namespace made a moment earlier is judged by its labels', async () => {
    for (const name of times(5, (index) => `full-${index}`)) {
      await ok(plane.api.create(inProject(name, 'full')));
      expect(await podBurst(name, 5)).toEqual({ admitted: 5 });
    }
    for (const name of times(20, (index) => `late-${index}`)) {
      await ok(plane.api.create(inProject(name, 'full')));
      expect(await create(pod(name, 'first'))).toBe(PROJECT_PENDING);
    }
    await ok(plane.api.create(inProject('roomy', 'roomy')));
    expect(await create(pod('roomy', 'first'))).toBe('admitted');
  });

  test('six crash-looping pods stop new ones, and five do not', async () => {
    await addNamespaces('crashing');
    const pods = times(6, (index) => pod('crashing', `web-${index}`));
    expect(await burst(pods)).toEqual({ admitted: 6 });
    for (const one of pods) await setStatus(one, crashLooping());
    await untilDryRun(pod('crashing', 'next'), 'denied by pod-maximums/crashloop');
    await ok(plane.api.delete(pods[0]));
    await untilDryRun(pod('crashing', 'next'), 'admitted');
  });

  test("a second namespace can't take a host by create or by update until its holder is deleted", async () => {
    await addNamespaces('first', 'second');
    const holder = ingress('first', 'web', ['shop.example.com']);
    const rival = ingress('second', 'web', ['shop.example.com']);
    const update = async () => outcomeOf(await plane.api.patch(rival, { spec: rival.spec }));
    expect(await create(holder)).toBe('admitted');
    expect(await dryRun(ingress('first', 'same-owner', ['shop.example.com']))).toBe('admitted');
    expect(await create(rival)).toBe(HOST);
    expect(await create(ingress('second', 'web', ['other.example.com']))).toBe('admitted');
    expect(await update()).toBe(HOST);

    await ok(plane.api.delete(holder));
    await eventually(async () => expect(await update()).toBe('admitted'));
    expect(await create(holder)).toBe(HOST);
  });

  test('the scheduler passes a bad node over, and a Binding or a pod that names the node is denied', async () => {
    await addNamespaces('placed');
    await ok(plane.api.create(node('bad', { conditions: { ConditionA: 'False' } })));
    const annotations = { app: 'a' };
    const spec = { nodeName: 'bad' };
    expect(await create(pod('placed', 'pinned', { annotations, spec }))).toBe(
      'denied by node-conditions/condition-a',
    );
    expect(await create(pod('placed', 'other-app', { spec }))).toBe('admitted');

    const scheduled = await ok(plane.api.create(pod('placed', 'scheduled', { annotations })));
    await eventually(async () => {
      const stored = await ok(plane.api.get(scheduled));
      expect(stored.status.conditions[0].message).toContain("didn't match Pod's node affinity");
      expect(stored.spec.nodeName).toBeUndefined();
    });
    const metadata = { namespace: 'placed', name: 'scheduled' };
    expect(await create({ apiVersion: 'v1', kind: 'Binding', metadata, target: { name: 'bad' } })).toBe(
      'denied by node-conditions/condition-a',
    );
    await ok(plane.api.create(node('good', { conditions: { ConditionA: 'True' } })));
    await eventually(async () => expect((await ok(plane.api.get(scheduled))).spec.nodeName).toBe('good'));
  });

  /** Fills a namespace, has `disturb` free three places in it, and expects exactly three to be taken again. */
  async function expectRightIndexesAfter(
    name: string,
    disturb: (freeThree: () => Promise<void>) => Promise<void>,
  ) {
    await addNamespaces(name);
    const pods = times(10, (index) => pod(name, `web-${index}`, { spec: { schedulerName: 'none' } }));
    expect(await burst(pods)).toEqual({ admitted: 10 });
    await eventually(async () => expect(await replica.metric('tallygate_holds')).toBe(0));
    await disturb(async () => {
      await ok(plane.api.delete(pods[0]));
      await ok(plane.api.delete(pods[1]));
      await setStatus(pods[2], running());
    });
    await eventually(async () => {
      const { ready, watches } = await replica.configz();
      expect([ready, watches.filter(({ stale }) => stale)]).toEqual([true, []]);
      expect(await replica.metric('tallygate_watch_staleness_seconds')).toBe(0);
      expect(await replica.metric('tallygate_index_objects', { kind: 'Pod' })).toBe(
        (await ok(plane.api.list('/api/v1/pods'))).items.length,
      );
      expect(await replica.metric('tallygate_limit_usage', { rule: 'pending', group: name })).toBe(7);
      expect(await dryRun(pod(name, 'next'))).toBe('admitted');
    });
    expect(await podBurst(name, 5)).toEqual({ admitted: 3, [PENDING]: 2 });
  }

  test('the indexes are right again after the API server restarts', () =>
    expectRightIndexesAfter('restarted', async (freeThree) => {
      await plane.restartApiServer();
      await freeThree();
    }));

  test('the indexes are right again after a 410, though the changes were never sent', async () => {
    const logged = replica.logs().length;
    await expectRightIndexesAfter('expired', async (freeThree) => {
      replica.proxy.cut();
      await freeThree();
      await plane.expireHistory();
      replica.proxy.resume();
    });
    expect(replica.logs().slice(logged)).toContainEqual(
      expect.objectContaining({ kind: 'Pod', relist: true, error: expect.stringContaining('too old') }),
    );
  });
});
