import { describe, expect, test } from '@jest/globals';
import { runSuites } from '../../../src/index.js';
import { useDirectories } from '../../support/command.js';
import { configMap, deployment, pod } from '../../support/fixtures/objects.js';
import { gateException, gatePolicy } from '../../support/policies.js';

const directoryWith = useDirectories();

async function failuresOf(policies, cases, more = {}, files = {}) {
  const named = cases.map((one, index) => ({ name: `case ${index}`, ...one }));
  const suite = {
    apiVersion: 'tallygate.dev/v1alpha1',
    kind: 'GateTest',
    metadata: { name: 's' },
    policies,
    cases: named,
  };
  const { suites } = await runSuites([directoryWith({ 'deep/s.yaml': [{ ...suite, ...more }], ...files })]);
  return suites[0].cases.map(({ failure }) => failure.join('\n').split('\nwhat the rules did')[0]);
}

const POLICY = gatePolicy(
  'p',
  `{params: {team: shop}, match: {kinds: [ConfigMap]}, rules: [
    {name: team, message: "wrong team", require: [{path: object.data.team, equals: "{{ params.team }}"}]},
    {name: advice, action: Warn, message: "add an owner", require: [{path: object.data.owner, exists: true}]},
    {name: label, mutate: {defaults: {metadata: {labels: {seen: "yes"}}}}}]}`,
);
const stranger = configMap('a', 'c', { data: { team: 'blog' } });

describe('an expectation', () => {
  test('about some rules fails if another kept them from running, unless that is left out', async () => {
    const broken = gatePolicy(
      'broken',
      `{match: {kinds: [ConfigMap]}, rules: [
        {name: label, when: [{cel: "object.data.absent == 'x'"}], mutate: {defaults: {data: {a: b}}}}]}`,
    );
    const one = {
      object: configMap('a', 'c', { data: { team: 'shop' } }),
      expect: { of: ['team'], outcome: 'none' },
    };
    expect(await failuresOf([POLICY, broken], [one, { ...one, without: ['broken'] }])).toEqual([
      'rule p/team did not run, because another refused the request',
      '',
    ]);
    await expect(failuresOf([POLICY], [{ ...one, without: ['q'] }])).rejects.toThrow(
      'the suite has no policy "q"',
    );
  });

  test('passes when all of it is met', async () => {
    const all = {
      allowed: false,
      rules: ['team', 'p/advice', 'label'],
      message: ['wrong team', 'p/advice: add'],
      violations: 2,
      warnings: ['an owner'],
      mutated: { metadata: { labels: { seen: 'yes', other: null } } },
      generated: [],
    };
    expect(await failuresOf([POLICY], [{ object: stranger, expect: all }])).toEqual(['']);
  });

  test.each([
    [{}, 'the case expects nothing'],
    [{ allowed: true }, 'expected it to be allowed, but it was denied'],
    [{ rules: ['team'] }, 'rule p/advice fired, but is not among the expected rules'],
    [{ rules: ['teem', 'advice'] }, 'there is no rule "teem"; did you mean "team"?'],
    [{ message: 'right team' }, 'no message contains "right team"'],
    [{ of: ['team'], exact: true }, 'the case expects nothing'],
    [{ of: ['team'], outcome: 'none' }, 'expected the outcome "none", got "violated"'],
    [{ of: ['label'], outcome: 'violated' }, 'expected the outcome "violated", got "changed"'],
    [{ of: ['teem'], outcome: 'none' }, 'there is no rule "teem"; did you mean "team"?'],
    [{ of: ['advice'], violations: 2 }, 'expected 2 violations, got 1'],
    [{ exact: true, mutated: stranger }, '+    seen: "yes"'],
    [{ violations: 0 }, 'expected 0 violations, got 2'],
    [{ warnings: [] }, 'expected 0 warnings, got 1'],
    [{ warnings: 2 }, 'expected 2 warnings, got 1'],
    [{ warnings: 'wrong team' }, 'no warning contains "wrong team"'],
    [{ errors: 1 }, 'expected 1 error, got 0'],
    [{ idempotent: false }, 'expected a second round of mutation to change'],
    [{ mutated: false }, '+    seen: "yes"'],
    [{ mutated: { metadata: { name: 'c', labels: { seen: 'no' } } } }, '-    seen: "no"\n+    seen: "yes"'],
    [{ mutated: { data: null } }, '+  team: blog'],
    [{ generated: [{ kind: 'Secret' }] }, 'expected 1 generated object, got 0'],
  ])('%j fails with %j', async (expectation, text) => {
    expect(await failuresOf([POLICY], [{ object: stranger, expect: expectation }])).toEqual([
      expect.stringContaining(text),
    ]);
  });

  test('of a denial is not met by a rule that breaks', async () => {
    const broken = gatePolicy(
      'p',
      `{match: {kinds: [ConfigMap]}, rules: [{name: r, require: [{cel: object.data.x == 'y'}]}]}`,
    );
    const cases = [
      { allowed: false, rules: ['r'] },
      { allowed: false, errors: 1 },
    ];
    expect(
      await failuresOf(
        [broken],
        cases.map((one) => ({ object: stranger, expect: one })),
      ),
    ).toEqual([expect.stringContaining("a rule can't be decided"), '']);
  });

  test('is not met by a mutation that does not settle', async () => {
    const growing = gatePolicy(
      'p',
      `{match: {kinds: [ConfigMap]}, rules: [{name: r, mutate: {merge: {data: {team: "x{{ object.data.team }}"}}}}]}`,
    );
    const cases = [{ allowed: true }, { idempotent: false }].map((one) => ({
      object: stranger,
      expect: one,
    }));
    expect(await failuresOf([growing], cases)).toEqual([expect.stringContaining('+  team: xxblog'), '']);
  });
});

describe('a case', () => {
  const allowed = { expect: { allowed: true } };
  const denied = { expect: { allowed: false } };

  test("has the suite's params, or else its own", async () => {
    const cases = [
      { object: stranger, ...allowed },
      { object: stranger, params: { team: 'other' }, ...denied },
    ];
    expect(await failuresOf([POLICY], cases, { params: { team: 'blog' } })).toEqual(['', '']);
  });

  test('is judged at its own time', async () => {
    const exception = gateException(
      'e',
      '{policies: [{name: p}], match: {namespaces: [a]}, expires: "2001-01-01T00:00:00Z"}',
    );
    const cases = [
      { object: stranger, now: '2000-12-31T23:59:59Z', ...allowed },
      { object: stranger, now: '2001-01-01T00:00:00Z', ...denied },
    ];
    expect(await failuresOf([POLICY, exception], cases)).toEqual(['', '']);
  });

  test('reads files beside the suite, and leaves nothing behind for the next', async () => {
    const limit = gatePolicy('p', '{match: {kinds: [Pod]}, rules: [{name: r, limit: {max: 1}}]}');
    const review = { kind: 'AdmissionReview', request: { operation: 'CREATE', object: pod('a', 'new') } };
    const files = { 'p.yaml': [limit], 'deep/review.yaml': [review], 'deep/old.yaml': [pod('a', 'old')] };
    const cases = [
      { object: 'review.yaml', inventory: ['old.yaml'], ...denied },
      { object: 'review.yaml', ...allowed },
      { object: 'old.yaml', ...allowed },
    ];
    expect(await failuresOf(['../p.yaml'], cases, {}, files)).toEqual(['', '', '']);
  });

  test('reaches subresources, deletions and requesters', async () => {
    const policy = gatePolicy(
      'p',
      `{match: {kinds: [Pod]}, rules: [
        {name: exec, match: {subresources: [exec], namespaces: [default], excludeGroups: [admins]}, require: [{none: "object.command[*]", equals: sh}]},
        {name: debug, require: [{none: "containers[*].image", equals: busybox}]},
        {name: delete, match: {operations: [DELETE]}, require: [{path: object.metadata.name, notEquals: web}]},
        {name: scale, match: {kinds: [Deployment]}, require: [{path: object.spec.replicas, atMost: 3}]}]}`,
    );
    const web = pod('a', 'web');
    const debugged = {
      ...web,
      spec: { ...web.spec, ephemeralContainers: [{ name: 'd', image: 'busybox' }] },
    };
    const shell = { apiVersion: 'v1', kind: 'PodExecOptions', command: ['sh'] };
    const scale = {
      apiVersion: 'autoscaling/v1',
      kind: 'Scale',
      metadata: { namespace: 'a', name: 'web' },
      spec: { replicas: 4 },
    };
    const cases = [
      { object: shell, subresource: 'exec', expect: { rules: ['exec'] } },
      { object: shell, userInfo: { groups: ['admins'] }, ...allowed },
      { object: debugged, oldObject: web, subresource: 'ephemeralcontainers', expect: { rules: ['debug'] } },
      { oldObject: web, operation: 'DELETE', expect: { rules: ['delete'] } },
      { object: web, operation: 'DELETE', expect: { rules: ['delete'] } },
      { object: scale, subresource: 'scale', expect: { rules: ['scale'] } },
      { object: scale, parent: 'StatefulSet', ...allowed },
    ];
    expect(await failuresOf([policy], cases, { inventory: [web, deployment('a', 'web')] })).toEqual(
      cases.map(() => ''),
    );
  });

  test.each([
    [{ object: 'gone.yaml' }, /s\.yaml:\d+:13: error: .*gone\.yaml: no such file/],
    [{}, /s\.yaml:\d+:5: error: a case needs an object/],
    [{ object: { apiVersion: 'v1' } }, /the object has no kind/],
    [{ object: { kind: 'List', items: [stranger, stranger] } }, /must be one object, not 2/],
    [{ object: stranger, inventory: [{ apiVersion: 'v1', kind: 'Pod' }] }, /has no metadata\.name/],
    [{ object: stranger, operation: 'create' }, /cases\[0\]\.operation: .*did you mean "CREATE"/],
    [{ object: stranger, parent: 'Deploymnet' }, /did you mean "Deployment"/],
  ])('that is malformed is an error with a place: %#', async (one, message) => {
    await expect(failuresOf([POLICY], [{ ...one, ...allowed }])).rejects.toThrow(message);
  });
});

test('a suite whose kind is misspelt is an error', async () => {
  await expect(failuresOf([POLICY], [], { kind: 'GateTests' })).rejects.toThrow('did you mean "GateTest"?');
});
