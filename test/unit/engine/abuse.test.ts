import { expect, test } from '@jest/globals';
import { diagnosticsOf, gatePolicy, policySet, requestFor, staticEngineOf } from '../../support/policies.js';
import { judge, make, mutated, policyOf, said } from './helpers.js';

// Nothing here is timed. The budget is counted in steps, so each case has one right answer on any machine.
const times = (length, item) => Array.from({ length }, (_, at) => item(at));
const nested = (depth) => times(depth, () => 0).reduce((a) => ({ a }), 1);
const pod = (spec, name = 'b') => ({ ...make('Pod', `a/${name}`), spec });
const crowded = pod({ containers: times(10_000, (at) => ({ name: `c${at}`, image: `r.io/i${at}` })) });
const long = pod({ hostname: 'a'.repeat(3 * 2 ** 20) });
const TOO_LARGE = [expect.stringMatching(/^evaluation: .*(too large|costs more than)/)];
const each = 'forEach: {path: "containers[*]", as: c}';

test.each([
  [
    'a pass over 10,000 containers',
    'require: [{every: "containers[*].image", matches: "^r[.]io/[a-z0-9]+$"}]',
    crowded,
    [],
  ],
  ['CEL for each of them', `${each}, require: [{cel: "c.image.startsWith('r.io/')"}]`, crowded, []],
  ['a search through them', 'require: [{every: object..image, exists: true}]', crowded, []],
  [
    'each against each',
    'require: [{every: "containers[*].name", in: "{{ containers[*].name }}"}]',
    crowded,
    TOO_LARGE,
  ],
  [
    'each against each in CEL',
    'require: [{cel: "containers.all(a, containers.all(b, true))"}]',
    crowded,
    TOO_LARGE,
  ],
  ['a CEL loop for each', `${each}, require: [{cel: "containers.all(b, true)"}]`, crowded, TOO_LARGE],
  ['a glob on 3 MiB', 'require: [{not: {path: object.spec.hostname, like: "*a*a*a*a*b"}}]', long, []],
  [
    'a pattern on 256 KiB',
    'require: [{path: object.spec.hostname, matches: "^([a-z]+)+$"}]',
    pod({ hostname: 'a'.repeat(2 ** 18) }),
    [],
  ],
  [
    'a large pattern on 1 MiB that keeps changing its state',
    'require: [{path: object.spec.hostname, matches: "a[ab]{1000}[cd]"}]',
    pod({ hostname: times(2 ** 16, (at) => 'a'.repeat(at % 31)).join('b') }),
    TOO_LARGE,
  ],
  [
    'comparing 150 levels',
    'require: [{path: object.spec.a, equals: "{{ object.spec.b }}"}]',
    pod({ a: nested(150), b: nested(150) }),
    [],
  ],
  [
    'searches within searches',
    'require: [{none: object..a..a..a..a..a..b, exists: true}]',
    pod(nested(150)),
    TOO_LARGE,
  ],
  [
    '100,000 levels that no rule reads',
    'require: [{path: object.spec.a, exists: true}]',
    pod(nested(100_000)),
    [],
  ],
  [
    '100,000 levels as a key',
    'unique: {keys: [object.spec]}',
    pod(nested(100_000)),
    [expect.stringMatching(/nested too deeply/)],
  ],
])('%s', async (_, rule, object, lines) => {
  expect(await judge(policyOf(`{${rule}}`), object)).toEqual(lines);
});

test('10,000 containers each get their violation, their default, and their claim', async () => {
  expect(
    await judge(policyOf('{require: [{every: "containers[*].tty", exists: true}]}'), crowded),
  ).toHaveLength(10_000);
  const { object, verdict } = await mutated(
    policyOf(`{${each}, mutate: {merge: {tty: true}, defaults: {stdin: true}}}`),
    crowded,
  );
  expect([said(verdict), object.spec.containers.filter(({ tty, stdin }) => tty && stdin).length]).toEqual([
    [],
    10_000,
  ]);
  const unique = policyOf('{unique: {keys: ["containers[*].image"], compare: Hostname}}');
  expect(await judge(unique, crowded, { inventory: [pod(crowded.spec, 'other')] })).toHaveLength(10_000);
});

test('a list of 700,000 wrong items gets a bounded number of violations, from any number of rules', async () => {
  const policies = times(3, (at) =>
    policyOf('{require: [{every: "object.spec.args[*]", equals: a}]}', {}, `p${at}`),
  );
  expect(await judge(policies, pod({ args: times(700_000, () => '') }))).toHaveLength(10_040);
});

test('10,000 messages about one large value quote only its start', async () => {
  const rule = `{${each}, require: [{path: object.spec, equals: a}]}`;
  const [first] = await judge(policyOf(rule), crowded);
  expect(first).toBe(`spec is ${JSON.stringify(crowded.spec).slice(0, 199)}…, but must be "a"`);
});

test('a message about 3 MiB stays short', async () => {
  const rule =
    '{require: [{path: object.spec.hostname, equals: a}, {path: object.spec.hostname, equals: a, message: "{{ value }}"}]}';
  expect((await judge(policyOf(rule), long)).map(({ length }) => length <= 1024)).toEqual([true, true]);
});

test('a stored object of 10,000 levels leaves its index working', async () => {
  const inventory = [pod(nested(10_000)), pod(nested(10_000)), pod({ b: 1 }, 'holder')];
  expect(
    await judge(policyOf('{unique: {keys: [object.spec]}}'), pod({ b: 1 }, 'new'), { inventory }),
  ).toEqual(['{"b":1} is already taken by Pod a/holder']);
});

test('many runaway rules share one allowance of time', async () => {
  let reads = 0;
  const clock = { now: () => 0, monotonic: () => 100 * reads++ };
  const runaway = '{require: [{cel: "containers.all(a, containers.all(b, true))"}]}';
  const { engine } = staticEngineOf(
    times(200, (at) => policyOf(runaway, {}, `p${at}`)),
    [],
    clock,
  );
  expect(said(await engine.validate(requestFor(crowded)))).toEqual(
    times(200, () => expect.stringMatching(/finish in time/)),
  );
});

test('a lookup will not go through a whole large cluster', async () => {
  const policy = policyOf(
    '{variables: [{name: v, lookup: {kind: Pod}}], require: [{cel: "variables.v.size() > 0"}]}',
  );
  const inventory = times(10_001, (at) => pod({}, `p${at}`));
  expect(await judge(policy, pod({}), { inventory })).toEqual([
    expect.stringMatching(/more than 10000 of Pod/),
  ]);
});

test('policies with thousands of rules or reads compile', () => {
  const read = (at) => ({ path: `object.metadata.labels.l${at}`, exists: true });
  const rules = times(3000, (at) => ({ name: `r${at}`, message: null, require: [read(at)] }));
  expect(policySet([gatePolicy('p', { match: { kinds: ['Pod'] }, rules })]).rules).toHaveLength(3000);
  expect(policySet([policyOf({ require: times(10_000, read) })]).rules[0].reads).toHaveLength(10_000);
});

test('a policy that is too deep, or has too many variables, is refused', () => {
  const deep = times(10_000, () => 0).reduce((not) => ({ not }), { cel: 'true' });
  expect(diagnosticsOf(policyOf({ require: [deep] }))).toEqual([
    expect.stringMatching(/more than 64 levels/),
  ]);
  const variables = times(129, (at) => ({ name: `v${at}`, cel: '1' }));
  expect(diagnosticsOf(policyOf({ variables, require: [{ cel: 'true' }] }))).toEqual([
    expect.stringMatching(/at most 128/),
  ]);
});

test.each(['__proto__', 'constructor'])('%s is an ordinary key', async (key) => {
  const labelled = (name) => make('Pod', `${key}/${name}`, { labels: { [key]: key } });
  const label = `object.metadata.labels.${key}`;
  const spec = {
    params: { [key]: key },
    match: { kinds: ['Pod'], objectSelector: { matchLabels: { [key]: key } } },
  };
  const rules = [
    { require: [{ path: label, notEquals: `{{ params.${key} }}` }] },
    { variables: [{ name: key, cel: label }], require: [{ path: `variables.${key}`, exists: false }] },
    { limit: { per: [label], max: 1 } },
    { unique: { keys: ['object.metadata.labels.*~'] } },
    {
      variables: [{ name: 'v', lookup: { kind: 'Pod', selector: { [key]: key } } }],
      require: [{ cel: 'variables.v == []' }],
    },
  ];
  for (const rule of rules) {
    const inventory = [labelled(key)];
    expect(await judge(policyOf(rule, spec), labelled('new'), { inventory })).toEqual([
      expect.not.stringMatching(/^evaluation/),
    ]);
    expect(await judge(policyOf(rule, spec), pod({}), { inventory })).toEqual([]);
  }
  const { object } = await mutated(
    policyOf({ mutate: { merge: { metadata: { labels: { [key]: 'x' } } } } }),
    pod({}),
  );
  expect(Object.entries(object.metadata.labels)).toEqual([[key, 'x']]);
  expect(diagnosticsOf(policyOf({ [key]: {}, require: [{ cel: 'true' }] }))).toEqual([
    expect.stringMatching(/unknown field/),
  ]);
});
