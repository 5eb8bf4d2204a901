import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { admissionsOn, LEDGER, PATIENT, times } from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { bundled } from '../../support/fixtures/bundled.js';
import { buildFirstRelease, hasFirstRelease } from '../../support/fixtures/first-release.js';
import { ingress, pod } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { startTallygate, type Tallygate } from '../../support/tallygate.js';

const MAX = 80;

jest.setTimeout(600_000);
if (!hasFirstRelease())
  process.stderr.write('THE UPGRADE TESTS ARE SKIPPED: they need `git fetch --unshallow`.\n');

(hasFirstRelease() ? describeCluster : describe.skip)('beside the first release', () => {
  // It takes a resourceVersion for a JavaScript number.
  const plane = useControlPlane({ shortVersions: true });
  const {
    addNamespaces,
    burst,
    create,
    decidedPodBurst,
    podBurst,
    podsIn,
    spreadConnections,
    storedLedger,
    underLoad,
  } = admissionsOn(plane);
  let tallygate: Tallygate;
  let firstRelease;
  let serial = 0;

  const startOld = () => tallygate.startReplica(firstRelease);
  const startNew = () => tallygate.startReplica();
  const untilFormat = (format: number) => eventually(async () => (await storedLedger()).format === format);

  /** Each has room for allowances at first. */
  async function expectExactBursts() {
    const name = `burst-${serial++}`;
    const tenants = times(12, (index) => `${name}-${index}`);
    await addNamespaces(name, ...tenants);
    const answered = () =>
      Promise.all(tallygate.replicas.map((one) => one.metric('tallygate_admission_requests_total')));
    const before = await answered();
    expect(await podBurst(name, 10)).toEqual({ admitted: 10 });
    expect(await decidedPodBurst(name, 110)).toEqual({
      admitted: MAX - 10,
      'denied by pods/count': 120 - MAX,
    });
    expect(await podsIn(name)).toHaveLength(MAX);
    // So many hosts make a hold that this release would store apart.
    const hosts = times(100, (index) => `${name}-${index}.example.com`);
    expect(await burst(tenants.map((tenant) => ingress(tenant, 'web', hosts)))).toEqual({
      admitted: 1,
      'denied by unique-ingress-hosts/host': 11,
    });
    expect((await answered()).filter((count, index) => count === before[index])).toEqual([]);
  }

  /** Replaces one replica at a time, as a Deployment does. Pods are admitted throughout. */
  async function rollTo(start, { fromFirstRelease = false } = {}) {
    for (const leaving of tallygate.replicas) {
      const admittingWhile = async (work) => {
        const finish = underLoad(() => create(pod('roomy', `web-${serial++}`)), 1);
        await work();
        expect(Object.keys(await finish())).toEqual(['admitted']);
      };
      await admittingWhile(start);
      await spreadConnections(tallygate);
      await expectExactBursts();
      // The first release ends by cutting its idle connections, which loses a request that is just being sent on one.
      if (fromFirstRelease) {
        const { balancer, replicas } = tallygate;
        balancer.remove(leaving, { disconnect: true });
        await spreadConnections({ balancer, replicas: replicas.filter((one) => one !== leaving) });
      }
      await admittingWhile(async () => {
        tallygate.balancer.remove(leaving);
        expect(await leaving.stop()).toEqual({ code: 0, signal: null });
      });
    }
  }

  beforeAll(async () => {
    firstRelease = await buildFirstRelease(plane.directory);
    tallygate = await startTallygate(plane, {
      values: PATIENT,
      replicas: 0,
      args: ['--webhook-timeout=30s'],
    });
    await Promise.all([startOld(), startOld()]);
    await addNamespaces('roomy');
    const limit = (name: string, max: number, namespaces: object) =>
      gatePolicy(name, {
        match: { kinds: ['Pod'], ...namespaces },
        rules: [{ name: 'count', limit: { per: ['namespace'], max } }],
      });
    await tallygate.applyPolicy(limit('pods', MAX, { excludeNamespaces: ['roomy'] }));
    await tallygate.applyPolicy(limit('roomy', 100_000, { namespaces: ['roomy'] }));
    await tallygate.applyPolicy(bundled('unique-ingress-hosts'));
  });
  afterAll(() => tallygate?.stop());

  test('an upgrade stays exact, and takes allowances once the last old replica is gone', async () => {
    await rollTo(
      async () => {
        await startNew();
        expect((await storedLedger()).format).toBe(1);
      },
      { fromFirstRelease: true },
    );
    await eventually(async () => {
      await create(pod('roomy', `web-${serial++}`));
      expect((await storedLedger()).format).toBe(2);
    });
  });

  test('a rollback stays exact, and the allowances are returned before an old replica is called', async () => {
    await rollTo(startOld);
    await untilFormat(1);
  });

  test('after a crash that leaves only old replicas, deleting the ledger is the way back', async () => {
    const crashing = await startNew();
    await Promise.all(tallygate.replicas.slice(0, -1).map((old) => old.stop()));
    await spreadConnections(tallygate);
    await eventually(async () => {
      await create(pod('roomy', `web-${serial++}`));
      expect((await storedLedger()).format).toBe(2);
    });
    await crashing.kill();
    await startOld();
    await spreadConnections(tallygate);
    expect(await create(pod('roomy', 'refused'))).toMatch(/^429 /);
    await ok(plane.api.delete(LEDGER));
    await expectExactBursts();
  });
});
