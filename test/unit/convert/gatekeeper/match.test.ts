import { describe, expect, test } from '@jest/globals';
import { pod, resource } from '../../../support/fixtures/gatekeeper-tables.js';
import { constraint, fields, importAndCheck, imported, review } from '../../../support/gatekeeper.js';
import { policySet } from '../../../support/policies.js';

/** It denies whatever it matches. */
const strict = (spec) =>
  constraint('K8sRequiredLabels', { parameters: { labels: [{ key: 'absent' }] }, ...fields(spec) });

const podWith = (metadata) => pod('', '', metadata);
const deployment = resource('apps/v1', 'Deployment')();
const widget = resource('example.com/v1', 'Widget')();
const node = resource('v1', 'Node')('', 'namespace: null');
const namespace = (labels = '') =>
  resource('v1', 'Namespace')('', `name: shop, namespace: null, labels: {${labels}}`);
const scale = resource('autoscaling/v1', 'Scale')('spec: {replicas: 9}');
const scaling = review('UPDATE', scale, {
  subResource: 'scale',
  resource: { group: 'apps', version: 'v1', resource: 'deployments' },
});
const LIVE = 'namespaceSelector: {matchLabels: {tier: live}}';

// prettier-ignore
const ROWS = [
  ['', widget, true],
  ['', node, true],
  ['kinds: []', resource('coordination.k8s.io/v1', 'Lease')(), true],
  ['kinds: [{apiGroups: [""], kinds: [Deployment]}]', deployment, false],
  ['kinds: [{apiGroups: ["", apps], kinds: [Pod, Deployment]}]', deployment, true],
  ['kinds: [{apiGroups: [v1], kinds: [Pod]}]', pod(), false],
  ['kinds: [{apiGroups: [apps], kinds: [Deployment]}]', { ...deployment, apiVersion: 'apps/v1beta2' }, true],
  ['kinds: [{apiGroups: ["*"], kinds: [Widget]}]', widget, true],
  ['kinds: [{kinds: [Widget]}]', pod(), false],
  ['kinds: [{kinds: [Node]}]', node, true],
  ['kinds: [{apiGroups: [apps], kinds: ["*"]}]', deployment, true],
  ['kinds: [{apiGroups: [""]}]', deployment, false],
  ['kinds: [{apiGroups: [apps]}, {apiGroups: [""], kinds: [Pod]}]', pod(), true],
  ['kinds: [{apiGroups: [apps], kinds: ["Deploy*"]}]', deployment, false],
  ['kinds: [{apiGroups: [autoscaling], kinds: [Scale]}]', scaling, true],
  ['kinds: [{apiGroups: [autoscaling], kinds: [Scale]}]', scale, true],
  ['kinds: [{apiGroups: [policy], kinds: [Eviction]}]', resource('policy/v1', 'Eviction')(), true],
  ['scope: Cluster', namespace(), true],
  ['scope: Cluster', pod(), false],
  ['scope: Cluster', podWith('namespace: null'), true],
  ['scope: Namespaced', podWith('namespace: null'), false],
  ['scope: Namespaced', pod(), true],
  ['scope: Other', pod(), true],
  ['namespaces: ["*ho*"]', pod(), true],
  ['namespaces: [blog]', pod(), false],
  ['namespaces: [blog]', namespace(), false],
  ['namespaces: [blog]', node, true],
  ['namespaces: [blog]', podWith('namespace: null'), true],
  ['namespaces: [blog]', podWith('namespace: default'), false],
  ['excludedNamespaces: [default]', review('CREATE', podWith('namespace: null')), true],
  ['namespaces: [shop], excludedNamespaces: ["sh*"]', pod(), false],
  ['namespaces: [], labelSelector: {}, name: ""', pod(), true],
  ['labelSelector: {matchExpressions: [{key: a, operator: NotIn, values: [b]}]}', podWith('labels: {a: b}'), false],
  ['labelSelector: {matchLabels: {a: b}}', review('UPDATE', pod(), { oldObject: podWith('labels: {a: b}') }), true],
  [LIVE, pod(), true, [namespace('tier: live')]],
  [LIVE, pod(), false, [namespace()]],
  [LIVE, podWith('namespace: null'), true],
  [LIVE, review('UPDATE', namespace(), { oldObject: namespace('tier: live') }), true],
  [LIVE, review('UPDATE', namespace(), { oldObject: namespace() }), false],
  ['name: app', pod(), true],
  ['name: "*pp"', pod(), true],
  ['name: "web*"', podWith('generateName: web-'), true],
  ['name: web-', podWith('name: null, generateName: web-'), false],
  ['source: Original', pod(), true],
  ['source: Generated', pod(), false],
];

describe('match', () => {
  for (const [match, object, matches, inventory] of ROWS) {
    const { kind, metadata } = object.request?.object ?? object;
    test(`{${match}} ${matches ? 'takes' : 'leaves out'} ${kind} ${JSON.stringify(metadata)}`, async () => {
      const { violations } = await importAndCheck(strict(`match: {${match}}`), object, inventory);
      expect(violations).toHaveLength(matches ? 1 : 0);
    });
  }

  test("a constraint on a workload's replicas leaves its scale alone", async () => {
    const match = fields('kinds: [{apiGroups: [apps], kinds: [Deployment]}]');
    expect((await importAndCheck(constraint('K8sReplicaLimits', { match }), scaling)).allowed).toBe(true);
  });

  test('only a match that names its kinds fails closed', () => {
    const failsClosed = (match) =>
      policySet(imported(strict(`match: {${match}}`)).policies).rules.some(({ routes }) =>
        routes.some((route) => route.failsClosed),
      );
    expect(['', 'kinds: [{apiGroups: [""], kinds: [Pod]}]'].map(failsClosed)).toEqual([false, true]);
  });
});

describe('enforcement', () => {
  const scoped = (...entries) => {
    const written = entries.map(
      ([action, name]) => `{action: ${action}, enforcementPoints: [{name: "${name}"}]}`,
    );
    return `enforcementAction: scoped, scopedEnforcementActions: [${written.join(', ')}]`;
  };

  test.each([
    ['', 'Deny', undefined],
    ['enforcementAction: ""', 'Deny', undefined],
    ['enforcementAction: warn', 'Warn', undefined],
    ['enforcementAction: dryrun', 'Audit', undefined],
    ['enforcementAction: block', 'Audit', undefined],
    [scoped(['warn', '*']).replace('scoped,', 'deny,'), 'Deny', undefined],
    [scoped(['warn', '*'], ['deny', 'validation.gatekeeper.sh']), 'Deny', undefined],
    [scoped(['warn', 'validation.gatekeeper.sh'], ['deny', 'audit.gatekeeper.sh']), 'Warn', undefined],
    [scoped(['deny', 'vap.k8s.io']), 'Deny', ['Admission']],
    [scoped(['deny', 'audit.gatekeeper.sh']), 'Deny', ['Background']],
    [scoped(['deny', 'gator.gatekeeper.sh']), 'Audit', ['Admission']],
  ])('{%s} is %s', (spec, action, runAt) => {
    const [policy] = imported(strict(spec)).policies;
    expect([policy.spec.action, policy.spec.runAt]).toEqual([action, runAt]);
  });
});
