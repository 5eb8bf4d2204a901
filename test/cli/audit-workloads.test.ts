import { expect, test } from '@jest/globals';
import { runTallygate, useDirectories } from '../support/command.js';
import { pod } from '../support/fixtures/objects.js';
import { gateException, gatePolicy } from '../support/policies.js';
import { containersOf, deploymentOf, imagesPolicy } from '../support/reports/images.js';

const directoryWith = useDirectories();
const BAD = { app: 'bad/app' };
const GOOD = { app: 'ok/app' };
const WARN = imagesPolicy({ action: 'Warn' });

const withUid = (object) => ({
  ...object,
  metadata: { ...object.metadata, uid: `${object.kind}-${object.metadata.name}` },
});
function madeBy({ apiVersion, kind, metadata: { name, uid } }, object) {
  const ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
  return withUid({ ...object, metadata: { ...object.metadata, ownerReferences } });
}
const podOf = (owner, name, images) =>
  madeBy(owner, pod(owner.metadata.namespace, name, { spec: containersOf(images) }));

/** A Deployment, its ReplicaSet and two pods, with the pods first. */
function running(name, images, { where = 'a', inPods = images, hash = 'x' } = {}) {
  const top = withUid(deploymentOf(where, name, images, 2));
  const set = madeBy(top, {
    ...top,
    kind: 'ReplicaSet',
    metadata: { namespace: where, name: `${name}-${hash}` },
  });
  return [podOf(set, `${name}-${hash}-1`, inPods), podOf(set, `${name}-${hash}-2`, inPods), set, top];
}

const audit = (policies, objects, args = [], files = {}) =>
  runTallygate(['audit', '-p', 'p.yaml', '-i', 'o.yaml', '--group-by', 'workload', ...args], {
    cwd: directoryWith({ 'p.yaml': policies, 'o.yaml': objects, ...files }),
  });

async function found(policies, objects, ...args) {
  const { code, stdout } = await audit(policies, objects, ['-o', 'json', ...args]);
  const { violations, workloads } = JSON.parse(stdout);
  return {
    code,
    violations: violations.map(
      ({ resource, objects: count }) => `${resource.kind} ${resource.name} x${count}`,
    ),
    losing: workloads.flatMap(({ resource, rules }) =>
      rules.map(({ losesPods, exception }) =>
        [resource.name, losesPods, exception?.name].filter(Boolean).join(' '),
      ),
    ),
  };
}

test.each([true, false])('a violation counts once, with podTemplates %s', async (podTemplates) => {
  const policy = imagesPolicy({ action: 'Warn', match: { podTemplates } });
  const objects = [...running('web', { ...BAD, side: 'bad/side' }), ...running('fine', GOOD)];
  expect(await found([policy], objects)).toEqual({
    code: 1,
    violations: ['Deployment web x4', 'Deployment web x4'],
    losing: ['web yes'],
  });
});

test('an audit by object says that it counts separately, even if no example is a pod', async () => {
  const policy = imagesPolicy({ match: { podTemplates: true } });
  const tops = ['a', 'b', 'c', 'd', 'e'].map((name) => deploymentOf('a', name, BAD));
  const saysSo = async (objects, grouping) =>
    /counted separately.*\n.*--group-by workload/.test(
      (await audit([policy], objects, ['--group-by', grouping])).stdout,
    );
  const all = [...tops, ...running('web', BAD)];
  expect(await Promise.all([saysSo(all, 'object'), saysSo(all, 'workload'), saysSo(tops, 'object')])).toEqual(
    [true, false, false],
  );
});

test('only what will make another pod can lose it', async () => {
  const template = { spec: { ...containersOf(BAD), restartPolicy: 'Never' } };
  const batch = (kind, name, rest) =>
    withUid({ apiVersion: 'batch/v1', kind, metadata: { namespace: 'a', name }, ...rest });
  const done = batch('Job', 'done', {
    spec: { template },
    status: { conditions: [{ type: 'Complete', status: 'True' }] },
  });
  const owner = (apiVersion, kind, name) => withUid({ apiVersion, kind, metadata: { namespace: 'a', name } });
  const objects = [
    batch('CronJob', 'idle', { spec: { jobTemplate: { spec: { template } } } }),
    done,
    { ...podOf(done, 'done-1', BAD), status: { phase: 'Succeeded' } },
    pod('a', 'bare', { spec: containersOf(BAD) }),
    podOf(owner('v1', 'Node', 'n'), 'static', BAD),
    podOf(owner('example.com/v1', 'Database', 'db'), 'db-0', BAD),
    ...running('dns', BAD, { where: 'kube-system' }),
  ];
  expect(await found([WARN], objects)).toMatchObject({
    violations: [
      'CronJob idle x1',
      'Database db x1',
      'Job done x2',
      'Pod bare x1',
      'Pod static x1',
      'Deployment dns x4',
    ],
    losing: ['idle yes', 'db yes'],
  });
  expect((await found([WARN], objects, '--exempt-namespaces', 'a*')).losing).toEqual(['dns yes']);
});

test("pods that violate what their template doesn't are a maybe", async () => {
  const objects = running('web', GOOD, { inPods: { ...GOOD, injected: 'bad/proxy' } });
  expect(JSON.parse((await audit([WARN], objects, ['-o', 'json'])).stdout)).toMatchObject({
    violations: [
      { resource: { kind: 'Deployment' }, foundIn: { kind: 'Pod' }, field: 'spec.containers[1].image' },
    ],
    workloads: [{ rules: [{ losesPods: 'maybe' }] }],
  });
});

test.each([
  [
    'a rule that runs only in audits',
    { runAt: ['Background'], require: [{ path: 'object.spec.hostname', exists: true }] },
  ],
  ['a mutation', { mutate: { defaults: { spec: { hostname: 'h' } } } }],
])('%s takes no pods', async (_, rule) => {
  const policy = gatePolicy('p', { match: { kinds: ['Pod'] }, rules: [{ name: 'r', ...rule }] });
  expect(await found([policy], running('web', GOOD))).toMatchObject({
    violations: ['Deployment web x2'],
    losing: [],
  });
});

test("a rule on pods' names is not tried on templates, whose pods have none", async () => {
  const policy = gatePolicy(
    'p',
    `{match: {kinds: [Pod]}, rules: [{name: r, require: [{cel: "object.metadata.name.endsWith('1') || object.metadata.name.endsWith('2')"}]}]}`,
  );
  expect(await found([policy], running('web', GOOD))).toEqual({ code: 0, violations: [], losing: [] });
});

test('a group over its limit is one violation, and puts each of its workloads at risk', async () => {
  const policy = gatePolicy(
    'p',
    '{action: Warn, match: {kinds: [Pod]}, rules: [{name: r, limit: {per: [namespace], max: 3}}]}',
  );
  const objects = [
    ...running('api', GOOD),
    ...running('web', GOOD),
    ...running('other', GOOD, { where: 'b' }),
  ];
  expect(await found([policy], objects)).toMatchObject({
    violations: ['Deployment api x2'],
    losing: ['api yes', 'web yes'],
  });
});

const exception = (name, names, expires?) =>
  gateException(name, {
    policies: [{ name: 'images' }],
    match: { kinds: ['Deployment'], names },
    reason: 'old',
    expires,
  });
const EXCEPTED = [
  imagesPolicy(),
  exception('another', ['fine'], '2031-01-01T00:00:00Z'),
  exception('early', ['web', 'api', 'kept'], '2031-01-01T00:00:00Z'),
  exception('late', ['web'], '2032-01-01T00:00:00Z'),
  exception('lasting', ['kept']),
];
const COVERED = [...['web', 'api', 'kept'].flatMap((name) => running(name, BAD)), ...running('fine', GOOD)];

test('a workload loses its pods when the last exception that covers it expires, which is no violation yet', async () => {
  expect(await found(EXCEPTED, COVERED, '--now', '2030-01-01T00:00:00Z')).toEqual({
    code: 0,
    violations: [],
    losing: ['api yes early', 'web yes late'],
  });
});

test('text lists the workloads by when they lose their pods', async () => {
  expect((await audit(EXCEPTED, COVERED, ['--now', '2031-06-01T00:00:00Z'])).stdout).toContain(`
Would lose their pods under Deny: 1 workload
  Deployment a/api: images/registry
Would lose their pods under Deny when GateException late expires, at 2032-01-01T00:00:00Z: 1 workload
  Deployment a/web: images/registry
`);
});

test('a baseline by workload survives new pods and a new ReplicaSet', async () => {
  const inPods = { ...BAD, injected: 'bad/proxy' };
  const { stdout } = await audit([WARN], running('web', BAD, { inPods }), ['-o', 'json']);
  const later = await audit([WARN], running('web', BAD, { inPods, hash: 'y' }), ['--baseline', 'b.json'], {
    'b.json': stdout,
  });
  expect(later).toEqual({ code: 0, stderr: '', stdout: expect.stringContaining('0 new, 2 unchanged') });
});
