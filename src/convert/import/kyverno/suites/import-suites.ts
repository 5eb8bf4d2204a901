// `tallygate import kyverno --tests`.
import { basename } from 'node:path';
import { readDocuments, type SourceDocument } from '../../../../files/documents.js';
import { findFiles } from '../../../../files/find-files.js';
import { LocatedError } from '../../../../files/source.js';
import { kindOf } from '../../../../k8s/kinds.js';
import { InputError } from '../../../../util/errors.js';
import { own, type JsonObject } from '../../../../util/json.js';
import { printable } from '../../../../util/text.js';
import { messageAbout, printImport, readingNotes } from '../../driver.js';
import { convertSuite, type SuiteReport } from './convert-suite.js';

/** Where suites are customarily kept, beside their policy. */
const SUITE_FOLDER = '.kyverno-test';

const hasSuiteName = (file: string): boolean => /^kyverno-test\.ya?ml$/.test(basename(file));

/** The older form has no kind. One that is misspelt is taken too, to be reported rather than passed over. */
function isTest({ value, file }: SourceDocument): boolean {
  const { group, kind } = kindOf(value);
  const has = (field: string): boolean => own(value, field) !== undefined;
  return (
    (group === 'cli.kyverno.io' && kind === 'Test') ||
    (has('policies') && (has('results') || hasSuiteName(file)))
  );
}

/** Resolves to the command's exit status. Throws `InputError` if the paths can't be read, or hold no suite. */
export async function runSuiteImport(paths: readonly string[]): Promise<0 | 1> {
  const report: SuiteReport = { notes: [], failures: [] };
  const suites: JsonObject[] = [];
  for (const { path, named } of findFiles(paths, [SUITE_FOLDER])) {
    // A directory also holds files that aren't YAML until they are rendered.
    const onError = (error: InputError): void => {
      if (named && !(error instanceof LocatedError)) throw error;
      if (named || hasSuiteName(path)) report.failures.push(error.message);
      else report.notes.push(`passed over: ${error.message}`);
    };
    for await (const document of readDocuments([path], { onError })) {
      if (!isTest(document)) {
        if (hasSuiteName(path))
          report.failures.push(messageAbout(document, 'a Test needs policies and results'));
        else if (named) report.notes.push(messageAbout(document, 'passed over: it is not a Test'));
        continue;
      }
      report.notes.push(...readingNotes(document));
      try {
        suites.push(...(await convertSuite(document, report)));
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        report.failures.push(error.message);
      }
    }
  }
  if (suites.length + report.failures.length === 0)
    throw new InputError(
      `found no Kyverno Test, such as a kyverno-test.yaml, in ${printable(paths.join(', '))}`,
    );
  // Suites share policies, and what is said of those is said once.
  return printImport(suites, { notes: [...new Set(report.notes)], failures: [...new Set(report.failures)] });
}
