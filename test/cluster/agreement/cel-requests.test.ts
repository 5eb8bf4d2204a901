import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { exportVap } from '../../../src/convert/export/export-vap.js';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { runTallygate } from '../../support/command.js';
import { eventually } from '../../support/eventually.js';
import { configMap, namespace, pod } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy, policySet } from '../../support/policies.js';
import { startTallygate } from '../../support/tallygate.js';

const RBAC = 'rbac.authorization.k8s.io';
const ADMISSION = 'admissionregistration.k8s.io/v1';
const SECRETS = "group('').resource('secrets').namespace('team')";

/** Each with its answers for ann, whose group is `admins`, and for bob. */
const CHECKS: [string, boolean, boolean][] = [
  [`authorizer.${SECRETS}.name('key').check('get')`, true, false],
  [`authorizer.${SECRETS}.name('other').check('get')`, false, false],
  [
    "authorizer.group('').resource('pods').subresource('exec').namespace('team').check('create')",
    true,
    false,
  ],
  ["authorizer.group('').resource('pods').namespace('team').check('create')", false, false],
  ["authorizer.path('/version').check('get')", true, true],
  ["authorizer.path('/metrics').check('get')", false, false],
  ["authorizer.requestResource.check('delete')", true, false],
  [`authorizer.serviceAccount('team', 'robot').${SECRETS}.name('key').check('get')`, true, true],
  [`authorizer.serviceAccount('team', 'other').${SECRETS}.name('key').check('get')`, false, false],
  [`authorizer.${SECRETS}.name('key').fieldSelector('a=b').labelSelector('((').check('get')`, true, false],
];
const described = (check: string) =>
  `[${check}].map(d, '%s,%s,%s'.format([d.allowed(), d.errored(), d.reason()]))[0]`;

describeCluster('CEL that depends on a real request', () => {
  const plane = useControlPlane();
  let tallygate;
  const create = (object) => ok(plane.api.create(object));

  async function grant(name, subjects, ...rules) {
    const metadata = { namespace: 'team', name };
    await create({
      apiVersion: `${RBAC}/v1`,
      kind: 'Role',
      metadata,
      rules: rules.map((rule) => ({ apiGroups: [''], ...rule })),
    });
    await create({
      apiVersion: `${RBAC}/v1`,
      kind: 'RoleBinding',
      metadata,
      subjects,
      roleRef: { apiGroup: RBAC, kind: 'Role', name },
    });
  }

  beforeAll(async () => {
    tallygate = await startTallygate(plane);
    await create(namespace('team'));
    await grant('everyone', [{ kind: 'Group', name: 'system:authenticated' }], {
      resources: ['configmaps'],
      verbs: ['create'],
    });
    await grant(
      'admins',
      [
        { kind: 'Group', name: 'admins' },
        { kind: 'ServiceAccount', namespace: 'team', name: 'robot' },
      ],
      { resources: ['secrets'], resourceNames: ['key'], verbs: ['get'] },
      { resources: ['configmaps'], resourceNames: ['settings'], verbs: ['delete'] },
      { resources: ['pods/exec'], verbs: ['create'] },
    );
  });
  afterEach(() => tallygate.deletePolicies());
  afterAll(() => tallygate?.stop());

  const policyOf = (rule, more = {}) =>
    gatePolicy('asks', {
      match: { kinds: ['ConfigMap'], namespaces: ['team'] },
      rules: [{ name: 'r', ...rule }],
      ...more,
    });

  async function messageFor(user) {
    const headers = { 'impersonate-user': user, 'impersonate-group': user === 'ann' ? 'admins' : 'guests' };
    const { status, body } = await plane.api.create(configMap('team', 'settings'), { headers, dryRun: true });
    return status === 201 ? 'admitted' : body.message;
  }
  const messages = async () => [await messageFor('ann'), await messageFor('bob')];

  /** Runs `check` until it passes, with these objects in the cluster. */
  async function withObjects(objects, check) {
    for (const object of objects) await create(object);
    const result = await eventually(check);
    for (const object of objects) await ok(plane.api.delete(object));
    await eventually(async () => (await messageFor('bob')) === 'admitted');
    return result;
  }

  test.each(CHECKS)('%s is answered as in a ValidatingAdmissionPolicy', async (check, ...allowed) => {
    const metadata = { name: 'asks' };
    const spec = {
      matchConstraints: {
        resourceRules: [
          { apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['CREATE'] },
        ],
      },
      // A messageExpression has no authorizer, but the error for a missing key quotes the key.
      validations: [{ expression: `dyn({})[${described(check)}] == 1` }],
    };
    const binding = { policyName: 'asks', validationActions: ['Deny'] };
    const theirs = await withObjects(
      [
        { apiVersion: ADMISSION, kind: 'ValidatingAdmissionPolicy', metadata, spec },
        { apiVersion: ADMISSION, kind: 'ValidatingAdmissionPolicyBinding', metadata, spec: binding },
      ],
      async () => {
        const answers = (await messages()).map((message) => message.split('no such key: ')[1]);
        expect(answers).toEqual(allowed.map((one) => expect.stringMatching(`^${one},false,`)));
        return answers;
      },
    );

    const variables = [{ name: 'answer', cel: described(check) }];
    await tallygate.applyPolicy(
      policyOf({ require: [{ cel: 'false' }], message: '<{{ variables.answer }}>' }, { variables }),
    );
    await eventually(async () =>
      expect(await messages()).toEqual(theirs.map((answer) => expect.stringContaining(`<${answer}>`))),
    );
  });

  test('a rule with authorizer and optional entries decides the same when it is exported', async () => {
    const cel = `authorizer.requestResource.check('delete').allowed() && authorizer.path('/version').check('get').allowed() &&
      [?object.?nothing, ?object.?kind, 1] == ['ConfigMap', 1] && {?'a': object.?nothing, 'b': 1} == {'b': 1}`;
    const policy = policyOf({ require: [{ cel }], message: 'not for you' });
    const check = async () =>
      expect(await messages()).toEqual(['admitted', expect.stringContaining('not for you')]);
    const { objects } = exportVap(policySet([policy]), {
      catalog: builtinCatalog,
      exemptNamespaces: [],
      now: 0,
    });
    await withObjects(objects, check);
    await tallygate.applyPolicy(policy);
    await eventually(check);
  });

  test('check --kubeconfig asks the cluster about the user that it is given', async () => {
    const file = join(plane.directory, 'policy.json');
    writeFileSync(
      file,
      JSON.stringify(
        policyOf({ require: [{ cel: "authorizer.requestResource.check('delete').allowed()" }] }),
      ),
    );
    const check = (...args) =>
      runTallygate(['check', '-', '--policies', file, '--kubeconfig', plane.kubeconfig, ...args], {
        input: JSON.stringify(configMap('team', 'settings')),
      });
    expect((await check('--as', 'ann', '--as-group', 'admins')).stdout).toContain('0 denied');
    expect((await check('--as', 'bob')).stdout).toMatch(/1 denied.* 1 violation/);
    expect((await check()).stdout).toContain('needs to know who asks');
  });

  test('a 64-bit integer in the object is exact', async () => {
    const cel = 'object.spec.terminationGracePeriodSeconds % 2 == 0';
    await tallygate.applyPolicy(
      gatePolicy('even', { match: { kinds: ['Pod'] }, rules: [{ name: 'r', require: [{ cel }] }] }),
    );
    const statusOf = async (digits) => {
      const manifest = JSON.stringify(pod('team', 'p', { spec: { terminationGracePeriodSeconds: 'N' } }));
      const file = join(plane.directory, 'pod.json');
      writeFileSync(file, manifest.replace('"N"', digits));
      const { code, stderr } = await plane.kubectl(['create', '--dry-run=server', '-f', file]);
      return code === 0 ? 'admitted' : stderr;
    };
    await eventually(async () => expect(await statusOf('9007199254740993')).toContain('even/r'));
    expect(await statusOf('9007199254740992')).toBe('admitted');
  });
});
