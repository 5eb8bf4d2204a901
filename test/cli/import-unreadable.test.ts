import { expect, test } from '@jest/globals';
import { toYaml } from '../../src/util/yaml-output.js';
import { runTallygate, useDirectories } from '../support/command.js';
import { constraint, fields } from '../support/gatekeeper.js';

const directoryWith = useDirectories();

const BROKEN = 'kind: Other\nspec: [1, 2\n';
const ADMISSION = 'apiVersion: admissionregistration.k8s.io/v1, metadata: {name: example}';
const SOURCES = {
  gatekeeper: [constraint('K8sBlockNodePort')],
  kyverno: [
    fields(`apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: example}, spec: {rules: [
      {name: r, match: {any: [{resources: {kinds: [Service]}}]}, validate: {pattern: {spec: {type: ClusterIP}}}}]}`),
  ],
  vap: [
    fields(`${ADMISSION}, kind: ValidatingAdmissionPolicy, spec: {validations: [{expression: "has(object.spec)"}],
      matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}}`),
    fields(
      `${ADMISSION}, kind: ValidatingAdmissionPolicyBinding, spec: {policyName: example, validationActions: [Deny]}`,
    ),
  ],
};
const importing = (source, files, paths = ['.']) =>
  runTallygate(['import', source, ...paths], { cwd: directoryWith(files) });

test.each(Object.keys(SOURCES))('import %s names an unreadable file and prints the rest', async (source) => {
  const { code, stdout, stderr } = await importing(source, { 'a.yaml': BROKEN, 'b.yaml': SOURCES[source] });
  expect(stderr).toMatch(/^not converted: a.yaml:\d+:\d+: /m);
  expect(stdout).toContain('kind: GatePolicy');
  expect(code).toBe(1);
});

test('a named file is read as far as its fault, but a path that leads nowhere is bad usage', async () => {
  const files = { 'a.yaml': `${toYaml(SOURCES.gatekeeper)}---\n${BROKEN}` };
  expect(await importing('gatekeeper', files, ['a.yaml'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('kind: GatePolicy'),
  });
  expect(await importing('gatekeeper', files, ['a.yaml', 'b.yaml'])).toMatchObject({ code: 2, stdout: '' });
});

test('with nothing else to convert, the file is still named', async () => {
  const { code, stderr } = await importing('gatekeeper', { 'a.yaml': BROKEN });
  expect(stderr).toMatch(/a.yaml:\d+:\d+: .*\nfound no Gatekeeper/);
  expect(code).toBe(2);
});

test('a repeated key is a failure where it may hide an object, and a note in one that is converted', async () => {
  const text = toYaml(SOURCES.gatekeeper);
  expect(
    await importing('gatekeeper', { 'a.yaml': `${text}apiVersion: v1\nkind: Other\n`, 'b.yaml': text }),
  ).toEqual({
    code: 1,
    stdout: expect.stringContaining('kind: GatePolicy'),
    stderr: expect.stringMatching(/^not converted: a.yaml:\d+:1: the key "kind" is already set/m),
  });
  expect(await importing('gatekeeper', { 'a.yaml': `${text}spec: {}\n` })).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^note: a.yaml:\d+:1: the key "spec"/m),
  });
});

test('import kyverno --tests goes on after a named file that is unreadable', async () => {
  const { code, stderr } = await importing('kyverno', { 'a.yaml': BROKEN, 'b.yaml': BROKEN }, [
    '--tests',
    'a.yaml',
    'b.yaml',
  ]);
  expect(stderr).toMatch(/^not converted: a.yaml:.*\nnot converted: b.yaml:/);
  expect(code).toBe(1);
});
