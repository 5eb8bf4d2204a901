import { readFile } from 'node:fs/promises';
import type { Agent, RequestOptions } from 'node:https';
import { dirname, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { parse, YAMLParseError } from 'yaml';
import { isObject, listAt, objectAt, textAt, type JsonObject, type Value } from '../model/json.js';
import type { CredentialSource, Credentials } from './session.js';

/** The server and credentials of a kubeconfig's current context. */
export async function kubeconfigAccess(
  path: string,
): Promise<{ server: string; credentials: CredentialSource }> {
  const document = parseDocument(await readFile(path, 'utf8'));
  const directory = dirname(resolve(path));
  let config = load(document, directory);
  const server = serverOf(config);

  // The library looks for this field under another name, and would read the file only once.
  const entry = listAt(document, 'users').find(
    (user) => textAt(user, 'name') === config.getCurrentUser()?.name,
  );
  const tokenFile = textAt(objectAt(entry, 'user'), 'tokenFile');

  const credentials: CredentialSource = async (refused) => {
    // Starting afresh is the only way to empty the library's cache of a plugin's token.
    if (refused) config = load(document, directory);
    const loaded = await credentialsOf(config);
    if (!tokenFile) return loaded;
    const token = (await readFile(resolve(directory, tokenFile), 'utf8')).trim();
    return { ...loaded, headers: { ...loaded.headers, authorization: `Bearer ${token}` } };
  };
  return { server, credentials };
}

function parseDocument(text: string): JsonObject {
  let document: Value;
  try {
    document = parse(text, { merge: true, logLevel: 'error' }) as Value;
  } catch (error) {
    // The parser's own message quotes the line, which may hold a token.
    const line = error instanceof YAMLParseError ? error.linePos?.[0].line : undefined;
    throw new Error(`it is not valid YAML${line ? ` at line ${line}` : ''}`);
  }
  if (!isObject(document)) throw new Error('it should be a mapping with clusters, users and contexts');
  return document;
}

function load(document: JsonObject, directory: string): KubeConfig {
  const config = new KubeConfig();
  config.loadFromString(JSON.stringify(document));
  config.makePathsAbsolute(directory);
  // As in kubectl, a plugin given by a relative path is relative to the kubeconfig.
  const plugin = config.getCurrentUser()?.exec as { command?: string } | undefined;
  if (plugin?.command?.includes('/')) plugin.command = resolve(directory, plugin.command);
  return config;
}

function serverOf(config: KubeConfig): string {
  const name = config.getCurrentContext();
  if (!name) throw new Error('it has no current-context; set one with `kubectl config use-context`');
  const context = config.getContextObject(name);
  if (!context) throw new Error(`its current-context "${name}" is not among its contexts`);
  const server = config.getCurrentCluster()?.server;
  if (!server) throw new Error(`the cluster "${context.cluster}" is not among its clusters`);
  if (!config.getCurrentUser()) throw new Error(`the context "${name}" names none of its users`);
  if (!server.startsWith('https://') || !URL.canParse(server)) {
    throw new Error(`the server "${server}" should be an https:// URL`);
  }
  return server;
}

async function credentialsOf(config: KubeConfig): Promise<Credentials> {
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  const headers: Record<string, string> = {};
  for (const [name, value] of Object.entries(options.headers ?? {})) {
    headers[name.toLowerCase()] = String(value).trim();
  }
  if (options.auth) headers.authorization = `Basic ${Buffer.from(options.auth).toString('base64')}`;
  const { servername, rejectUnauthorized = true } = options;
  const pem = (value: unknown): string | undefined =>
    typeof value === 'string' || Buffer.isBuffer(value) ? value.toString() : undefined;
  return {
    headers,
    tls: {
      ca: pem(options.ca),
      cert: pem(options.cert),
      key: pem(options.key),
      rejectUnauthorized,
      ...(servername && { servername }),
    },
    proxy: config.getCurrentCluster()?.proxyUrl ? (options.agent as Agent) : undefined,
  };
}
