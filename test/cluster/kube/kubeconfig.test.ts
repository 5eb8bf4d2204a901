import { execFile } from 'node:child_process';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';

import { delimiter, join, resolve } from 'node:path';
import * as tls from 'node:tls';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { parse, stringify } from 'yaml';
import { ApiClient } from '../../../src/kube/client/api-client.js';
import { inClusterAccess } from '../../../src/kube/connect.js';
import { kubeconfigAccess } from '../../../src/kube/auth/access.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { useDirectories } from '../../support/command.js';
import { companyCa } from '../../support/network/company-ca.js';
import { eventually } from '../../support/eventually.js';
import { installCrds } from '../../support/installation.js';
import { EXEC_V1, kubeconfigOf, shellPlugin } from '../../support/network/kubeconfigs.js';
import { configMap } from '../../support/fixtures/objects.js';
import { startOidcIssuer } from '../../support/network/oidc-issuer.js';
import { gatePolicy } from '../../support/policies.js';
import {
  BEHIND_PROXY,
  listening,
  plainEnvironment,
  startHttpProxy,
  startSocksProxy,
} from '../../support/network/proxies.js';
import { spawnReplica } from '../../support/replica.js';

const REVIEWS = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
const MAIN = resolve('dist/cli/main.js');
const policy = gatePolicy('few', {
  match: { kinds: ['ConfigMap'] },
  rules: [{ name: 'few', limit: { max: 99 } }],
});

const run = (program, args, env = {}, input = '') =>
  new Promise((done) => {
    const options = { env: { ...plainEnvironment(), ...env } };
    const child = execFile(program, args, options, (error, stdout, stderr) =>
      done({ code: error?.code ?? 0, stdout, stderr }),
    );
    child.stdin.on('error', () => undefined).end(input);
  });

describeCluster('a kubeconfig, beside kubectl', () => {
  const directoryWith = useDirectories();
  const company = companyCa(['127.0.0.1', '::1', BEHIND_PROXY]);
  const common = directoryWith({
    'tls.crt': company.server.cert,
    'tls.key': company.server.key,
    'root.crt': company.root,
    'policy.yaml': [policy],
    'map.yaml': [configMap('default', 'map')],
  });
  const plane = useControlPlane({
    // Only for callers that ask for this name; the others get the control plane's own certificate.
    apiServerArgs: [`--tls-sni-cert-key=${common}/tls.crt,${common}/tls.key:${BEHIND_PROXY}`],
  });
  const running = [];
  const started = async (starting) => running[running.push(await starting) - 1];
  afterAll(() => running.forEach((server) => server.stop()));

  let direct, admin, port, certified;
  beforeAll(async () => {
    await installCrds(plane);
    direct = { server: plane.server, 'certificate-authority-data': btoa(plane.ca) };
    admin = { token: plane.token };
    port = new URL(plane.server).port;
    certified = JSON.parse(readFileSync(plane.user('certified').kubeconfig, 'utf8')).users[0].user;
  });

  const written = (config, others = {}) =>
    join(directoryWith({ config: stringify(config), ...others }), 'config');
  const tallygate = (args, env?) => run(process.execPath, [MAIN, ...args], env);
  const audit = (kubeconfig) => ['audit', '--kubeconfig', kubeconfig, '--policies', `${common}/policy.yaml`];

  async function whoAmI(access) {
    const client = new ApiClient(access);
    return client.request('POST', REVIEWS, { body: {} }).then(
      ({ status }) => (client.close(), status.userInfo),
      (error) => (client.close(), Promise.reject(error)),
    );
  }
  const ours = async (kubeconfig, { context, env } = {}) =>
    whoAmI(await kubeconfigAccess({ kubeconfig, context }, { ...plainEnvironment(), ...env }));

  async function kubectls(kubeconfig, { context, env } = {}) {
    const flags = [`--cache-dir=${common}/cache`, ...(context ? [`--context=${context}`] : [])];
    const args = [...flags, 'auth', 'whoami', '-o=json'];
    const { code, stdout, stderr } = await run(plane.tools.kubectl, args, { ...env, KUBECONFIG: kubeconfig });
    if (code !== 0) throw new Error(stderr);
    return JSON.parse(stdout).status.userInfo;
  }

  /** Who the API server takes both programs for. */
  async function agreed(kubeconfig, options?) {
    const user = await ours(kubeconfig, options);
    expect(user).toEqual(await kubectls(kubeconfig, options));
    return user;
  }

  async function expectBothToFail(kubeconfig, message, options?) {
    await expect(ours(kubeconfig, options)).rejects.toThrow(message);
    await expect(kubectls(kubeconfig, options)).rejects.toThrow();
  }

  describe('gives the same user for', () => {
    const failing = shellPlugin({}, 'exit 1');
    const pem = (field) => atob(certified[field]);
    test.each([
      ['a token beside a plugin', () => ({ ...admin, exec: failing }), 'admin'],
      ['a certificate beside a plugin', () => ({ ...certified, exec: failing }), 'certified'],
      ['a token file beside a token', () => ({ token: 'old', tokenFile: 'token' }), 'admin'],
      ['a missing token file beside a token', () => ({ ...admin, tokenFile: 'gone' }), 'admin'],
      ['a certificate in files', () => ({ 'client-certificate': 'crt', 'client-key': './key' }), 'certified'],
      [
        'fields left empty',
        () => ({ ...admin, exec: null, as: '', 'as-groups': null, 'client-key': '' }),
        'admin',
      ],
      ["a plugin's token", () => ({ exec: shellPlugin(admin) }), 'admin'],
      [
        "a plugin's certificate",
        () => ({
          exec: shellPlugin({
            clientCertificateData: pem('client-certificate-data'),
            clientKeyData: pem('client-key-data'),
          }),
        }),
        'certified',
      ],
    ])('%s', async (_, user, username) => {
      const files = {
        token: `${plane.token}\n`,
        crt: pem('client-certificate-data'),
        key: pem('client-key-data'),
      };
      expect(await agreed(written(kubeconfigOf(direct, user()), files))).toMatchObject({ username });
    });

    test('every field of impersonation', async () => {
      const extra = { 'example.com/scopes (100%)': ['view', 'é'] };
      const user = {
        ...admin,
        as: 'Zoë 語',
        'as-uid': '42',
        'as-groups': ['a,b', 'c'],
        'as-user-extra': extra,
      };
      expect(await agreed(written(kubeconfigOf(direct, user)))).toEqual({
        username: 'Zoë 語',
        uid: '42',
        groups: ['a,b', 'c', 'system:authenticated'],
        extra,
      });
      await expectBothToFail(written(kubeconfigOf(direct, { ...admin, 'as-groups': ['c'] })), 'needs "as"');
    });

    test.each([
      ['UTF-16, as PowerShell writes', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le')],
      ['CRLF and a byte-order mark', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
      ['a second document', (text) => `${text}---\ncurrent-context: other\n`],
      ['a key given twice', (text) => `current-context: other\n${text}`],
      ['JSON with tabs', (text) => JSON.stringify(parse(text), null, '\t')],
      [
        'a flag that says no',
        (text) => text.replace('server:', 'insecure-skip-tls-verify: no\n      server:'),
      ],
    ])('a file with %s', async (_, rewrite) => {
      const config = rewrite(stringify(kubeconfigOf(direct, admin)));
      expect(await agreed(written({}, { config }))).toMatchObject({ username: 'admin' });
    });

    test('a context among broken ones', async () => {
      const config = kubeconfigOf(direct, admin, { 'current-context': 'dangling' });
      config.clusters.push({ name: 'serverless', cluster: { 'certificate-authority': 'gone' } });
      config.users.push({ name: 'keyless', user: { 'client-certificate': 'gone', exec: {} } });
      config.contexts.push(
        { name: 'dangling', context: { cluster: 'gone' } },
        { name: 'empty', context: {} },
      );
      expect(await agreed(written(config), { context: 'x' })).toMatchObject({ username: 'admin' });
      await expectBothToFail(written(config), 'the context "y" is not among', { context: 'y' });
    });

    test('a list of files, where the first to name a thing wins and paths start at their own file', async () => {
      const { clusters, users, contexts } = kubeconfigOf(
        { server: plane.server, 'certificate-authority': 'ca.crt' },
        { exec: { ...shellPlugin({}), command: './bin/plugin', args: null, env: null } },
      );
      const answer = JSON.stringify({ apiVersion: EXEC_V1, kind: 'ExecCredential', status: admin });
      const withUser = written({ users }, { 'bin/plugin': `#!/bin/sh\necho '${answer}'` });
      chmodSync(join(withUser, '../bin/plugin'), 0o700);
      const list = [
        written({ 'current-context': '', contexts }),
        join(common, 'missing'),
        '',
        written({}, { config: '' }),
        withUser,
        written({ clusters, 'current-context': 'x' }, { 'ca.crt': plane.ca }),
        written(
          kubeconfigOf({ server: 'https://127.0.0.1:1' }, { as: 'other' }, { 'current-context': 'other' }),
        ),
      ];
      expect(await agreed(list.join(delimiter))).toMatchObject({ username: 'admin' });
    });
  });

  describe('trusts', () => {
    const named = (more) =>
      kubeconfigOf({ server: plane.server, 'tls-server-name': BEHIND_PROXY, ...more }, admin);

    test.each(['root', 'intermediate'])('a CA file with only the %s', async (part) => {
      const config = named({ 'certificate-authority-data': btoa(company[part]) });
      expect(await agreed(written(config))).toMatchObject({ username: 'admin' });
    });

    test('no other CA, and no other name or address', async () => {
      await expectBothToFail(written(named({ 'certificate-authority-data': btoa(plane.ca) })), 'certificate');
      for (const name of ['other.invalid', '::2'])
        await expectBothToFail(written(kubeconfigOf({ ...direct, 'tls-server-name': name }, admin)), name);
    });

    test("the machine's authorities, if it names none", async () => {
      const kubeconfig = written(named({}));
      const env = { SSL_CERT_FILE: `${common}/root.crt`, SSL_CERT_DIR: directoryWith({}) };
      expect(await kubectls(kubeconfig, { env })).toMatchObject({ username: 'admin' });
      expect(await tallygate(audit(kubeconfig), env)).toMatchObject({ code: 0, stderr: '' });
      await expectBothToFail(kubeconfig, 'certificate');
    });

    test('an intermediate and an IPv6 address, from a pod too', async () => {
      const front = tls.createServer(company.server, (socket) => {
        const onward = tls.connect({ host: '127.0.0.1', port, ca: plane.ca });
        socket
          .pipe(onward)
          .pipe(socket)
          .on('error', () => undefined)
          .on('close', () => onward.destroy());
      });
      const server = await started(listening(front, '::1'));
      const cluster = {
        server: `https://[::1]:${server.port}`,
        'certificate-authority-data': btoa(company.intermediate),
      };
      expect(await agreed(written(kubeconfigOf(cluster, admin)))).toMatchObject({ username: 'admin' });
      const env = { KUBERNETES_SERVICE_HOST: '::1', KUBERNETES_SERVICE_PORT: String(server.port) };
      const mounted = directoryWith({ token: plane.token, 'ca.crt': company.intermediate });
      expect(await whoAmI(inClusterAccess(env, mounted))).toMatchObject({ username: 'admin' });
    });
  });

  describe('goes through', () => {
    const behind = (more = {}) => {
      const cluster = {
        server: `https://${BEHIND_PROXY}:${port}`,
        'certificate-authority-data': btoa(company.intermediate),
      };
      return written(kubeconfigOf({ ...cluster, ...more }, certified));
    };

    test.each([
      ['HTTPS_PROXY', (address) => [{}, { HTTPS_PROXY: `http://${address}`, NO_PROXY: 'luster.invalid' }]],
      ['https_proxy, with no scheme', (address) => [{}, { https_proxy: address }]],
      [
        'proxy-url, whatever the variables say',
        (address) => [{ 'proxy-url': `http://${address}` }, { HTTPS_PROXY: '127.0.0.1:1', NO_PROXY: '*' }],
      ],
    ])('%s', async (_, settings) => {
      const proxy = await started(startHttpProxy({ login: 'me:p@ss' }));
      const [cluster, env] = settings(`me:p%40ss@127.0.0.1:${proxy.port}`);
      expect(await agreed(behind(cluster), { env })).toMatchObject({ username: 'certified' });
      expect(new Set(proxy.asked)).toEqual(new Set([`CONNECT ${BEHIND_PROXY}:${port}`]));
    });

    test('a SOCKS proxy, which resolves the name', async () => {
      const proxy = await started(startSocksProxy('me:secret'));
      const kubeconfig = behind({ 'proxy-url': `socks5://me:secret@127.0.0.1:${proxy.port}` });
      expect(await agreed(kubeconfig)).toMatchObject({ username: 'certified' });
      expect(new Set(proxy.asked)).toEqual(new Set([`SOCKS ${BEHIND_PROXY}:${port}`]));
    });

    test("a proxy that speaks TLS, with a certificate from the cluster's CA", async () => {
      const proxy = await started(startHttpProxy({ tls: company.server }));
      const kubeconfig = behind({ 'proxy-url': `https://127.0.0.1:${proxy.port}` });
      expect(await agreed(kubeconfig)).toMatchObject({ username: 'certified' });
    });

    test('a proxy from a pod', async () => {
      const proxy = await started(startHttpProxy());
      const env = {
        KUBERNETES_SERVICE_HOST: BEHIND_PROXY,
        KUBERNETES_SERVICE_PORT: port,
        HTTPS_PROXY: `127.0.0.1:${proxy.port}`,
      };
      const mounted = directoryWith({ token: plane.token, 'ca.crt': company.intermediate });
      expect(await whoAmI(inClusterAccess(env, mounted))).toMatchObject({ username: 'admin' });
    });

    test('no proxy that refuses, and names it without its password', async () => {
      const proxy = await started(startHttpProxy({ login: 'me:right' }));
      await expectBothToFail(
        behind({ 'proxy-url': `http://me:wrong@127.0.0.1:${proxy.port}` }),
        `through the proxy http://127.0.0.1:${proxy.port}: the proxy answered 407`,
      );
    });

    test('plain HTTP, as to `kubectl proxy`, with impersonation and no credentials', async () => {
      const sent = new Set();
      const front = http.createServer((request, response) => {
        sent.add(request.headers.authorization);
        const headers = { ...request.headers, host: '127.0.0.1', authorization: `Bearer ${plane.token}` };
        const onward = https.request(plane.server + request.url, {
          method: request.method,
          headers,
          ca: plane.ca,
        });
        request
          .pipe(onward)
          .on('response', (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)));
      });
      const server = await started(listening(front));
      const proxy = await started(startHttpProxy());
      const env = { HTTP_PROXY: `127.0.0.1:${proxy.port}` };
      const address = `127.0.0.1:${server.port}`;
      for (const url of [`http://${address}`, address, `http://${BEHIND_PROXY}:${server.port}`]) {
        const kubeconfig = written(kubeconfigOf({ server: url }, { token: 'secret', as: 'guest' }));
        expect(await agreed(kubeconfig, { env })).toMatchObject({ username: 'guest' });
      }
      const userless = written(kubeconfigOf({ server: address }, {}, { users: null }));
      expect(await agreed(userless)).toMatchObject({ username: 'admin' });
      expect([...sent]).toEqual([undefined]);
      expect(proxy.asked).toContain(`POST http://${BEHIND_PROXY}:${server.port}${REVIEWS}`);
      expect(proxy.asked.filter((line) => !line.includes(BEHIND_PROXY))).toEqual([]);
    });
  });

  describe('has a plugin', () => {
    test.each([true, false])(
      'told what kubectl tells it, with provideClusterInfo %s',
      async (provideClusterInfo) => {
        const log = join(directoryWith({}), 'log');
        const exec = shellPlugin(
          admin,
          'echo "[$KUBERNETES_EXEC_INFO, \\"$OWN$INHERITED\\"]" | paste -s - >> "$LOG"',
          {
            provideClusterInfo,
            env: [
              { name: 'LOG', value: log },
              { name: 'OWN', value: 'a' },
            ],
          },
        );
        const extensions = [
          { name: 'client.authentication.k8s.io/exec', extension: { audience: 7, strict: true } },
        ];
        const cluster = {
          server: plane.server,
          'certificate-authority': 'ca',
          'disable-compression': true,
          extensions,
        };
        await agreed(written(kubeconfigOf(cluster, { exec }), { ca: plane.ca }), {
          env: { OWN: 'x', INHERITED: 'b' },
        });
        const [first, ...others] = readFileSync(log, 'utf8')
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line));
        expect(others).toEqual([first]);
        expect([first[0].spec.cluster?.server, first[1]]).toEqual([
          provideClusterInfo ? plane.server : undefined,
          'ab',
        ]);
      },
    );

    test('whose messages and installHint are shown', async () => {
      const withPlugin = (exec) => tallygate(audit(written(kubeconfigOf(direct, { exec }))));
      expect(await withPlugin(shellPlugin(admin, 'echo Open the browser >&2'))).toMatchObject({
        code: 0,
        stderr: 'Open the browser\n',
      });
      const absent = shellPlugin({}, '', {
        command: 'no-such-plugin',
        installHint: 'Run:\n  get \x1b[31mit',
      });
      expect(await withPlugin(absent)).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('no-such-plugin is not installed\n\nRun:\n  get \\u001b[31mit'),
      });
    });

    // util-linux's `script` gives a command a terminal.
    (process.platform === 'linux' ? test : test.skip).each([
      ['IfAvailable', 'true typed'],
      ['Always', 'true typed'],
      ['Never', 'false '],
    ])('that reads a terminal as interactiveMode %s says', async (interactiveMode, heard) => {
      const script = 'read -r code; echo "heard ${KUBERNETES_EXEC_INFO##*:} $code." | tr -d "}\\n" >&2';
      const kubeconfig = written(
        kubeconfigOf(direct, { exec: shellPlugin(admin, script, { interactiveMode }) }),
      );
      for (const command of [
        [process.execPath, MAIN, ...audit(kubeconfig)],
        [plane.tools.kubectl, `--kubeconfig=${kubeconfig}`, 'get', '--raw=/version'],
      ]) {
        const line = command.map((word) => `'${word}'`).join(' ');
        const { code, stdout } = await run('script', ['-qec', line, '/dev/null'], {}, 'typed\n');
        expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining(`heard ${heard}.`) });
      }
    });

    test('that is not run without the terminal that it must have', async () => {
      const exec = shellPlugin(admin, ':', { interactiveMode: 'Always' });
      const kubeconfig = written(kubeconfigOf(direct, { exec }));
      expect((await tallygate(audit(kubeconfig))).stderr).toContain('standard input is not a terminal');
      await expect(kubectls(kubeconfig)).rejects.toThrow('standard input is not a terminal');
    });
  });

  test('shares its OIDC tokens with kubectl, in the file that they came from', async () => {
    // Any JWT that the API server accepts will do for an ID token.
    const { token } = await plane.serviceAccount('default', 'person');
    const issuer = await started(startOidcIssuer(company.server, () => token));
    const { users, ...rest } = kubeconfigOf(direct, {
      'auth-provider': { name: 'oidc', config: issuer.config },
    });
    const [first, second] = [written(rest), written({ users })];
    const expire = () =>
      writeFileSync(second, readFileSync(second, 'utf8').replace(token, issuer.config['id-token']));
    for (const [round, program] of [ours, kubectls, ours].entries()) {
      const user = await program(first + delimiter + second);
      expect(await agreed(first + delimiter + second)).toEqual(user);
      expect([user.username, issuer.state.refreshes]).toEqual([
        'system:serviceaccount:default:person',
        round + 1,
      ]);
      expire();
    }
    expect(parse(readFileSync(first, 'utf8')).users ?? []).toEqual([]);
  });

  describe('is used by', () => {
    const elsewhere = () => written(kubeconfigOf(direct, admin, { 'current-context': 'gone' }));
    const commands = [
      ['audit', '--policies', `${common}/policy.yaml`],
      ['usage', '--policies', `${common}/policy.yaml`],
      ['check', '--policies', `${common}/policy.yaml`, `${common}/map.yaml`],
    ];

    test.each(commands)('%s with --context, and only if it is named', async (...command) => {
      const KUBECONFIG = elsewhere();
      expect(await tallygate([...command, '--kubeconfig', KUBECONFIG, '--context=x'])).toMatchObject({
        code: 0,
      });
      expect(await tallygate([...command, '--context=x'], { KUBECONFIG })).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('--context needs --kubeconfig'),
      });
    });

    test('serve with --context, watching through a proxy', async () => {
      await plane.kubectl(['create', 'namespace', 'tallygate-system']);
      const proxy = await started(startHttpProxy());
      const cluster = { ...direct, 'proxy-url': `http://127.0.0.1:${proxy.port}` };
      const kubeconfig = written(kubeconfigOf(cluster, admin, { 'current-context': 'gone' }));
      const flags = [
        '--kubeconfig',
        kubeconfig,
        '--context=x',
        '--role=audit',
        '--port=0',
        '--metrics-port=0',
      ];
      const replica = await spawnReplica('proxied', ['serve', ...flags]);
      try {
        await plane.api.create(policy);
        await eventually(async () =>
          expect((await plane.api.get(policy)).body.status.audit.violations).toBe(0),
        );
      } finally {
        await replica.stop();
      }
      expect(proxy.asked).toContain(`CONNECT 127.0.0.1:${port}`);
    });
  });
});
