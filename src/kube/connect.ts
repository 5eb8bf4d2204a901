import { readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { join } from 'node:path';
import { InputError, messageOf } from '../util/errors.js';
import { printable } from '../util/text.js';
import { kubeconfigAccess } from './auth/access.js';
import { ApiClient } from './client/api-client.js';
import { proxyFromEnvironment } from './client/proxy-rules.js';
import type { ClusterAccess } from './client/session.js';
import type { NamedCluster } from './named-cluster.js';

export type ClusterSource = NamedCluster | 'in-cluster';

const SERVICE_ACCOUNT_DIRECTORY = '/var/run/secrets/kubernetes.io/serviceaccount';

/**
 * A client for exactly the cluster named: `$KUBECONFIG` and `~/.kube/config` are never consulted. It loads the
 * credentials, and sends the cluster nothing.
 */
export async function connect(source: ClusterSource): Promise<ApiClient> {
  try {
    const client = new ApiClient(
      source === 'in-cluster'
        ? inClusterAccess(process.env, SERVICE_ACCOUNT_DIRECTORY)
        : await kubeconfigAccess(source, process.env),
    );
    await client.authenticate();
    return client;
  } catch (error) {
    const subject = source === 'in-cluster' ? "the pod's service account" : `kubeconfig ${source.kubeconfig}`;
    // A plugin's installHint has lines of its own.
    const lines = `can't use ${subject}: ${messageOf(error)}`.split(/\r?\n/);
    throw new InputError(lines.map(printable).join('\n'));
  }
}

export function inClusterAccess(environment: NodeJS.ProcessEnv, directory: string): ClusterAccess {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = environment;
  if (!host || !port) {
    throw new Error(
      'KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not both set; outside a pod, pass --kubeconfig',
    );
  }
  const url = new URL(`https://${isIPv6(host) ? `[${host}]` : host}:${port}`);
  const read = (file: string): Promise<string> => readFile(join(directory, file), 'utf8');
  return {
    url,
    proxy: proxyFromEnvironment(url, environment),
    credentials: async () => ({
      headers: { authorization: `Bearer ${(await read('token')).trim()}` },
      tls: { ca: await read('ca.crt') },
    }),
  };
}
