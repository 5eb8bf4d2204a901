import { expect, test } from '@jest/globals';
import { diagnosticsOf, gateException, gatePolicy } from '../../support/policies.js';
import { NEVER, policyOf, yaml } from './helpers.js';

const ok = 'require: [{cel: "true"}]';
const condition = (fields) => `require: [{${fields}}]`;
const avoid = 'avoidNodes: {conditions: {Ready: "False"}}';

function expectOnly(document, severity, place, text) {
  const found = diagnosticsOf(document);
  expect(found).toEqual([expect.stringContaining(text)]);
  expect(found[0].split(': ')[0]).toBe(`${severity} ${place}`);
}

test.each([
  [`${ok}, mesage: a`, '.mesage', 'did you mean "message"'],
  [`${ok}, action: deny`, '.action', 'did you mean "Deny"'],
  ['description: a', '', 'a rule needs one of'],
  [`${ok}, limit: {max: 1}`, '.limit', 'make two rules'],
  [`${ok}, match: {kinds: [Pods]}`, '.match.kinds[0]', 'did you mean "Pod"'],
  [`${ok}, match: {kinds: [deployments]}`, '.match.kinds[0]', 'did you mean "Deployment.apps"'],
  [`${ok}, match: {kinds: [Gizmotron]}`, '.match.kinds[0]', 'with its group'],
  [`${ok}, match: {namespaces: a}`, '.match.namespaces', 'write [ ] around it'],
  [`${ok}, match: {subresources: [exec], operations: [CREATE]}`, '.match', 'CONNECT'],
  [condition('path: namespace, equal: a'), '.require[0].equal', 'did you mean "equals"'],
  [condition('path: objet.a, exists: true'), '.require[0].path', 'did you mean "object"'],
  [condition('path: node.a, exists: true'), '.require[0].path', 'unknown path root'],
  [condition('path: variables.v, exists: true'), '.require[0].path', 'unknown variable'],
  [condition('path: "containers[*].name", exists: true'), '.require[0].path', 'use every, some or none'],
  [condition('path: object.metadata.labels.a/b, exists: true'), '.require[0].path', "['example.com/key']"],
  [
    condition('every: "containers[?(@.a > process.exit())]", exists: true'),
    '.require[0].every',
    'a filter is',
  ],
  [condition('path: namespace'), '.require[0]', 'needs an operator'],
  [condition('path: namespace, equals: "{{ namespace"'), '.require[0].equals', 'expected }}'],
  [condition('path: namespace, matches: "(?=a)"'), '.require[0].matches', 'not an RE2 expression'],
  [condition('path: namespace, atMost: 1GB'), '.require[0].atMost', 'not a number or a quantity'],
  [condition('cel: "1 + 1"'), '.require[0].cel', 'must be true or false, but this is int'],
  ...[
    'limit: {podStates: [Pending], max: 1}',
    'unique: {keys: [object.metadata.name]}',
    `placement: {${avoid}}`,
    'mutate: {merge: {metadata: {labels: {a: b}}}}',
  ].map((body) => [`${body}, match: {kinds: [Pdo]}`, '.match.kinds[0]', 'did you mean "Pod"']),
  ['limit: {}', '.limit.max', 'is required'],
  ['limit: {max: -1}', '.limit.max', '0 or more'],
  ['limit: {max: 1, per: [request.userInfo.username]}', '.limit.per[0]', "can't read request"],
  [
    'limit: {max: 1}, match: {where: [{path: oldObject.kind, exists: true}]}',
    '.match.where[0].path',
    "can't read oldObject",
  ],
  [
    'variables: [{name: v, lookup: {kind: Node, name: a}}], unique: {keys: [variables.v.kind]}',
    '.variables[0].lookup',
    "can't read a lookup",
  ],
  ['limit: {max: 1}, forEach: {path: "containers[*]", as: c}', '.forEach', "doesn't go with limit"],
  ['limit: {max: 1, podStates: [Pending]}, match: {kinds: [Service]}', '.limit.podStates', 'counts pods'],
  [
    'placement: {steer: true, avoidNodes: {where: [{path: namespace, equals: a}]}}',
    '.placement.steer',
    'only node and params',
  ],
  [`placement: {${avoid}}, match: {kinds: [Service]}`, '.placement', 'judges pods'],
  ['mutate: {merge: {spec: {priority: 1}}}, match: {operations: [DELETE]}', '.match', "can't be mutated"],
  [
    `${ok}, variables: [{name: v, lookup: {kind: Pod, name: a, selector: {}}}]`,
    '.variables[0].lookup.selector',
    'not both',
  ],
])('{%s} is an error at %s', (rule, place, text) => {
  expectOnly(policyOf(`{${rule}}`), 'error', `spec.rules[0]${place}`, text);
});

test.each([
  [condition('path: object.spec.hostNetwrk, exists: true'), '.require[0].path', 'did you mean "hostNetwork"'],
  [condition('every: "containers[*].imag", exists: true'), '.require[0].every', 'did you mean "image"'],
  [condition('cel: "containers.all(c, has(c.imag))"'), '.require[0].cel', 'did you mean "image"'],
  [condition('path: containers.image, exists: true'), '.require[0].path', 'containers[*].image'],
  [condition('path: object.spec.containers.image, exists: true'), '.require[0].path', 'is a list'],
  [condition('every: object.spec.containers, exists: true'), '.require[0].every', 'containers[*]'],
  [condition('path: namespace, equals: "{{ params.team }}"'), '.require[0].equals', 'params has no "team"'],
  ['limit: {max: 1, per: [object.spec.nodeNam]}', '.limit.per[0]', 'never found in Pod: '],
  ['limit: {max: 1, podStates: [Pendng]}', '.limit.podStates[0]', 'did you mean "Pending"'],
  ['limit: {max: 1, per: [object.spec.nodeName]}', '.limit.per[0]', 'after admission'],
  [`${ok}, match: {kinds: [Deployment.app]}`, '.match.kinds[0]', 'did you mean "Deployment.apps"'],
  [`${ok}, match: {subresources: [exce]}`, '.match', 'did you mean "exec"'],
  [`${condition('path: request.name, exists: true')}, runAt: [Background]`, '', 'never runs'],
])('{%s} has one warning, at %s', (rule, place, text) => {
  expectOnly(policyOf(`{${rule}}`), 'warning', `spec.rules[0]${place}`, text);
});

test.each([`${ok}, match: {kinds: [Certificate.cert-manager.io]}`, `${ok}, when: null, message: null`])(
  '{%s} is fine',
  (rule) => {
    expect(diagnosticsOf(policyOf(`{${rule}}`))).toEqual([]);
  },
);

test('kinds are required, and rule names are unique', () => {
  const rule = { name: 'r', ...NEVER };
  expectOnly(gatePolicy('p', { rules: [rule] }), 'error', 'spec.rules[0]', 'match.kinds');
  expectOnly(
    gatePolicy('p', { match: { kinds: ['Pod'] }, rules: [rule, rule] }),
    'error',
    'spec.rules[1].name',
    'already',
  );
});

test.each([
  ['{match: {}}', 'spec.match', 'would except everything'],
  ['{match: {namespaces: null}}', 'spec.match', 'would except everything'],
  ['{match: {namespaces: []}}', 'spec.match.namespaces', 'is empty'],
  ['{match: {objectSelector: {}}}', 'spec.match.objectSelector', 'is empty'],
  ['{match: {names: [a]}, expires: tomorrow}', 'spec.expires', 'must be a time'],
])('the exception %s is an error', (spec, place, text) => {
  expectOnly(gateException('e', { policies: [{ name: 'p' }], ...yaml(spec) }), 'error', place, text);
});
