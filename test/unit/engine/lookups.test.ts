import { describe, expect, test } from '@jest/globals';
import { Engine } from '../../../src/engine/engine.js';
import { Inventory } from '../../../src/inventory/inventory.js';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { policySet, requestFor } from '../../support/policies.js';
import { Timeline } from '../../support/timeline.js';
import { judge, make, NEVER, policyOf, said, yaml } from './helpers.js';

const pod = make(
  'Pod',
  'a/web',
  '{labels: {app: web, tier: front}, spec: {priorityClassName: fast, subdomain: ""}}',
);
const inventory = [
  make('StorageClass', 'fast'),
  make(
    'Deployment',
    'a/one',
    '{labels: {app: web}, spec: {replicas: 2, template: {metadata: {labels: {app: db}}}}}',
  ),
  make('Deployment', 'a/two', '{labels: {app: db}, spec: {replicas: 3}}'),
  make('Deployment', 'b/three', '{labels: {app: web}}'),
  make('PodDisruptionBudget', 'a/all', '{spec: {selector: {}}}'),
  make('PodDisruptionBudget', 'a/none'),
  make('PodDisruptionBudget', 'a/web', '{spec: {selector: {matchLabels: {app: web}}}}'),
  make('PodDisruptionBudget', 'a/back', '{spec: {selector: {matchLabels: {app: web, tier: back}}}}'),
  make('Service', 'a/plain', '{spec: {selector: {tier: front}}}'),
];

/** Denies, with the names that the lookup found as its message. */
function naming(fields, spec = {}) {
  const lookup = yaml(`{${fields}}`);
  const path = `variables.v${lookup.name === undefined ? '[*]' : ''}.metadata.name`;
  const require = [{ cel: 'variables.v == 0' }];
  return policyOf({ variables: [{ name: 'v', lookup }], require, message: `[{{ ${path} }}]` }, spec);
}

test.each([
  ['kind: StorageClass, name: "{{ object.spec.priorityClassName }}"', 'fast'],
  ['kind: StorageClass, name: slow', '<missing>'],
  ['kind: StorageClass, name: "{{ object.spec.hostname }}"', '<missing>'],
  ['kind: Deployment, name: one', 'one'],
  ['kind: Deployment, name: three', '<missing>'],
  ['kind: Deployment, name: three, namespace: b', 'three'],
  ['kind: Deployment', 'one, two, three'],
  ['kind: Deployment, live: true', 'one, two, three'],
  ['kind: Deployment, namespace: "{{ namespace }}"', 'one, two'],
  ['kind: Deployment, inNamespaces: [b]', 'three'],
  ['kind: Deployment, inNamespaces: [b], namespace: a', ''],
  ['kind: Deployment, selector: {matchLabels: {app: web}}', 'one, three'],
  ['kind: Deployment, selector: {matchExpressions: [{key: app, operator: NotIn, values: [web]}]}', 'two'],
  ['kind: Deployment, selector: {}', 'one, two, three'],
  ['kind: Deployment, selector: "{{ object.spec.nodeSelector }}"', ''],
  ['kind: Deployment, selector: {app: db}, labelsAt: object.spec.template.metadata.labels', 'one'],
  ['kind: PodDisruptionBudget, selecting: "{{ object.metadata.labels }}"', 'all, web'],
  ['kind: Service, selecting: "{{ object.metadata.labels }}"', 'plain'],
  ['kind: Deployment, by: object.spec.replicas, equals: "3"', 'two'],
])('{%s} finds [%s]', async (lookup, names) => {
  expect(await judge(naming(lookup), pod, { inventory })).toEqual([`[${names}]`]);
});

/** An engine in a cluster whose watches have shown nothing. */
function inCluster(documents, read, feed = {}) {
  const clock = new Timeline();
  const policies = policySet(documents);
  const asked = [];
  const sinks = [];
  const watched = new Inventory((_, __, sink) => {
    sinks.push(sink);
    return { isStale: () => false, whyNotReady: () => undefined, ...feed };
  });
  watched.require(policies.requirements('admission').filter(({ live }) => !live));
  for (const sink of sinks) Array.from(sink.endList());
  const reader = (query) => (asked.push(query), read(query));
  const engine = new Engine({
    policies: () => policies,
    catalog: () => builtinCatalog,
    inventory: watched,
    clock,
    reader,
  });
  return {
    clock,
    asked,
    validate: (object, more) => engine.validate(requestFor(object, more), { timeoutMs: 500 }),
  };
}

describe('a read from the API server', () => {
  test.each([
    ['kind: StorageClass, name: fast', '[fast]', 1],
    ['kind: StorageClass, live: true', '[fast]', 1],
    ['kind: StorageClass', '[]', 0],
    ['kind: StorageClass, name: "{{ object.spec.subdomain }}"', '[<missing>]', 0],
    ['kind: Secret, live: true, namespace: "{{ object.spec.subdomain }}"', '[]', 0],
  ])('{%s} says %s after %d', async (lookup, line, reads) => {
    const { validate, asked } = inCluster([naming(lookup)], async () => [inventory[0]]);
    expect([said(await validate(pod)), asked.length]).toEqual([[line], reads]);
  });

  test('finds a Namespace that the watch has not shown yet', async () => {
    const policy = policyOf({ ...NEVER, match: { namespaceSelector: { matchLabels: { tier: 'gold' } } } });
    const { validate } = inCluster([policy], async () => [make('Namespace', 'a', '{labels: {tier: gold}}')]);
    expect(said(await validate(pod))).toEqual(['no']);
  });

  test.each([
    ['Fail', false],
    ['Ignore', true],
  ])('that hangs ends at the deadline, under %s', async (failurePolicy, allowed) => {
    const { validate, clock } = inCluster(
      [naming('kind: Secret, live: true', { failurePolicy })],
      () => new Promise(() => undefined),
    );
    const answer = validate(pod);
    await clock.runFor(500);
    expect(await answer).toMatchObject({
      allowed,
      errors: [{ reason: 'unavailable', message: expect.stringMatching(/in time/) }],
    });
  });

  test("can't be multiplied without bound by the object", async () => {
    const policy =
      policyOf(`{forEach: {path: "containers[*]", as: c}, require: [{path: variables.v, exists: false}],
      variables: [{name: v, lookup: {kind: Secret, name: "{{ c.name }}"}}]}`);
    const { validate, asked } = inCluster([policy], async () => []);
    const containers = Array.from({ length: 100 }, (_, at) => ({ name: `c${at}` }));
    expect(said(await validate({ ...pod, spec: { containers } }))).toEqual([
      expect.stringMatching(/at most 32 reads/),
    ]);
    expect(asked).toHaveLength(32);
  });
});

test.each([
  ['a limit', policyOf('{limit: {max: 1}}'), true],
  ['a lookup', naming('kind: Secret'), true],
  [
    'a limit that the request adds nothing to',
    policyOf('{limit: {sum: object.spec.priority, max: 1}}'),
    false,
  ],
  [
    'a lookup that is never read',
    policyOf(
      '{variables: [{name: v, lookup: {kind: Secret}}], require: [{cel: "true || variables.v == []"}]}',
    ),
    false,
  ],
])('a stale watch under %s', async (_, policy, isNeeded) => {
  const { validate } = inCluster([policy], async () => [], { isStale: () => true });
  expect(said(await validate(pod))).toEqual(
    isNeeded ? [expect.stringMatching(/^unavailable: .* is stale/)] : [],
  );
});
