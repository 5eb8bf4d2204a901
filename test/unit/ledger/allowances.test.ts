import { describe, expect, test } from '@jest/globals';
import { parseRequest } from '../../../src/k8s/review.js';
import { gateException, gatePolicy, policySet } from '../../support/policies.js';
import { tally, times } from '../../support/admissions.js';
import { World } from './simulation/world.js';

const PROJECT = 'namespaceObject.metadata.labels.project';

const generationOf = (max, spec = {}, more = []) => ({
  policies: policySet([
    gatePolicy('p', {
      match: { kinds: ['Pod'] },
      rules: [{ name: 'r', limit: { per: [PROJECT], max } }, ...more],
      ...spec,
    }),
    gateException('vip', { policies: [{ name: 'p' }], match: { names: ['vip-*'] } }),
  ]),
});

/** Real replicas, with allowances of the usual size, in a world where only what a test does goes wrong. */
async function start({ count = 2, generation = generationOf(100), defect = {} } = {}) {
  const seen = new Map();
  const world = new World({ generations: [generation] }, 1, seen, defect);
  Object.assign(world, { isCalm: true, sizing: undefined, caps: undefined });
  await world.start(count);
  const { cluster, timeline, replicas } = world;
  const home = world.addNamespace('p');
  await timeline.runFor(50);
  const pod = (name = world.newId(), namespace = home, labels = {}) => ({
    ...{ apiVersion: 'v1', kind: 'Pod', spec: {} },
    metadata: { namespace, name, uid: world.newId(), labels },
  });
  /** Resolves once time has passed. `store` says what the API server does with an admitted pod. */
  async function send(replica, object = pod(), store = () => cluster.store(object)) {
    const { allowed, errors } = await replica.engine.validate(parseRequest({ operation: 'CREATE', object }));
    if (allowed) store(object);
    return allowed ? 'admitted' : (errors[0]?.message ?? 'denied');
  }
  async function outcome(promise) {
    let result;
    void promise.then((given) => (result = given));
    for (await timeline.runFor(0); result === undefined;) await timeline.runFor(5);
    return result;
  }
  const create = (...request) => outcome(send(...request));
  const burst = async (size, to = replicas) =>
    tally(await outcome(Promise.all(times(size, (at) => send(to[at % to.length])))));
  async function oneByOne(size, replica, store = undefined) {
    const outcomes = [];
    for (let left = size; left > 0; left--) outcomes.push(await create(replica, pod(), store));
    return tally(outcomes);
  }
  async function warmUp() {
    for (const replica of replicas) await create(replica);
    await timeline.runFor(50);
    expect(replicas.map(({ ledger }) => ledger.allowances)).toEqual(replicas.map(() => 1));
  }
  const pods = () => cluster.all('Pod').length;
  const writes = () => seen.get('write') ?? 0;
  const [a, b] = replicas;
  return {
    world,
    cluster,
    pass: timeline.runFor.bind(timeline),
    a,
    b,
    pod,
    send,
    create,
    burst,
    oneByOne,
    warmUp,
    pods,
    writes,
  };
}

const SET_ASIDE =
  'the room that is left is set aside for a replica that does not answer; it is freed within a minute';
const never = () => undefined;

test('far from the maximum, a write of the ledger serves many pods', async () => {
  const { a, create, pass, writes } = await start({ generation: generationOf(100_000) });
  for (let left = 1000; left > 0; left--) {
    expect(await create(a)).toBe('admitted');
    await pass(10);
  }
  expect(writes()).toBeLessThan(30);
});

test('a burst admits exactly the maximum, and denies the rest', async () => {
  const { warmUp, burst, pods } = await start({ count: 3 });
  await warmUp();
  expect([await burst(300), pods()]).toEqual([{ admitted: 97, denied: 203 }, 100]);
});

test("one replica gets all the room, its idle peers' allowances included", async () => {
  const { a, warmUp, oneByOne } = await start({ count: 3 });
  await warmUp();
  expect(await oneByOne(100, a)).toEqual({ admitted: 97, denied: 3 });
});

test('idle allowances are returned, and leave the ledger in format 1', async () => {
  const { cluster, warmUp, pass } = await start();
  await warmUp();
  expect(cluster.ledger.format).toBe(2);
  await pass(14_000);
  expect(cluster.ledger).toMatchObject({ format: 1, grants: [], holds: [] });
});

test.each([
  ['a fail-open rule', generationOf(100, { failurePolicy: 'Ignore' })],
  ['a rule that warns', generationOf(100, { action: 'Warn' })],
  ['a small maximum', generationOf(10)],
  [
    'a write that also claims a key',
    generationOf(100, {}, [{ name: 'u', unique: { keys: ['object.metadata.name'] } }]),
  ],
  [
    'a write that also adds to a small group',
    generationOf(100, {}, [{ name: 's', limit: { per: ['namespace'], max: 10 } }]),
  ],
])('%s gets no allowance', async (_, generation) => {
  const { a, oneByOne, cluster, writes } = await start({ generation });
  expect([await oneByOne(3, a), cluster.ledger.grants, writes()]).toEqual([{ admitted: 3 }, [], 3]);
});

test('a maximum that differs between the requests of a group gets none, and each holds', async () => {
  const { a, pod, create, cluster } = await start({
    generation: generationOf('{{ object.metadata.labels.max }}'),
  });
  const under = (max) => create(a, pod(undefined, undefined, { max }));
  expect([await under('1000'), await under('1000'), await under('500'), await under('3')]).toEqual([
    ...['admitted', 'admitted', 'admitted', 'denied'],
  ]);
  expect(cluster.ledger.grants).toEqual([]);
});

test('a lowered maximum holds at once, although allowances were granted under the old one', async () => {
  const { a, b, warmUp, burst } = await start();
  await warmUp();
  for (const replica of [a, b]) replica.load(generationOf(6));
  expect(await burst(20)).toEqual({ admitted: 4, denied: 16 });
});

test('a namespace that moves into the group leaves the allowances no room', async () => {
  const { world, cluster, pod, pass, warmUp, burst } = await start();
  const name = world.addNamespace('q');
  for (let left = 93; left > 0; left--) cluster.store(pod(undefined, name));
  await pass(500);
  await warmUp();
  const moved = cluster.of('Namespace').objects.get(name);
  cluster.store({ ...moved, metadata: { ...moved.metadata, labels: { project: 'p' } } });
  await pass(50);
  expect(await burst(10)).toEqual({ admitted: 5, denied: 5 });
});

test("excepted writes that fill a group recall its peers' allowances", async () => {
  const { a, b, pod, create, warmUp, oneByOne } = await start();
  await warmUp();
  b.watches.forEach((watch) => watch.stall(3000));
  for (let at = 0; at < 98; at++) expect(await create(a, pod(`vip-${at}`))).toBe('admitted');
  expect(await oneByOne(1, b)).toEqual({ denied: 1 });
});

test('making again what a lagging index still shows is debited in full', async () => {
  const { a, cluster, pod, send, create, pass } = await start();
  const web = times(20, (at) => pod(`web-${at}`));
  for (const one of web) cluster.store(one);
  await pass(200);
  await create(a);
  const [{ amount }] = cluster.ledger.grants[0].allowances.values();
  a.watches.forEach((watch) => watch.stall(3000));
  a.distance = 1000;
  for (const one of web) cluster.store(one, true);
  let admitted = 0n;
  for (const { metadata } of web) void send(a, pod(metadata.name), () => (admitted += 1_000_000_000n));
  await pass(100);
  expect(admitted).toBe(amount);
});

test('while the outcome of a return is unknown, nothing is spent from the old grant', async () => {
  const { world, a, b, warmUp, oneByOne, send, pass, pods } = await start();
  await warmUp();
  // The owner's return is stored, and it hears nothing more.
  const { writeLedger } = world;
  world.writeLedger = (contents, version) => {
    const isReturn = contents.marks.size > 0 && contents.grants.length === 0;
    if (isReturn) Object.assign(a, { distance: 3000 });
    return writeLedger.call(world, contents, version);
  };
  a.watches.forEach((watch) => watch.stall(4000));
  expect(await oneByOne(98, b)).toEqual({ admitted: 98 });
  void send(a);
  await pass(15_000);
  expect(pods()).toBe(100);
});

describe('after its owner is killed', () => {
  async function killed(defect = {}) {
    const scene = await start({ defect });
    const { world, cluster, a, warmUp, oneByOne } = scene;
    await warmUp();
    // Admitted from the allowance, recorded nowhere, and stored at the last moment.
    await oneByOne(5, a, (object) => world.timeline.after(34_000, () => cluster.store(object)));
    a.kill();
    return scene;
  }

  test('its allowance is refused for now, and never denied, until it is reclaimed', async () => {
    const { b, oneByOne, pass, pods } = await killed();
    // Beside two pods, the allowance is half of the room below half of the maximum: 24.
    expect(await oneByOne(90, b)).toEqual({ admitted: 74, [SET_ASIDE]: 16 });
    await pass(40_000);
    expect([await oneByOne(20, b), pods()]).toEqual([{ admitted: 19, denied: 1 }, 100]);
  });

  test('a peer whose watch lags waits for the floor, which a quiet kind reaches', async () => {
    const { b, oneByOne, pass, pods, cluster } = await killed();
    await pass(33_000);
    b.watches.forEach((watch) => watch.stall(9900));
    await pass(9000);
    expect(cluster.ledger.grants).toEqual([]);
    expect([await oneByOne(100, b), pods()]).toEqual([{ admitted: 93, denied: 7 }, 100]);
  });

  test('it overshoots if the grant is reclaimed too soon', async () => {
    const { b, oneByOne, pass, pods } = await killed({
      options: (replica) => ({ horizon: () => replica.clock.monotonic() + 20_000 }),
    });
    await pass(22_000);
    await oneByOne(100, b);
    await pass(20_000);
    expect(pods()).toBe(105);
  });
});

test.each([
  [['monotonic'], 100],
  [['wall'], 100],
  [['monotonic', 'wall'], 101],
])('an owner that wakes with %j standing still leaves %i pods', async (clocks, total) => {
  const { a, b, warmUp, oneByOne, send, pass, pods } = await start();
  await warmUp();
  a.suspend(60_000, clocks);
  const wakesAt = a.pausedUntil;
  await pass(45_000);
  await oneByOne(100, b);
  // The request is read before anything that its watches have kept for it.
  await pass(wakesAt - 1 - a.world.timeline.now());
  void send(a);
  await pass(15_000);
  expect(pods()).toBe(total);
});

test('holds that only its owner knows never keep an allowance from being returned', async () => {
  const { world, a, cluster, oneByOne, pass } = await start({ generation: generationOf(100_000) });
  world.replicas[0].ledger.accounts.caps = { perNamespace: 2000, total: 2000 };
  await oneByOne(1, a);
  const outcomes = await oneByOne(200, a, never);
  expect(Object.keys(outcomes)).toEqual(['admitted', 'too many writes are still being admitted']);
  await pass(14_000);
  expect([cluster.ledger.grants, cluster.ledger.holds.length]).toEqual([[], outcomes.admitted]);
});

test('any replica of the first release recalls everything, and the two stay exact', async () => {
  const { world, cluster, warmUp, burst, pass } = await start({ count: 3 });
  await warmUp();
  await pass(14_000);
  await world.replace(2, true);
  await pass(200);
  expect([await burst(300, world.replicas), cluster.ledger.format]).toEqual([
    { admitted: 97, denied: 203 },
    1,
  ]);
});

test('a namespace whose admitted writes are not stored ties up a fifth of a shared group', async () => {
  const { world, a, b, pod, create, oneByOne, pass } = await start();
  await oneByOne(1, a, never);
  await pass(8000);
  expect(await oneByOne(100, a, never)).toEqual({
    admitted: 19,
    'earlier writes in this namespace were admitted but not stored, and hold its part of this limit for up to 35 s': 81,
  });
  expect(await create(b, pod(undefined, world.addNamespace('p')))).toBe('admitted');
});

test('a slow replica among busy ones asks for turns, and loses no request', async () => {
  const { world, send, pass } = await start({
    count: 3,
    generation: generationOf(100_000, { failurePolicy: 'Ignore' }),
  });
  const [slow, ...fast] = world.replicas;
  slow.distance = 50;
  const answers = [];
  for (let at = 0; at < 6000; at += 5) {
    const replica = at % 200 === 0 ? slow : fast[(at / 5) % 2];
    const sentAt = world.timeline.now();
    void send(replica).then(() => answers.push(world.timeline.now() - sentAt));
    await pass(5);
  }
  await pass(3000);
  expect(answers).toHaveLength(1200);
  expect(Math.max(...answers)).toBeLessThan(1500);
});
