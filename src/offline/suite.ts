import { dirname, isAbsolute, join } from 'node:path';
import type { PolicySet } from '../engine/policy-set.js';
import { withDefaults } from '../engine/static-engine.js';
import type { Diagnostic } from '../expression/context.js';
import { readDocuments, type Location, type SourceDocument } from '../files/documents.js';
import { flatten, itemOf } from '../files/lists.js';
import { asObjectDocument, asStoredObject, ObjectFiles } from '../files/object-files.js';
import {
  compileDocuments,
  exceptionProblems,
  locateDiagnostic,
  readPolicyDocuments,
  type Problem,
} from '../files/policy-files.js';
import { errorAt } from '../files/source.js';
import { builtinCatalog } from '../k8s/builtins.js';
import { isCrd, withCustomKinds } from '../k8s/custom-kinds.js';
import { kindOf, type KindCatalog, type KindRef } from '../k8s/kinds.js';
import { nameOf, namespaceOf, type KubeObject } from '../k8s/kube-object.js';
import { isReview, type AdmissionRequest } from '../k8s/review.js';
import { validateShape } from '../policy/validate-shape.js';
import type { FieldPath } from '../util/errors.js';
import { own, withValueAt, type Json, type JsonObject } from '../util/json.js';
import { suggestion } from '../util/suggest.js';
import { quote } from '../util/text.js';
import type { Expectation } from './expectation.js';
import { distinct, isError, located, problemsOf, ProblemsError } from './problems.js';
import { parentNamed, requestOf } from './requests.js';
import { suiteSchema, type CaseSpec, type Given, type SuiteSpec } from './suite-schema.js';

/** The policies as one case has them: with its params, and compiled against the CRDs in its inventory. */
interface CompiledPolicies {
  readonly policyDocuments: readonly SourceDocument[];
  readonly policies: PolicySet;
  readonly catalog: KindCatalog;
  readonly warnings: readonly Problem[];
}

/** A case with its files read: everything that is needed to play it, here or on an API server. */
export interface TestCase extends CompiledPolicies {
  readonly name: string;
  readonly location: Location;
  readonly inventory: readonly KubeObject[];
  readonly request: AdmissionRequest;
  /** How often it is made. */
  readonly repeat: number;
  /** Milliseconds since 1970. */
  readonly now?: number;
  readonly serverDefaults: boolean;
  readonly expect: Expectation;
}

export interface Suite {
  readonly name: string;
  readonly location: Location;
  readonly cases: readonly TestCase[];
}

/** One whose kind is misspelt is taken too, to be reported rather than passed over. */
export const isSuite = ({ value }: SourceDocument): boolean =>
  kindOf(value).kind === 'GateTest' ||
  (own(value, 'cases') !== undefined && own(value, 'policies') !== undefined);

type Read = (path: string) => AsyncIterable<SourceDocument> | Promise<SourceDocument[]>;
const readObjects: Read = (path) => new ObjectFiles([path]).documents();
const readPolicies: Read = (path) => readPolicyDocuments([path]);
const readAnything: Read = (path) => readDocuments([path]);

/** The documents that a suite gives at `fieldPath`, inline or by a path from its own directory. */
async function documentsAt(
  suite: SourceDocument,
  fieldPath: FieldPath,
  given: Given,
  read: Read,
): Promise<SourceDocument[]> {
  if (typeof given !== 'string')
    return Array.from(flatten(itemOf(suite, given, ...fieldPath)), (item) => ({
      ...item,
      file: suite.file,
      named: true,
    }));
  const documents: SourceDocument[] = [];
  try {
    for await (const document of await read(isAbsolute(given) ? given : join(dirname(suite.file), given)))
      documents.push(document);
  } catch (error) {
    throw new ProblemsError(problemsOf(error, suite.locate(fieldPath)));
  }
  return documents;
}

async function allAt(
  suite: SourceDocument,
  fieldPath: FieldPath,
  list: readonly Given[] = [],
  read = readObjects,
) {
  const documents: SourceDocument[][] = [];
  for (const [index, given] of list.entries())
    documents.push(await documentsAt(suite, [...fieldPath, index], given, read));
  return documents.flat();
}

async function oneAt(
  suite: SourceDocument,
  fieldPath: FieldPath,
  given: Given,
  read = readObjects,
): Promise<SourceDocument> {
  const documents = await documentsAt(suite, fieldPath, given, read);
  const [only] = documents;
  if (only && documents.length === 1) return only;
  throw errorAt(suite.locate(fieldPath), `this must be one object, not ${documents.length}`);
}

function compileFor(
  documents: readonly SourceDocument[],
  inventory: readonly KubeObject[],
  params?: JsonObject,
): CompiledPolicies {
  const catalog = withCustomKinds(builtinCatalog, inventory);
  const policyDocuments = documents.map((document) =>
    params && kindOf(document.value).kind === 'GatePolicy'
      ? { ...document, value: withValueAt(document.value, ['spec', 'params'], params) }
      : document,
  );
  const { set, problems } = compileDocuments(policyDocuments, catalog);
  if (problems.some(isError)) throw new ProblemsError(problems.filter(isError));
  return {
    policyDocuments,
    policies: set,
    catalog,
    warnings: [...problems, ...exceptionProblems(documents, set)],
  };
}

/** A Scale has the name of what it scales. */
function scaledBy(
  given: KubeObject,
  inventory: readonly KubeObject[],
  catalog: KindCatalog,
): KindRef | undefined {
  const request = isReview(given) ? own(given, 'request') : { object: given };
  const scale = own(request, 'object');
  if (kindOf(scale).kind !== 'Scale' || own(request, 'resource') !== undefined) return undefined;
  return inventory
    .filter(
      (object) => nameOf(object) === nameOf(scale) && [namespaceOf(object), ''].includes(namespaceOf(scale)),
    )
    .map(kindOf)
    .find((kind) => catalog.find(kind)?.subresources.includes('scale'));
}

async function requestAt(
  suite: SourceDocument,
  fieldPath: FieldPath,
  spec: CaseSpec,
  inventory: readonly KubeObject[],
  catalog: KindCatalog,
) {
  const read = async (field: 'object' | 'oldObject'): Promise<KubeObject | undefined> => {
    const given = spec[field];
    return given === undefined
      ? undefined
      : asObjectDocument(await oneAt(suite, [...fieldPath, field], given)).value;
  };
  const oldObject = await read('oldObject');
  const object = (await read('object')) ?? (spec.operation === 'DELETE' ? oldObject : undefined);
  if (!object) throw errorAt(suite.locate(fieldPath), 'a case needs an object');
  const { operation, subresource, userInfo } = spec;
  return located(
    () => suite.locate(fieldPath),
    () => {
      const parent =
        spec.parent === undefined ? scaledBy(object, inventory, catalog) : parentNamed(spec.parent, catalog);
      return requestOf(object, catalog, { operation, oldObject, subresource, userInfo, parent });
    },
  );
}

async function expectationAt(
  suite: SourceDocument,
  fieldPath: FieldPath,
  spec: CaseSpec['expect'] = {},
): Promise<Expectation> {
  const { mutated, generated } = spec;
  const valuesOf = (documents: readonly SourceDocument[]): Json[] => documents.map(({ value }) => value);
  return {
    ...spec,
    mutated:
      typeof mutated === 'string'
        ? (await oneAt(suite, [...fieldPath, 'mutated'], mutated, readAnything)).value
        : mutated,
    generated:
      generated && valuesOf(await allAt(suite, [...fieldPath, 'generated'], generated, readAnything)),
  };
}

function inForce(
  suite: SourceDocument,
  fieldPath: FieldPath,
  documents: readonly SourceDocument[],
  without: readonly string[] = [],
): SourceDocument[] {
  const policies = documents.filter(({ value }) => kindOf(value).kind === 'GatePolicy');
  const names = policies.map(({ value }) => nameOf(value));
  for (const [index, name] of without.entries()) {
    if (names.includes(name)) continue;
    const message = `the suite has no policy ${quote(name)}${suggestion(name, names)}`;
    throw errorAt(suite.locate([...fieldPath, index]), message);
  }
  return documents.filter((one) => !(policies.includes(one) && without.includes(nameOf(one.value))));
}

async function casesOf(suite: SourceDocument, spec: SuiteSpec): Promise<TestCase[]> {
  const policyDocuments = await allAt(suite, ['policies'], spec.policies, readPolicies);
  if (!policyDocuments.some(({ value }) => kindOf(value).kind !== 'GateException'))
    throw errorAt(suite.locate(['policies']), 'no GatePolicy was found here');
  const shared = (await allAt(suite, ['inventory'], spec.inventory)).map(asStoredObject);
  let usual: CompiledPolicies | undefined;

  const cases: TestCase[] = [];
  const problems: Problem[] = [];
  for (const [index, one] of spec.cases.entries()) {
    const fieldPath = ['cases', index];
    try {
      const added = (await allAt(suite, [...fieldPath, 'inventory'], one.inventory)).map(asStoredObject);
      const documents = inForce(suite, [...fieldPath, 'without'], policyDocuments, one.without);
      const compiled =
        one.params !== undefined || one.without !== undefined || added.some(isCrd)
          ? compileFor(documents, [...shared, ...added], one.params ?? spec.params)
          : (usual ??= compileFor(documents, shared, spec.params));
      const inventory = [...shared, ...added].map((object) => withDefaults(object, compiled.catalog));
      const now = one.now ?? spec.now;
      cases.push({
        ...compiled,
        name: one.name,
        location: suite.locate(fieldPath),
        inventory,
        request: await requestAt(suite, fieldPath, one, inventory, compiled.catalog),
        repeat: one.repeat ?? 1,
        now: now === undefined ? undefined : Date.parse(now),
        serverDefaults: one.serverDefaults ?? spec.serverDefaults ?? false,
        expect: await expectationAt(suite, [...fieldPath, 'expect'], one.expect),
      });
    } catch (error) {
      problems.push(...problemsOf(error, suite.locate(fieldPath)));
    }
  }
  if (problems.length > 0) throw new ProblemsError(distinct(problems));
  return cases;
}

/** Reads a GateTest and the files that it names. Throws an InputError that lists what is wrong with them. */
export async function loadSuite(document: SourceDocument): Promise<Suite> {
  const diagnostics: Diagnostic[] = [];
  const spec = validateShape(suiteSchema, document.value, diagnostics);
  if (!spec) throw new ProblemsError(diagnostics.map((found) => locateDiagnostic(document, found)));
  return { name: spec.metadata.name, location: document.locate([]), cases: await casesOf(document, spec) };
}

/** What `load` makes of each document that it takes for a suite. Throws an InputError with the problems of all. */
export async function readSuites<Loaded>(
  paths: readonly string[],
  load: (document: SourceDocument) => Promise<Loaded> | Loaded | undefined,
): Promise<Loaded[]> {
  const suites: Loaded[] = [];
  const problems: Problem[] = [];
  for await (const document of readDocuments(paths)) {
    try {
      const suite = await load(document);
      if (suite) suites.push(suite);
    } catch (error) {
      problems.push(...problemsOf(error, document.locate([])));
    }
  }
  if (problems.length > 0) throw new ProblemsError(distinct(problems));
  return suites;
}

/** Every GateTest in these files and directories, with its cases as requests. */
export const loadSuites = (paths: readonly string[]): Promise<Suite[]> =>
  readSuites(paths, (document) => (isSuite(document) ? loadSuite(document) : undefined));
