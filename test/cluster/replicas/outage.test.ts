import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { admissionsOn, conditionOf, countPolicy, labelPolicy, PATIENT } from '../../support/admissions.js';
import { findObject } from '../../support/chart.js';
import { eventually } from '../../support/eventually.js';
import { configMap, node, pod } from '../../support/fixtures/objects.js';
import { startTcpProxy, type TcpProxy } from '../../support/network/tcp-proxy.js';
import { startWatchProxy } from '../../support/network/watch-proxy.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { NAMESPACE, startTallygate, type Replica, type Tallygate } from '../../support/tallygate.js';

type WatchProxy = Awaited<ReturnType<typeof startWatchProxy>>;

describeCluster('replicas that lose touch with the cluster', () => {
  const plane = useControlPlane();
  const { addNamespaces, askReplica, create, dryRun, requestsServed, untilDryRun } = admissionsOn(plane);
  let tallygate: Tallygate;

  beforeAll(async () => {
    tallygate = await startTallygate(plane, { values: PATIENT, replicas: 0 });
  });
  afterAll(() => tallygate?.stop());

  // These faults take 15 to 30 s to be noticed, so they begin together.
  describe('one with a silent watch of pods, and one with a silent network', () => {
    const exception = {
      ...gatePolicy('lenient', {
        policies: [{ name: 'excepted' }],
        match: { namespaces: ['excepted'] },
        reason: 'For now',
      }),
      kind: 'GateException',
    };
    let deaf: Replica, deafWatches: WatchProxy, hearPods: () => void;
    let lost: Replica, lostWatches: WatchProxy, network: TcpProxy;

    /** A live lookup has no watch that would fail. The answer is asked for again every 30 s. */
    async function revokeWhatAPolicyNeeds() {
      const revoke = await tallygate.grant({ apiGroups: [''], resources: ['secrets'], verbs: ['get'] });
      const lookup = { kind: 'Secret', namespace: 'live', name: 'licence', live: true };
      await tallygate.applyPolicy(
        labelPolicy('live', ['ConfigMap'], '', {
          variables: [{ name: 'licence', lookup }],
          rules: [{ name: 'licensed', require: [{ path: 'variables.licence', exists: true }] }],
        }),
      );
      await revoke();
    }

    beforeAll(async () => {
      deafWatches = await startWatchProxy(plane, tallygate.account);
      lostWatches = await startWatchProxy(plane, tallygate.account);
      network = await startTcpProxy({ server: lostWatches.server, directory: plane.directory }, lostWatches);
      deaf = await tallygate.startReplica({ args: [`--kubeconfig=${deafWatches.kubeconfig}`] });
      lost = await tallygate.startReplica({ args: [`--kubeconfig=${network.kubeconfig}`] });
      tallygate.balancer.remove(lost);

      await addNamespaces('closed', 'open', 'edited', 'excepted');
      await tallygate.applyPolicy(countPolicy('closed', 'Pod', 1));
      await tallygate.applyPolicy(countPolicy('open', 'Pod', 0, { failurePolicy: 'Ignore' }));
      await tallygate.applyPolicy(labelPolicy('edited', ['ConfigMap'], 'old'));
      await tallygate.applyPolicy(labelPolicy('excepted', ['ConfigMap']));
      await tallygate.applyPolicy(exception);
      await tallygate.waitForCondition(exception, 'Enforced');
      expect(await dryRun(pod('open', 'web'))).toBe('denied by open/count');
      expect((await askReplica(lost, configMap('excepted', 'bare'))).allowed).toBe(true);
      await revokeWhatAPolicyNeeds();
      hearPods = deafWatches.silence('pods');
      network.pause();
    });
    afterAll(async () => {
      await Promise.all([deaf?.stop(), lost?.stop()]);
      await network?.stop();
      for (const proxy of [deafWatches, lostWatches]) proxy?.stop();
    });

    test('a silent watch turns stale, is measured, and its rules follow failurePolicy', async () => {
      const staleness = () => deaf.metric('tallygate_watch_staleness_seconds', { kind: 'Pod' });
      await eventually(async () => expect(await staleness()).toBeGreaterThan(15));
      const { status, body } = await plane.api.create(pod('closed', 'web'));
      expect([status, body.details.retryAfterSeconds]).toEqual([429, 1]);
      expect(body.message).toMatch(/closed\/count: can't be decided: the watch of Pod is stale/);
      expect(await create(pod('open', 'web'))).toBe('admitted');
      expect(await dryRun(configMap('edited', 'bare'))).toBe('denied by edited/label');
      expect(await deaf.isReady()).toBe(true);
      await eventually(async () =>
        expect(conditionOf(await ok(plane.api.get(gatePolicy('closed'))))).toMatchObject({
          status: 'False',
          reason: 'Stale',
        }),
      );

      hearPods();
      await tallygate.waitForCondition('closed', 'Enforced');
      expect(await staleness()).toBe(0);
      expect(await create(pod('closed', 'web'))).toBe('admitted');
      expect(await create(pod('open', 'next'))).toBe('denied by open/count');
    });

    test('a replica without the API server turns unready, stops deciding, and catches up before it decides again', async () => {
      const codeFor = async (object) => (await askReplica(lost, object)).status?.code ?? 200;
      const labelled = configMap('edited', 'a', { labels: { old: 'yes' } });
      // Enforced can turn true only because the others have given it up, and by then it must have stopped.
      const stored = await tallygate.applyPolicy(labelPolicy('edited', ['ConfigMap'], 'new'));
      expect(stored.status.replicas.map(({ name }) => name)).toEqual([deaf.name]);
      expect(await codeFor(labelled)).toBe(429);
      expect(await askReplica(lost, labelled, { path: '/validate/none/ignore' })).toMatchObject({
        allowed: true,
        auditAnnotations: { undecided: expect.stringContaining('not deciding') },
      });
      expect([await lost.isReady(), (await lost.get('/healthz')).status]).toEqual([false, 200]);

      // It comes back with its Lease and its policies, but not the news that an exception is gone.
      const hearExceptions = lostWatches.silence('gateexceptions');
      await ok(plane.api.delete(exception));
      network.resume();
      await eventually(async () => {
        const { status } = await ok(plane.api.get(stored));
        expect(status.replicas).toContainEqual({ name: lost.name, generation: 2, synced: true });
      });
      const lists = () => requestsServed({ verb: 'LIST', resource: 'gateexceptions' });
      const listsBefore = await lists();
      await eventually(async () => (await lists()) >= listsBefore + 3, {
        intervalMs: 500,
        what: 'it to keep checking',
      });
      expect(await codeFor(configMap('excepted', 'bare'))).toBe(429);

      hearExceptions();
      await lost.waitUntil('readiness', lost.isReady);
      expect([await codeFor(labelled), await codeFor(configMap('excepted', 'bare'))]).toEqual([403, 403]);
    });

    test('a permission that was taken away meanwhile shows in status', () =>
      eventually(async () =>
        expect(conditionOf(await ok(plane.api.get(gatePolicy('live'))))).toMatchObject({
          reason: 'Forbidden',
          message: expect.stringContaining('resources: [secrets], verbs: [get]'),
        }),
      ));
  });

  test('with every replica down and a fail-closed policy on *, the cluster can still recover', async () => {
    await tallygate.startReplica();
    await tallygate.deletePolicies();
    const everything = labelPolicy('everything', [], 'owner', { match: { kinds: ['*'] } });
    const stored = await tallygate.applyPolicy(everything);
    await Promise.all(tallygate.replicas.map((replica) => replica.kill()));
    const labelled = configMap('default', 'a', { labels: { owner: 'a' } });
    expect(await create(labelled)).toMatch(/^500 .*failed calling webhook/);
    expect((await ok(plane.api.get(stored))).status.conditions).toEqual(stored.status.conditions);

    const { spec } = findObject(tallygate.objects, 'Deployment').spec.template;
    const lease = {
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: { namespace: 'kube-node-lease', name: 'new' },
    };
    expect(await create(node('new'))).toBe('admitted');
    expect(await create(lease)).toBe('admitted');
    expect(await create(pod(NAMESPACE, 'tallygate-new', { spec }))).toBe('admitted');
    await ok(plane.api.delete(everything));

    // Under its pod's name, as a restarted container is, so that it need not wait for that Lease to run out.
    await tallygate.startReplica({ name: stored.status.replicas[0].name });
    await untilDryRun(configMap('default', 'bare'), 'admitted');
  });
});
