import { addressedKind } from '../engine/engine.js';
import type { PolicySet } from '../engine/policy-set.js';
import { serverDefaultsOf } from '../engine/static-engine.js';
import { formatLocation } from '../files/documents.js';
import { STANDARD_INPUT } from '../files/find-files.js';
import { ObjectFiles, whyUnknownKind, type ObjectDocument } from '../files/object-files.js';
import {
  compileDocuments,
  describeProblem,
  exceptionProblems,
  readPolicyDocuments,
  refuseErrors,
} from '../files/policy-files.js';
import { errorAt, type LocatedError } from '../files/source.js';
import { KINDS_WITH_DEFAULTS } from '../k8s/api-server/server-defaults.js';
import { builtinCatalog } from '../k8s/builtins.js';
import { CRD, withCustomKinds } from '../k8s/custom-kinds.js';
import { USUALLY_EXEMPT } from '../k8s/exempt-namespaces.js';
import type { KindCatalog } from '../k8s/kinds.js';
import { displayNameOf } from '../k8s/kube-object.js';
import type { AdmissionRequest } from '../k8s/review.js';
import type { ApiClient } from '../kube/client/api-client.js';
import { ApiError } from '../kube/client/api-error.js';
import { connect } from '../kube/connect.js';
import { discover, ONE_OFF_DISCOVERY } from '../kube/discovery.js';
import { namedCluster, type NamedCluster } from '../kube/named-cluster.js';
import type { Policy } from '../policy/policy.js';
import { liveReader } from '../replica/feeds/live-reader.js';
import { readInstalledPolicies } from '../replica/policies/installed-policies.js';
import { InputError } from '../util/errors.js';
import type { JsonObject } from '../util/json.js';
import { printable } from '../util/text.js';
import { listDefaults, listWhatPoliciesRead } from './cluster-reads.js';
import { ManifestPlayer, type Played } from './cluster/manifest-player.js';
import { exemptProblems } from './lint-policies.js';
import { ListedContents } from './listed-contents.js';
import { requestOf } from './requests.js';
import { SimulatedCluster } from './simulated-cluster.js';

export interface CheckOptions extends Partial<NamedCluster> {
  readonly policies?: readonly string[];
  readonly inventory?: readonly string[];
  readonly namespace?: string;
  readonly userInfo?: JsonObject;
  readonly explain?: boolean;
  /** Names and globs. Default: the cluster's, or without a cluster none. */
  readonly exemptNamespaces?: readonly string[];
  /** Judges a manifest as a CREATE even if the cluster has its object. */
  readonly asNew?: boolean;
  /** Milliseconds since 1970. Default: the present. */
  readonly now?: number;
  /** Default: true. */
  readonly serverDefaults?: boolean;
  /** Takes what is suspect about the input, a line at a time. */
  readonly warn: (line: string) => void;
}

export interface Checked extends Played {
  readonly document: ObjectDocument;
}

export interface CheckReport {
  readonly policies: PolicySet;
  readonly results: readonly Checked[];
  /** The files and documents that were not judged. */
  readonly unreadable: readonly LocatedError[];
}

/** One from a file stands in for the installed one of its name. */
async function loadPolicies(
  options: CheckOptions,
  catalog: KindCatalog,
  exempt: readonly string[],
  client?: ApiClient,
): Promise<PolicySet> {
  const { policies: paths = [], warn } = options;
  const documents = await readPolicyDocuments(paths);
  const { set, problems } = compileDocuments(documents, catalog);
  refuseErrors(problems);
  if (paths.length > 0 && documents.length === 0)
    throw new InputError(`no GatePolicy was found in ${paths.join(', ')}`);

  const installed = client && (await readInstalledPolicies(client, catalog));
  const all = installed?.set.overlaidWith(set) ?? set;
  for (const problem of [
    ...problems,
    ...exemptProblems(documents, set, exempt),
    ...exceptionProblems(documents, all),
  ])
    warn(describeProblem(problem));
  for (const warning of installed?.warnings ?? []) warn(printable(`warning: ${warning}`));
  if (all.policies.length > 0) return all;
  throw new InputError(
    `no GatePolicy was found in ${[...paths, ...(client ? ['the cluster'] : [])].join(', ')}`,
  );
}

function warningAbout(request: AdmissionRequest, catalog: KindCatalog): string | undefined {
  const { group, version, kind } = addressedKind(request, catalog);
  if (!catalog.find({ group, kind })) return whyUnknownKind({ group, version, kind }, catalog);
  const isNameless = request.subresource === '' && !request.name && !displayNameOf(request.object);
  return isNameless ? `the ${kind} has no metadata.name, so the API server would refuse it` : undefined;
}

/** Whether a policy's verdict on a Scale can do without the workload: it judges none, or names the kind Scale. */
const judgesAnyScaleAlike = ({ spec, rules }: Policy): boolean =>
  spec.match?.kinds?.some((kind) => kind === 'Scale.autoscaling' || kind === '*') === true ||
  !rules.some(({ routes }) => routes.some(({ subresource }) => subresource === 'scale'));

function nothingToCheck(paths: readonly string[], unreadable: readonly LocatedError[]): InputError {
  const names = paths.map((path) => (path === STANDARD_INPUT ? 'standard input' : path));
  const reasons = unreadable.map(({ message }) => printable(message));
  return new InputError(reasons.join('\n') || `no object to check was found in ${names.join(', ')}`);
}

async function checkAgainst(
  paths: readonly string[],
  options: CheckOptions,
  client?: ApiClient,
): Promise<CheckReport> {
  const documents: ObjectDocument[] = [];
  const unreadable: LocatedError[] = [];
  const files = new ObjectFiles(paths, { ...options, onUnreadable: (error) => unreadable.push(error) });
  for await (const document of files.documents()) documents.push(document);
  if (documents.length === 0) throw nothingToCheck(paths, unreadable);

  const inventory = new ObjectFiles(options.inventory ?? [], options);
  const served = client ? (await discover(client, ONE_OFF_DISCOVERY)).catalog : builtinCatalog;
  const { namespace, userInfo, explain, warn, serverDefaults: hasDefaults = true } = options;
  const definitions = await inventory.ofKinds(hasDefaults ? KINDS_WITH_DEFAULTS : [CRD]);
  const catalog = withCustomKinds(served, [...definitions, ...documents.map(({ value }) => value)]);
  const exempt =
    options.exemptNamespaces ?? (client && (await new ListedContents(client, served).exemptNamespaces()));
  const policies = await loadPolicies(options, catalog, exempt ?? USUALLY_EXEMPT, client);
  const details = { namespace, userInfo, takesLoneScale: policies.policies.every(judgesAnyScaleAlike) };
  const requests = documents.flatMap((document) => {
    try {
      const request = requestOf(document.value, catalog, details);
      const warning = warningAbout(request, catalog);
      if (warning) warn(printable(`${formatLocation(document.locate(['kind']))}: warning: ${warning}`));
      return [{ document, request }];
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      unreadable.push(errorAt(document.locate([]), error.message));
      return [];
    }
  });
  if (requests.length === 0) throw nothingToCheck(paths, unreadable);

  const read = client && liveReader(client, () => served);
  const serverDefaults = hasDefaults ? serverDefaultsOf(definitions, catalog) : undefined;
  const cluster = SimulatedCluster.start(policies, catalog, {
    serverDefaults,
    now: options.now,
    // A kind whose CRD comes with this change has no objects in the cluster yet.
    reader: read && (async (query, timeoutMs) => (served.find(query.kind) ? read(query, timeoutMs) : [])),
  });
  if (client) await listWhatPoliciesRead(cluster.staticEngine, client, served);
  if (client && serverDefaults) {
    const forbidden = await listDefaults(
      serverDefaults,
      requests.map(({ request }) => request),
      client,
      served,
    );
    if (forbidden.length > 0)
      warn(`warning: you may not list ${forbidden.join(', ')}, so objects are judged without their defaults`);
  }
  for await (const object of inventory.storedObjects()) cluster.store(object);

  const player = new ManifestPlayer(cluster, {
    exempt: exempt ?? (client ? USUALLY_EXEMPT : []),
    isExemptAssumed: !exempt,
    stored: client && !options.asNew ? { client, served } : undefined,
    explain,
  });
  const results: Checked[] = [];
  for await (const result of player.playAll(requests)) results.push(result);
  return { policies, results, unreadable };
}

/** Judges the objects and reviews in `paths` in order, each against a cluster that has the admitted ones before it. */
export async function checkManifests(paths: readonly string[], options: CheckOptions): Promise<CheckReport> {
  const { policies = [], inventory = [] } = options;
  const cluster = namedCluster(options);
  if (policies.length === 0 && !cluster)
    throw new InputError('there is nothing to check against; give --policies or --kubeconfig');
  if ([paths, policies, inventory].filter((list) => list.includes(STANDARD_INPUT)).length > 1)
    throw new InputError('standard input can be read only once; give "-" in one place');

  const client = cluster && (await connect(cluster));
  try {
    return await checkAgainst(paths, options, client);
  } catch (error) {
    throw error instanceof ApiError
      ? new InputError(printable(`can't read the cluster: ${error.message}`))
      : error;
  } finally {
    client?.close();
  }
}
