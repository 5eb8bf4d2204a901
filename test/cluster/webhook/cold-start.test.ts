import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { admissionsOn, outcomeOf, PATIENT } from '../../support/admissions.js';
import { NAMESPACE } from '../../support/chart.js';
import { eventually } from '../../support/eventually.js';
import { configMap, namespace, node } from '../../support/fixtures/objects.js';
import { crdsServed } from '../../support/installation.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { startTallygate, type Tallygate } from '../../support/tallygate.js';

const RBAC = 'rbac.authorization.k8s.io';
const DOWN = expect.stringMatching(/^500 .*failed calling webhook/);

const named = (apiVersion: string, kind: string, name: string, namespace?: string, fields = {}) => ({
  apiVersion,
  kind,
  metadata: { name, namespace },
  ...fields,
});
const clusterRole = (name: string, fields = {}) =>
  named(`${RBAC}/v1`, 'ClusterRole', name, undefined, fields);
const binding = (name: string, role: string, group: string) =>
  named(`${RBAC}/v1`, 'ClusterRoleBinding', name, undefined, {
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
    subjects: [{ kind: 'Group', name: group }],
  });
const lease = (namespace: string) => named('coordination.k8s.io/v1', 'Lease', 'lease', namespace);
const TOKEN_REVIEW = { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenReview', spec: { token: 'a' } };

const ADD_ONS = [
  ['crd.projectcalico.org', 'IPAMBlock', 'ipamblocks'],
  ['crd.projectcalico.org', 'GlobalNetworkPolicy', 'globalnetworkpolicies'],
  ['cilium.io', 'CiliumIdentity', 'ciliumidentities'],
  ['cilium.io', 'CiliumNode', 'ciliumnodes'],
].map(([group, kind, plural]) =>
  named('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.${group}`, undefined, {
    spec: {
      group,
      names: { kind, plural },
      scope: 'Cluster',
      versions: [
        { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } },
      ],
    },
  }),
);

const OWNER = { name: 'owner', require: [{ path: 'object.metadata.labels.owner', exists: true }] };
const SEEN = { name: 'seen', mutate: { merge: { metadata: { annotations: { seen: 'yes' } } } } };
const POLICIES = [
  gatePolicy('everything', { match: { kinds: ['*'] }, rules: [OWNER, SEEN] }),
  gatePolicy('named', {
    match: {
      kinds: [
        'Node',
        'Lease.coordination.k8s.io',
        'TokenReview.authentication.k8s.io',
        'CiliumNode.cilium.io',
      ],
    },
    rules: [OWNER],
  }),
  gatePolicy('companions', {
    match: { kinds: ['Namespace'], names: ['*-made'] },
    rules: [
      {
        name: 'map',
        generate: {
          object: configMap('{{ object.metadata.name }}', 'companion', { labels: { owner: 'a' } }),
        },
      },
    ],
  }),
];

describeCluster('under fail-closed rules on every kind', () => {
  const plane = useControlPlane();
  const { addNamespaces, create, dryRun } = admissionsOn(plane);
  let tallygate: Tallygate;

  /** Everyone here may write all that these tests do, but no webhook configuration. */
  const as = (user: string) => plane.user(user, ['writers']).api;
  const dryRunAs = async (user: string, object) => outcomeOf(await as(user).create(object, { dryRun: true }));
  const touch = async (user: string, object) =>
    outcomeOf(await as(user).patch(object, { metadata: { labels: { touched: 'yes' } } }, { dryRun: true }));

  beforeAll(async () => {
    await Promise.all(ADD_ONS.map((crd) => ok(plane.api.create(crd))));
    await crdsServed(plane, ADD_ONS);
    await addNamespaces('team', 'openshift-dns', 'my-openshift-dns', 'openshift');
    await ok(plane.api.create(node('worker')));
    const apiGroups = [
      '',
      RBAC,
      'coordination.k8s.io',
      'authentication.k8s.io',
      'cilium.io',
      'crd.projectcalico.org',
    ];
    await ok(
      plane.api.create(clusterRole('writers', { rules: [{ apiGroups, resources: ['*'], verbs: ['*'] }] })),
    );
    await ok(plane.api.create(binding('writers', 'writers', 'writers')));

    const values = {
      ...PATIENT,
      audit: { interval: '0' },
      exemptNamespaces: ['kube-system', 'openshift-*'],
      rbac: { generate: [{ apiGroups: [''], resources: ['configmaps'] }] },
    };
    tallygate = await startTallygate(plane, { values });
    for (const policy of POLICIES) await tallygate.applyPolicy(policy);
  });
  afterAll(() => tallygate?.stop());

  test('a glob exempts the namespaces that fit it, and no others', async () => {
    expect(await dryRun(configMap('openshift-dns', 'bare'))).toBe('admitted');
    expect(await dryRun(namespace('openshift-new'))).toBe('admitted');
    for (const judged of [
      configMap('my-openshift-dns', 'bare'),
      configMap('openshift', 'bare'),
      configMap('team', 'openshift-map'),
      clusterRole('openshift-role'),
    ])
      expect(await dryRun(judged)).toBe('denied by everything/owner');
  });

  test('nothing is generated in a namespace that a glob exempts', async () => {
    for (const name of ['openshift-made', 'team-made'])
      expect(await create(namespace(name, { labels: { owner: 'a' } }))).toBe('admitted');
    await eventually(() => ok(plane.api.get(configMap('team-made', 'companion'))));
    expect((await plane.api.get(configMap('openshift-made', 'companion'))).status).toBe(404);
  });

  test('a rule that names a kind judges the system components too', async () => {
    expect(await dryRunAs('system:node:worker', lease('kube-node-lease'))).toBe('denied by named/owner');
  });

  describe('while the webhook is down', () => {
    beforeAll(() => tallygate.stop());

    test('the API server restarts, and makes what it lacks', async () => {
      const own = [
        clusterRole('system:basic-user'),
        named(`${RBAC}/v1`, 'ClusterRoleBinding', 'system:basic-user'),
        named('flowcontrol.apiserver.k8s.io/v1', 'FlowSchema', 'probes'),
        named('v1', 'Service', 'kubernetes', 'default'),
      ];
      for (const object of own) await ok(plane.api.delete(object));
      await plane.restartApiServer();
      for (const object of own) await eventually(() => ok(plane.api.get(object)));
      expect(await dryRun(configMap('team', 'bare'))).toEqual(DOWN);
    });

    test.each([
      ['admitted', 'system:node:worker', lease('kube-node-lease')],
      ['admitted', 'system:kube-scheduler', lease('team')],
      ['admitted', 'system:node:worker', TOKEN_REVIEW],
      ['admitted', 'system:node:new', node('new')],
      ['admitted', 'calico-cni', named('crd.projectcalico.org/v1', 'IPAMBlock', 'block')],
      ['admitted', 'cilium-agent', named('cilium.io/v1', 'CiliumIdentity', 'identity')],
      [
        'admitted',
        'system:serviceaccount:openshift-cilium:agent',
        named('cilium.io/v1', 'CiliumNode', 'new'),
      ],
      ['admitted', 'system:kube-controller-manager', configMap(NAMESPACE, 'own')],
      [
        'admitted',
        'system:serviceaccount:kube-system:bootstrap-signer',
        configMap('kube-public', 'cluster-info'),
      ],
      [DOWN, 'tenant', configMap('kube-public', 'cluster-info')],
      [DOWN, 'tenant', lease('team')],
      [DOWN, 'tenant', named('crd.projectcalico.org/v1', 'GlobalNetworkPolicy', 'allow')],
      [DOWN, 'system:serviceaccount:team:openshift-a', named('cilium.io/v1', 'CiliumNode', 'new')],
      [DOWN, 'system:serviceaccount:kube-system:replicaset-controller', configMap('team', 'for-a-tenant')],
      [DOWN, 'system:apiserver', configMap('team', 'only-the-name')],
      [DOWN, 'tenant', { ...clusterRole(''), metadata: { generateName: 'tallygate' } }],
    ])('write %# is admitted only if the cluster needs it to start', async (outcome, user, object) => {
      expect(await dryRunAs(user, object)).toEqual(outcome);
    });

    test("a controller can take a Node's taint off, and a tenant can't", async () => {
      expect(await touch('system:serviceaccount:kube-system:node-controller', node('worker'))).toBe(
        'admitted',
      );
      expect(await touch('tenant', node('worker'))).toEqual(DOWN);
    });

    test("the chart's objects can be changed only by someone who could switch Tallygate off", async () => {
      const own = binding('tallygate', 'tallygate', 'writers');
      const change = { metadata: { labels: { touched: 'yes' } } };
      expect(await touch('tenant', own)).toEqual(DOWN);
      expect(outcomeOf(await plane.api.patch(own, change))).toBe('admitted');
      expect(await create(binding('tallygate-more', 'view', 'writers'))).toEqual(DOWN);

      const aggregator = 'system:serviceaccount:kube-system:clusterrole-aggregation-controller';
      expect(await touch(aggregator, clusterRole('tallygate-reader'))).toBe('admitted');
      expect(await touch(aggregator, clusterRole('writers'))).toEqual(DOWN);
    });
  });
});
