import { describe, expect, test } from '@jest/globals';
import { gateException, policySet, requestFor, staticEngineOf } from '../../support/policies.js';
import { Timeline } from '../../support/timeline.js';
import { judge, make, NEVER, policyOf, verdictOn, yaml } from './helpers.js';

const pod = make('Pod', 'team-a/web', { labels: { app: 'web' } });
const team = make('Namespace', 'team-a', { labels: { tier: 'gold' } });
const node = make('Node', 'node-1');
const unlabelled = make('Pod', 'team-a/web');
const asAnn = { userInfo: { username: 'ann', groups: ['system:masters'] } };

test.each([
  ['kinds: [Service]', pod, false],
  ['kinds: ["*"]', pod, true],
  ['kinds: ["*"]', node, false],
  ['kinds: ["*"]', make('Lease', 'a/b'), false],
  ['kinds: [Widget.example.com]', { ...pod, apiVersion: 'example.com/v2', kind: 'Widget' }, true],
  ['kinds: [Widget.v1.example.com]', { ...pod, apiVersion: 'example.com/v2', kind: 'Widget' }, false],
  ['operations: [UPDATE]', pod, false],
  ['operations: [DELETE], names: [web]', pod, true, { operation: 'DELETE', object: null, oldObject: pod }],
  ['namespaces: ["team-?"]', pod, true],
  ['namespaces: [team]', pod, false],
  ['excludeNamespaces: ["team-*"]', pod, false],
  ['kinds: [Namespace], namespaces: [other]', team, false],
  ['kinds: [Namespace], namespaces: [team-a]', team, true],
  ['kinds: [Node], namespaces: [other], namespaceSelector: {matchLabels: {a: b}}', node, true],
  ['names: ["job-*"]', make('Pod', 'a/', { metadata: { generateName: 'job-' } }), true],
  ['names: ["job-*"]', pod, false],
  ['namespaceSelector: {matchLabels: {tier: gold}}', pod, true],
  ['namespaceSelector: {matchExpressions: [{key: tier, operator: NotIn, values: [gold]}]}', pod, false],
  ['objectSelector: {matchExpressions: [{key: app, operator: Exists}]}', pod, true],
  ['objectSelector: {matchLabels: {app: web}}', unlabelled, false],
  ['objectSelector: {matchLabels: {app: web}}', unlabelled, true, { oldObject: pod }],
  ['scope: Cluster', pod, false],
  ['kinds: [Namespace], scope: Cluster', team, true],
  ['where: [{path: namespaceObject.metadata.labels.tier, equals: gold}]', pod, true],
  ['where: [{path: object.metadata.labels.app, exists: true}]', unlabelled, false, { oldObject: pod }],
  ['excludeUsers: ["a*"]', pod, false, asAnn],
  ['excludeGroups: ["system:*"]', pod, false, asAnn],
  ['excludeUsers: [bob]', pod, true, asAnn],
  ['users: [bob, "a*"]', pod, true, asAnn],
  ['users: [bob]', pod, false, asAnn],
  ['users: ["*"]', pod, false],
  ['groups: ["system:*"]', pod, true, asAnn],
  ['users: [ann], groups: [dev]', pod, false, asAnn],
  ['users: [ann], excludeGroups: ["system:*"]', pod, false, asAnn],
  ['any: [{users: [bob]}, {groups: ["system:*"]}]', pod, true, asAnn],
  ['any: [{namespaces: [other]}, {names: [web]}]', pod, true],
  ['any: [{namespaces: [other]}, {namespaces: [team-a], names: [db]}]', pod, false],
  ['names: [db], any: [{namespaces: [team-a]}]', pod, false],
  ['any: [{objectSelector: {matchLabels: {app: web}}}]', unlabelled, true, { oldObject: pod }],
  ['kinds: [Pod, Node], any: [{kinds: [Node]}, {names: [db]}]', pod, false],
  ['kinds: [Pod, Node], any: [{kinds: [Node]}, {names: [db]}]', node, true],
  [
    'subresources: [exec], names: [web]',
    { apiVersion: 'v1', kind: 'PodExecOptions' },
    true,
    { operation: 'CONNECT', subResource: 'exec', name: 'web' },
  ],
])('{%s} (row %#)', async (fields, object, matches, more = {}) => {
  const policy = policyOf(NEVER, {
    existingViolations: 'Deny',
    match: { kinds: ['Pod'], ...yaml(`{${fields}}`) },
  });
  expect(await judge(policy, object, { inventory: [team], ...more })).toEqual(matches ? ['no'] : []);
});

test("a rule's kinds replace the policy's, and its other fields narrow it", async () => {
  const policy = policyOf(
    { ...NEVER, match: { kinds: ['Service'], namespaces: ['b', 'c'] } },
    '{match: {kinds: [Pod], namespaces: [a, b]}}',
  );
  const objects = [make('Pod', 'b/x'), ...['a/x', 'b/x', 'c/x'].map((key) => make('Service', key))];
  expect(await Promise.all(objects.map((object) => judge(policy, object)))).toEqual([[], [], ['no'], []]);
});

test('a rule that reads oldObject applies if the old object matches', async () => {
  const policy = policyOf(`{match: {where: [{path: object.metadata.labels.app, exists: true}]},
    require: [{path: object.metadata.labels.app, equals: "{{ oldObject.metadata.labels.app }}"}]}`);
  expect(await judge(policy, unlabelled, { oldObject: pod })).toHaveLength(1);
});

const POD_UPDATES = ['UPDATE Pod', 'UPDATE Pod/ephemeralcontainers', 'UPDATE Pod/resize'];
const BINDINGS = ['CREATE Pod/binding', 'CREATE Binding'];
const check = 'require: [{cel: "true"}]';

test.each([
  [check, ['CREATE Pod', ...POD_UPDATES]],
  [`${check}, runAt: [Background]`, []],
  [`${check}, match: {kinds: [Binding]}`, BINDINGS],
  [
    `${check}, match: {subresources: [exec, eviction, status]}`,
    ['CONNECT Pod/exec', 'CREATE Pod/eviction', 'UPDATE Pod/status'],
  ],
  [`${check}, match: {kinds: [Deployment]}`, ['CREATE Deployment', 'UPDATE Deployment']],
  [`${check}, match: {kinds: [Node]}`, ['CREATE Node, open', 'UPDATE Node']],
  [`${check}, action: Warn, match: {operations: [DELETE]}`, ['DELETE Pod, open']],
  [
    'require: [{path: object.spec.replicas, atMost: 1}], match: {kinds: [Deployment], operations: [UPDATE]}',
    ['UPDATE Deployment', 'UPDATE Deployment/scale'],
  ],
  ['mutate: {merge: {spec: {priority: 1}}}', ['mutate CREATE Pod']],
  ['limit: {per: [namespace], max: 1}, match: {operations: [CREATE]}', ['CREATE Pod']],
  [
    'limit: {per: [object.metadata.labels.a], max: 1}, match: {operations: [CREATE]}',
    ['CREATE Pod', ...[...POD_UPDATES, 'UPDATE Pod/status', ...BINDINGS].map((route) => `${route}, counted`)],
  ],
  [
    'limit: {per: [namespaceObject.metadata.labels.a], max: 1}, match: {kinds: [Namespace], operations: [CREATE]}',
    ['CREATE Namespace', ...['', '/status', '/finalize'].map((part) => `UPDATE Namespace${part}, counted`)],
  ],
  [
    'placement: {avoidNodes: {conditions: {Ready: "False"}}, steer: true}',
    ['CREATE Pod', 'UPDATE Pod', ...BINDINGS, 'mutate CREATE Pod, open'],
  ],
  ['generate: {object: {apiVersion: v1, kind: Secret, metadata: {name: a}}}', []],
])('{%s} is reached by %j', (rule, expected) => {
  const routes = policySet([policyOf(`{${rule}}`)]).rules[0].routes.map(
    ({ webhook, operation, kind, subresource, failsClosed, isJudged }) =>
      `${webhook === 'mutate' ? 'mutate ' : ''}${operation} ${kind.kind}${subresource && `/${subresource}`}` +
      `${failsClosed ? '' : ', open'}${isJudged ? '' : ', counted'}`,
  );
  expect(routes).toEqual(expected);
});

test.each([
  [3, []],
  [4, ['web: 4']],
  [undefined, ['web: 0']],
])('a Scale to %s is seen as its workload', async (replicas, lines) => {
  const policy =
    policyOf(`{match: {kinds: [Deployment]}, require: [{path: object.spec.replicas, atLeast: 1, atMost: 3}],
    message: "{{ object.metadata.labels.app }}: {{ value }}"}`);
  const scale = (count) => make('Scale', 'a/d', { spec: { replicas: count } });
  const inventory = [make('Deployment', 'a/d', { labels: { app: 'web' }, spec: { replicas: 2 } })];
  const resource = { group: 'apps', version: 'v1', resource: 'deployments' };
  expect(
    await judge(policy, scale(replicas), { inventory, oldObject: scale(2), subResource: 'scale', resource }),
  ).toEqual(lines);
});

describe('podTemplates', () => {
  const policy = policyOf(
    '{require: [{path: object.spec.priority, atMost: 1}]}',
    '{match: {kinds: [Pod], podTemplates: true, objectSelector: {matchLabels: {app: web}}}}',
  );
  const template = (image = 'a') => ({
    metadata: { labels: { app: 'web' } },
    spec: { priority: 5, containers: [{ image }] },
  });
  const deployment = (replicas, image) =>
    make('Deployment', 'a/d', { spec: { replicas, template: template(image) } });

  test("reports fields in the workload's terms", async () => {
    const cronJob = make('CronJob', 'a/c', { spec: { jobTemplate: { spec: { template: template() } } } });
    const field = 'spec.jobTemplate.spec.template.spec.priority';
    expect((await verdictOn(policy, cronJob)).violations).toMatchObject([
      { field, message: `${field} is 5, but must be at most 1` },
    ]);
  });

  test('judges the pod after Pod mutations', async () => {
    expect(
      await judge([policy, policyOf('{mutate: {merge: {spec: {priority: 1}}}}', {}, 'fix')], deployment(1)),
    ).toEqual([]);
  });

  test('keeps an old violation only while the whole template is unchanged', async () => {
    expect(await judge(policy, deployment(2), { oldObject: deployment(1) })).toEqual([]);
    expect(await judge(policy, deployment(1, 'b'), { oldObject: deployment(1) })).toHaveLength(1);
  });
});

describe('a GateException', () => {
  const policy = policyOf(NEVER, '{existingViolations: Deny, match: {kinds: [Pod, Node, Namespace]}}');
  const exception = (match, more = {}) =>
    gateException('e', { policies: [{ name: 'p' }], match: yaml(match), ...yaml(more) });

  test.each([
    ['{namespaces: [team-a]}', {}, pod, true],
    ['{namespaces: [team-a]}', {}, team, true],
    ['{namespaces: ["*"]}', {}, node, false],
    ['{excludeNamespaces: [b]}', {}, node, false],
    ['{namespaceSelector: {matchLabels: {tier: gold}}}', {}, node, false],
    ['{namespaceSelector: {matchLabels: {tier: gold}}}', {}, pod, true],
    ['{kinds: [Node]}', {}, pod, false],
    ['{operations: [UPDATE]}', {}, pod, false],
    ['{where: [{cel: object.nothing}]}', {}, pod, false],
    ['{names: [web]}', '{policies: [{name: p, rules: [r]}]}', pod, true],
    ['{names: [web]}', '{policies: [{name: p, rules: [other]}]}', pod, false],
    ['{names: [web]}', '{policies: [{name: other}]}', pod, false],
  ])('%s %j (row %#)', async (match, more, object, covers) => {
    expect(await judge([policy, exception(match, more)], object, { inventory: [team] })).toEqual(
      covers ? [] : ['no'],
    );
  });

  test('covers its own namespaces and no others, in whichever order they ask', async () => {
    const exceptions = ['team-a', 'batch-*'].map((glob, index) =>
      gateException(`e${index}`, { policies: [{ name: 'p' }], match: { namespaces: [glob] } }),
    );
    const { engine } = staticEngineOf([policy, ...exceptions], []);
    const admitted = [];
    for (const namespace of ['team-b', 'team-a', 'batch-1', 'team-b', 'team-a', 'batch'])
      if ((await engine.validate(requestFor(make('Pod', `${namespace}/web`)))).allowed)
        admitted.push(namespace);
    expect(admitted).toEqual(['team-a', 'batch-1', 'team-a']);
  });

  test('ends at the moment that it expires', async () => {
    const clock = new Timeline();
    const { engine } = staticEngineOf(
      [policy, exception('{names: [web]}', { expires: '1970-01-01T00:00:01Z' })],
      [],
      clock,
    );
    await clock.runFor(999);
    expect((await engine.validate(requestFor(pod, { oldObject: pod }))).allowed).toBe(true);
    await clock.runFor(1);
    expect((await engine.validate(requestFor(pod))).allowed).toBe(false);
  });
});

test('alternatives that all name kinds say what the rule judges', async () => {
  const policy = policyOf(NEVER, '{match: {any: [{kinds: [Pod], namespaces: [a]}, {kinds: [Service]}]}}');
  const objects = [make('Pod', 'a/x'), make('Pod', 'b/x'), make('Service', 'b/x'), make('Secret', 'a/x')];
  expect(await Promise.all(objects.map((object) => judge(policy, object)))).toEqual([['no'], [], ['no'], []]);
});

test('users decide who is judged, and the rest of an alternative also what is counted', async () => {
  const policy = policyOf('{limit: {max: 1}, match: {any: [{users: [ann], names: [web-*]}]}}');
  const [web, db] = [make('Pod', 'a/web-1'), make('Pod', 'a/db-1')];
  const next = make('Pod', 'a/web-2');
  expect(await judge(policy, next, { inventory: [web], ...asAnn })).toHaveLength(1);
  expect(await judge(policy, next, { inventory: [db], ...asAnn })).toEqual([]);
  expect(await judge(policy, next, { inventory: [web], userInfo: { username: 'bob' } })).toEqual([]);
});

test("an exception's alternative about namespaces covers nothing that has none", async () => {
  const policy = policyOf(NEVER, '{match: {kinds: [Pod, Node]}}');
  const exception = gateException(
    'e',
    '{policies: [{name: p}], match: {any: [{namespaces: [team-a]}, {users: [bob]}]}}',
  );
  expect([await judge([policy, exception], pod), await judge([policy, exception], node)]).toEqual([
    [],
    ['no'],
  ]);
});

test('action Enforce denies, and is reported as Deny', async () => {
  expect(await verdictOn(policyOf(NEVER, { action: 'Enforce' }), pod)).toMatchObject({
    allowed: false,
    violations: [{ action: 'Deny' }],
  });
});
