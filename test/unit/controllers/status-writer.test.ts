import { expect, test } from '@jest/globals';
import { GATE_EXCEPTIONS, GATE_POLICIES } from '../../../src/kube/resources.js';
import { gateException } from '../../support/policies.js';
import { refusal } from '../replica/memory-api-server.js';
import { memoryCluster, requiringOwner } from '../replica/memory-cluster.js';

const statusWrites = ({ server }) => server.writes.filter(({ kind }) => kind === 'GatePolicy');

test('Enforced waits for a silent replica until its Lease runs out', async () => {
  const cluster = memoryCluster();
  await cluster.start('a');
  (await cluster.start('b')).freeze();
  cluster.apply(requiringOwner('p'));
  await cluster.pass(14_900);
  expect(cluster.enforcedOf('p')).toMatchObject({
    reason: 'ReplicaBehind',
    message: 'generation 1 is not loaded yet on b',
  });
  expect(cluster.statusOf('p').enforcedReplicas).toBe('1/2');
  await cluster.pass(2200);
  expect([cluster.enforcedOf('p').status, cluster.statusOf('p').enforcedReplicas]).toEqual(['True', '1/1']);
});

test.each([
  ['leaves', ({ replica }) => replica.stop()],
  ['is killed', ({ freeze }) => void freeze()],
])('when the leader %s, the conditions stay as they are', async (_, end) => {
  const cluster = memoryCluster();
  const [a, b] = [await cluster.start('a'), await cluster.start('b')];
  await cluster.enforce(requiringOwner('p'));
  await cluster.pass(5000);
  const { conditions } = cluster.statusOf('p');
  const before = statusWrites(cluster).length;
  // The new leader's first probes fail, as they may while the old one's address is still called.
  cluster.server.configurationsInUse = [];
  await end(a);
  await cluster.until(b.isElected);
  await cluster.pass(1000);
  cluster.server.configurationsInUse = undefined;
  await cluster.pass(5000);
  const since = statusWrites(cluster).slice(before);
  expect(since.map(({ by, object: { status } }) => [by, status.conditions, status.enforcedReplicas])).toEqual(
    [['b', conditions, '1/1']],
  );
});

test('nothing is written while nothing changes', async () => {
  const cluster = memoryCluster();
  await cluster.start('a');
  await cluster.start('b');
  await cluster.enforce(requiringOwner('p'));
  const before = statusWrites(cluster).length;
  await cluster.pass(60_000);
  expect(statusWrites(cluster)).toHaveLength(before);
});

test('a status that is refused is tried less and less often, and holds up no other', async () => {
  const cluster = memoryCluster();
  await cluster.start('a');
  const tries = [];
  cluster.server.admit = ({ name, at }) => {
    if (name !== 'refused') return;
    tries.push(at);
    throw refusal(500);
  };
  cluster.apply(requiringOwner('refused'));
  await cluster.enforce(requiringOwner('p'));
  await cluster.until(() => tries.length === 11);
  const gaps = tries.slice(1).map((at, before) => Math.floor((at - tries[before]) / 100) / 10);
  expect(gaps).toEqual([0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 25.6, 30]);
  cluster.server.admit = () => undefined;
  await cluster.until(() => cluster.enforcedOf('refused')?.status === 'True');
});

test('a status that loses to an edit is never stored, and the edit gets its own', async () => {
  const cluster = memoryCluster();
  await cluster.start('a');
  cluster.server.admit = ({ kind }) => {
    if (kind !== GATE_POLICIES.kind) return;
    cluster.server.admit = () => undefined;
    cluster.apply(requiringOwner('p', 'Pod'));
  };
  cluster.apply(requiringOwner('p'));
  await cluster.until(() => cluster.enforcedOf('p')?.status === 'True');
  const generations = statusWrites(cluster).map(({ object }) => object.status.observedGeneration);
  expect(new Set(generations)).toEqual(new Set([2]));
});

async function withException(expires: string) {
  const cluster = memoryCluster();
  const { clock } = (await cluster.start('a')).installation;
  await cluster.enforce(requiringOwner('p'));
  const spec = {
    policies: [{ name: 'p' }],
    match: { namespaces: ['shop'] },
    reason: 'a migration',
    expires,
  };
  cluster.server.put(GATE_EXCEPTIONS, gateException('e', spec));
  const reason = () => cluster.server.get(GATE_EXCEPTIONS, '', 'e').status.conditions[1].reason;
  return { cluster, clock, reason };
}

test('an exception shows as expired when its time comes', async () => {
  const { cluster, reason } = await withException('1970-01-01T00:01:00Z');
  await cluster.pass(59_900 - cluster.now());
  expect(reason()).toBe('Enforced');
  await cluster.pass(200);
  expect(reason()).toBe('Expired');
});

test('it does so within a minute if the clock is set past that time', async () => {
  const { cluster, clock, reason } = await withException('1970-01-02T00:00:00Z');
  await cluster.pass(5000);
  clock.now = () => cluster.now() + 86_400_000;
  await cluster.pass(60_000);
  expect(reason()).toBe('Expired');
});
