import { expect, test } from '@jest/globals';
import { VALIDATING_WEBHOOKS } from '../../../src/kube/resources.js';
import { refusal } from '../replica/memory-api-server.js';
import { memoryCluster, requiringOwner } from '../replica/memory-cluster.js';

const resourcesIn = (configuration) =>
  (configuration?.webhooks ?? []).flatMap(({ rules }) => rules.flatMap(({ resources }) => resources));

async function start() {
  const cluster = memoryCluster();
  const leader = await cluster.start('a');
  await cluster.enforce(requiringOwner('p'));
  const stored = () => cluster.server.get(VALIDATING_WEBHOOKS, '', 'tallygate');
  return {
    ...cluster,
    leader,
    stored,
    isRegistered: (plural) => resourcesIn(stored()).includes(plural),
    empty: () => cluster.server.put(VALIDATING_WEBHOOKS, { ...stored(), webhooks: [] }),
  };
}

test('a configuration that is right is not written again, by this leader or the next', async () => {
  const cluster = await start();
  const { metadata } = cluster.stored();
  const b = await cluster.start('b');
  await cluster.pass(30_000);
  await cluster.leader.replica.stop();
  await cluster.pass(30_000);
  expect([b.isElected(), cluster.stored().metadata]).toEqual([true, metadata]);
});

test('a replica that is not elected still sees what is registered', async () => {
  const cluster = await start();
  const { replica, registrations } = await cluster.start('b');
  const reach = () => registrations.reachOf(replica.loader.active.policies[0]);
  expect(reach()).toEqual({ isRegistered: true, isProbed: false });
  cluster.leader.freeze();
  cluster.empty();
  await cluster.pass();
  expect([reach().isRegistered, registrations.states()[0].isFilledIn]).toEqual([false, false]);
});

test('in a fight, edits are undone later and later; status says so until there has been 20 s of peace', async () => {
  const { empty, until, isRegistered, enforcedOf, leader } = await start();
  const waits = [];
  for (let edit = 0; edit < 7; edit++) {
    empty();
    waits.push(await until(() => isRegistered('configmaps')));
  }
  expect(waits).toEqual([0, 0, 0, 1000, 2000, 4000, 8000]);
  expect(enforcedOf('p')).toMatchObject({ status: 'False', reason: 'Contested' });
  expect(leader.registrations.states()[0]).toMatchObject({ isContested: true, foreignEdits: 7 });
  expect(await until(() => enforcedOf('p').status === 'True')).toBeCloseTo(20_000, -3);
});

test('a new policy does not wait for a fight', async () => {
  const { empty, until, pass, apply, isRegistered } = await start();
  for (let edit = 0; edit < 6; edit++) {
    await until(() => isRegistered('configmaps'));
    empty();
  }
  await pass(1000);
  expect(isRegistered('configmaps')).toBe(false);
  apply(requiringOwner('q', 'Pod'));
  expect(await until(() => isRegistered('pods'))).toBe(0);
});

test('a policy is not Enforced while the API server uses an earlier configuration; the others stay so', async () => {
  const { server, apply, pass, until, enforcedOf } = await start();
  server.configurationsInUse = server.configurations();
  apply(requiringOwner('q', 'Pod'));
  await pass(2900);
  expect(enforcedOf('q')).toMatchObject({
    status: 'False',
    message: expect.stringContaining('not seen to call'),
  });
  await pass(3000);
  expect(enforcedOf('q').message).toBe('the probe fails: the API server still uses an earlier configuration');
  expect(enforcedOf('p').status).toBe('True');
  server.configurationsInUse = undefined;
  expect(await until(() => enforcedOf('q').status === 'True')).toBeLessThanOrEqual(2100);
});

test('a rule that the cluster rejects holds back only its policy, and is tried again within 30 s', async () => {
  const { server, apply, pass, until, enforcedOf, isRegistered } = await start();
  server.admit = ({ object }) => {
    if (resourcesIn(object).includes('pods')) throw refusal(403, 'not on pods');
  };
  apply(requiringOwner('q', 'Pod'));
  await pass(70_000);
  expect(enforcedOf('q')).toMatchObject({
    reason: 'Rejected',
    message: expect.stringContaining('not on pods'),
  });
  expect([enforcedOf('p').status, isRegistered('configmaps')]).toEqual(['True', true]);
  server.admit = () => undefined;
  expect(await until(() => enforcedOf('q').status === 'True')).toBeLessThanOrEqual(30_000);
});

test('a deleted configuration that it may not create switches Tallygate off, and status says so', async () => {
  const { server, pass, enforcedOf, stored } = await start();
  server.admit = ({ verb, kind }) => {
    if (verb === 'create' && kind === VALIDATING_WEBHOOKS.kind) throw refusal(403);
  };
  server.remove(VALIDATING_WEBHOOKS, '', 'tallygate');
  await pass(10_000);
  expect(stored()).toBeUndefined();
  expect(enforcedOf('p')).toMatchObject({
    status: 'False',
    message: expect.stringContaining('switched off'),
  });
});
