import { readFile } from 'node:fs/promises';
import type { Agent, RequestOptions } from 'node:https';
import type { Cluster, User } from '@kubernetes/client-node/dist/config_types.js';
import { ExecAuth } from '@kubernetes/client-node/dist/exec_auth.js';
import type { CredentialSource, Credentials } from './session.js';

interface KubeconfigUser extends User {
  readonly tokenFile?: string;
}

/** Gives the options of an authenticated request. It may cache a plugin's token for as long as that is valid. */
type Authenticator = () => Promise<RequestOptions>;

async function pemFrom(file?: string, base64?: string): Promise<Buffer | undefined> {
  if (file) return readFile(file);
  return base64 ? Buffer.from(base64, 'base64') : undefined;
}

/** Certificates, tokens and credential plugins. A test holds this to what the whole library makes of them. */
function directAuthenticator(cluster: Cluster, user: User): Authenticator {
  const plugin = new ExecAuth();
  return async () => {
    const options = {
      ca: await pemFrom(cluster.caFile, cluster.caData),
      cert: await pemFrom(user.certFile, user.certData),
      key: await pemFrom(user.keyFile, user.keyData),
      servername: cluster.tlsServerName,
      rejectUnauthorized: !cluster.skipTLSVerify,
      headers: {} as Record<string, string>,
    };
    await plugin.applyAuthentication(user, options);
    if (user.token) options.headers.Authorization = `Bearer ${user.token}`;
    return options;
  };
}

/** For everything else. `KubeConfig` brings the whole generated API with it: 0.6 s and 70 MB. */
async function libraryAuthenticator(cluster: Cluster, user: User): Promise<Authenticator> {
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const config = new KubeConfig();
  config.loadFromClusterAndUser(cluster, user);
  return async () => {
    const options: RequestOptions = {};
    await config.applyToHTTPSOptions(options);
    return options;
  };
}

const pemText = (value: unknown): string | undefined =>
  typeof value === 'string' || Buffer.isBuffer(value) ? value.toString() : undefined;

function credentialsIn(options: RequestOptions, token: string | undefined): Credentials {
  const { auth, ca, cert, key, servername, rejectUnauthorized = true } = options;
  const headers = Object.fromEntries(
    Object.entries(options.headers ?? {}).map(([name, value]) => [name.toLowerCase(), String(value).trim()]),
  );
  if (auth) headers.authorization = `Basic ${Buffer.from(auth).toString('base64')}`;
  if (token !== undefined) headers.authorization = `Bearer ${token.trim()}`;
  const tls = { ca: pemText(ca), cert: pemText(cert), key: pemText(key), rejectUnauthorized };
  return { headers, tls: servername ? { ...tls, servername } : tls };
}

/** Reads the files and asks the plugins of one kubeconfig user, each time that credentials are wanted. */
export function credentialsOf(cluster: Cluster, user: KubeconfigUser): CredentialSource {
  const needsLibrary = [cluster.proxyUrl, user.authProvider, user.username, user.impersonateUser].some(
    Boolean,
  );
  let authenticate: Authenticator | undefined;
  return async (refused) => {
    // Starting afresh is the only way to empty the cache of a plugin's token.
    if (!authenticate || refused)
      authenticate = needsLibrary
        ? await libraryAuthenticator(cluster, user)
        : directAuthenticator(cluster, user);
    const options = await authenticate();
    const credentials = credentialsIn(
      options,
      user.tokenFile ? await readFile(user.tokenFile, 'utf8') : undefined,
    );
    return cluster.proxyUrl ? { ...credentials, proxy: options.agent as Agent } : credentials;
  };
}
