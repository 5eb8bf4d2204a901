import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { toYaml } from '../../src/util/yaml-output.js';
import { constraint, fields } from '../support/gatekeeper.js';

const directory = mkdtempSync(join(tmpdir(), 'tallygate-import-'));
afterAll(() => rmSync(directory, { recursive: true }));

// Away from the checkout, so that the library has to be found from the module.
const tallygate = (args, input = '') =>
  spawnSync(process.execPath, [resolve('dist/cli/main.js'), ...args], {
    cwd: directory,
    input,
    encoding: 'utf8',
  });

const repos = constraint(
  'K8sAllowedRepos',
  fields('match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}, parameters: {repos: [a/]}'),
);
const list = (...items) => toYaml([{ apiVersion: 'v1', kind: 'List', items }]);

test("what it prints for kubectl's List is a policy that check enforces", () => {
  const { status, stdout, stderr } = tallygate(['import', 'gatekeeper', '-'], list(repos));
  expect({ status, stderr }).toEqual({
    status: 0,
    stderr:
      "note: <stdin>:4:5: K8sAllowedRepos example: its ConstraintTemplate is not in the input, and is taken to be the library's\n",
  });

  writeFileSync(join(directory, 'policies.yaml'), stdout);
  const pod = fields(
    'apiVersion: v1, kind: Pod, metadata: {name: app}, spec: {containers: [{image: b/app}]}',
  );
  const checked = tallygate(['check', '-', '--policies', 'policies.yaml'], toYaml([pod]));
  expect(checked.stdout).toContain('image b/app is not from an allowed repository');
  expect(checked.status).toBe(1);
});

test('it names a custom kind, prints the rest and exits with 1', () => {
  const { status, stdout, stderr } = tallygate(
    ['import', 'gatekeeper', '-'],
    list(constraint('OurOwnKind'), repos),
  );
  expect(stderr.trimEnd().split('\n')).toEqual([
    "note: <stdin>:9:5: K8sAllowedRepos example: its ConstraintTemplate is not in the input, and is taken to be the library's",
    'not converted: <stdin>:4:5: OurOwnKind example: the ConstraintTemplate for OurOwnKind is not in the input; import it in the same run',
  ]);
  expect(stdout).toContain('kind: GatePolicy');
  expect(status).toBe(1);
});

test('input with nothing from Gatekeeper is bad input', () => {
  const { status, stderr } = tallygate(['import', 'gatekeeper', '-'], list());
  expect(stderr).toContain('found no Gatekeeper Constraint');
  expect(status).toBe(2);
});
