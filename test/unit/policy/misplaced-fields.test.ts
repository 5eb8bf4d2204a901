import { expect, test } from '@jest/globals';
import { diagnosticsOf, gateException, gatePolicy } from '../../support/policies.js';
import { NEVER, policyOf, yaml } from '../engine/helpers.js';

const ANY = 'require: [{cel: "true"}]';

test.each([
  [
    '{limit: {per: [namespace]}, max: 1}',
    'max: unknown field "max" here; it belongs under limit, so indent it more',
  ],
  ['{limit: null, max: 1}', 'it belongs under limit, so indent it more'],
  [
    '{limit: {max: 1, message: full}}',
    'limit.message: unknown field "message" here; it belongs in spec.rules[0], so indent it less',
  ],
  [`{match: {kinds: [Pod], ${ANY}}}`, 'it belongs in spec.rules[0], so indent it less'],
  [`{${ANY}, failurePolicy: Ignore}`, 'it belongs in spec, so indent it less'],
  [
    '{require: [{cel: "true"}, {path: namespace}], equals: a}',
    'it belongs under require[1], so indent it more',
  ],
  [
    `{${ANY}, match: {objectSelector: null, matchLabels: {a: b}}}`,
    'it belongs under objectSelector, so indent it more',
  ],
  [
    '{placement: {avoidNodes: {selector: {}}}, conditions: {Ready: "False"}}',
    'it belongs under placement.avoidNodes',
  ],
  [
    '{placement: {avoidNodes: {selector: {}, steer: true}}}',
    'it belongs in spec.rules[0].placement, so indent it less',
  ],
  [
    '{match: {kinds: [Pod]}, limit: {max: 1, operations: [CREATE]}}',
    'it belongs under spec.rules[0].match, so move it there',
  ],
  [`{${ANY}, namespaces: [a]}`, 'it belongs under match, so add "match:" above it and indent it'],
  [
    `{${ANY}, match: {objectSelector: {matchLabels: {a: b, matchExpressions: []}}}}`,
    'it belongs in spec.rules[0].match.objectSelector, so indent it less',
  ],
  [`{${ANY}, match: {kind: [Pod]}}`, 'did you mean "kinds"'],
  [`{${ANY}, match: {name: [a]}}`, 'did you mean "names"'],
])('the rule %s is told %s', (rule, text) => {
  expect(diagnosticsOf(policyOf(rule))).toContainEqual(expect.stringContaining(text));
});

test("a policy's and an exception's own fields are placed too", () => {
  const rules = [{ name: 'r', ...NEVER }];
  expect(diagnosticsOf({ ...gatePolicy('p', { description: 'a' }), rules })).toContain(
    'error rules: unknown field "rules" here; it belongs under spec, so indent it more',
  );
  expect(diagnosticsOf(gatePolicy('p', { params: { rules } }))).toEqual([
    'error spec.rules: is required; it is under params, so indent it less',
  ]);
  expect(
    diagnosticsOf(
      gateException('e', yaml('{policies: [{name: p}], rules: [r], match: {names: [a], reason: b}}')),
    ),
  ).toEqual([
    'error spec.match.reason: unknown field "reason" here; it belongs in spec, so indent it less',
    'error spec.rules: unknown field "rules" here; it belongs under policies[0], so indent it more',
  ]);
});
