import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { exportVap } from '../../../src/convert/export/export-vap.js';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { eventually } from '../../support/eventually.js';
import { configMap, customKind, deployment, namespace, pod } from '../../support/fixtures/objects.js';
import {
  fromVap,
  matching,
  named,
  resourceRule,
  validating,
  vap,
  vapBinding,
} from '../../support/fixtures/vap.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { policySet } from '../../support/policies.js';
import { startTallygate } from '../../support/tallygate.js';

jest.setTimeout(300_000);

const labels = { tier: 'gold' };
const limits = configMap('lab', 'limits', { labels: { limits: 'on' }, data: { max: '2' } });
const widget = (name, size) => ({
  apiVersion: 'example.com/v1',
  kind: 'Widget',
  metadata: { namespace: 'shop', name },
  spec: { size },
});
const role = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRole',
  metadata: { name: 'reader' },
};
const STORED = [
  namespace('shop', { labels }),
  namespace('lab'),
  limits,
  configMap('lab', 'tight', { labels: { limits: 'on' }, data: { max: '1' } }),
  configMap('shop', 'kept', { labels, data: { a: '1' } }),
  configMap('shop', 'plain'),
  deployment('shop', 'web', 3),
  pod('shop', 'web'),
];

const dryRun = true;
const create = (object) => (api) => api.create(object, { dryRun });
const patch = (object, body, subresource?) => (api) =>
  api.patch(object, body, { dryRun, subresource, type: 'strategic' });
const touch = { metadata: { annotations: { touched: 'yes' } } };
const REQUESTS = {
  'create empty': create(configMap('shop', 'new')),
  'create labelled': create(configMap('shop', 'new', { labels, data: { a: '1' } })),
  'create in lab': create(configMap('lab', 'other', { data: { a: '1', b: '2' } })),
  'create large': create(configMap('lab', 'large', { data: { a: '1', b: '2', c: '3' } })),
  'create small': create(configMap('lab', 'small', { data: { a: '1' } })),
  'touch kept': patch(configMap('shop', 'kept'), touch),
  'unlabel kept': patch(configMap('shop', 'kept'), { metadata: { labels: null } }),
  'delete kept': (api) => api.delete(configMap('shop', 'kept'), { dryRun }),
  'delete plain': (api) => api.delete(configMap('shop', 'plain'), { dryRun }),
  'create namespace': create(namespace('new')),
  'create role': create(role),
  'create deployment': create(deployment('lab', 'api', 1)),
  'touch deployment': patch(deployment('shop', 'web'), touch),
  scale: patch(deployment('shop', 'web'), { spec: { replicas: 9 } }, 'scale'),
  'touch pod': patch(pod('shop', 'web'), touch),
  'touch pod by status': patch(pod('shop', 'web'), touch, 'status'),
  debug: patch(
    pod('shop', 'web'),
    { spec: { ephemeralContainers: [{ name: 'sh', image: 'sh' }] } },
    'ephemeralcontainers',
  ),
  exec: (api) => api.get(pod('shop', 'web'), { subresource: 'exec', query: { command: 'sh', stdout: true } }),
  'create widget': create(widget('small', 1)),
  'create large widget': create(widget('large', 9)),
};

const bound = (spec, binding = {}) => [vap(spec), vapBinding(binding)];
const withinLimits = {
  paramKind: { apiVersion: 'v1', kind: 'ConfigMap' },
  ...validating('size(object.?data.orValue({})) <= int(params.data.max)'),
};
const ref = (paramRef, parameterNotFoundAction = 'Deny') => ({
  paramRef: { ...paramRef, parameterNotFoundAction },
});
const selector = { matchLabels: { limits: 'on' } };

const SCENARIOS = {
  'an old violation, and not its scale': bound({
    ...matching(resourceRule('apps', 'deployments')),
    ...validating('object.spec.replicas < 3'),
  }),
  'a pod, and not its subresources': bound({
    ...matching(resourceRule('', 'pods')),
    ...validating('!has(object.metadata.name)'),
  }),
  'every subresource but one': bound({
    matchConstraints: {
      resourceRules: [resourceRule(' apps', 'pods/* deployments/scale', '*')],
      excludeResourceRules: [resourceRule('', 'pods/status', '*')],
    },
  }),
  'a null object on DELETE': bound({
    ...matching(resourceRule('', 'configmaps', '*')),
    ...validating('object != null || !has(oldObject.metadata.labels)'),
  }),
  'names and selectors': bound(
    {
      matchConstraints: {
        resourceRules: [resourceRule('', 'configmaps', '*')],
        excludeResourceRules: [resourceRule('', 'configmaps', 'DELETE', { resourceNames: ['kept'] })],
        namespaceSelector: { matchLabels: labels },
      },
    },
    { matchResources: { objectSelector: { matchLabels: labels } } },
  ),
  'every kind, by scope': bound(matching(resourceRule('*', '*', 'CREATE', { scope: 'Cluster' }))),
  'a wildcard that its binding narrows': bound(matching(resourceRule('*', '*')), {
    matchResources: { resourceRules: [resourceRule('apps', '*', 'CREATE')] },
  }),
  'a custom kind by its plural': bound({
    ...matching(resourceRule('example.com', 'widgets')),
    ...validating('object.spec.size < 5'),
  }),
  'a whole custom group': bound({
    ...matching(resourceRule('example.com', '*')),
    ...validating('object.spec.size < 5'),
  }),
  'a false match condition after an error': bound({
    matchConditions: named({ first: "object.data.b == '2'", second: "request.namespace == 'lab'" }),
    ...validating('size(object.data) < 3'),
  }),
  'an ignored error before a violation': bound({
    failurePolicy: 'Ignore',
    ...validating("object.data.a == '1'", "object.metadata.name != 'new'"),
  }),
  'the namespace of a Namespace': bound({
    ...matching(resourceRule('', 'namespaces configmaps', 'CREATE')),
    variables: named({ outer: 'namespaceObject' }),
    ...validating("variables.outer == null || variables.outer.metadata.name == 'lab'"),
  }),
  'no namespace in match conditions': bound({
    matchConditions: named({ none: 'namespaceObject == null' }),
    ...validating('has(object.data)'),
  }),
  'the authorizer': bound(
    validating(
      "authorizer.requestResource.check('create').allowed() && (has(object.data) || authorizer.serviceAccount('shop', 'none').group('').resource('pods').check('list').allowed())",
    ),
  ),
  'two bindings': [
    vap(validating('!has(object.data)')),
    vapBinding({ validationActions: ['Warn', 'Audit'] }),
    vapBinding({ matchResources: { namespaceSelector: { matchLabels: labels } } }, 'gold'),
  ],
  'a parameter that is copied': [...bound(withinLimits, ref({ name: 'limits', namespace: 'lab' })), limits],
  'a parameter in the namespace of the request': bound(withinLimits, ref({ name: 'limits' })),
  'a parameter that may be missing': bound(withinLimits, ref({ name: 'limits' }, 'Allow')),
  'a parameter that a cluster-scoped request has no namespace for': bound(
    { ...withinLimits, ...matching(resourceRule('rbac.authorization.k8s.io', 'clusterroles')) },
    ref({ name: 'limits' }, 'Allow'),
  ),
  'selected parameters, missing under Warn': bound(withinLimits, {
    ...ref({ selector }),
    validationActions: ['Warn'],
  }),
  'selected parameters, missing under Ignore': bound(
    { ...withinLimits, failurePolicy: 'Ignore' },
    ref({ selector }),
  ),
  'no reference to parameters': bound({
    ...withinLimits,
    ...validating('params == null && has(object.data)'),
  }),
};
/** These look nothing up, and name only kinds that the exporter knows. */
const EXPORTED = [
  'an old violation, and not its scale',
  'a pod, and not its subresources',
  'a null object on DELETE',
  'names and selectors',
  'a false match condition after an error',
  'an ignored error before a violation',
  'two bindings',
  'a parameter that is copied',
];

describeCluster('imported ValidatingAdmissionPolicies', () => {
  const plane = useControlPlane();
  const expected = {};
  let tallygate;
  let rounds = 0;

  async function verdicts() {
    const found = {};
    for (const [name, send] of Object.entries(REQUESTS)) {
      const { body, warnings } = await send(plane.api);
      const isDenied = /denied (the )?request/.test(body?.message ?? '');
      found[name] = isDenied ? 'denied' : warnings.length > 0 ? 'warned' : 'admitted';
    }
    return found;
  }

  /** Watches deliver in order, so once the newest policy and binding are in force, so is every change before them. */
  async function settle() {
    const metadata = { name: `sentinel-${rounds++}` };
    const policy = {
      ...vap(matching(resourceRule('', 'secrets', 'CREATE', { resourceNames: [metadata.name] }))),
      metadata,
    };
    for (const object of [policy, vapBinding({ policyName: metadata.name }, metadata.name)])
      await ok(plane.api.create(object));
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { ...metadata, namespace: 'default' } };
    await eventually(async () => (await plane.api.create(secret, { dryRun })).status === 422);
  }

  async function verdictsOfKubernetes(objects) {
    const own = objects.filter(({ kind }) => kind.startsWith('Validating'));
    for (const object of own) await ok(plane.api.create(object));
    await settle();
    const found = await verdicts();
    for (const object of own) await ok(plane.api.delete(object));
    return found;
  }

  beforeAll(async () => {
    for (const object of [customKind('Widget'), ...STORED]) await ok(plane.api.create(object));
    await eventually(() => ok(REQUESTS['create widget'](plane.api)));
    // The API server stops watching a kind of parameter for good when the last policy that has it goes.
    await ok(plane.api.create({ ...vap(withinLimits), metadata: { name: 'keeps-watching' } }));
    await ok(
      plane.api.create(
        vapBinding({ policyName: 'keeps-watching', ...ref({ name: 'none' }, 'Allow') }, 'keeps-watching'),
      ),
    );
    for (const [name, objects] of Object.entries(SCENARIOS))
      expected[name] = await verdictsOfKubernetes(objects);
    await settle();
    tallygate = await startTallygate(plane);
  });
  afterAll(() => tallygate?.stop());

  test.each(Object.keys(SCENARIOS))('are judged as the API server judges them: %s', async (name) => {
    const { policies, failures } = fromVap(...SCENARIOS[name]);
    expect(failures).toEqual([]);
    expect(Object.values(expected[name])).toEqual(expect.arrayContaining(['admitted', 'denied']));
    await tallygate.applyPolicy(policies[0]);
    try {
      await eventually(async () => expect(await verdicts()).toEqual(expected[name]), { timeoutMs: 10_000 });
    } finally {
      await tallygate.deletePolicies();
    }
  });

  test.each(EXPORTED)('and again once they are exported: %s', async (name) => {
    const set = policySet(fromVap(...SCENARIOS[name]).policies);
    const { objects } = exportVap(set, { catalog: builtinCatalog, exemptNamespaces: [], now: Date.now() });
    expect(await verdictsOfKubernetes(objects)).toEqual(expected[name]);
  });
});
