import { afterEach, describe, expect, test } from '@jest/globals';
import { discover } from '../../../src/kube/discovery.js';
import { NODES } from '../../../src/kube/resources.js';
import { listPages } from '../../../src/kube/watch/list-pages.js';
import { Reflector } from '../../../src/kube/watch/reflector.js';
import { systemClock } from '../../../src/util/clock.js';
import { silentLogger } from '../../../src/util/logger.js';
import { eventually } from '../../support/eventually.js';
import { startFakeApiServer } from '../../support/network/fake-api-server.js';
import { recordingSink } from '../../support/recording-sink.js';
import { steppedClock } from '../../support/stepped-clock.js';

const running = [];
afterEach(() => Promise.all(running.splice(0).map((thing) => thing.stop())));

async function serve(handle, clock?) {
  const server = await startFakeApiServer(handle, clock);
  running.push(server);
  return server;
}

const node = (name, version) => ({ metadata: { name, resourceVersion: String(version) } });
const list = (version, ...items) => ({ metadata: { resourceVersion: String(version) }, items });
const event = (type, object) => `${JSON.stringify({ type, object })}\n`;

describe('ApiClient', () => {
  const dropSecond = (call) =>
    call.number === 2 ? call.request.socket.destroy() : call.json(200, node('a', 1));

  test('repeats a GET that met a dead keep-alive socket', async () => {
    const { client, calls } = await serve(dropSecond);
    await client.get(NODES, '', 'a');
    expect(await client.get(NODES, '', 'a')).toEqual(node('a', 1));
    expect(calls).toHaveLength(3);
  });

  test('never repeats a write, which may have been stored', async () => {
    const { client, calls } = await serve(dropSecond);
    await client.get(NODES, '', 'a');
    await expect(client.replace(NODES, node('a', 1))).rejects.toMatchObject({ status: 0, reason: 'Network' });
    expect(calls).toHaveLength(2);
  });

  test.each([
    ['a body that stalls', ({ response }) => response.write('{'), { status: 0, reason: 'Timeout' }, 500],
    [
      'a body cut short',
      ({ response }) => response.write('{', () => response.destroy()),
      { reason: 'Network' },
    ],
    ['a page of HTML', ({ response }) => response.end('<html>'), { status: 0, reason: 'Malformed' }],
    [
      'throttling in plain text',
      ({ response }) => response.writeHead(429, { 'retry-after': '300' }).end('Too many requests\n'),
      { status: 429, retryAfterSeconds: 300, message: 'Too many requests' },
    ],
    [
      'a redirect',
      ({ response }) => response.writeHead(302, { location: '/login' }).end(),
      { status: 302, message: 'redirected to /login, which is not followed' },
    ],
  ])('reports %s', async (...[, handle, expected, timeoutMs = 60_000]) => {
    const { client } = await serve(handle);
    await expect(client.get(NODES, '', 'a', { timeoutMs })).rejects.toMatchObject(expected);
  });

  test('a signal ends its own call, and close all of them', async () => {
    const { client, calls } = await serve(() => undefined);
    const controller = new AbortController();
    const reasonOf = (signal?) =>
      client.get(NODES, '', 'a', { signal, timeoutMs: 60_000 }).catch((e) => e.reason);
    const first = reasonOf(controller.signal);
    const second = reasonOf();
    await eventually(() => calls.length === 2);
    controller.abort();
    expect(await first).toBe('Aborted');
    client.close();
    expect([await second, await reasonOf()]).toEqual(['Aborted', 'Aborted']);
  });
});

describe('a call that is told to come back', () => {
  const refuse = (call, status, seconds = '0') =>
    call.json(status, {}, seconds ? { 'retry-after': seconds } : {});
  const reads = {
    get: [(client) => client.get(NODES, '', 'a'), node('a', 1)],
    list: [(client) => listPages(client, NODES).next(), list(5)],
    discovery: [discover, { kind: 'APIGroupDiscoveryList' }],
  };

  test.each(Object.keys(reads))('does so in a %s, after a reset, a 429 and a 503', async (name) => {
    const [read, answer] = reads[name];
    const faults = [
      (call) => call.request.socket.destroy(),
      (call) => refuse(call, 429),
      (call) => refuse(call, 503),
    ];
    const { client, calls } = await serve((call) =>
      (faults[call.number - 1] ?? (() => call.json(200, answer)))(call),
    );
    await read(client);
    expect(calls).toHaveLength(name === 'discovery' ? 5 : 4);
  });

  test.each([
    ['a read, ten times', 429, '0', reads.list[0], 11],
    [
      'a repeatable write',
      503,
      '0',
      (client) => client.replace(NODES, node('a', 1), { repeatable: true }),
      11,
    ],
    ['no other write', 504, '0', (client) => client.replace(NODES, node('a', 1)), 1],
    ['no watch', 429, '0', (client) => client.stream('/', { query: { watch: true } }).next(), 1],
    ['no 5xx without Retry-After', 503, '', reads.get[0], 1],
    ['no other refusal', 403, '0', reads.get[0], 1],
    ['nothing past its deadline', 429, '10', reads.get[0], 1],
  ])('is repeated if it is %s', async (_, status, seconds, send, times) => {
    const { client, calls } = await serve((call) => refuse(call, status, seconds));
    await expect(send(client)).rejects.toMatchObject({ status });
    expect(calls).toHaveLength(times);
  });

  test('waits as long as it was told, and can be cancelled meanwhile', async () => {
    const clock = steppedClock();
    const { client, calls } = await serve((call) => refuse(call, 503, '3'), clock);
    const controller = new AbortController();
    const result = client.get(NODES, '', 'a', { signal: controller.signal });
    // One timer is the deadline.
    const isWaitingAfter = (count) => eventually(() => calls.length === count && clock.pendingTimers() === 2);
    await isWaitingAfter(1);
    clock.step(2999);
    expect(clock.pendingTimers()).toBe(2);
    clock.step(301);
    await isWaitingAfter(2);
    controller.abort();
    await expect(result).rejects.toMatchObject({ reason: 'Aborted' });
    expect([calls.length, clock.pendingTimers()]).toEqual([2, 0]);
  });
});

describe('a page of a list', () => {
  const large = 'x'.repeat(1_500_000);
  const nodes = (count, from, to) =>
    Array.from({ length: count }, (_, at) => ({
      ...node(`n${at}`, 1),
      spec: at >= from && at < to ? large : '',
    }));

  /** Gives the names listed, and the size of each page that was read to its end. */
  async function listed(all, { heedsLimit = true } = {}) {
    const { client, calls } = await serve(({ query, json }) => {
      const from = Number(query.continue ?? 0);
      const to = heedsLimit ? from + Number(query.limit) : all.length;
      json(200, { metadata: { continue: to < all.length ? String(to) : '' }, items: all.slice(from, to) });
    });
    const names = [];
    for await (const { items } of listPages(client, NODES))
      names.push(...items.map(({ metadata }) => metadata.name));
    expect(names).toEqual(all.map(({ metadata }) => metadata.name));
    return calls.map(({ query }) => ({ from: Number(query.continue ?? 0), limit: Number(query.limit) }));
  }

  test('is given up past 24 MiB and asked for in smaller parts, which grow again afterwards', async () => {
    const all = nodes(4000, 600, 630);
    const asked = await listed(all);
    const taken = asked.filter(({ from }, at) => from !== asked[at + 1]?.from);
    const largest = Math.max(
      ...taken.map(({ from, limit }) => JSON.stringify(all.slice(from, from + limit)).length),
    );
    expect(largest).toBeLessThan(24 * 2 ** 20);
    expect(asked.length - taken.length).toBeLessThan(6);
    expect(asked.at(-1).limit).toBe(2000);
  });

  test('is taken whole from an aggregated API that ignores the limit', async () => {
    const asked = await listed(nodes(20, 0, 20), { heedsLimit: false });
    expect(asked.map(({ limit }) => limit)).toEqual([500, 63, 8, 1]);
  });
});

describe('Reflector', () => {
  async function reflect(onWatch, sink = recordingSink(), more = {}) {
    const server = await serve((call) =>
      call.query.watch ? onWatch(call) : call.json(200, list(5, node('a', 5))),
    );
    const options = { resource: NODES, sink, clock: systemClock, logger: silentLogger, staleAfterMs: 300 };
    const reflector = new Reflector({ client: server.client, ...options, ...more });
    running.unshift(reflector);
    reflector.start();
    return { ...server, sink, reflector };
  }

  test('resumes from the last whole event or bookmark', async () => {
    const body = event('ADDED', node('b', 6)) + event('BOOKMARK', node(undefined, 9)) + '{"type":"ADD';
    const { calls, sink } = await reflect((call) => call.number === 2 && call.response.end(body));
    await eventually(() => calls.length >= 3);
    expect(calls[2].query).toMatchObject({ resourceVersion: '9', allowWatchBookmarks: 'true' });
    expect([sink.keys(), sink.version, sink.lists]).toEqual([['a', 'b'], 9n, 1]);
  });

  const tooNew = { code: 504, details: { causes: [{ reason: 'ResourceVersionTooLarge' }] } };
  test.each([
    ['a 410 status', (call) => call.json(410, {})],
    ['a 410 event', (call) => call.response.end(event('ERROR', { code: 410 }))],
    ['a version that etcd no longer knows', (call) => call.response.end(event('ERROR', tooNew))],
    ['a line that is not JSON', (call) => call.response.write('oops\n')],
    ['an unknown event', (call) => call.response.write(event('MOVED', node('b', 6)))],
  ])('relists after %s, and is not healthy for that alone', async (_, onWatch) => {
    const { sink, reflector } = await reflect(onWatch);
    await eventually(() => reflector.health().stale);
    const lists = sink.lists;
    const seen = new Set();
    await eventually(() => seen.add(reflector.health().stale) && sink.lists >= lists + 2, { intervalMs: 2 });
    expect([...seen]).toEqual([true]);
  });

  test.each([
    ['closes at once', (call) => call.response.end()],
    ['is a 500', (call) => call.json(500, {})],
    ['is a 429', (call) => call.json(429, {})],
  ])('turns stale without relisting when every watch %s', async (_, onWatch) => {
    const { calls, sink, reflector } = await reflect(onWatch);
    await eventually(() => reflector.health().stale && calls.length > 3);
    expect(sink.lists).toBe(1);
  });

  test('after an outage, relists on the first 410 without the long wait, and backs off from further ones', async () => {
    const waits = [];
    const clock = {
      ...systemClock,
      after(milliseconds, callback) {
        const isBackOff = milliseconds <= 3000;
        if (isBackOff) waits.push(milliseconds);
        return systemClock.after(isBackOff ? 0 : milliseconds, callback);
      },
    };
    const onWatch = (call) => call.json(call.number <= 7 ? 500 : 410, {});
    await reflect(onWatch, recordingSink(), { clock, watchSeconds: 3600, staleAfterMs: 3_600_000 });
    await eventually(() => waits.length >= 12);
    expect(waits[5]).toBeGreaterThanOrEqual(1500);
    expect(waits[6]).toBeLessThanOrEqual(100);
    expect(waits[11]).toBeGreaterThanOrEqual(1500);
  });

  test('relists when the sink fails, since an event is lost', async () => {
    const sink = recordingSink();
    sink.remove = () => {
      throw new Error('a bug');
    };
    await reflect((call) => call.number === 2 && call.response.write(event('DELETED', node('a', 6))), sink);
    await eventually(() => expect(sink.lists).toBe(2));
  });

  test('delivers nothing once stopped, even from the same chunk', async () => {
    const sink = recordingSink();
    sink.remove = () => running[0].stop();
    const body = event('DELETED', node('a', 6)) + event('ADDED', node('b', 7));
    const { calls } = await reflect((call) => call.response.write(body), sink);
    await eventually(() => calls[1].request.socket.destroyed);
    expect([sink.keys(), sink.version]).toEqual([['a'], 5n]);
  });
});

test('discovery falls back to one request per version, and survives a broken group', async () => {
  const row = (name, kind) => ({ name, kind, namespaced: true, verbs: ['list'] });
  const group = (name, ...versions) => ({
    name,
    versions: versions.map((version) => ({ version })),
    preferredVersion: { version: versions.at(-1) },
  });
  const answers = {
    '/api': { kind: 'APIVersions' },
    '/api/v1': { resources: [row('pods', 'Pod'), row('pods/binding', 'Binding')] },
    '/apis': { kind: 'APIGroupList', groups: [group('a.test', 'v1', 'v2'), group('broken.test', 'v1')] },
    '/apis/a.test/v1': { resources: [row('boths', 'Both'), row('olds', 'Old')] },
    '/apis/a.test/v2': { resources: [row('boths', 'Both')] },
  };
  const { client } = await serve((call) =>
    call.json(answers[call.path] ? 200 : 503, answers[call.path] ?? {}),
  );
  const { catalog, failedGroups } = await discover(client);
  expect(catalog.preferred.map(({ kind, version, subresources }) => [kind, version, subresources])).toEqual([
    ['Pod', 'v1', ['binding']],
    ['Both', 'v2', []],
    ['Old', 'v1', []],
  ]);
  expect(failedGroups).toEqual(['broken.test']);
});
