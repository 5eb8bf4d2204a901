import { resolve } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { toYaml } from '../../src/util/yaml-output.js';
import { runTallygate, useDirectories } from '../support/command.js';
import { configMap, ingress, pod } from '../support/fixtures/objects.js';
import { gatePolicy } from '../support/policies.js';

const directoryWith = useDirectories();
const bundled = (name: string) => ['--policies', resolve(`policies/${name}.yaml`)];
const HOSTS = bundled('unique-ingress-hosts');
const review = (request) => ({ apiVersion: 'admission.k8s.io/v1beta1', kind: 'AdmissionReview', request });

const check = (objects, args: string[], files = {}) =>
  runTallygate(['check', '-', ...args], { input: toYaml(objects), cwd: directoryWith(files) });
const report = async (objects, args: string[], files = {}) =>
  JSON.parse((await check(objects, [...args, '-o', 'json'], files)).stdout);
const verdicts = async (objects, args: string[], files = {}) =>
  (await report(objects, args, files)).results.map(({ allowed }) => allowed);
const only = (spec) => [['-p', 'p.yaml'], { 'p.yaml': [gatePolicy('p', spec)] }] as [string[], object];

const RIVALS = `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec: {rules: [{host: a.example.com}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: b}
spec:
  rules:
    - host: free.example.com
    - host: a.example.com
`;

describe('two Ingresses of one change that collide', () => {
  const run = (...args: string[]) =>
    runTallygate(['check', 'my app.yaml', ...HOSTS, ...args], {
      cwd: directoryWith({ 'my app.yaml': RIVALS }),
    });

  test('are reported at the offending field', async () => {
    expect(await run()).toEqual({
      code: 1,
      stderr: '',
      stdout:
        'my app.yaml:12:13: Deny: Ingress b/web: unique-ingress-hosts/host: "a.example.com" is already taken by Ingress default/web\n' +
        '2 objects: 1 denied, 0 mutated, 1 violation\n',
    });
  });

  test('are reported as JSON', async () => {
    const { summary, violations, objects } = JSON.parse((await run('-o', 'json')).stdout);
    expect(summary).toEqual({ objects: 2, violations: 1 });
    expect(violations).toEqual([
      {
        policy: 'unique-ingress-hosts',
        rule: 'host',
        action: 'Deny',
        message: expect.stringContaining('default/web'),
        field: 'spec.rules[1].host',
        resource: { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', namespace: 'b', name: 'web' },
        location: { file: 'my app.yaml', line: 12, column: 13 },
      },
    ]);
    expect(objects.map(({ metadata }) => metadata.namespace)).toEqual(['default', 'b']);
  });

  test('are reported as SARIF', async () => {
    const [{ results, tool }] = JSON.parse((await run('-o', 'sarif')).stdout).runs;
    expect(tool.driver.rules).toMatchObject([{ id: 'unique-ingress-hosts/host' }]);
    const physicalLocation = {
      artifactLocation: { uri: 'my%20app.yaml' },
      region: { startLine: 12, startColumn: 13 },
    };
    expect(results).toMatchObject([{ ruleIndex: 0, level: 'error', locations: [{ physicalLocation }] }]);
  });

  test('do not collide once --namespace puts them together', async () => {
    expect((await run('--namespace', 'b')).code).toBe(0);
  });
});

describe('the inventory', () => {
  const first = ingress('a', 'web', ['x.example.com']);
  const second = ingress('b', 'web', ['x.example.com']);

  test('loses what is deleted, and does not gain what is denied', async () => {
    const third = ingress('c', 'web', ['x.example.com']);
    const deletion = review({ operation: 'DELETE', oldObject: first });
    expect(await verdicts([first, second, deletion, third], HOSTS)).toEqual([true, false, true, true]);
  });

  test('does not gain a dry run or a write to a subresource', async () => {
    const dryRun = review({ operation: 'CREATE', dryRun: true, object: first });
    const status = review({ operation: 'UPDATE', subResource: 'status', object: first });
    expect(await verdicts([dryRun, status, second], HOSTS)).toEqual([true, true, true]);
  });

  test('gains each object that has only generateName, and a pod as Pending', async () => {
    const worker = { ...pod('a', ''), metadata: { generateName: 'w-' }, status: { phase: 'Running' } };
    const allowed = await verdicts(Array(11).fill(worker), bundled('pod-maximums'));
    expect(allowed).toEqual([...Array(10).fill(true), false]);
  });

  test('may hold the very object that is checked', async () => {
    const args = [...HOSTS, '--inventory', 'i.yaml'];
    expect(await verdicts([first, second], args, { 'i.yaml': [first] })).toEqual([true, false]);
  });

  test('teaches custom kinds, in UTF-16 too', async () => {
    const crd = {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'widgets.example.com' },
      spec: {
        group: 'example.com',
        scope: 'Namespaced',
        names: { kind: 'Widget' },
        versions: [{ name: 'v1' }],
      },
    };
    const widget = (name) => ({ apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name } });
    const [args, files] = only(
      '{match: {kinds: [Widget]}, rules: [{name: r, limit: {per: [namespace], max: 1}}]}',
    );
    const inventory = Buffer.from(`\ufeff${toYaml([crd])}`, 'utf16le').swap16();
    const allowed = await verdicts([widget('a'), widget('b')], [...args, '-i', 'i.yaml'], {
      ...files,
      'i.yaml': inventory,
    });
    expect(allowed).toEqual([true, false]);
  });
});

describe('mutation', () => {
  test('is shown as a diff', async () => {
    const annotated = pod('a', 'web', { annotations: { 'example.com/ndots': '2' } });
    const { code, stdout } = await check([annotated], bundled('ndots'));
    expect(code).toBe(0);
    expect(stdout).toContain('+  dnsConfig:\n+    options:\n+      - name: ndots\n+        value: "2"\n');
  });

  test('comes before validation', async () => {
    const policy = only(`{match: {kinds: [ConfigMap]}, rules: [
      {name: needs, require: [{path: object.data.team, exists: true}]},
      {name: sets, mutate: {defaults: {data: {team: shop}}}}]}`);
    expect(await report([configMap('a', 'c')], ...policy)).toMatchObject({
      violations: [],
      objects: [{ data: { team: 'shop' } }],
    });
  });

  test('is reported if it does not settle', async () => {
    const policy = only(
      `{match: {kinds: [ConfigMap]}, rules: [{name: r, mutate: {merge: {data: {a: "x{{ object.data.a }}"}}}}]}`,
    );
    const { stdout } = await check([configMap('a', 'c', { data: { a: '-' } })], ...policy);
    expect(stdout).toMatch(/Unsettled: ConfigMap a\/c[^]*- {2}a: x-\n\+ {2}a: xx-/);
  });
});

test('--explain accounts for every rule', async () => {
  const fails = 'require: [{path: object.metadata.name, equals: other}]';
  const policy = only(`{match: {kinds: [Pod]}, rules: [
    {name: seen, ${fails}},
    {name: total, limit: {per: [namespace], max: 3}},
    {name: elsewhere, match: {namespaces: [b]}, ${fails}},
    {name: kind, match: {kinds: [Service]}, ${fails}},
    {name: operation, match: {operations: [DELETE]}, ${fails}},
    {name: exec, match: {subresources: [exec]}, require: [{path: object.stdin, exists: false}]},
    {name: later, runAt: [Background], ${fails}}]}`);
  const { stdout } = await check([pod('a', 'web')], [...policy[0], '--explain'], policy[1]);
  expect(stdout.split('\n').filter((line) => line.startsWith('  '))).toEqual([
    '  p/seen: violated: object.metadata.name is "web"',
    '  p/total: passed: a has 0, this adds 1, the maximum is 3',
    '  p/elsewhere: not matched: match.namespaces leaves it out: it wants b, and the namespace is "a"',
    '  p/kind: not matched: it is for Service, not Pod',
    '  p/operation: not matched: it is for DELETE, not CREATE',
    '  p/exec: not matched: it is for /exec, not the object itself',
    '  p/later: skipped: runAt leaves out Admission',
  ]);
});

test('an exempt namespace gets a warning, and is passed over only if it is named', async () => {
  const [args, files] = only(
    '{match: {kinds: [Pod], namespaces: [kube-system]}, rules: [{name: r, limit: {max: 0}}]}',
  );
  const objects = [pod('kube-system', 'dns')];
  expect(await check(objects, args, files)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('warning: spec.match.namespaces[0]: kube-system is exempt'),
  });
  expect(await verdicts(objects, [...args, '--exempt-namespaces', 'kube-*'], files)).toEqual([true]);
});

test('two documents without a kind are each told so', async () => {
  const kindless = { apiVersion: 'tallygate.dev/v1alpha1', metadata: { name: 'p' } };
  const { stderr } = await check([pod('a', 'web')], ['-p', 'p.yaml'], { 'p.yaml': [kindless, kindless] });
  expect(stderr.match(/the document has no kind; use one of: GatePolicy, GateException/g)).toHaveLength(2);
});

test.each([
  ['failurePolicy: Fail', 1, "can't be decided: "],
  ['failurePolicy: Ignore', 0, "can't be decided, and is ignored: "],
])('a rule that breaks under %s exits with %i', async (setting, code, text) => {
  const policy = only(
    `{${setting}, match: {kinds: [ConfigMap]}, rules: [{name: r, require: [{cel: object.data.x == 'y'}]}]}`,
  );
  expect(await check([configMap('a', 'c')], ...policy)).toMatchObject({
    code,
    stdout: expect.stringContaining(text),
  });
});

test('a warning admits, and its text can not drive the terminal', async () => {
  const policy = only(`{action: Warn, match: {kinds: [ConfigMap]}, rules: [
    {name: r, message: "{{ object.data.a }}", require: [{path: object.data.a, exists: false}]}]}`);
  const { code, stdout } = await check([configMap('a', 'c', { data: { a: '\u001b[2J\nfine' } })], ...policy);
  expect([code, stdout]).toEqual([
    0,
    expect.stringContaining('Warn: ConfigMap a/c: p/r: \\u001b[2J\\nfine\n'),
  ]);
});

test('--as says who asks', async () => {
  const [args, files] = only(
    `{match: {kinds: [Pod], excludeUsers: [root]}, rules: [{name: r, limit: {max: 0}}]}`,
  );
  expect((await check([pod('a', 'p')], args, files)).code).toBe(1);
  expect((await check([pod('a', 'p')], [...args, '--as', 'root'], files)).code).toBe(0);
});

test('an unknown kind, and an object without a name, get a warning', async () => {
  const { stderr } = await check([{ ...ingress('a', 'web', []), apiVersion: 'v1' }, pod('a', '')], HOSTS);
  expect(stderr).toContain('the Pod has no metadata.name');
  expect(stderr).toContain('did you mean networking.k8s.io/v1 Ingress?');
});

test("a directory's bystanders are passed over", async () => {
  const cwd = directoryWith({
    'app.yaml': RIVALS,
    'values.yaml': 'replicas: 1',
    'Chart.yaml': 'apiVersion: v2\nname: a',
  });
  expect((await runTallygate(['check', '.', ...HOSTS], { cwd })).stdout).toContain('2 objects');
});

test.each([
  ['no object', [], HOSTS, 'no object to check was found in standard input'],
  ['no --policies', [pod('a', 'p')], [], 'give --policies or --kubeconfig'],
  ['no policy in a directory', [pod('a', 'p')], ['-p', '.'], 'no GatePolicy was found in .'],
  ['a missing inventory', [pod('a', 'p')], [...HOSTS, '-i', 'gone.yaml'], 'gone.yaml: no such file'],
  ['standard input twice', [pod('a', 'p')], ['-p', '-'], 'standard input can be read only once'],
  ['an object without a kind', [{ apiVersion: 'v1' }], HOSTS, '<stdin>:1:1: the object has no kind'],
  [
    'a review without an operation',
    [review({ object: pod('a', 'p') })],
    HOSTS,
    '<stdin>:1:1: request.operation',
  ],
  [
    'a misspelt review',
    [{ ...review({}), kind: 'admissionReview' }],
    HOSTS,
    '2:7: kind is "admissionReview"',
  ],
  [
    'a Scale of nothing',
    [{ apiVersion: 'autoscaling/v1', kind: 'Scale' }],
    bundled('room-to-drain'),
    'does not say what it scales',
  ],
])('%s is bad input', async (_, objects, args, message) => {
  expect(await check(objects, args)).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
});
