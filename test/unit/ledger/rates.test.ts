import { describe, expect, test } from '@jest/globals';
import { digest } from '../../../src/ledger/hold.js';
import { RateCounts } from '../../../src/ledger/rates/rate-counts.js';
import { SharedRates } from '../../../src/ledger/rates/shared-rates.js';
import { responseTo } from '../../../src/webhook/response.js';
import { times } from '../../support/admissions.js';
import { requestFor, staticEngineOf } from '../../support/policies.js';
import { Random } from '../../support/random.js';
import { Timeline } from '../../support/timeline.js';
import { make, NEVER, policyOf } from '../engine/helpers.js';

const CAPS = { perPayer: 4, total: 8 };
const use = (key, more = {}) => ({ key: digest(key), payer: 'a', max: 5, windowMs: 60_000, ...more });
const mostInWindow = (moments, windowMs) =>
  Math.max(...moments.map((start) => moments.filter((at) => at >= start && at <= start + windowMs).length));

describe('counts', () => {
  test('refuse only what a window a tenth longer would, and the wait that they name is enough and needed', () => {
    const random = new Random(1);
    const counts = new RateCounts(CAPS);
    const admitted = [];
    for (let now = 0; now < 3e6; now += random.below(random.pick([500, 20_000]))) {
      const result = counts.take(use('g'), now);
      if (result.isMet) admitted.push(now);
      else {
        expect(admitted.filter((at) => at > now - 66_000).length).toBeGreaterThanOrEqual(5);
        expect([-1, 0].map((by) => counts.check(use('g'), now + result.waitMs + by).isMet)).toEqual([
          false,
          true,
        ]);
      }
    }
    expect(mostInWindow(admitted, 60_000)).toBe(5);
  });

  test("a group's line doesn't grow with max, and format 1 is read whole", () => {
    const counts = new RateCounts(CAPS);
    for (let now = 1.8e12; now < 1.8e12 + 200_000; now += 2) counts.take(use('g', { max: 1e9 }), now);
    expect(counts.toString().length).toBeLessThan(350);

    const stored = `${use('g').key} a 60000 0:2 2bc:3`;
    const read = new RateCounts(CAPS, `${stored}\nnot a line\n`);
    expect([read.toString(), read.check(use('g'), 4000)]).toEqual([
      stored,
      { isMet: false, current: 5, waitMs: 62_000 },
    ]);
  });

  test("one tenant's many groups leave room for the others, and make room as they end", () => {
    const counts = new RateCounts(CAPS);
    const take = (payer, group, now = 0) => counts.take(use(`${payer}${group}`, { payer }), now).isMet;
    times(4, (group) => take('a', group));
    expect(() => take('a', 4)).toThrow('no room to count another group for this namespace or user');
    times(2, (group) => take('b', group));
    expect(() => take('b', 2)).toThrow('no room');
    expect([take('c', 0), take('a', 0), take('a', 4, 66_000)]).toEqual([true, true, true]);
  });

  test('a clock that was set to next year closes no group', () => {
    const counts = new RateCounts(CAPS);
    times(5, () => counts.take(use('g'), 3e10));
    expect(counts.take(use('g'), 0).isMet).toBe(true);
  });
});

test('replicas with skewed clocks, restarts and a store that loses answers never admit more than max in a window', async () => {
  let total = 0;
  for (let seed = 1; seed <= 25; seed++) {
    const random = new Random(seed);
    const timeline = new Timeline();
    const travel = () => new Promise((resolve) => timeline.after(random.below(30), resolve));
    let stored = { version: '', text: '' };
    const store = {
      read: () => travel().then(() => stored),
      async write(_, { version, text }) {
        await travel();
        if (version !== stored.version) return 'conflict';
        const written = (stored = { version: String(Number(version) + 1), text });
        await travel();
        if (random.chance(0.1)) throw new Error('the connection was reset');
        return written;
      },
    };
    const start = () => {
      const skew = random.below(2500);
      return new SharedRates(store, { ...timeline, now: () => timeline.now() + skew });
    };
    const replicas = times(3, start);
    const admitted = [];
    const request = async () => {
      if (random.chance(0.05)) replicas[random.below(3)] = start();
      const replica = random.pick(replicas);
      const deadline = timeline.monotonic() + 400;
      const result = await Promise.resolve(replica.take(use('g'), false, deadline)).catch(() => undefined);
      if (!result?.isMet) return;
      if (random.chance(0.3)) await replica.giveBack(use('g'), result.at, deadline);
      else admitted.push(timeline.now());
    };
    for (let burst = 0; burst < 30; burst++) {
      times(random.below(8), request);
      await timeline.runFor(random.below(15_000));
    }
    expect({ seed, isWithin: mostInWindow(admitted, 60_000) <= 5 }).toEqual({ seed, isWithin: true });
    total += admitted.length;
  }
  expect(total).toBeGreaterThan(250);
});

describe('a rate rule', () => {
  const RATE = policyOf('{rate: {per: [request.userInfo.username], max: 1, window: 1m}}');
  function start(documents = [RATE]) {
    const timeline = new Timeline();
    const { engine } = staticEngineOf(documents, [], timeline);
    const ask = async (username, more = {}, labels = {}) => {
      const request = requestFor(make('Pod', 'a/p', { labels }), { userInfo: { username }, ...more });
      return responseTo(await engine.validate(request), username).status ?? 'admitted';
    };
    return { timeline, ask };
  }

  test('tells a person when to try again, and gives a controller no Retry-After', async () => {
    const { timeline, ask } = start();
    expect([await ask('ann'), await ask('system:serviceaccount:ci:runner')]).toEqual([
      'admitted',
      'admitted',
    ]);
    await timeline.runFor(30_000);
    expect(await ask('ann')).toEqual({
      code: 429,
      reason: 'TooManyRequests',
      message:
        'p/r: username ann has made 1 such request, and the maximum is 1 in 1m; try again in 36s, at 1970-01-01T00:01:06Z',
      details: { retryAfterSeconds: 36 },
    });
    expect(await ask('system:serviceaccount:ci:runner')).toMatchObject({ code: 429, details: undefined });
    await timeline.runFor(36_000);
    expect(await ask('ann')).toBe('admitted');
  });

  test.each([
    ['a require', NEVER],
    ['a limit', '{limit: {max: 0}}'],
    ['another rate', '{rate: {max: 0, window: 1m}}'],
  ])('spends nothing on a dry run, or on what %s denies', async (_, rule) => {
    const { ask } = start([
      RATE,
      policyOf(rule, '{match: {kinds: [Pod], objectSelector: {matchLabels: {bad: x}}}}', 'q'),
    ]);
    expect([await ask('ann', { dryRun: true }), await ask('ann', {}, { bad: 'x' })]).toMatchObject([
      'admitted',
      { code: 403 },
    ]);
    expect([await ask('ann'), await ask('ann', { dryRun: true })]).toMatchObject(['admitted', { code: 429 }]);
  });
});
