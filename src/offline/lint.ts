import { readDocuments, type SourceDocument } from '../files/documents.js';
import { isPolicyDocument, readProblemsOf, type Problem } from '../files/policy-files.js';
import { asLocated } from '../files/source.js';
import { isCrd } from '../k8s/custom-kinds.js';
import { kindOf } from '../k8s/kinds.js';
import { InputError } from '../util/errors.js';
import { expectsNothing } from './expectation.js';
import { policyProblems, type LintOptions } from './lint-policies.js';
import { distinct, isError, problemsOf } from './problems.js';
import { isSuite, loadSuite } from './suite.js';

export interface LintReport {
  readonly summary: Readonly<Record<'policies' | 'exceptions' | 'suites' | 'errors' | 'warnings', number>>;
  /** In the order of their files and lines. */
  readonly problems: readonly Problem[];
}

async function suiteProblems(document: SourceDocument): Promise<readonly Problem[]> {
  try {
    const { cases } = await loadSuite(document);
    const empty = cases.filter(({ expect }) => expectsNothing(expect)).map(({ location }) => location);
    const message = cases.length > 0 ? 'this case expects nothing, and so fails' : 'this suite has no case';
    const locations = cases.length > 0 ? empty : [document.locate(['cases'])];
    return locations.map((location) => ({ severity: 'warning', ...location, field: '', message }));
  } catch (error) {
    return problemsOf(error, document.locate([]));
  }
}

/** No suite is given to kubectl. */
const duplicatesIn = (suite: SourceDocument): Problem[] =>
  readProblemsOf(suite).filter(({ message }) => !message.startsWith('kubectl'));

const startOf = (file: string) => ({ file, line: 1, column: 1 });

/** Everything that is wrong with the policies, exceptions and suites in these files and directories. */
export async function lintFiles(paths: readonly string[], options: LintOptions = {}): Promise<LintReport> {
  const problems: Problem[] = [];
  const documents: SourceDocument[] = [];
  const namedFiles = new Set<string>();
  const onError = (error: InputError, { file }: { file: string }): void => {
    problems.push(...problemsOf(asLocated(error, file), startOf(file)));
    namedFiles.delete(file);
  };
  for await (const document of readDocuments(paths, { onError })) {
    if (document.named) namedFiles.add(document.file);
    if (isSuite(document) || isPolicyDocument(document) || isCrd(document.value)) documents.push(document);
  }
  const NOTHING = 'no GatePolicy, GateException or GateTest';
  for (const file of namedFiles) {
    if (!documents.some((document) => document.file === file))
      problems.push({
        severity: 'error',
        ...startOf(file),
        field: '',
        message: `this file holds ${NOTHING}`,
      });
  }

  const suites = documents.filter(isSuite);
  const policies = documents.filter((document) => isPolicyDocument(document) && !isSuite(document));
  if (suites.length + policies.length + problems.length === 0)
    throw new InputError(`${NOTHING} was found in ${paths.join(', ')}`);
  const crds = documents.map(({ value }) => value).filter(isCrd);
  problems.push(...(await policyProblems(policies, crds, options)));
  for (const suite of suites) problems.push(...duplicatesIn(suite), ...(await suiteProblems(suite)));

  const sorted = distinct(problems).sort(
    (left, right) =>
      left.file.localeCompare(right.file, 'en') || left.line - right.line || left.column - right.column,
  );
  const exceptions = policies.filter(({ value }) => kindOf(value).kind === 'GateException').length;
  const errors = sorted.filter(isError).length;
  return {
    summary: {
      policies: policies.length - exceptions,
      exceptions,
      suites: suites.length,
      errors,
      warnings: sorted.length - errors,
    },
    problems: sorted,
  };
}
