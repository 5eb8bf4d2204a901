import { describe, expect, test } from '@jest/globals';
import { gatePolicy } from '../../../../src/convert/import/builders/policies.js';
import { convertCelTemplate } from '../../../../src/convert/import/gatekeeper/templates/cel-template.js';
import { loadGate } from '../../../../src/index.js';
import { review } from '../../../support/gatekeeper.js';

const AT = ['spec', 'targets', 0, 'code', 0, 'source'];
const SETTINGS = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace: 'shop', name: 'a' },
  data: { team: 'blog' },
};
const SHOP = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop', labels: { tier: 'gold' } } };
const checking = (...expressions) => ({ validations: expressions.map((expression) => ({ expression })) });

async function judged(source, params, object = SETTINGS, laterParams = params) {
  const { variables, rules, failurePolicy } = convertCelTemplate(source, AT, params);
  const match = { kinds: ['ConfigMap', 'Namespace'], operations: ['CREATE', 'UPDATE', 'DELETE'] };
  const spec = { failurePolicy, existingViolations: 'Deny', match, params: laterParams, variables, rules };
  const gate = await loadGate({ policies: [gatePolicy({ name: 'p' }, spec)], inventory: [SHOP] });
  const { allowed, violations, errors } = await gate.check(object);
  return { allowed, messages: violations.map(({ message }) => message), errors: errors.length };
}

/** Its negation must be a violation, so that a rule which never runs doesn't pass for true. */
async function expectTrue(expression, ...given) {
  const validations = [
    { expression, message: 'false' },
    { expression: `!(${expression})`, message: 'true' },
  ];
  expect(await judged({ validations }, ...given)).toEqual({ allowed: false, messages: ['true'], errors: 0 });
}

test("Gatekeeper's variables become the policy's own roots", () => {
  const source = {
    variables: [{ name: 'team', expression: 'variables.anyObject.data.team' }],
    validations: [{ expression: 'variables.team in variables.params.teams', message: 'unknown team' }],
  };
  expect(convertCelTemplate(source, AT, { teams: [] })).toEqual({
    variables: [{ name: 'team', cel: 'object.data.team' }],
    rules: [
      { name: 'validation', require: [{ cel: 'variables.team in params.teams', message: 'unknown team' }] },
    ],
    notes: [],
  });
});

describe('parameters', () => {
  test.each([
    'variables.params.max == 3',
    "variables['params'].max == 3",
    'variables.?params.max.orValue(0) == 3',
    'has(variables.params) && has(variables.params.max) && !has(variables.params.min)',
    'params.spec.parameters.max == 3',
    "params['spec']['parameters'].max == 3",
    'has(params.spec) && has(params.spec.parameters) && has(params.spec.parameters.max)',
    'params.?spec.?parameters.?max.orValue(0) == 3',
    '[1].all(params, params + variables.params.max == 4)',
    "[1].all(object, variables.anyObject.data.team == 'blog')",
    "'variables.params'.size() == 16",
  ])('%s', (expression) => expectTrue(expression, { max: 3 }));

  test.each([
    'variables.params == null',
    'has(variables.params) && !has(variables.params.max)',
    'variables.params.?max.orValue(7) == 7',
    '!has(params.spec.parameters)',
    '!params.spec.?parameters.hasValue()',
  ])('without any, %s', (expression) => expectTrue(expression, undefined));

  test('empty ones are not null', () => expectTrue('variables.params != null', {}));

  test('those that are added to the policy later are read', () =>
    expectTrue('has(params.spec.parameters) && variables.params.max == 3', undefined, SETTINGS, { max: 3 }));
});

describe('the request', () => {
  const deletion = review('DELETE', undefined, { oldObject: SETTINGS, userInfo: { username: 'ann' } });

  test.each([
    "object == null && variables.anyObject.data.team == 'blog'",
    "request.operation == 'DELETE' && !has(object.data) && oldObject.data.team == 'blog'",
    "request.userInfo.username == 'ann'",
  ])('on a DELETE, %s', (expression) => expectTrue(expression, {}, deletion));

  test('namespaceObject is the Namespace, and null for a Namespace', async () => {
    await expectTrue("namespaceObject.metadata.labels.tier == 'gold'", {});
    await expectTrue('namespaceObject == null', {}, SHOP);
  });

  test('a template that reads only the object stays fit for audits', () => {
    expect(convertCelTemplate(checking('has(object.data)'), AT, {})).toMatchObject({
      variables: undefined,
      notes: [],
    });
    expect(convertCelTemplate(checking('oldObject == null'), AT, {}).notes).toEqual([
      expect.stringContaining('an audit skips'),
    ]);
  });
});

test.each([
  [{ message: 'no {{ braces }}' }, 'no {{ braces }}'],
  [{ messageExpression: "'team ' + object.data.team", message: 'plain' }, 'team blog'],
  [{ messageExpression: 'object.data.absent', message: "it's }} plain" }, "it's }} plain"],
  [{ messageExpression: 'object.data.absent' }, 'failed expression'],
  [{}, 'failed expression: 1 > variables.params.max'],
])('the message of %j', async (fields, message) => {
  const validations = [{ expression: '1 > variables.params.max\n', ...fields }];
  expect((await judged({ validations }, { max: 3 })).messages).toEqual([message]);
});

test('an error does not hide the next validation, and follows failurePolicy', async () => {
  expect(await judged(checking("object.data.absent == 'a'", 'false'), {})).toMatchObject({
    messages: ['failed expression: false'],
    errors: 1,
  });
  const broken = checking("object.data.absent == 'a'");
  expect((await judged(broken, {})).allowed).toBe(false);
  expect((await judged({ ...broken, failurePolicy: 'Ignore' }, {})).allowed).toBe(true);
});

describe('match conditions', () => {
  const conditions = [{ name: 'team', expression: 'variables.anyObject.data.team == variables.params.team' }];

  test('guard every validation', async () => {
    const source = { ...checking('false', '1 > 2'), matchCondition: conditions };
    expect((await judged(source, { team: 'blog' })).messages).toHaveLength(2);
    expect((await judged(source, { team: 'shop' })).messages).toEqual([]);
  });

  test('under the plural name are ignored, as by Gatekeeper, with a note', async () => {
    const source = { ...checking('false'), matchConditions: conditions };
    expect((await judged(source, { team: 'shop' })).allowed).toBe(false);
    expect(convertCelTemplate(source, AT, {}).notes).toEqual([expect.stringContaining('rename it')]);
  });
});

test.each([
  [{}, ['validations'], 'nothing to validate'],
  [checking('true', 'nonesuch(1)'), ['validations', 1, 'expression'], 'nonesuch'],
  [checking("params.metadata.name == 'a'"), ['validations', 0, 'expression'], 'only params.spec.parameters'],
  [checking('has(params.spec.match)'), ['validations', 0, 'expression'], 'only params.spec.parameters'],
  [
    { validations: [{ expression: 'true', messageExpression: '1 +' }] },
    ['validations', 0, 'messageExpression'],
    '',
  ],
  [{ ...checking('true'), matchCondition: [{ expression: '(' }] }, ['matchCondition', 0, 'expression'], ''],
  [
    { ...checking('true'), variables: [{ name: 'params', expression: '1' }] },
    ['variables', 0, 'name'],
    'reserves',
  ],
  [{ ...checking('true'), failurePolicy: 'fail' }, ['failurePolicy'], 'Ignore'],
])('%j is refused at its field', (source, path, reason) => {
  expect(() => convertCelTemplate(source, AT, {})).toThrow(
    expect.objectContaining({ path: [...AT, ...path], message: expect.stringContaining(reason) }),
  );
});
