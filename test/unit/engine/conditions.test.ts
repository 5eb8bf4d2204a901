import { describe, expect, test } from '@jest/globals';
import { judge, make, policyOf, verdictOn, yaml } from './helpers.js';

const pod = make('Pod', 'team/web', {
  labels: { app: 'web', port: '80', ready: 'False', glob: '*', braces: '{{ namespace }}' },
  annotations: { 'example.com/a.b': 'dotted', gone: null },
  spec: yaml(`{priority: 5, hostPID: false, nodeName: null,
    containers: [{name: a, image: r.io/a, resources: {limits: {cpu: 500m}}}, {name: b, image: x.io/b}],
    initContainers: [{name: i}], ephemeralContainers: [{name: e}],
    volumes: [{name: h, hostPath: {path: /}}, {name: t, emptyDir: {}}]}`),
});
const inventory = [make('Namespace', 'team', { labels: { tier: 'gold' } })];
const params = { registries: ['r.io/', 'x.io/'], glob: 'w*', max: 5 };
const run = (rule) => judge(policyOf(rule, { params }), pod, { inventory, userInfo: { username: 'ann' } });

describe('a path in a message', () => {
  test.each([
    ['$.object.metadata.name', 'web'],
    ['namespace', 'team'],
    ['namespaceObject.metadata.labels.tier', 'gold'],
    ['request.userInfo.username', 'ann'],
    ['oldObject.metadata.name', '<missing>'],
    ['params.max', '5'],
    ['containers[*].name', 'a, b, i, e'],
    ['workloadContainers[*].name', 'a, b, i'],
    ["object.metadata.annotations['example.com/a.b']", 'dotted'],
    ['containers[1].name', 'b'],
    ['containers[-1].name', 'e'],
    ['containers[0:2].name', 'a, b'],
    ['object.metadata.annotations[*]', 'dotted'],
    ['object.metadata.annotations.*~', 'example.com/a.b'],
    ["containers[?(@.name=='b')].image", 'x.io/b'],
    ["containers[?(@.name!='b')].name", 'a, i, e'],
    ['object.spec.volumes[?(@.hostPath)].name', 'h'],
    ['object..cpu', '500m'],
    ['object.spec.containers[*].resources.limits.cpu', '500m, <missing>'],
    ['object.spec.containers[*].resources.limits.cpu ?? 1', '500m, 1'],
    ['object.spec.tolerations[*].key', ''],
    ['object.spec.hostNetwork ?? false', 'false'],
    ['object.spec.hostPID ?? true', 'false'],
    ["object.spec.nodeName ?? 'none'", 'none'],
    ['object.spec.nodeName ?? namespace', 'team'],
    ['object.constructor', '<missing>'],
    ['object.spec.containers.length', '<missing>'],
    ['object.metadata.labels.braces', '{{ namespace }}'],
  ])('%s gives %s', async (path, shown) => {
    expect(await run({ require: [{ cel: 'false' }], message: `\\{{ {{ ${path} }}.` })).toEqual([
      `{{ ${shown}.`,
    ]);
  });
});

const label = (name) => `path: object.metadata.labels.${name}`;

test.each([
  [`${label('app')}, exists: true`, true],
  ['path: object.spec.nodeName, exists: true', false],
  [`${label('port')}, equals: 80`, true],
  [`${label('ready')}, equals: false`, true],
  ['path: object.spec.priority, equals: "5"', true],
  [`${label('app')}, equals: WEB`, false],
  ['path: "containers[0].resources", equals: {limits: {cpu: 500m}}', true],
  ['path: "containers[0].resources", equals: {limits: {cpu: 500m}, requests: {}}', false],
  [`${label('port')}, in: [443, 80]`, true],
  [`${label('port')}, notIn: [443, 80]`, false],
  [`${label('app')}, notEquals: web`, false],
  [`${label('app')}, startsWith: [x, we], endsWith: eb`, true],
  [`${label('app')}, startsWith: we, endsWith: x`, false],
  [`${label('app')}, like: "w?*"`, true],
  [`${label('app')}, like: "w?"`, false],
  [`${label('app')}, matches: e.`, true],
  [`${label('app')}, matches: ^e`, false],
  [`${label('app')}, like: "{{ params.glob }}"`, true],
  [`${label('app')}, like: "{{ object.metadata.labels.glob }}"`, false],
  [`${label('app')}, matches: "we{{ object.metadata.labels.glob }}"`, false],
  [`${label('braces')}, equals: "{{ namespace }}"`, false],
  ['path: object.spec.priority, atMost: "{{ params.max }}", atLeast: 5000m', true],
  ['path: object.spec.priority, lessThan: 5', false],
  ['path: object.spec.priority, greaterThan: 4999999999n', true],
  [`${label('app')}, atLeast: 0`, false],
  [`${label('app')}, atMost: 0`, false],
  ...['exists: false', 'notEquals: a', 'notIn: [a]'].map((test) => [`${label('none')}, ${test}`, true]),
  ...['equals: a', 'in: [a]', 'like: "*"', 'matches: ""', 'atMost: 1'].map((test) => [
    `${label('none')}, ${test}`,
    false,
  ]),
  ['every: "object.spec.containers[*].image", startsWith: "{{ params.registries }}"', true],
  ['every: "containers[*].resources.limits.cpu", exists: true', false],
  ['every: "object.spec.tolerations[*]", exists: false', true],
  ['some: "object.spec.tolerations[*]", exists: false', false],
  ['some: "containers[*].name", equals: e', true],
  ['none: "containers[*].name", equals: e', false],
  ['path: "containers[0].name", in: "{{ containers[*].name }}"', true],
  [
    'every: "object.spec.containers[*]", as: c, satisfies: [{path: c.image, endsWith: "/{{ c.name }}"}]',
    true,
  ],
  ['any: [{cel: "false"}, {cel: "true"}]', true],
  ['all: [{cel: "false"}, {cel: "true"}]', false],
  ['not: {cel: "false"}', true],
  [`cel: "object.spec.priority + 1 == 6 && namespace == 'team' && containers.size() == 4"`, true],
])('{%s} is %s', async (condition, holds) => {
  const { violations, errors } = await verdictOn(policyOf(`{require: [{${condition}}]}`, { params }), pod);
  expect([violations.length === 0, errors]).toEqual([holds, []]);
});

test.each([
  ['{require: [{path: object.spec.priority, atMost: 1}]}', ['spec.priority is 5, but must be at most 1']],
  [
    '{require: [{none: "containers[*].name", in: [b, i], message: "{{ field }}={{ value }}"}]}',
    ['spec.containers[1].name=b', 'spec.initContainers[0].name=i'],
  ],
  ['{message: outer, require: [{cel: "false", message: inner}, {cel: "false"}]}', ['inner', 'outer']],
  ['{when: [{cel: "false"}], require: [{cel: "false"}]}', []],
  [
    `{forEach: {path: "containers[*]", as: c}, when: [{path: c.image, exists: true}], message: "{{ variables.v }}",
      variables: [{name: v, cel: "c.name + '!'"}], require: [{cel: "false"}]}`,
    ['a!', 'b!'],
  ],
  ['{variables: [{name: unread, cel: "object.nothing"}], require: [{cel: "true"}]}', []],
  [
    '{require: [{path: namespace, equals: "{{ object.spec.nodeName }}"}]}',
    [expect.stringMatching(/^evaluation: object.spec.nodeName is missing/)],
  ],
  [
    '{require: [{cel: "has(object.spec.os)", message: unset}, {cel: "object.spec.os.name == \'a\'"}]}',
    ['unset'],
  ],
])('%s says %j', async (rule, lines) => {
  expect(await run(rule)).toEqual(lines);
});

test.each([
  ['{}', '{cel: "false"}', false],
  ['{action: Warn}', '{cel: "false"}', true],
  ['{action: Audit}', '{cel: "false"}', true],
  ['{failurePolicy: Ignore}', '{cel: "false"}', false],
  ['{}', '{cel: object.nothing}', false],
  ['{failurePolicy: Ignore}', '{cel: object.nothing}', true],
  ['{action: Warn}', '{cel: object.nothing}', true],
])('under %s, failing %s is reported, and admits: %s', async (spec, condition, allowed) => {
  const verdict = await verdictOn(policyOf(`{require: [${condition}]}`, spec), pod);
  expect([verdict.allowed, verdict.violations.length + verdict.errors.length]).toEqual([allowed, 1]);
});

test("a rule's action and severity replace the policy's", async () => {
  const policy = policyOf(
    '{action: Warn, severity: low, require: [{path: object.spec.priority, equals: 1}]}',
    '{severity: high}',
  );
  expect((await verdictOn(policy, pod)).violations).toMatchObject([
    { policy: 'p', rule: 'r', action: 'Warn', severity: 'low', field: 'spec.priority' },
  ]);
});

describe('an old violation', () => {
  const low = '{path: object.spec.priority, atMost: 1}';
  const old = (priority, labels = {}) => make('Pod', 'a/b', { labels, spec: { priority } });

  test.each([
    ['passes if nothing read changed', `{require: [${low}]}`, old(5, { x: '1' }), true],
    ['is denied if the field changed', `{require: [${low}]}`, old(6), false],
    [
      'is denied under existingViolations: Deny',
      `{existingViolations: Deny, require: [${low}]}`,
      old(5),
      false,
    ],
    [
      'is denied if the rule reads request',
      `{require: [${low}, {path: request.name, exists: true}]}`,
      old(5),
      false,
    ],
    ['is denied if the rule reads oldObject', `{require: [${low}, {cel: oldObject != null}]}`, old(5), false],
    [
      'is denied if the old object did not match',
      `{match: {where: [{${label('x')}, exists: false}]}, require: [${low}]}`,
      old(5, { x: '1' }),
      false,
    ],
  ])('%s', async (_, rule, oldObject, allowed) => {
    expect((await verdictOn(policyOf(rule), old(5), { oldObject })).allowed).toBe(allowed);
  });

  test('is not what a change to a Namespace is, when that is read as namespaceObject', async () => {
    const policy = policyOf(
      '{require: [{path: namespaceObject.metadata.labels.tier, exists: true}]}',
      '{match: {kinds: [Namespace]}}',
    );
    expect(await judge(policy, make('Namespace', 'team'), { oldObject: inventory[0] })).toHaveLength(1);
  });

  test('does not include a change to an object that is being deleted', async () => {
    const deleting = make('Pod', 'a/b', {
      metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' },
      spec: { priority: 5 },
    });
    expect(await judge(policyOf(`{require: [${low}]}`), deleting, { oldObject: old(1) })).toHaveLength(1);
  });
});
