import { expect, test } from '@jest/globals';
import { make, mutated, policyOf, yaml } from './helpers.js';

const specAfter = async (kind, mutate, spec, more = {}) => {
  const policy = policyOf({
    mutate: yaml(mutate),
    match: { kinds: [kind], operations: ['CREATE', 'UPDATE'] },
  });
  const { object, verdict } = await mutated(policy, make(kind, 'a/x', { spec: yaml(spec) }), more);
  expect(verdict.errors).toEqual([]);
  return object.spec;
};

test.each([
  ['Pod', '{volumes: [{name: v, hostPath: {path: /}}]}', '{volumes: [{name: v, emptyDir: {}}]}'],
  [
    'Pod',
    '{containers: [{name: c, env: [{name: A, value: a}]}]}',
    '{containers: [{name: c, env: [{name: A, valueFrom: {fieldRef: {fieldPath: x}}}]}]}',
  ],
  [
    'Pod',
    '{containers: [{name: c, lifecycle: {preStop: {exec: {}}}}]}',
    '{containers: [{name: c, lifecycle: {preStop: {sleep: {seconds: 5}}}}]}',
  ],
  [
    'Pod',
    '{securityContext: {seccompProfile: {type: RuntimeDefault}}}',
    '{securityContext: {seccompProfile: {type: Localhost, localhostProfile: p}}}',
  ],
  ['PodDisruptionBudget', '{minAvailable: 1}', '{maxUnavailable: 1}'],
  [
    'Deployment',
    '{strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}}',
    '{strategy: {type: Recreate}}',
  ],
  [
    'Ingress',
    '{defaultBackend: {service: {port: {name: http}}}}',
    '{defaultBackend: {service: {port: {number: 80}}}}',
  ],
])(
  'in a %s, of %s and %s defaults keeps the one that is there, and merge sets the other',
  async (kind, ...members) => {
    for (const [there, set] of [members, members.toReversed()]) {
      expect(await specAfter(kind, `{defaults: {spec: ${set}}}`, there)).toEqual(yaml(there));
      expect(await specAfter(kind, `{merge: {spec: ${set}}}`, there)).toEqual(yaml(set));
    }
  },
);

test('a patch replaces the member of a union too, and an item that it inserts is left alone', async () => {
  const patch = `[{op: add, path: /spec/volumes/0/emptyDir, value: {}}, {op: add, path: /spec/volumes/1, value: {name: new, emptyDir: {}}}]`;
  expect(
    await specAfter(
      'Pod',
      `{patch: ${patch}}`,
      '{volumes: [{name: a, hostPath: {path: /}}, {name: b, secret: {}}]}',
    ),
  ).toEqual(yaml('{volumes: [{name: a, emptyDir: {}}, {name: new, emptyDir: {}}, {name: b, secret: {}}]}'));
});

const podSpec = (fields = '') => `{containers: [{name: c, image: old${fields}}]}`;
const updating = (spec) => ({ oldObject: make('Pod', 'a/x', { spec: yaml(spec) }) });

test("on UPDATE a pod's image is changed, and what is immutable is not", async () => {
  const mutate = '{merge: {spec: {hostname: h, containers: [{name: c, image: new, workingDir: /w}]}}}';
  expect(await specAfter('Pod', mutate, podSpec(), updating(podSpec()))).toEqual({
    containers: [{ name: 'c', image: 'new' }],
  });
  expect(
    await specAfter(
      'Pod',
      '{merge: {spec: {containers: [{name: sidecar}]}}}',
      podSpec(),
      updating(podSpec()),
    ),
  ).toEqual(yaml(podSpec()));
});

test('an immutable field is still mutated where that makes it what is stored', async () => {
  const stored = podSpec(', workingDir: /w');
  expect(await specAfter('Pod', `{merge: {spec: ${stored}}}`, podSpec(), updating(stored))).toEqual(
    yaml(stored),
  );
});

test("only the controller's request keeps a ReplicaSet's spec from a mutation", async () => {
  const policy = policyOf('{match: {kinds: [ReplicaSet]}, mutate: {merge: {spec: {minReadySeconds: 5}}}}');
  const ownerReferences = [
    { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web', uid: 'u', controller: true },
  ];
  const replicaSet = make('ReplicaSet', 'a/web-1', {
    apiVersion: 'apps/v1',
    metadata: { ownerReferences },
    spec: {},
  });
  const specFor = async (username) =>
    (await mutated(policy, replicaSet, { userInfo: { username } })).object.spec;
  expect(await specFor('system:serviceaccount:kube-system:deployment-controller')).toEqual({});
  expect(await specFor('system:kube-controller-manager')).toEqual({});
  expect(await specFor('system:serviceaccount:a:deployment-controller')).toEqual({ minReadySeconds: 5 });
});
