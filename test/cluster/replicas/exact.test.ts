import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { admissionsOn, leaderOf, LEDGER, PATIENT, tally, times } from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { bundled } from '../../support/fixtures/bundled.js';
import { deployment, ingress, pod } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { startTallygate, type Tallygate } from '../../support/tallygate.js';
import { refuseAfterTallygate } from '../../support/network/refusing-webhook.js';

const PENDING = 'denied by pod-maximums/pending';
const REQUESTS = 'tallygate_admission_requests_total';

// Starting three replicas in turn takes a loaded machine minutes.
jest.setTimeout(400_000);

describeCluster('limits and uniqueness on three replicas', () => {
  const plane = useControlPlane({ controllerManager: true });
  const { addNamespaces, askReplica, burst, create, dryRun, podBurst, podsIn, secretData, underLoad } =
    admissionsOn(plane);
  let tallygate: Tallygate;
  let refusals: { outcomes: object; afterwards: string };

  const spreadConnections = () => admissionsOn(plane).spreadConnections(tallygate);

  async function expectExactBurst(name: string, size: number) {
    await addNamespaces(name);
    expect(await podBurst(name, size)).toEqual({ admitted: 10, [PENDING]: size - 10 });
    expect(await podsIn(name)).toHaveLength(10);
  }

  /** Done first, so that the other tests run during the 35 s that these holds last. */
  async function haveTenPodsRefusedLater() {
    await addNamespaces('refused');
    const stopRefusing = await refuseAfterTallygate(plane, 'refused');
    const outcomes = await Promise.all(times(10, (index) => create(pod('refused', `web-${index}`))));
    await stopRefusing();
    const afterwards = await eventually(async () => {
      const { body } = await plane.api.create(pod('refused', 'next'), { dryRun: true });
      return body.message ?? false;
    });
    return {
      outcomes: tally(outcomes.map((outcome) => /refused$/.exec(outcome)?.[0] ?? outcome)),
      afterwards,
    };
  }

  beforeAll(async () => {
    tallygate = await startTallygate(plane, { values: PATIENT, replicas: 3 });
    await tallygate.applyPolicy(bundled('pod-maximums', 'unique-ingress-hosts'));
    refusals = await haveTenPodsRefusedLater();
  });
  afterAll(() => tallygate?.stop());

  test('bursts of 200 against a limit of 10 admit exactly 10, with every replica taking part', async () => {
    await spreadConnections();
    for (const name of ['burst-1', 'burst-2', 'burst-3']) await expectExactBurst(name, 200);
    for (const replica of tallygate.replicas) {
      expect(await replica.metric(REQUESTS, { decision: 'denied' })).toBeGreaterThan(10);
    }
  });

  test('50 claims to one host admit exactly 1', async () => {
    const tenants = times(50, (index) => `tenant-${index}`);
    await addNamespaces(...tenants);
    for (const host of ['a', 'b', 'c']) {
      expect(await burst(tenants.map((tenant) => ingress(tenant, host, [`${host}.example.com`])))).toEqual({
        admitted: 1,
        'denied by unique-ingress-hosts/host': 49,
      });
    }
  });

  test('a dry run takes no slot', async () => {
    await addNamespaces('dry');
    const outcomes = await Promise.all(times(30, (index) => dryRun(pod('dry', `web-${index}`))));
    expect(tally(outcomes)).toEqual({ admitted: 30 });
    expect(await podBurst('dry', 11)).toEqual({ admitted: 10, [PENDING]: 1 });
  });

  test('a call without the token takes no hold, and one with it does', async () => {
    await addNamespaces('direct');
    async function admittedOf15(path: string) {
      const calls = times(15, (index) =>
        askReplica(tallygate.replicas[index % 3], pod('direct', `web-${index}`), { path }),
      );
      return (await Promise.all(calls)).filter(({ allowed }) => allowed).length;
    }
    expect(await admittedOf15('/validate')).toBe(15);
    expect(await admittedOf15(`/validate/${'0'.repeat(32)}/fail`)).toBe(15);
    expect(await admittedOf15(`/validate/${(await secretData()).token}/fail`)).toBe(10);
  });

  test('a Deployment scaled to 500 stops at the limit, and goes on as its pods start running', async () => {
    await addNamespaces('runaway');
    const runaway = await ok(plane.api.create(deployment('runaway', 'web', 0)));
    await ok(plane.api.patch(runaway, { spec: { replicas: 500 } }, { subresource: 'scale' }));
    await eventually(async () => {
      const { status } = await ok(plane.api.get(runaway));
      expect(JSON.stringify(status.conditions)).toContain('pod-maximums/pending');
      expect(await podsIn('runaway')).toHaveLength(10);
    });

    // As a kubelet would, this also keeps changing a status, which ends the controller's back-off.
    const setRunning = (one) =>
      ok(
        plane.api.patch(
          one,
          { status: { phase: 'Running', message: `${Date.now()}` } },
          { subresource: 'status' },
        ),
      );
    let mostPending = 0;
    await eventually(async () => {
      const pods = await podsIn('runaway');
      const pending = pods.filter(({ status }) => status.phase === 'Pending');
      mostPending = Math.max(mostPending, pending.length);
      await Promise.all((pending.length > 0 ? pending : [pods[0]]).map(setRunning));
      expect(pods).toHaveLength(50);
    });
    await eventually(async () =>
      expect(await dryRun(pod('runaway', 'next'))).toBe('denied by pod-maximums/active'),
    );
    expect([mostPending, (await podsIn('runaway')).length]).toEqual([10, 50]);
    await ok(plane.api.patch(runaway, { spec: { replicas: 50 } }, { subresource: 'scale' }));
  });

  test('a replica that was frozen during a burst admits nothing on what it knew before', async () => {
    await addNamespaces('frozen');
    await spreadConnections();
    const [frozen] = tallygate.replicas;
    const answeredBefore = await frozen.metric(REQUESTS);
    frozen.signal('SIGSTOP');
    const outcomes = podBurst('frozen', 90);
    try {
      await eventually(async () => expect(await podsIn('frozen')).toHaveLength(10));
    } finally {
      frozen.signal('SIGCONT');
    }
    expect((await outcomes).admitted).toBe(10);
    expect(await podsIn('frozen')).toHaveLength(10);
    expect(await frozen.metric(REQUESTS)).toBeGreaterThan(answeredBefore);
  });

  test('kill -9 of the elected replica during a burst overshoots nothing, and the survivors go on', async () => {
    await spreadConnections();
    const names = times(5, (index) => `killed-${index}`);
    await addNamespaces(...names);
    const victim = await leaderOf(tallygate.replicas);
    const creations = times(200, (index) => create(pod(names[index % 5], `web-${index}`)));
    await Promise.race(creations);
    await victim.kill();
    const outcomes = tally(await Promise.all(creations));
    expect(
      Object.keys(outcomes).filter((outcome) => !/^(admitted|denied|500 .*failed calling)/.test(outcome)),
    ).toEqual([]);
    expect(outcomes.admitted).toBeGreaterThan(0);
    for (const name of names) expect((await podsIn(name)).length).toBeLessThanOrEqual(10);

    await spreadConnections();
    await expectExactBurst('survivors', 100);
    await tallygate.startReplica();
  });

  test('a deleted ledger is made again, with the holds that it had', async () => {
    const { metadata } = await ok(plane.api.get(LEDGER));
    await addNamespaces('held');
    const path = `/validate/${(await secretData()).token}/fail`;
    for (const one of times(4, (index) => pod('held', `held-${index}`)))
      await askReplica(tallygate.replicas[0], one, { path });
    // A replica's watch may not have shown them yet, but a write of its own reads the ledger first.
    for (const replica of tallygate.replicas) await askReplica(replica, pod('held', 'held-0'), { path });
    await ok(plane.api.delete(LEDGER));
    expect(await podBurst('held', 10)).toEqual({ admitted: 6, [PENDING]: 4 });
    expect((await ok(plane.api.get(LEDGER))).metadata.uid).not.toBe(metadata.uid);
  });

  test('pods that are refused elsewhere keep their slots for a while, and then give them back', async () => {
    expect(refusals.outcomes).toEqual({ refused: 10 });
    expect(refusals.afterwards).toContain(
      'a write that is admitted and then fails stops counting within 40 s',
    );
    await eventually(
      async () => {
        await podBurst('refused', 11);
        expect(await podsIn('refused')).toHaveLength(10);
      },
      { intervalMs: 500, timeoutMs: 120_000 },
    );
  });

  test("a ledger from another cluster's backup holds nothing up", async () => {
    const spec = { format: 1, uid: 'of-another-cluster', floors: { Pod: '9'.repeat(19) }, holds: '' };
    await ok(plane.api.patch(LEDGER, { spec }));
    await expectExactBurst('restored', 50);
  });

  test('a rolling restart under load fails no request and overshoots nothing', async () => {
    await spreadConnections();
    const names = times(12, (index) => `rolling-${index}`);
    await addNamespaces(...names);
    let current = 0;
    const finish = underLoad((serial) => create(pod(names[current], `web-${serial}`)), 4);
    const fillNext = async () => {
      await eventually(async () => (await podsIn(names[current])).length >= 10);
      current++;
    };
    let outcomes;
    try {
      for (const old of tallygate.replicas) {
        await tallygate.startReplica();
        await fillNext();
        // Kubernetes takes a terminating pod out of its Service, and leaves its connections open.
        tallygate.balancer.remove(old);
        const exited = old.stop();
        await fillNext();
        await fillNext();
        expect(await exited).toEqual({ code: 0, signal: null });
      }
    } finally {
      outcomes = await finish();
    }
    expect(Object.keys(outcomes).sort()).toEqual(['admitted', PENDING]);
    for (const name of names.slice(0, current)) expect(await podsIn(name)).toHaveLength(10);
  });

  test('status lists the live replicas only, and the Leases of the others are removed', async () => {
    const live = tallygate.replicas.map(({ name }) => name).sort();
    await eventually(async () => {
      const { status } = await ok(plane.api.get(gatePolicy('pod-maximums')));
      expect(status.replicas).toEqual(live.map((name) => ({ name, generation: 1, synced: true })));
      const { items } = await ok(
        plane.api.list('/apis/coordination.k8s.io/v1/namespaces/tallygate-system/leases'),
      );
      expect(items.map(({ spec }) => spec.holderIdentity).sort()).toEqual(live);
    });
  });
});
