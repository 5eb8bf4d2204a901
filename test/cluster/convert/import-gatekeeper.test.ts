import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { toYaml } from '../../../src/util/yaml-output.js';
import { runTallygate } from '../../support/command.js';
import { deployment, ingress, namespace, pod } from '../../support/fixtures/objects.js';
import { constraint, fields, imported } from '../../support/gatekeeper.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { startTallygate } from '../../support/tallygate.js';

const hosts = constraint(
  'K8sUniqueIngressHost',
  fields('match: {kinds: [{apiGroups: [extensions, networking.k8s.io], kinds: [Ingress]}]}'),
  'hosts',
);
const replicas = constraint(
  'K8sReplicaLimits',
  fields(`match: {kinds: [{apiGroups: [apps, autoscaling], kinds: [Deployment, Scale]}]},
    parameters: {ranges: [{min_replicas: 1, max_replicas: 3}]}`),
  'replicas',
);
const pullPolicy = {
  apiVersion: 'mutations.gatekeeper.sh/v1',
  kind: 'Assign',
  metadata: { name: 'pull-policy' },
  spec: fields(`applyTo: [{groups: [""], versions: [v1], kinds: [Pod]}],
    location: "spec.containers[name: *].imagePullPolicy", parameters: {assign: {value: Never}}`),
};

describeCluster('imported policies in a cluster', () => {
  const plane = useControlPlane();
  let tallygate;

  beforeAll(async () => {
    await ok(plane.api.create(namespace('shop')));
    for (const name of ['first', 'second'])
      await ok(plane.api.create(ingress('shop', name, ['a.example.com'])));
    tallygate = await startTallygate(plane);
    for (const policy of imported(hosts, replicas, pullPolicy).policies) await tallygate.applyPolicy(policy);
  });
  afterAll(() => tallygate?.stop());

  test('a Constraint that names a removed group is audited', async () => {
    const args = ['audit', '--kubeconfig', plane.kubeconfig, '--policies', '-', '-o', 'json'];
    const { code, stdout } = await runTallygate(args, { input: toYaml(imported(hosts).policies) });
    const names = JSON.parse(stdout).violations.map(({ resource }) => resource.name);
    expect({ code, names: names.sort() }).toEqual({ code: 1, names: ['first', 'second'] });
  });

  test('and is enforced, on updates that keep a conflict too', async () => {
    await ok(plane.api.create(ingress('shop', 'free', ['b.example.com'])));
    const change = { metadata: { labels: { a: 'b' } } };
    await ok(plane.api.patch(ingress('shop', 'free', []), change));
    expect((await plane.api.create(ingress('shop', 'third', ['a.example.com']))).status).toBe(403);
    expect((await plane.api.patch(ingress('shop', 'first', []), change)).status).toBe(403);
  });

  test('a Constraint on Scale judges kubectl scale', async () => {
    await ok(plane.api.create(deployment('shop', 'web')));
    const scale = (count) => plane.kubectl(['scale', '-n', 'shop', 'deployment/web', `--replicas=${count}`]);
    expect((await scale(3)).code).toBe(0);
    expect((await scale(4)).stderr).toContain('spec.replicas is 4');
  });

  test('an Assign changes a pod', async () => {
    const { spec } = await ok(plane.api.create(pod('shop', 'app')));
    expect(spec.containers[0].imagePullPolicy).toBe('Never');
  });
});
