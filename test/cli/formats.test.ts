import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { toYaml } from '../../src/util/yaml-output.js';
import { runTallygate, useDirectories } from '../support/command.js';
import { pod } from '../support/fixtures/objects.js';
import { gateException, gatePolicy } from '../support/policies.js';
import { containersOf, imagesPolicy } from '../support/reports/images.js';
import { validRun } from '../support/reports/sarif.js';

const directoryWith = useDirectories();
const badPod = (namespace, name) => pod(namespace, name, { spec: containersOf({ app: 'bad/app' }) });
const run = (args, files = {}, input = '') =>
  runTallygate([...args, '-p', 'p.yaml'], {
    input,
    cwd: directoryWith({ 'p.yaml': [imagesPolicy()], ...files }),
  });
const reading = (command, path) => (command === 'check' ? ['check', path] : ['audit', '-i', path]);
const placeOf = ({ physicalLocation: { artifactLocation, region } }) =>
  `${artifactLocation.uri} ${region.startLine}:${region.startColumn}-${region.endLine}:${region.endColumn}`;

const CHART = {
  'deploy/chart/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
  'deploy/chart/values.yaml': 'image: bad/app\n',
  'deploy/chart/templates/pod.yaml': `{{- if .Values.image }}
apiVersion: v1
kind: Pod
metadata:
  name: web
  {{- with .Values.labels }}
  labels: {{ toJson . }}
  {{- end }}
spec:
  containers:
    - name: app
      image: {{ .Values.image }}
{{- end }}
`,
};
const RENDERED = `---
# Source: shop/templates/pod.yaml
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: app
      image: bad/app
`;

describe.each(['check', 'audit'])('%s', (command) => {
  test('gives SARIF the whole of a value on standard input', async () => {
    const { stdout } = await run(
      [...reading(command, '-'), '-o', 'sarif'],
      {},
      RENDERED.replace('Source', 'From'),
    );
    expect(validRun(stdout).results.map(({ locations }) => placeOf(locations[0]))).toEqual([
      'stdin 10:14-10:21',
    ]);
  });

  test("points at the line of a chart's template, wherever the chart lies", async () => {
    const [result] = validRun(
      (await run([...reading(command, '-'), '-o', 'sarif'], CHART, RENDERED)).stdout,
    ).results;
    expect([...result.locations, ...result.relatedLocations].map(placeOf)).toEqual([
      'deploy/chart/templates/pod.yaml 12:7-12:33',
      'stdin 10:14-10:21',
    ]);
  });

  const MIXED = {
    ...CHART,
    'deploy/chart/templates/quoted.yaml': toYaml([badPod('a', '{{ .Release.Name }}')]),
    'deploy/latin1.yaml': Buffer.from('kind: Caf\xe9\n', 'latin1'),
    'deploy/many.yaml': [
      toYaml([badPod('a', 'above')]),
      'a: b: c\n',
      'metadata: {name: x}\n',
      toYaml([badPod('a', 'below')]),
    ].join('---\n'),
    'deploy/z.yaml': [badPod('a', 'last')],
  };

  test('names what it cannot read, with the fix, and judges the rest', async () => {
    const { code, stdout, stderr } = await run([...reading(command, 'deploy'), '-o', 'json'], MIXED);
    const { violations, unreadable } = JSON.parse(stdout);
    expect(code).toBe(2);
    expect(violations.map(({ resource }) => resource.name)).toEqual(['above', 'below', 'last']);
    expect(unreadable.map(({ file, message }) => [file, message])).toEqual([
      ['deploy/chart/templates/pod.yaml', expect.stringContaining('"helm template deploy/chart"')],
      ['deploy/chart/templates/quoted.yaml', expect.stringContaining('is not rendered')],
      ['deploy/latin1.yaml', expect.stringContaining('save the file as UTF-8')],
      ['deploy/many.yaml', expect.stringContaining('check the indentation')],
      ['deploy/many.yaml', expect.stringContaining('has no apiVersion; add one')],
    ]);
    for (const { file, line, column, message } of unreadable)
      expect(stderr).toContain(`${file}:${line}:${column}: ${message}\n`);
  });

  test('judges a bare list of objects of which one is broken', async () => {
    const files = {
      'deploy/fine.yaml': [pod('a', 'p', { spec: containersOf({ app: 'ok/app' }) })],
      'deploy/list.json': JSON.stringify([badPod('a', 'whole'), { ...badPod('a', 'x'), kind: undefined }]),
    };
    const { code, stdout } = await run([...reading(command, 'deploy'), '-o', 'json'], files);
    expect([code, JSON.parse(stdout)]).toMatchObject([
      2,
      {
        violations: [{ resource: { name: 'whole' } }],
        unreadable: [{ message: 'the object has no kind; add one' }],
      },
    ]);
  });

  test('shows what it cannot read in SARIF and in JUnit', async () => {
    const files = {
      ...CHART,
      'deploy/fine.yaml': [pod('a', 'p', { spec: containersOf({ app: 'ok/app' }) })],
    };
    const [sarif, junit] = await Promise.all(
      ['sarif', 'junit'].map((format) => run([...reading(command, 'deploy'), '-o', format], files)),
    );
    const [{ executionSuccessful, toolExecutionNotifications }] = validRun(sarif.stdout).invocations;
    expect(executionSuccessful).toBe(false);
    expect(placeOf(toolExecutionNotifications[0].locations[0])).toContain(
      'deploy/chart/templates/pod.yaml 1:1',
    );
    expect([junit.code, junit.stdout]).toEqual([
      2,
      expect.stringMatching(/<failure message="deploy\/chart\/templates/),
    ]);
  });

  const widget = (metadata, host = 'h') => ({
    apiVersion: 'example.com/v1',
    kind: 'Widget',
    metadata: { namespace: 'a', ...metadata },
    spec: { host },
  });
  async function rulesViolatedBy(objects, kind) {
    const rules = `{name: host, require: [{path: object.spec.host, notEquals: bad}]},
      {name: count, limit: {max: 1}}, {name: key, unique: {keys: [object.spec.host]}}`;
    const files = { 'p.yaml': [gatePolicy('p', `{match: {kinds: [${kind}]}, rules: [${rules}]}`)] };
    const { stdout } = await run([...reading(command, '-'), '-o', 'json'], files, toYaml(objects));
    return [...new Set(JSON.parse(stdout).violations.map(({ rule }) => rule))].sort();
  }

  test('applies every rule that names a kind by its plural, without the CRD', async () => {
    const [one, two] = [widget({ name: 'one' }), widget({ name: 'two' })];
    const inputs = [[one, one], [one, two], [widget({ name: 'one' }, 'bad')]];
    expect(
      await Promise.all(inputs.map((objects) => rulesViolatedBy(objects, 'widgets.example.com'))),
    ).toEqual([[], ['count', 'key'], ['host']]);
  });

  test('counts each of the objects that have only a generateName', async () => {
    const one = widget({ generateName: 'w-' });
    expect(
      await Promise.all([[one], [one, one]].map((objects) => rulesViolatedBy(objects, 'Widget.example.com'))),
    ).toEqual([[], ['count', 'key']]);
  });

  test('shows in JUnit the error that ends it', async () => {
    const { code, stdout } = await run(
      [...reading(command, '-'), '-o', 'junit'],
      { 'p.yaml': [gatePolicy('p', '{rules: []}')] },
      RENDERED,
    );
    expect([code, stdout]).toEqual([
      2,
      expect.stringMatching(/failures="1"[^]*<failure message="p.yaml:\d+/),
    ]);
  });

  test('warns of a misspelt kind, and of an exception that names no policy', async () => {
    const files = {
      'p.yaml': [
        imagesPolicy(),
        gateException('e', '{policies: [{name: imagse}], match: {namespaces: [b]}}'),
      ],
    };
    const input = toYaml([{ ...badPod('a', 'p'), kind: 'Pdo' }]);
    const { code, stderr } = await run([...reading(command, '-'), '--strict'], files, input);
    expect([code, ...stderr.trimEnd().split('\n')]).toEqual([
      1,
      expect.stringMatching(/^p.yaml:.*no policy named "imagse" is loaded/),
      expect.stringMatching(/^<stdin>:.* warning: v1 Pdo is not a known kind/),
    ]);
  });

  test('fails under --strict on a warning about its input', async () => {
    const input = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, name: b}\n';
    const [lax, strict] = await Promise.all(
      [[], ['--strict']].map((args) => run([...reading(command, '-'), '-o', 'junit', ...args], {}, input)),
    );
    expect([lax.code, lax.stdout.includes('<failure')]).toEqual([0, false]);
    expect([strict.code, strict.stdout]).toEqual([
      1,
      expect.stringMatching(/<failure message="[^"]*is already set/),
    ]);
  });
});

test("check names a template as Helm does if the chart isn't there", async () => {
  const [text, json] = await Promise.all(
    ['text', 'json'].map((format) => run(['check', '-', '-o', format], {}, RENDERED)),
  );
  expect(text.stdout).toMatch(
    /^shop\/templates\/pod.yaml:8:14: Deny: Pod default\/web: .* \(rendered at <stdin>:10:14\)\n/,
  );
  expect(JSON.parse(json.stdout).violations).toMatchObject([
    { location: { file: 'shop/templates/pod.yaml' }, renderedAt: { file: '<stdin>', line: 10, column: 14 } },
  ]);
});

test('check goes on past a path that is missing, and prints CSV', async () => {
  const { code, stdout, stderr } = await run(['check', 'gone.yaml', '-', '-o', 'csv'], {}, RENDERED);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/^gone.yaml.*no such file/)]);
  expect(stdout.split('\r\n')[1]).toMatch(/^violation,images,registry,Deny,,v1,Pod,default,web,/);
});

describe('a limit over two namespaces', () => {
  const files = {
    'p.yaml': [
      gatePolicy(
        'p',
        `{match: {kinds: [Pod]}, rules: [{name: each, limit: {per: [namespace], max: 1}}, {name: all, limit: {max: 2}}]}`,
      ),
    ],
    'o.yaml': [pod('a', 'one'), pod('a', 'two'), pod('b', 'three')],
  };
  const json = async (...args) =>
    JSON.parse((await run([...args, '-i', 'o.yaml', '-o', 'json'], files)).stdout);

  test('still counts the others under audit -n', async () => {
    expect(await json('audit', '-n', 'b')).toMatchObject({
      violations: [{ rule: 'all', resource: { name: 'three' } }],
      summary: { objects: 1 },
    });
  });

  test('is shown for one namespace under usage -n', async () => {
    expect((await json('usage', '-n', 'b')).limits).toMatchObject([
      { rule: 'each', groups: [{ group: 'b', total: 1 }] },
    ]);
  });

  test('fails usage only if asked to', async () => {
    const [lax, strict, sarif] = await Promise.all(
      [
        ['-o', 'junit'],
        ['-o', 'junit', '--fail-on', 'deny'],
        ['-o', 'sarif'],
      ].map((args) => run(['usage', '-i', 'o.yaml', ...args], files)),
    );
    expect([lax.code, lax.stdout]).toEqual([0, expect.stringContaining('failures="0"')]);
    expect([strict.code, strict.stdout]).toEqual([1, expect.stringContaining('failures="2"')]);
    expect(validRun(sarif.stdout).results[0].message.text).toBe('a has 2, and the maximum is 1');
  });

  test('a namespace that has nothing gets a warning', async () => {
    expect((await run(['audit', '-i', 'o.yaml', '-n', 'c'], files)).stderr).toContain(
      'namespace c has no object',
    );
  });
});

test('audit warns of an empty inventory', async () => {
  const [lax, strict] = await Promise.all(
    [[], ['--strict']].map((args) => run(['audit', '-i', '-', ...args])),
  );
  expect([lax.code, strict.code, lax.stderr]).toEqual([
    0,
    1,
    'warning: no object was found in the inventory\n',
  ]);
});

test('audit -n takes in the objects that name no namespace', async () => {
  const { violations } = JSON.parse(
    (await run(['audit', '-i', '-', '-n', 'shop', '-o', 'json'], {}, RENDERED)).stdout,
  );
  expect(violations).toMatchObject([{ resource: { namespace: 'shop' } }]);
});

test('JUnit shows the rule that fails test --strict', async () => {
  const cases = [
    {
      name: 'c',
      object: pod('a', 'p', { spec: containersOf({ app: 'ok/app' }) }),
      expect: { allowed: true },
    },
  ];
  const suite = {
    apiVersion: 'tallygate.dev/v1alpha1',
    kind: 'GateTest',
    metadata: { name: 's' },
    policies: ['p.yaml'],
    cases,
  };
  const cwd = directoryWith({ 'p.yaml': [imagesPolicy()], 's.yaml': [suite] });
  const [lax, strict] = await Promise.all(
    [[], ['--strict']].map((args) => runTallygate(['test', '.', '-o', 'junit', ...args], { cwd })),
  );
  expect([lax.code, lax.stdout.includes('<failure')]).toEqual([0, false]);
  expect([strict.code, strict.stdout]).toEqual([
    1,
    expect.stringMatching(/tests="2" failures="1"[^]*no case made images\/registry fire/),
  ]);
});

test.each([
  ['check o.json', 1],
  ['audit -i o.json', 2],
  ['usage -i o.json --fail-on deny', 2],
  ['usage -i o.json', 0],
])('when its reader leaves early, %s exits with %d', async (command, expected) => {
  const cwd = directoryWith({
    'p.yaml': [
      gatePolicy('p', '{match: {kinds: [Pod]}, rules: [{name: r, limit: {per: [namespace], max: 0}}]}'),
    ],
    'o.json': JSON.stringify(Array.from({ length: 300 }, (_, at) => pod(`n${at}`, 'p'))),
  });
  const args = [resolve('dist/cli/main.js'), ...command.split(' '), '-p', 'p.yaml', '-o', 'sarif'];
  const child = spawn(process.execPath, args, { cwd, stdio: ['ignore', 'pipe', 'ignore'] });
  child.stdout.destroy();
  expect(await once(child, 'exit')).toEqual([expected, null]);
});

test.each(['check - -p .', 'audit -i - -p .', 'test .'])(
  '%s keeps the error that ends it from driving a terminal',
  async (command) => {
    const cwd = directoryWith({ 'a\x1b[2J.yaml': 'a: b: c\n' });
    const { code, stderr } = await runTallygate(command.split(' '), { cwd, input: RENDERED });
    expect([code, stderr]).toEqual([2, expect.stringMatching(/^a\\u001b\[2J.yaml:1:/)]);
  },
);
