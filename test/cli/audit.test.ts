import { createHash } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { runTallygate, useDirectories } from '../support/command.js';
import { sceneObjects, scenePolicies, sceneViolations } from '../support/fixtures/audit-scene.js';
import { namespace, pod } from '../support/fixtures/objects.js';
import { gatePolicy } from '../support/policies.js';

const notes = `
match: {kinds: [Pod]}
rules:
  - {name: note, message: "{{ value }}", require: [{path: object.metadata.annotations.note, exists: false}]}
  - {name: odd, match: {names: [odd]}, require: [{cel: object.spec.activeDeadlineSeconds > 0}]}
`;
const quota = `
match: {kinds: [Pod]}
rules:
  - {name: memory, runAt: [Admission], limit: {sum: "containers[*].resources.requests.memory", max: 8Gi}}
  - {name: pods, limit: {per: [namespace], max: "{{ namespaceObject.metadata.annotations.pods }}"}}
`;
const lines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join('');
const cwd = useDirectories()({
  'scene.yaml': scenePolicies,
  'notes.yaml': [gatePolicy('notes', notes)],
  'quota.yaml': [gatePolicy('quota', quota)],
  'reports.yaml': [
    gatePolicy(
      'reports',
      '{match: {kinds: [Report.openreports.io]}, rules: [{name: none, limit: {per: [namespace], max: 0}}]}',
    ),
  ],
  'objects.jsonl': lines(sceneObjects),
});

/** The objects come through standard input. */
const run = (command, policies, objects, ...args) =>
  runTallygate([command, '--policies', `${policies}.yaml`, '--inventory', '-', ...args], {
    cwd,
    input: lines(objects),
  });
const noted = (name, note, where = 'a') => pod(where, name, { annotations: { note } });

describe('tallygate audit', () => {
  test('summarises by policy and namespace', async () => {
    const { code, stdout } = await run('audit', 'scene', sceneObjects);
    expect(code).toBe(1);
    expect(stdout).toMatch(
      /^hosts: 2 violations\n {2}host \(Deny\): 2 violations\n {4}Ingress a\/first: "shop/m,
    );
    expect(stdout).toMatch(/by namespace:\n {4}a {2}1 {2}█+\n {4}b {2}1 {2}█+\n/);
    expect(stdout).toContain('skipped: pods/requester: it reads the request\n');
    expect(stdout).toContain('Audited 13 objects and 5 policies: 8 violations.\n');
  });

  test("passes over Tallygate's own reports, also in a rule that waits for the last object", async () => {
    const report = (namespace, labels) => ({
      apiVersion: 'openreports.io/v1alpha1',
      kind: 'Report',
      metadata: { name: 'tallygate', namespace, labels },
    });
    const reports = [report('own', { 'app.kubernetes.io/managed-by': 'tallygate' }), report('other', {})];
    const { violations } = JSON.parse((await run('audit', 'reports', reports, '-o', 'json')).stdout);
    expect(violations.map(({ resource }) => resource.namespace)).toEqual(['other']);
  });

  test('prints JSON', async () => {
    const { summary, violations } = JSON.parse(
      (await run('audit', 'scene', sceneObjects, '-o', 'json')).stdout,
    );
    expect(summary).toEqual({ objects: 13, violations: sceneViolations.length });
    expect(violations).toHaveLength(sceneViolations.length);
    expect(violations).toContainEqual({
      policy: 'hosts',
      rule: 'host',
      action: 'Deny',
      field: 'spec.rules[0].host',
      message: '"shop.example.com" is already taken by Ingress b/second',
      resource: { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', namespace: 'a', name: 'first' },
    });
  });

  test.each([
    ['nothing wrong', [pod('a', 'fine')], 0, { objects: 1, violations: 0 }],
    ['a rule error', [pod('a', 'odd')], 1, { objects: 1, violations: 0, errors: 1 }],
    ['input that breaks off', [noted('p', 'x'), { kind: 'Pod' }], 2, { objects: 1, violations: 1 }],
  ])('exits and prints whole JSON on %s', async (_, objects, expected, summary) => {
    const { code, stdout } = await run('audit', 'notes', objects, '-o', 'json');
    const printed = JSON.parse(stdout);
    expect({ code, summary: printed.summary }).toEqual({ code: expected, summary });
    expect(printed.errors).toHaveLength(summary.errors ?? 0);
    expect(printed.incomplete.length > 0).toBe(expected === 2);
  });

  test('prints SARIF with places, and says what it skipped', async () => {
    const args = ['audit', '--policies', 'scene.yaml', '--inventory', 'objects.jsonl', '-o', 'sarif'];
    const [{ results, invocations }] = JSON.parse((await runTallygate(args, { cwd })).stdout).runs;
    expect(results).toHaveLength(sceneViolations.length);
    expect(results.find(({ ruleId }) => ruleId === 'pods/owner').locations[0].physicalLocation).toMatchObject(
      {
        artifactLocation: { uri: 'objects.jsonl' },
        region: { startLine: sceneObjects.findIndex(({ metadata }) => metadata.name === 'two') + 1 },
      },
    );
    expect(invocations).toMatchObject([{ executionSuccessful: true, toolExecutionNotifications: [{}, {}] }]);
  });

  test('keeps formulas, quotes and line breaks inside their CSV cells', async () => {
    const cells = {
      '=1+1': "'=1+1",
      ' @SUM(A1)': "' @SUM(A1)",
      '-2': "'-2",
      'a;+1': `"a;'+1"`,
      'say "hi", twice': '"say ""hi"", twice"',
      'one\n=two': 'one\\n=two',
    };
    const objects = Object.keys(cells).map((note) => noted('=p', note));
    expect((await run('audit', 'notes', objects, '-o', 'csv')).stdout.split('\r\n')).toEqual([
      'result,policy,rule,action,severity,apiVersion,kind,namespace,name,field,message',
      ...Object.values(cells).map(
        (cell) => `violation,notes,note,Deny,,v1,Pod,a,'=p,metadata.annotations.note,${cell}`,
      ),
      '',
    ]);
  });

  test('keeps escapes from a terminal', async () => {
    const { stdout } = await run('audit', 'notes', [noted('p\x1b[2J', 'a\x07\nb', 'n\x1b]0;')]);
    expect(stdout).toContain('Pod n\\u001b]0;/p\\u001b[2J: a\\u0007\\nb');
    expect(stdout.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
  });

  test("keeps users' text out of the page's markup, and lets only its own script run", async () => {
    const markup = '</script><!--<img src=x onerror=alert(1)>';
    const objects = Array.from({ length: 1500 }, (_, index) =>
      noted(`${markup}${index}`, `${markup}${index % 3}`),
    );
    const { stdout } = await run('audit', 'notes', objects, '-o', 'html');
    expect(stdout).not.toMatch(/<img|<!--|https?:/);

    const blocks = [...stdout.matchAll(/class="rows">(.*?)<\/script>/g)].map(([, text]) => JSON.parse(text));
    const texts = blocks.flatMap((block) => block.texts);
    expect(blocks.flatMap(({ rows }) => rows.map((row) => [row[0], texts[row.at(-1)]]))).toEqual(
      objects.map(({ metadata }) => [metadata.name, metadata.annotations.note]),
    );
    const [, script] = /<script>(.*)<\/script>/s.exec(stdout);
    expect(stdout).toContain(`script-src 'sha256-${createHash('sha256').update(script).digest('base64')}';`);
    expect(() => new Function(script)).not.toThrow();
  });

  test.each([
    [['--policies', 'scene.yaml'], 'say what to read'],
    [['--inventory', 'objects.jsonl'], 'name some with --policies'],
    [['--policies', 'scene.yaml', '--inventory', 'absent.yaml'], 'absent.yaml: no such file'],
    [['--policies', '-', '--inventory', '-'], 'only once'],
    [['--kubeconfig', 'k', '--inventory', 'objects.jsonl'], 'cannot be used with'],
  ])('refuses %j', async (args, message) => {
    expect(await runTallygate(['audit', ...args], { cwd })).toEqual({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining(message),
    });
  });
});

describe('tallygate usage', () => {
  const containers = [{ name: 'app', resources: { requests: { memory: '256Mi' } } }];
  const objects = [
    ...Object.entries({ half: '4', over: '1', none: '0' }).map(([name, pods]) =>
      namespace(name, { annotations: { pods } }),
    ),
    ...['half', 'over', 'none', 'unset'].flatMap((where) =>
      ['p', 'q'].map((name) => pod(where, name, { spec: { containers } })),
    ),
  ];

  test('draws the fullest first', async () => {
    const { code, stdout } = await run('usage', 'quota', objects);
    expect(code).toBe(0);
    expect(stdout.split('\n')).toEqual([
      'quota/pods (Deny)',
      '  none  ▕██████████████████████████████▏ 2 / 0      over',
      '  over  ▕██████████████████████████████▏ 2 / 1 200% over',
      '  unset ▕                              ▏ 2 / ? max unknown',
      '  half  ▕███████████████               ▏ 2 / 4  50%',
      '',
      'quota/memory (Deny)',
      '  the cluster ▕███████▌                      ▏ 2Gi / 8Gi  25%',
      '',
    ]);
  });

  test('prints JSON, cut to --top', async () => {
    const { stdout } = await run('usage', 'quota', objects, '-o', 'json', '--top', '1');
    expect(JSON.parse(stdout).limits.map(({ groups }) => groups)).toEqual([
      [{ group: 'none', total: 2, max: 0 }],
      [{ group: 'the cluster', total: 2 ** 31, max: 2 ** 33 }],
    ]);
  });

  test('measures nothing from input that breaks off', async () => {
    const { code, stdout } = await run('usage', 'quota', [...objects, { kind: 'Pod' }]);
    expect(code).toBe(2);
    expect(stdout).toMatch(/incomplete: <stdin>:12:1: the object has no apiVersion/);
    expect(stdout).not.toContain('█');
  });
});
