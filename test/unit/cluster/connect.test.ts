import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { connect, inClusterAccess } from '../../../src/cluster/connect.js';
import { kubeconfigAccess } from '../../../src/cluster/kubeconfig.js';
import { SessionKeeper } from '../../../src/cluster/session.js';
import { InputError } from '../../../src/model/errors.js';
import { eventually } from '../../support/eventually.js';
import { steppedClock } from '../../support/stepped-clock.js';

const directory = mkdtempSync(join(tmpdir(), 'tallygate-connect-'));
afterAll(() => rmSync(directory, { recursive: true }));

const config = (server, user, rest = {}) =>
  JSON.stringify({
    clusters: [{ name: 'c', cluster: { server } }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
    'current-context': 'x',
    ...rest,
  });
const SERVER = 'https://127.0.0.1:1';

test.each([
  ['an empty file', '', /should be a mapping/],
  ['bad YAML, without quoting it', 'a: 1\ntoken: "hunter2', /not valid YAML at line \d$/],
  ['no current context', config(SERVER, {}, { 'current-context': '' }), /no current-context/],
  ['an unknown context', config(SERVER, {}, { 'current-context': 'y' }), /"y" is not among its contexts/],
  ['an unknown cluster', config(SERVER, {}, { clusters: [] }), /"c" is not among its clusters/],
  ['an unknown user', config(SERVER, {}, { users: [] }), /names none of its users/],
  ['plain HTTP', config('http://127.0.0.1:1', {}), /https:\/\/ URL/],
  ['a missing key', config(SERVER, { 'client-key': 'gone.key' }), /gone\.key/],
  ['a missing plugin', config(SERVER, { exec: { command: './gone' } }), /credentials.*gone/],
])('connect explains %s', async (_, text, message) => {
  const kubeconfig = join(directory, 'kubeconfig');
  writeFileSync(kubeconfig, text);
  const error = await connect({ kubeconfig }).catch((caught) => caught);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toContain(kubeconfig);
  expect(error.message).toMatch(message);
});

const base64 = (text) => Buffer.from(text).toString('base64');
const plugin = (status) => ({
  command: process.execPath,
  args: ['-p', JSON.stringify(JSON.stringify({ status }))],
});

test.each([
  ['a token', {}, { token: 'secret' }],
  ['nothing', { 'insecure-skip-tls-verify': true, 'tls-server-name': 'api' }, {}],
  [
    'certificates inline',
    { 'certificate-authority-data': base64('CA') },
    { 'client-certificate-data': base64('CERT'), 'client-key-data': base64('KEY') },
  ],
  [
    'certificates in files beside it',
    { 'certificate-authority': 'file.pem', 'certificate-authority-data': base64('CA') },
    { 'client-certificate': 'file.pem', 'client-key': './file.pem' },
  ],
  ["a plugin's token", {}, { exec: plugin({ token: 'issued' }) }],
  ["a plugin's certificate", {}, { exec: plugin({ clientCertificateData: 'CERT', clientKeyData: 'KEY' }) }],
  ['a token beside a plugin', {}, { token: 'secret', exec: plugin({ token: 'issued' }) }],
  ['impersonation', {}, { token: 'secret', as: 'auditor' }],
  ['an auth-provider', {}, { 'auth-provider': { name: 'gcp', config: { 'access-token': 'provided' } } }],
  ['a proxy', { 'proxy-url': 'http://127.0.0.1:1' }, { token: 'secret' }],
])('a kubeconfig with %s gives what the whole client library gives', async (_, cluster, user) => {
  const kubeconfig = join(directory, 'kubeconfig');
  writeFileSync(join(directory, 'file.pem'), 'FILE');
  writeFileSync(
    kubeconfig,
    config(SERVER, user, { clusters: [{ name: 'c', cluster: { server: SERVER, ...cluster } }] }),
  );
  const library = new KubeConfig();
  library.loadFromFile(kubeconfig);
  const expected = {};
  await library.applyToHTTPSOptions(expected);

  const { headers, tls, proxy } = await (await kubeconfigAccess(kubeconfig)).credentials(false);
  expect(headers).toEqual({
    authorization: expected.headers.Authorization,
    'impersonate-user': expected.headers['Impersonate-User'],
  });
  expect(tls).toEqual({
    ca: expected.ca?.toString(),
    cert: expected.cert?.toString(),
    key: expected.key?.toString(),
    servername: expected.servername,
    rejectUnauthorized: expected.rejectUnauthorized ?? true,
  });
  expect(proxy?.proxy.href).toBe(expected.agent.proxy?.href);
});

test('outside a pod, the error points to --kubeconfig', () => {
  expect(() => inClusterAccess({}, directory)).toThrow('pass --kubeconfig');
});

test("a pod's token is read again each minute, in the background, over the same connections", async () => {
  writeFileSync(join(directory, 'ca.crt'), '');
  writeFileSync(join(directory, 'token'), 'first\n');
  const access = inClusterAccess(
    { KUBERNETES_SERVICE_HOST: '::1', KUBERNETES_SERVICE_PORT: '443' },
    directory,
  );
  expect(access.server).toBe('https://[::1]:443');
  const clock = steppedClock();
  const sessions = new SessionKeeper(access.credentials, clock);
  const first = await sessions.current();
  writeFileSync(join(directory, 'token'), 'second\n');
  clock.step(61_000);
  expect(sessions.current()).toBe(first);
  await eventually(() => expect(sessions.current().credentials.headers.authorization).toBe('Bearer second'));
  expect(sessions.current().agent).toBe(first.agent);
});
