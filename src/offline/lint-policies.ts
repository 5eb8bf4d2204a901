import type { PolicySet } from '../engine/policy-set.js';
import type { Diagnostic } from '../expression/context.js';
import type { SourceDocument } from '../files/documents.js';
import {
  compileDocuments,
  exceptionProblems,
  locateDiagnostic,
  type LoadedPolicies,
  type Problem,
} from '../files/policy-files.js';
import { builtinCatalog } from '../k8s/builtins.js';
import { withCustomKinds } from '../k8s/custom-kinds.js';
import { USUALLY_EXEMPT } from '../k8s/exempt-namespaces.js';
import { kindOf, type KindCatalog } from '../k8s/kinds.js';
import { nameOf } from '../k8s/kube-object.js';
import { ApiError } from '../kube/client/api-error.js';
import type { KubeApi } from '../kube/client/kube-api.js';
import { connect } from '../kube/connect.js';
import { discover, ONE_OFF_DISCOVERY } from '../kube/discovery.js';
import { namedCluster, type NamedCluster } from '../kube/named-cluster.js';
import type { Exception } from '../policy/exception.js';
import type { Policy } from '../policy/policy.js';
import { clusterWarnings } from '../policy/warnings/cluster.js';
import { exemptWarnings } from '../policy/warnings/exempt.js';
import { mentionsIn } from '../policy/warnings/mentions.js';
import { warningAt } from '../policy/warnings/warning.js';
import { readInstalledPolicies } from '../replica/policies/installed-policies.js';
import { InputError } from '../util/errors.js';
import type { Value } from '../util/json.js';
import { printable } from '../util/text.js';
import { ListedContents } from './listed-contents.js';
import { isError } from './problems.js';

export interface LintOptions extends Partial<NamedCluster> {
  /** Names and globs. Default: the cluster's, or else those of a default installation. */
  readonly exemptNamespaces?: readonly string[];
}

/** Each that compiles, with its document. Of two that have one name, that is the first. */
function withDocuments(documents: readonly SourceDocument[], { policies, exceptions }: PolicySet) {
  const byName = new Map(
    documents.toReversed().map((one) => [`${kindOf(one.value).kind} ${nameOf(one.value)}`, one]),
  );
  return [...policies, ...exceptions].flatMap((loaded: Policy | Exception) => {
    const document = byName.get(`${'rules' in loaded ? 'GatePolicy' : 'GateException'} ${loaded.name}`);
    const locate = (found: readonly Diagnostic[]): Problem[] =>
      document ? found.map((one) => locateDiagnostic(document, one)) : [];
    return { loaded, locate };
  });
}

/** Where the policies that were compiled from these documents aim at an exempt namespace. */
export const exemptProblems = (
  documents: readonly SourceDocument[],
  set: PolicySet,
  exempt: readonly string[],
): Problem[] =>
  withDocuments(documents, set).flatMap(({ loaded, locate }) =>
    'rules' in loaded ? locate(exemptWarnings(loaded, exempt)) : [],
  );

/** The compiler's problems, and those that depend on the exempt namespaces and on the other policies. */
function inInstallation(
  documents: readonly SourceDocument[],
  { set, problems }: LoadedPolicies,
  exempt: readonly string[],
  installed?: PolicySet,
): Problem[] {
  return [
    ...problems,
    ...exemptProblems(documents, set, exempt),
    // A policy that doesn't compile is not in the set, and its exceptions would seem to name nothing.
    ...(problems.some(isError) ? [] : exceptionProblems(documents, installed?.overlaidWith(set) ?? set)),
  ];
}

/** A CRD among the files takes the place of the installed one. */
async function catalogFor(
  documents: readonly SourceDocument[],
  crds: readonly Value[],
  cluster: ListedContents,
): Promise<KindCatalog> {
  const named = withCustomKinds(cluster.catalog, crds);
  const { policies, exceptions } = compileDocuments(documents, named).set;
  const kinds = [...policies, ...exceptions].flatMap((loaded) =>
    [...mentionsIn(loaded, named)].flatMap((mention) => (mention.type === 'kind' ? mention.kind : [])),
  );
  return withCustomKinds(cluster.catalog, [
    ...(await cluster.crdsOf(kinds.filter((kind) => !named.schemaOf(kind)))),
    ...crds,
  ]);
}

async function inCluster(
  documents: readonly SourceDocument[],
  crds: readonly Value[],
  options: LintOptions,
  client: KubeApi,
): Promise<Problem[]> {
  const cluster = new ListedContents(client, (await discover(client, ONE_OFF_DISCOVERY)).catalog);
  const catalog = await catalogFor(documents, crds, cluster);
  const compiled = compileDocuments(documents, catalog);
  const installed =
    compiled.set.exceptions.length > 0
      ? await cluster.ifAllowed(
          'list the installed policies, so exceptions are checked against these files alone',
          () => readInstalledPolicies(client, cluster.catalog),
        )
      : undefined;
  const exempt = options.exemptNamespaces ?? (await cluster.exemptNamespaces()) ?? USUALLY_EXEMPT;
  const problems = inInstallation(documents, compiled, exempt, installed?.set);

  // Of a kind or a glob that is wrong anywhere, there is no need to say that it is wrong here too.
  const positionOf = ({ file, line, column }: Problem): string => `${line}:${column}:${file}`;
  const taken = new Set(problems.map(positionOf));
  for (const { loaded, locate } of withDocuments(documents, compiled.set)) {
    const found = await clusterWarnings(mentionsIn(loaded, catalog), cluster, catalog);
    problems.push(
      ...locate(found).filter((problem) => !taken.has(positionOf(problem))),
      ...locate(cluster.takeRefusals().map((message) => warningAt({ place: [] }, message))),
    );
  }
  return problems;
}

/** What is wrong with these policies and exceptions: by themselves, and in the cluster if one is named. */
export async function policyProblems(
  documents: readonly SourceDocument[],
  crds: readonly Value[],
  options: LintOptions,
): Promise<Problem[]> {
  const cluster = namedCluster(options);
  if (!cluster) {
    const compiled = compileDocuments(documents, withCustomKinds(builtinCatalog, crds));
    return inInstallation(documents, compiled, options.exemptNamespaces ?? USUALLY_EXEMPT);
  }
  const client = await connect(cluster);
  try {
    return await inCluster(documents, crds, options, client);
  } catch (error) {
    throw error instanceof ApiError
      ? new InputError(printable(`can't read the cluster: ${error.message}`))
      : error;
  } finally {
    client.close();
  }
}
