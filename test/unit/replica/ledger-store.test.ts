import { describe, expect, test } from '@jest/globals';
import { GATE_LEDGERS } from '../../../src/kube/resources.js';
import { makeHold } from '../../../src/ledger/hold.js';
import { Replica } from '../../../src/replica/replica.js';
import { times } from '../../support/admissions.js';
import { gatePolicy, requestFor } from '../../support/policies.js';
import { steppedClock } from '../../support/stepped-clock.js';
import { refusal } from './memory-api-server.js';
import { memoryCluster, NAMESPACE } from './memory-cluster.js';

const EMPTY = { floors: {}, holds: [] };

/** Two replicas that allow two ConfigMaps in a namespace. None that they admit is ever stored. */
async function start() {
  const cluster = memoryCluster();
  const [a, b] = [await cluster.start('a'), await cluster.start('b')];
  await cluster.enforce(
    gatePolicy('p', '{match: {kinds: [ConfigMap]}, rules: [{name: r, limit: {max: 2}}]}'),
  );
  const results = [];
  for (const { replica } of [a, b]) replica.ledgerStore.written.subscribe((result) => results.push(result));
  let serial = 0;
  /** Sends one CREATE to each of these replicas at once. */
  async function create(...replicas) {
    let verdicts;
    void Promise.all(
      replicas.map(({ replica }) => {
        const metadata = { namespace: 'shop', name: `c${++serial}`, uid: `u${serial}` };
        return replica.engine.validate(requestFor({ apiVersion: 'v1', kind: 'ConfigMap', metadata }));
      }),
    ).then((all) => (verdicts = all));
    await cluster.until(() => verdicts);
    return verdicts.map(({ violations, errors }) =>
      errors.length ? 'error' : violations.length ? 'full' : 'admitted',
    );
  }
  const stored = () => cluster.server.get(GATE_LEDGERS, NAMESPACE, 'tallygate');
  const held = () => stored().spec.holds.split('\n').filter(Boolean).length;
  return { ...cluster, a, b, results, create, stored, held };
}

test('of two replicas that race for the last place, one loses the write and then refuses', async () => {
  const { a, b, create, results, held } = await start();
  expect(await create(a)).toEqual(['admitted']);
  expect((await create(a, b)).sort()).toEqual(['admitted', 'full']);
  expect([results.sort(), held()]).toEqual([['conflict', 'ok', 'ok'], 2]);
});

test('a replica whose watch shows nothing of the ledger learns of its holds from the conflict', async () => {
  const { a, b, create, results } = await start();
  b.pauseWatches();
  expect([await create(a), await create(a), await create(b)].flat()).toEqual([
    'admitted',
    'admitted',
    'full',
  ]);
  expect(results).toEqual(['ok', 'ok', 'conflict']);
});

test('a ledger that is deleted is made again with its holds', async () => {
  const { server, a, b, create, held } = await start();
  await create(a);
  server.remove(GATE_LEDGERS, NAMESPACE, 'tallygate');
  expect([await create(b), held(), await create(a)].flat()).toEqual(['admitted', 2, 'full']);
});

test("a ledger from another cluster's backup counts for nothing, and is written over", async () => {
  const { server, pass, a, create, stored, held } = await start();
  await create(a);
  await create(a);
  const backup = stored();
  server.remove(GATE_LEDGERS, NAMESPACE, 'tallygate');
  // No watch here would ever reach that floor.
  server.put(GATE_LEDGERS, { ...backup, spec: { ...backup.spec, floors: { ConfigMap: '900000000' } } });
  await pass();
  expect([await create(a), held()].flat()).toEqual(['admitted', 1]);
  expect(stored().spec.uid).toBe(stored().metadata.uid);
});

test('a ledger in a newer format is neither read nor written over', async () => {
  const { server, a, create, stored } = await start();
  await create(a);
  server.put(GATE_LEDGERS, { ...stored(), spec: { format: 3 } });
  await expect(a.replica.ledgerStore.read()).rejects.toThrow('newer Tallygate');
  expect([await create(a), stored().spec]).toEqual([['error'], { format: 3 }]);
});

test('a ledger that cannot be written admits nothing, and each try is counted', async () => {
  const { server, a, create, results } = await start();
  server.admit = ({ kind }) => {
    if (kind === 'GateLedger') throw refusal(500);
  };
  expect([await create(a), results]).toEqual([['error'], ['error', 'error', 'error']]);
});

test('the holds of writes that were never stored run out', async () => {
  const { a, b, create, pass, until, held } = await start();
  await create(a);
  await create(b);
  await pass(30_000);
  expect(await create(a)).toEqual(['full']);
  await until(() => held() === 0);
  expect(await create(a)).toEqual(['admitted']);
});

test('a ledger that goes back to an older version tells of a restore', async () => {
  const { server, a } = await start();
  const store = a.replica.ledgerStore;
  const first = await store.write(EMPTY, 0n);
  const restore = server.backUp();
  await store.write(EMPTY, first);
  restore();
  expect((await store.read()).version).toBe(first);
  expect(a.logs).toContainEqual(
    expect.objectContaining({ evidence: 'the ledger went back to an older version' }),
  );
});

describe('a large hold', () => {
  const write = {
    kind: 'ConfigMap',
    namespace: 'shop',
    name: 'big',
    uid: 'u',
    after: 0n,
    namespaceVersion: 0n,
  };
  const hold = makeHold(
    'h',
    write,
    times(200, (index) => ({ counter: 'c', slot: `${index}`, value: 'shop' })),
  );
  const apart = (server) =>
    server
      .list(GATE_LEDGERS)
      .map(({ metadata }) => metadata.name)
      .filter((name) => name !== 'tallygate');

  test('is stored once, apart, is read by a peer, and is deleted with its line', async () => {
    const { server, a, b, stored, until } = await start();
    const store = a.replica.ledgerStore;
    await store.write({ ...EMPTY, holds: [hold] }, await store.write({ ...EMPTY, holds: [hold] }, 0n));
    expect(stored().spec).toMatchObject({ format: 2, holds: `+hold ${apart(server)}` });
    const { holds, version } = await b.replica.ledgerStore.read();
    expect(holds).toEqual([hold]);
    await b.replica.ledgerStore.write(EMPTY, version);
    await until(() => apart(server).length === 0, 1000);
    expect(stored().spec.format).toBe(1);
  });

  test('goes into the ledger itself if it cannot be stored apart', async () => {
    const { server, a, stored } = await start();
    server.admit = ({ name }) => {
      if (name.startsWith('tallygate-hold-')) throw refusal(403);
    };
    await a.replica.ledgerStore.write({ ...EMPTY, holds: [hold] }, 0n);
    expect(stored().spec).toMatchObject({ format: 1, holds: hold.line });
  });

  test('that a lost write left behind is swept, and no other GateLedger is', async () => {
    const { server, a, create, until } = await start();
    await create(a);
    server.put(GATE_LEDGERS, { metadata: { namespace: NAMESPACE, name: 'tallygate-hold-notes' }, spec: {} });
    expect(await a.replica.ledgerStore.write({ ...EMPTY, holds: [hold] }, 1n)).toBe('conflict');
    expect(apart(server)).toHaveLength(2);
    expect(await until(() => apart(server).length === 1, 300_000)).toBeGreaterThan(120_000);
    expect(apart(server)).toEqual(['tallygate-hold-notes']);
  });
});

test('a replica that is stopped before it has started leaves no timer to keep the process alive', async () => {
  const cluster = memoryCluster();
  const clock = steppedClock();
  const replica = new Replica({ ...cluster.processOf('a').installation, clock }, 'a', 'all');
  await replica.stop();
  replica.start();
  await cluster.pass();
  expect(clock.pendingTimers()).toBe(0);
});
