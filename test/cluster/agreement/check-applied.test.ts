import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { toYaml } from '../../../src/util/yaml-output.js';
import { runTallygate } from '../../support/command.js';
import { configMap, namespace } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { startTallygate, type Tallygate } from '../../support/tallygate.js';

const policy = gatePolicy(
  'p',
  `{rules: [
  {name: owner, match: {kinds: [ConfigMap, Secret, Service, Deployment, Namespace]}, require: [{path: object.metadata.labels.owner, exists: true}]},
  {name: image, match: {kinds: [Deployment]}, require: [{every: "object.spec.template.spec.containers[*].image", like: "good/*"}]}]}`,
);

const deployment = (name, { image = 'bad/web', replicas = 0, labels = undefined } = {}) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { namespace: 'shop', name, labels },
  spec: {
    replicas,
    selector: { matchLabels: { app: name } },
    template: {
      metadata: { labels: { app: name } },
      spec: {
        containers: [
          { name: 'web', image, ports: [{ containerPort: 80 }], resources: { requests: { cpu: 0.5 } } },
        ],
      },
    },
  },
});
const plain = (kind, rest) => ({
  apiVersion: 'v1',
  kind,
  metadata: { namespace: 'shop', name: 'old' },
  ...rest,
});
const service = plain('Service', { spec: { ports: [{ port: 80 }] } });
const secret = plain('Secret', { stringData: { key: 'a' } });
const GOOD = { image: 'good/web', labels: { owner: 'me' } };

describeCluster('check --kubeconfig gives the verdict that applying gets', () => {
  const plane = useControlPlane();
  let tallygate: Tallygate;
  const apply = (objects, ...flags: string[]) =>
    plane.kubectl(['apply', '-f', '-', ...flags], { input: toYaml(objects) });
  const check = (objects, ...flags: string[]) =>
    runTallygate(['check', '-', '--kubeconfig', plane.kubeconfig, ...flags], { input: toYaml(objects) });

  /** Each result as `[allowed, note]`, once the cluster has agreed. */
  async function verdicts(objects, ...applyFlags: string[]) {
    const { results } = JSON.parse((await check(objects, '-o', 'json', '--explain')).stdout);
    const answers = [];
    for (const object of objects) {
      const { code, stderr } = await apply([object], '--dry-run=server', ...applyFlags);
      if (code !== 0) expect(stderr).toContain('denied the request');
      answers.push(code === 0);
    }
    expect(results.map(({ allowed }) => allowed)).toEqual(answers);
    return results.map(({ allowed, note }) => [allowed, note]);
  }

  beforeAll(async () => {
    tallygate = await startTallygate(plane, {
      values: { exemptNamespaces: ['infra', 'openshift-*'], audit: { interval: '0' } },
    });
    for (const name of ['shop', 'infra', 'openshift-dns']) await ok(plane.api.create(namespace(name)));
    const old = [deployment('old'), deployment('good', GOOD), deployment('labelled'), service, secret];
    expect(await apply(old)).toMatchObject({ code: 0 });
    expect(await apply([deployment('ssa-old'), deployment('ssa-good', GOOD)], '--server-side')).toMatchObject(
      { code: 0 },
    );
    await ok(plane.api.patch(deployment('labelled'), { metadata: { labels: { owner: 'other' } } }));
    await ok(plane.api.patch(secret, { stringData: { other: 'hidden' } }));
    await tallygate.applyPolicy(policy);
  });
  afterAll(() => tallygate?.stop());

  test("in the installation's exempt namespaces, and only there", async () => {
    const maps = ['infra', 'openshift-dns', 'kube-system'].map((where) => configMap(where, 'c'));
    expect(await verdicts([...maps, namespace('openshift-new')])).toEqual([
      [true, 'namespace infra is exempt, so no rule judges it'],
      [true, 'namespace openshift-dns is exempt, so no rule judges it'],
      [false, undefined],
      [true, 'namespace openshift-new is exempt, so no rule judges it'],
    ]);
    expect(await check([maps[0]])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Note: ConfigMap infra/c: namespace infra is exempt'),
    });
  });

  const UNCHANGED =
    'it exists and is unchanged, so it is judged as an UPDATE; as a new object it would violate p/owner';
  const UPDATE = 'it exists, so it is judged as an UPDATE';

  test('for an unchanged object that violates a rule', async () => {
    expect(await verdicts([deployment('old'), service])).toEqual([
      [true, `${UNCHANGED}, p/image`],
      [true, UNCHANGED],
    ]);
    expect(await verdicts([deployment('ssa-old')], '--server-side')).toEqual([
      [true, `${UNCHANGED}, p/image`],
    ]);
    expect(await check([service], '--as-new')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('Deny: Service'),
    });
  });

  test('for a change: to what no rule reads, to what one does, and by leaving a field out', async () => {
    const changes = [
      deployment('old', { replicas: 2 }),
      deployment('old', { image: 'bad/other' }),
      deployment('good', { image: 'good/web' }),
      deployment('labelled', { image: 'good/web' }),
      deployment('new'),
    ];
    expect(await verdicts(changes)).toEqual([
      [true, `${UPDATE}; as a new object it would violate p/owner, p/image`],
      [false, `${UPDATE}; as a new object it would violate p/owner`],
      [false, UPDATE],
      [true, `${UPDATE}; as a new object it would violate p/owner`],
      [false, undefined],
    ]);
    expect(await verdicts([deployment('ssa-good', { image: 'good/web' })], '--server-side')).toEqual([
      [false, UPDATE],
    ]);
  });

  test('and prints nothing of a stored Secret', async () => {
    const { code, stdout } = await check([secret], '-o', 'json');
    expect([code, JSON.parse(stdout).objects]).toEqual([0, [secret]]);
  });

  test('kubectl apply warns of a rule that is aimed at an exempt namespace', async () => {
    const aimed = gatePolicy(
      'aimed',
      '{match: {kinds: [Pod], namespaces: [infra]}, rules: [{name: r, limit: {max: 1}}]}',
    );
    expect((await apply([aimed], '--dry-run=server')).stderr).toContain(
      'Warning: spec.match.namespaces[0]: infra is exempt',
    );
  });
});
