import { expect, test } from '@jest/globals';
import { CONCURRENT_READS, Engine } from '../../../src/engine/engine.js';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { silentLogger } from '../../../src/util/logger.js';
import { DecisionLog } from '../../../src/webhook/decision-log.js';
import { MAX_DECIDING } from '../../../src/webhook/review-queue.js';
import { startAdmissionServer } from '../../support/admission-server.js';
import { eventually } from '../../support/eventually.js';
import { pod } from '../../support/fixtures/objects.js';
import { gatePolicy, requestFor, staticEngineOf } from '../../support/policies.js';
import { steppedClock } from '../../support/stepped-clock.js';

const policy = gatePolicy(
  'p',
  `
match: { kinds: [Pod] }
variables: [{ name: settings, lookup: { kind: ConfigMap, name: settings, live: true } }]
rules: [{ name: r, require: [{ path: variables.settings, exists: false }] }]
`,
);

test('a namespace past its share of reviews and reads is shed with a retryable error, and no other is', async () => {
  // An API server that answers no read for one namespace until it is told to.
  const stall = {};
  stall.promise = new Promise((resolve) => (stall.resolve = resolve));
  let reads = 0;
  const reader = async ({ namespace }) => (namespace === 'busy' ? (reads++, stall.promise) : []);
  const { policies, inventory } = staticEngineOf([policy]);
  let deciding = 0;
  // It never moves, so no review runs out of time however slow the machine is.
  const clock = steppedClock();
  const engine = new Engine({
    policies: () => (deciding++, policies),
    catalog: () => builtinCatalog,
    inventory,
    clock,
    reader,
  });
  const { webhook, openConnection, post } = await startAdmissionServer(engine, { reviewClock: clock });
  try {
    const connections = [];
    while (connections.length < MAX_DECIDING)
      connections.push(...(await Promise.all(Array.from({ length: 32 }, openConnection))));
    const waiting = [];
    while (waiting.length < MAX_DECIDING) {
      waiting.push(...connections.splice(0, 8).map((connection) => post(pod('busy', 'p'), connection)));
      await eventually(() => deciding === waiting.length, { intervalMs: 5 });
    }
    expect(await post(pod('busy', 'p'))).toEqual({ status: 429, retryAfter: '1' });
    expect(await post(pod('other', 'p'))).toEqual({ status: 200 });
    expect(reads).toBe(CONCURRENT_READS.each);
    stall.resolve([]);
    expect(new Set((await Promise.all(waiting)).map(({ status }) => status))).toEqual(new Set([200]));
  } finally {
    stall.resolve([]);
    await webhook.close();
  }
});

test("a namespace that floods the log has its messages cut, and keeps every line; another's stay whole", () => {
  const lengths = [];
  const clock = steppedClock();
  const log = new DecisionLog({ ...silentLogger, warn: ({ reason }) => lengths.push(reason.length) }, clock);
  const response = { allowed: false, status: { message: 'x'.repeat(20_000) } };
  const deny = (tenant) => log.record({ tenant, request: requestFor(pod(tenant, 'p')), response });
  for (let count = 0; count < 100; count++) deny('busy');
  deny('other');
  clock.step(1000);
  deny('busy');
  expect(lengths).toHaveLength(102);
  expect(lengths.slice(-3)).toEqual([253, 20_000, 20_000]);
});
