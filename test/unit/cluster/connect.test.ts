import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { connect, inClusterAccess } from '../../../src/cluster/connect.js';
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
