import { chmodSync, lstatSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test } from '@jest/globals';
import { stringify } from 'yaml';
import { kubeconfigAccess } from '../../../src/kube/auth/access.js';
import { useDirectories } from '../../support/command.js';
import { companyCa } from '../../support/network/company-ca.js';
import { kubeconfigOf } from '../../support/network/kubeconfigs.js';
import { jwtExpiringIn, startOidcIssuer } from '../../support/network/oidc-issuer.js';
import { BEHIND_PROXY, startHttpProxy } from '../../support/network/proxies.js';

const directoryWith = useDirectories();
const { server } = companyCa(['127.0.0.1', BEHIND_PROXY]);
const fresh = jwtExpiringIn(3600);
const running = [];
afterEach(() => running.splice(0).forEach((one) => one.stop()));

async function scene({ format = stringify, config = () => ({}), files = {}, ...options } = {}) {
  const issuer = await startOidcIssuer(server, options.idToken ?? (() => fresh), options);
  running.push(issuer);
  const user = { 'auth-provider': { name: 'oidc', config: { ...issuer.config, ...config(issuer) } } };
  const before = format(kubeconfigOf({ server: 'https://127.0.0.1:1' }, user));
  const directory = directoryWith({ config: before, ...files });
  const path = join(directory, 'config');
  async function logIn(kubeconfig = path, environment = {}) {
    const { credentials } = await kubeconfigAccess({ kubeconfig }, environment);
    return (await credentials(false, new AbortController().signal)).headers.authorization;
  }
  const after = before.replace(issuer.config['id-token'], fresh).replace('refresh-0', 'refresh-1');
  return { ...issuer, directory, path, logIn, before, after, stored: () => readFileSync(path, 'utf8') };
}

test.each([
  ['YAML', (config) => `# Mine\n${stringify(config, { indentSeq: false, lineWidth: 0 })}odd: "007" # kept\n`],
  ['JSON', (config) => `${JSON.stringify(config, null, 2)}\n`],
])('only the tokens change in %s, behind a symlink too, and the mode stays', async (_, format) => {
  const { directory, path, logIn, after, stored } = await scene({ format });
  chmodSync(path, 0o640);
  const link = join(directory, 'link');
  symlinkSync(path, link);
  expect(await logIn(link)).toBe(`Bearer ${fresh}`);
  expect(stored()).toBe(after);
  expect([statSync(path).mode & 0o777, lstatSync(link).isSymbolicLink()]).toEqual([0o640, true]);
  expect(readdirSync(directory)).toEqual(['config', 'link']);
});

test('several programs at once spend the refresh token once', async () => {
  const { logIn, state } = await scene();
  expect(new Set(await Promise.all([logIn(), logIn(), logIn()]))).toEqual(new Set([`Bearer ${fresh}`]));
  expect(state.refreshes).toBe(1);
});

test('a token that could not be saved is not spent', async () => {
  const { path, logIn, state, stored, before } = await scene({ files: { 'config.lock': '' } });
  await expect(logIn()).rejects.toThrow(`remove ${path}.lock`);
  expect([state.refreshes, stored()]).toEqual([0, before]);
  rmSync(`${path}.lock`);
  expect(await logIn()).toBe(`Bearer ${fresh}`);
});

test('the next refresh token is saved even if no ID token comes with it', async () => {
  const { logIn, stored } = await scene({ idToken: () => undefined });
  await expect(logIn()).rejects.toThrow('gave no id_token');
  expect(stored()).toContain('refresh-1');
});

test('a refusal says why, and leaves the file alone', async () => {
  const { directory, logIn, stored, before } = await scene({
    secretInForm: true,
    config: () => ({ 'refresh-token': 'spent' }),
  });
  await expect(logIn()).rejects.toThrow('invalid_grant; log in again');
  expect([stored(), readdirSync(directory)]).toEqual([before, ['config']]);
});

test('the issuer is reached through HTTPS_PROXY, and may want the secret in the form', async () => {
  const config = ({ port }) => ({
    'idp-issuer-url': `https://${BEHIND_PROXY}:${port}/`,
    'id-token': undefined,
  });
  const { path, logIn, stored } = await scene({ secretInForm: true, config });
  const proxy = await startHttpProxy();
  running.push(proxy);
  expect(await logIn(path, { HTTPS_PROXY: `127.0.0.1:${proxy.port}` })).toBe(`Bearer ${fresh}`);
  expect(stored()).toContain(`id-token: ${fresh}`);
});
