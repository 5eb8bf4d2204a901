import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { admissionsOn, PATIENT, tally, times } from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { pod } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { gatePolicy } from '../../support/policies.js';
import { startTallygate, type Tallygate } from '../../support/tallygate.js';

const FULL = 'denied by pods/count';
const MAX = 120;

jest.setTimeout(400_000);

describeCluster('allowances on three replicas', () => {
  const plane = useControlPlane();
  const {
    addNamespaces,
    askReplica,
    create,
    decidedPodBurst,
    dryRun,
    podBurst,
    podsIn,
    secretData,
    spreadConnections,
    storedLedger,
  } = admissionsOn(plane);
  let tallygate: Tallygate;
  let path: string;

  const grants = async () => (await storedLedger()).lines.filter((line) => line.startsWith('+grant'));
  const untilNoGrants = () => eventually(async () => expect(await grants()).toEqual([]));

  /** Its pod is never stored, so it keeps one place for as long as a test lasts. */
  async function takeAllowance(replica, namespace: string) {
    expect(await askReplica(replica, pod(namespace, 'held'), { path })).toMatchObject({ allowed: true });
  }

  beforeAll(async () => {
    tallygate = await startTallygate(plane, { values: PATIENT, replicas: 3 });
    const rules = [{ name: 'count', limit: { per: ['namespace'], max: `{{ params.max }}` } }];
    const policy = (name: string, max: number, namespaces: object) =>
      gatePolicy(name, { params: { max }, match: { kinds: ['Pod'], ...namespaces }, rules });
    await tallygate.applyPolicy(policy('pods', MAX, { excludeNamespaces: ['roomy'] }));
    await tallygate.applyPolicy(policy('roomy', 100_000, { namespaces: ['roomy'] }));
    path = `/validate/${(await secretData()).token}/fail`;
  });
  afterAll(() => tallygate?.stop());

  test('far from the maximum most pods need no write, and an idle ledger goes back to format 1', async () => {
    await addNamespaces('roomy');
    const before = await tallygate.metric('tallygate_ledger_writes_total');
    for (let serial = 0; serial < 200; serial++)
      expect(await create(pod('roomy', `web-${serial}`))).toBe('admitted');
    // A grant is also renewed by time, so a loaded machine writes more.
    expect((await tallygate.metric('tallygate_ledger_writes_total')) - before).toBeLessThan(100);
    expect(await tallygate.metric('tallygate_allowances')).toBeGreaterThan(0);
    expect((await storedLedger()).format).toBe(2);
    await eventually(async () => expect((await storedLedger()).format).toBe(1));
  });

  test('a burst admits exactly the maximum, although every replica has an allowance', async () => {
    await spreadConnections(tallygate);
    for (const name of ['burst-1', 'burst-2', 'burst-3']) {
      await addNamespaces(name);
      expect(await podBurst(name, 15)).toEqual({ admitted: 15 });
      expect((await grants()).length).toBeGreaterThan(0);
      expect(await decidedPodBurst(name, 185)).toEqual({ admitted: MAX - 15, [FULL]: 200 - MAX });
      expect(await podsIn(name)).toHaveLength(MAX);
    }
  });

  test('a replica that is stopped returns its allowances', async () => {
    await addNamespaces('stopped');
    await untilNoGrants();
    const [leaving] = tallygate.replicas;
    tallygate.balancer.remove(leaving, { disconnect: true });
    const exited = leaving.stop();
    // It goes on answering for its shutdown delay.
    await takeAllowance(leaving, 'stopped');
    expect(await grants()).toHaveLength(1);
    expect(await exited).toEqual({ code: 0, signal: null });
    expect(await grants()).toEqual([]);
    await tallygate.startReplica();
  });

  test('the room of a replica that was killed is nobody’s for a while, and then all of it is used', async () => {
    await addNamespaces('killed');
    await untilNoGrants();
    const [victim] = tallygate.replicas;
    await takeAllowance(victim, 'killed');
    await victim.kill();
    await spreadConnections(tallygate);
    let serial = 0;
    const outcomes = [];
    // The API server tries again when it is told to, so one at a time ends sooner.
    while (!outcomes.some((outcome) => outcome !== 'admitted'))
      outcomes.push(await create(pod('killed', `web-${serial++}`)));
    const { admitted, ...others } = tally(outcomes);
    expect(admitted).toBeLessThan(MAX);
    expect(Object.keys(others)).toEqual([
      expect.stringMatching(/^429 .*set aside for a replica that does not answer/),
    ]);
    expect(await dryRun(pod('killed', 'next'))).toBe('admitted');

    await eventually(
      async () => {
        await podBurst('killed', 20);
        expect(await podsIn('killed')).toHaveLength(MAX);
      },
      { intervalMs: 1000, timeoutMs: 180_000 },
    );
    expect(tally(await Promise.all(times(5, (index) => create(pod('killed', `over-${index}`)))))).toEqual({
      [FULL]: 5,
    });
  });
});
