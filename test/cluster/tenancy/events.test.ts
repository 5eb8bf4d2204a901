import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { admissionsOn, countPolicy, MUTATING, PATIENT, VALIDATING } from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { configMap, deployment, node, pod } from '../../support/fixtures/objects.js';
import { isAllowed } from '../../support/installation.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gateException, gatePolicy } from '../../support/policies.js';
import { startTallygate } from '../../support/tallygate.js';

describeCluster('what a tenant hears of its workloads', () => {
  const plane = useControlPlane({ controllerManager: true, scheduler: true });
  const { addNamespaces, podsIn } = admissionsOn(plane);
  let tallygate;
  beforeAll(async () => {
    // Nothing but a trigger starts a second audit, which is in a process of its own.
    tallygate = await startTallygate(plane, {
      values: { ...PATIENT, audit: { interval: '24h', separate: true } },
    });
    await ok(plane.api.create(node('only', { labels: { pool: 'reserved' } })));
  });
  afterEach(() => tallygate?.deletePolicies());
  afterAll(() => tallygate?.stop());

  const eventsIn = async (namespace) =>
    (await ok(plane.api.list({ apiVersion: 'v1', kind: 'Event', metadata: { namespace } }))).items.filter(
      ({ source }) => source.component === 'tallygate',
    );
  const told = async (where) =>
    (await eventsIn(where)).map(
      ({ involvedObject: { kind, name }, reason, message }) => `${kind} ${name} ${reason}: ${message}`,
    );
  const untilTold = (where, ...lines) =>
    eventually(async () => expect((await told(where)).sort()).toEqual(lines));
  const untilPods = (where, count) => eventually(async () => expect(await podsIn(where)).toHaveLength(count));
  const scale = (where, target, replicas) =>
    plane.kubectl(['scale', '-n', where, target, `--replicas=${replicas}`]);

  const imagePolicy = (where, action = 'Deny') =>
    gatePolicy(where, {
      action,
      help: 'https://wiki.example.com/images',
      match: { kinds: ['Pod'], namespaces: [where], podTemplates: true },
      rules: [{ name: 'registry', require: [{ every: 'containers[*].image', startsWith: 'good.example/' }] }],
    });
  const FAULT =
    'container app: image is "registry.example/app:1", but must start with "good.example/" (help: https://wiki.example.com/images)';

  test('a Deployment that goes past a limit under Warn has one Event, which counts its pods', async () => {
    await addNamespaces('warned');
    await tallygate.applyPolicy(countPolicy('warned', 'Pod', 4, { action: 'Warn' }));
    await ok(plane.api.create(deployment('warned', 'web', 7)));
    await untilPods('warned', 7);
    await eventually(async () =>
      expect(await eventsIn('warned')).toMatchObject([{ count: 3, type: 'Warning' }]),
    );
    const { stdout } = await plane.kubectl(['describe', 'deployment', 'web', '-n', 'warned']);
    expect(stdout).toMatch(
      /PolicyWarning .* tallygate +A new pod got a warning: warned\/count: namespace warned has \d Pod objects/,
    );
  });

  test('scaling an old workload warns, and the denials of its pods are put on it', async () => {
    await addNamespaces('old');
    const web = await ok(plane.api.create(deployment('old', 'web')));
    await ok(plane.api.create({ ...deployment('old', 'db', 0), kind: 'StatefulSet' }));
    await untilPods('old', 1);
    await tallygate.applyPolicy(imagePolicy('old'));
    for (const target of ['deployment/web', 'statefulset/db'])
      expect((await scale('old', target, 2)).stderr).toBe(
        `Warning: old/registry: new pods will be denied: ${FAULT}\n`,
      );
    const denied = `PolicyDenied: A new pod was denied: old/registry: ${FAULT}`;
    await untilTold('old', `Deployment web ${denied}`, `StatefulSet db ${denied}`);

    const mended = [
      { op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'good.example/app' },
    ];
    await ok(plane.api.patch(web, mended, { type: 'json' }));
    expect((await scale('old', 'deployment/web', 3)).stderr).toBe('');

    // Scaling neither waits for Tallygate in an outage, nor reaches it from an autoscaler.
    const entries = (await ok(plane.api.get(VALIDATING))).webhooks.filter(({ rules }) =>
      JSON.stringify(rules).includes('/scale'),
    );
    expect(entries.map(({ failurePolicy }) => failurePolicy)).toEqual(['Ignore']);
    const calls = () => tallygate.metric('tallygate_admission_requests_total', { kind: 'Scale' });
    const before = await calls();
    const hpa = '--as=system:serviceaccount:kube-system:horizontal-pod-autoscaler';
    const body = [
      '--subresource=scale',
      '--type=merge',
      '-p',
      '{"spec":{"replicas":1}}',
      '--as-group=system:masters',
    ];
    expect((await plane.kubectl([hpa, 'patch', 'statefulset/db', '-n', 'old', ...body])).stdout).toContain(
      'patched',
    );
    expect([before > 0, await calls()]).toEqual([true, before]);
  });

  test("a dry run and a forged owner make no Event, and a Job's false owner gets none", async () => {
    await addNamespaces('forged');
    const victim = await ok(plane.api.create(deployment('forged', 'victim', 0)));
    const template = { spec: { ...pod('', '').spec, restartPolicy: 'Never' } };
    const batch = (kind, name, spec) => ({
      apiVersion: 'batch/v1',
      kind,
      metadata: { namespace: 'forged', name },
      spec,
    });
    const cron = await ok(
      plane.api.create(
        batch('CronJob', 'nightly', { schedule: '0 0 1 1 *', jobTemplate: { spec: { template } } }),
      ),
    );
    const [set] = await eventually(async () => {
      const { items } = await ok(plane.api.list({ ...victim, kind: 'ReplicaSet' }));
      return items.length > 0 && items;
    });
    await tallygate.applyPolicy(imagePolicy('forged', 'Warn'));
    const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }, object) => ({
      ...object,
      metadata: { ...object.metadata, ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] },
    });
    const claiming = ownedBy({ ...set, apiVersion: 'apps/v1', kind: 'ReplicaSet' }, pod('forged', 'claims'));
    const controller = await plane.serviceAccount('kube-system', 'replicaset-controller');
    expect((await controller.api.create(claiming, { dryRun: true })).warnings).toHaveLength(1);
    expect((await plane.api.create(claiming)).warnings).toHaveLength(1);

    const other = {
      spec: { ...template.spec, containers: [{ name: 'app', image: 'registry.example/app:1', args: ['x'] }] },
    };
    await ok(plane.api.create(ownedBy(cron, batch('Job', 'stray', { template: other }))));
    await ok(plane.api.create(ownedBy(cron, batch('Job', 'run', { template }))));
    // A namespace's Events are written in order, so any for the two pods above would be there by now.
    const warned = `PolicyWarning: A new pod got a warning: forged/registry: ${FAULT}`;
    await untilTold('forged', `CronJob nightly ${warned}`, `Job stray ${warned}`);
  });

  test("a warning that only the scheduler heard goes on the pod's workload", async () => {
    await addNamespaces('placed');
    const rules = [
      { name: 'pool', placement: { avoidNodes: { selector: { matchLabels: { pool: 'reserved' } } } } },
    ];
    await tallygate.applyPolicy(
      gatePolicy('placed', { action: 'Warn', match: { namespaces: ['placed'] }, rules }),
    );
    await ok(plane.api.create(deployment('placed', 'web', 2)));
    await untilTold(
      'placed',
      'Deployment web PolicyWarning: The binding of a pod to a node got a warning: placed/pool: this pod may not run on node only: it has the label pool=reserved',
    );
  });

  test("a tenant's Event that has taken the name of Tallygate's is not written to", async () => {
    await addNamespaces('taken');
    await tallygate.applyPolicy(imagePolicy('taken', 'Warn'));
    await ok(plane.api.create(deployment('taken', 'web')));
    const [{ metadata, involvedObject }] = await eventually(
      async () => (await eventsIn('taken')).length > 0 && eventsIn('taken'),
    );
    const theirs = {
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { namespace: 'taken', name: metadata.name },
      involvedObject,
      message: 'mine',
    };
    await ok(plane.api.delete(theirs));
    await ok(plane.api.create(theirs));
    await scale('taken', 'deployment/web', 2);
    await untilTold(
      'taken',
      `Deployment web PolicyWarning: A new pod got a warning: taken/registry: ${FAULT}`,
    );
    expect((await ok(plane.api.get(theirs))).message).toBe('mine');
  });

  test("an exception's expiry gives an Event and a metric and starts an audit, as does switching back on", async () => {
    await tallygate.startReplica({ deployment: 'tallygate-audit' });
    await addNamespaces('lapse');
    await ok(plane.api.create(configMap('lapse', 'first')));
    const policy = gatePolicy('lapse', {
      match: { kinds: ['ConfigMap'], namespaces: ['lapse'], names: ['first', 'second'] },
      rules: [{ name: 'never', require: [{ cel: 'false' }] }],
    });
    const exception = (expires) =>
      gateException('lapse', { policies: [{ name: 'lapse' }], match: { names: ['first'] }, expires });
    const untilAudited = (violations) =>
      eventually(async () =>
        expect((await ok(plane.api.get(policy))).status.audit).toMatchObject({ violations }),
      );
    const expired = () => tallygate.replicas[0].metric('tallygate_exception_expired', { exception: 'lapse' });
    await tallygate.applyPolicy(policy);
    await untilAudited(1);
    const expires = `${new Date(Date.now() + 20_000).toISOString().slice(0, 19)}Z`;
    await tallygate.applyPolicy(exception(expires));
    await untilAudited(0);
    expect([await told('default'), await expired()]).toEqual([[], 0]);

    await untilTold(
      'default',
      `GateException lapse Expired: It expired at ${expires}, and what it covered is judged again by lapse. Extend spec.expires, or delete it.`,
    );
    expect(await expired()).toBe(1);
    await untilAudited(1);

    for (const configuration of [VALIDATING, MUTATING]) await ok(plane.api.delete(configuration));
    await eventually(() => ok(plane.api.create(configMap('lapse', 'second'))));
    for (const configuration of [VALIDATING, MUTATING]) await ok(plane.api.create(configuration));
    await untilAudited(2);
  });

  test('without the permission for Events, as after an upgrade of the image alone, all else works', async () => {
    const role = tallygate.objects.find(
      ({ kind, metadata }) => kind === 'ClusterRole' && metadata.name === 'tallygate',
    );
    await ok(
      plane.api.apply({
        ...role,
        rules: role.rules.filter(({ resources }) => !resources.includes('events')),
      }),
    );
    await eventually(async () => !(await isAllowed(plane, { verb: 'create', resource: 'events' })));
    await addNamespaces('upgraded');
    await tallygate.applyPolicy(imagePolicy('upgraded', 'Warn'));
    await ok(plane.api.create(deployment('upgraded', 'web', 2)));
    await untilPods('upgraded', 2);
    await eventually(
      async () => (await tallygate.metric('tallygate_event_writes_total', { result: 'forbidden' })) > 0,
    );
    expect([await told('upgraded'), await tallygate.replicas[0].isReady()]).toEqual([[], true]);
  });
});
