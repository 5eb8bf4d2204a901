import { expect, test } from '@jest/globals';
import { LEASES } from '../../../src/kube/resources.js';
import { refusal } from './memory-api-server.js';
import { memoryCluster, NAMESPACE, requiringOwner } from './memory-cluster.js';

const holders = ({ server }) => server.list(LEASES).map(({ spec }) => spec.holderIdentity);
const serving = ({ replica }) => replica.membership.serving('webhook').map(({ name }) => name);
const lastRenewal = ({ server }, name) =>
  server.writes.findLast(({ by, kind }) => by === name && kind === 'Lease').at;

test('the replica that has served longest is elected, in each role by itself', async () => {
  const cluster = memoryCluster();
  const all = [
    await cluster.start('z', 'webhook'),
    await cluster.start('y', 'audit'),
    await cluster.start('x'),
  ];
  await cluster.pass(30_000);
  const electedIn = (role) => all.map(({ replica }) => replica.elections[role].isElected());
  expect(electedIn('webhook')).toEqual([true, false, false]);
  expect(electedIn('audit')).toEqual([false, true, false]);
  expect(all[0].logs.filter(({ msg }) => msg.endsWith('elected'))).toEqual([
    { role: 'webhook', msg: 'elected' },
  ]);
});

test('a leader that is cut off stops deciding at 12 s; a peer takes over at 15 s and removes its Lease', async () => {
  const cluster = memoryCluster();
  const [a, b] = [await cluster.start('a'), await cluster.start('b')];
  const { term } = a.replica.elections.webhook;
  a.link.isCut = true;
  const sinceRenewal = () => cluster.now() - lastRenewal(cluster, 'a');

  await cluster.pass(11_999 - sinceRenewal());
  expect([a.replica.gate.isDeciding, a.isElected()]).toEqual([true, true]);
  await cluster.pass(1);
  expect([a.replica.gate.isDeciding, a.isElected()]).toEqual([false, false]);

  await cluster.pass(2999);
  expect([term.aborted, b.isElected(), holders(cluster)]).toEqual([true, false, ['a', 'b']]);
  await cluster.until(b.isElected);
  // The peer finds out at its own next renewal.
  expect(sinceRenewal()).toBeLessThanOrEqual(17_100);
  expect(holders(cluster)).toEqual(['b']);

  a.link.isCut = false;
  await cluster.until(() => a.replica.gate.isDeciding);
  await cluster.pass(30_000);
  expect([a.isElected(), b.isElected(), serving(b)]).toEqual([false, true, ['b', 'a']]);
});

test('a leader that leaves is replaced at once', async () => {
  const cluster = memoryCluster();
  const [a, b] = [await cluster.start('a'), await cluster.start('b')];
  await a.replica.stop();
  expect(await cluster.until(b.isElected)).toBe(0);
  expect(holders(cluster)).toEqual(['b']);
});

test('a leader that was frozen knows before any timer fires that it has lost, and writes only its Lease', async () => {
  const cluster = memoryCluster();
  const [a, b] = [await cluster.start('a'), await cluster.start('b')];
  const thaw = a.freeze();
  await cluster.until(b.isElected);
  await cluster.enforce(requiringOwner('p'));
  const { term } = a.replica.elections.webhook;
  expect([term.aborted, a.isElected()]).toEqual([false, false]);

  const writesBefore = cluster.server.writes.length;
  thaw();
  await cluster.until(() => a.replica.gate.isDeciding);
  expect(a.replica.loader.active.policies).toHaveLength(1);
  await cluster.pass(5000);
  const written = cluster.server.writes.slice(writesBefore).filter(({ by }) => by === 'a');
  expect(new Set(written.map(({ name }) => name))).toEqual(new Set([a.replica.membership.own.name]));
});

test('a replica whose watches are slow declares no peer dead', async () => {
  const cluster = memoryCluster();
  const [a, b] = [await cluster.start('a'), await cluster.start('b')];
  b.pauseWatches();
  await cluster.pass(60_000);
  expect([serving(b).sort(), b.isElected(), a.isElected()]).toEqual([['a', 'b'], false, true]);
  expect(holders(cluster)).toEqual(['a', 'b']);
});

test('after an outage of the API server, every replica decides again and one is elected', async () => {
  const cluster = memoryCluster();
  const both = [await cluster.start('a'), await cluster.start('b')];
  for (const { link } of both) link.isCut = true;
  await cluster.pass(60_000);
  expect(both.map(({ replica }) => replica.gate.isDeciding)).toEqual([false, false]);
  for (const { link } of both) link.isCut = false;
  expect(await cluster.until(() => both.every(({ replica }) => replica.gate.isDeciding))).toBeLessThan(1000);
  await cluster.pass(10_000);
  expect(both.filter(({ isElected }) => isElected())).toHaveLength(1);
});

test('a Lease that somebody deletes is made again at once', async () => {
  const cluster = memoryCluster();
  const a = await cluster.start('a');
  cluster.server.remove(LEASES, NAMESPACE, a.replica.membership.own.name);
  expect(await cluster.until(() => holders(cluster).length === 1)).toBe(0);
  await cluster.until(a.isElected);
});

test('a replica whose report is refused keeps its Lease and goes on deciding', async () => {
  const cluster = memoryCluster();
  const a = await cluster.start('a');
  cluster.server.admit = ({ kind, object }) => {
    if (kind === 'Lease' && !object.metadata.annotations['tallygate.dev/report'].includes('"generations":{}'))
      throw refusal(422);
  };
  cluster.apply(requiringOwner('p'));
  await cluster.pass(30_000);
  expect([a.replica.gate.isDeciding, cluster.enforcedOf('p').reason]).toEqual([true, 'ReplicaBehind']);
});

test('a restore of etcd is noticed at the next renewal, and what it undid goes out of force', async () => {
  const cluster = memoryCluster();
  const a = await cluster.start('a');
  await cluster.enforce(requiringOwner('kept'));
  const restore = cluster.server.backUp();
  await cluster.enforce(requiringOwner('lost'));
  await cluster.pass(20_000);

  restore();
  const inForce = () => a.replica.loader.active.policies.map(({ name }) => name);
  expect(await cluster.until(() => inForce().length === 1)).toBeLessThanOrEqual(2100);
  expect(a.logs).toContainEqual(
    expect.objectContaining({ evidence: 'its Lease went back to an older version' }),
  );
  await cluster.enforce(requiringOwner('new'));
  expect(inForce().sort()).toEqual(['kept', 'new']);
});
