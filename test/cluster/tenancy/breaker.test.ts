import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { admissionsOn, PATIENT } from '../../support/admissions.js';
import { crashLooping, deployment, pod, ready } from '../../support/fixtures/objects.js';
import { eventually } from '../../support/eventually.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { startTallygate } from '../../support/tallygate.js';

describeCluster('a breaker that allows rollouts, with the real controllers', () => {
  const plane = useControlPlane({ controllerManager: true });
  const { addNamespaces, podsIn, untilDryRun } = admissionsOn(plane);
  let tallygate;
  beforeAll(async () => {
    tallygate = await startTallygate(plane, { values: PATIENT, replicas: 2 });
    const limit = { podStates: ['CrashLooping'], per: ['namespace'], max: 1, allowRollouts: true };
    await tallygate.applyPolicy(
      gatePolicy('breaker', { match: { kinds: ['Pod'] }, rules: [{ name: 'crashes', limit }] }),
    );
  });
  afterAll(() => tallygate?.stop());

  const podsOf = async ({ metadata }) =>
    (await podsIn(metadata.namespace)).filter((one) => one.metadata.labels.app === metadata.name);
  const imagesOf = async (workload) => (await podsOf(workload)).map(({ spec }) => spec.containers[0].image);
  const setStatus = (object, status) => plane.api.patch(object, status, { subresource: 'status' });
  const setImage = (workload, image) =>
    ok(plane.api.patch(workload, { spec: { template: { spec: { containers: [{ name: 'app', image }] } } } }));

  /** Beside another that keeps the breaker open, whatever becomes of this one. */
  async function crash(workload) {
    const where = workload.metadata.namespace;
    await addNamespaces(where);
    const all = [workload, deployment(where, 'other', 2)];
    for (const one of all) await ok(plane.api.create(one));
    for (const one of all)
      await eventually(async () => expect(await podsOf(one)).toHaveLength(one.spec.replicas));
    for (const one of await podsIn(where)) await ok(setStatus(one, crashLooping()));
    await eventually(async () => {
      for (const replica of tallygate.replicas)
        expect(await replica.metric('tallygate_limit_usage', { group: where })).toBe(
          workload.spec.replicas + 2,
        );
    });
  }
  const untilRolledOut = (workload, image, count) =>
    eventually(async () => {
      for (const one of await podsOf(workload))
        if (one.spec.containers[0].image === image && one.status.phase === 'Pending')
          await setStatus(one, ready());
      expect(await imagesOf(workload)).toEqual(Array(count).fill(image));
    });
  const untilRefused = (workload, text) =>
    eventually(async () => {
      const { status } = await ok(plane.api.get(workload));
      expect(status.conditions.find(({ type }) => type === 'ReplicaFailure')?.message).toContain(text);
    });

  test('a mended Deployment rolls out, a new one stays out, and scaling up stops at the surge', async () => {
    const web = deployment('rolling', 'web', 4);
    await crash(web);
    const fresh = deployment('rolling', 'fresh', 1);
    await ok(plane.api.create(fresh));
    await untilRefused(fresh, 'nothing new is admitted there until you roll out a fix');

    await setImage(web, 'app:mended');
    await untilRolledOut(web, 'app:mended', 4);
    await untilDryRun(pod('rolling', 'by-hand'), 'denied by breaker/crashes');

    await ok(plane.api.patch(web, { spec: { replicas: 50 } }));
    await untilRefused(web, 'its size when the breaker opened, with its surge, is 5');
    await untilRolledOut(web, 'app:mended', 5);
    expect(await podsOf(fresh)).toEqual([]);
  });

  test('so does one that first deletes all its pods', async () => {
    const web = deployment('recreate', 'web', 3, { spec: { strategy: { type: 'Recreate' } } });
    await crash(web);
    await setImage(web, 'app:mended');
    await untilRolledOut(web, 'app:mended', 3);
  });

  test("and a StatefulSet's pod that is deleted comes back at the new revision", async () => {
    const spec = { podManagementPolicy: 'Parallel', updateStrategy: { type: 'OnDelete' } };
    const db = { ...deployment('stateful', 'db', 2, { spec }), kind: 'StatefulSet' };
    await crash(db);
    await setImage(db, 'app:mended');
    for (const one of await podsOf(db)) await ok(plane.api.delete(one));
    await untilRolledOut(db, 'app:mended', 2);
  });
});
