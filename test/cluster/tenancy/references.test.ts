import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { admissionsOn, outcomeOf, PATIENT, tally, times } from '../../support/admissions.js';
import { deployment, namespace, pod } from '../../support/fixtures/objects.js';
import { eventually } from '../../support/eventually.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { startTallygate } from '../../support/tallygate.js';

const DENIED = 'denied by in-use/secrets';

describeCluster('references', () => {
  const plane = useControlPlane({ controllerManager: true });
  const { addNamespaces, create, podsIn, spreadConnections } = admissionsOn(plane);
  let tallygate;
  beforeAll(async () => {
    const read = [{ apiGroups: [''], resources: ['secrets'] }];
    tallygate = await startTallygate(plane, { replicas: 3, values: { ...PATIENT, rbac: { read } } });
    const rules = [{ name: 'secrets', reference: { to: 'Secret', mustExist: true } }];
    await tallygate.applyPolicy(gatePolicy('in-use', { match: { kinds: ['Pod', 'Deployment'] }, rules }));
    await spreadConnections(tallygate);
  });
  afterAll(() => tallygate?.stop());

  const secret = (where, name) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { namespace: where, name },
  });
  const volumesOf = (name) => ({ volumes: [{ name: 'v', secret: { secretName: name } }] });
  const user = (where, name) => pod(where, name, { spec: volumesOf(name) });
  const remove = async (object, options?) => outcomeOf(await plane.api.delete(object, options));

  async function release(where) {
    await addNamespaces(where);
    const web = deployment(where, 'web', 5);
    Object.assign(web.spec.template.spec, volumesOf('s'));
    for (const object of [secret(where, 's'), web]) await ok(plane.api.create(object));
    await eventually(async () => expect(await podsIn(where)).toHaveLength(5));
    return web;
  }

  test('a Secret made a moment ago can be named, is then kept, and goes right after its pod', async () => {
    await addNamespaces('plain');
    expect(await create(user('plain', 'missing'))).toBe(DENIED);
    for (const name of times(5, (index) => `s${index}`)) {
      await ok(plane.api.create(secret('plain', name)));
      expect([await create(user('plain', name)), await remove(secret('plain', name))]).toEqual([
        'admitted',
        DENIED,
      ]);
    }
    expect(await remove('/api/v1/namespaces/plain/secrets')).toBe(DENIED);
    await eventually(async () => (await tallygate.metric('tallygate_holds')) === 0);
    expect([await remove(user('plain', 's0')), await remove(secret('plain', 's0'))]).toEqual([
      'admitted',
      'admitted',
    ]);
    expect(await create(user('plain', 's0'))).toBe(DENIED);
  });

  test('of a delete and a new reference that race, exactly one is admitted', async () => {
    await addNamespaces('race');
    const race = async (name) => {
      await ok(plane.api.create(secret('race', name)));
      return (await Promise.all([create(user('race', name)), remove(secret('race', name))]))
        .sort()
        .join(', ');
    };
    const outcomes = [];
    for (let round = 0; round < 10; round++)
      outcomes.push(...(await Promise.all(times(6, (index) => race(`s${round}-${index}`)))));
    expect(tally(outcomes)).toEqual({ [`admitted, ${DENIED}`]: 60 });
  });

  test('a release is deleted as Helm does it, although its pods are still there', async () => {
    const web = await release('helm');
    const owner = await ok(plane.api.get('/apis/apps/v1/namespaces/helm/replicasets'));
    await eventually(async () => (await tallygate.metric('tallygate_holds')) === 0);
    expect(await remove(secret('helm', 's'))).toBe(DENIED);
    // The ReplicaSet can't go, and so its pods are not collected.
    await ok(
      plane.api.patch(`/apis/apps/v1/namespaces/helm/replicasets/${owner.items[0].metadata.name}`, {
        metadata: { finalizers: ['example.com/slow'] },
      }),
    );
    await ok(plane.api.delete(web));
    expect(await remove(secret('helm', 's'))).toBe('admitted');
    expect(await podsIn('helm')).toHaveLength(5);
  });

  test('pods that were orphaned still keep their Secret', async () => {
    const web = await release('orphans');
    await ok(plane.api.delete(web, { query: { propagationPolicy: 'Orphan' } }));
    expect(await remove(secret('orphans', 's'))).toBe(DENIED);
  });

  test('a namespace still gets deleted', async () => {
    await release('doomed');
    await ok(plane.api.delete(namespace('doomed')));
    await eventually(async () => expect((await plane.api.get(namespace('doomed'))).status).toBe(404));
  });
});
