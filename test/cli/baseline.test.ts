import { describe, expect, test } from '@jest/globals';
import { toYaml } from '../../src/util/yaml-output.js';
import { runTallygate, useDirectories } from '../support/command.js';
import { configMap, pod } from '../support/fixtures/objects.js';
import { gatePolicy } from '../support/policies.js';
import { containersOf, imagesPolicy } from '../support/reports/images.js';
import { validRun } from '../support/reports/sarif.js';

const directoryWith = useDirectories();
const web = (images, name = 'web') => pod('a', name, { spec: containersOf(images) });
const BEFORE = [web({ app: 'bad/app', proxy: 'ok/proxy' })];

const run = (command, objects, args, files = {}) =>
  runTallygate([command, ...(command === 'check' ? ['-'] : ['-i', '-']), '-p', 'p.yaml', ...args], {
    input: toYaml(objects),
    cwd: directoryWith({ 'p.yaml': [imagesPolicy()], ...files }),
  });

/** As the first release printed them for BEFORE. */
const violation = {
  policy: 'images',
  rule: 'registry',
  action: 'Deny',
  message: 'spec.containers[0].image is "bad/app", but must be like "ok/*"',
  field: 'spec.containers[0].image',
  resource: { apiVersion: 'v1', kind: 'Pod', namespace: 'a', name: 'web' },
};
const FIRST_RELEASE = {
  check: {
    summary: { objects: 1, violations: 1 },
    violations: [{ ...violation, location: { file: '<stdin>', line: 9, column: 14 } }],
    errors: [],
    results: [
      {
        resource: violation.resource,
        location: { file: '<stdin>', line: 1, column: 1 },
        allowed: false,
        mutated: false,
      },
    ],
    objects: BEFORE,
  },
  audit: {
    violations: [violation],
    errors: [],
    skipped: [],
    incomplete: [],
    summary: { objects: 1, violations: 1 },
  },
};

describe.each(['check', 'audit'])('%s --baseline', (command) => {
  let written;
  const baseline = async () => (written ??= (await run(command, BEFORE, ['-o', 'json'])).stdout);
  const against = async (text, objects, args = [], files = {}) =>
    run(command, objects, ['--baseline', 'b.json', ...args], { 'b.json': text, ...files });
  const MOVED = [configMap('a', 'above'), web({ proxy: 'ok/proxy', app: 'bad/app:2' })];
  const REWORDED = { 'p.yaml': [imagesPolicy({ message: 'use our registry' })] };

  test('survives moved lines, reordered containers and a reworded message', async () => {
    const { code, stdout } = await against(await baseline(), MOVED, [], REWORDED);
    expect([code, stdout]).toEqual([
      0,
      expect.stringContaining('0 new, 1 unchanged and not shown, 0 no longer found'),
    ]);
    expect(stdout).not.toContain('use our registry');
  });

  test("takes the first release's JSON, as PowerShell saves it", async () => {
    const saved = Buffer.from(`\ufeff${JSON.stringify(FIRST_RELEASE[command])}\r\n`, 'utf16le');
    expect((await against(saved, MOVED, [], REWORDED)).code).toBe(0);
    expect((await against(saved, [web({ app: 'bad/app', proxy: 'bad/proxy' })])).code).toBe(1);
  });

  test('fails on another container and another object, and says which they are', async () => {
    const objects = [web({ added: 'bad/added', app: 'bad/app' }), web({ app: 'bad/app' }, 'copy')];
    const { code, stdout } = await against(await baseline(), objects, ['-o', 'json']);
    const { violations, summary } = JSON.parse(stdout);
    expect(code).toBe(1);
    expect(
      violations.map(
        ({ resource, fieldByName, baselineState }) => `${resource.name} ${fieldByName} ${baselineState}`,
      ),
    ).toEqual([
      'web spec.containers[name="added"].image new',
      'web spec.containers[name="app"].image unchanged',
      'copy spec.containers[name="app"].image new',
    ]);
    expect(summary.baseline).toEqual({ new: 2, unchanged: 1, absent: 0 });
    expect((await against(stdout, objects)).code).toBe(0);
  });

  test('does not let one fix pay for a new violation', async () => {
    const { code, stdout } = await against(await baseline(), [web({ app: 'ok/app', proxy: 'bad/proxy' })]);
    expect([code, stdout]).toEqual([
      1,
      expect.stringContaining('1 new, 0 unchanged and not shown, 1 no longer found'),
    ]);
  });

  test('keeps known violations in SARIF, under the same fingerprint, and skips them in JUnit', async () => {
    const [first] = validRun((await run(command, BEFORE, ['-o', 'sarif'])).stdout).results;
    const [later] = validRun(
      (await against(await baseline(), MOVED, ['-o', 'sarif'], REWORDED)).stdout,
    ).results;
    expect(later.baselineState).toBe('unchanged');
    expect(later.partialFingerprints.primaryLocationLineHash).toBe(
      first.partialFingerprints.primaryLocationLineHash,
    );
    const { stdout } = await against(await baseline(), MOVED, ['-o', 'junit']);
    expect(stdout).toMatch(/failures="0"[^]*<skipped message="in the baseline: Pod a\/web/);
  });

  test("excuses a rule's error only on the object that had it", async () => {
    const files = {
      'p.yaml': [
        gatePolicy(
          'p',
          `{match: {kinds: [ConfigMap]}, rules: [{name: r, require: [{cel: object.data.x == 'y'}]}]}`,
        ),
      ],
    };
    const { code, stdout } = await run(command, [configMap('a', 'old')], ['-o', 'json'], files);
    const codes = ['old', 'new'].map(
      async (name) => (await against(stdout, [configMap('a', name)], [], files)).code,
    );
    expect([code, ...(await Promise.all(codes))]).toEqual([1, 0, 1]);
  });
});

test("the objects in the first release's check tell its containers apart", async () => {
  const files = { 'b.json': JSON.stringify(FIRST_RELEASE.check) };
  expect(
    (await run('check', [web({ app: 'ok/app', proxy: 'bad/proxy' })], ['--baseline', 'b.json'], files)).code,
  ).toBe(1);
});

test('a group that is over its limit is the same violation whichever pod is named', async () => {
  const files = {
    'p.yaml': [
      gatePolicy('p', '{match: {kinds: [Pod]}, rules: [{name: r, limit: {per: [namespace], max: 0}}]}'),
    ],
  };
  const { stdout } = await run('audit', [pod('a', 'one')], ['-o', 'json'], files);
  const codes = ['a', 'b'].map(
    async (where) =>
      (await run('audit', [pod(where, 'two')], ['--baseline', 'b.json'], { ...files, 'b.json': stdout }))
        .code,
  );
  expect(await Promise.all(codes)).toEqual([0, 1]);
});

test('a warning that a limit is nearly full does not excuse going over it, but the reverse holds', async () => {
  const limitOf = (max) => ({
    'p.yaml': [
      gatePolicy('p', `{match: {kinds: [Pod]}, rules: [{name: r, limit: {max: ${max}, warnAt: 1}}]}`),
    ],
  });
  const codeOf = async ([before, after]) => {
    const { stdout } = await run('check', BEFORE, ['-o', 'json'], limitOf(before));
    const files = { ...limitOf(after), 'b.json': stdout };
    return (await run('check', BEFORE, ['--baseline', 'b.json', '--fail-on', 'warn'], files)).code;
  };
  const maxima = [
    [1, 0],
    [1, 1],
    [0, 1],
  ];
  expect(await Promise.all(maxima.map(codeOf))).toEqual([1, 0, 0]);
});

test.each([
  ['missing', undefined, 'b.json: no such file'],
  ['empty', '', 'b.json: this file is empty'],
  ['SARIF', '{"runs": []}', 'b.json:1:1: violations is missing or wrong'],
  ['cut short', '{"violations": [{"policy": "p"', 'the JSON ends too early'],
  ['without a rule', '{"violations": [{"policy": "p"}]}', 'b.json:1:17: violations[0].rule is missing'],
])('a baseline that is %s is bad input', async (_, text, message) => {
  const files = text === undefined ? {} : { 'b.json': text };
  expect(await run('check', BEFORE, ['--baseline', 'b.json'], files)).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
});

test.each([
  ['check', 'Warn', [], 0],
  ['check', 'Warn', ['--fail-on', 'warn'], 1],
  ['check', 'Warn', ['--strict'], 1],
  ['check', 'Audit', ['--fail-on', 'warn'], 0],
  ['check', 'Audit', ['--fail-on', 'audit'], 1],
  ['audit', 'Audit', [], 1],
  ['audit', 'Audit', ['--fail-on', 'warn'], 0],
  ['audit', 'Warn', ['--fail-on', 'deny'], 0],
  ['audit', 'Deny', ['--fail-on', 'deny'], 1],
])(
  '%s of a %s violation with %j exits with %i, and JUnit agrees',
  async (command, action, args, expected) => {
    const { code, stdout } = await run(command, BEFORE, [...args, '-o', 'junit'], {
      'p.yaml': [imagesPolicy({ action })],
    });
    expect([code, stdout.match(/<failure /g)?.length ?? 0]).toEqual([expected, expected]);
    expect(stdout).toContain(`<testsuites name="tallygate" tests="2" failures="${expected}"`);
  },
);
