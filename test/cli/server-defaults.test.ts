import { expect, test } from '@jest/globals';
import { toYaml } from '../../src/util/yaml-output.js';
import { runTallygate, useDirectories } from '../support/command.js';
import { deployment, namespace, pod } from '../support/fixtures/objects.js';
import { gatePolicy } from '../support/policies.js';

const directoryWith = useDirectories();
const policyOf = (rule) =>
  gatePolicy('p', `{match: {kinds: [Pod], podTemplates: true}, rules: [{name: r, ${rule}}]}`);
const withResources = (resources) =>
  pod('a', 'p', { spec: { containers: [{ name: 'c', image: 'app:1', resources }] } });
const plain = pod('a', 'p');
const inA = (kind, name, fields) => ({
  apiVersion: 'v1',
  kind,
  metadata: { namespace: 'a', name },
  ...fields,
});
const limitRange = inA('LimitRange', 'usual', {
  spec: { limits: [{ type: 'Container', defaultRequest: { cpu: '100m' } }] },
});

async function check(rule, objects, inventory = [], ...flags) {
  const cwd = directoryWith({ 'p.yaml': [policyOf(rule)], 'i.yaml': [namespace('a'), ...inventory] });
  const { stdout } = await runTallygate(
    ['check', '-', '-p', 'p.yaml', '-i', 'i.yaml', '-o', 'json', ...flags],
    { input: toYaml(objects), cwd },
  );
  return JSON.parse(stdout);
}

const NO_MOUNTS = `require: [{none: 'containers[*].volumeMounts[*].name', startsWith: kube-api-access-}]`;
const NO_TOLERATIONS = `require: [{none: 'object.spec.tolerations[*].key', exists: true}]`;
const HAS_REQUEST = `require: [{every: 'containers[*].resources.requests.cpu', exists: true}]`;

test.each([
  ['the mounted token', NO_MOUNTS, [plain, deployment('a', 'web')], [], false, true],
  [
    'a ServiceAccount that mounts none',
    NO_MOUNTS,
    [plain, deployment('a', 'web')],
    [inA('ServiceAccount', 'default', { automountServiceAccountToken: false })],
    true,
    true,
  ],
  ['the default tolerations', NO_TOLERATIONS, [plain, deployment('a', 'web')], [], false, true],
  [
    'an empty key',
    `require: [{every: 'object.spec.tolerations[*].key', exists: true}]`,
    [pod('a', 'p', { spec: { tolerations: [{ key: '', operator: 'Exists' }] } })],
    [],
    false,
    true,
  ],
  ['limits alone', HAS_REQUEST, [withResources({ limits: { cpu: 1 } })], [], true, false],
  ['a LimitRange', HAS_REQUEST, [plain, deployment('a', 'web')], [limitRange], true, false],
  [
    'a quantity in a list',
    `require: [{every: 'containers[*].resources.requests.cpu', in: [0.5, 1]}]`,
    ['500m', 0.5, '1000m'].map((cpu) => withResources({ requests: { cpu } })),
    [],
    true,
    true,
  ],
  [
    'a label that looks like a quantity',
    `require: [{path: object.metadata.labels.size, equals: 1000}]`,
    [pod('a', 'p', { labels: { size: '1k' } })],
    [],
    false,
    false,
  ],
])('%s', async (_, rule, objects, inventory, allowed, allowedAsWritten) => {
  const reports = await Promise.all([
    check(rule, objects, inventory),
    check(rule, objects, inventory, '--no-server-defaults'),
  ]);
  expect(reports.map(({ results }) => results.map((result) => result.allowed))).toEqual(
    [allowed, allowedAsWritten].map((verdict) => objects.map(() => verdict)),
  );
});

test('only a violation that is due to a default says so', async () => {
  const written = pod('a', 'p', { spec: { tolerations: [{ key: 'mine', operator: 'Exists' }] } });
  const { violations } = await check(NO_TOLERATIONS, [written]);
  expect(
    violations.map(({ message, dueToDefault }) => [
      message.endsWith('(due to what Kubernetes fills in)'),
      dueToDefault,
    ]),
  ).toEqual([
    [false, undefined],
    [true, true],
    [true, true],
  ]);
});

test('output has the mutations and none of the defaults, and a default that the server has filled changes nothing', async () => {
  const rule = `forEach: {path: 'containers[*]', as: c}, mutate: {defaults: {imagePullPolicy: Always, workingDir: /app}}`;
  const { objects } = await check(rule, [plain]);
  expect(objects).toEqual([
    { ...plain, spec: { containers: [{ ...plain.spec.containers[0], workingDir: '/app' }] } },
  ]);
});

test('a review and an object with a uid are left as they are', async () => {
  const review = {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: { operation: 'CREATE', object: plain },
  };
  const { summary } = await check(NO_TOLERATIONS, [
    review,
    { ...plain, metadata: { ...plain.metadata, uid: 'u' } },
  ]);
  expect(summary).toEqual({ objects: 2, violations: 0 });
});

test('an audit of files has the defaults, wherever the LimitRange stands', async () => {
  const cwd = directoryWith({
    'p.yaml': [policyOf(HAS_REQUEST)],
    'i.yaml': [plain, deployment('a', 'web'), limitRange],
  });
  const audit = async (...flags) =>
    (await runTallygate(['audit', '--policies', 'p.yaml', '--inventory', 'i.yaml', ...flags], { cwd })).code;
  expect([await audit(), await audit('--no-server-defaults')]).toEqual([0, 1]);
});

test('a suite has them only where it asks', async () => {
  const suite = (serverDefaults, cases) => ({
    apiVersion: 'tallygate.dev/v1alpha1',
    kind: 'GateTest',
    metadata: { name: `s-${serverDefaults}` },
    policies: [policyOf(NO_TOLERATIONS)],
    ...(serverDefaults && { serverDefaults }),
    cases: cases.map(([own, allowed], index) => ({
      name: `c${index}`,
      object: plain,
      ...own,
      expect: { allowed },
    })),
  });
  const suites = [
    suite(undefined, [
      [{}, true],
      [{ serverDefaults: true }, false],
    ]),
    suite(true, [
      [{}, false],
      [{ serverDefaults: false }, true],
    ]),
  ];
  expect((await runTallygate(['test', '-'], { input: toYaml(suites) })).stdout).toContain(
    '4 passed, 0 failed',
  );
});
