import { expect, test } from '@jest/globals';
import { times } from '../../../support/admissions.js';
import { crashLooping } from '../../../support/fixtures/objects.js';
import { requestFor, staticEngineOf } from '../../../support/policies.js';
import { make, policyOf } from '../../engine/helpers.js';

const POLICY = policyOf(
  '{limit: {podStates: [CrashLooping], per: [namespace], max: 1, allowRollouts: true}}',
);
const controller = (name) => ({ username: `system:serviceaccount:kube-system:${name}-controller` });
const ownedBy = (kind, name, uid = name) => [{ apiVersion: 'apps/v1', kind, name, uid, controller: true }];
const template = (image) => ({ spec: { containers: [{ name: 'app', image }] } });

/** A namespace whose breaker `other` keeps open, and in which `web` has four pods, one of them crashing. */
function start({ maxSurge = 1 } = {}) {
  let serial = 0;
  const podOf = (app, hash) =>
    make('Pod', `a/${app}-${serial++}`, {
      labels: { 'pod-template-hash': hash },
      metadata: { ownerReferences: ownedBy('ReplicaSet', `${app}-${hash}`) },
    });
  const crashing = (pod) => ({ ...pod, ...crashLooping() });
  const cluster = staticEngineOf([POLICY]);
  const revise = (app, hash, uid = app) => {
    const spec = { template: template(hash), strategy: { rollingUpdate: { maxSurge } } };
    cluster.store(make('Deployment', `a/${app}`, { metadata: { uid }, spec }));
    const metadata = { uid: `${app}-${hash}`, ownerReferences: ownedBy('Deployment', app, uid) };
    cluster.store({ ...make('ReplicaSet', `a/${app}-${hash}`, { metadata, spec }), apiVersion: 'apps/v1' });
  };
  const old = times(4, () => podOf('web', 'v1'));
  revise('web', 'v1');
  for (const pod of [crashing(old[0]), ...old.slice(1), ...times(2, () => crashing(podOf('other', 'v1')))])
    cluster.store(pod);
  const admits = async (pod, userInfo = controller('replicaset')) => {
    const { allowed, errors } = await cluster.engine.validate(requestFor(pod, { userInfo }));
    expect(errors).toEqual([]);
    if (allowed) cluster.store(pod);
    return allowed;
  };
  const admitted = async (app, hash, count = 20) => {
    const pods = [];
    for (const pod of times(count, () => podOf(app, hash))) if (await admits(pod)) pods.push(pod);
    return pods;
  };
  return { cluster, old, podOf, crashing, revise, admits, admitted };
}

test('a new revision gets its surge, and then the place of each old pod, also after the last has gone', async () => {
  const { cluster, old, revise, admitted } = start();
  expect(await admitted('web', 'v1')).toEqual([]);
  revise('web', 'v2');
  expect(await admitted('web', 'v2')).toHaveLength(1);
  for (const pod of old) cluster.remove(pod);
  expect(await admitted('web', 'v2')).toHaveLength(4);
});

test('revision after revision stays within the first size, and a raised maxSurge at most doubles it', async () => {
  const { revise, admitted } = start({ maxSurge: '1000%' });
  const counts = [];
  for (const hash of ['v2', 'v3', 'v4']) {
    revise('web', hash);
    counts.push((await admitted('web', hash)).length);
  }
  expect(counts).toEqual([4, 0, 0]);
});

test('the way closes once the new revision is counted too, and opens for the next', async () => {
  const { cluster, old, crashing, revise, admitted } = start();
  revise('web', 'v2');
  const [first] = await admitted('web', 'v2');
  cluster.store(crashing(first));
  cluster.remove(old[0]);
  expect(await admitted('web', 'v2')).toEqual([]);
  revise('web', 'v3');
  expect(await admitted('web', 'v3')).toHaveLength(1);
});

test('it is not open to a person, a superseded revision, a new workload, or a namesake', async () => {
  const { podOf, revise, admits, admitted } = start();
  revise('web', 'v2');
  expect(await admits(podOf('web', 'v2'), { username: 'tenant' })).toBe(false);
  revise('web', 'v3');
  revise('new', 'v1');
  expect([await admitted('web', 'v2'), await admitted('new', 'v1')]).toEqual([[], []]);
  revise('web', 'v4', 'another-uid');
  expect(await admitted('web', 'v4')).toEqual([]);
});

test('giving a crashing pod to a new workload opens nothing, and owner after owner takes no memory', async () => {
  const { cluster, old, podOf, crashing, revise, admitted } = start();
  await admitted('web', 'v1', 1);
  const giveTo = (app) =>
    cluster.store(
      crashing({ ...old[0], metadata: { ...podOf(app, 'v1').metadata, name: old[0].metadata.name } }),
    );
  giveTo('app-100');
  const { bytes } = cluster.inventory.memory;
  for (let app = 101; app < 200; app++) giveTo(`app-${app}`);
  expect(cluster.inventory.memory.bytes).toBeLessThan(bytes + 1000);
  revise('app-199', 'v1');
  revise('app-199', 'v2');
  expect(await admitted('app-199', 'v2')).toEqual([]);
});

test('a StatefulSet replaces its pods one for one', async () => {
  const { cluster, crashing, admits } = start();
  const member = (index, revision) =>
    make('Pod', `a/db-${index}`, {
      labels: { 'controller-revision-hash': revision },
      metadata: { ownerReferences: ownedBy('StatefulSet', 'db') },
    });
  const replace = (index) => admits(member(index, 'v2'), controller('statefulset'));
  for (const index of [0, 1]) cluster.store(crashing(member(index, 'v1')));
  expect(await replace(2)).toBe(false);
  cluster.remove(member(1, 'v1'));
  expect([await replace(1), await replace(2)]).toEqual([true, false]);
});
