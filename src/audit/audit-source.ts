import { PolicySet } from '../engine/policy-set.js';
import { serverDefaultsOf } from '../engine/static-engine.js';
import { findFiles, STANDARD_INPUT } from '../files/find-files.js';
import { ObjectFiles } from '../files/object-files.js';
import {
  compileDocuments,
  describeProblem,
  exceptionProblems,
  readPolicyDocuments,
  refuseErrors,
  type Problem,
} from '../files/policy-files.js';
import type { LocatedError } from '../files/source.js';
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
import { systemClock } from '../util/clock.js';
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
  readonly namespace?: string;
  /** Milliseconds since 1970. Default: the present. */
  readonly now?: number;
  /** Takes what is suspect about the input, a line at a time. */
  readonly warn: (line: string) => void;
}

/** The policies, and the objects that they are to be tried on. */
export interface AuditSource extends Pick<
  AuditSettings,
  'policies' | 'serverDefaults' | 'namespace' | 'clock'
> {
  /** The rules that were asked about. */
  readonly rules: readonly Rule[];
  scan(auditor: Auditor, locates?: boolean): Scan;
}

type OpenedSource = Omit<AuditSource, 'clock'>;

/** An exception may name an installed policy, so `checkExceptions` is for when those are known too. */
async function policiesIn(
  { policies: paths = [], warn }: SourceOptions,
  catalog: KindCatalog,
): Promise<{ given: PolicySet; checkExceptions: (inForce: PolicySet) => void }> {
  const documents = await readPolicyDocuments(paths);
  const { set, problems } = compileDocuments(documents, catalog);
  refuseErrors(problems);
  const warnOf = (found: readonly Problem[]): void =>
    found.map(describeProblem).forEach((line) => warn(line));
  warnOf(problems);
  return { given: set, checkExceptions: (inForce) => warnOf(exceptionProblems(documents, inForce)) };
}

async function fileSource(inventory: readonly string[], options: SourceOptions): Promise<OpenedSource> {
  const { policies: paths = [], serverDefaults: hasDefaults = true, warn } = options;
  if (inventory.includes(STANDARD_INPUT) && paths.includes(STANDARD_INPUT))
    throw new InputError('standard input can be read only once; give --policies or --inventory as a file');
  const errors = Array.from(findFiles(inventory), ({ error }) => error);
  if (errors.length > 0 && errors.every((error) => error !== undefined))
    throw new InputError(errors.map(({ message }) => printable(message)).join('\n'));
  const filesFor = (unreadable: LocatedError[]): ObjectFiles =>
    new ObjectFiles(inventory, { readsOnce: true, warn, onUnreadable: (error) => unreadable.push(error) });
  const definitions = await filesFor([]).ofKinds(hasDefaults ? KINDS_WITH_DEFAULTS : [CRD]);
  const catalog = withCustomKinds(builtinCatalog, definitions);
  const { given: policies, checkExceptions } = await policiesIn(options, catalog);
  checkExceptions(policies);
  return {
    policies,
    rules: policies.rules,
    serverDefaults: serverDefaultsOf(definitions, catalog),
    scan: (auditor, locates) =>
      scanFiles(auditor, {
        documents: filesFor(auditor.coverage.unreadable).documents(),
        catalog,
        locates,
        warn,
      }),
  };
}

async function installedIn(
  client: ApiClient,
  catalog: KindCatalog,
  isOptional: boolean,
  options: SourceOptions,
): Promise<PolicySet> {
  const warn = (message: string): void => options.warn(printable(`warning: ${message}`));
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
async function clusterSource(client: ApiClient, options: SourceOptions): Promise<OpenedSource> {
  const { policies: paths } = options;
  const served = await discover(client, ONE_OFF_DISCOVERY);
  const { given, checkExceptions } = await policiesIn(options, served.catalog);
  const installed = await installedIn(client, served.catalog, given.rules.length > 0, options);
  const policies = installed.overlaidWith(given);
  checkExceptions(policies);
  const isTrialOfExceptions = given.rules.length === 0 && given.exceptions.length > 0;
  return {
    policies,
    rules: paths && !isTrialOfExceptions ? given.rules : policies.rules,
    scan: (auditor) => scanCluster(auditor, { client, ...served }),
  };
}

/** Opens what the flags name, for as long as `use` takes. */
export async function withSource<Value>(
  options: SourceOptions,
  use: (source: AuditSource) => Promise<Value>,
): Promise<Value> {
  const { inventory, policies, serverDefaults = true, namespace, now } = options;
  const clock = now === undefined ? systemClock : { ...systemClock, now: () => now };
  const useChecked = (source: OpenedSource): Promise<Value> => {
    if (source.rules.length > 0)
      return use({ ...source, ...(!serverDefaults && { serverDefaults }), namespace, clock });
    throw new InputError(
      policies
        ? printable(`there is no GatePolicy in ${policies.join(', ')}`)
        : 'there is no GatePolicy to use; name some with --policies',
    );
  };
  if (inventory) return useChecked(await fileSource(inventory, options));
  const cluster = namedCluster(options);
  if (!cluster)
    throw new InputError('say what to read: a cluster with --kubeconfig, or files with --inventory');

  const client = await connect(cluster);
  try {
    return await useChecked(await clusterSource(client, options));
  } catch (error) {
    throw error instanceof ApiError ? new InputError(printable(`${client.server}: ${error.message}`)) : error;
  } finally {
    client.close();
  }
}
