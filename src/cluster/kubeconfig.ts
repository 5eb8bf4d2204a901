import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import {
  newClusters,
  newContexts,
  newUsers,
  type Cluster,
  type User,
} from '@kubernetes/client-node/dist/config_types.js';
import { parse, YAMLParseError } from 'yaml';
import { isObject, listAt, textAt, type JsonObject, type Value } from '../model/json.js';
import { credentialsOf } from './kubeconfig-credentials.js';
import type { ClusterAccess } from './session.js';

/** The server and credentials of a kubeconfig's current context. */
export async function kubeconfigAccess(path: string): Promise<ClusterAccess> {
  const document = parseDocument(await readFile(path, 'utf8'));
  const { cluster, user } = currentContextOf(document);
  const { server } = cluster;
  if (!server.startsWith('https://') || !URL.canParse(server))
    throw new Error(`the server "${server}" should be an https:// URL`);

  // As in kubectl, relative paths start at the kubeconfig. A plugin's bare name is looked up in PATH.
  const located = (file?: string): string | undefined => file && resolve(dirname(path), file);
  const plugin = user.exec as { command?: string } | null | undefined;
  // The library looks for the token's file under another name.
  const entry = listAt(document, 'users').find((candidate) => textAt(candidate, 'name') === user.name);
  const credentials = credentialsOf(
    { ...cluster, caFile: located(cluster.caFile) },
    {
      ...user,
      certFile: located(user.certFile),
      keyFile: located(user.keyFile),
      tokenFile: located(textAt(entry, 'user', 'tokenFile')),
      exec: plugin?.command?.includes('/') ? { ...plugin, command: located(plugin.command) } : plugin,
    },
  );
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

function currentContextOf(document: JsonObject): { cluster: Cluster; user: User } {
  const current = textAt(document, 'current-context');
  if (!current) throw new Error('it has no current-context; set one with `kubectl config use-context`');
  const context = newContexts(document.contexts).find(({ name }) => name === current);
  if (!context) throw new Error(`its current-context "${current}" is not among its contexts`);
  const cluster = newClusters(document.clusters).find(({ name }) => name === context.cluster);
  if (!cluster) throw new Error(`the cluster "${context.cluster}" is not among its clusters`);
  const user = newUsers(document.users).find(({ name }) => name === context.user);
  if (!user) throw new Error(`the context "${current}" names none of its users`);
  return { cluster, user };
}
