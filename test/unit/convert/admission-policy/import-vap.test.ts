import { describe, expect, test } from '@jest/globals';
import { loadGate } from '../../../../src/index.js';
import { toYaml } from '../../../../src/util/yaml-output.js';
import { runTallygate } from '../../../support/command.js';
import { configMap, customKind } from '../../../support/fixtures/objects.js';
import {
  fromVap,
  matching,
  named,
  resourceRule,
  validating,
  vap,
  vapBinding,
} from '../../../support/fixtures/vap.js';

const specOf = (...objects) => fromVap(...objects).policies[0].spec;
const paramKind = { apiVersion: 'v1', kind: 'ConfigMap' };
const plain = configMap('shop', 'plain');

async function messages(objects, object = plain, inventory = []) {
  const { policies, failures } = fromVap(...objects);
  expect(failures).toEqual([]);
  const { violations, errors } = await (await loadGate({ policies, inventory })).check(object);
  return [...violations, ...errors].map(({ message }) => message);
}

test('the command prints what converts, and exits with 1 for the rest', async () => {
  const input = toYaml([vap({}), vapBinding(), vapBinding({ policyName: 'other' }, 'stray')]);
  const { code, stdout, stderr } = await runTallygate(['import', 'vap', '-'], { input });
  expect(code).toBe(1);
  expect(stdout).toContain('kind: GatePolicy');
  expect(stderr).toMatch(
    /^not converted: .*stray: spec.policyName: add the ValidatingAdmissionPolicy other to the input\n$/,
  );
});

test("the author's names, comments and layout are kept", () => {
  const expression =
    "// 'object' may be null\nobject == null ||\n  [1].all(object, object > 0) && 'object' != ''";
  const spec = specOf(
    vap({
      ...matching(resourceRule('', 'configmaps', '*')),
      variables: named({ newObject: expression }),
      matchConditions: named({ 'not-system': 'true || false', other: 'true // why' }),
    }),
    vapBinding(),
  );
  expect(spec.variables[1]).toEqual({
    name: 'newObject',
    cel: expression.replace('\nobject', '\nvariables.newObject2'),
  });
  expect(spec.rules).toMatchObject([
    { name: 'everywhere', when: [{ cel: '// not-system\n(true || false) &&\n// other\ntrue // why\n' }] },
  ]);
});

test.each([
  [{ message: 'no {{ braces }}' }, 'no {{ braces }}'],
  [{ messageExpression: "'not ' + object.metadata.name", message: 'unused' }, 'not plain'],
  [{ messageExpression: 'object.data.missing', message: "it's }} \\ wrong" }, "it's }} \\ wrong"],
])('the message of %j', async (fields, message) => {
  expect(await messages([vap({ validations: [{ expression: 'false', ...fields }] }), vapBinding()])).toEqual([
    message,
  ]);
});

describe('kinds', () => {
  const versions = (...apiVersions) => ({ apiVersions });
  test.each([
    [resourceRule(' apps', 'pods deployments'), ['Pod', 'Deployment']],
    [resourceRule('batch', '*'), ['CronJob', 'Job']],
    [
      resourceRule('autoscaling', 'horizontalpodautoscalers', '*', versions('v1')),
      ['HorizontalPodAutoscaler.v1.autoscaling'],
    ],
    [resourceRule('example.com', 'widgets', '*', versions('v1')), ['Widget.v1.example.com']],
    [resourceRule('example.org', 'gadgets'), ['gadgets.example.org']],
  ])('of %j', (rule, kinds) => {
    expect(specOf(vap(matching(rule)), vapBinding(), customKind('Widget')).match.kinds).toEqual(kinds);
  });

  test.each([
    ['NetworkProxy', 'networkproxies', []],
    ['Class', 'classes', []],
    [
      'Person',
      'people',
      [
        {
          ...customKind('Person'),
          spec: { ...customKind('Person').spec, names: { kind: 'Person', plural: 'people' } },
        },
      ],
    ],
  ])('a %s is found by its plural offline', async (kind, plural, inventory) => {
    const objects = [vap(matching(resourceRule('example.com', plural))), vapBinding()];
    const object = { apiVersion: 'example.com/v1', kind, metadata: { name: 'one' } };
    expect(await messages(objects, object, inventory)).toHaveLength(1);
    expect(await messages(objects, { ...object, kind: 'Other' }, inventory)).toEqual([]);
  });

  test('a version that is no longer served is judged in manifests alone', async () => {
    const objects = [
      vap(matching(resourceRule('batch', 'cronjobs', '*', versions('v1beta1')))),
      vapBinding(),
    ];
    const at = (apiVersion) => messages(objects, { apiVersion, kind: 'CronJob', metadata: { name: 'one' } });
    expect([(await at('batch/v1beta1')).length, (await at('batch/v1')).length]).toEqual([1, 0]);
  });
});

describe('parameters', () => {
  const policy = vap({
    paramKind,
    validations: [{ expression: 'false', messageExpression: 'params.data.say' }],
  });
  const saying = (name, say) => configMap('lab', name, { data: { say } });
  const bindingTo = (name) => vapBinding({ paramRef: { name, namespace: 'lab' } }, `to-${name}`);

  test('each binding has its own, copied if it is given', async () => {
    const objects = [policy, bindingTo('a'), bindingTo('b'), saying('a', '{{ given }}')];
    expect(await messages(objects, plain, [saying('a', 'stale'), saying('b', 'stored')])).toEqual([
      '{{ given }}',
      'stored',
    ]);
    expect(await messages(objects)).toEqual([
      '{{ given }}',
      'its parameters are missing: no ConfigMap is named b',
    ]);
  });

  test('a Secret is never copied', () => {
    const secret = { ...saying('a', 'c2VjcmV0'), kind: 'Secret' };
    const spec = specOf(vap({ paramKind: { ...paramKind, kind: 'Secret' } }), bindingTo('a'), secret);
    expect(JSON.stringify(spec)).not.toContain('c2VjcmV0');
  });
});

test.each([
  [[vap(validating('true', 'object.(')), vapBinding()], 'example: spec.validations[1].expression: '],
  [[vap({ validations: [] }), vapBinding()], 'spec.validations: there is nothing to validate'],
  [[vap({ matchConstraints: {} }), vapBinding()], 'spec.matchConstraints.resourceRules: at least one'],
  [[vap({}), vapBinding({ validationActions: ['Block'] })], 'everywhere: spec.validationActions[0]: '],
  [
    [vap({}), vapBinding(), vapBinding({ validationActions: ['Warn'] })],
    'an earlier binding of this name differs',
  ],
  [[vap({ paramKind }), vapBinding({ paramRef: {} })], 'spec.paramRef: give either name or selector'],
  [
    [
      vap({ paramKind: { apiVersion: 'example.com/v1', kind: 'Limit' } }),
      vapBinding({ paramRef: { selector: {} } }),
    ],
    'everywhere: spec.paramRef.selector: where to select depends',
  ],
  [[{ ...vap({}), kind: 'MutatingAdmissionPolicy' }], 'write a mutate rule'],
])('refusal %#', (objects, failure) => {
  expect(fromVap(...objects).failures).toEqual([expect.stringContaining(failure)]);
});

test.each([
  [[vap({})], 'no binding among the input'],
  [
    [vap({ auditAnnotations: [{ key: 'a', valueExpression: "'b'" }] }), vapBinding()],
    'auditAnnotations are left out',
  ],
  [[vap(matching(resourceRule('*', '*'))), vapBinding()], 'such as Node and Lease'],
  [[vap(matching(resourceRule('apps', 'deployment'))), vapBinding()], 'no resource deployment'],
])('note %#', (objects, note) => {
  expect(fromVap(...objects)).toMatchObject({ failures: [], notes: [expect.stringContaining(note)] });
});
