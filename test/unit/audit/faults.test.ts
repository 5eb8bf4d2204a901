import { afterEach, describe, expect, test } from '@jest/globals';
import { Registry } from 'prom-client';
import { BackgroundAudit } from '../../../src/controllers/audit/background-audit.js';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { silentLogger } from '../../../src/util/logger.js';
import { auditCluster } from '../../support/audits.js';
import { eventually } from '../../support/eventually.js';
import { pod } from '../../support/fixtures/objects.js';
import { startFakeApiServer } from '../../support/network/fake-api-server.js';
import { gatePolicy, policySet } from '../../support/policies.js';
import { steppedClock } from '../../support/stepped-clock.js';

const require = [{ path: 'object.metadata.labels.owner', exists: true }];
const owner = gatePolicy('p', { match: { kinds: ['Pod'] }, rules: [{ name: 'owner', require }] });
const page = (name, token?) => ({ metadata: { continue: token }, items: [pod('a', name)] });

let server;
afterEach(() => server.stop());

describe('a scan', () => {
  test('goes on from the same page after a 429', async () => {
    server = await startFakeApiServer(({ number, json }) => {
      if (number === 2) json(429, { message: 'slow down' }, { 'retry-after': '0' });
      else json(200, number === 1 ? page('one', 'next') : page('two'));
    });
    const { found, gaps } = await auditCluster([owner], server);
    expect({ found, gaps }).toEqual({ found: ['p/owner Pod a/one', 'p/owner Pod a/two'], gaps: [] });
    expect(server.calls.map(({ query }) => query.continue)).toEqual([undefined, 'next', 'next']);
  });

  test('that breaks off keeps what it found, and judges nothing by half an index', async () => {
    server = await startFakeApiServer(({ number, json }) =>
      number === 1 ? json(200, page('one', 'next')) : json(500, { message: 'etcd is down' }),
    );
    const limit = gatePolicy('q', {
      match: { kinds: ['Pod'] },
      rules: [{ name: 'count', limit: { max: 0 } }],
    });
    const { found, gaps } = await auditCluster([owner, limit], server);
    const reason = "Pod can't be listed: etcd is down";
    expect(found).toEqual(['p/owner Pod a/one']);
    expect(gaps).toEqual([
      { policy: 'p', rule: 'owner', kind: 'Pod', reason },
      { policy: 'q', rule: 'count', kind: 'Pod', reason },
    ]);
  });

  test('tells a kind that is not served from one whose API does not answer', async () => {
    server = await startFakeApiServer(({ json }) => json(404, {}));
    const kinds = ['Widget.absent.example', 'Gadget.down.example'];
    const policy = gatePolicy('p', { match: { kinds }, rules: [{ name: 'owner', require }] });
    const { skipped, gaps } = await auditCluster([policy], { ...server, failedGroups: ['down.example'] });
    expect(skipped).toMatchObject([{ reason: 'the cluster does not serve Widget.absent.example' }]);
    expect(gaps).toMatchObject([{ reason: 'the API group down.example does not answer discovery' }]);
  });
});

describe('the background audit', () => {
  const INTERVAL_MS = 300_000;

  /** The server answers only when the test tells it to. */
  async function start(intervalMs = INTERVAL_MS) {
    server = await startFakeApiServer(() => undefined);
    const clock = steppedClock();
    const registry = new Registry();
    const policies = policySet([owner]);
    let started = 0;
    let finished = 0;
    const audit = new BackgroundAudit({
      client: server.client,
      clock,
      registry,
      intervalMs,
      logger: { ...silentLogger, info: () => finished++ },
      catalog: () => builtinCatalog,
      policies: () => (started++, policies),
    });
    const called = (number) => eventually(() => server.calls[number - 1] ?? false);
    const settle = () => new Promise((resolve) => setImmediate(resolve));
    let term;
    const begin = () => void audit.run((term = new AbortController()).signal);
    begin();
    return {
      audit,
      begin,
      end: () => term.abort(),
      registry,
      called,
      clock,
      async finish(number) {
        const before = finished;
        (await called(number)).json(200, page('one'));
        await eventually(() => finished > before);
      },
      async runsAfter(milliseconds) {
        await settle();
        clock.step(milliseconds);
        await settle();
        return started;
      },
    };
  }

  test('never overlaps, and makes one prompt run of many changes', async () => {
    const { audit, end, called, finish, runsAfter } = await start();
    await called(1);
    for (let change = 0; change < 5; change++) audit.policiesChanged();
    expect(await runsAfter(2 * INTERVAL_MS)).toBe(1);
    await finish(1);
    expect(await runsAfter(1000)).toBe(2);
    await finish(2);
    expect(await runsAfter(INTERVAL_MS - 1)).toBe(2);
    expect(await runsAfter(1)).toBe(3);
    await finish(3);
    audit.policiesChanged();
    expect(await runsAfter(1000)).toBe(4);
    end();
  });

  test('stops in the middle of a list, forgets its gauges, and can start again', async () => {
    const { begin, end, registry, clock, called, finish, runsAfter } = await start();
    const gauge = () => registry.getSingleMetricAsString('tallygate_audit_violations');
    await finish(1);
    expect(await gauge()).toContain('{policy="p"} 1');
    await runsAfter(INTERVAL_MS);
    const { request } = await called(2);
    end();
    await eventually(() => request.socket.destroyed);
    expect(await runsAfter(2 * INTERVAL_MS)).toBe(2);
    expect(await gauge()).not.toContain('policy=');
    expect(clock.pendingTimers()).toBe(0);
    begin();
    await finish(3);
    expect(await gauge()).toContain('{policy="p"} 1');
    end();
  });

  test('is off with an interval of 0', async () => {
    const { audit, runsAfter } = await start(0);
    audit.policiesChanged();
    expect(await runsAfter(INTERVAL_MS)).toBe(0);
  });
});
