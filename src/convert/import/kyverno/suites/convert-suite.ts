// One Test becomes one GateTest that holds all that it needs, with a case for each result and resource.
import { basename, dirname, resolve } from 'node:path';
import type { SourceDocument } from '../../../../files/documents.js';
import { API_VERSION } from '../../../../k8s/api-group.js';
import { builtinCatalog } from '../../../../k8s/builtins.js';
import { withCustomKinds } from '../../../../k8s/custom-kinds.js';
import { kindOf, type KindCatalog } from '../../../../k8s/kinds.js';
import { nameOf, type KubeObject } from '../../../../k8s/kube-object.js';
import type { FieldPath } from '../../../../util/errors.js';
import { grouped } from '../../../../util/iterables.js';
import { isObject, objectAt, own, type JsonObject } from '../../../../util/json.js';
import { unlessEmpty } from '../../builders/policies.js';
import { Unconvertible, type ConvertedPolicy } from '../../conversion.js';
import { convertDocuments, messageAbout } from '../../driver.js';
import { vapImporter } from '../../vap/importer.js';
import { kyvernoImporter } from '../importer.js';
import { caseExpectation, type ExpectedResult } from './case-expectation.js';
import { caseRequest } from './case-request.js';
import { objectIdentity, placedObject, resourcesFitting, wantedBy } from './resources.js';
import type { CliResult } from './schema.js';
import { policiesInTheWay, sourceRulesOf, subjectOfResult } from './subject.js';
import { objectsNamedAt, readSuiteFiles, type SuiteFiles } from './suite-files.js';

export interface SuiteReport {
  readonly notes: string[];
  readonly failures: string[];
}

interface Prepared {
  readonly files: SuiteFiles;
  readonly catalog: KindCatalog;
  readonly converted: readonly ConvertedPolicy[];
  readonly resources: readonly KubeObject[];
  readonly inventory: readonly KubeObject[];
  /** Records a refusal, and then gives nothing. */
  attempt<Item>(work: () => Item[] | Promise<Item[]>): Promise<Item[]>;
}

const NO_PAYLOADS = 'Tallygate judges only Kubernetes objects';
const REFUSED_FIELDS = [
  ['checks', 'assertion trees are not translated; write them as results'],
  ['jsonPayload', NO_PAYLOADS],
  ['jsonPayloads', NO_PAYLOADS],
  ['httpPayloads', NO_PAYLOADS],
  ['envoyPayloads', NO_PAYLOADS],
] as const;

/** Canned answers, and what a policy that may get one mentions. */
const ANSWERS = [
  ['apiCallResponses', /apiCall|resource\.(Get|List)/],
  ['globalContextEntries', /globalReference|globalContext/],
] as const;

function namespacesIn({ values }: SuiteFiles): KubeObject[] {
  const selected = (values.namespaceSelector ?? []).map((metadata) => ({ metadata }));
  return [...selected, ...(values.namespaces ?? [])].map((one) => ({
    apiVersion: 'v1',
    kind: 'Namespace',
    ...one,
  }));
}

async function expectedBy(result: CliResult, { document }: SuiteFiles, place: FieldPath) {
  const read = async (...fields: (keyof CliResult)[]): Promise<KubeObject[] | undefined> => {
    const objects: KubeObject[] = [];
    for (const field of fields) {
      for (const path of [result[field]].flat())
        if (typeof path === 'string')
          objects.push(...(await objectsNamedAt(document, [...place, field], path)));
    }
    return unlessEmpty(objects);
  };
  const verdict = result.result ?? result.status;
  if (!verdict) throw new Unconvertible('it expects nothing; add "result", such as pass or fail', place);
  const expected: ExpectedResult = {
    verdict,
    patched: await read('patchedResources', 'patchedResource'),
    generated: await read('generatedResource', 'generatedResources'),
  };
  return { expected, cloned: (await read('cloneSourceResource')) ?? [] };
}

async function casesOfResult(result: CliResult, place: FieldPath, suite: Prepared): Promise<JsonObject[]> {
  const { files, catalog, converted, inventory } = suite;
  const sources = files.policies.map(({ value }) => value).filter(isObject);
  const subject = subjectOfResult(result, sources, converted, place);
  for (const [field, mention] of ANSWERS) {
    if (files.test[field]?.length && mention.test(JSON.stringify(own(subject.source, 'spec'))))
      throw new Unconvertible(
        `${field} is not translated; give the objects under clusterResources instead`,
        place,
      );
  }
  const { expected, cloned } = await expectedBy(result, files, place);
  const without = policiesInTheWay(subject, converted);
  const mutators = converted
    .filter((one) => !without.includes(one))
    .flatMap(({ source }) =>
      sourceRulesOf(source)
        .filter(({ mutate }) => mutate)
        .map((rule) => [source, rule] as const),
    );
  const setting = { files, catalog, inventory, subject, mutators, operation: result.operation };
  const about = [result.policy, subject.sourceRules.length > 0 && result.rule].filter(Boolean).join('/');

  const caseFor = (resource: KubeObject, at: FieldPath): JsonObject => {
    const request = caseRequest(setting, resource, at);
    return {
      name: [`${about}: ${expected.verdict} for ${objectIdentity(resource)}`, result.operation]
        .filter(Boolean)
        .join(' on '),
      without: unlessEmpty(without.map(({ name }) => name)),
      inventory: unlessEmpty([...cloned, ...request.inventory]),
      ...request.fields,
      expect: caseExpectation(expected, subject, resource, catalog, at),
    };
  };
  const cases: JsonObject[] = [];
  for (const wanted of wantedBy(result, place)) {
    for (const resource of await suite.attempt(() => resourcesFitting(wanted, suite.resources)))
      cases.push(...(await suite.attempt(() => [caseFor(resource, wanted.place)])));
  }
  return cases;
}

function convertPolicies({ policies, stored }: SuiteFiles, report: SuiteReport) {
  // Unnamed, so that neither importer remarks on what is the other's.
  const documents = [...policies, ...stored]
    .filter(({ value }) => kindOf(value).group !== 'cli.kyverno.io')
    .map((document) => ({ ...document, named: false }));
  const results = [kyvernoImporter, vapImporter].map((importer) => convertDocuments(importer, documents));
  report.notes.push(...results.flatMap(({ notes }) => notes));
  report.failures.push(...results.flatMap(({ failures }) => failures));
  return {
    documents: results.flatMap((result) => result.policies),
    converted: results.flatMap((result) => result.converted),
  };
}

/** Like Kyverno, this keeps the first of two namesakes. */
function distinctResources(
  { resources }: SuiteFiles,
  catalog: KindCatalog,
  report: SuiteReport,
): KubeObject[] {
  const placed = resources.map((document) => ({ document, object: placedObject(document.value, catalog) }));
  return grouped(placed, ({ object }) => objectIdentity(object)).map(([first, ...others]) => {
    for (const { document } of others)
      report.notes.push(messageAbout(document, 'passed over: an earlier resource has the same name'));
    return first.object;
  });
}

function suiteName({ test, document }: SuiteFiles): string {
  const folder = basename(dirname(resolve(document.file)).replace(/[/\\]\.kyverno-test$/, ''));
  return test.metadata?.name || test.name || folder || 'kyverno-test';
}

/** Gives no GateTest if no case is left. Throws `InputError` if the Test is malformed. */
export async function convertSuite(document: SourceDocument, report: SuiteReport): Promise<JsonObject[]> {
  const attempt: Prepared['attempt'] = async (work) => {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof Unconvertible)) throw error;
      report.failures.push(messageAbout(document, error.message, error.path));
      return [];
    }
  };
  return attempt(async () => {
    const files = await readSuiteFiles(document);
    const { results = [] } = files.test;
    for (const [field, why] of REFUSED_FIELDS)
      if (files.test[field]?.length) report.failures.push(messageAbout(document, why, [field]));
    if (results.length === 0) throw new Unconvertible('it expects nothing; add results', ['results']);
    const nameless = namespacesIn(files).some((one) => !nameOf(one));
    if (nameless) throw new Unconvertible('a namespace in its values has no metadata.name; add one');

    const stored = files.stored.map(({ value }) => objectAt(value));
    const catalog = withCustomKinds(builtinCatalog, stored);
    const inventory = grouped(
      [...stored, ...namespacesIn(files)].map((one) => placedObject(one, catalog)),
      objectIdentity,
    ).flatMap((namesakes) => namesakes.slice(-1));
    const { documents, converted } = convertPolicies(files, report);
    const resources = distinctResources(files, catalog, report);
    const suite = { files, catalog, converted, resources, inventory, attempt };
    const cases: JsonObject[] = [];
    for (const [at, result] of results.entries())
      cases.push(...(await attempt(() => casesOfResult(result, ['results', at], suite))));
    if (cases.length === 0) return [];
    const metadata = { name: suiteName(files) };
    return [
      {
        apiVersion: API_VERSION,
        kind: 'GateTest',
        metadata,
        policies: documents,
        inventory: unlessEmpty(inventory),
        cases,
      },
    ];
  });
}
