import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { DEFAULT_EXEMPT_NAMESPACES } from '../k8s/exempt-namespaces.js';
import type { ClusterSource } from '../kube/connect.js';
import { namedCluster } from '../kube/named-cluster.js';
import type { Role } from '../replica/membership/replica-report.js';
import { InputError } from '../util/errors.js';

/** Durations are in milliseconds. */
export interface ServeFlags {
  readonly policies?: readonly string[];
  readonly inventory?: readonly string[];
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly host?: string;
  readonly port: number;
  readonly metricsPort: number;
  readonly certDir?: string;
  readonly certificateValidity: number;
  readonly clientCa?: string;
  readonly namespace: string;
  readonly serviceName: string;
  readonly servicePort: number;
  readonly url?: string;
  readonly exemptNamespaces?: readonly string[];
  readonly webhookTimeout: number;
  readonly role: Role;
  readonly auditInterval: number;
  readonly deletionGracePeriod: number;
  readonly gateUsage: 'on' | 'off';
  readonly events: 'on' | 'off';
  readonly replicaName?: string;
  readonly shutdownDelay?: number;
  readonly logLevel: string;
}

/** The flags, with the defaults that depend on where Tallygate runs. `host` is absent for all addresses. */
export interface Settings extends ServeFlags {
  readonly policies: readonly string[];
  readonly inventory: readonly string[];
  readonly exemptNamespaces: readonly string[];
  readonly replicaName: string;
  readonly shutdownDelay: number;
  /** Absent in file mode. */
  readonly cluster?: ClusterSource;
}

export const LOCAL_CERT_DIR = 'certs';
const TOKEN_FILE = '/var/run/secrets/kubernetes.io/serviceaccount/token';

export function settingsFrom(flags: ServeFlags): Settings {
  const { kubeconfig, context, policies = [], inventory = [] } = flags;
  // A variable that is set but empty names nothing.
  const named = namedCluster({ ...(kubeconfig && { kubeconfig }), ...(context && { context }) });
  const isInPod = process.env.KUBERNETES_SERVICE_HOST !== undefined && existsSync(TOKEN_FILE);
  // With an inventory, a pod is only where a CI job happens to run.
  const cluster = named ?? (isInPod && inventory.length === 0 ? 'in-cluster' : undefined);
  const isOwnPod = cluster === 'in-cluster';

  if (cluster && inventory.length > 0)
    throw new InputError('--inventory is for file mode; with --kubeconfig, the cluster is the inventory');
  if (!cluster && policies.length === 0)
    throw new InputError('nothing to serve: give --policies, or --kubeconfig for cluster mode');
  if (!cluster && flags.role === 'audit')
    throw new InputError('--role audit needs a cluster; for files, run "tallygate audit --inventory"');
  if ([...policies, ...inventory].includes('-'))
    throw new InputError("serve reads its files again when they change, so it can't read standard input");

  return {
    ...flags,
    cluster,
    policies,
    inventory,
    certDir: flags.certDir ?? (cluster ? undefined : LOCAL_CERT_DIR),
    host: flags.host ?? (isOwnPod ? undefined : '127.0.0.1'),
    exemptNamespaces: [
      ...new Set([flags.namespace, ...(flags.exemptNamespaces ?? DEFAULT_EXEMPT_NAMESPACES)]),
    ].sort(),
    replicaName:
      flags.replicaName ?? process.env.POD_NAME ?? (isOwnPod ? hostname() : `${hostname()}-${process.pid}`),
    shutdownDelay: flags.shutdownDelay ?? (isOwnPod ? 5000 : cluster ? 1000 : 0),
  };
}
