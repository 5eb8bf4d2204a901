import { describe, expect, test } from '@jest/globals';
import { describeRemark, exportVap } from '../../../src/convert/export/export-vap.js';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { gateException, gatePolicy, policySet } from '../../support/policies.js';

const NOW = Date.parse('2030-01-01T00:00:00Z');
const NAMED = '[{path: object.metadata.labels.app, exists: true}]';

const policy = (rule, spec = '') =>
  gatePolicy('p', `{match: {kinds: [Pod]}, ${spec} rules: [{name: r, ${rule}}]}`);
const requiring = (condition) => policy(`require: [{${condition}}]`);
const exception = (more) => gateException('e', `{policies: [{name: p}], ${more}}`);
const mutation = (rule) => gatePolicy('m', `{match: {kinds: [Pod]}, rules: [{name: r, ${rule}}]}`);

function exported(...documents) {
  const { objects, remarks } = exportVap(policySet(documents), {
    catalog: builtinCatalog,
    exemptNamespaces: [],
    now: NOW,
  });
  const policies = objects.filter(({ kind }) => kind === 'ValidatingAdmissionPolicy');
  return {
    names: policies.map(({ metadata }) => metadata.name),
    specs: policies.map(({ spec }) => spec),
    remarks: remarks.filter(({ rule }) => rule.startsWith('p/')).map(describeRemark),
  };
}

describe('a rule that is left out', () => {
  test.each([
    [[policy('limit: {max: 1}')], 'a limit rule needs cluster state'],
    [[policy('mutate: {merge: {spec: {hostPID: false}}}')], "can't mutate"],
    [
      [
        policy(
          'variables: [{name: nodes, lookup: {kind: Node}}], require: [{cel: "size(variables.nodes) > 0"}]',
        ),
      ],
      'a lookup',
    ],
    [[policy(`runAt: [Background], require: ${NAMED}`)], 'runAt leaves out Admission'],
    [[requiring('none: object..hostPath, exists: true')], 'searches at any depth'],
    [[requiring('every: "containers[1:].image", exists: true')], 'of no fixed length'],
    [[requiring('every: "containers.*~", atMost: 1')], 'the positions in a list'],
    [[requiring('path: request.uid, exists: true')], 'it reads request.uid'],
    [[requiring('path: namespaceObject.metadata.ownerReferences, exists: true')], 'ownerReferences'],
    [[requiring('path: object.kind, matches: "[{{ namespace }}]"')], 'inside [] in a regular expression'],
    [[requiring('path: object.kind, equals: "a{{ object.metadata.labels }}"')], "can't write JSON"],
    [[requiring('path: object.spec, equals: "{{ containers[*].name }}"')], 'yields several values'],
    [[requiring('cel: "containers.map(c, c.name).sort() == []"')], 'uses sort, which Kubernetes refuses'],
    [[requiring('cel: "cel.bind(s, object.spec, has(s.hostPID))"')], 'uses cel.bind'],
    [[requiring('cel: "containers.all(i, c, i < 2)"')], 'two variables, which Kubernetes 1.30 lacks'],
    [[requiring('cel: "isIP(object.status.podIP)"')], 'uses isIP, which Kubernetes 1.30 lacks'],
    ...[
      ['math.abs(object.n) == 1', 'uses math.abs, which Kubernetes refuses'],
      ["regex.replace(object.kind, 'a', 'b') == ''", 'uses regex.replace, which Kubernetes refuses'],
      ['format.uri().validate(object.kind).hasValue()', 'uses format.uri, which Kubernetes 1.30 lacks'],
      ['isSemver(object.kind)', 'uses isSemver, which Kubernetes 1.30 lacks'],
      ['optional.unwrap([object.?a]) == []', 'uses optional.unwrap, which Kubernetes 1.30 lacks'],
      ['object.transformMapEntry(k, v, {k: v}) == {}', 'uses transformMapEntry'],
      ["authorizer.requestResource.labelSelector('a').check('list').allowed()", 'uses labelSelector'],
    ].map(([source, why]) => [[requiring(`cel: "${source}"`)], why]),
    [[requiring('cel: "quantity(object.kind).isInteger()"')], 'how the quantity is written'],
    [
      [
        policy(
          'variables: [{name: q, cel: "[quantity(object.kind)]"}], require: [{some: "variables.q[*]", atMost: 1}]',
        ),
      ],
      'not plain JSON',
    ],
    [
      [
        policy(
          'require: [{every: "containers[*]", as: c, satisfies: [{cel: c.tty}]}]',
          'failurePolicy: Ignore,',
        ),
      ],
      'failurePolicy Ignore',
    ],
    [
      [
        policy(`require: ${NAMED}`, 'failurePolicy: Ignore,'),
        exception('match: {where: [{cel: object.spec.hostPID}]}'),
      ],
      "a GateException's where",
    ],
    [
      [policy(`require: ${NAMED}`), exception('match: {names: [a]}, expires: "2031-01-01T00:00:00Z"')],
      'GateException e expires',
    ],
  ])('is named, with the reason: %#', (documents, reason) => {
    const { names, remarks } = exported(...documents);
    expect({ names, remarks }).toEqual({ names: [], remarks: [expect.stringContaining(reason)] });
    expect(remarks[0]).toMatch(/^p\/r: not exported: /);
  });
});

describe('a rule that is exported in part', () => {
  const TEMPLATES = 'match: {podTemplates: true}, require: [{every: "containers[*].image", like: "a/*"}]';

  test.each([
    [
      'scale',
      [
        policy(
          'match: {kinds: [Deployment], objectSelector: {matchLabels: {a: b}}}, require: [{path: object.spec.replicas, atMost: 3}]',
        ),
      ],
    ],
    ['Route.example.com', [policy(`match: {kinds: [Pod, Route.example.com]}, require: ${NAMED}`)]],
    ['TokenReview.authentication.k8s.io', [policy(`match: {kinds: [Pod, TokenReview]}, require: ${NAMED}`)]],
    [
      'pod templates',
      [
        policy(
          'match: {podTemplates: true}, require: [{every: "containers[*].resources.requests.*", exists: true}]',
        ),
      ],
    ],
    [
      'pod templates',
      [policy(TEMPLATES), mutation('forEach: {path: "containers[*]", as: c}, mutate: {merge: {image: a/b}}')],
    ],
    [
      'pod templates',
      [policy(TEMPLATES), mutation('mutate: {patch: [{op: remove, path: /spec/initContainers/0}]}')],
    ],
  ])('says that %s is missing', (requests, documents) => {
    expect(exported(...documents)).toMatchObject({
      names: ['p.r'],
      remarks: [expect.stringContaining(`p/r: not exported for ${requests}: `)],
    });
  });

  test('keeps its templates beside a mutation of something else', () => {
    const other = mutation(
      'forEach: {path: "containers[*]", as: c}, mutate: {defaults: {resources: {requests: {cpu: 1}}}}',
    );
    expect(exported(policy(TEMPLATES), other)).toMatchObject({
      names: ['p.r', 'p.r--template'],
      remarks: [],
    });
  });
});

test.each([
  ['cel: has(object.spec.x)', 'a field that is null'],
  ['path: object.spec.a, equals: "{{ object.spec.b }}"', '80 and "80"'],
  ['path: object.kind, startsWith: "a{{ object.spec.b }}"', 'puts into text'],
  ['none: "object.spec.a.*~", equals: a', 'yields nothing for a list'],
  ['every: "object.spec.a[*].b[*].c", exists: true', 'a map inside a list'],
])('%s, on values of unknown type, is exported with a caveat', (condition, caveat) => {
  expect(exported(policy(`match: {kinds: ["*"]}, require: [{${condition}}]`))).toMatchObject({
    names: ['p.r'],
    remarks: [expect.stringMatching(new RegExp(`^p/r: exported, but .*${caveat}`))],
  });
});

test('an exception that has expired is passed over', () => {
  const rule = policy(`require: ${NAMED}`);
  expect(exported(rule, exception('match: {names: [a]}, expires: "2029-01-01T00:00:00Z"'))).toEqual(
    exported(rule),
  );
});

describe('help', () => {
  const validationOf = (fields) =>
    exported(policy(`${fields}, require: ${NAMED}`, 'help: ask us,')).specs[0].validations[0];

  test("follows a fixed message, and a rule's takes the place of its policy's", () => {
    expect(validationOf('message: unnamed')).toMatchObject({ message: 'unnamed (help: ask us)' });
    expect(validationOf('message: unnamed, help: here').message).toBe('unnamed (help: here)');
    expect(validationOf('message: unnamed')).not.toHaveProperty('messageExpression');
  });

  test('follows a computed message as one line of plain text', () => {
    expect(validationOf(String.raw`message: "in {{ namespace }}", help: "it's\n{{ a }}"`)).toMatchObject({
      message: String.raw`in <namespace> (help: it's\n{{ a }})`,
      messageExpression: String.raw`'in ' + request.namespace + ' (help: it\'s\\n{{ a }})'`,
    });
  });
});

test('names are valid and distinct, whatever the policies and rules are called', () => {
  const named = (name, ...rules) =>
    gatePolicy(
      name,
      `{match: {kinds: [Pod], podTemplates: true}, rules: [${rules.map((rule) => `{name: ${rule}, require: ${NAMED}}`)}]}`,
    );
  const { names } = exported(
    named('a', 'b', 'B', 'b_', 'b-', 'b.c', 'b--template'),
    named('a.b', 'c'),
    named('x'.repeat(253), 'b', 'c'),
  );
  expect(new Set(names).size).toBe(18);
  for (const name of names)
    expect(name).toMatch(/^(?=.{1,253}$)[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/);
});

test.each([
  [
    'every: "containers[*].image", startsWith: "{{ params.repos }}"',
    "variables.containers.all(container, has(container.image) && container.image.startsWith('a/'))",
  ],
  [
    'path: "object.spec.hostPID ?? false", equals: false',
    '!has(object.spec.hostPID) || object.spec.hostPID == false',
  ],
  ['path: object.spec.priority, atMost: 1k', 'has(object.spec.priority) && object.spec.priority <= 1000'],
  ['cel: "namespace in params.repos"', 'dyn(request.namespace) in variables.params.repos'],
])('known types keep the CEL of %s short', (condition, expression) => {
  const { specs } = exported(
    policy(`existingViolations: Deny, require: [{${condition}}]`, 'params: {repos: [a/]},'),
  );
  expect(specs[0].validations).toMatchObject([{ expression }]);
});

test('variables that double at every level are refused before they fill the memory', () => {
  const variables = Array.from(
    { length: 40 },
    (_, at) => `{name: v${at + 1}, cel: variables.v${at} + variables.v${at}}`,
  );
  const rule = `forEach: {path: "containers[*]", as: c}, variables: [{name: v0, cel: c.name}, ${variables}], require: [{cel: variables.v40 == ''}]`;
  expect(exported(policy(rule)).remarks).toEqual([
    expect.stringContaining('longer than the 100000 characters'),
  ]);
});
