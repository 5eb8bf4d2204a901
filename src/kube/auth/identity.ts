import { readFile } from 'node:fs/promises';
import { basicAuthorization } from '../client/tunnel.js';
import { execPlugin } from './exec-plugin.js';
import type { Entry } from './files.js';
import { bearer, type IdentitySource, type Login } from './login.js';
import { oidcProvider } from './oidc.js';
import { retiredProvider } from './retired-providers.js';
import { describeEntry, locate, type User } from './schema.js';

/** PEM from the file that `field` names, or from `<field>-data`. */
export async function readPem<Field extends string>(
  entry: Entry,
  fields: Partial<Record<NoInfer<Field | `${Field}-data`>, string>>,
  field: Field,
): Promise<string | undefined> {
  const file = fields[field];
  return file ? readFile(locate(entry, file), 'utf8') : fields[`${field}-data`];
}

/** Reads the files and asks the plugins of one user, each time that credentials are wanted. */
export function identitySource(login: Login): IdentitySource {
  const { user, entry } = login;
  const hasCertificate = Boolean(user['client-certificate'] ?? user['client-certificate-data']);
  // What the kubeconfig itself holds comes first, and a plugin beside it is not run.
  const source =
    writtenIdentity(login) ?? providedIdentity(login) ?? (hasCertificate ? undefined : execPlugin(login));
  return async (attempt) => {
    const identity = (await source?.(attempt)) ?? {};
    if (!hasCertificate) return identity;
    const key = await readPem(entry, user, 'client-key');
    if (!key) throw new Error(`${describeEntry(entry)} has a client-certificate, and so needs a client-key`);
    return { ...identity, key, cert: await readPem(entry, user, 'client-certificate') };
  };
}

function writtenIdentity({ user, entry }: Login): IdentitySource | undefined {
  const { token, tokenFile = user['token-file'], username, password = '' } = user;
  if (tokenFile) {
    return async () =>
      bearer(
        await readFile(locate(entry, tokenFile), 'utf8').catch((error: unknown) => {
          if (token) return token;
          throw error;
        }),
      );
  }
  if (token) return () => Promise.resolve(bearer(token));
  return username
    ? () => Promise.resolve({ authorization: basicAuthorization(username, password) })
    : undefined;
}

function providedIdentity(login: Login): IdentitySource | undefined {
  const provider = login.user['auth-provider'];
  if (!provider) return undefined;
  return provider.name === 'oidc' ? oidcProvider(login) : retiredProvider(login);
}

/** Node sends a header as Latin-1, and the API server reads it as UTF-8. */
const asBytes = (text: string): string => Buffer.from(text).toString('latin1');

const asHeaderName = (key: string): string =>
  encodeURIComponent(key).replace(/[()]/g, (mark) => (mark === '(' ? '%28' : '%29'));

export function impersonationHeaders(user: User, entry: Entry): Record<string, string[]> {
  const wanted: [name: string, values: readonly string[] | undefined][] = [
    ['user', user.as ? [user.as] : []],
    ['uid', user['as-uid'] ? [user['as-uid']] : []],
    ['group', user['as-groups']],
    ...Object.entries(user['as-user-extra'] ?? {}).map(([key, values]): [string, string[] | undefined] => [
      `extra-${asHeaderName(key)}`,
      values,
    ]),
  ];
  const headers = wanted.flatMap(([name, values = []]) =>
    values.length > 0 ? [[`impersonate-${name}`, values.map(asBytes)] as const] : [],
  );
  if (headers.length > 0 && !user.as)
    throw new Error(`${describeEntry(entry)} has as-uid, as-groups or as-user-extra, and so needs "as"`);
  return Object.fromEntries(headers);
}
