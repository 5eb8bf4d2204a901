import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { times } from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { bundled } from '../../support/fixtures/bundled.js';
import { node, pod } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { startTallygate } from '../../support/tallygate.js';

describeCluster('steering', () => {
  const plane = useControlPlane({ scheduler: true });
  const large = (ConditionA) => node('large', { conditions: { ConditionA } });
  const small = node('small', { conditions: { ConditionA: 'True' }, capacity: { cpu: '4', memory: '8Gi' } });
  const policy = bundled('node-conditions');
  let tallygate;
  beforeAll(async () => {
    tallygate = await startTallygate(plane, { values: { rbac: { steering: true } } });
    for (const object of [large('False'), small]) await ok(plane.api.create(object));
  });
  afterAll(() => tallygate?.stop());

  const containers = [
    { name: 'app', image: 'app:1', resources: { requests: { cpu: '300m', memory: '512Mi' } } },
  ];
  const matching = (name) => pod('default', name, { annotations: { app: 'a' }, spec: { containers } });
  const labelsOf = async (target) =>
    Object.keys((await ok(plane.api.get(target))).metadata.labels).filter((key) =>
      key.startsWith('avoid.tallygate.dev/'),
    );
  const untilLabels = (count) =>
    eventually(async () => expect(await labelsOf(large(''))).toHaveLength(count));

  test('with the Binding check alone, the scheduler tries the bad node again and again', async () => {
    await tallygate.applyPolicy(policy.replace('steer: true', 'steer: false'));
    await ok(plane.api.create(matching('stuck')));
    await eventually(
      async () =>
        (await tallygate.metric('tallygate_admission_requests_total', {
          kind: 'Binding',
          decision: 'denied',
        })) >= 2,
    );
    expect((await ok(plane.api.get(matching('stuck')))).spec.nodeName).toBeUndefined();
    expect(await labelsOf(large(''))).toEqual([]);
    await ok(plane.api.delete(matching('stuck')));
  });

  test('with steering, ten matching pods all land on the small good node', async () => {
    await tallygate.applyPolicy(policy);
    await untilLabels(1);
    const pods = Array.from({ length: 10 }, (_, index) => matching(`p${index}`));
    for (const object of pods) await ok(plane.api.create(object));
    const nodeOf = async (object) => (await ok(plane.api.get(object))).spec.nodeName;
    await eventually(async () =>
      expect(await Promise.all(pods.map(nodeOf))).toEqual(pods.map(() => 'small')),
    );
    expect(await labelsOf(small)).toEqual([]);
    expect((await ok(plane.api.create(pod('default', 'other')))).spec).not.toHaveProperty('affinity');
  });

  test("the label follows the node's condition, and comes back if it is taken off", async () => {
    await tallygate.applyPolicy(policy);
    const setCondition = (status) =>
      ok(plane.api.patch(large(status), { status: large(status).status }, { subresource: 'status' }));
    await setCondition('True');
    await untilLabels(0);
    await setCondition('False');
    await untilLabels(1);
    const [label] = await labelsOf(large(''));
    await ok(plane.api.patch(large(''), { metadata: { labels: { [label]: null } } }));
    await untilLabels(1);
  });

  test('the label goes with the policy, also when that is deleted while Tallygate is down', async () => {
    await tallygate.deletePolicies();
    await untilLabels(0);
    const stored = await tallygate.applyPolicy(policy);
    await untilLabels(1);
    await tallygate.replicas[0].stop();
    await ok(plane.api.delete(stored));
    await tallygate.startReplica();
    await untilLabels(0);
  });

  test('no pod stays Pending when the scheduler would sooner spread it to the avoided node', async () => {
    const pool = { pool: 'equal' };
    const nodes = times(3, (at) =>
      node(`equal-${at}`, { labels: pool, conditions: { ConditionA: at === 0 ? 'False' : 'True' } }),
    );
    for (const object of nodes) await ok(plane.api.create(object));
    await tallygate.applyPolicy(policy);
    await tallygate.waitForCondition('node-conditions', 'Reconciled');
    const podAffinityTerm = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: pool } };
    const affinity = {
      podAntiAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm }],
      },
    };
    const pods = times(20, (at) =>
      pod('default', `spread-${at}`, {
        labels: pool,
        annotations: { app: 'a' },
        spec: { containers, affinity, nodeSelector: pool },
      }),
    );
    for (const object of pods) await ok(plane.api.create(object));
    await eventually(async () => {
      const stored = await Promise.all(pods.map((object) => ok(plane.api.get(object))));
      expect(new Set(stored.map(({ spec }) => spec.nodeName))).toEqual(new Set(['equal-1', 'equal-2']));
    });
  });

  test('a node that refuses the label holds up no other, and status names it', async () => {
    const admission = (kind, spec) => ({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind,
      metadata: { name: 'frozen' },
      spec,
    });
    const binding = admission('ValidatingAdmissionPolicyBinding', {
      policyName: 'frozen',
      validationActions: ['Deny'],
    });
    const resourceRules = [
      { apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['nodes'] },
    ];
    const validations = [{ expression: "object.metadata.name != 'a-0'", message: 'this node is frozen' }];
    const nodes = times(10, (at) => node(`a-${at}`, { conditions: { ConditionA: 'False' } }));
    await tallygate.deletePolicies();
    for (const object of nodes) await ok(plane.api.create(object));
    await ok(
      plane.api.create(
        admission('ValidatingAdmissionPolicy', { matchConstraints: { resourceRules }, validations }),
      ),
    );
    await ok(plane.api.create(binding));
    await eventually(
      async () =>
        (await plane.api.patch(nodes[0], { metadata: { labels: { a: 'b' } } }, { dryRun: true })).status ===
        422,
    );

    await tallygate.applyPolicy(policy);
    const { status } = await tallygate.waitForCondition('node-conditions', 'Reconciled', 'False');
    expect(status.rules).toMatchObject([
      { made: 11, failed: 1, problems: [expect.stringMatching(/^Node a-0: .*this node is frozen/)] },
    ]);
    for (const object of nodes.slice(1)) expect(await labelsOf(object)).toHaveLength(1);
    await ok(plane.api.delete(binding));
    await tallygate.waitForCondition('node-conditions', 'Reconciled');
    expect(await labelsOf(nodes[0])).toHaveLength(1);
  });
});
