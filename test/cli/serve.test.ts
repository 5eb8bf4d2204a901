import { execFile, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import jsonPatch from 'fast-json-patch';
import { projectPath } from '../support/chart.js';
import { eventually } from '../support/eventually.js';
import { reviewOf, serveFiles } from '../support/file-mode.js';
import { configMap, pod } from '../support/fixtures/objects.js';
import { gatePolicy } from '../support/policies.js';
import { spawnReplica } from '../support/replica.js';

const maximum = (max) =>
  gatePolicy('pods', {
    match: { kinds: ['Pod'] },
    rules: [{ name: 'pending', limit: { podStates: ['Pending'], per: ['namespace'], max } }],
  });

const settings = gatePolicy(
  'settings',
  `
match: { kinds: [ConfigMap] }
rules:
  - { name: warned, action: Warn, message: "no {{ value }}", require: [{ path: object.data.warn, exists: false }] }
  - { name: audited, action: Audit, require: [{ path: object.data.audit, exists: false }] }
  - { name: broken, require: [{ cel: "int(object.data.?count.orValue('0')) < 5" }] }
  - name: labelled
    when: [{ path: object.data.team, exists: true }]
    mutate: { merge: { metadata: { labels: { team: "{{ object.data.team }}" } } } }
  - name: unpatchable
    when: [{ path: object.data.remove, exists: true }]
    mutate: { patch: [{ op: remove, path: /data/absent }] }
`,
);
const data = (values) => configMap('a', 'c', { data: values });

describe('answers', () => {
  let server;
  beforeAll(async () => {
    server = await serveFiles([maximum(2), settings], [pod('full', 'one'), pod('full', 'two')]);
  });
  afterAll(() => server?.close());

  test('an admission echoes the uid and adds nothing', async () => {
    const { text } = await server.post('/validate?timeout=5s', JSON.stringify(reviewOf(pod('empty', 'p'))));
    expect(JSON.parse(text)).toEqual({
      apiVersion: 'admission.k8s.io/v1',
      kind: 'AdmissionReview',
      response: { uid: 'a-uid', allowed: true },
    });
  });

  test('a denial is a 403 that names the rule, and is logged and counted', async () => {
    const { status } = await server.review(pod('full', 'three'), { userInfo: { username: 'deployer' } });
    expect(status).toEqual({
      code: 403,
      reason: 'Forbidden',
      message:
        'pods/pending: namespace full has 2 Pending pods, and the maximum is 2; wait until some of them have started, or delete some',
    });
    await eventually(() =>
      expect(server.logs()).toContainEqual(
        expect.objectContaining({ msg: 'denied', name: 'three', user: 'deployer', rules: ['pods/pending'] }),
      ),
    );
    expect(
      await server.metric('tallygate_admission_requests_total', { kind: 'Pod', decision: 'denied' }),
    ).toBe(1);
    expect(
      await server.metric('tallygate_violations_total', { policy: 'pods', rule: 'pending', action: 'Deny' }),
    ).toBe(1);
  });

  test('file mode takes no holds', async () => {
    for (const name of ['p', 'q', 'r']) expect((await server.review(pod('empty', name))).allowed).toBe(true);
  });

  test('a warning stays on one line, or the API server would drop it', async () => {
    expect(await server.review(data({ warn: 'a\nb' }))).toMatchObject({
      allowed: true,
      warnings: ['settings/warned: no a\\nb'],
    });
  });

  test('Audit admits in silence, with an annotation', async () => {
    expect(await server.review(data({ audit: 'x' }))).toEqual({
      uid: 'a-uid',
      allowed: true,
      auditAnnotations: { violations: 'settings/audited: data.audit is "x", but must be left out' },
    });
  });

  test('an evaluation error is a 500 that names the rule', async () => {
    const { status } = await server.review(data({ count: 'many' }));
    expect(status).toMatchObject({
      code: 500,
      message: expect.stringContaining("settings/broken: can't be decided"),
    });
    expect(await server.metric('tallygate_rule_errors_total', { rule: 'broken', reason: 'evaluation' })).toBe(
      1,
    );
  });

  test('a mutation is a JSON Patch, in which text from the object stays text', async () => {
    const object = data({ team: '{{ request.uid }}' });
    const { patch, patchType } = await server.review(object, {}, '/mutate');
    expect(patchType).toBe('JSONPatch');
    const { newDocument } = jsonPatch.applyPatch(
      object,
      JSON.parse(Buffer.from(patch, 'base64').toString()),
      true,
      false,
    );
    expect(newDocument.metadata.labels).toEqual({ team: '{{ request.uid }}' });
  });

  test('no change has neither patch nor patchType', async () => {
    expect(await server.review(data({}), {}, '/mutate')).toEqual({ uid: 'a-uid', allowed: true });
  });

  test("a patch that can't apply is an error, not a patch", async () => {
    const response = await server.review(data({ team: 'a', remove: 'x' }), {}, '/mutate');
    expect(response).toMatchObject({ allowed: false, status: { code: 500 } });
    expect(response).not.toHaveProperty('patch');
  });

  test('a made-up kind gets no series of its own', async () => {
    await server.review({ apiVersion: 'x/v1', kind: 'MadeUp', metadata: { name: 'x' } });
    expect((await server.get('/metrics')).text).not.toContain('MadeUp');
    expect(
      await server.metric('tallygate_admission_requests_total', { kind: 'other', decision: 'allowed' }),
    ).toBe(1);
  });

  test('gauges and /configz show what is loaded', async () => {
    expect(await server.metric('tallygate_index_objects', { kind: 'Pod' })).toBe(2);
    expect(await server.metric('tallygate_limit_usage', { rule: 'pending', group: 'full' })).toBe(2);
    expect(await server.metric('tallygate_limit_max', { rule: 'pending', group: 'full' })).toBe(2);
    expect(await server.configz()).toMatchObject({
      mode: 'file',
      ready: true,
      policies: [{ name: 'pods', enforced: true }, { name: 'settings' }],
      watches: [{ name: 'Pod', objects: 2, synced: true }],
    });
  });
});

describe('a running server', () => {
  let server;
  afterEach(() => server?.close());
  const admits = async () => (await server.review(pod('a', 'new'))).allowed;

  test('follows its files, and keeps the last good version of a broken one', async () => {
    server = await serveFiles([maximum(1)], [pod('a', 'one')]);
    expect(await admits()).toBe(false);
    server.write('policies/all.jsonl', [maximum(2)]);
    await eventually(admits);
    server.write('inventory.jsonl', [pod('a', 'one'), pod('a', 'two')]);
    await eventually(async () => !(await admits()));

    server.write('policies/all.jsonl', [maximum('lots')]);
    await eventually(() =>
      expect(server.logs().at(-1)).toMatchObject({
        level: 'error',
        error: expect.stringMatching(/all\.jsonl:1:\d+: error: .*max/),
      }),
    );
    expect(await admits()).toBe(false);
    expect(await server.isReady()).toBe(true);
    expect(await server.metric('tallygate_policy_enforced', { policy: 'pods' })).toBe(0);
  });

  test("follows a ConfigMap's symlink swap", async () => {
    server = await serveFiles([]);
    const publish = (version, max) => {
      mkdirSync(server.path(`policies/${version}`));
      server.write(`policies/${version}/limit.json`, [maximum(max)]);
      symlinkSync(version, server.path('policies/..data_tmp'));
      renameSync(server.path('policies/..data_tmp'), server.path('policies/..data'));
    };
    publish('..1', 0);
    symlinkSync('..data/limit.json', server.path('policies/limit.json'));
    await eventually(async () => !(await admits()));
    publish('..2', 1);
    await eventually(admits);
  });

  test('drains on SIGTERM: unready, then answers what is under way, then exits with 0', async () => {
    server = await serveFiles([maximum(1)]);
    const { call, reply } = server.open('/validate', { headers: { expect: '100-continue' } });
    await new Promise((resolve) => call.once('continue', resolve));
    server.signal('SIGTERM');
    await eventually(async () => (await server.get('/readyz')).text === 'it is draining\n');
    call.end(JSON.stringify(reviewOf(pod('a', 'p'))));
    expect(await reply).toMatchObject({ status: 200, headers: { connection: 'close' } });
    expect(await server.exited).toEqual({ code: 0, signal: null });
  });

  test('takes its flags from the environment too', async () => {
    server = await serveFiles([maximum(1)], [], { env: { TALLYGATE_REPLICA_NAME: 'from-env' } });
    expect((await server.configz()).replica).toBe('from-env');
  });
});

describe('starting', () => {
  const directory = mkdtempSync(join(tmpdir(), 'tallygate-start-'));
  afterAll(() => rmSync(directory, { recursive: true }));
  writeFileSync(join(directory, 'good.json'), JSON.stringify(maximum(1)));
  writeFileSync(
    join(directory, 'bad.yaml'),
    'apiVersion: tallygate.dev/v1alpha1\nkind: GatePolicy\nmetadata: {name: p}\nspec:\n  match: {kinds: [Pod]}\n  rules:\n    - {name: r, limit: {max: 1, podState: [Pending]}}\n',
  );

  test.each([
    [
      'a policy error',
      ['--policies=bad.yaml'],
      'bad.yaml:7:33: error: spec.rules[0].limit.podState: unknown field "podState"; did you mean "podStates"?',
    ],
    ['a missing file', ['--policies=absent.yaml'], 'absent.yaml'],
    ['no policies', [], 'give --policies, or --kubeconfig'],
    ['an inventory beside a cluster', ['--kubeconfig=k', '--inventory=i'], '--inventory is for file mode'],
    ['a URL that is not https', ['--url=http://localhost'], 'Write an https URL'],
    ['a client CA that is none', ['--policies=good.json', '--client-ca=good.json'], 'not a PEM certificate'],
  ])('%s exits with 2', (_, args, message) => {
    const command = [projectPath('dist/cli/main.js'), 'serve', '--port=0', '--metrics-port=0', ...args];
    const { status, stderr } = spawnSync(process.execPath, command, { cwd: directory, encoding: 'utf8' });
    expect(stderr).toContain(message);
    expect(status).toBe(2);
  });

  test("the kubelet's variable for the Service is not taken for --port", () => {
    const env = { ...process.env, TALLYGATE_PORT: 'tcp://127.0.0.1:443' };
    const { stderr } = spawnSync(process.execPath, [projectPath('dist/cli/main.js'), 'serve'], { env });
    expect(String(stderr)).toContain('nothing to serve');
  });

  test('npm start prints a curl that gets a denial', async () => {
    const args = ['--port=0', '--metrics-port=0', `--cert-dir=${join(directory, 'certs')}`];
    const start = await spawnReplica('start', args, {
      command: [process.execPath, projectPath('scripts/start.js')],
    });
    try {
      const { msg: curl } = await eventually(
        () => start.logs().find(({ msg }) => msg.includes('curl ')) ?? false,
      );
      const { stdout } = await promisify(execFile)('sh', ['-c', `${curl} --noproxy '*'`], {
        cwd: projectPath(''),
      });
      expect(JSON.parse(stdout).response).toMatchObject({
        allowed: false,
        status: { code: 403, message: expect.stringContaining('pod-maximums/pending') },
      });
    } finally {
      expect(await start.stop()).toEqual({ code: 0, signal: null });
    }
  });
});
