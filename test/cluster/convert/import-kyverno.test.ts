import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { outcomeOf, PATIENT, tally, times } from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { clusterPolicy, denying, fromKyverno, ruleOn } from '../../support/fixtures/kyverno.js';
import { configMap, deployment, namespace, pod } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { startTallygate } from '../../support/tallygate.js';

const OWNED = { validate: { pattern: { metadata: { labels: { owner: '?*' } } } } };
const DENIED = 'denied by one/rule';

describeCluster("Kyverno's ClusterPolicies, imported", () => {
  const plane = useControlPlane();
  let tallygate;
  let creationTimestamp;
  beforeAll(async () => {
    tallygate = await startTallygate(plane, {
      values: { ...PATIENT, rbac: { generate: [{ apiGroups: [''], resources: ['configmaps'] }] } },
    });
    await ok(plane.api.create(namespace('shop')));
  });
  afterEach(() => tallygate?.deletePolicies());
  afterAll(() => tallygate?.stop());

  async function install(...rules) {
    const { policies, failures } = fromKyverno(clusterPolicy('one', rules, {}, { creationTimestamp }));
    expect(failures).toEqual([]);
    await tallygate.applyPolicy(policies[0]);
  }
  const create = async (object) => outcomeOf(await plane.api.create(object));
  const patch = async (target, body, subresource?) =>
    outcomeOf(await plane.api.patch(target, body, { subresource }));
  const remove = async (target) => outcomeOf(await plane.api.delete(target));

  test('deny judges a DELETE by the old object, and a pattern does not', async () => {
    const [kept, loose] = [
      configMap('shop', 'kept', { labels: { keep: 'true' } }),
      configMap('shop', 'loose'),
    ];
    const workload = deployment('shop', 'kept');
    workload.spec.template.metadata.labels = { ...workload.spec.template.metadata.labels, keep: 'true' };
    for (const one of [kept, loose, workload]) await ok(plane.api.create(one));
    const isKept = denying("{{ request.object.metadata.labels.keep || '' }}", 'Equals', 'true');
    await install(
      ruleOn('ConfigMap', isKept),
      { ...ruleOn('ConfigMap', OWNED), name: 'owner' },
      { ...ruleOn('Pod', isKept), name: 'pods' },
    );
    expect([await remove(kept), await remove(loose), await remove(workload)]).toEqual([
      DENIED,
      'admitted',
      'denied by one/pods',
    ]);
  });

  test('an object that already fails may change, unless allowExistingViolations is false', async () => {
    const [old, good] = [
      configMap('shop', 'old', { labels: { owner: '' } }),
      configMap('shop', 'good', { labels: { owner: 'ann' } }),
    ];
    for (const one of [old, good]) await ok(plane.api.create(one));
    const unowned = { metadata: { labels: { owner: null } } };
    await install(ruleOn('ConfigMap', OWNED));
    expect([await patch(old, unowned), await patch(good, unowned)]).toEqual(['admitted', DENIED]);
    await install(ruleOn('ConfigMap', { validate: { ...OWNED.validate, allowExistingViolations: false } }));
    expect(await patch(old, { data: { a: '2' } })).toBe(DENIED);
  });

  test('an update is compared with the old object', async () => {
    const fixed = configMap('shop', 'fixed', { data: { a: '1' } });
    await install(
      ruleOn(
        'ConfigMap',
        denying('{{ request.object.data.a }}', 'NotEquals', '{{ request.oldObject.data.a }}'),
        { operations: ['UPDATE'] },
      ),
    );
    expect([
      await create(fixed),
      await patch(fixed, { data: { b: '1' } }),
      await patch(fixed, { data: { a: '2' } }),
    ]).toEqual(['admitted', 'admitted', DENIED]);
  });

  test('a scale is judged by the rule that names it, and by no other', async () => {
    const web = deployment('shop', 'web');
    await ok(plane.api.create(web));
    const atMost = (most) => ({ validate: { pattern: { spec: { replicas: `<=${most}` } } } });
    await install(ruleOn('Deployment/scale', atMost(5)), {
      ...ruleOn('Deployment', atMost(2)),
      name: 'whole',
    });
    const scale = (replicas) => patch(web, { spec: { replicas } }, 'scale');
    expect([await scale(4), await scale(6)]).toEqual(['admitted', DENIED]);
  });

  test("an exec is judged by its options and its pod's labels, and an ephemeral container as the pod", async () => {
    const [locked, open] = [pod('shop', 'locked', { labels: { exec: 'false' } }), pod('shop', 'open')];
    for (const one of [locked, open]) await ok(plane.api.create(one));
    const context = [
      {
        name: 'exec',
        apiCall: {
          urlPath: '/api/v1/namespaces/{{ request.namespace }}/pods/{{ request.name }}',
          jmesPath: "metadata.labels.exec || ''",
        },
      },
    ];
    await install(ruleOn('Pod/exec', { context, ...denying('{{ exec }}', 'Equals', 'false') }), {
      ...ruleOn('Pod', { validate: { pattern: { spec: { 'X(ephemeralContainers)': 'null' } } } }),
      name: 'debug',
    });
    const exec = async (name) =>
      outcomeOf(
        await plane.api.request('POST', `/api/v1/namespaces/shop/pods/${name}/exec?command=sh&stdout=true`),
      );
    expect(await exec('locked')).toBe(DENIED);
    expect(await exec('open')).not.toContain('denied');
    expect(
      await patch(
        open,
        { spec: { ephemeralContainers: [{ name: 'debug', image: 'busybox' }] } },
        'ephemeralcontainers',
      ),
    ).toBe('denied by one/debug');
  });

  test('a mutation is made on an update too, and once', async () => {
    const api = deployment('shop', 'api');
    await ok(plane.api.create(api));
    await install(
      ruleOn('Pod', {
        mutate: {
          patchStrategicMerge: {
            spec: {
              containers: [{ '(name)': '*', env: [{ name: 'OF', value: '{{ request.namespace }}' }] }],
            },
          },
        },
      }),
    );
    await ok(plane.api.patch(api, { spec: { replicas: 2 } }));
    const { spec } = await ok(plane.api.patch(api, { spec: { replicas: 3 } }));
    expect(spec.template.spec.containers[0].env).toEqual([{ name: 'OF', value: 'shop' }]);
  });

  test('a count is exact under a burst', async () => {
    await ok(plane.api.create(namespace('burst')));
    const context = [
      {
        name: 'count',
        apiCall: {
          urlPath: '/api/v1/namespaces/{{ request.namespace }}/pods',
          jmesPath: 'items | length(@)',
        },
      },
    ];
    await install(
      ruleOn(
        'Pod',
        { context, ...denying('{{ count }}', 'GreaterThanOrEquals', 5) },
        { operations: ['CREATE'] },
      ),
    );
    expect(tally(await Promise.all(times(20, (at) => create(pod('burst', `p${at}`)))))).toEqual({
      admitted: 5,
      [DENIED]: 15,
    });
  });

  test('data and a clone are generated for new objects, and follow their source if they are synchronized', async () => {
    const source = configMap('shop', 'source', { data: { a: '1' } });
    await ok(plane.api.create(source));
    const generating = (name, fields) => ({
      ...ruleOn(
        'Namespace',
        {
          generate: {
            apiVersion: 'v1',
            kind: 'ConfigMap',
            name,
            namespace: '{{ request.object.metadata.name }}',
            ...fields,
          },
        },
        { names: ['team-*'] },
      ),
      name,
    });
    const { metadata } = await ok(plane.api.create(namespace('team-old')));
    // Timestamps have whole seconds.
    creationTimestamp = await eventually(async () => {
      const now = (await ok(plane.api.create(namespace('probe'), { dryRun: true }))).metadata
        .creationTimestamp;
      return now > metadata.creationTimestamp && now;
    });
    const clone = { namespace: 'shop', name: 'source' };
    await install(
      generating('owner', { data: { data: { of: '{{ request.object.metadata.name | to_upper(@) }}' } } }),
      generating('once', { clone }),
      generating('kept', { clone, synchronize: true }),
    );
    await ok(plane.api.create(namespace('team-a')));
    const data = () =>
      Promise.all(
        ['owner', 'once', 'kept'].map(
          async (name) => (await ok(plane.api.get(configMap('team-a', name)))).data,
        ),
      );
    await eventually(async () => expect(await data()).toEqual([{ of: 'TEAM-A' }, { a: '1' }, { a: '1' }]));
    await ok(plane.api.patch(source, { data: { a: '2' } }));
    await eventually(async () => expect(await data()).toEqual([{ of: 'TEAM-A' }, { a: '1' }, { a: '2' }]));
    expect((await plane.api.get(configMap('team-old', 'owner'))).status).toBe(404);
  });
});
