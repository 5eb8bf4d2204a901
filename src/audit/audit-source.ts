import { PolicySet } from '../engine/policy-set.js';
import { serverDefaultsOf } from '../engine/static-engine.js';
import { STANDARD_INPUT } from '../files/find-files.js';
import { ObjectFiles } from '../files/object-files.js';
import {
  compileDocuments,
  describeProblem,
  readPolicyDocuments,
  refuseErrors,
} from '../files/policy-files.js';
import { KINDS_WITH_DEFAULTS } from '../k8s/api-server/server-defaults.js';
import { builtinCatalog } from '../k8s/builtins.js';
import { CRD, withCustomKinds } from '../k8s/custom-kinds.js';
import type { KindCatalog } from '../k8s/kinds.js';
import type { ApiClient } from '../kube/client/api-client.js';
import { ApiError } from '../kube/client/api-error.js';
import { connect } from '../kube/connect.js';
import { discover, ONE_OFF_DISCOVERY } from '../kube/discovery.js';
import { namedCluster, type NamedCluster } from '../kube/named-cluster.js';
import type { Rule } from '../policy/policy.js';
import { readInstalledPolicies } from '../replica/policies/installed-policies.js';
import { InputError } from '../util/errors.js';
import { printable } from '../util/text.js';
import type { Auditor, AuditSettings } from './auditor.js';
import { scanCluster } from './cluster-scan.js';
import { scanFiles } from './file-scan.js';
import type { Scan } from './results.js';

/** What to read: a cluster or files, and the policies if not the installed ones. */
export interface SourceOptions extends Partial<NamedCluster> {
  readonly inventory?: readonly string[];
  readonly policies?: readonly string[];
  /** Default: true. */
  readonly serverDefaults?: boolean;
}

/** The policies, and the objects that they are to be tried on. */
export interface AuditSource {
  readonly policies: PolicySet;
  /** The rules that were asked about. */
  readonly rules: readonly Rule[];
  readonly serverDefaults?: AuditSettings['serverDefaults'];
  scan(auditor: Auditor, locates?: boolean): Scan;
}

const warn = (message: string): void => console.error(printable(`warning: ${message}`));

async function policiesIn(paths: readonly string[], catalog: KindCatalog): Promise<PolicySet> {
  const { set, problems } = compileDocuments(await readPolicyDocuments(paths), catalog);
  refuseErrors(problems);
  for (const problem of problems) console.error(describeProblem(problem));
  return set;
}

async function fileSource(
  inventory: readonly string[],
  hasDefaults: boolean,
  paths: readonly string[] = [],
): Promise<AuditSource> {
  if (inventory.includes(STANDARD_INPUT) && paths.includes(STANDARD_INPUT))
    throw new InputError('standard input can be read only once; give --policies or --inventory as a file');
  const files = new ObjectFiles(inventory, { readsOnce: true, warn: console.error });
  const definitions = await files.ofKinds(hasDefaults ? KINDS_WITH_DEFAULTS : [CRD]);
  const catalog = withCustomKinds(builtinCatalog, definitions);
  const policies = await policiesIn(paths, catalog);
  return {
    policies,
    rules: policies.rules,
    serverDefaults: serverDefaultsOf(definitions, catalog),
    scan: (auditor, locates) => scanFiles(auditor, { documents: files.documents(), catalog, locates }),
  };
}

async function installedIn(client: ApiClient, catalog: KindCatalog, isOptional: boolean): Promise<PolicySet> {
  try {
    const { set, warnings } = await readInstalledPolicies(client, catalog);
    warnings.forEach(warn);
    return set;
  } catch (error) {
    if (!isOptional || !(error instanceof ApiError) || error.status !== 403) throw error;
    warn(`installed exceptions and mutations are left out: ${error.message}`);
    return new PolicySet([]);
  }
}

/** Given policies are judged as if they were applied: beside the installed exceptions and mutations. */
async function clusterSource(client: ApiClient, paths: readonly string[] | undefined): Promise<AuditSource> {
  const served = await discover(client, ONE_OFF_DISCOVERY);
  const given = paths ? await policiesIn(paths, served.catalog) : new PolicySet([]);
  const installed = await installedIn(client, served.catalog, given.rules.length > 0);
  const policies = installed.overlaidWith(given);
  const isTrialOfExceptions = given.rules.length === 0 && given.exceptions.length > 0;
  return {
    policies,
    rules: paths && !isTrialOfExceptions ? given.rules : policies.rules,
    scan: (auditor) => scanCluster(auditor, { client, ...served }),
  };
}

/** Opens what the flags name, for as long as `use` takes. */
export async function withSource<Value>(
  { inventory, policies, serverDefaults = true, ...flags }: SourceOptions,
  use: (source: AuditSource) => Promise<Value>,
): Promise<Value> {
  const useChecked = (source: AuditSource): Promise<Value> => {
    if (source.rules.length > 0) return use(serverDefaults ? source : { ...source, serverDefaults });
    throw new InputError(
      policies
        ? printable(`there is no GatePolicy in ${policies.join(', ')}`)
        : 'there is no GatePolicy to use; name some with --policies',
    );
  };
  if (inventory) return useChecked(await fileSource(inventory, serverDefaults, policies));
  const cluster = namedCluster(flags);
  if (!cluster)
    throw new InputError('say what to read: a cluster with --kubeconfig, or files with --inventory');

  const client = await connect(cluster);
  try {
    return await useChecked(await clusterSource(client, policies));
  } catch (error) {
    throw error instanceof ApiError ? new InputError(printable(`${client.server}: ${error.message}`)) : error;
  } finally {
    client.close();
  }
}
