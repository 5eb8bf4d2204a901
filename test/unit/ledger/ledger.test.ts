import { describe, expect, test } from '@jest/globals';
import { Engine } from '../../../src/engine/engine.js';
import { InventoryView } from '../../../src/engine/inventory-view.js';
import { Inventory } from '../../../src/inventory/inventory.js';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { Ledger } from '../../../src/ledger/ledger.js';
import { WriteHorizon } from '../../../src/ledger/write-horizon.js';
import { sleep } from '../../../src/util/clock.js';
import { policySet, requestFor } from '../../support/policies.js';
import { Timeline } from '../../support/timeline.js';
import { make, policyOf, said } from '../engine/helpers.js';

/** One replica, whose watches show only what a test puts into `sinks`. */
function replica(documents = [policyOf('{limit: {max: 1000}}')], options = {}) {
  const { clock = new Timeline() } = options;
  const policies = policySet(documents);
  const sinks = {};
  const stale = new Set();
  const inventory = new Inventory(({ kind: { kind } }, _, sink) => {
    sinks[kind] = sink;
    return { isStale: () => stale.has(kind), whyNotReady: () => undefined };
  });
  inventory.require(policies.requirements('admission'));
  for (const sink of Object.values(sinks)) Array.from(sink.endList());
  let counter = 0;
  const store = { read: async () => undefined, write: async () => BigInt(++counter) };
  const ledger = new Ledger({
    store,
    clock,
    watches: inventory,
    view: new InventoryView(inventory),
    mayGrant: () => false,
    readVersion: async () => 0n,
    horizon: () => clock.monotonic(),
    newId: () => `${++counter}`,
    ...options,
  });
  const engine = new Engine({
    policies: () => policies,
    catalog: () => builtinCatalog,
    inventory,
    clock,
    ledger,
  });
  const admit = async (name) => said(await engine.validate(requestFor(pod(name)), { timeoutMs: 1000 }));
  return { clock, ledger, engine, sinks, stale, admit };
}

const pod = (name, resourceVersion = undefined) =>
  make('Pod', `a/${name}`, { metadata: { uid: name, resourceVersion } });

test('a request waits for the floor, and is refused for now if the watch never gets there', async () => {
  const { clock, ledger, sinks, admit } = replica();
  ledger.observe({ version: 1n, floors: { Pod: 7n }, holds: [] });
  const first = admit('first');
  await clock.runFor(1000);
  expect(await first).toEqual(["unavailable: this replica's watch of Pod is behind"]);

  const second = admit('second');
  await clock.runFor(999);
  sinks.Pod.advance(7n);
  ledger.wake();
  expect(await second).toEqual([]);
});

test("one policy's stale watch holds up no other policy", async () => {
  const onServices = policyOf(
    '{limit: {of: {kinds: [Service]}, max: 1}}',
    '{failurePolicy: Ignore}',
    'other',
  );
  const { clock, ledger, stale, admit } = replica([policyOf('{limit: {max: 1}}'), onServices]);
  ledger.observe({ version: 1n, floors: { Service: 7n }, holds: [] });
  stale.add('Service');
  const answer = admit('a');
  await clock.runFor(1000);
  expect([await answer, ledger.outstanding]).toEqual([['unavailable: the watch of Service is stale'], 1]);
});

test.each([
  [
    'fails',
    () => Promise.reject(new Error('forbidden')),
    "unavailable: the ledger can't be written: forbidden",
  ],
  ['hangs', () => new Promise(() => undefined), 'unavailable: the ledger did not answer in time'],
])('a ledger that %s admits nothing', async (_, write, line) => {
  const { clock, admit } = replica(undefined, { store: { write } });
  const answer = admit('a');
  await clock.runFor(1000);
  expect(await answer).toEqual([line]);
});

describe('a failure is blamed on the rules that it concerns', () => {
  const exact = policyOf('{limit: {max: 9}}', '{failurePolicy: Ignore}', 'exact');
  const local = (max) => policyOf({ limit: { per: ['namespace'], max } }, '{consistency: Local}', 'local');
  async function blamed({ clock, engine }, name) {
    const answer = engine.validate(requestFor(pod(name)), { timeoutMs: 1000 });
    await clock.runFor(1000);
    const { errors, violations } = await answer;
    return [errors, violations].map((list) => list.map(({ policy }) => policy));
  }

  test('the Exact ones if the store fails, and the Local ones still count', async () => {
    const one = replica([exact, local(1)], { store: { write: () => Promise.reject(new Error('no')) } });
    expect(await blamed(one, 'a')).toEqual([['exact'], []]);
    expect(await blamed(one, 'b')).toEqual([[], ['local']]);
  });

  test('the Local ones if it is their hold that has no room', async () => {
    const more = policyOf('{limit: {per: [object.metadata.name], max: 9}}', '{consistency: Local}', 'more');
    const one = replica([exact, local(9), more], { caps: { perNamespace: 60, total: 1000 } });
    expect(await blamed(one, 'a')).toEqual([['local', 'more'], []]);
  });
});

test('a hold that the watch has shown makes room at once when the cap is reached', async () => {
  const { sinks, admit } = replica(undefined, { caps: { perNamespace: 60, total: 1000 } });
  expect(await admit('a')).toEqual([]);
  expect(await admit('b')).toEqual([
    'unavailable: too many writes in this namespace are still being admitted',
  ]);
  sinks.Pod.upsert(pod('a', '5'));
  sinks.Pod.advance(5n);
  expect(await admit('b')).toEqual([]);
});

test('the holds of hundreds of refused writes all go after 35 s, and not before', async () => {
  const { clock, ledger, admit } = replica();
  await Promise.all(Array.from({ length: 300 }, (_, at) => admit(`p${at}`)));
  const outstandingAfter = async (milliseconds) => {
    await clock.runFor(milliseconds);
    ledger.collectGarbage();
    await clock.runFor(0);
    return ledger.outstanding;
  };
  expect([await outstandingAfter(0), await outstandingAfter(34_999), await outstandingAfter(1)]).toEqual([
    300, 300, 0,
  ]);
});

test('a replica that always has requests waiting leaves its peer a turn to write', async () => {
  const clock = new Timeline();
  let stored = { version: 0n, floors: {}, holds: [] };
  const store = {
    read: () => sleep(clock, 2).then(() => stored),
    async write(contents, version) {
      await sleep(clock, 5);
      if (version !== stored.version) return 'conflict';
      stored = { ...contents, version: version + 1n };
      return stored.version;
    },
  };
  let ids = 0;
  const [busy, peer] = [1, 2].map(() =>
    replica([policyOf('{limit: {max: 10000}}')], { clock, store, newId: () => `${++ids}` }),
  );
  for (let at = 0; at < 1200; at += 3) clock.after(at, () => busy.admit(`busy-${at}`));
  await clock.runFor(51);
  const answer = peer.admit('peer');
  await clock.runFor(1000);
  expect(await answer).toEqual([]);
});

describe('a floor that the watch does not reach', () => {
  async function stuckAt(newest, { revision = 100n, isBusy = false } = {}) {
    const asked = [];
    const written = [];
    const kindVersions = {
      revision: async () => (asked.push('revision'), revision),
      newest: async () => (asked.push('list'), newest),
    };
    const store = { write: async ({ floors }) => (written.push(floors.Pod), 51n) };
    const { clock, ledger, sinks } = replica(undefined, { kindVersions, store });
    ledger.observe({ version: 50n, floors: { Pod: 40n }, holds: [] });
    for (let second = 1n; second <= 6n; second++) {
      sinks.Pod.advance(isBusy ? second : 7n);
      ledger.collectGarbage();
      await clock.runFor(1000);
    }
    return { asked, written };
  }

  test('is lowered to the newest object that exists', async () => {
    expect(await stuckAt(7n)).toEqual({ asked: ['list'], written: [7n] });
  });

  test('stays if an object has reached it', async () => {
    expect(await stuckAt(40n)).toEqual({ asked: ['list'], written: [] });
  });

  test('costs a busy watch no list, unless etcd has never been that far', async () => {
    expect(await stuckAt(7n, { isBusy: true })).toEqual({ asked: ['revision'], written: [] });
    expect(await stuckAt(7n, { isBusy: true, revision: 9n })).toEqual({
      asked: ['revision', 'list'],
      written: [7n],
    });
  });
});

test('a write that was under way when etcd was restored is decided again', async () => {
  const clock = new Timeline();
  const written = [];
  const store = {
    read: async () => undefined,
    write: ({ floors }, version) => sleep(clock, 10).then(() => (written.push([version, floors]), 3n)),
  };
  const { ledger, sinks, admit } = replica(undefined, { clock, store });
  sinks.Pod.advance(90n);
  ledger.observe({ version: 91n, floors: { Pod: 90n }, holds: [] });
  const answer = admit('a');
  await clock.runFor(5);
  ledger.reset();
  sinks.Pod.advance(2n);
  await clock.runFor(100);
  expect(await answer).toEqual([]);
  expect(written).toEqual([
    [91n, { Pod: 90n }],
    [0n, {}],
  ]);
});

test.each([
  ['works', 0, 36],
  ['stalls for 40 s', 40, 45],
  ['stalls for 2 minutes', 120, 125],
])('while etcd %s, an unconfirmed hold stays until a later write has settled', async (_, stall, freedAt) => {
  const clock = new Timeline();
  let renewedAt = 0;
  const horizon = new WriteHorizon(() => renewedAt, clock);
  const { ledger, admit } = replica(undefined, { clock, horizon: () => horizon.read() });
  await admit('a');
  let second = 0;
  for (; ledger.outstanding > 0 && second < 200; second++) {
    if (second >= stall && second % 2 === 0) renewedAt = clock.monotonic();
    ledger.collectGarbage();
    await clock.runFor(1000);
  }
  expect(second - 1).toBe(freedAt);
});
