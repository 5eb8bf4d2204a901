import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { runSuites } from '../../src/index.js';
import { runTallygate, useDirectories } from '../support/command.js';
import { canGetTool, tool } from '../support/plane/tools.js';

const directoryWith = useDirectories();

const object = (kind, name, more = {}, metadata = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, ...metadata },
  ...more,
});
const podSpec = (image) => ({ containers: [{ name: 'app', image }] });
const pod = (name, image = 'web:1', metadata = {}) => object('Pod', name, { spec: podSpec(image) }, metadata);
const policy = (name, rules, metadata = {}) => ({
  apiVersion: 'kyverno.io/v1',
  kind: 'ClusterPolicy',
  metadata: { name, ...metadata },
  spec: { background: false, rules: parse(rules) },
});
const celPolicy = (kind, name, spec) => ({
  apiVersion: 'policies.kyverno.io/v1beta1',
  kind,
  metadata: { name },
  spec: {
    matchConstraints: {
      resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'] }],
    },
    ...spec,
  },
});
const cli = (kind, fields) => ({
  apiVersion: 'cli.kyverno.io/v1alpha1',
  kind,
  metadata: { name: 'suite' },
  ...fields,
});
const result = (subject, verdict, resources, more = {}) => {
  const [name, rule] = subject.split('/');
  return { policy: name, rule, kind: 'Pod', resources, result: verdict, ...more };
};
const on = (kind, more = '') => `match: {any: [{resources: {kinds: [${kind}], ${more}}}]}`;

const TAGS = policy(
  'images',
  `[{name: tag, ${on('Pod')}, validate: {message: pin it, pattern: {spec: {containers: [{image: "!*:latest"}]}}}},
    {name: team, ${on('Pod')}, validate: {message: label it, pattern: {metadata: {labels: {team: "?*"}}}}}]`,
);
const labelling = (name) =>
  policy(
    name,
    `[{name: label, ${on('Pod')}, mutate: {patchStrategicMerge: {metadata: {labels: {+(${name}): set}}}}}]`,
  );
const withContext = (entry, key) =>
  policy(
    'registry',
    `[{name: listed, ${on('Pod')}, context: [${entry}], validate: {message: not listed, deny: {conditions: {all: [
      {key: "{{ request.object.spec.containers[0].image }}", operator: NotEquals, value: "{{ ${key} }}"}]}}}}]`,
  );
const mocking = (values) => ({ policies: [{ name: 'registry', rules: [{ name: 'listed', values }] }] });
const BY_ROLE = policy(
  'roles',
  `[{name: viewers, match: {any: [{resources: {kinds: [Pod]}, clusterRoles: [view]}]}, validate: {message: not viewers, deny: {}}},
    {name: interns, match: {any: [{resources: {kinds: [Pod]}, roles: ["default:intern"]}]}, validate: {message: not interns, deny: {}}},
    {name: ann, ${on('Pod')}, validate: {message: not ann, deny: {conditions: {all: [
      {key: "{{ request.userInfo.username }}", operator: NotEquals, value: ann}]}}}}]`,
);

/** Each has results that hold, and `wrong` ones, of which none does. */
const SUITES = {
  'rules, controllers and exceptions': {
    policies: [TAGS],
    resources: [
      pod('pinned'),
      pod('floating', 'web:latest', { labels: { team: 'a' } }),
      pod('floating', 'web:2', { namespace: 'shop' }),
      pod('spared', 'web:latest'),
      {
        ...object('Deployment', 'web'),
        apiVersion: 'apps/v1',
        spec: {
          selector: { matchLabels: { a: 'b' } },
          template: { metadata: { labels: { a: 'b' } }, spec: podSpec('web:latest') },
        },
      },
    ],
    fields: { exceptions: ['exception.yaml'] },
    files: {
      'exception.yaml': [
        {
          apiVersion: 'kyverno.io/v2',
          kind: 'PolicyException',
          metadata: { name: 'spared', namespace: 'default' },
          spec: parse(
            `{exceptions: [{policyName: images, ruleNames: [tag]}], ${on('Pod', 'names: [spared]')}}`,
          ),
        },
      ],
    },
    results: [
      result('images/tag', 'pass', ['pinned', 'shop/floating']),
      result('images/tag', 'fail', ['default/floating']),
      result('images/tag', 'skip', ['spared']),
      result('images/team', 'fail', ['pinned']),
      result('images/tag', 'fail', ['web'], { kind: 'Deployment' }),
      result('images/autogen-team', 'fail', ['web'], { kind: 'Deployment' }),
    ],
    wrong: [
      result('images/tag', 'pass', ['default/floating']),
      result('images/team', 'skip', ['spared']),
      result('images/autogen-tag', 'pass', ['web'], { kind: 'Deployment' }),
    ],
  },
  'warnings and errors': {
    policies: [
      { ...TAGS, metadata: { name: 'images', annotations: { 'policies.kyverno.io/scored': 'false' } } },
      withContext('{name: wanted, variable: {jmesPath: request.object.metadata.labels.image}}', 'wanted'),
    ],
    resources: [pod('bare'), pod('labelled', 'web', { labels: { image: 'web' } })],
    results: [
      result('images/team', 'warn', ['bare']),
      result('registry/listed', 'error', ['bare']),
      result('registry/listed', 'pass', ['labelled']),
    ],
    wrong: [
      result('images/tag', 'warn', ['bare']),
      result('registry/listed', 'pass', ['bare']),
      result('registry/listed', 'error', ['labelled']),
    ],
  },
  'mutations, as each policy leaves the object': {
    policies: [labelling('first'), labelling('second')],
    resources: [pod('bare'), pod('done', 'web:1', { labels: { first: 'own' } })],
    files: {
      'first.yaml': [pod('bare', 'web:1', { labels: { first: 'set' } })],
      'both.yaml': [pod('bare', 'web:1', { labels: { first: 'set', second: 'set' }, annotations: {} })],
    },
    results: [
      result('first/label', 'pass', ['bare'], { patchedResources: 'first.yaml' }),
      result('second/label', 'pass', ['bare'], { patchedResources: 'both.yaml' }),
      result('first/label', 'skip', ['done']),
    ],
    wrong: [
      result('first/label', 'pass', ['bare'], { patchedResources: 'both.yaml' }),
      result('second/label', 'pass', ['bare'], { patchedResources: 'first.yaml' }),
      result('first/label', 'skip', ['bare']),
      result('first/label', 'pass', ['done']),
    ],
  },
  'generated and cloned objects': {
    policies: [
      policy(
        'setup',
        `[{name: data, ${on('Namespace')}, generate: {apiVersion: v1, kind: ConfigMap, name: made,
            namespace: "{{ request.object.metadata.name }}", data: {data: {a: b, c: d}}}},
          {name: copy, ${on('Namespace')}, generate: {apiVersion: v1, kind: ConfigMap, name: copied,
            namespace: "{{ request.object.metadata.name }}", clone: {namespace: default, name: source}}}]`,
      ),
    ],
    resources: [object('Namespace', 'shop'), object('Namespace', 'blog')],
    files: {
      'made.yaml': ['shop', 'blog'].map((namespace) =>
        object('ConfigMap', 'made', { data: { a: 'b', c: 'd' } }, { namespace }),
      ),
      'less.yaml': [object('ConfigMap', 'made', { data: { a: 'b' } }, { namespace: 'shop' })],
      'source.yaml': [object('ConfigMap', 'source', { data: { e: 'f' } }, { namespace: 'default' })],
      'copied.yaml': [object('ConfigMap', 'copied', { data: { e: 'f' } }, { namespace: 'shop' })],
    },
    results: [
      result('setup/data', 'pass', ['shop', 'blog'], { kind: 'Namespace', generatedResource: 'made.yaml' }),
      result('setup/copy', 'pass', ['shop'], {
        kind: 'Namespace',
        generatedResource: 'copied.yaml',
        cloneSourceResource: 'source.yaml',
      }),
    ],
    wrong: [
      result('setup/data', 'pass', ['shop'], { kind: 'Namespace', generatedResource: 'less.yaml' }),
      result('setup/copy', 'skip', ['blog'], { kind: 'Namespace', cloneSourceResource: 'source.yaml' }),
    ],
  },
  'operations, old objects and namespace labels': {
    policies: [
      policy(
        'guard',
        `[{name: keep, ${on('Pod', 'namespaceSelector: {matchLabels: {tier: gold}}')}, validate: {message: keep it, deny: {conditions: {all: [
            {key: "{{ request.operation }}", operator: Equals, value: DELETE}]}}}},
          {name: fixed, ${on('Pod', 'operations: [UPDATE]')}, validate: {message: it is fixed, deny: {conditions: {all: [
            {key: "{{ request.object.metadata.labels.team }}", operator: NotEquals, value: "{{ request.oldObject.metadata.labels.team }}"}]}}}}]`,
      ),
    ],
    resources: ['deleted', 'moved', 'same'].map((name) =>
      pod(name, 'web:1', { namespace: 'shop', labels: { team: 'a' } }),
    ),
    fields: { variables: 'values.yaml' },
    files: {
      'values.yaml': [
        cli('Values', {
          globalValues: { 'request.operation': 'UPDATE' },
          namespaceSelector: [{ name: 'shop', labels: { tier: 'gold' } }],
          policies: [
            {
              name: 'guard',
              resources: [
                { name: 'deleted', values: { 'request.operation': 'DELETE' } },
                { name: 'moved', values: { 'request.oldObject.metadata.labels.team': 'b' } },
              ],
            },
          ],
        }),
      ],
    },
    results: [
      result('guard/keep', 'fail', ['deleted']),
      result('guard/keep', 'pass', ['same']),
      result('guard/fixed', 'fail', ['moved']),
      result('guard/fixed', 'pass', ['same']),
    ],
    wrong: [result('guard/keep', 'pass', ['deleted']), result('guard/fixed', 'pass', ['moved'])],
  },
  subresources: {
    policies: [
      policy(
        'parts',
        `[{name: scale, ${on('Deployment/scale')}, validate: {message: too many, pattern: {spec: {replicas: "<4"}}}},
          {name: exec, ${on('Pod/exec')}, validate: {message: not there, deny: {conditions: {all: [
            {key: "{{ request.object.container }}", operator: Equals, value: vault}]}}}}]`,
      ),
    ],
    resources: [
      ...[2, 9].map((replicas) => ({
        ...object('Scale', `to-${replicas}`, { spec: { replicas } }),
        apiVersion: 'autoscaling/v1',
      })),
      ...['app', 'vault'].map((container) => object('PodExecOptions', container, { container })),
    ],
    fields: {
      values: {
        subresources: [
          {
            subresource: { name: 'deployments/scale', kind: 'Scale', group: 'autoscaling', version: 'v1' },
            parentResource: { name: 'deployments', kind: 'Deployment', group: 'apps', version: 'v1' },
          },
          {
            subresource: { name: 'pods/exec', kind: 'PodExecOptions', version: 'v1' },
            parentResource: { name: 'pods', kind: 'Pod', version: 'v1' },
          },
        ],
      },
    },
    results: [
      result('parts/scale', 'pass', ['to-2'], { kind: 'Scale' }),
      result('parts/scale', 'fail', ['to-9'], { kind: 'Scale' }),
      result('parts/exec', 'pass', ['app'], { kind: 'PodExecOptions' }),
      result('parts/exec', 'fail', ['vault'], { kind: 'PodExecOptions' }),
    ],
    wrong: [
      result('parts/scale', 'pass', ['to-9'], { kind: 'Scale' }),
      result('parts/exec', 'pass', ['vault'], { kind: 'PodExecOptions' }),
    ],
  },
  'a mocked ConfigMap': {
    policies: [
      withContext(
        '{name: settings, configMap: {name: images, namespace: "{{ request.namespace }}"}}',
        'settings.data.image',
      ),
    ],
    resources: [pod('listed'), pod('other', 'db:1')],
    fields: { values: mocking({ 'settings.data.image': 'web:1' }) },
    results: [result('registry/listed', 'pass', ['listed']), result('registry/listed', 'fail', ['other'])],
    wrong: [result('registry/listed', 'pass', ['other'])],
  },
  'a mocked field of an object': {
    policies: [
      withContext(
        '{name: image, apiCall: {urlPath: "/api/v1/namespaces/{{ request.namespace }}", jmesPath: metadata.annotations.image}}',
        'image',
      ),
    ],
    resources: [pod('listed'), pod('other', 'db:1')],
    fields: { values: mocking({ image: 'web:1' }) },
    results: [result('registry/listed', 'pass', ['listed']), result('registry/listed', 'fail', ['other'])],
    wrong: [result('registry/listed', 'pass', ['other'])],
  },
  'a requester with roles': {
    policies: [BY_ROLE],
    resources: [pod('web')],
    fields: { userinfo: 'user.yaml' },
    files: {
      'user.yaml': [
        cli('UserInfo', { clusterRoles: ['view'], roles: ['default:intern'], userInfo: { username: 'ann' } }),
      ],
    },
    results: [
      result('roles/viewers', 'fail', ['web']),
      result('roles/interns', 'fail', ['web']),
      result('roles/ann', 'pass', ['web']),
    ],
    wrong: [result('roles/viewers', 'pass', ['web']), result('roles/interns', 'pass', ['web'])],
  },
  'policies in CEL, with a context': {
    policies: [
      celPolicy('ValidatingPolicy', 'listed', {
        validationActions: ['Deny'],
        validations: [
          {
            expression:
              "object.spec.containers[0].image == resource.Get('v1', 'configmaps', 'default', 'images').data.image",
          },
        ],
      }),
      celPolicy('MutatingPolicy', 'label', {
        mutations: [
          {
            patchType: 'ApplyConfiguration',
            applyConfiguration: { expression: "Object{metadata: Object.metadata{labels: {'a': 'b'}}}" },
          },
        ],
      }),
    ],
    resources: [pod('listed'), pod('other', 'db:1')],
    fields: { context: 'context.yaml' },
    files: {
      'context.yaml': [
        cli('Context', {
          spec: {
            resources: [
              object('ConfigMap', 'images', { data: { image: 'web:1' } }, { namespace: 'default' }),
            ],
          },
        }),
      ],
      'patched.yaml': [pod('listed', 'web:1', { labels: { a: 'b' } })],
    },
    results: [
      result('listed', 'pass', ['listed'], { isValidatingPolicy: true }),
      result('listed', 'fail', ['other'], { isValidatingPolicy: true }),
      result('label', 'pass', ['listed'], { isMutatingPolicy: true, patchedResources: 'patched.yaml' }),
    ],
    wrong: [
      result('listed', 'pass', ['other'], { isValidatingPolicy: true }),
      result('label', 'pass', ['listed'], { isMutatingPolicy: true, patchedResources: 'resources.yaml' }),
    ],
  },
  'a ValidatingAdmissionPolicy': {
    policies: [
      {
        ...celPolicy('ValidatingAdmissionPolicy', 'web', {
          validations: [{ expression: "object.metadata.name == 'web'" }],
        }),
        apiVersion: 'admissionregistration.k8s.io/v1',
      },
      {
        apiVersion: 'admissionregistration.k8s.io/v1',
        kind: 'ValidatingAdmissionPolicyBinding',
        metadata: { name: 'everywhere' },
        spec: { policyName: 'web', validationActions: ['Deny'] },
      },
    ],
    resources: [pod('web'), pod('db')],
    results: [
      result('web', 'pass', ['web'], { isValidatingAdmissionPolicy: true }),
      result('web', 'fail', ['db'], { isValidatingAdmissionPolicy: true }),
    ],
    wrong: [result('web', 'pass', ['db'], { isValidatingAdmissionPolicy: true })],
  },
};

const filesOf = ({ policies, resources, results, fields = {}, files = {} }) => ({
  'kyverno-test.yaml': [
    cli('Test', { policies: ['policies.yaml'], resources: ['resources.yaml'], ...fields, results }),
  ],
  'policies.yaml': policies,
  'resources.yaml': resources,
  ...files,
});

/** Imports a directory, and runs the result somewhere else. */
async function imported(directory) {
  const { code, stdout, stderr } = await runTallygate(['import', 'kyverno', '--tests', '.'], {
    cwd: directory,
  });
  const file = join(directoryWith({ 'suites.yaml': stdout }), 'suites.yaml');
  const { suites } = await runSuites([file]);
  const cases = suites.flatMap((suite) => suite.cases);
  const refusals = stderr.split('\n').filter((line) => line.startsWith('not converted: '));
  return {
    code,
    stderr,
    file,
    suites,
    cases,
    refusals,
    failed: cases.filter(({ failure }) => failure.length > 0),
  };
}

/** The counts in the summary of the real CLI, which is given no cluster. */
async function kyvernoTest(directory) {
  const program = await tool('kyverno');
  const env = { HOME: directory, KUBECONFIG: join(directory, 'none') };
  const output = await new Promise<string>((done) =>
    execFile(program, ['test', '.', '--remove-color'], { cwd: directory, env }, (_, stdout, stderr) =>
      done(stdout + stderr),
    ),
  );
  const [, passed, failed] = /(\d+) tests passed and (\d+) tests failed/.exec(output) ?? [];
  // It passes whatever is expected of a resource that it has excluded.
  if (passed === undefined || output.includes('Excluded')) throw new Error(output);
  return { passed: Number(passed), failed: Number(failed) };
}

const countOf = (results) => results.flatMap(({ resources }) => resources).length;

describe.each(Object.entries(SUITES))('a suite of %s', (_, suite) => {
  const right = () => directoryWith(filesOf(suite));
  const wrong = () => directoryWith(filesOf({ ...suite, results: suite.wrong }));

  test('passes once it is converted', async () => {
    const { code, cases, failed, refusals } = await imported(right());
    expect({ code, failed, refusals }).toEqual({ code: 0, failed: [], refusals: [] });
    expect(cases).toHaveLength(countOf(suite.results));
  });

  test('fails in each wrong expectation once it is converted', async () => {
    expect((await imported(wrong())).failed).toHaveLength(countOf(suite.wrong));
  });

  (canGetTool('kyverno') ? test : test.skip)('does the same under kyverno test', async () => {
    expect(await kyvernoTest(right())).toEqual({ passed: countOf(suite.results), failed: 0 });
    expect(await kyvernoTest(wrong())).toEqual({ passed: 0, failed: countOf(suite.wrong) });
  });
});

describe('import kyverno --tests', () => {
  const simple = {
    policies: [TAGS],
    resources: [pod('web')],
    results: [result('images/tag', 'pass', ['web'])],
  };

  test('finds suites in .kyverno-test and in the older form, and tallygate test runs what it prints', async () => {
    const older = {
      policy: 'images',
      rule: 'team',
      kind: 'Pod',
      resource: 'web',
      namespace: 'default',
      status: 'fail',
    };
    const paths = { policies: ['../policies.yaml'], resources: ['../resources.yaml'] };
    const { code, suites, file } = await imported(
      directoryWith({
        ...filesOf(simple),
        '.kyverno-test/kyverno-test.yaml': [{ name: 'older', ...paths, results: [older] }],
        'chart/template.yaml': '{{ if }}: [',
      }),
    );
    expect(code).toBe(0);
    expect(suites.map(({ name }) => name)).toEqual(['older', 'suite']);
    expect(await runTallygate(['test', file])).toMatchObject({ code: 0 });
  });

  // Kyverno 1.17 takes any result for an expected `fail`.
  test('fails an expected fail of a rule that passes, even though another rule fails', async () => {
    const results = [result('images/tag', 'fail', ['web'])];
    const { failed } = await imported(directoryWith(filesOf({ ...simple, results })));
    expect(failed.map(({ failure }) => failure[0])).toEqual(['expected the outcome "violated", got "none"']);
  });

  const counting = withContext(
    '{name: pods, apiCall: {urlPath: /api/v1/pods, jmesPath: "items | length(@)"}}',
    'pods',
  );
  const signed = policy('signed', `[{name: verify, ${on('Pod')}, verifyImages: [{imageReferences: ["*"]}]}]`);
  test.each([
    [
      result('imagse/tag', 'pass', ['web']),
      {},
      /results\[1\]\.policy: the suite has no policy "imagse"; did you mean "images"/,
    ],
    [
      result('images/tags', 'pass', ['web']),
      {},
      /results\[1\]\.rule: images has no rule "tags"; did you mean "tag"/,
    ],
    [
      result('images/tag', 'pass', ['wev']),
      {},
      /results\[1\]\.resources\[0\]: the suite has no resource "wev"/,
    ],
    [result('images/tag', undefined, ['web']), {}, /it expects nothing/],
    [result('signed/verify', 'pass', ['web']), { policy: signed }, /the policy signed is not converted/],
    [result('roles/viewers', 'pass', ['web']), { policy: BY_ROLE }, /matches by requester.*add userinfo/],
    [
      result('registry/listed', 'pass', ['web']),
      { policy: counting, values: mocking({ pods: 3 }) },
      /web: the value of pods at kyverno-test.yaml:\d+:\d+ is not a part of one known object/,
    ],
    [
      result('first/label', 'pass', ['web'], { patchedResources: 'policies.yaml' }),
      { policy: labelling('first') },
      /the patched resources have no Pod default\/web/,
    ],
    [
      result('first/label', 'pass', ['web'], { patchedResources: 'gone.yaml' }),
      { policy: labelling('first') },
      /patchedResources: gone.yaml: no such file/,
    ],
  ])(
    'refuses a result by its place, and converts the others: %#',
    async (refused, { policy: added, values }, message) => {
      const policies = added ? [TAGS, added] : [TAGS];
      const { code, refusals, cases, failed } = await imported(
        directoryWith(
          filesOf({ ...simple, policies, results: [...simple.results, refused], fields: { values } }),
        ),
      );
      expect(refusals.at(-1)).toMatch(message);
      expect(refusals.at(-1)).toMatch(/^not converted: kyverno-test.yaml:\d+:\d+: Test suite: results\[1\]/);
      expect({ code, cases: cases.length, failed }).toEqual({ code: 1, cases: 1, failed: [] });
    },
  );

  test.each([
    [{ userInfo: 'user.yaml' }, /unknown field "userInfo"; did you mean "userinfo"/],
    [{ resources: ['gone.yaml'] }, /resources\[0\]: gone.yaml: no such file/],
    [{ policies: ['https://127.0.0.1/policy.yaml'] }, /a URL is not fetched/],
    [{ variables: 'resources.yaml' }, /variables: resources.yaml:\d+:\d+: apiVersion/],
  ])('refuses a suite with %j', async (fields, message) => {
    const { code, refusals, cases } = await imported(directoryWith(filesOf({ ...simple, fields })));
    expect({ code, refusals, cases }).toEqual({
      code: 1,
      refusals: [expect.stringMatching(message)],
      cases: [],
    });
  });

  test('takes finding no suite for bad input', async () => {
    const { code, stderr } = await imported(directoryWith({ 'policies.yaml': [TAGS] }));
    expect(code).toBe(2);
    expect(stderr).toContain('found no Kyverno Test');
  });
});
