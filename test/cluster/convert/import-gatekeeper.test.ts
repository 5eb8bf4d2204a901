import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { toYaml } from '../../../src/util/yaml-output.js';
import { runTallygate } from '../../support/command.js';
import { deployment, ingress, namespace, node, pod } from '../../support/fixtures/objects.js';
import { constraint, fields, imported, regoConstraint } from '../../support/gatekeeper.js';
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
const pendingPods = regoConstraint(
  {
    rego: `package example
project(name) := data.inventory.cluster.v1.Namespace[name].metadata.labels.project
violation[{"msg": sprintf("the project has %v %v pods", [count(pods), limit.state])}] {
  limit := input.parameters.limits[_]
  pods := [pod | pod := data.inventory.namespace[ns].v1.Pod[_]; project(ns) == project(input.review.namespace); pod.status.phase == limit.state]
  count(pods) > limit.max
}`,
    kinds: ['Pod'],
    parameters: { limits: [{ state: 'Pending', max: 5 }] },
  },
  'pending',
);
const fullDisks = regoConstraint(
  {
    rego: `package example
violation[{"msg": sprintf("%v is full", [node.metadata.name])}] {
  node := data.inventory.cluster.v1.Node[input.review.object.target.name]
  condition := node.status.conditions[_]
  condition.type == "DiskPressure"
  condition.status == "True"
}`,
    kinds: ['Binding'],
  },
  'disks',
);
const shells = regoConstraint(
  {
    rego: 'package example\nviolation[{"msg": "no shell"}] { input.review.object.command[_] == "sh" }',
    kinds: ['PodExecOptions'],
  },
  'shells',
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
    for (const policy of [[hosts, replicas, pullPolicy], pendingPods, fullDisks, shells].flatMap(
      (source) => imported(...source).policies,
    ))
      await tallygate.applyPolicy(policy);
  });
  afterAll(() => tallygate?.stop());

  test("a count in Rego stops a burst over a project's namespaces where OPA would stop one pod after another", async () => {
    const names = ['left', 'right'];
    for (const name of names) {
      await ok(plane.api.create({ ...namespace(name), metadata: { name, labels: { project: 'burst' } } }));
      await ok(
        plane.api.create({
          apiVersion: 'v1',
          kind: 'ServiceAccount',
          metadata: { name: 'app', namespace: name },
        }),
      );
    }
    const create = (at) => {
      const one = pod(names[at % 2], `p${at}`);
      return plane.api.create({ ...one, spec: { ...one.spec, serviceAccountName: 'app' } });
    };
    const answers = await Promise.all(Array.from({ length: 30 }, (_, at) => create(at)));
    expect(answers.filter(({ status }) => status === 201)).toHaveLength(6);
    expect((await create(30)).body.message).toContain('the project has 6 Pending pods');
  });

  test('Rego on a Binding and on an exec judges those requests, and no pod that names its node', async () => {
    await ok(plane.api.create(node('full', { conditions: { DiskPressure: 'True' } })));
    await ok(plane.api.create(node('roomy')));
    await ok(plane.api.create(pod('shop', 'unbound')));
    await ok(plane.api.create(pod('shop', 'bound', { spec: { nodeName: 'full' } })));
    const post = (path, body) =>
      plane.api.request('POST', `/api/v1/namespaces/shop/pods/unbound/${path}`, body);
    const bind = (name) =>
      post('binding', { apiVersion: 'v1', kind: 'Binding', metadata: { name: 'unbound' }, target: { name } });
    expect((await bind('full')).body.message).toContain('full is full');
    expect((await post('exec?command=sh&stdout=true')).body.message).toContain('no shell');
    await ok(bind('roomy'));
  });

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
