import { describe, expect, test } from '@jest/globals';
import { Engine } from '../../../src/engine/engine.js';
import { sleep } from '../../../src/util/clock.js';
import { UnavailableError } from '../../../src/util/errors.js';
import { responseTo } from '../../../src/webhook/response.js';
import { requestFor, staticEngineOf } from '../../support/policies.js';
import { Timeline } from '../../support/timeline.js';
import { engineOf, make, NEVER, policyOf, said } from './helpers.js';

const ROUND_TRIP_MS = 10;
const live = (name, of = name) => ({ name, lookup: { kind: 'ConfigMap', name: of, live: true } });
const variables = [live('a'), live('b'), live('c'), live('next', '{{ variables.a.data.next }}')];
const exists = (name) => ({ path: `variables.${name}`, exists: true });
const pod = (containers = 0) =>
  make('Pod', 'a/p', {
    spec: { containers: Array.from({ length: containers }, (_, at) => ({ name: `c${at}` })) },
  });

/** `trips` has the names read in each round trip, and `runs` counts the runs of rules. */
async function decide(documents, webhook = 'validate', object = pod()) {
  const clock = new Timeline();
  const { policies, catalog, inventory } = staticEngineOf(documents, [], clock);
  const trips = new Map();
  const reader = async ({ name }) => {
    trips.set(clock.monotonic(), [...(trips.get(clock.monotonic()) ?? []), name]);
    await sleep(clock, ROUND_TRIP_MS);
    return [make('ConfigMap', `a/${name}`, { data: { next: `after-${name}` } })];
  };
  // The engine asks its pacer before each run of a rule.
  let runs = 0;
  const pacer = { checkpoint: () => void runs++, stop() {} };
  const engine = new Engine({ policies: () => policies, catalog: () => catalog, inventory, clock, reader });
  const answer = engine[webhook](requestFor(object), { pacer });
  await clock.runFor(100 * ROUND_TRIP_MS);
  return { answer: await answer, trips: [...trips.values()], runs };
}

describe('round trips', () => {
  test.each([
    ['required conditions', { require: ['a', 'b', 'c'].map(exists) }, ['a b c']],
    ['a list within them', { require: [{ all: ['a', 'b'].map(exists) }, exists('c')] }, ['a b c']],
    ['the two sides of a comparison', { require: [{ cel: 'variables.a != variables.b' }] }, ['a b']],
    ['the operands of a sum', { require: [{ cel: 'size(variables.a) + size(variables.b) > 0' }] }, ['a b']],
    ['the items of a list', { require: [{ cel: 'size([variables.a, variables.b]) == 2' }] }, ['a b']],
    ['a lookup that needs another', { require: ['next', 'b'].map(exists) }, ['a b', 'after-a']],
    ['an alternative that is not needed', { require: [{ any: ['a', 'b'].map(exists) }] }, ['a']],
    ['a guard in CEL', { require: [{ cel: 'has(variables.a) && has(variables.b)' }] }, ['a', 'b']],
    ['a guard in when', { when: [exists('a')], require: ['b', 'c'].map(exists) }, ['a', 'b c']],
  ])('%s', async (_, rule, expected) => {
    const { answer, trips } = await decide([policyOf(rule, { variables })]);
    expect([said(answer), trips.map((names) => names.join(' '))]).toEqual([[], expected]);
  });

  test("a message's lookups share one", async () => {
    const message = '{{ variables.a.data.next }} {{ variables.b.data.next }}';
    const { answer, trips } = await decide([policyOf({ ...NEVER, message }, { variables })]);
    expect([said(answer), trips]).toEqual([['after-a after-b'], [['a', 'b']]]);
  });

  const forEach = policyOf({
    forEach: { path: 'containers[*]', as: 'c' },
    variables: [live('v', '{{ c.name }}')],
    require: [exists('v')],
  });

  test("forEach's elements share one", async () => {
    const { answer, trips, runs } = await decide([forEach], 'validate', pod(10));
    expect([said(answer), trips.map(({ length }) => length), runs]).toEqual([[], [10], 2]);
  });

  test("a rule that asks for too many leaves room for another policy's", async () => {
    const other = policyOf({ require: [exists('next')] }, { variables }, 'q');
    const { answer, trips } = await decide([forEach, other], 'validate', pod(100));
    expect([answer.errors.map(({ policy }) => policy), trips.flat().length]).toEqual([['p'], 32]);
  });

  test('variables that each read the one before twice are not computed exponentially often', async () => {
    const chain = Array.from({ length: 60 }, (_, at) => ({
      name: `v${at + 1}`,
      cel: `variables.v${at} == variables.v${at}`,
    }));
    const policy = policyOf({ require: [{ cel: 'variables.v60' }] }, { variables: [live('v0'), ...chain] });
    expect(said((await decide([policy])).answer)).toEqual([]);
  });
});

describe('after a round trip', () => {
  test('only the suspended rules run again, and they report in their own place', async () => {
    const denying = (name, when) => policyOf({ ...NEVER, when, message: name }, { variables }, name);
    const { answer, runs } = await decide([denying('p1'), denying('p2', [exists('next')]), denying('p3')]);
    expect([said(answer), runs]).toEqual([['p1', 'p2', 'p3'], 3 + 1 + 1]);
  });

  test('a limit that was suspended is counted once', async () => {
    const { answer } = await decide([policyOf({ when: [exists('a')], limit: { max: 0 } }, { variables })]);
    expect(said(answer)).toEqual([expect.stringMatching(/the maximum is 0/)]);
  });

  test('mutations run again from the first suspended one, and the later ones have asked already', async () => {
    const appending = (name, text) =>
      policyOf(
        { mutate: { merge: { spec: { hostname: `{{ object.spec.hostname ?? '' }}/${text}` } } } },
        { variables },
        name,
      );
    const texts = ['first', '{{ variables.a.data.next }}', 'third', '{{ variables.b.data.next }}'];
    const { answer, trips, runs } = await decide(
      texts.map((text, at) => appending(`p${at}`, text)),
      'mutate',
    );
    expect([answer.object.spec.hostname, trips, runs]).toEqual([
      '/first/after-a/third/after-b',
      [['a', 'b']],
      4 + 3,
    ]);
  });
});

test("only an error of Tallygate's own is kept with its stack, and no answer shows that", async () => {
  const engine = engineOf([
    policyOf({ require: [{ path: 'object.spec.broken', exists: true }] }),
    policyOf({ require: [{ cel: 'object.nothing' }] }, {}, 'q'),
  ]);
  const request = requestFor(pod());
  Object.defineProperty(request.object.spec, 'broken', {
    get() {
      throw new TypeError('a bug');
    },
  });
  const verdict = await engine.validate(request);
  expect(verdict.errors.map(({ policy }) => policy)).toEqual(['p', 'q']);
  expect(verdict.internalErrors).toEqual([
    { policy: 'p', rule: 'r', stack: expect.stringMatching(/^TypeError: a bug\n +at /) },
  ]);
  expect(JSON.stringify([verdict, responseTo(verdict)])).not.toMatch(/TypeError/);
});

test.each([
  ['the API server', { isTrusted: true }, 1],
  ['a caller without the token', { isTrusted: false }, 0],
  ["a caller whose token can't be checked", { whyNoHolds: new UnavailableError('no Secret') }, 0],
])('a scaled workload is read only for the API server: %s', async (_, caller, expected) => {
  const clock = new Timeline();
  const policy = policyOf(NEVER, { match: { kinds: ['Pod'], podTemplates: true } });
  const { policies, catalog, inventory } = staticEngineOf([policy], [], clock);
  let reads = 0;
  const reader = async () => (reads++, []);
  const engine = new Engine({ policies: () => policies, catalog: () => catalog, inventory, clock, reader });
  const scale = make('Scale', 'a/web', { spec: { replicas: 2 } });
  const resource = { group: 'apps', version: 'v1', resource: 'deployments' };
  await engine.judgeTemplate(requestFor(scale, { oldObject: scale, subResource: 'scale', resource }), caller);
  expect(reads).toBe(expected);
});
