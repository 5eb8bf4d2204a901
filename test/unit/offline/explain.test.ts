import { describe, expect, test } from '@jest/globals';
import { loadGate } from '../../../src/index.js';
import { explanationLines } from '../../../src/offline/explain.js';
import { runSuites } from '../../../src/offline/run-suites.js';
import { useDirectories } from '../../support/command.js';
import { gateException, gatePolicy } from '../../support/policies.js';

const directoryWith = useDirectories();
const FAILS = 'require: [{cel: "false"}]';

const object = (kind, name, metadata = {}, rest = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, ...metadata },
  ...rest,
});
const podWith = (spec = {}, metadata = {}) =>
  object(
    'Pod',
    'web',
    { namespace: 'shop', labels: { team: 'blue' }, ...metadata },
    {
      spec: { containers: [{ name: 'app', image: 'nginx' }], ...spec },
    },
  );
const POD = podWith();
const INVENTORY = [
  object('Namespace', 'shop', { labels: { tier: 'gold' } }),
  object(
    'Node',
    'n1',
    { labels: { pool: 'spot' } },
    { status: { conditions: [{ type: 'Ready', status: 'True' }] } },
  ),
];
const policyOf = (rule) => gatePolicy('p', `{match: {kinds: [Pod]}, rules: [{name: r, ${rule}}]}`);

/** The outcome, and then each note. It also checks that explaining leaves the verdict as it is. */
async function explained(rule, given = POD, options = {}, exceptions = []) {
  const now = new Date('2027-01-01T00:00:00Z');
  const gate = await loadGate({ policies: [policyOf(rule), ...exceptions], inventory: INVENTORY, now });
  const { explanations, ...outcome } = await gate.check(given, { ...options, explain: true });
  expect(outcome).toEqual(await gate.check(given, options));
  return explanations.flatMap(({ outcome, notes }) => [outcome, ...notes]);
}

describe('a field of match gives what it wants and what there is', () => {
  const userInfo = { username: 'ann', groups: ['dev'] };
  test.each([
    ['namespaces: [a, b-*]', 'namespaces', 'it wants a or b-*, and the namespace is "shop"'],
    ['excludeNamespaces: [s*]', 'excludeNamespaces', 'it excludes s*, and the namespace is "shop"'],
    [
      'namespaces: [s*], excludeNamespaces: [shop]',
      'namespaces',
      '"shop" is among them, but excludeNamespaces has shop',
    ],
    ['names: [db]', 'names', 'it wants db, and the name is "web"'],
    ['scope: Cluster', 'scope', 'it wants Cluster, and the object is namespaced'],
    [
      'objectSelector: {matchLabels: {team: red, app: x}}',
      'objectSelector',
      'it wants team=red and app=x, and the object has team=blue',
    ],
    [
      'objectSelector: {matchExpressions: [{key: team, operator: DoesNotExist}]}',
      'objectSelector',
      'it wants no label team, and the object has team=blue',
    ],
    [
      'namespaceSelector: {matchExpressions: [{key: teir, operator: In, values: [a, b]}]}',
      'namespaceSelector',
      'it wants teir in (a, b), and namespace shop has tier=gold, kubernetes.io/metadata.name=shop',
    ],
    ['users: [bob]', 'users', 'it wants bob, and the user is "ann"'],
    ['excludeUsers: [a*]', 'excludeUsers', 'it excludes a*, and the user is "ann"'],
    ['groups: [ops]', 'groups', `it wants ops, and the user's groups are ["dev"]`],
    ['excludeGroups: [dev]', 'excludeGroups', `it excludes dev, and the user's groups are ["dev"]`],
    [
      'where: [{path: object.metadata.name, equals: db}]',
      'where',
      'metadata.name is "web", but must be "db"',
    ],
    [
      'any: [{names: [db]}, {kinds: [Service]}]',
      'any',
      'any[0].names: it wants db, and the name is "web"; any[1].kinds: it is for Service, not Pod',
    ],
  ])('%s', async (match, field, why) => {
    const said = await explained(`match: {${match}}, ${FAILS}`, POD, { userInfo });
    expect([said[0], said.at(-1)]).toEqual(['not matched', `match.${field} leaves it out: ${why}`]);
  });

  test('withoutNamespace', async () => {
    expect(
      await explained(`match: {withoutNamespace: Skip}, ${FAILS}`, podWith({}, { namespace: undefined })),
    ).toEqual(['not matched', 'match.withoutNamespace leaves it out: the manifest names no namespace']);
  });

  test('a rule on pods says how it would judge a workload', async () => {
    const deployment = { ...object('Deployment', 'web'), apiVersion: 'apps/v1' };
    expect(await explained(FAILS, deployment)).toEqual([
      'not matched',
      'it is for Pod, not Deployment.apps; match.podTemplates would have it judge the template',
    ]);
  });
});

const MISSPELT = 'object.metadata.lables.team is missing: there is no "lables", but there is "labels"';
const UPDATE = { oldObject: POD };
const ON_NODE = podWith({ nodeName: 'n1' });
const NO_NODE = 'the pod has no node yet, and is judged when it is bound to one';
const EACH = 'forEach: {path: "containers[*]", as: c}';
const ON_VOLUMES = 'forEach: {path: "object.spec.volumes[*]", as: v}';
const NO_VOLUMES = 'forEach has no elements: object.spec.volumes[*] yields nothing: there is no "volumes"';
const NOT_REDIS =
  '"when" does not hold for spec.containers[0]: spec.containers[0].image is "nginx", but must be "redis"';

test.each<[string, string, object?, object?]>(
  [
    // The second condition would fail to evaluate.
    [
      `when: [{path: object.metadata.name, equals: db}, {cel: object.spec.x == 1}], ${FAILS}`,
      '"when" does not hold: metadata.name is "web", but must be "db"',
    ],
    [
      `when: [{cel: "true"}, {cel: "object.metadata.labels.team == 'red'"}], ${FAILS}`,
      `"when" does not hold: object.metadata.labels.team == 'red' must be true, and object.metadata.labels.team is "blue"`,
    ],
    ['require: [{path: object.metadata.lables.team, notEquals: blue}]', MISSPELT],
    [
      'require: [{none: "containers[*].imag", equals: nginx}]',
      'containers[*].imag yields [null]: there is no "imag", but there is "image"',
    ],
    [
      'require: [{path: object.spec.containers.image, notEquals: nginx}]',
      'object.spec.containers.image is missing: "image" is looked for in a list; put [*] before it',
    ],
    [`${ON_VOLUMES}, ${FAILS}`, NO_VOLUMES],
    [`${EACH}, when: [{path: c.image, equals: redis}], ${FAILS}`, NOT_REDIS],

    ['limit: {per: [object.metadata.lables.team], max: 0}', `it is in no group: ${MISSPELT}`],
    ['limit: {per: [node.metadata.name], max: 0}', `it is in no group: ${NO_NODE}`],
    [
      'limit: {per: [namespace], sum: "containers[*].resources.requests.cpu", max: 0}',
      'it adds nothing to shop: sum has no values: containers[*].resources.requests.cpu yields nothing: there is no "resources"',
    ],
    [
      'limit: {sum: object.spec.priority, max: 0}',
      'it adds nothing to the cluster: object.spec.priority adds up to 0',
      podWith({ priority: 0 }),
    ],
    ['limit: {per: [namespace], max: 0}', 'the update adds nothing to shop', POD, UPDATE],
    [
      'limit: {per: [namespace], podStates: [Running], max: 0}',
      'it adds nothing to shop: the pod is Pending, and podStates has Running',
      POD,
      UPDATE,
    ],
    [
      'limit: {of: {names: [db]}, max: 0}',
      'it adds nothing to the cluster: of.names leaves it out: it wants db, and the name is "web"',
      POD,
      UPDATE,
    ],
    [
      'limit: {of: {kinds: [Service]}, max: 0}',
      'it adds nothing to the cluster: the limit counts Service, not Pod',
      POD,
      UPDATE,
    ],
    [
      'limit: {terminating: Ignore, max: 0}',
      'it adds nothing to the cluster: it is being deleted, and terminating is Ignore',
      podWith({}, { deletionTimestamp: '2026-12-31T00:00:00Z' }),
      UPDATE,
    ],
    [
      'match: {operations: [CREATE, DELETE]}, limit: {max: 0}',
      'a DELETE adds nothing',
      POD,
      { operation: 'DELETE' },
    ],
    ['rate: {per: [object.metadata.lables.team], max: 0, window: 1m}', `it is in no group: ${MISSPELT}`],

    [
      'unique: {per: [object.metadata.lables.team], keys: [object.metadata.name]}',
      `it is in no group: ${MISSPELT}`,
    ],
    ['unique: {keys: [object.metadata.lables.team]}', `it claims no key: ${MISSPELT}`],
    [
      'unique: {keys: [object.metadata.labels.team], except: [blue]}',
      'it claims no key: object.metadata.labels.team yields ["blue"], which "except" leaves out',
    ],
    ['unique: {keys: [object.metadata.labels.team]}', 'the update adds no key', POD, UPDATE],

    ['reference: {to: Secret, mustExist: true}', 'it needs no Secret'],
    [
      'reference: {to: Secret, mustExist: true, names: [object.metadata.lables.team]}',
      'it names no Secret: object.metadata.lables.team yields [null]: there is no "lables", but there is "labels"',
    ],
    [
      'reference: {to: Secret, mustExist: true, names: [object.metadata.labels.team]}',
      'the update names no other Secret than before',
      POD,
      UPDATE,
    ],
    [
      'reference: {to: Secret}',
      'no Pod that the rule matches needs it',
      object('Secret', 's'),
      { operation: 'DELETE' },
    ],

    ['placement: {avoidNodes: {conditions: {Ready: "False"}}}', NO_NODE],
    [
      'placement: {avoidNodes: {conditions: {Ready: "False"}}}',
      'node n1 is not avoided: it wants Ready=False, and the node has Ready=True',
      ON_NODE,
    ],
    [
      'placement: {avoidNodes: {selector: {matchLabels: {pool: gpu}}}}',
      'node n1 is not avoided: it wants pool=gpu, and the node has pool=spot',
      object('Binding', 'web', { namespace: 'shop' }, { target: { name: 'n1' } }),
    ],
    [
      'placement: {avoidNodes: {where: [{path: node.metadata.name, equals: n2}]}}',
      'node n1 is not avoided: node.metadata.name is "n1", but must be "n2"',
      ON_NODE,
    ],
    [
      'placement: {avoidNodes: {conditions: {Ready: "False"}}, steer: true}',
      'it is not steered, since it has a node',
      ON_NODE,
    ],

    [
      'mutate: {merge: {metadata: {labels: {team: blue}}}}',
      'merge changes nothing: it already agrees with {"metadata":{"labels":{"team":"blue"}}}',
    ],
    [
      `${EACH}, mutate: {defaults: {image: redis}}`,
      'spec.containers[0]: defaults changes nothing: no field is missing of {"image":"redis"}',
    ],
    [
      'mutate: {patch: [{op: remove, path: /spec/hostPID, optional: true}]}',
      'patch changes nothing: its operations are ["remove /spec/hostPID"]',
    ],
    [`${ON_VOLUMES}, mutate: {merge: {name: x}}`, NO_VOLUMES],
    [`${EACH}, when: [{path: c.image, equals: redis}], mutate: {merge: {tty: true}}`, NOT_REDIS],
  ].map(([rule, note, given = POD, options = {}]) => [rule, note, given, options]),
)('%s says: %s', async (rule, note, given, options) => {
  const said = await explained(rule, given, options);
  expect(said).toContain(note);
  expect(said.filter((outcome) => ['violated', 'changed', 'error'].includes(outcome))).toEqual([]);
});

test('a message that fails only when it is explained leaves the verdict alone', async () => {
  const when = `when: [{path: object.metadata.name, equals: db, message: "{{ variables.broken }}"}]`;
  const said = await explained(`variables: [{name: broken, cel: object.spec.x}], ${when}, ${FAILS}`);
  expect([said[0], said.at(-1)]).toEqual(['skipped', expect.stringContaining('"when" does not hold')]);
});

describe('an exception that does not cover the object', () => {
  const exception = (fields) => [gateException('e', `{policies: [{name: p}], ${fields}}`)];
  test.each([
    ['match: {namespaces: [shop]}, expires: "2026-12-01T00:00:00Z"', 'it expired at 2026-12-01T00:00:00Z'],
    [
      'match: {namespaces: [shopp]}',
      'match.namespaces leaves it out: it wants shopp, and the namespace is "shop"',
    ],
    ['match: {kinds: [Service]}', 'match.kinds leaves it out: it is for Service, not Pod'],
    ['match: {operations: [UPDATE]}', 'match.operations leaves it out: it is for UPDATE, not CREATE'],
  ])('%s', async (fields, why) => {
    for (const rule of [FAILS, 'limit: {max: 0}', 'mutate: {merge: {spec: {hostPID: true}}}'])
      expect((await explained(rule, POD, {}, exception(fields))).at(-1)).toBe(
        `GateException e does not cover it: ${why}`,
      );
  });

  test('is not mentioned under a rule that passes', async () => {
    expect(await explained('require: [{cel: "true"}]', POD, {}, exception('match: {names: [db]}'))).toEqual([
      'passed',
      'true is true',
    ]);
  });
});

test("a tenant's label is shown as text, and cut short", async () => {
  const policies = [policyOf(`match: {objectSelector: {matchLabels: {team: red}}}, ${FAILS}`)];
  const labels = { other: 'x'.repeat(5000), team: '\u001b[2J' };
  const { explanations } = await (
    await loadGate({ policies })
  ).check(podWith({}, { labels }), { explain: true });
  expect(explanationLines(explanations)).toEqual([
    expect.stringMatching(/the object has team=\\u001b\[2J, other=x{300,400}…$/),
  ]);
});

test('a failing case says why each rule did nothing, generate included', async () => {
  const generate = 'generate: {object: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}}';
  const policy = gatePolicy(
    'p',
    `{match: {kinds: [Pod]}, rules: [
    {name: total, limit: {per: [object.metadata.lables.team], max: 0}},
    {name: named, match: {names: [db]}, ${generate}},
    {name: other, match: {kinds: [Service]}, ${generate}},
    {name: warned, action: Warn, ${generate}},
    {name: made, ${generate}}]}`,
  );
  const suite = {
    apiVersion: 'tallygate.dev/v1alpha1',
    kind: 'GateTest',
    metadata: { name: 's' },
    policies: ['p.yaml'],
    cases: [{ name: 'c', object: POD, expect: { allowed: false } }],
  };
  const { suites } = await runSuites([directoryWith({ 'p.yaml': [policy], 's.yaml': [suite] })]);
  expect(suites[0].cases[0].failure.map((line) => line.trim()).slice(-5)).toEqual([
    `p/total: passed: it is in no group: ${MISSPELT}`,
    'p/warned: skipped: under Warn, generate does nothing',
    'p/named: not matched: match.names leaves it out: it wants db, and the name is "web"',
    'p/other: not matched: it is for Service, not Pod',
    'p/made: passed: it generates ConfigMap shop/c',
  ]);
});
