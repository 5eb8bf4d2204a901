import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { kubeconfigAccess } from '../../../src/kube/auth/access.js';
import { ApiClient } from '../../../src/kube/client/api-client.js';
import { SessionKeeper } from '../../../src/kube/client/session.js';
import { connect, inClusterAccess } from '../../../src/kube/connect.js';
import { InputError } from '../../../src/util/errors.js';
import { eventually } from '../../support/eventually.js';
import { kubeconfigOf, shellPlugin } from '../../support/network/kubeconfigs.js';
import { listening, plainEnvironment } from '../../support/network/proxies.js';
import { steppedClock } from '../../support/stepped-clock.js';

const directory = mkdtempSync(join(tmpdir(), 'tallygate-connect-'));
afterAll(() => rmSync(directory, { recursive: true }));

const SERVER = 'https://127.0.0.1:1';
const config = (cluster, user, rest?) =>
  JSON.stringify(kubeconfigOf({ server: SERVER, ...cluster }, user, rest));

function written(text, name = 'kubeconfig') {
  writeFileSync(join(directory, name), text);
  return join(directory, name);
}
const accessTo = (text, name?) => kubeconfigAccess({ kubeconfig: written(text, name) }, plainEnvironment());

test.each([
  ['an empty file', '', /no current-context; name a context with --context/],
  ['a file of something else', 'hunter2', /should be a mapping/],
  ['Latin-1', Buffer.from(config({}, { as: 'José' }), 'latin1'), /save it as UTF-8/],
  ['bad YAML', 'a: 1\ntoken: "hunter2', /not valid YAML at line \d$/],
  ['an unknown context', config({}, {}, { 'current-context': 'y' }), /"y" is not among its contexts/],
  ['an unknown cluster', config({}, {}, { clusters: [] }), /"c" is not among its clusters/],
  ['an unknown user', config({}, {}, { users: [] }), /"u" is not among its users/],
  ['a name used twice', config({}, {}, { users: [{ name: 'u' }, { name: 'u' }] }), /two users named "u"/],
  ['no server', config({ server: undefined }, {}), /cluster "c" in .*: cluster.server is required/],
  ['another scheme', config({ server: 'ftp://127.0.0.1' }, {}), /https:\/\/ or http:\/\/ URL/],
  ['a bad proxy', config({ 'proxy-url': 'ftp://me:hunter2@127.0.0.1' }, {}), /proxy-url of the cluster "c"/],
  ['a flag that is neither', config({ 'insecure-skip-tls-verify': 'maybe' }, {}), /true or false/],
  ['a CA that is not PEM', config({ 'certificate-authority-data': btoa('x') }, {}), /no PEM certificate/],
  ['a key that is not base64', config({}, { 'client-key-data': '<hunter2>' }), /key-data should be base64/],
  ['groups that are no list', config({}, { as: 'a', 'as-groups': 'hunter2' }), /as-groups should be a list/],
  ['a token of two lines', config({}, { token: 'hunter2\nx' }), /Invalid character in header/],
  ['no key', config({}, { 'client-certificate-data': btoa('x') }), /needs a client-key/],
  ['a missing key', config({}, { 'client-certificate': 'c', 'client-key': 'gone.key' }), /gone\.key/],
  ['an unknown auth-provider', config({}, { 'auth-provider': { name: 'x' } }), /unknown auth-provider/],
  ['a missing plugin', config({}, { exec: { command: './gone' } }), /gone is not installed/],
  ['a plugin that fails', config({}, { exec: shellPlugin({}, 'exit 3') }), /exit status 3/],
  ['a plugin that chats', config({}, { exec: shellPlugin({}, 'echo "[hunter2"') }), /other than an ExecCred/],
  ['a plugin that gives nothing', config({}, { exec: shellPlugin({}) }), /no ExecCredential with a token/],
  ['half a certificate', config({}, { exec: shellPlugin({ clientKeyData: 'hunter2' }) }), /only one of/],
])('connect explains %s, and quotes no secret', async (_, text, message) => {
  const kubeconfig = written(text);
  const error = await connect({ kubeconfig }).catch((caught) => caught);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toContain(kubeconfig);
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain('hunter2');
});

test('a list needs one file that exists, and a file may have colons in its name', async () => {
  await expect(connect({ kubeconfig: `${directory}/a:${directory}/b` })).rejects.toThrow(
    'none of these files',
  );
  expect((await accessTo(config({}, {}), 'arn:aws:eks')).url.origin).toBe(SERVER);
});

test.each([
  ['a password', config({}, { username: 'me', password: 'é' }), 'Basic bWU6w6k='],
  ['a password in the URL', config({ server: 'https://me:%C3%A9@127.0.0.1:1' }, {}), 'Basic bWU6w6k='],
  ['a token that looks like a number', config({}, { token: 1 }).replace(':1}', ': 007}'), 'Bearer 007'],
  [
    'the gcp auth-provider',
    config({}, { 'auth-provider': { name: 'gcp', config: { 'access-token': 'provided' } } }),
    'Bearer provided',
  ],
])('%s is sent', async (_, text, authorization) => {
  const access = await accessTo(text);
  expect((await access.credentials(false, new AbortController().signal)).headers).toEqual({ authorization });
  expect(new ApiClient(access).server).toBe(SERVER);
});

test.each([
  ['is run again before the first call after its token expires', '2000-01-01T00:00:00Z', 2],
  ['is not run again while its token lasts', '2999-01-01T00:00:00Z', 1],
])('a plugin %s', async (_, expirationTimestamp, runs) => {
  const log = written('', 'runs');
  const exec = shellPlugin({ token: 't', expirationTimestamp }, `echo >> ${log}`);
  const sessions = new SessionKeeper(await accessTo(config({}, { exec })), steppedClock());
  await sessions.current();
  await sessions.current();
  expect(readFileSync(log, 'utf8')).toHaveLength(runs);
});

test('a plugin that hangs is ended', async () => {
  const pidFile = join(directory, 'pid');
  const exec = shellPlugin({}, `echo $$ > ${pidFile}; exec sleep 1000`);
  const clock = steppedClock();
  const session = new SessionKeeper(await accessTo(config({}, { exec })), clock).current();
  const pid = await eventually(() => (existsSync(pidFile) && Number(readFileSync(pidFile, 'utf8'))) || false);
  clock.step(600_000);
  await expect(session).rejects.toThrow('it took over 10 min');
  await eventually(() => expect(() => process.kill(pid, 0)).toThrow('ESRCH'));
});

test.each(['http', 'socks5'])(
  'a silent %s proxy holds no call past its deadline, nor a socket',
  async (scheme) => {
    const proxy = await listening(createServer((socket) => socket.resume()));
    const clock = steppedClock();
    const access = await accessTo(config({ 'proxy-url': `${scheme}://127.0.0.1:${proxy.port}` }, {}));
    const client = new ApiClient(access, clock);
    const call = client.request('GET', '/version');
    const socket = await eventually(() => [...proxy.sockets].find(({ bytesRead }) => bytesRead > 0) ?? false);
    clock.step(10_000);
    await expect(call).rejects.toMatchObject({ reason: 'Timeout' });
    client.close();
    await eventually(() => socket.destroyed, { timeoutMs: 20_000 });
    proxy.stop();
  },
);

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
  expect(access.url.origin).toBe('https://[::1]');
  const clock = steppedClock();
  const sessions = new SessionKeeper(access, clock);
  const first = await sessions.current();
  writeFileSync(join(directory, 'token'), 'second\n');
  clock.step(61_000);
  expect(sessions.current()).toBe(first);
  await eventually(() => expect(sessions.current().credentials.headers.authorization).toBe('Bearer second'));
  expect(sessions.current().transport).toBe(first.transport);
});
