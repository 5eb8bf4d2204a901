import { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, test } from '@jest/globals';
import { Slots } from '../../../src/util/slots.js';
import { ReviewQueue } from '../../../src/webhook/review-queue.js';
import { Shares } from '../../../src/webhook/shares.js';
import { tenantInHead } from '../../../src/webhook/tenant.js';
import { Turns } from '../../../src/webhook/turns.js';
import { reviewOf } from '../../support/file-mode.js';
import { configMap, pod } from '../../support/fixtures/objects.js';
import { requestFor, staticEngineOf } from '../../support/policies.js';
import { steppedClock } from '../../support/stepped-clock.js';
import { NEVER, policyOf, said } from '../engine/helpers.js';

// Time passes only when a test says so. Each turn takes one round of the event loop.
async function settle(rounds = 40) {
  for (let round = 0; round < rounds; round++) await nextTurn();
}

describe('turns', () => {
  function scene() {
    const clock = steppedClock();
    const turns = new Turns(clock);
    const log = [];
    /** `name` starts with its tenant's letter, and each piece of its work takes so many milliseconds. */
    async function run(name, pieces, { isLarge = true, timeoutMs = 10_000 } = {}) {
      const deadline = clock.monotonic() + timeoutMs;
      const pacer = turns.pacerFor({ tenant: name[0], isLarge, startBy: deadline, deadline });
      try {
        for (const ms of pieces) {
          const turn = pacer.checkpoint();
          if (turn) await turn;
          log.push(`${name}@${clock.monotonic()}`);
          clock.step(ms);
        }
      } catch (error) {
        log.push(`${name} ${error.status}`);
      } finally {
        pacer.stop();
      }
    }
    const small = (name, pieces = [0]) => run(name, pieces, { isLarge: false });
    return { clock, log, run, small };
  }

  test('an ordinary request runs at once, whoever is waiting', async () => {
    const { log, run, small } = scene();
    const large = run('a', [10]);
    void small('b');
    expect(log).toEqual(['b@0']);
    await large;
  });

  test('the tenant that has used least goes next, and finishes its requests one by one', async () => {
    const { clock, log, run } = scene();
    const first = run('a1', [10, 10]);
    clock.step(1);
    await Promise.all([first, run('a2', [10, 10]), run('b1', [4, 4, 4, 4])]);
    expect(log.map((entry) => entry.slice(0, 2)).join(' ')).toBe('a1 b1 b1 b1 a1 b1 a2 a2');
  });

  test('turns are followed by rests only while there are ordinary requests', async () => {
    const { clock, log, run, small } = scene();
    await small('b');
    const large = run('a', [20, 20]);
    await settle();
    clock.step(19);
    await settle();
    expect(log).toEqual(['b@0', 'a@0']);
    clock.step(1);
    await large;
    clock.step(1940);
    await run('a', [20, 20]);
    expect(log.slice(2)).toEqual(['a@40', 'a@2000', 'a@2020']);
  });

  test("the long rest after a long turn is its tenant's own", async () => {
    const { clock, log, run, small } = scene();
    await small('b');
    await run('a', [500]);
    const waiting = [run('a', [0]), run('c', [0])];
    for (const ms of [50, 450]) {
      await settle();
      clock.step(ms);
    }
    await Promise.all(waiting);
    expect(log.slice(2)).toEqual(['c@550', 'a@1000']);
  });

  test('small requests that take long wait for turns too, until their tenant has been quiet', async () => {
    const { clock, log, small } = scene();
    await small('a', [400]);
    const next = small('a');
    await small('b');
    await next;
    clock.step(2000);
    void small('a');
    expect(log).toEqual(['a@0', 'b@400', 'a@400', 'a@2400']);
  });

  test('any number of quick requests is free', () => {
    const { log, small } = scene();
    for (let count = 0; count < 1000; count++) void small('a', [1]);
    expect(log).toHaveLength(1000);
  });

  test('a request that gets no turn in time is shed, and the next is served', async () => {
    const { log, run } = scene();
    await Promise.all([
      run('a', [100]),
      run('b', [1], { timeoutMs: 200 }),
      run('c', [300], { timeoutMs: 150 }),
    ]);
    expect(log).toEqual(['c@0', 'b 429', 'a@300']);
  });

  test('the engine pauses between rules, and a pause is not counted as evaluation', async () => {
    const clock = steppedClock();
    const long = { require: [{ cel: 'lists.range(10000).all(n, true)' }, ...NEVER.require], message: 'no' };
    const { engine } = staticEngineOf([policyOf(long), policyOf(long, {}, 'q')], [], clock);
    const pacer = { checkpoint: () => nextTurn().then(() => clock.step(3000)), stop() {} };
    expect(said(await engine.validate(requestFor(pod('a', 'p')), { pacer }))).toEqual(['no', 'no']);
    expect(clock.monotonic()).toBe(6000);
  });
});

test('shares: one tenant may take all that is open, and others still get what is reserved', () => {
  const shares = new Shares({ open: 10, reserved: 2, most: 13 });
  const wishes = [
    ['a', 10],
    ['a', 1],
    ['b', 2],
    ['b', 1],
    ['c', 1],
    ['d', 1],
  ];
  expect(wishes.map((wish) => shares.take(...wish))).toEqual([true, false, true, false, true, false]);
  shares.giveBack('a', 10);
  expect(shares.take('b', 7)).toBe(true);
});

test('slots: tenants take turns, a large amount is not overtaken, and waiting ends in time', async () => {
  const clock = steppedClock();
  const slots = new Slots({ each: 2, all: 3 }, clock);
  const leave = {};
  const take = (name, amount = 1, ms = 100) =>
    void slots.take(name[0], amount, ms).then((given) => (leave[name] = given));
  const inside = () => settle(1).then(() => Object.keys(leave).join(' '));
  for (const name of ['a1', 'a2', 'a3', 'a4', 'b1', 'b2']) take(name);
  expect(await inside()).toBe('a1 a2 b1');
  for (const name of ['a1', 'a2']) leave[name]();
  expect(await inside()).toBe('a1 a2 b1 a3 b2');
  take('c1', 9);
  take('d1', 1, 10);
  for (const name of ['b1', 'b2', 'a3']) leave[name]();
  clock.step(10);
  await settle(1);
  expect(leave).toHaveProperty('d1', undefined);
  leave.a4();
  expect(await inside()).toMatch(/c1$/);
});

test.each([
  ['{"request":{"name":"n","namespace":"a","userInfo":{"username":"u"},"object":{', 'a'],
  ['{"request":{"userInfo":{"username":"u"},"object":{"spec":{"namespace":"victim"', 'user u'],
  [`{"request":{"name":${JSON.stringify('","namespace":"victim')},"namespace":"a"`, 'a'],
])('the tenant of %s is %s', (head, tenant) => {
  expect(tenantInHead([Buffer.from(head.slice(0, 20)), Buffer.from(head.slice(20))])).toBe(tenant);
});

test("a namespace's large bodies wait unparsed and are then shed, while another's are answered", async () => {
  const queue = new ReviewQueue(steppedClock());
  const blob = 'x'.repeat(5 * 2 ** 20);
  const parsed = [];
  const outcomes = [];
  for (const namespace of [...Array(11).fill('busy'), 'other']) {
    const { request } = reviewOf(
      configMap(namespace, 'c', { data: { blob: namespace === 'busy' ? blob : blob.slice(2 ** 22) } }),
    );
    const body = Buffer.from(JSON.stringify({ request: { namespace, ...request } }));
    const call = Object.assign(Readable.from([body]), { headers: {}, socket: {} });
    const terms = { receivedAt: 0, deadline: 1000, readBy: 1000 };
    const answer = (_, pacer) => {
      parsed.push(namespace);
      pacer.stop();
      return namespace === 'busy' ? new Promise(() => {}) : Promise.resolve();
    };
    queue.take(call, terms, answer).then(
      () => outcomes.push(`${namespace} answered`),
      ({ status }) => outcomes.push(`${namespace} ${status}`),
    );
    await settle(5);
  }
  expect(parsed).toEqual(['busy', 'other']);
  expect(outcomes).toEqual(['busy 429', 'busy 429', 'other answered']);
});
