import { describe, expect, test } from '@jest/globals';
import { clusterPolicy, denying, importedGate, ruleOn } from '../../../support/fixtures/kyverno.js';
import { configMap, customKind, deployment, namespace, pod } from '../../../support/fixtures/objects.js';

const NEVER = { validate: { deny: {} } };
const OWNED = {
  validate: { message: 'It needs an owner.', pattern: { metadata: { labels: { owner: '?*' } } } },
};
const as = (username, ...groups) => ({ userInfo: { username, groups } });

/** Gives a function that tells the actions of a request's violations, or that there was an error. */
async function judging(objects, inventory = []) {
  const gate = await importedGate(objects, inventory);
  return async (object, options = {}) => {
    const { violations, errors } = await gate.check(object, options);
    return errors.length > 0 ? 'error' : violations.map(({ action }) => action).join() || 'clean';
  };
}

const judgingRule = (rule, inventory = [], spec = {}) =>
  judging([clusterPolicy('one', [rule], spec)], inventory);

describe('match and exclude', () => {
  const binding = (kind, roleKind, subject) => ({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind,
    metadata: { name: 'bound', ...(kind === 'RoleBinding' && { namespace: 'shop' }) },
    roleRef: { kind: roleKind, name: 'admin' },
    subjects: [subject],
  });

  test('globs fit names, namespaces, labels and annotations', async () => {
    const resources = {
      names: ['web-*'],
      namespaces: ['s?op'],
      selector: { matchLabels: { 'ti*': 'g*' } },
      annotations: { 'a/*': '*' },
    };
    const judge = await judgingRule(ruleOn('ConfigMap', NEVER, resources));
    const fitting = { labels: { tier: 'gold' }, annotations: { 'a/b': '' } };
    expect(await judge(configMap('shop', 'web-1', fitting))).toBe('Deny');
    expect(await judge(configMap('shop', 'db-1', fitting))).toBe('clean');
    expect(await judge(configMap('other', 'web-1', fitting))).toBe('clean');
    expect(await judge(configMap('shop', 'web-1', { ...fitting, labels: { tier: 'blue' } }))).toBe('clean');
    expect(await judge(configMap('shop', 'web-1', { ...fitting, annotations: {} }))).toBe('clean');
  });

  test('the parts of an excluding block must all fit', async () => {
    const exclude = {
      any: [{ resources: { namespaces: ['shop'] }, subjects: [{ kind: 'Group', name: 'ops*' }] }],
    };
    const judge = await judgingRule({ ...ruleOn('ConfigMap', NEVER), exclude });
    expect(await judge(configMap('shop', 'a'), as('ann', 'ops-1'))).toBe('clean');
    expect(await judge(configMap('shop', 'a'), as('ann', 'dev'))).toBe('Deny');
    expect(await judge(configMap('other', 'a'), as('ann', 'ops-1'))).toBe('Deny');
  });

  test.each([
    [{ selector: { matchLabels: { spared: '' } } }],
    [{ namespaces: ['shop'], selector: { matchLabels: { spared: '' } } }],
    [{ namespaces: ['shop'], annotations: { spared: '' } }],
  ])('an empty value is a test like any other in %j', async (resources) => {
    const judge = await judgingRule({ ...ruleOn('ConfigMap', NEVER), exclude: { any: [{ resources }] } });
    const marks = { spared: '' };
    expect(await judge(configMap('shop', 'a', { labels: marks, annotations: marks }))).toBe('clean');
    expect(await judge(configMap('shop', 'a'))).toBe('Deny');
  });

  test('a custom kind without a group is that name in each group of the input', async () => {
    const groups = ['example.com', 'example.org'];
    const crd = customKind('Gateway');
    const crds = groups.map((group) => ({
      ...crd,
      metadata: { name: `gateways.${group}` },
      spec: { ...crd.spec, group },
    }));
    const judge = await judging([clusterPolicy('one', [ruleOn('Gateway', NEVER)]), ...crds], crds);
    for (const group of groups)
      expect(await judge({ apiVersion: `${group}/v1`, kind: 'Gateway', metadata: { name: 'a' } })).toBe(
        'Deny',
      );
  });

  test('subjects narrow a match, unless there is no requester', async () => {
    const match = {
      resources: { kinds: ['ConfigMap'] },
      subjects: [{ kind: 'ServiceAccount', namespace: 'ci', name: 'bot' }],
    };
    const judge = await judgingRule({ ...ruleOn('ConfigMap', NEVER), match });
    expect(await judge(configMap('shop', 'a'), as('system:serviceaccount:ci:bot'))).toBe('Deny');
    expect(await judge(configMap('shop', 'a'), as('ann'))).toBe('clean');
    expect(await judge(configMap('shop', 'a'))).toBe('Deny');
  });

  test('roles come from the bindings', async () => {
    const exclude = { any: [{ clusterRoles: ['admin'] }, { roles: ['shop:admin'] }] };
    const judge = await judgingRule({ ...ruleOn('ConfigMap', NEVER), exclude }, [
      binding('ClusterRoleBinding', 'ClusterRole', { kind: 'Group', name: 'ops' }),
      binding('RoleBinding', 'Role', { kind: 'ServiceAccount', name: 'bot' }),
    ]);
    expect(await judge(configMap('shop', 'a'), as('ann', 'ops'))).toBe('clean');
    expect(await judge(configMap('shop', 'a'), as('system:serviceaccount:shop:bot'))).toBe('clean');
    expect(await judge(configMap('shop', 'a'), as('system:serviceaccount:other:bot'))).toBe('Deny');
  });

  test('a namespaced Policy stays in its namespace, whatever its rules name', async () => {
    const rule = ruleOn('ConfigMap', NEVER, { namespaces: ['*'] });
    const judge = await judging([
      { ...clusterPolicy('one', [rule], {}, { namespace: 'shop' }), kind: 'Policy' },
    ]);
    expect([await judge(configMap('shop', 'a')), await judge(configMap('other', 'a'))]).toEqual([
      'Deny',
      'clean',
    ]);
  });
});

describe("the webhook's match conditions", () => {
  const given = (...expressions) => ({
    webhookConfiguration: {
      matchConditions: expressions.map((expression, at) => ({ name: `c${at}`, expression })),
    },
  });

  test('skip a request if one is false, though another is an error', async () => {
    const spec = given("object.data.tier == 'gold'", "object.metadata.name != 'a'");
    const judge = await judgingRule(ruleOn('ConfigMap', NEVER), [], spec);
    expect([await judge(configMap('shop', 'a')), await judge(configMap('shop', 'b'))]).toEqual([
      'clean',
      'error',
    ]);
  });

  test('have no object on a DELETE', async () => {
    const judge = await judgingRule(ruleOn('ConfigMap', NEVER), [], given('object == null'));
    expect(await judge(configMap('shop', 'a'), { operation: 'DELETE' })).toBe('Deny');
    expect(await judge(configMap('shop', 'a'))).toBe('clean');
  });

  test('read a controller, and not its template', async () => {
    const judge = await judgingRule(
      ruleOn('Pod', OWNED),
      [],
      given("object.metadata.?name.orValue('') == 'web'"),
    );
    expect([await judge(deployment('shop', 'web')), await judge(deployment('shop', 'db'))]).toEqual([
      'Deny',
      'clean',
    ]);
  });
});

describe('failure actions', () => {
  test('the first override that fits decides', async () => {
    const failureActionOverrides = [
      { action: 'Audit', namespaces: ['prod-old'] },
      { action: 'Enforce', namespaces: ['prod-*'] },
      { action: 'enforce', namespaceSelector: { matchLabels: { strict: 'true' } } },
    ];
    const rule = ruleOn('ConfigMap', {
      validate: { ...OWNED.validate, failureAction: 'Audit', failureActionOverrides },
    });
    const names = ['prod-old', 'prod-new', 'dev', 'careful'];
    const judge = await judgingRule(
      rule,
      names.map((name) => namespace(name, { labels: { strict: String(name === 'careful') } })),
    );
    expect(await Promise.all(names.map((name) => judge(configMap(name, 'a'))))).toEqual([
      'Audit',
      'Deny',
      'Audit',
      'Deny',
    ]);
  });

  test('Audit warns only with emitWarning', async () => {
    const judge = await judgingRule(ruleOn('ConfigMap', OWNED), [], {
      validationFailureAction: 'Audit',
      emitWarning: true,
    });
    expect(await judge(configMap('shop', 'a'))).toBe('Warn');
  });
});

describe('pod controllers', () => {
  const annotated = (value) => ({ annotations: { 'pod-policies.kyverno.io/autogen-controllers': value } });

  test.each([
    ['by default', [ruleOn('Pod', OWNED)], {}, 'Deny'],
    ['if they are listed', [ruleOn('Pod', OWNED)], annotated('Job,Deployment'), 'Deny'],
    ['not if others are listed', [ruleOn('Pod', OWNED)], annotated('Job'), 'clean'],
    ['not with none', [ruleOn('Pod', OWNED)], annotated('none'), 'clean'],
    [
      'not if any rule has names',
      [ruleOn('Pod', OWNED), { ...ruleOn('Service', OWNED, { names: ['a'] }), name: 'other' }],
      {},
      'clean',
    ],
  ])('are judged %s', async (_, rules, metadata, outcome) => {
    const judge = await judging([clusterPolicy('one', rules, {}, metadata)]);
    expect(
      await judge({ ...deployment('shop', 'web'), metadata: { name: 'web', labels: { owner: 'ann' } } }),
    ).toBe(outcome);
  });
});

describe('context', () => {
  const context = [{ name: 'allowed', configMap: { name: 'teams', namespace: 'system' } }];
  const validate = denying(
    '{{ request.object.data.team }}',
    'AnyNotIn',
    '{{ allowed.data."{{ request.namespace }}" }}',
    {
      message: '{{ request.object.data.team }} is not one of {{ allowed.data."{{ request.namespace }}" }}',
    },
  );
  const teams = configMap('system', 'teams', { data: { shop: '["red", "blue"]' } });
  const ofTeam = (team) => configMap('shop', 'a', { data: { team } });

  test("a ConfigMap's JSON list is a list, and braces in an object stay text", async () => {
    const gate = await importedGate(
      [clusterPolicy('one', [ruleOn('ConfigMap', { context, ...validate })])],
      [teams],
    );
    expect((await gate.check(ofTeam('red'))).allowed).toBe(true);
    expect((await gate.check(ofTeam('{{ allowed }}'))).violations[0].message).toBe(
      '{{ allowed }} is not one of ["red", "blue"]',
    );
  });

  test('a missing ConfigMap is an error, and a failed call gives its default', async () => {
    expect(await (await judgingRule(ruleOn('ConfigMap', { context, ...validate })))(ofTeam('red'))).toBe(
      'error',
    );
    const call = [
      {
        name: 'tier',
        apiCall: { urlPath: '/api/v1/namespaces/shop/services/web', jmesPath: 'spec.type', default: 'none' },
      },
    ];
    expect(
      await (
        await judgingRule(ruleOn('ConfigMap', { context: call, ...denying('{{ tier }}', 'Equals', 'none') }))
      )(ofTeam('red')),
    ).toBe('Deny');
  });

  test('a global context entry and a label selector are lookups', async () => {
    const entry = {
      apiVersion: 'kyverno.io/v2alpha1',
      kind: 'GlobalContextEntry',
      metadata: { name: 'pods' },
      spec: { kubernetesResource: { version: 'v1', resource: 'pods', namespace: 'shop' } },
    };
    const counts = [
      { name: 'all', globalReference: { name: 'pods', jmesPath: 'length(@)' } },
      {
        name: 'web',
        apiCall: {
          urlPath: '/api/v1/pods?labelSelector=app={{ request.name }}',
          jmesPath: 'items | length(@)',
        },
      },
    ];
    const rule = ruleOn('ConfigMap', {
      context: counts,
      validate: { deny: {}, message: '{{ all }} and {{ web }}' },
    });
    const pods = [
      pod('shop', 'a', { labels: { app: 'web' } }),
      pod('shop', 'b'),
      pod('other', 'c', { labels: { app: 'web' } }),
      pod('shop', 'd'),
    ];
    const gate = await importedGate([entry, clusterPolicy('one', [rule])], pods);
    expect((await gate.check(configMap('shop', 'web'))).violations[0].message).toBe('3 and 2');
  });
});

describe('podSecurity', () => {
  const withCapability = (image) =>
    pod('shop', 'a', {
      spec: {
        containers: [{ name: 'app', image, securityContext: { capabilities: { add: ['SYS_ADMIN'] } } }],
      },
    });

  test('an exclusion waives one control, for the images that it names', async () => {
    const podSecurity = { level: 'baseline', exclude: [{ controlName: 'Capabilities', images: ['nginx*'] }] };
    const judge = await judgingRule(ruleOn('Pod', { validate: { podSecurity } }));
    expect(await judge(withCapability('nginx:1'))).toBe('clean');
    expect(await judge(withCapability('other'))).toBe('Deny');
    expect(await judge(pod('shop', 'a', { spec: { hostPID: true } }))).toBe('Deny');
  });
});

test('an exception lifts the rules that it names, for what it matches', async () => {
  const rules = [
    { ...ruleOn('Pod', OWNED), name: 'owner' },
    { ...ruleOn('Pod', { validate: { pattern: { spec: { '=(hostPID)': false } } } }), name: 'pid' },
  ];
  const exception = {
    apiVersion: 'kyverno.io/v2',
    kind: 'PolicyException',
    metadata: { name: 'tools', namespace: 'kyverno' },
    spec: {
      exceptions: [{ policyName: 'one', ruleNames: ['owner', 'autogen-owner'] }],
      match: {
        any: [{ resources: { kinds: ['Pod', 'Deployment'], namespaces: ['shop'], names: ['tool*'] } }],
      },
    },
  };
  const judge = await judging([clusterPolicy('one', rules), exception]);
  expect(await judge(pod('shop', 'tool-1'))).toBe('clean');
  expect(await judge(deployment('shop', 'tool'))).toBe('clean');
  expect(await judge(pod('shop', 'tool-1', { spec: { hostPID: true } }))).toBe('Deny');
  expect(await judge(pod('shop', 'web'))).toBe('Deny');
  expect(await judge(pod('other', 'tool-1'))).toBe('Deny');

  exception.spec.exceptions[0].ruleNames = ['owner'];
  const ofPods = await judging([clusterPolicy('one', rules), exception]);
  expect([await ofPods(pod('shop', 'tool-1')), await ofPods(deployment('shop', 'tool'))]).toEqual([
    'clean',
    'Deny',
  ]);
});

test('a list that needs what the preconditions test for is no error without it', async () => {
  const preconditions = [{ key: "{{ request.object.data.hosts || '' }}", operator: 'NotEquals', value: '' }];
  const foreach = [
    {
      list: "split(request.object.data.hosts, ',')",
      ...denying('{{ element }}', 'Equals', '*.test').validate,
    },
  ];
  const judge = await judgingRule(ruleOn('ConfigMap', { preconditions, validate: { foreach } }));
  expect(await judge(configMap('shop', 'a'))).toBe('clean');
  expect(await judge(configMap('shop', 'a', { data: { hosts: 'a.com,b.test' } }))).toBe('Deny');
});

test('escaped braces and references are text', async () => {
  const patchesJson6902 = String.raw`- {op: add, path: /data/a, value: '\$(HOME) \{{ b }}'}`;
  const gate = await importedGate([
    clusterPolicy('one', [ruleOn('ConfigMap', { mutate: { patchesJson6902 } })]),
  ]);
  expect((await gate.check(configMap('shop', 'a'))).object.data.a).toBe('$(HOME) {{ b }}');
});

test('an optional that is compared with null is never equal to it', async () => {
  const cel = { expressions: [{ expression: 'object.?data.?absent != null' }] };
  expect(await (await judgingRule(ruleOn('ConfigMap', { validate: { cel } })))(configMap('shop', 'a'))).toBe(
    'clean',
  );
});

describe('the entries of a mutating loop', () => {
  const mutatedBy = async (fields, object) =>
    (await (await importedGate([clusterPolicy('one', [ruleOn('Pod', fields)])])).check(object)).object;
  const setting = (image) => ({
    list: 'request.object.spec.containers',
    patchStrategicMerge: { spec: { containers: [{ name: '{{ element.name }}', image }] } },
  });

  test('see what those before them did', async () => {
    const foreach = [setting('a/{{ element.image }}'), setting('b/{{ element.image }}')];
    const { spec } = await mutatedBy(
      { mutate: { foreach } },
      pod('shop', 'a', { spec: { containers: [{ name: 'app', image: 'app' }] } }),
    );
    expect(spec.containers[0].image).toBe('b/a/app');
  });

  test('all run, though the first undoes the precondition', async () => {
    const preconditions = [
      { key: '{{ request.object.spec.volumes || `[]` | length(@) }}', operator: 'Equals', value: 1 },
    ];
    const foreach = [
      {
        list: 'request.object.spec.volumes',
        patchesJson6902: '- {op: remove, path: "/spec/volumes/{{ elementIndex }}"}',
      },
      {
        list: 'request.object.spec.containers',
        patchesJson6902: '- {op: add, path: "/spec/containers/{{ elementIndex }}/tty", value: true}',
      },
    ];
    const { spec } = await mutatedBy(
      { preconditions, mutate: { foreach } },
      pod('shop', 'a', { spec: { volumes: [{ name: 'v' }] } }),
    );
    expect(spec).toMatchObject({ volumes: [], containers: [{ tty: true }] });
  });
});

test.each(['2024-01', 'one line\n', 'cat a | wc -l', 'a=1&b=2', '<none>'])(
  'a value fits the pattern %j if it is that very text',
  async (text) => {
    const judge = await judgingRule(ruleOn('ConfigMap', { validate: { pattern: { data: { a: text } } } }));
    expect(await judge(configMap('shop', 'a', { data: { a: text } }))).toBe('clean');
    expect(await judge(configMap('shop', 'a', { data: { a: 'other' } }))).toBe('Deny');
  },
);

describe("a variable's fixed text stays text", () => {
  const context = [
    { name: 'domain', variable: { value: 'CORP\\' } },
    { name: 'braces', variable: { value: String.raw`\{{ braces }}` } },
  ];
  const checked = async (fields, data = {}) =>
    (await importedGate([clusterPolicy('one', [ruleOn('ConfigMap', { context, ...fields })])])).check(
      configMap('shop', 'ann', { data }),
    );

  test('before another variable', async () => {
    const account = '{{ domain }}{{ request.object.metadata.name }}';
    const { object } = await checked({ mutate: { patchStrategicMerge: { data: { account } } } });
    const { violations } = await checked({ validate: { deny: {}, message: account } });
    expect([object.data.account, violations[0].message]).toEqual(['CORP\\ann', 'CORP\\ann']);
  });

  test('as a pattern', async () => {
    const validate = { pattern: { data: { a: '{{ braces }}' } } };
    expect((await checked({ validate }, { a: '{{ braces }}' })).allowed).toBe(true);
    expect((await checked({ validate }, { a: 'other' })).allowed).toBe(false);
  });
});

test("the items of a field named elements don't hide a loop's element", async () => {
  const { validate } = denying('{{ element }}', 'AnyNotIn', '{{ request.object.spec.elements }}');
  const foreach = [{ list: 'request.object.spec.used', ...validate }];
  const judge = await judgingRule(ruleOn('example.com/v1/Sample', { validate: { foreach } }));
  const using = (name) => ({
    apiVersion: 'example.com/v1',
    kind: 'Sample',
    metadata: { name: 'a' },
    spec: { elements: ['iron'], used: [name] },
  });
  expect([await judge(using('iron')), await judge(using('gold'))]).toEqual(['clean', 'Deny']);
});

test('+() of a variable adds nothing to a map that is there', async () => {
  const patchStrategicMerge = { spec: { '+(nodeSelector)': '{{ request.object.metadata.labels }}' } };
  const gate = await importedGate([
    clusterPolicy('one', [ruleOn('Pod', { mutate: { patchStrategicMerge } })]),
  ]);
  const selectorAfter = async (spec) =>
    (await gate.check(pod('shop', 'a', { labels: { pool: 'spot' }, spec }))).object.spec.nodeSelector;
  expect(await selectorAfter({})).toEqual({ pool: 'spot' });
  expect(await selectorAfter({ nodeSelector: { disk: 'ssd' } })).toEqual({ disk: 'ssd' });
});
