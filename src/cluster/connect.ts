import { readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { join } from 'node:path';
import { InputError, messageOf } from '../model/errors.js';
import { ApiClient } from './api-client.js';
import { kubeconfigAccess } from './kubeconfig.js';
import type { ClusterAccess } from './session.js';

export type ClusterSource = { readonly kubeconfig: string } | 'in-cluster';

const SERVICE_ACCOUNT_DIRECTORY = '/var/run/secrets/kubernetes.io/serviceaccount';

/** A client for exactly the cluster named: `$KUBECONFIG` and `~/.kube/config` are never consulted. Sends nothing. */
export async function connect(source: ClusterSource): Promise<ApiClient> {
  try {
    const { server, credentials } =
      source === 'in-cluster'
        ? inClusterAccess(process.env, SERVICE_ACCOUNT_DIRECTORY)
        : await kubeconfigAccess(source.kubeconfig);
    const client = new ApiClient(server, credentials);
    await client.authenticate();
    return client;
  } catch (error) {
    const subject = source === 'in-cluster' ? "the pod's service account" : `kubeconfig ${source.kubeconfig}`;
    throw new InputError(`can't use ${subject}: ${messageOf(error)}`);
  }
}

export function inClusterAccess(environment: NodeJS.ProcessEnv, directory: string): ClusterAccess {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = environment;
  if (!host || !port) {
    throw new Error(
      'KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not both set; outside a pod, pass --kubeconfig',
    );
  }
  const read = (file: string): Promise<string> => readFile(join(directory, file), 'utf8');
  return {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    credentials: async () => ({
      headers: { authorization: `Bearer ${(await read('token')).trim()}` },
      tls: { ca: await read('ca.crt') },
    }),
  };
}
