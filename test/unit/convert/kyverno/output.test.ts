import { describe, expect, test } from '@jest/globals';
import { clusterPolicy, denying, fromKyverno, ruleOn } from '../../../support/fixtures/kyverno.js';
import { vap } from '../../../support/fixtures/vap.js';

const specOf = (...rules) => fromKyverno(clusterPolicy('one', rules)).policies[0].spec;

describe('what an imported policy looks like', () => {
  test("a pattern on containers is one condition, with the author's names and words", () => {
    const unprivileged = [{ '=(securityContext)': { '=(privileged)': 'false' } }];
    const pattern = {
      spec: {
        '=(initContainers)': unprivileged,
        '=(ephemeralContainers)': unprivileged,
        containers: unprivileged,
      },
    };
    const annotations = {
      'policies.kyverno.io/severity': 'high',
      'policies.kyverno.io/description': 'No\nprivileges.',
      'policies.kyverno.io/title': 'T',
    };
    const rule = {
      ...ruleOn('Pod', { validate: { message: 'Not privileged.', pattern } }),
      name: 'privileged',
    };
    const { policies, notes } = fromKyverno(clusterPolicy('no-privileges', [rule], {}, { annotations }));
    expect(notes).toEqual([]);
    expect(policies).toEqual([
      {
        apiVersion: 'tallygate.dev/v1alpha1',
        kind: 'GatePolicy',
        metadata: { name: 'no-privileges', annotations: { 'policies.kyverno.io/title': 'T' } },
        spec: {
          description: 'No privileges.',
          severity: 'high',
          action: 'Deny',
          existingViolations: 'AllowChanges',
          match: { kinds: ['Pod'], podTemplates: 'AsWritten' },
          rules: [
            {
              name: 'privileged',
              message: 'Not privileged.',
              require: [
                { path: 'object.spec.containers', exists: true },
                { every: 'containers[*].securityContext.privileged ?? false', equals: false },
              ],
            },
          ],
        },
      },
    ]);
  });

  test('additions are defaults, and a condition on the operation is part of match', () => {
    const mutate = {
      patchStrategicMerge: { metadata: { labels: { '+(owner)': '{{ request.userInfo.username }}' } } },
    };
    const preconditions = [
      { key: "{{ request.operation || 'BACKGROUND' }}", operator: 'Equals', value: 'CREATE' },
    ];
    expect(specOf(ruleOn('ConfigMap', { preconditions, mutate }))).toMatchObject({
      match: { kinds: ['ConfigMap'], operations: ['CREATE'] },
      rules: [
        {
          name: 'rule',
          mutate: { defaults: { metadata: { labels: { owner: '{{ request.userInfo.username }}' } } } },
        },
      ],
    });
  });

  test('the empty fields and the status of a stored policy change nothing', () => {
    const rule = ruleOn('Pod', { validate: { deny: {} } });
    const stored = {
      ...rule,
      match: { ...rule.match, resources: {} },
      exclude: { resources: {} },
      mutate: {},
      generate: { clone: {}, cloneList: {} },
      skipBackgroundRequests: true,
    };
    const items = [{ ...clusterPolicy('one', [stored]), status: { autogen: { rules: [rule] } } }];
    expect(fromKyverno({ apiVersion: 'v1', kind: 'List', items }).policies[0].spec).toEqual(specOf(rule));
  });

  const listing = (urlPath, jmesPath) => [{ name: 'found', apiCall: { urlPath, jmesPath } }];
  const created = { operations: ['CREATE'] };

  test('a count of its own kind is a limit', () => {
    const context = listing('/api/v1/namespaces/{{ request.namespace }}/services', 'items | length(@)');
    const [{ limit }] = specOf(
      ruleOn('Service', { context, ...denying('{{ found }}', 'GreaterThan', 4) }, created),
    ).rules;
    expect(limit).toEqual({ of: { kinds: ['Service'] }, per: ['namespace'], max: 5 });
  });

  test('a count that an update would be refused for too stays a lookup', () => {
    const context = listing('/api/v1/namespaces/{{ request.namespace }}/services', 'items | length(@)');
    const [rule] = specOf(ruleOn('Service', { context, ...denying('{{ found }}', 'GreaterThan', 4) })).rules;
    expect(rule.limit).toBeUndefined();
    expect(rule.variables[0].lookup).toEqual({ kind: 'Service', namespace: '{{ namespace }}' });
  });

  test('a search for the same host is unique', () => {
    const context = listing('/apis/networking.k8s.io/v1/ingresses', 'items[].spec.rules[].host');
    const validate = denying('{{ request.object.spec.rules[].host }}', 'AnyIn', '{{ found }}');
    const [{ unique }] = specOf(ruleOn('Ingress', { context, ...validate }, created)).rules;
    expect(unique.keys).toEqual(['object.spec.rules[*].host']);
  });
});

test.each([
  ['v1', 'HorizontalPodAutoscaler.v1.autoscaling'],
  ['v2', 'HorizontalPodAutoscaler'],
])('a call or a clone at %s looks up %s', (version, kind) => {
  const context = [
    { name: 'x', apiCall: { urlPath: `/apis/autoscaling/${version}/horizontalpodautoscalers` } },
  ];
  const generate = {
    apiVersion: `autoscaling/${version}`,
    kind: 'HorizontalPodAutoscaler',
    name: 'copy',
    clone: { namespace: 'system', name: 'usual' },
  };
  for (const fields of [{ context, ...denying('{{ length(x.items) }}', 'Equals', 1) }, { generate }])
    expect(specOf(ruleOn('Service', fields)).rules[0].variables[0].lookup.kind).toBe(kind);
});

describe('what cannot be kept', () => {
  const reading = (entry) => ({ context: [{ name: 'x', ...entry }], ...denying('{{ x }}', 'Equals', 1) });

  test.each([
    [{ verifyImages: [{ imageReferences: ['*'] }] }, 'verifyImages: Tallygate verifies no image signatures'],
    [
      { mutate: { targets: [{ kind: 'Pod' }], patchStrategicMerge: {} } },
      'mutate.targets: Tallygate mutates requests',
    ],
    [
      reading({ imageRegistry: { reference: 'a' } }),
      'context[0].imageRegistry: Tallygate asks no image registry',
    ],
    [
      reading({ apiCall: { service: { url: 'https://example.com' } } }),
      'context[0].apiCall.service: Tallygate calls no other service',
    ],
    ...['{{ request.object.metadata.annotations.selector }}', 'replicas>1', 'a=b,'].map((selector) => [
      reading({ apiCall: { urlPath: `/api/v1/pods?labelSelector=${selector}` } }),
      'context[0].apiCall.urlPath: a labelSelector is translated only if',
    ]),
    [
      reading({ globalReference: { name: 'g' } }),
      'context[0].globalReference: the GlobalContextEntry g is not among the input',
    ],
    [
      denying('{{ sha256(request.name) }}', 'Equals', 'a'),
      'validate.deny.conditions.all[0].key: the function sha256() is not translated',
    ],
    [
      denying('{{ request.[ }}', 'Equals', 'a'),
      'validate.deny.conditions.all[0].key: "request.[" is not JMESPath',
    ],
    [
      denying('{{ nowhere }}', 'Equals', 'a'),
      'validate.deny.conditions.all[0].key: nowhere is not a variable here',
    ],
    [
      denying('a', 'AnyInn', 'a'),
      'validate.deny.conditions.all[0].operator: Kyverno has no operator "AnyInn"; did you mean "AnyIn"?',
    ],
    [
      {
        validate: {
          foreach: [
            {
              list: 'request.object.a',
              foreach: [
                {
                  list: 'element.b',
                  pattern: { a: `{{ ${'to_string('.repeat(12)}element.a${' || element.b)'.repeat(12)} }}` },
                },
              ],
            },
          ],
        },
      },
      'validate.foreach[0].foreach[0].pattern.a: it is nested too deeply',
    ],
    [{ validate: { patern: {} } }, 'validate: Unrecognized key: "patern"'],
  ])('is refused with its place, and the other rules are kept: %#', (fields, why) => {
    const rules = [
      { ...ruleOn('Service', denying(1, 'Equals', 1)), name: 'kept' },
      ruleOn('Service', fields),
    ];
    const { failures, policies } = fromKyverno(clusterPolicy('one', rules));
    expect(failures).toEqual([expect.stringContaining(`ClusterPolicy one: spec.rules[1].${why}`)]);
    expect(failures[0]).toMatch(/^kyverno\.yaml:\d+:\d+: /);
    expect(policies[0].spec.rules.map(({ name }) => name)).toEqual(['kept']);
  });

  test("a rule that would not compile doesn't cost the policy its others", () => {
    const generate = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      name: '{{ request.userInfo.username }}',
      data: {},
    };
    const rules = [
      ruleOn('Service', { generate }),
      { ...ruleOn('Service', denying(1, 'Equals', 1)), name: 'kept' },
    ];
    const { failures, policies } = fromKyverno(clusterPolicy('one', rules));
    expect(failures).toEqual([expect.stringMatching(/spec\.rules\[0\]: .* generate follows stored objects/)]);
    expect(policies[0].spec.rules.map(({ name }) => name)).toEqual(['kept']);
  });

  test('a cleanup policy is refused', () => {
    const { failures } = fromKyverno({
      apiVersion: 'kyverno.io/v2',
      kind: 'ClusterCleanupPolicy',
      metadata: { name: 'old' },
    });
    expect(failures).toEqual([
      expect.stringContaining('ClusterCleanupPolicy old: Tallygate deletes only what it has generated'),
    ]);
  });
});

test('exceptions of one name in two groups get a name each', () => {
  const exception = (apiVersion, spec) => ({
    apiVersion,
    kind: 'PolicyException',
    metadata: { name: 'tools', namespace: 'shop' },
    spec,
  });
  const { policies } = fromKyverno(
    clusterPolicy('old', [ruleOn('Service', denying(1, 'Equals', 1))]),
    { ...vap({}), apiVersion: 'policies.kyverno.io/v1', kind: 'ValidatingPolicy', metadata: { name: 'new' } },
    exception('kyverno.io/v2', {
      exceptions: [{ policyName: 'old', ruleNames: ['rule'] }],
      match: { resources: { kinds: ['Service'] } },
    }),
    exception('policies.kyverno.io/v1', { policyRefs: [{ name: 'new', kind: 'ValidatingPolicy' }] }),
  );
  expect(new Set(policies.map(({ metadata }) => metadata.name)).size).toBe(4);
});
