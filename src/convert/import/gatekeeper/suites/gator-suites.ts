// The suites of `gator verify`, for `tallygate test`.
import type { SourceDocument } from '../../../../files/documents.js';
import type { ForeignCase, ForeignSuite, SuiteFormat } from '../../../../files/foreign-suite.js';
import { kindOf } from '../../../../k8s/kinds.js';
import { nameOf } from '../../../../k8s/kube-object.js';
import { InputError } from '../../../../util/errors.js';
import { compilingImporter, gatekeeperImporter } from '../importer.js';
import { importTest, type ImportedTest, type Importers } from './imported-test.js';
import { runGatorCase } from './run-case.js';
import { parseGatorSuite, type GatorTest } from './schema.js';
import { SuitePlace } from './suite-place.js';

const skip: ForeignCase['run'] = () => Promise.resolve('skipped');

/** As in gator, a file that can't be used fails the cases that need it, and the others still run. */
const failingOnBadInput =
  (run: ForeignCase['run']): ForeignCase['run'] =>
  async (judge) => {
    try {
      return await run(judge);
    } catch (error) {
      if (error instanceof InputError) return error.message.split('\n');
      throw error;
    }
  };

function casesOf(test: GatorTest, name: string, place: SuitePlace, importers: Importers): ForeignCase[] {
  const { location } = place;
  if (test.invalid) {
    if (!test.skip)
      place.warn("this test is skipped: it is of the template's schema, and a policy's params have none");
    return [{ name, location, run: skip }];
  }
  let importing: Promise<ImportedTest> | undefined;
  const imported = (): Promise<ImportedTest> => (importing ??= importTest(test, place, importers));
  if (!test.cases?.length)
    return [{ name, location, run: test.skip ? skip : failingOnBadInput(() => imported().then(() => [])) }];

  return test.cases.map((spec, index) => {
    const here = place.at('cases', index);
    const run = failingOnBadInput(async (judge) => runGatorCase(spec, await imported(), here, judge));
    return {
      name: `${name}/${spec.name ?? `case ${index + 1}`}`,
      location: here.location,
      run: test.skip || spec.skip ? skip : run,
    };
  });
}

function loadGatorSuite(document: SourceDocument, importers: Importers): ForeignSuite {
  const { suite, warnings } = parseGatorSuite(document);
  const place = new SuitePlace(document, warnings);
  const cases = (suite.tests ?? []).flatMap((test, index) =>
    casesOf(
      suite.skip ? { ...test, skip: true } : test,
      test.name ?? `test ${index + 1}`,
      place.at('tests', index),
      importers,
    ),
  );
  return { name: nameOf(document.value) || document.file, location: place.location, cases, warnings };
}

export const gatorSuites = (
  importers: Importers = { usual: gatekeeperImporter, compiling: compilingImporter },
): SuiteFormat => ({
  // One whose kind is misspelt is taken too, to be reported rather than passed over.
  recognises: ({ value }) => kindOf(value).group === 'test.gatekeeper.sh',
  load: (document) => loadGatorSuite(document, importers),
});
