import { expect, test } from '@jest/globals';
import { exemptGlobsIn, outsideExemptGlobs } from '../../../../src/k8s/exempt-namespaces.js';
import { targetWarnings } from '../../../../src/policy/warnings/exception-targets.js';
import { exemptWarnings } from '../../../../src/policy/warnings/exempt.js';
import { policySet } from '../../../support/policies.js';
import { NEVER, policyOf, yaml } from '../../engine/helpers.js';

const EXEMPT = ['kube-system', 'kube-node-lease', 'openshift-*'];

const exemptIn = (rule: string) =>
  exemptWarnings(policySet([policyOf({ ...NEVER, ...yaml(rule) })]).policies[0], EXEMPT).map(
    ({ message }) => message.split(' exempt,')[0],
  );

test.each([
  ['{match: {namespaces: [shop, kube-system]}}', 'kube-system is'],
  ['{match: {namespaces: ["kube-*"]}}', 'kube-system and kube-node-lease are'],
  ['{match: {namespaces: ["kube-*"], excludeNamespaces: [kube-system]}}', 'kube-node-lease is'],
  ['{match: {any: [{namespaces: [openshift-dns]}]}}', 'openshift-dns is'],
  ['{match: {namespaces: ["openshift-logging-*"]}}', 'openshift-logging-* is'],
  [
    '{match: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}}',
    'kube-system is',
  ],
  ['{match: {kinds: [Namespace], names: [kube-system], operations: [DELETE]}}', 'kube-system is'],
  ['{when: [{path: namespace, in: [shop, kube-system]}]}', 'kube-system is'],
])('%s is aimed at an exempt namespace', (rule, said) => {
  expect(exemptIn(rule)).toEqual([said]);
});

test.each([
  '{match: {namespaces: ["*", kube-public]}}',
  '{match: {excludeNamespaces: [kube-system]}}',
  '{match: {names: [kube-system]}}',
  '{match: {namespaces: [kube-system]}, runAt: [Background]}',
  '{when: [{path: namespace, notEquals: kube-system}]}',
])('%s is not', (rule) => {
  expect(exemptIn(rule)).toEqual([]);
});

test('exempt globs are read back from the conditions that state them', () => {
  expect(exemptGlobsIn(outsideExemptGlobs(['a', 'openshift-*', '*-sys?em']))).toEqual([
    'openshift-*',
    '*-sys?em',
  ]);
  expect(exemptGlobsIn([])).toEqual([]);
});

test.each([
  ['{name: limits, rules: [pods]}', undefined],
  ['{name: broken, rules: [any]}', undefined],
  ['{name: limts}', 'no policy named "limts" is loaded; did you mean "limits"?'],
  ['{name: limits, rules: [pod]}', 'limits has no rule "pod"; did you mean "pods"?'],
  ['{name: limits/pods}', 'write {name: limits, rules: [pods]}'],
  ['{name: pods}', 'that is a rule: write {name: limits, rules: [pods]}'],
  ['{name: "*"}', 'takes no glob'],
  ['{name: something-else}', 'correct the name, or remove it'],
])('an exception from %s gets %s', (target, text) => {
  const policies = new Map([
    ['limits', ['pods']],
    ['broken', undefined],
  ]);
  expect(
    targetWarnings({ policies: [yaml(target)], match: {} }, policies).map(({ message }) => message),
  ).toEqual(text ? [expect.stringContaining(text)] : []);
});
