import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { admissionsOn, conditionOf, outcomeOf, PATIENT } from '../../support/admissions.js';
import { runTallygate } from '../../support/command.js';
import { eventually } from '../../support/eventually.js';
import { deployment, node, pod } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gateException, gatePolicy } from '../../support/policies.js';
import { startTallygate } from '../../support/tallygate.js';

const API_VERSIONS = {
  ReplicaSet: 'apps/v1',
  StatefulSet: 'apps/v1',
  DaemonSet: 'apps/v1',
  Job: 'batch/v1',
  CronJob: 'batch/v1',
};

describeCluster('workloads and their controllers', () => {
  const plane = useControlPlane({ controllerManager: true, scheduler: true });
  const { addNamespaces, create, podsIn } = admissionsOn(plane);
  let tallygate;
  beforeAll(async () => {
    tallygate = await startTallygate(plane, { values: PATIENT });
    await ok(plane.api.create(node('only', { labels: { pool: 'reserved' } })));
  });
  afterEach(() => tallygate?.deletePolicies());
  afterAll(() => tallygate?.stop());

  const named = (kind, namespace, name?) => ({
    apiVersion: API_VERSIONS[kind],
    kind,
    metadata: { namespace, name },
  });
  const list = async (kind, where) => (await ok(plane.api.list(named(kind, where)))).items;
  const jobSpec = { template: { spec: { ...pod('', '').spec, restartPolicy: 'Never' } } };
  const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }, object) => ({
    ...object,
    metadata: { ...object.metadata, ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] },
  });
  const untilPods = (where, count) => eventually(async () => expect(await podsIn(where)).toHaveLength(count));
  const setImage = (target, image) =>
    ok(
      plane.api.patch(
        target,
        [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value: image }],
        { type: 'json' },
      ),
    );
  const untilRefused = (where, name) =>
    eventually(async () => {
      const { items } = await ok(
        plane.api.list({ apiVersion: 'v1', kind: 'Event', metadata: { namespace: where } }),
      );
      return items.some(
        ({ involvedObject, message }) =>
          involvedObject.name === name && message.includes('denied the request'),
      );
    });

  const imagePolicy = (where, match = { podTemplates: true }) =>
    gatePolicy(where, {
      match: { kinds: ['Pod'], namespaces: [where], ...match },
      rules: [{ name: 'registry', require: [{ every: 'containers[*].image', startsWith: 'good.example/' }] }],
    });
  async function except(where, match) {
    const exception = gateException(where, {
      policies: [{ name: where }],
      match: { namespaces: [where], ...match },
    });
    await ok(plane.api.apply(exception));
    await tallygate.waitForCondition(exception, 'Enforced');
  }
  async function audited(where) {
    const { stdout } = await runTallygate(['audit', '--kubeconfig', plane.kubeconfig, '--output', 'json']);
    return JSON.parse(stdout)
      .violations.filter(({ policy }) => policy === where)
      .map(({ resource }) => `${resource.kind} ${resource.name}`);
  }

  test('an exception for a Deployment covers its rollout, in an audit too, and nothing that only claims to be its', async () => {
    await addNamespaces('roll');
    await tallygate.applyPolicy(imagePolicy('roll'));
    await except('roll', { kinds: ['Deployment'], names: ['web'] });
    const web = await ok(plane.api.create(deployment('roll', 'web', 2)));
    await untilPods('roll', 2);
    expect(await audited('roll')).toEqual([]);

    const [made] = await list('ReplicaSet', 'roll');
    const replicaSet = { ...named('ReplicaSet'), ...made };
    expect(await create(deployment('roll', 'web-2'))).toBe('denied by roll/registry');
    expect(await create(ownedBy(replicaSet, pod('roll', 'forged')))).toBe('denied by roll/registry');
    expect(await create(ownedBy(web, { ...named('ReplicaSet', 'roll', 'forged'), spec: made.spec }))).toBe(
      'denied by roll/registry',
    );

    await setImage(web, 'registry.example/app:2');
    await untilPods('roll', 3);
  });

  test("the controller's pods are not covered if their ReplicaSet only claims the Deployment", async () => {
    await addNamespaces('claim');
    await tallygate.applyPolicy(imagePolicy('claim', {}));
    await except('claim', { kinds: ['Deployment'], names: ['web'] });
    const web = await ok(plane.api.create(deployment('claim', 'web', 1, { spec: { paused: true } })));
    const { spec } = deployment('claim', 'web');
    spec.template.spec.containers[0].image = 'evil.example/miner:1';
    await ok(plane.api.create(ownedBy(web, { ...named('ReplicaSet', 'claim', 'forged'), spec })));
    await untilRefused('claim', 'forged');
    expect(await podsIn('claim')).toEqual([]);
  });

  test('it is the same for a StatefulSet, a DaemonSet and a CronJob, and for a limit and a placement', async () => {
    await addNamespaces('kinds');
    const policy = imagePolicy('kinds');
    policy.spec.rules.push(
      { name: 'none', limit: { per: ['namespace'], max: 0 } },
      { name: 'pool', placement: { avoidNodes: { selector: { matchLabels: { pool: 'reserved' } } } } },
    );
    await tallygate.applyPolicy(policy);
    await except('kinds', { kinds: ['StatefulSet', 'DaemonSet', 'CronJob'] });
    const specOf = (name) => ({ ...deployment('', name).spec, replicas: undefined });
    await ok(plane.api.create({ ...named('StatefulSet', 'kinds', 'db'), spec: specOf('db') }));
    await ok(plane.api.create({ ...named('DaemonSet', 'kinds', 'agent'), spec: specOf('agent') }));
    const cron = {
      ...named('CronJob', 'kinds', 'report'),
      spec: {
        schedule: '* * * * *',
        suspend: true,
        concurrencyPolicy: 'Forbid',
        jobTemplate: { spec: jobSpec },
      },
    };
    await ok(plane.api.create(cron));
    // A run that was missed is made up at once.
    await ok(
      plane.api.patch(
        cron,
        { status: { lastScheduleTime: new Date(Date.now() - 180_000).toISOString() } },
        { subresource: 'status' },
      ),
    );
    await ok(plane.api.patch(cron, { spec: { suspend: false } }));
    await eventually(async () =>
      expect((await podsIn('kinds')).map(({ spec }) => spec.nodeName)).toEqual(['only', 'only', 'only']),
    );
    expect(await create({ ...named('Job', 'kinds', 'other'), spec: jobSpec })).toBe(
      'denied by kinds/registry',
    );
  });

  test("an audit passes over a mended Deployment's empty old ReplicaSet", async () => {
    await addNamespaces('mended');
    const web = await ok(plane.api.create(deployment('mended', 'web', 0)));
    await eventually(async () => expect(await list('ReplicaSet', 'mended')).toHaveLength(1));
    await tallygate.applyPolicy(imagePolicy('mended'));
    expect(await audited('mended')).toEqual(['Deployment web']);
    await setImage(web, 'good.example/app:1');
    await eventually(async () => expect(await list('ReplicaSet', 'mended')).toHaveLength(2));
    expect(await audited('mended')).toEqual([]);
  });

  test('a template is judged with what a LimitRange will give its pods', async () => {
    await addNamespaces('ranged');
    const rules = [
      { name: 'cpu', require: [{ every: 'containers[*].resources.requests.cpu', in: [0.5, 1] }] },
    ];
    await tallygate.applyPolicy(
      gatePolicy('ranged', { match: { kinds: ['Pod'], podTemplates: true, namespaces: ['ranged'] }, rules }),
    );
    const web = deployment('ranged', 'web');
    expect(await create(web)).toBe('denied by ranged/cpu');
    const limits = [{ type: 'Container', defaultRequest: { cpu: '500m' } }];
    await ok(
      plane.api.create({ apiVersion: 'v1', kind: 'LimitRange', metadata: web.metadata, spec: { limits } }),
    );
    await eventually(async () => expect(await create(web)).toBe('admitted'));
    await untilPods('ranged', 1);
  });

  const mutation = (name, match, rule) =>
    gatePolicy(name, { match: { namespaces: [name], ...match }, rules: [{ name: 'change', ...rule }] });

  test("a mutation leaves a Deployment's ReplicaSet with the Deployment's template, and so there are two", async () => {
    await addNamespaces('loop');
    const web = await ok(plane.api.create(deployment('loop', 'web')));
    await untilPods('loop', 1);
    const metadata = { annotations: { owner: 'platform' } };
    const stored = await tallygate.applyPolicy(
      mutation(
        'loop',
        { kinds: ['Deployment', 'ReplicaSet'] },
        { mutate: { merge: { metadata, spec: { template: { metadata } } } } },
      ),
    );
    expect(stored.status.action).toBe('Enforce');
    await setImage(web, 'registry.example/app:2');
    await eventually(async () =>
      expect((await ok(plane.api.get(web))).status).toMatchObject({
        observedGeneration: 2,
        updatedReplicas: 1,
        replicas: 2,
      }),
    );
    const owners = (await list('ReplicaSet', 'loop')).map(({ metadata, spec }) => [
      metadata.annotations.owner,
      spec.template.metadata.annotations,
    ]);
    expect(owners.sort()).toEqual([
      [undefined, undefined],
      ['platform', undefined],
    ]);
  });

  test('a mutation leaves a pod the labels by which its controller finds it', async () => {
    await addNamespaces('labels');
    const labels = { app: 'other', tier: 'gold', 'pod-template-hash': null };
    await tallygate.applyPolicy(
      mutation('labels', { kinds: ['Pod'] }, { mutate: { merge: { metadata: { labels } } } }),
    );
    const web = deployment('labels', 'web');
    web.spec.template.metadata.labels.tier = 'none';
    await ok(plane.api.create(web));
    await eventually(async () => (await ok(plane.api.get(web))).status.replicas === 1);
    expect((await podsIn('labels')).map(({ metadata }) => metadata.labels)).toEqual([
      { app: 'web', tier: 'gold', 'pod-template-hash': expect.any(String) },
    ]);
  });

  test('a mutation of CREATE alone warns, and with the fix a second apply changes nothing', async () => {
    await addNamespaces('gitops');
    const job = (name) => ({ ...named('Job', 'gitops', name), spec: { ...jobSpec, suspend: true } });
    await ok(plane.api.apply(job('earlier')));
    const mirror = {
      forEach: { path: 'object.spec.template.spec.containers[*]', as: 'c' },
      when: [{ not: { path: 'c.image', startsWith: 'mirror.example/' } }],
      mutate: { merge: { image: 'mirror.example/{{ c.image }}' } },
    };
    const kinds = ['Job', 'Deployment'];
    const warned = await tallygate.applyPolicy(mutation('gitops', { kinds }, mirror));
    expect(conditionOf(warned, 'Accepted').message).toContain('set match.operations to [CREATE, UPDATE]');

    await tallygate.applyPolicy(mutation('gitops', { kinds, operations: ['CREATE', 'UPDATE'] }, mirror));
    for (const object of [deployment('gitops', 'web'), job('later')]) {
      const [first, second] = [await ok(plane.api.apply(object)), await ok(plane.api.apply(object))];
      expect(first.spec.template.spec.containers[0].image).toBe('mirror.example/registry.example/app:1');
      expect(second.spec).toEqual(first.spec);
    }
    // Its template can't be changed, so to mutate it would have every update refused.
    expect(outcomeOf(await plane.api.patch(job('earlier'), { spec: { suspend: false } }))).toBe('admitted');
  });

  test('a mutation leaves a valid pod valid: at its creation, and in what an update may not change', async () => {
    await addNamespaces('valid');
    const earlier = await ok(plane.api.create(pod('valid', 'earlier')));
    const spec = {
      volumes: [{ name: 'tmp', emptyDir: {} }],
      containers: [
        {
          name: 'app',
          env: [{ name: 'PROXY', value: 'proxy.example' }],
          livenessProbe: { tcpSocket: { port: 80 } },
        },
      ],
    };
    const match = { kinds: ['Pod'], operations: ['CREATE', 'UPDATE'] };
    const given = {
      volumes: [{ name: 'tmp', persistentVolumeClaim: { claimName: 'c' } }],
      containers: [
        {
          name: 'app',
          image: 'app:1',
          env: [{ name: 'PROXY', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }],
          livenessProbe: { exec: { command: ['true'] } },
        },
      ],
    };
    for (const [field, winner] of [
      ['defaults', given],
      ['merge', spec],
    ]) {
      await tallygate.applyPolicy(
        mutation('valid', match, { mutate: { [field]: { metadata: { labels: { [field]: 'yes' } }, spec } } }),
      );
      const made = await ok(plane.api.create(pod('valid', field, { spec: given })));
      expect([made.spec.volumes[0], made.spec.containers[0]]).toMatchObject([
        winner.volumes[0],
        winner.containers[0],
      ]);
      const updated = await ok(plane.api.patch(earlier, { metadata: { annotations: { [field]: 'yes' } } }));
      expect(updated.metadata.labels[field]).toBe('yes');
      expect(updated.spec.containers).toEqual(earlier.spec.containers);
    }
  });
});
