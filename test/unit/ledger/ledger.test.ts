import { expect, test } from '@jest/globals';
import { Engine } from '../../../src/engine/engine.js';
import { Inventory } from '../../../src/inventory/inventory.js';
import { Ledger } from '../../../src/ledger/ledger.js';
import { builtinCatalog } from '../../../src/model/builtins.js';
import { sleep } from '../../../src/model/clock.js';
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
    return { isStale: () => stale.has(kind), obstacle: () => undefined };
  });
  inventory.require(policies.demands('admission'));
  for (const sink of Object.values(sinks)) Array.from(sink.endList());
  let counter = 0;
  const store = { read: async () => undefined, write: async () => BigInt(++counter) };
  const ledger = new Ledger({
    store,
    clock,
    watches: inventory,
    readVersion: async () => 0n,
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
  return { clock, ledger, sinks, stale, admit };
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
    ledger.tidy();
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
