import { expect, test } from '@jest/globals';
import { runTallygate, useDirectories } from '../support/command.js';
import { celTemplate } from '../support/fixtures/gator.js';
import { constraint, fields } from '../support/gatekeeper.js';
import { gatePolicy } from '../support/policies.js';

const service = (type) =>
  fields(`apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: ${type}}`);

const SUITE = `
apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata: {name: ports}
tests:
  - name: closed
    template: template.yaml
    constraint: constraint.yaml
    cases:
      - {name: denied, object: open.yaml, assertions: [{violations: yes}]}
      - {name: wrong, object: open.yaml, assertions: [{violations: no}]}
      - {name: later, skip: true}
`;

const cwd = useDirectories()({
  'gator/suite.yaml': SUITE,
  'gator/template.yaml': [
    celTemplate({ validations: [{ expression: "object.spec.type != 'NodePort'" }] }, 'K8sBlockNodePort'),
  ],
  'gator/constraint.yaml': [
    constraint('K8sBlockNodePort', fields('match: {kinds: [{apiGroups: [""], kinds: [Service]}]}')),
  ],
  'gator/open.yaml': [service('NodePort')],
  'values.yaml': 'replicas: 1',
  'own.test.yaml': [
    {
      ...fields('apiVersion: tallygate.dev/v1alpha1, kind: GateTest, metadata: {name: own}'),
      policies: [
        gatePolicy('p', '{match: {kinds: [Service]}, rules: [{name: r, require: [{cel: "false"}]}]}'),
      ],
      cases: [{ name: 'denies', object: service('ClusterIP'), expect: { allowed: false } }],
    },
  ],
});

test("gator's suites run beside GateTests", async () => {
  const { code, stdout } = await runTallygate(['test', '.'], { cwd });
  expect(stdout.split('\n')).toEqual(
    expect.arrayContaining([
      'FAIL ports (gator/suite.yaml, 3 cases)',
      expect.stringMatching(/^ +FAIL closed\/wrong \(gator\/suite.yaml:11:9\)$/),
      expect.stringMatching(/^ +expected 0 violations, got 1$/),
      expect.stringMatching(/^ +skip closed\/later$/),
      'ok   own (own.test.yaml, 1 case)',
      '2 suites, 4 cases: 2 passed, 1 failed, 1 skipped',
    ]),
  );
  expect(code).toBe(1);
});

test('JSON and JUnit tell a skipped case from one that passed', async () => {
  const json = JSON.parse((await runTallygate(['test', 'gator', '-o', 'json'], { cwd })).stdout);
  expect(json.suites[0].cases.map(({ name, failure, skipped }) => [name, failure[0], skipped])).toEqual([
    ['closed/denied', undefined, undefined],
    ['closed/wrong', 'expected 0 violations, got 1', undefined],
    ['closed/later', undefined, true],
  ]);
  const { stdout } = await runTallygate(['test', 'gator', '-o', 'junit'], { cwd });
  expect(stdout).toContain('tests="3" failures="1" errors="0" skipped="1"');
  expect(stdout).toMatch(/<testcase name="closed\/later".*>\s+<skipped\/>/);
});
