import { describe, expect, test } from '@jest/globals';
import { Unconvertible } from '../../../../src/convert/import/conversion.js';
import { gatorSuites } from '../../../../src/convert/import/gatekeeper/suites/gator-suites.js';
import { runSuites } from '../../../../src/offline/run-suites.js';
import { useDirectories } from '../../../support/command.js';
import { celImporter, celTemplate, gatorSuite } from '../../../support/fixtures/gator.js';
import { constraint, fields, review } from '../../../support/gatekeeper.js';

const directoryWith = useDirectories();

const PODS = { kinds: [{ apiGroups: [''], kinds: ['Pod'] }] };
const pod = (metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'web', namespace: 'shop', ...metadata },
  spec: { containers: [{ name: 'web', image: 'web' }] },
});
const LABELLED = pod({ labels: { team: 'a', tier: 'b' } });
const needs = (label) => ({
  expression: `object.metadata.?labels.${label}.hasValue()`,
  messageExpression: `variables.anyObject.metadata.name + ' has no ${label}'`,
});
const LABELS = { validations: [needs('team'), needs('tier')] };
const YES = [{ violations: 'yes' }];
const NO = [{ violations: 'no' }];

/** An importer that gives this policy for any Constraint. */
const giving = (text) => ({
  ...celImporter,
  convert: ({ kind }) =>
    kind === 'Ours' ? { notes: [], spec: fields(text) } : { skippedBecause: 'a template' },
});

/** Each case is `[object, assertions, inventory]`. A result is `ok`, `skipped`, or what was not as expected. */
async function run(cases, options = {}) {
  const { source = LABELS, spec, test: more, suite, files, usual = celImporter, compiling = usual } = options;
  const written = cases.map(([, assertions, inventory], index) => ({
    name: `case-${index}`,
    object: `../samples/${index}.yaml`,
    inventory: inventory && [`../samples/${index}-inventory.yaml`],
    assertions,
  }));
  const only = {
    name: 't',
    template: '../template.yaml',
    constraint: '../constraint.yaml',
    cases: written,
    ...more,
  };
  const directory = directoryWith({
    'tests/suite.yaml': [gatorSuite([only], suite)],
    'template.yaml': [celTemplate(source)],
    'constraint.yaml': [constraint('Ours', { match: PODS, ...spec })],
    ...Object.fromEntries(
      cases.flatMap(([object, , inventory = []], index) => [
        [`samples/${index}.yaml`, [object].flat()],
        [`samples/${index}-inventory.yaml`, inventory],
      ]),
    ),
    ...files,
  });
  const { suites, warnings, passed } = await runSuites([directory], gatorSuites({ usual, compiling }));
  const results = suites[0].cases.map(({ failure, skipped }) =>
    skipped
      ? 'skipped'
      : failure.join('\n').split('\nwhat the rules did')[0].replaceAll(`${directory}/`, '') || 'ok',
  );
  return { results, passed, warnings: warnings.map(({ message }) => message) };
}

const resultsOf = async (...given) => (await run(...given)).results;
const containing = (text) => expect.stringContaining(text);

describe('assertions', () => {
  test.each([
    [pod(), YES, 'ok'],
    [pod(), [{}], 'ok'],
    [pod(), [{ violations: true }, { violations: 2 }], 'ok'],
    [pod(), NO, 'expected 0 violations, got 2'],
    [pod(), [{ violations: 1 }], 'expected 1 violation, got 2'],
    [
      pod(),
      [
        { message: '(?i)^WEB.*t[[:alpha:]]+r$', violations: 1 },
        { message: 'owner', violations: 'no' },
      ],
      'ok',
    ],
    [
      pod(),
      [{ message: 'has no' }, { message: '^has no' }],
      'expected a violation matching "^has no", got 0',
    ],
    [LABELLED, [{ violations: false }, { violations: 0 }], 'ok'],
    [LABELLED, [{}], 'expected a violation, got 0'],
    [LABELLED, [], containing('a case needs assertions')],
    [
      LABELLED,
      [{ message: '(?=a)', violations: 'no' }],
      expect.stringMatching(/^tests.suite.yaml:\d+:\d+: .*regexp/),
    ],
  ])('list %#', async (object, assertions, result) => {
    expect(await run([[object, assertions]])).toEqual({
      results: [result],
      passed: result === 'ok',
      warnings: [],
    });
  });

  test('an evaluation error is no violation, and no pass either', async () => {
    const source = { validations: [{ expression: 'object.spec.absent' }] };
    const cases = [
      [pod(), YES],
      [pod(), NO],
    ];
    const undecided = containing("a rule can't be decided");
    expect(await resultsOf(cases, { source })).toEqual([undecided, undecided]);
    expect(await resultsOf(cases, { source: { ...source, failurePolicy: 'Ignore' } })).toEqual([
      'expected a violation, got 0',
      'ok',
    ]);
  });
});

describe('enforcement', () => {
  const scopedTo = (...names) => ({
    enforcementAction: 'scoped',
    scopedEnforcementActions: [{ action: 'deny', enforcementPoints: names.map((name) => ({ name })) }],
  });

  test.each([
    { enforcementAction: 'warn' },
    { enforcementAction: 'dryrun' },
    scopedTo('*'),
    scopedTo('gator.gatekeeper.sh', 'audit.gatekeeper.sh'),
  ])('violations count under %j', async (spec) => {
    expect(await resultsOf([[pod(), [{ violations: 2 }]]], { spec })).toEqual(['ok']);
  });

  test('a Constraint that is scoped to other points finds nothing, with a warning', async () => {
    expect(await run([[pod(), NO]], { spec: scopedTo('validation.gatekeeper.sh') })).toMatchObject({
      results: ['ok'],
      warnings: [containing('gator.gatekeeper.sh')],
    });
  });
});

describe('requests', () => {
  /** The one validation is violated if the expression is true. */
  const seeing = (expression) => ({ source: { validations: [{ expression: `!(${expression})` }] } });
  const bare = pod({ namespace: undefined, name: undefined, generateName: 'web-' });

  test.each([
    [bare, '!has(object.metadata.namespace) && !has(object.metadata.name) && !has(request.namespace)'],
    [pod(), "request.operation == '' && !has(request.userInfo.username) && request.kind.kind == 'Pod'"],
    [pod(), '!has(object.spec.restartPolicy) && oldObject == null'],
    [review('CREATE', pod(), { userInfo: { username: 'ann' } }), "request.userInfo.username == 'ann'"],
    [
      review('UPDATE', pod(), { oldObject: LABELLED }),
      "request.operation == 'UPDATE' && has(oldObject.metadata.labels)",
    ],
    [review('UPDATE', pod()), 'oldObject == null'],
    [review(undefined, pod()), "request.operation == ''"],
  ])('request %# is judged as it is written', async (object, expression) => {
    expect(await resultsOf([[object, YES]], seeing(expression))).toEqual(['ok']);
  });

  test('a DELETE is judged, with a warning that the policy sees none in a cluster', async () => {
    const cases = [[review('DELETE', undefined, { oldObject: pod() }), [{ violations: 2 }]]];
    expect(await run(cases)).toMatchObject({ results: ['ok'], warnings: [containing('match.operations')] });
  });

  test('a namespaceSelector reads the inventory of its own case', async () => {
    const shop = (tier) => ({
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: 'shop', labels: { tier } },
    });
    const spec = { match: { ...PODS, namespaceSelector: { matchLabels: { tier: 'gold' } } } };
    const cases = [
      [pod(), YES, [shop('gold')]],
      [pod(), NO, [shop('tin')]],
      [bare, YES],
      [pod(), NO],
    ];
    expect(await run(cases, { spec })).toMatchObject({
      results: ['ok', 'ok', 'ok', 'ok'],
      warnings: [containing('add the Namespace shop')],
    });
  });

  test('a limit counts the inventory, but for what has no namespace', async () => {
    const usual = giving('match: {kinds: [Pod]}, rules: [{name: one, limit: {per: [namespace], max: 1}}]');
    const cases = [
      [pod(), YES, [pod({ name: 'other' })]],
      [pod({ name: undefined, generateName: 'web-' }), YES, [pod({ name: 'other' })]],
      [pod({ namespace: 'default' }), NO, [pod({ name: 'other', namespace: undefined })]],
    ];
    expect(await run(cases, { usual })).toMatchObject({
      results: ['ok', 'ok', 'ok'],
      warnings: [containing('Pod other is in no namespace')],
    });
  });

  test('a Binding is judged by placement, without its pod', async () => {
    const usual = giving(
      'rules: [{name: open, placement: {avoidNodes: {where: [{path: node.spec.unschedulable, equals: true}]}}}]',
    );
    const binding = fields(
      'apiVersion: v1, kind: Binding, metadata: {name: web, namespace: shop}, target: {kind: Node, name: n1}',
    );
    const node = (unschedulable) => ({
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name: 'n1' },
      spec: { unschedulable },
    });
    const cases = [
      [binding, YES, [node(true)]],
      [binding, NO, [node(false)]],
      [review('CREATE', binding, { subResource: 'binding' }), YES, [node(true)]],
      [{ ...binding, metadata: { name: 'web' } }, YES, [node(true)]],
    ];
    expect(await resultsOf(cases, { usual })).toEqual(['ok', 'ok', 'ok', 'ok']);
  });
});

describe('expansion', () => {
  const expansion = (spec = '') => ({
    apiVersion: 'expansion.gatekeeper.sh/v1alpha1',
    kind: 'ExpansionTemplate',
    metadata: { name: 'pods' },
    spec: {
      ...fields(
        'applyTo: [{groups: [apps], versions: [v1], kinds: [Deployment]}], templateSource: spec.template',
      ),
      generatedGVK: { version: 'v1', kind: 'Pod' },
      ...fields(spec),
    },
  });
  const expanding = (spec) => ({
    test: { expansion: 'expansion.yaml' },
    files: { 'tests/expansion.yaml': [expansion(spec)] },
  });
  const deployment = {
    ...pod(),
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    spec: { template: { metadata: { labels: { team: 'a' } } } },
  };
  const IMPLIED = [{ violations: 1 }, { message: '^\\[Implied by pods\\] web-pod has no tier$' }];

  test.each([
    [undefined, IMPLIED, YES],
    ['Generated', IMPLIED, NO],
    ['Original', NO, YES],
  ])("a workload's pod is judged according to source: %s", async (source, ofWorkload, ofPod) => {
    const options = { ...expanding(), spec: { match: { ...PODS, source } } };
    expect(
      await run(
        [
          [deployment, ofWorkload],
          [pod(), ofPod],
        ],
        options,
      ),
    ).toMatchObject({
      results: ['ok', 'ok'],
      warnings: [containing('match.podTemplates')],
    });
  });

  test.each([
    ['generatedGVK: {group: batch, version: v1, kind: Job}', 'it makes a Job.batch'],
    ['applyTo: [{groups: [example.com], versions: [v1], kinds: [App]}]', 'it expands spec.template of App'],
  ])('%s has no counterpart', async (spec, reason) => {
    expect(await resultsOf([[LABELLED, NO]], expanding(spec))).toEqual([containing(reason)]);
  });
});

describe('where import prints a recipe', () => {
  const recipe = (path) =>
    giving(`match: {kinds: [Pod]}, rules: [{name: r, require: [{path: ${path}, exists: true}]}]`);
  const COUNTED = [{ violations: 2 }, { message: 'has no team' }];

  test("counts and messages are the template's, with one warning", async () => {
    const options = { usual: recipe('object.metadata.labels'), compiling: celImporter };
    expect(
      await run(
        [
          [pod(), COUNTED],
          [LABELLED, NO],
          [pod(), [{ violations: 1 }]],
        ],
        options,
      ),
    ).toMatchObject({
      results: ['ok', 'ok', 'expected 1 violation, got 2'],
      warnings: [containing("tested on a policy compiled from the template's code")],
    });
  });

  test('its verdict must be right too', async () => {
    const options = { usual: recipe('object.metadata.name'), compiling: celImporter };
    const wrong = "expected the library's policy to find a violation, got 0";
    const cases = [
      [pod(), COUNTED],
      [pod(), [{ message: 'owner', violations: 0 }]],
    ];
    expect(await resultsOf(cases, options)).toEqual([wrong, wrong]);
  });

  test("if the code doesn't compile, a case that asks for more than the verdict can't pass", async () => {
    const convert = () => {
      throw new Unconvertible('it calls out');
    };
    const options = { usual: recipe('object.metadata.labels'), compiling: { ...celImporter, convert } };
    expect(
      await run(
        [
          [pod(), YES],
          [pod(), COUNTED],
          [LABELLED, COUNTED],
        ],
        options,
      ),
    ).toMatchObject({
      results: ['ok', 'skipped', containing('to find a violation')],
      warnings: [containing('it calls out')],
    });
  });
});

describe('skipping', () => {
  test.each([
    { suite: { skip: true } },
    { test: { skip: true } },
    { test: { cases: [{ name: 'a', skip: true }] } },
    { test: { invalid: true, cases: undefined } },
  ])('%j reads no file', async (options) => {
    const ran = await run([[pod(), NO]], { ...options, files: { 'template.yaml': '' } });
    expect(ran).toMatchObject({ results: ['skipped'], passed: true });
  });
});

describe('bad input', () => {
  test('a template that is not converted fails each case with the reason', async () => {
    const source = { validations: [{ expression: 'nonesuch()' }] };
    const reason = expect.stringMatching(/^not converted: .*nonesuch/);
    expect(
      await resultsOf(
        [
          [pod(), YES],
          [LABELLED, NO],
        ],
        { source },
      ),
    ).toEqual([reason, reason]);
    expect(await resultsOf([], { source })).toEqual([reason]);
  });

  test.each([
    [{ test: { template: 'absent.yaml' } }, /^tests.suite.yaml:\d+:\d+: tests.absent.yaml: no such file/],
    [{ test: { constraint: undefined } }, /constraint must name a file/],
    [{ test: { template: '../constraint.yaml' } }, /it is not a ConstraintTemplate/],
    [{ files: { 'constraint.yaml': [constraint('K8sBlockNodePort')] } }, /the template, which defines Ours/],
    [{ files: { 'samples/0.yaml': '# nothing' } }, /0.yaml holds no object/],
  ])('%j fails the case', async (options, reason) => {
    expect(await resultsOf([[LABELLED, NO]], options)).toEqual([expect.stringMatching(reason)]);
  });

  test('a bad object fails only its own case', async () => {
    const cases = [
      [[pod(), pod()], YES],
      [review('DELETE', undefined), NO],
      [pod(), YES],
    ];
    expect(await resultsOf(cases)).toEqual([
      containing('this must be one object, not 2'),
      containing('request.oldObject is missing'),
      'ok',
    ]);
  });

  test('a misspelt kind is reported', async () => {
    await expect(run([[pod(), YES]], { suite: { kind: 'suite' } })).rejects.toThrow('did you mean "Suite"');
  });

  test('a misspelt field is a warning, and a wrong value an error', async () => {
    expect(await run([[pod(), [{ violation: 'no' }]]])).toMatchObject({
      results: ['ok'],
      warnings: ['unknown field "violation"; did you mean "violations"?'],
    });
    await expect(run([[pod(), [{ violations: 'some' }]]])).rejects.toThrow(
      /suite.yaml:\d+:\d+: .*assertions\[0\].violations: must be yes, no, or a whole number/,
    );
  });
});
