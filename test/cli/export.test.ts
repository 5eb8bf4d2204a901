import { expect, test } from '@jest/globals';
import { toYaml } from '../../src/util/yaml-output.js';
import { parseDocuments } from '../../src/files/documents.js';
import { runTallygate } from '../support/command.js';
import { SAMPLE_DEFINITION } from '../support/fixtures/vap-table.js';
import { gatePolicy } from '../support/policies.js';

const run = (documents, ...flags) =>
  runTallygate(['export', 'vap', '-', ...flags], { input: toYaml(documents) });
const objectsIn = (text) => parseDocuments(text, 'stdout').map(({ value }) => value);

const NAMED = '{name: named, action: Warn, require: [{path: object.metadata.labels.app, exists: true}]}';
const WHOLE = gatePolicy('p', `{match: {kinds: [Pod]}, rules: [${NAMED}]}`);
const MIXED = gatePolicy('p', `{match: {kinds: [Pod]}, rules: [${NAMED}, {name: few, limit: {max: 1}}]}`);

test('prints what it can export, and lists the rest on standard error', async () => {
  const { code, stdout, stderr } = await run([MIXED]);
  expect({ code, stderr }).toEqual({
    code: 0,
    stderr: 'p/few: not exported: a limit rule needs cluster state\n',
  });
  expect(objectsIn(stdout)).toMatchObject([
    { kind: 'ValidatingAdmissionPolicy', metadata: { name: 'p.named' }, spec: { failurePolicy: 'Ignore' } },
    {
      kind: 'ValidatingAdmissionPolicyBinding',
      spec: { policyName: 'p.named', validationActions: ['Warn'] },
    },
  ]);
});

test('--strict fails unless everything is exported', async () => {
  const results = await Promise.all([run([MIXED], '--strict'), run([WHOLE], '--strict')]);
  expect(results.map(({ code }) => code)).toEqual([1, 0]);
});

test.each([
  [[], ['kube-system', 'kube-node-lease', 'tallygate-system']],
  [
    ['--exempt-namespaces', 'a,b', '--exempt-namespaces=c', '--namespace', 'gate'],
    ['a', 'b', 'c', 'gate'],
  ],
])('with %j, leaves out %j', async (flags, values) => {
  const [{ spec }] = objectsIn((await run([WHOLE], ...flags)).stdout);
  expect(spec.matchConstraints.namespaceSelector.matchExpressions).toEqual([
    { key: 'kubernetes.io/metadata.name', operator: 'NotIn', values },
  ]);
});

test("takes a custom kind's resource from a CRD in the same pipe", async () => {
  const { stdout } = await run([
    gatePolicy('p', `{match: {kinds: [Sample]}, rules: [${NAMED}]}`),
    SAMPLE_DEFINITION,
  ]);
  expect(objectsIn(stdout)[0].spec.matchConstraints.resourceRules).toEqual([
    {
      apiGroups: ['example.com'],
      apiVersions: ['v1'],
      operations: ['CREATE', 'UPDATE'],
      resources: ['samples'],
    },
  ]);
});

test.each([
  [
    [gatePolicy('q', `{match: {kinds: [Pdo]}, rules: [${NAMED}]}`), WHOLE],
    /^<stdin>:\d+:\d+: error: .*"Pod"/,
  ],
  [[SAMPLE_DEFINITION], /no GatePolicy was found/],
])('prints nothing for bad input %#', async (documents, message) => {
  expect(await run(documents)).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
});
