import { readdirSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { toYaml } from '../../src/util/yaml-output.js';
import { runTallygate, useDirectories } from '../support/command.js';
import { pod } from '../support/fixtures/objects.js';
import { gateException, gatePolicy } from '../support/policies.js';

const directoryWith = useDirectories();
const run = (args: string[], files) => runTallygate(args, { cwd: directoryWith(files) });

const POLICY = `apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata: {name: p}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: none
      limit: {max: 0}
    - name: idle
      require: [{path: object.spec.hostPID, exists: false}]
`;
const suite = (...cases) => [
  {
    apiVersion: 'tallygate.dev/v1alpha1',
    kind: 'GateTest',
    metadata: { name: 's' },
    policies: ['p.yaml'],
    cases,
  },
];
const expecting = (name: string, allowed: boolean) => ({ name, object: pod('a', 'p'), expect: { allowed } });

describe('lint', () => {
  test('reports every file, each error with its place and fix', async () => {
    const files = {
      'a.yaml': POLICY.replace('max:', 'max: 1, pre:'),
      'b.yaml': 'a:\n\tb: 2\n',
      'README.md': '# Policies',
      'kustomization.yaml': 'resources: [a.yaml]',
    };
    const { code, stderr } = await run(['lint', '.'], files);
    expect(code).toBe(2);
    expect(stderr.trim().split('\n')).toEqual([
      'a.yaml:8:23: error: spec.rules[0].limit.pre: unknown field "pre"; did you mean "per"?',
      expect.stringMatching(/^b\.yaml:2:1: error: /),
    ]);
  });

  test('fails on a warning only under --strict', async () => {
    const files = { 'p.yaml': POLICY.replace('hostPID', 'hostPid') };
    expect(await run(['lint', '.'], files)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('hostPID'),
    });
    expect((await run(['lint', '--strict', '.'], files)).code).toBe(1);
  });

  test('warns of an exception that excepts nothing', async () => {
    const exception = gateException(
      'e',
      '{policies: [{name: p, rules: [nome]}, {name: q}], match: {namespaces: [a]}}',
    );
    const { stdout } = await run(['lint', '-o', 'json', '.'], { 'p.yaml': POLICY, 'e.yaml': [exception] });
    expect(JSON.parse(stdout)).toMatchObject({
      summary: { policies: 1, exceptions: 1, errors: 0, warnings: 2 },
      problems: [
        {
          field: 'spec.policies[0].rules[0]',
          line: 9,
          message: 'p has no rule "nome"; did you mean "none"?',
        },
        { field: 'spec.policies[1].name', message: expect.stringContaining('no policy named "q"') },
      ],
    });
  });

  test('validates suites', async () => {
    const files = {
      'p.yaml': POLICY,
      's.yaml': suite({ ...expecting('c', true), expect: { alowed: true } }),
    };
    const stderr = expect.stringMatching(/s\.yaml:\d+:7: error: cases\[0\]\.expect\.alowed: .* "allowed"\?/);
    expect(await run(['lint', '.'], files)).toMatchObject({ code: 2, stderr });
  });

  test.each([['.'], ['pod.yaml'], ['gone.yaml']])('fails when %s has nothing to lint', async (path) => {
    expect((await run(['lint', path], { 'pod.yaml': [pod('a', 'p')] })).code).toBe(2);
  });
});

describe('test', () => {
  test('lists the rules that never fired, and fails for them under --strict', async () => {
    const files = { 'p.yaml': POLICY, 's.yaml': suite(expecting('denies', false)) };
    expect(await run(['test', './...'], files)).toMatchObject({
      code: 0,
      stdout:
        'ok   s (s.yaml, 1 case)\nNo case made these rules fire:\n  p/idle (p.yaml:9:7)\n1 suite, 1 case: 1 passed, 0 failed\n',
    });
    expect((await run(['test', '--strict', '.'], files)).code).toBe(1);
  });

  test('writes JUnit, in which names stay text', async () => {
    const files = {
      'p.yaml': POLICY,
      's.yaml': suite(expecting('<a> & "b"\u0001', true), expecting('fine', false)),
    };
    const { code, stdout } = await run(['test', '-o', 'junit', '.'], files);
    expect(code).toBe(1);
    expect(stdout).toContain('<testsuite name="s" file="s.yaml" tests="2" failures="1"');
    expect(stdout).toContain('<testcase name="&#60;a&#62; &#38; &#34;b&#34;\\u0001" classname="s"');
    expect(stdout).toContain('<failure message="expected it to be allowed, but it was denied">');
  });

  test.each([
    ['no suite', {}],
    ['no case', { 's.yaml': suite() }],
    ['a case without expect', { 's.yaml': suite({ name: 'c', object: pod('a', 'p') }) }],
  ])('fails with %s', async (_, files) => {
    const { code, stdout } = await run(['test', '-o', 'junit', '.'], { 'p.yaml': POLICY, ...files });
    expect([code, stdout]).toEqual([1, expect.stringContaining('failures="1"')]);
  });

  test('enters a directory with a .tallygateignore only when told to', async () => {
    const files = {
      'lib/.tallygateignore': '',
      'lib/p.yaml': POLICY,
      'lib/s.yaml': suite(expecting('c', false)),
    };
    const codes = ['.', 'lib', './...'].map(async (path) => (await run(['test', path], files)).code);
    expect(await Promise.all(codes)).toEqual([1, 0, 0]);
  });

  test('reports a broken policy as bad input', async () => {
    const files = { 'p.yaml': [gatePolicy('p', { rules: [] })], 's.yaml': suite(expecting('c', true)) };
    expect(await run(['test', '.'], files)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('p.yaml:6:'),
    });
  });
});

describe('the bundled policies', () => {
  test('pass their suites, in which every rule fires', async () => {
    const { code, stdout } = await runTallygate(['test', '--strict', 'policies/...']);
    expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining(' 0 failed') });
  });

  test('each have a suite', () => {
    const files = readdirSync('policies/tests');
    const policies = readdirSync('policies').filter((name) => name.endsWith('.yaml'));
    expect(policies).toContain('pod-maximums.yaml');
    expect(policies.filter((name) => !files.includes(name.replace('.yaml', '.test.yaml')))).toEqual([]);
  });

  test('compile without a warning', async () => {
    expect(await runTallygate(['lint', '--strict', 'policies'])).toMatchObject({ code: 0, stderr: '' });
  });

  test('together admit a plain pod, and deny the example', async () => {
    const args = [
      'check',
      '-',
      'examples/denied-pod.json',
      '-p',
      'policies',
      '-i',
      'examples/inventory.yaml',
    ];
    const { stdout } = await runTallygate([...args, '-o', 'json'], { input: toYaml([pod('shop', 'web')]) });
    expect(JSON.parse(stdout)).toMatchObject({
      results: [{ allowed: true }, { allowed: false }],
      violations: [{ policy: 'pod-maximums', rule: 'pending' }],
    });
  });
});
