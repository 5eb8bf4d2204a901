import { describe, expect, test } from '@jest/globals';
import { loadGate } from '../../../../src/index.js';
import { fromKyverno } from '../../../support/fixtures/kyverno.js';
import { configMap, deployment, pod } from '../../../support/fixtures/objects.js';
import { matching, named, resourceRule, validating } from '../../../support/fixtures/vap.js';

const PODS = matching(resourceRule('', 'pods', 'CREATE UPDATE', { apiVersions: ['v1'] }));
const DIGEST = `sha256:${'a'.repeat(64)}`;
const web = pod('shop', 'web', { labels: { app: 'web' } });
const cronJob = {
  apiVersion: 'batch/v1',
  kind: 'CronJob',
  metadata: { name: 'job', namespace: 'shop' },
  spec: { jobTemplate: { spec: { template: { spec: web.spec } } } },
};

const document = (kind, spec, namespace?) => ({
  apiVersion: 'policies.kyverno.io/v1',
  kind,
  metadata: { name: 'example', namespace },
  spec,
});
const vpol = (spec) => document('ValidatingPolicy', { ...PODS, ...validating('false'), ...spec });
const apply = (expression) => ({ patchType: 'ApplyConfiguration', applyConfiguration: { expression } });
const patch = (expression) => ({ patchType: 'JSONPatch', jsonPatch: { expression } });
const mpol = (mutations, spec = {}) => document('MutatingPolicy', { ...PODS, mutations, ...spec });
const gpol = (expression, spec = {}) =>
  document('GeneratingPolicy', {
    ...matching(resourceRule('', 'namespaces')),
    generate: [{ expression }],
    ...spec,
  });
const exception = (spec) =>
  document(
    'PolicyException',
    { policyRefs: [{ name: 'example', kind: 'ValidatingPolicy' }], ...spec },
    'shop',
  );

async function check(objects, object = web, inventory = [], options = {}) {
  const { policies, failures } = fromKyverno(...objects);
  expect(failures).toEqual([]);
  return (await loadGate({ policies, inventory, now: new Date('2030-01-01') })).check(object, options);
}

async function verdict(...args: Parameters<typeof check>) {
  const { violations, errors } = await check(...args);
  return errors.length > 0 ? 'error' : violations.length > 0 ? 'fail' : 'pass';
}

describe("Kyverno's CEL", () => {
  const inventory = [
    configMap('shop', 'web', { labels: { app: 'web' } }),
    configMap('shop', 'db'),
    configMap('lab', 'web'),
  ];
  const entry = {
    apiVersion: 'kyverno.io/v2',
    kind: 'GlobalContextEntry',
    metadata: { name: 'maps' },
    spec: { kubernetesResource: { version: 'v1', resource: 'configmaps', namespace: 'lab' } },
  };
  const variables = named({ maybe: 'object.?missing', surely: 'object.kind', plural: "'configmaps'" });
  const judge = async (expression) => {
    const { policies } = fromKyverno(vpol({ variables, ...validating(expression) }), entry);
    const { violations, errors } = await (
      await loadGate({ policies, inventory, now: new Date('2030-01-01') })
    ).check(web);
    return [violations.length, errors.length];
  };

  test.each([
    "image('nginx').registry() == 'index.docker.io' && image('r.io/a/b').registry() == 'r.io'",
    "[image('nginx')].all(image, image.repository() + image.tag() + image.digest() == 'library/nginxlatest')",
    `cel.bind(i, parseImageReference('a:1@${DIGEST}'), i.tag() == '' && i.containsDigest() && i.identifier() == i.digest())`,
    "isImage('r.io:80/app:1') && !isImage('An App')",
    "parseServiceAccount('system:serviceaccount:a:b') == {'Namespace': 'a', 'Name': 'b'} && parseServiceAccount('bob').Name == ''",
    "time.now() == timestamp('2030-01-01T00:00:00Z')",
    "object.kind.orValue('') + variables.surely.orValue('') + object.?kind.orValue('').orValue('') == 'PodPodPod'",
    "variables.maybe.orValue(1) + object.?missing.deeper['a'].orValue(1) + [object.?missing].map(o, o.orValue(1))[0] == 3",
    "resource.Get('v1', variables.plural, object.metadata.namespace, 'w' + 'eb').metadata.labels.app == 'web'",
    "['shop', 'lab'].all(n, resource.Get('v1', 'configmaps', n, 'web').metadata.namespace == n)",
    "['', 'shop'].map(n, size(resource.List('v1', 'configmaps', n).items)) == [3, 2]",
    "size(resource.List('v1', 'configmaps', '', object.metadata.labels)['items']) == 1",
    "['web', 'db'].map(a, size(resource.List('v1', 'configmaps', 'shop', {'app': a}).items)) == [1, 0]",
    "globalContext.Get('maps', '').map(one, one.metadata.namespace) == ['lab']",
    "['Object{a: 1}'].all(http, http.startsWith(r'Object{a'))",
  ])('%s', async (expression) => {
    expect([await judge(expression), await judge(`!(${expression})`)]).toEqual([
      [0, 0],
      [1, 0],
    ]);
  });

  test.each([
    "resource.Get('v1', 'configmaps', 'shop', 'none').?data.hasValue()",
    'object.missing.orValue(true)',
  ])('%s is an error', async (expression) => {
    expect(await judge(expression)).toEqual([0, 1]);
  });
});

describe('a ValidatingPolicy', () => {
  const rule = validating("object.metadata.namespace != 'shop' || object.spec.containers[0].name != 'app'");

  test.each([
    [{}, ['fail', 'fail', 'fail']],
    [{ autogen: { podControllers: { controllers: ['cronjobs'] } } }, ['fail', 'pass', 'fail']],
    [{ autogen: { podControllers: { controllers: [] } } }, ['fail', 'pass', 'pass']],
    [matching(resourceRule('', 'pods')), ['fail', 'pass', 'pass']],
  ])('with %j judges pods and controllers', async (spec, verdicts) => {
    const objects = [web, deployment('shop', 'web'), cronJob];
    expect(await Promise.all(objects.map((object) => verdict([vpol({ ...rule, ...spec })], object)))).toEqual(
      verdicts,
    );
  });

  test('forgives no old violation, and has no object on a DELETE', async () => {
    expect(await verdict([vpol(rule)], web, [], { oldObject: web })).toBe('fail');
    const guard = vpol({ ...matching(resourceRule('', 'pods', '*')), ...validating('object != null') });
    expect([await verdict([guard]), await verdict([guard], web, [], { operation: 'DELETE' })]).toEqual([
      'pass',
      'fail',
    ]);
  });

  test('that is namespaced judges and reads only its namespace', async () => {
    const policy = document(
      'NamespacedValidatingPolicy',
      { ...PODS, ...validating("size(resource.List('v1', 'configmaps').items) > 0") },
      'shop',
    );
    const inventory = [configMap('lab', 'one')];
    expect([await verdict([policy], web, inventory), await verdict([policy], pod('other', 'web'))]).toEqual([
      'fail',
      'pass',
    ]);
  });

  test('is waived by an exception, or given its values', async () => {
    const matchConditions = named({ web: "object.metadata.name == 'web'" });
    const waived = [vpol({}), exception({ matchConditions })];
    const given = [
      vpol(validating('object.spec.containers[0].image in exceptions.allowedImages')),
      exception({ matchConditions, images: [web.spec.containers[0].image] }),
    ];
    for (const objects of [waived, given])
      expect([await verdict(objects), await verdict(objects, pod('shop', 'db'))]).toEqual(['pass', 'fail']);
  });
});

describe('a MutatingPolicy', () => {
  const mutated = async (policy, object = web) => {
    const outcome = await check([policy], object);
    expect(outcome.errors).toEqual([]);
    return outcome.object;
  };
  const names = ({ spec }) => spec.containers.map(({ name }) => name);

  test('that reads nothing is written as YAML', async () => {
    const policy = mpol([
      apply("Object{metadata: Object.metadata{labels: Object.metadata.labels{a__dash__b: '{{ x }}'}}}"),
    ]);
    expect(fromKyverno(policy).policies[0].spec.rules[0].mutate).toEqual({
      merge: { metadata: { labels: { 'a-b': '\\{{ x }}' } } },
    });
    expect((await mutated(policy)).metadata.labels).toEqual({ app: 'web', 'a-b': '{{ x }}' });
  });

  test('changes the templates of controllers', async () => {
    const policy = mpol([
      apply(
        'Object{spec: Object.spec{hostname: object.spec.containers[0].name, ?subdomain: object.?missing}}',
      ),
    ]);
    const spec = { ...web.spec, hostname: 'app' };
    expect((await mutated(policy, deployment('shop', 'web'))).spec.template.spec).toEqual(spec);
    expect((await mutated(policy, cronJob)).spec.jobTemplate.spec.template.spec).toEqual(spec);
  });

  test('keeps the order of a list, and adds to finalizers', async () => {
    const item = "[Object.spec.containers{name: 'new', image: 'new'}]";
    const listing = (list) => mutated(mpol([apply(`Object{spec: Object.spec{containers: ${list}}}`)]));
    expect([names(await listing(item)), names(await listing(`${item} + object.spec.containers`))]).toEqual([
      ['app', 'new'],
      ['new', 'app'],
    ]);
    const held = { ...web, metadata: { ...web.metadata, finalizers: ['a'] } };
    expect(
      (await mutated(mpol([apply("Object{metadata: Object.metadata{finalizers: ['b']}}")]), held)).metadata
        .finalizers,
    ).toEqual(['a', 'b']);
  });

  test('evaluates its conditions and variables once, and each mutation on the result so far', async () => {
    const label = (key, value) =>
      patch(`[JSONPatch{op: 'add', path: '/metadata/labels/${key}', value: string(${value})}]`);
    const policy = mpol(
      [
        label('a', 'variables.count'),
        label('b', 'variables.count'),
        label('c', 'size(object.metadata.labels)'),
      ],
      {
        matchConditions: named({ once: '!has(object.metadata.labels.a)' }),
        variables: named({ count: 'size(object.metadata.labels)' }),
      },
    );
    expect((await mutated(policy)).metadata.labels).toEqual({ app: 'web', a: '1', b: '1', c: '3' });
  });

  test.each([
    ["[JSONPatch{op: 'replace', path: '/spec/hostname', value: 'set'}]", 'set'],
    ["['hostname'].map(key, JSONPatch{op: 'replace', path: '/spec/' + key, value: object.kind})", 'Pod'],
    [
      "[JSONPatch{op: 'test', path: '/spec/containers/0/name', value: 'app'}, JSONPatch{op: 'add', path: '/spec/hostname', value: 'set'}]",
      'set',
    ],
    [
      "[JSONPatch{op: 'test', path: '/spec/containers/1/name', value: 'app'}, JSONPatch{op: 'add', path: '/spec/hostname', value: 'set'}]",
      undefined,
    ],
  ])('patches by %s', async (expression, hostname) => {
    expect((await mutated(mpol([patch(expression)]))).spec.hostname).toBe(hostname);
  });
});

test('a GeneratingPolicy has a rule for each object', () => {
  const variables = named({
    made: "[{'apiVersion': dyn('v1'), 'kind': dyn('ConfigMap'), 'metadata': dyn({'name': 'owner'}), 'data': dyn({'team': 'team-' + request.name})}, variables.source]",
  });
  const source = named({ source: "resource.Get('v1', 'secrets', 'default', 'pull')" });
  const policy = gpol('generator.Apply(object.metadata.name, variables.made)', {
    variables: [...source, ...variables],
  });
  const { policies, failures } = fromKyverno(policy);
  const namespace = '{{ object.metadata.name }}';
  expect(failures).toEqual([]);
  expect(policies[0].spec.variables).toContainEqual({ name: 'team', cel: "'team-' + object.metadata.name" });
  expect(policies[0].spec.rules.map(({ generate }) => generate)).toMatchObject([
    {
      synchronize: false,
      object: {
        kind: 'ConfigMap',
        metadata: { name: 'owner', namespace },
        data: { team: '{{ variables.team }}' },
      },
    },
    {
      object: {
        kind: 'Secret',
        metadata: { name: '{{ variables.secret.metadata.name }}', namespace },
        data: '{{ variables.secret.data ?? {} }}',
      },
    },
  ]);
});

test.each([
  [document('NamespacedDeletingPolicy', {}), 'kind: Tallygate deletes nothing'],
  [document('ImageValidatingPolicy', {}), 'kind: Tallygate verifies no image'],
  [vpol({ evaluation: { mode: 'JSON' } }), 'spec.evaluation.mode: JSON mode'],
  [
    vpol({ variables: named({ a: "http.Get('https://example.com')" }) }),
    'spec.variables[0].expression: http.Get is not converted',
  ],
  [
    vpol(validating("image.GetMetadata('a') != null")),
    'spec.validations[0].expression: image.GetMetadata is not converted',
  ],
  [vpol(validating("resource.List('v1', object.kind, '') != null")), 'a lookup needs a fixed kind'],
  [vpol(validating(".tag() == 'a'")), 'spec.validations[0].expression: '],
  [vpol(validating("globalContext.Get('a') != null")), 'add the GlobalContextEntry a'],
  [
    mpol([apply('Object{}')], { targetMatchConstraints: PODS.matchConstraints }),
    'spec.targetMatchConstraints: Tallygate changes only',
  ],
  [
    mpol([apply('Object{}')], { evaluation: { mutateExisting: { enabled: true } } }),
    'spec.evaluation.mutateExisting: ',
  ],
  [
    mpol([patch("[JSONPatch{op: 'test', path: '/a', value: object.kind}]")]),
    'spec.mutations[0].jsonPatch.expression: a failed test',
  ],
  [
    gpol("generator.Apply('a', resource.List('v1', 'secrets', 'b').items)"),
    'spec.generate[0].expression: a generate rule makes one object',
  ],
  [gpol('generator.Apply(request.userInfo.username, [])'), "can't read request"],
  [exception({}), 'spec.policyRefs[0]: the policy that it is for is not among the input'],
])('refusal %#', (object, failure) => {
  expect(fromKyverno(object).failures).toEqual([expect.stringContaining(failure)]);
});
