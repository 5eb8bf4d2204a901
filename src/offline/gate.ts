import { serverDefaultsOf } from '../engine/static-engine.js';
import { parseDocuments, type SourceDocument } from '../files/documents.js';
import { asObjectDocument, asStoredObject, ObjectFiles } from '../files/object-files.js';
import {
  compileDocuments,
  exceptionProblems,
  readPolicyDocuments,
  refuseErrors,
  type Problem,
} from '../files/policy-files.js';
import { KINDS_WITH_DEFAULTS } from '../k8s/api-server/server-defaults.js';
import { builtinCatalog } from '../k8s/builtins.js';
import { CRD, withCustomKinds } from '../k8s/custom-kinds.js';
import type { KubeObject } from '../k8s/kube-object.js';
import type { AdmissionRequest, Operation } from '../k8s/review.js';
import { InputError } from '../util/errors.js';
import { admit, type Outcome } from './admission.js';
import { parentNamed, requestOf } from './requests.js';
import { SimulatedCluster } from './simulated-cluster.js';

/** The path of a file or directory, or the object itself. */
export type Input = string | object;

export interface GateOptions {
  /** GatePolicies and GateExceptions. */
  readonly policies: readonly Input[];
  /** The objects that exist. CRDs among them make their kinds known. */
  readonly inventory?: readonly Input[];
  /** What `now` is, to rules and exceptions. Default: the present. */
  readonly now?: Date;
  /** Whether objects get what the API server would fill in before they are judged. Default: false. */
  readonly serverDefaults?: boolean;
}

export interface RequestOptions {
  /** Default: CREATE; UPDATE if there is an `oldObject`; for a subresource, the one that it takes. */
  readonly operation?: Operation;
  readonly oldObject?: object;
  readonly subresource?: string;
  /** The kind that a Scale belongs to, such as `Deployment`. */
  readonly parent?: string;
  readonly userInfo?: { readonly username?: string; readonly groups?: readonly string[] };
  readonly explain?: boolean;
}

/** Policies in front of a cluster that exists only in memory. */
export interface Gate {
  /** From compiling the policies. */
  readonly warnings: readonly Problem[];
  /** Mutates and validates a resource or an AdmissionReview, and stores nothing. */
  check(object: object, options?: RequestOptions): Promise<Outcome>;
  /** Like `check`, and what is admitted is then stored or deleted. */
  apply(object: object, options?: RequestOptions): Promise<Outcome>;
  /** Adds or replaces an object without judging it. */
  store(object: object): void;
}

/** By way of JSON, so that a client library's classes and dates arrive as the API server would send them. */
const documentsOf = (object: object, name: string): SourceDocument[] =>
  parseDocuments(JSON.stringify(object), name);

function oneObject(object: object, name: string): KubeObject {
  const [only, other] = documentsOf(object, name);
  if (!only || other) throw new InputError(`${name} must be one object, not a list`);
  return asObjectDocument(only).value;
}

const pathsIn = (inputs: readonly Input[]): string[] => inputs.filter((input) => typeof input === 'string');
const objectsIn = (inputs: readonly Input[], name: string): SourceDocument[] =>
  inputs.flatMap((input, index) =>
    typeof input === 'string' ? [] : documentsOf(input, `${name}[${index}]`),
  );

/** Throws an InputError that says what is wrong, and where, if a policy doesn't compile or there is none. */
export async function loadGate({
  policies,
  inventory = [],
  now,
  serverDefaults,
}: GateOptions): Promise<Gate> {
  const files = new ObjectFiles(pathsIn(inventory));
  const objects = objectsIn(inventory, 'inventory').map(asStoredObject);
  const definitions = [...(await files.ofKinds(serverDefaults ? KINDS_WITH_DEFAULTS : [CRD])), ...objects];
  const catalog = withCustomKinds(builtinCatalog, definitions);
  const documents = [...(await readPolicyDocuments(pathsIn(policies))), ...objectsIn(policies, 'policies')];
  const { set, problems } = compileDocuments(documents, catalog);
  refuseErrors(problems);
  if (set.policies.length === 0) throw new InputError('no GatePolicy was given');

  const cluster = SimulatedCluster.start(set, catalog, {
    now: now?.getTime(),
    serverDefaults: serverDefaults ? serverDefaultsOf(definitions, catalog) : undefined,
  });
  for await (const object of files.storedObjects()) cluster.store(object);
  for (const object of objects) cluster.store(object);

  const requestFor = (object: object, { oldObject, parent, ...details }: RequestOptions): AdmissionRequest =>
    requestOf(oneObject(object, 'object'), catalog, {
      ...details,
      oldObject: oldObject && oneObject(oldObject, 'oldObject'),
      parent: parent === undefined ? undefined : parentNamed(parent, catalog),
    });
  return {
    warnings: [...problems, ...exceptionProblems(documents, set)],
    check: async (object, options = {}) =>
      admit(cluster.staticEngine, requestFor(object, options), options.explain),
    apply: async (object, options = {}) => cluster.play(requestFor(object, options), options.explain),
    store(object) {
      for (const document of documentsOf(object, 'object')) cluster.store(asStoredObject(document));
    },
  };
}
