import { describe, expect, test } from '@jest/globals';
import { Engine } from '../../../src/engine/engine.js';
import { Inventory } from '../../../src/inventory/inventory.js';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { gateException, policySet, requestFor } from '../../support/policies.js';
import { steppedClock } from '../../support/stepped-clock.js';
import { make, NEVER, policyOf, said } from './helpers.js';

/** The watches of `stale` kinds are stale, the others are empty, and live reads find `live` or else fail. */
function engineWith(documents, stale, live) {
  const policies = policySet([documents].flat());
  const sinks = [];
  const inventory = new Inventory(({ kind }, _, sink) => {
    sinks.push(sink);
    return { isStale: () => stale.includes(kind.kind), whyNotReady: () => undefined, stop() {} };
  });
  inventory.require(policies.requirements('admission').filter((requirement) => !requirement.live));
  for (const sink of sinks) Array.from(sink.endList());
  const reads = [];
  const reader = async ({ kind }) => {
    reads.push(kind.kind);
    if (!live) throw new Error('no answer');
    return live.filter((object) => object.kind === kind.kind);
  };
  const clock = steppedClock();
  const parts = { policies: () => policies, catalog: () => builtinCatalog, inventory, clock, reader };
  return Object.assign(new Engine(parts), { readKinds: reads });
}

const UNDECIDED = [expect.stringMatching(/^unavailable: /)];
const podOf = (app, namespace = 'a') => make('Pod', `${namespace}/p`, { labels: { app } });

describe('a Binding', () => {
  const placement = (match) =>
    policyOf({ match, placement: { avoidNodes: { conditions: { Ready: 'False' } } } });
  const binding = requestFor(make('Binding', 'a/p', { target: { name: 'n' } }), { subResource: 'binding' });

  test.each([
    ['labels', { objectSelector: { matchLabels: { app: 'x' } } }],
    ['conditions', { where: [{ path: 'object.metadata.labels.app', equals: 'x' }] }],
  ])('needs the Node watch only if its pod is matched by %s', async (_, match) => {
    const bind = async (app) =>
      said(await engineWith(placement(match), ['Node'], [podOf(app)]).validate(binding));
    expect([await bind('y'), await bind('x')]).toEqual([[], UNDECIDED]);
  });

  test('of a pod that is excepted needs no Node', async () => {
    const exception = gateException('e', { policies: [{ name: 'p' }], reason: 'r', match: { names: ['p'] } });
    const engine = engineWith([placement({}), exception], ['Node'], [podOf('x')]);
    expect(said(await engine.validate(binding))).toEqual([]);
  });

  test('that its name leaves out needs no read at all', async () => {
    const engine = engineWith(placement({ names: ['db-*'] }), ['Node']);
    expect([said(await engine.validate(binding)), engine.readKinds]).toEqual([[], []]);
  });
});

describe('with Namespaces and ConfigMaps stale', () => {
  const selected = { namespaceSelector: { matchLabels: { tier: 'prod' } } };
  const isX = { path: 'object.metadata.labels.app', equals: 'x' };
  const isY = { ...isX, equals: 'y' };
  const stale = { path: 'variables.v.data.ok', equals: true };
  const variables = [{ name: 'v', lookup: { kind: 'ConfigMap', name: 'c' } }];
  const celIsY = "object.metadata.labels.app == 'y'";
  const engineOf = (...documents) => engineWith(documents, ['Namespace', 'ConfigMap']);
  const judge = async (rule, app, ...more) =>
    said(await engineOf(policyOf(rule, { variables }), ...more).validate(requestFor(podOf(app))));

  test.each([
    ['a selector, and a rule that passes', { match: selected, require: [isY] }],
    ['a selector, and where', { match: { ...selected, where: [isX] }, ...NEVER }],
    ['a selector, and when', { match: selected, when: [isX], ...NEVER }],
    ['a lookup in when, and a rule that passes', { when: [stale], require: [isY] }],
    ['a lookup in when, and a later condition', { when: [stale, isX], ...NEVER }],
    ['alternatives', { require: [{ any: [stale, isY] }] }],
    ['CEL', { require: [{ cel: `variables.v.data.ok == 'true' || ${celIsY}` }] }],
  ])('%s: only a request whose verdict depends on them is undecided', async (_, rule) => {
    expect([await judge(rule, 'y'), await judge(rule, 'x')]).toEqual([[], UNDECIDED]);
  });

  test.each([
    ['before', [isY, stale]],
    ['after', [stale, isY]],
  ])('a violation %s a stale lookup stands', async (_, require) => {
    expect(await judge({ require, message: 'no' }, 'x')).toEqual(['no']);
  });

  test('an exception that needs them matters only to a violation that no other covers', async () => {
    const exception = (name, match) => gateException(name, { policies: [{ name: 'p' }], reason: 'r', match });
    const exceptions = [
      exception('e', selected),
      exception('f', { objectSelector: { matchLabels: { app: 'z' } } }),
    ];
    const verdicts = await Promise.all(
      ['y', 'z', 'x'].map((app) => judge({ require: [isY] }, app, ...exceptions)),
    );
    expect(verdicts).toEqual([[], [], UNDECIDED]);
  });

  test('a limit whose exception needs them is decided while there is room', async () => {
    const exception = gateException('e', { policies: [{ name: 'p' }], reason: 'r', match: selected });
    const limited = (max) => judge({ limit: { per: ['namespace'], max } }, 'x', exception);
    expect([await limited(1), await limited(0)]).toEqual([[], UNDECIDED]);
  });

  const labelling = policyOf(
    { match: selected, mutate: { merge: { metadata: { labels: { app: 'y' } } } } },
    {},
    'm',
  );

  test('a mutation that would change nothing needs none', async () => {
    const mutate = async (app) => said((await engineOf(labelling).mutate(requestFor(podOf(app)))).verdict);
    expect([await mutate('y'), await mutate('x')]).toEqual([[], UNDECIDED]);
  });

  test('a template is not denied for lacking what such a mutation may add', async () => {
    const engine = engineOf(labelling, policyOf({ match: { podTemplates: true }, require: [isY] }));
    const template = { metadata: { labels: { app: 'x' } }, spec: {} };
    expect(
      said(await engine.validate(requestFor(make('Deployment', 'a/d', { spec: { template } })))),
    ).toEqual(UNDECIDED);
  });
});

test('a read that is only pending causes none for the conditions behind it', async () => {
  const variables = ['ConfigMap', 'Service'].map((kind, at) => ({
    name: `v${at}`,
    lookup: { kind, name: 'c', live: true },
  }));
  const [guard, guarded] = variables.map(({ name }) => [{ path: `variables.${name}`, exists: true }]);
  const engine = engineWith(policyOf({ variables, when: guard, require: guarded }), [], []);
  expect([said(await engine.validate(requestFor(podOf('x')))), engine.readKinds]).toEqual([
    [],
    ['ConfigMap'],
  ]);
});
