import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { eventually } from '../../support/eventually.js';
import { bundled, disruptionBudget, PROJECT_LABEL } from '../../support/fixtures/bundled.js';
import { configMap, deployment, ingress, namespace, pod } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gateException, gatePolicy } from '../../support/policies.js';
import { startTallygate } from '../../support/tallygate.js';

describeCluster('the policy language on a real control plane', () => {
  const plane = useControlPlane({ controllerManager: true });
  let tallygate;
  beforeAll(async () => {
    tallygate = await startTallygate(plane);
  });
  afterEach(() => tallygate.deletePolicies());
  afterAll(() => tallygate?.stop());

  const create = (object) => ok(plane.api.create(object));
  async function inNamespace(name, policies, labels?) {
    await create(namespace(name, { labels }));
    await tallygate.applyPolicy(policies);
  }
  async function refusal(call) {
    const { status, body } = await call;
    return `${status} ${body.message}`;
  }
  const withContainers = (ns, name, ...resources) =>
    pod(ns, name, {
      spec: {
        containers: resources.map((one, index) => ({ name: `c${index}`, image: 'app:1', resources: one })),
      },
    });

  test('ndots and a GPU pool are set from annotations', async () => {
    await inNamespace('annotated', bundled('ndots', 'gpu-node-pool'));
    const annotations = { 'example.com/ndots': '2', 'example.com/node-pool': 'gpu-a100' };
    const dnsConfig = { options: [{ name: 'ndots', value: '5' }, { name: 'edns0' }] };
    const { spec } = await create(pod('annotated', 'p', { annotations, spec: { dnsConfig } }));
    expect(spec.dnsConfig.options).toEqual([{ name: 'ndots', value: '2' }, { name: 'edns0' }]);
    expect(spec.nodeSelector).toEqual({ 'example.com/node-pool': 'gpu-a100' });
    expect(spec.tolerations.filter(({ key }) => key === 'nvidia.com/gpu')).toHaveLength(1);
    expect((await create(pod('annotated', 'plain'))).spec).not.toHaveProperty('dnsConfig');
  });

  test("the pods of a CronJob's Job get the do-not-evict hint", async () => {
    await inNamespace('jobs', bundled('do-not-evict-jobs'));
    const template = { spec: { ...pod('', '').spec, restartPolicy: 'Never' } };
    const spec = { schedule: '0 0 1 1 *', jobTemplate: { spec: { template } } };
    await create({
      apiVersion: 'batch/v1',
      kind: 'CronJob',
      metadata: { namespace: 'jobs', name: 'yearly' },
      spec,
    });
    expect((await plane.kubectl(['-n', 'jobs', 'create', 'job', 'now', '--from=cronjob/yearly'])).code).toBe(
      0,
    );
    const made = await eventually(async () => (await ok(plane.api.list(pod('jobs', '')))).items[0] ?? false);
    expect(made.metadata.annotations['cluster-autoscaler.kubernetes.io/safe-to-evict']).toBe('false');
    expect((await create(pod('jobs', 'plain'))).metadata).not.toHaveProperty('annotations');
  });

  test('default resources never make a pod invalid', async () => {
    await inNamespace('defaults', bundled('default-resources'));
    const given = [{}, { requests: { cpu: '4', memory: '8Gi' } }, { limits: { cpu: '10m', memory: '16Mi' } }];
    const { spec } = await create(withContainers('defaults', 'p', ...given));
    expect(spec.containers.map(({ resources }) => resources)).toEqual([
      { requests: { cpu: '100m', memory: '128Mi' }, limits: { cpu: '1', memory: '512Mi' } },
      given[1],
      { ...given[2], requests: given[2].limits },
    ]);
  });

  test('a budget must leave room to drain, from both sides and through kubectl scale', async () => {
    await inNamespace('drain', bundled('room-to-drain'));
    const paused = { spec: { paused: true } };
    const budget = (terms) => disruptionBudget('drain', 'web', 'web', terms);
    const dryRun = (object) => refusal(plane.api.create(object, { dryRun: true }));
    await create(deployment('drain', 'web', 4, paused));
    await eventually(async () =>
      expect(await dryRun(budget({ minAvailable: 4 }))).toMatch(/^403 .*room-to-drain\/budget/),
    );
    expect(await dryRun(budget({ minAvailable: '80%' }))).toMatch(/^403/);
    expect(await dryRun(budget({ maxUnavailable: '0%' }))).toMatch(/^403/);
    await create(budget({ minAvailable: '60%' }));

    const scale = (replicas, ...more) =>
      plane.kubectl(['-n', 'drain', 'scale', 'deployment/web', `--replicas=${replicas}`, ...more]);
    await eventually(async () =>
      expect((await scale(2, '--dry-run=server')).stderr).toContain(
        'room-to-drain/deployment: with a replica count of 2',
      ),
    );
    expect(await refusal(plane.api.patch(deployment('drain', 'web'), { spec: { replicas: 1 } }))).toMatch(
      /^403/,
    );
    expect((await scale(3)).code).toBe(0);
    expect((await scale(0)).code).toBe(0);
  });

  test('a host and path have one Ingress', async () => {
    await inNamespace('paths', bundled('unique-ingress-paths'));
    await create(ingress('paths', 'first', ['shop.example.com']));
    const second = ingress('paths', 'second', ['shop.example.com']);
    expect(await refusal(plane.api.create(second))).toMatch(/^403 .*paths\/first/);
    second.spec.rules[0].http.paths[0].path = '/cart';
    await create(second);
  });

  test('GPUs are summed over a project', async () => {
    await create(namespace('gpu-b', { labels: { [PROJECT_LABEL]: 'ml' } }));
    await inNamespace('gpu-a', bundled('project-gpus'), { [PROJECT_LABEL]: 'ml' });
    const gpus = (count) => ({ limits: { 'nvidia.com/gpu': count } });
    await create(withContainers('gpu-a', 'p', gpus(4), gpus(2)));
    expect(await refusal(plane.api.create(withContainers('gpu-b', 'p', gpus(3))))).toMatch(
      /^403 .*projectId ml has a total of 6 .* the maximum is 8/,
    );
    await create(withContainers('gpu-b', 'p', gpus(2)));
    await create(pod('gpu-b', 'no-gpu'));
  });

  const registry = (match = {}) =>
    gatePolicy('registry', {
      match: { kinds: ['Pod'], ...match },
      rules: [
        { name: 'images', require: [{ every: 'containers[*].image', startsWith: 'registry.example/' }] },
      ],
    });

  test('an old violating pod can lose its finalizer, and kubectl debug is judged', async () => {
    await create(namespace('old'));
    const old = withContainers('old', 'violating', {});
    await create({ ...old, metadata: { ...old.metadata, finalizers: ['example.com/keep'] } });
    await create(pod('old', 'sound'));
    await tallygate.applyPolicy(registry());

    await ok(plane.api.delete(old));
    const newImage = [{ op: 'replace', path: '/spec/containers/0/image', value: 'app:2' }];
    expect(await refusal(plane.api.patch(old, newImage, { type: 'json' }))).toMatch(/^403/);
    await ok(plane.api.patch(old, { metadata: { finalizers: null } }));
    expect((await plane.api.get(old)).status).toBe(404);

    const debug = (image) =>
      plane.kubectl(['-n', 'old', 'debug', 'sound', `--image=${image}`, '--profile=baseline']);
    expect((await debug('busybox')).stderr).toContain(
      'registry/images: spec.ephemeralContainers[0].image is "busybox"',
    );
    expect((await debug('registry.example/tools')).code).toBe(0);
  });

  test("a workload's template is judged in its own terms, and an exec by its options", async () => {
    await inNamespace('templates', registry({ podTemplates: true }));
    const bad = deployment('templates', 'web', 0);
    bad.spec.template.spec.containers[0].image = 'nginx';
    expect(await refusal(plane.api.create(bad))).toContain(
      'spec.template.spec.containers[0].image is "nginx"',
    );

    await create(pod('templates', 'p'));
    await tallygate.applyPolicy(
      gatePolicy(
        'exec',
        '{ match: { kinds: [Pod], subresources: [exec], names: [p] }, rules: [{ name: shell, require: [{ none: "object.command[*]", equals: sh }] }] }',
      ),
    );
    const exec = async (command) =>
      (await plane.kubectl(['-n', 'templates', 'exec', 'p', '--', command])).stderr;
    expect(await exec('sh')).toContain('exec/shell');
    expect(await exec('ls')).toContain('does not have a host assigned');
  });

  test.each([
    ['a watch', {}],
    ['a watch of one namespace', { inNamespaces: ['default'] }],
    ['the API server', { live: true }],
  ])('a lookup from %s finds what was made a moment ago', async (_, how) => {
    const name = `settings-${Object.keys(how).join().toLowerCase()}x`;
    await tallygate.applyPolicy(
      gatePolicy('settings', {
        match: { kinds: ['Pod'] },
        variables: [
          {
            name: 'settings',
            lookup: { kind: 'ConfigMap', namespace: 'default', name: '{{ object.metadata.name }}', ...how },
          },
        ],
        rules: [{ name: 'ready', require: [{ path: 'variables.settings.data.ready', equals: true }] }],
      }),
    );
    expect(await refusal(plane.api.create(pod('default', name)))).toMatch(/^403/);
    await create(configMap('default', name, { data: { ready: 'true' } }));
    await create(pod('default', name));
    const { watches } = await tallygate.replicas[0].configz();
    expect(watches.map((watch) => watch.name)).toEqual(
      'live' in how ? [] : ['inNamespaces' in how ? 'ConfigMap in default' : 'ConfigMap'],
    );
  });

  test("a patch that can't apply follows failurePolicy, and never reaches the API server", async () => {
    const rules = [{ name: 'drop', mutate: { patch: [{ op: 'remove', path: '/data/absent' }] } }];
    const policy = (failurePolicy) =>
      gatePolicy('patch', { failurePolicy, match: { kinds: ['ConfigMap'], names: ['patched'] }, rules });
    await tallygate.applyPolicy(policy('Fail'));
    expect(await refusal(plane.api.create(configMap('default', 'patched')))).toMatch(
      /^500 .*denied the request: patch\/drop/,
    );
    await tallygate.applyPolicy(policy('Ignore'));
    await create(configMap('default', 'patched'));
  });

  test('an exception lets its objects through until it expires', async () => {
    await inNamespace('excepted', registry());
    const exception = (expires) =>
      gateException('migration', {
        policies: [{ name: 'registry' }],
        match: { namespaces: ['excepted'] },
        reason: 'moving',
        expires,
      });
    const status = async (ns) =>
      (await plane.api.create(withContainers(ns, 'p', {}), { dryRun: true })).status;
    await tallygate.applyPolicy(exception('2999-01-01T00:00:00Z'));
    await tallygate.waitForCondition(exception(undefined), 'Enforced');
    expect([await status('excepted'), await status('default')]).toEqual([201, 403]);

    const expiry = Date.now() + 2000;
    await tallygate.applyPolicy(exception(new Date(expiry).toISOString()));
    await eventually(async () => (await status('excepted')) === 403);
    expect(Date.now()).toBeGreaterThanOrEqual(expiry);
    await eventually(async () =>
      expect((await ok(plane.api.get(exception(undefined)))).status.conditions[1]).toMatchObject({
        status: 'False',
        reason: 'Expired',
      }),
    );
  });
});
