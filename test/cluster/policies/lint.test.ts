import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { toYaml } from '../../../src/util/yaml-output.js';
import { conditionOf, labelPolicy } from '../../support/admissions.js';
import { runTallygate } from '../../support/command.js';
import { eventually } from '../../support/eventually.js';
import { configMap, customKind, namespace, node } from '../../support/fixtures/objects.js';
import { crdsServed } from '../../support/installation.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gateException, gatePolicy } from '../../support/policies.js';
import { NAMESPACE, startTallygate, type Tallygate } from '../../support/tallygate.js';

const policyWith = (rule: string, name = 'p') =>
  gatePolicy(name, `{match: {kinds: [ConfigMap]}, rules: [{name: r, ${rule}}]}`);
const matching = (fields: string) => `match: {${fields}}, require: [{cel: "true"}]`;
const exceptionFrom = (name: string, policies: string, more = '') =>
  gateException(name, `{policies: ${policies}, match: {namespaces: [shop]}, ${more}}`);

describeCluster('warnings that take a cluster', () => {
  const plane = useControlPlane();
  let tallygate: Tallygate;
  const gizmos = customKind('Gizmo');
  const { group } = gizmos.spec;

  async function lint(documents: object[], kubeconfig = plane.kubeconfig) {
    const { code, stdout, stderr } = await runTallygate(
      ['lint', '-', '--strict', '-o', 'json', '--kubeconfig', kubeconfig],
      { input: toYaml(documents) },
    );
    expect(stderr).toBe('');
    return { code, said: JSON.parse(stdout).problems.map(({ field, message }) => `${field}: ${message}`) };
  }

  /** The cells of an object's row in `kubectl get`, by heading. */
  async function rowOf(object: string) {
    const [head, row] = (await plane.kubectl(['get', object])).stdout.split('\n');
    return Object.fromEntries(
      [...head.matchAll(/\w+ */g)].map(({ 0: name, index }) => [
        name.trim(),
        row.slice(index, index + name.length).trim(),
      ]),
    );
  }

  beforeAll(async () => {
    tallygate = await startTallygate(plane, {
      values: { exemptNamespaces: ['calico-system', 'openshift-*'], audit: { interval: '0' } },
    });
    const spec = { type: 'object', properties: { tier: { type: 'string', enum: ['Gold'] } } };
    gizmos.spec.versions[0].schema = { openAPIV3Schema: { type: 'object', properties: { spec } } };
    for (const object of [
      gizmos,
      namespace('shop', { labels: { team: 'payments' } }),
      namespace('calico-system'),
      namespace('openshift-dns'),
      configMap('shop', 'settings', { labels: { tier: 'database' } }),
      node('a', { labels: { pool: 'spot' }, conditions: { DiskHealthy: 'True' } }),
    ])
      await ok(plane.api.create(object));
    await crdsServed(plane, [gizmos]);
    await tallygate.applyPolicy(labelPolicy('installed', ['ConfigMap']));
  });
  afterAll(() => tallygate?.stop());

  test('lint --kubeconfig names what the cluster lacks, and what it has in its place', async () => {
    const rows = [
      [
        matching('namespaces: [shopp]'),
        'match.namespaces[0]: no namespace in the cluster fits "shopp"; did you mean "shop"?',
      ],
      [matching('namespaces: ["team-*"]'), 'fits "team-*"; use one of: calico-system, default,'],
      [matching('excludeNamespaces: [sohp, elsewhere]'), 'did you mean "shop"?'],
      [matching('namespaces: ["^shop$"]'), 'is a regular expression'],
      [
        matching('namespaceSelector: {matchLabels: {teem: payments}}'),
        'no Namespace in the cluster has the label "teem"; did you mean "team"?',
      ],
      [
        matching('objectSelector: {matchLabels: {tier: db}}'),
        'no ConfigMap in the cluster has the label tier=db; use one of: database',
      ],
      [
        'limit: {per: [namespaceObject.metadata.labels.department], max: 1}',
        'limit.per[0]: no Namespace in the cluster has the label "department"',
      ],
      [
        'require: [{cel: "has(object.metadata.labels.teir) && has(object.metadata.labels.owner)"}]',
        'did you mean "tier"?',
      ],
      [
        'match: {kinds: [Pod]}, placement: {avoidNodes: {conditions: {DiskHealth: "False"}}}',
        'no node reports the condition "DiskHealth"; did you mean "DiskHealthy"?',
      ],
      [
        'match: {kinds: [Pod]}, placement: {avoidNodes: {selector: {matchLabels: {pool: sopt}}}}',
        'no Node in the cluster has the label pool=sopt',
      ],
      [
        matching(`kinds: [Gismo.${group}]`),
        `the cluster doesn't serve Gismo.${group}; did you mean "Gizmo.${group}"?`,
      ],
      [matching(`kinds: [Gizmo.v2.${group}]`), `did you mean "Gizmo.v1.${group}"?`],
      [
        `variables: [{name: v, lookup: {kind: Certificate.cert-manager.io}}], ${matching('')}`,
        'install its CRD',
      ],
      ['match: {kinds: [Gizmo]}, require: [{path: object.spec.tier, equals: gold}]', 'did you mean "Gold"?'],
      [matching('namespaces: [calico-system]'), 'calico-system is exempt'],
      [matching('namespaces: [openshift-dns]'), 'openshift-dns is exempt'],
      [matching(`namespaces: [${NAMESPACE}]`), `${NAMESPACE} is exempt`],
    ];
    const { code, said } = await lint([
      ...rows.map(([rule], index) => policyWith(rule, `p${index}`)),
      exceptionFrom('e', '[{name: installed, rules: [lable]}]'),
    ]);
    expect(said).toEqual(
      [...rows.map(([, text]) => text), 'did you mean "label"?'].map((text) => expect.stringContaining(text)),
    );
    expect(code).toBe(1);
  });

  test('lint --kubeconfig passes what the cluster has, or the files bring', async () => {
    const widgets = customKind('Widget');
    const rules = [
      matching(
        'namespaces: ["sh*", kube-system], namespaceSelector: {matchLabels: {team: payments}}, objectSelector: {matchLabels: {tier: database}}',
      ),
      'match: {kinds: [Pod]}, placement: {avoidNodes: {conditions: {DiskHealthy: "False"}, selector: {matchLabels: {pool: spot}}}}',
      matching(`kinds: [Gizmo, Widget.${group}], objectSelector: {matchLabels: {none: exists}}`),
    ];
    const documents = [
      widgets,
      ...rules.map((rule, index) => policyWith(rule, `p${index}`)),
      exceptionFrom('e', '[{name: installed}, {name: p0}]'),
    ];
    expect(await lint(documents)).toEqual({ code: 0, said: [] });
  });

  test('lint --kubeconfig says what it may not read, and checks the rest', async () => {
    const { kubeconfig } = await plane.serviceAccount('shop', 'nobody');
    const { said } = await lint(
      [policyWith(matching('kinds: [Gismo.example.org], namespaces: [shopp]'))],
      kubeconfig,
    );
    expect(said).toEqual([
      expect.stringContaining('the default exempt namespaces are assumed'),
      expect.stringContaining('you may not list namespaces, so their names are not checked'),
      expect.stringContaining("the cluster doesn't serve Gismo.example.org"),
    ]);
  });

  test("a policy's status and row show its warnings, by the installation's exempt namespaces", async () => {
    await tallygate.applyPolicy(
      policyWith(matching('namespaces: [kube-system, openshift-dns, "^a$"]'), 'warned'),
    );
    expect(conditionOf(await ok(plane.api.get(gatePolicy('warned'))), 'Accepted')).toMatchObject({
      status: 'True',
      reason: 'CompiledWithWarnings',
      message: expect.stringMatching(
        /^spec.rules\[0].match.namespaces\[1]: openshift-dns is exempt.*namespaces\[2]: .*regular expression/,
      ),
    });
    expect(await rowOf('gatepolicy/warned')).toMatchObject({ ENFORCED: 'True', WARNINGS: '2' });
    await tallygate.applyPolicy(policyWith(matching('namespaces: [shop]'), 'warned'));
    expect(await rowOf('gatepolicy/warned')).toMatchObject({ WARNINGS: '0' });
  });

  test("an exception's status follows the policies that it names, and its row shows them and its expiry", async () => {
    const untilRow = (name: string, cells: object) =>
      eventually(async () => expect(await rowOf(`gateexception/${name}`)).toMatchObject(cells));
    const acceptance = async () => conditionOf(await ok(plane.api.get(gateException('early'))), 'Accepted');
    await ok(plane.api.create(exceptionFrom('early', '[{name: installed}, {name: later, rules: [r]}]')));
    await untilRow('early', { POLICY: 'installed,later', ACCEPTED: 'True', WARNINGS: '1', EXPIRED: 'false' });
    expect((await acceptance()).message).toContain('no policy named "later"');

    await tallygate.applyPolicy(policyWith(matching(''), 'later'));
    await untilRow('early', { WARNINGS: '0' });
    await tallygate.applyPolicy(labelPolicy('later', ['ConfigMap']));
    await untilRow('early', { WARNINGS: '1' });
    expect((await acceptance()).message).toContain('later has no rule "r"');

    await ok(
      plane.api.create(exceptionFrom('over', '[{name: installed}]', 'expires: "2020-01-01T00:00:00Z"')),
    );
    await untilRow('over', { POLICY: 'installed', WARNINGS: '0', EXPIRED: 'true' });
  });
});
