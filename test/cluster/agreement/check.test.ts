import { beforeAll, expect, test } from '@jest/globals';
import { toYaml } from '../../../src/util/yaml-output.js';
import { loadGate } from '../../../src/index.js';
import { loadSuites } from '../../../src/offline/suite.js';
import { runTallygate, useDirectories } from '../../support/command.js';
import { eventually } from '../../support/eventually.js';
import { configMap, ingress, namespace, node, pod } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';

const directoryWith = useDirectories();
const RBAC = 'rbac.authorization.k8s.io';

describeCluster('check --kubeconfig', () => {
  const plane = useControlPlane();
  const kubectl = async (...args: string[]) => expect(await plane.kubectl(args)).toMatchObject({ code: 0 });
  const check = (objects, kubeconfig: string, ...args: string[]) =>
    runTallygate(['check', '-', '--kubeconfig', kubeconfig, '-o', 'json', ...args], {
      input: toYaml(objects),
    });

  async function accountWith(name: string, rules) {
    const account = await plane.serviceAccount('a', name);
    const head = (kind) => ({ apiVersion: `${RBAC}/v1`, kind, metadata: { name } });
    const policies = { apiGroups: ['tallygate.dev'], resources: ['*'], verbs: ['list'] };
    await ok(plane.api.create({ ...head('ClusterRole'), rules: [policies, ...rules] }));
    const subjects = [{ kind: 'ServiceAccount', namespace: 'a', name }];
    await ok(
      plane.api.create({
        ...head('ClusterRoleBinding'),
        subjects,
        roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name },
      }),
    );
    await eventually(() =>
      kubectl('auth', 'can-i', 'list', 'gatepolicies', `--as=system:serviceaccount:a:${name}`),
    );
    return account.kubeconfig;
  }

  let reader: string;
  beforeAll(async () => {
    await kubectl('apply', '-f', 'manifests/crds');
    await kubectl('wait', '--for=condition=Established', '--timeout=120s', '-f', 'manifests/crds');
    await kubectl('apply', '-f', 'policies/unique-ingress-hosts.yaml', '-f', 'policies/node-conditions.yaml');
    await ok(plane.api.create(namespace('a')));
    await plane.serviceAccount('a', 'default');
    await ok(plane.api.create(ingress('a', 'web', ['taken.example.com'])));
    await ok(plane.api.create(node('bad', { conditions: { ConditionA: 'False' } })));
    await ok(plane.api.create(pod('a', 'stored', { annotations: { app: 'a' } })));
    // It can't list pods, nor write anything.
    reader = await accountWith('reader', [
      {
        apiGroups: ['', 'networking.k8s.io'],
        resources: ['nodes', 'namespaces', 'ingresses'],
        verbs: ['get', 'list'],
      },
      { apiGroups: [''], resources: ['pods'], verbs: ['get'] },
    ]);
  });

  test('judges by the installed policies and the stored objects', async () => {
    const { code, stdout } = await check([ingress('b', 'web', ['taken.example.com'])], reader);
    expect(code).toBe(1);
    expect(JSON.parse(stdout).violations).toMatchObject([{ message: expect.stringContaining('a/web') }]);
  });

  test('says what it assumes where it may not look', async () => {
    const policy = gatePolicy(
      'maps',
      '{match: {kinds: [ConfigMap]}, rules: [{name: r, require: [{cel: "true"}]}]}',
    );
    const policies = directoryWith({ 'p.yaml': [policy] });
    const maps = [configMap('kube-system', 'c'), configMap('a', 'c')];
    const { results } = JSON.parse((await check(maps, reader, '--explain', '-p', policies)).stdout);
    expect(results.map(({ note }) => note)).toEqual([
      'namespace kube-system is exempt in a default installation, so no rule judges it',
      'you may not get this ConfigMap, so it is judged as new even if it exists',
    ]);
  });

  test("reads a Binding's pod by name, from the cluster or from the same change", async () => {
    const binding = (name) => ({
      apiVersion: 'v1',
      kind: 'Binding',
      metadata: { namespace: 'a', name },
      target: { name: 'bad' },
    });
    const fresh = pod('a', 'fresh', { annotations: { app: 'a' } });
    const { errors, violations } = JSON.parse(
      (await check([binding('stored'), fresh, binding('fresh')], reader)).stdout,
    );
    expect(errors).toEqual([]);
    expect(violations.map(({ resource }) => resource.name)).toEqual(['stored', 'fresh']);
  });

  test('lets a file stand in for the installed policy of its name', async () => {
    const lenient = gatePolicy(
      'unique-ingress-hosts',
      `{action: Warn, match: {kinds: [Ingress]}, rules: [{name: host, unique: {keys: ["object.spec.rules[*].host"]}}]}`,
    );
    const { code, stdout } = await check(
      [ingress('b', 'web', ['taken.example.com'])],
      reader,
      '-p',
      directoryWith({ 'p.yaml': [lenient] }),
    );
    expect([code, JSON.parse(stdout).violations]).toMatchObject([0, [{ action: 'Warn' }]]);
  });

  test('says what it may not list, and gives no verdict', async () => {
    const stderr = expect.stringMatching(/a policy reads \S+ which can't be listed: .*forbidden/);
    expect(await check([pod('a', 'p')], await accountWith('blind', []))).toEqual({
      code: 2,
      stdout: '',
      stderr,
    });
  });

  test('the bundled mutations leave pods that the API server accepts', async () => {
    const gate = await loadGate({ policies: ['policies'] });
    const cases = (await loadSuites(['policies'])).flatMap((suite) => suite.cases);
    const pods = cases
      .filter(({ expect: { mutated } }) => typeof mutated === 'object')
      .map(({ request }) => request.object);
    expect(pods.length).toBeGreaterThan(5);
    for (const [index, given] of pods.entries()) {
      const { object } = await gate.check(given);
      await ok(
        plane.api.create({
          ...object,
          metadata: { ...object.metadata, namespace: 'a', name: `mutated-${index}` },
        }),
      );
    }
  });
});
