import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { admissionsOn, LEDGER, PATIENT, tally, times } from '../../support/admissions.js';
import { configMap } from '../../support/fixtures/objects.js';
import { eventually } from '../../support/eventually.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { startTallygate } from '../../support/tallygate.js';

describeCluster('rates', () => {
  const plane = useControlPlane();
  const { addNamespaces, create, spreadConnections, untilDryRun } = admissionsOn(plane);
  let tallygate;
  beforeAll(async () => {
    tallygate = await startTallygate(plane, { replicas: 3, values: PATIENT });
  });
  afterEach(() => tallygate?.deletePolicies());
  afterAll(() => tallygate?.stop());

  const rating = (rate, ...others) =>
    gatePolicy('slow', {
      match: { kinds: ['ConfigMap'] },
      rules: [{ name: 'maps', rate: { per: ['namespace'], window: '1h', ...rate } }, ...others],
    });
  let serial = 0;
  const burst = async (where, count, extras = {}) =>
    tally(
      await Promise.all(
        times(count, async () =>
          String((await plane.api.create(configMap(where, `c${serial++}`, extras))).status),
        ),
      ),
    );

  test('80 creates at once admit 20, and neither deletions nor restarts nor a new maximum give any back', async () => {
    await addNamespaces('runaway', 'neighbour');
    await tallygate.applyPolicy(rating({ max: 20 }));
    await spreadConnections(tallygate);
    expect(await burst('runaway', 80)).toEqual({ 201: 20, 429: 60 });
    const calls = await Promise.all(
      tallygate.replicas.map((replica) =>
        replica.metric('tallygate_admission_requests_total', { kind: 'ConfigMap' }),
      ),
    );
    expect(Math.min(...calls)).toBeGreaterThan(0);
    expect(await tallygate.metric('tallygate_admission_requests_total', { decision: 'denied' })).toBe(60);
    expect(await burst('neighbour', 1)).toEqual({ 201: 1 });
    expect((await plane.api.get(LEDGER)).status).toBe(404);

    await ok(plane.api.delete('/api/v1/namespaces/runaway/configmaps'));
    await Promise.all(tallygate.replicas.map((replica) => replica.kill()));
    await Promise.all(times(3, () => tallygate.startReplica()));
    await spreadConnections(tallygate);
    const { stderr } = await plane.kubectl(['create', 'configmap', 'more', '-n', 'runaway']);
    expect(stderr).toMatch(
      /slow\/maps: namespace runaway has made 20 such requests, and the maximum is 20 in 1h; try again in 1h/,
    );

    await tallygate.applyPolicy(rating({ max: 22 }));
    expect(await burst('runaway', 10)).toEqual({ 201: 2, 429: 8 });
  });

  test('what a limit denies in a burst spends nothing', async () => {
    await addNamespaces('mixed');
    const labels = { scarce: 'yes' };
    const scarce = { name: 'scarce', match: { objectSelector: { matchLabels: labels } }, limit: { max: 3 } };
    await tallygate.applyPolicy(rating({ max: 30 }, scarce));
    expect(await burst('mixed', 30, { labels })).toEqual({ 201: 3, 403: 27 });
    await untilDryRun(configMap('mixed', 'plain'), 'admitted');
    await eventually(async () => {
      await burst('mixed', 10);
      expect((await ok(plane.api.list(configMap('mixed', '')))).items).toHaveLength(30);
    });
  });

  test("a person's kubectl waits for a short window by itself", async () => {
    await addNamespaces('brief');
    await tallygate.applyPolicy(rating({ max: 1, window: '3s' }));
    expect(await create(configMap('brief', 'first'))).toBe('admitted');
    expect(await plane.kubectl(['create', 'configmap', 'second', '-n', 'brief'])).toMatchObject({ code: 0 });
  });
});
