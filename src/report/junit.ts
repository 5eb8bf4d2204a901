import { hasFailed, type CaseResult, type SuiteResult, type TestReport } from '../offline/run-suites.js';
import { indented } from '../offline/text-lines.js';
import { printable } from '../util/text.js';

export const NO_SUITE = 'no case was found; a suite is a YAML or JSON document of kind GateTest';

/** XML has no way to write most control characters, nor the last two of the first plane. */
const escaped = (text: string): string =>
  printable(text)
    .replace(/[\uFFFE\uFFFF]/g, '\uFFFD')
    .replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);

const attributes = (values: Record<string, string | number>): string =>
  Object.entries(values)
    .map(([name, value]) => ` ${name}="${escaped(String(value))}"`)
    .join('');

const totals = (cases: readonly CaseResult[]) => ({
  tests: cases.length,
  failures: cases.filter(hasFailed).length,
  errors: 0,
  time: cases.reduce((sum, { seconds }) => sum + seconds, 0).toFixed(3),
});

function caseElement(
  { name, location: { file, line }, failure, seconds }: CaseResult,
  classname: string,
): string[] {
  const start = `<testcase${attributes({ name, classname, file, line, time: seconds.toFixed(3) })}`;
  const [message] = failure;
  if (message === undefined) return [`${start}/>`];
  return [
    `${start}>`,
    `  <failure${attributes({ message })}>${failure.map(escaped).join('\n')}</failure>`,
    '</testcase>',
  ];
}

const suiteElement = ({ name, location: { file }, cases }: SuiteResult): string[] => [
  `<testsuite${attributes({ name, file, ...totals(cases) })}>`,
  ...indented(cases.flatMap((one) => caseElement(one, name))),
  '</testsuite>',
];

export function asJunit(report: TestReport): string {
  // A dashboard shows an empty report as green, so finding no suite is written as a failed case.
  const location = { file: '', line: 1, column: 1 };
  const nothing = {
    name: 'tallygate',
    location,
    cases: [{ name: 'finds a case', location, failure: [NO_SUITE], seconds: 0 }],
  };
  const suites = report.suites.length > 0 ? report.suites : [nothing];
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites${attributes({ name: 'tallygate', ...totals(suites.flatMap(({ cases }) => cases)) })}>`,
    ...indented(suites.flatMap(suiteElement)),
    '</testsuites>',
  ].join('\n');
}
