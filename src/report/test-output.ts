import { formatLocation } from '../files/documents.js';
import { describeProblem } from '../files/policy-files.js';
import { hasFailed, type CaseResult, type SuiteResult, type TestReport } from '../offline/run-suites.js';
import { indented } from '../offline/text-lines.js';
import { counted, printable } from '../util/text.js';
import { asJunit, NO_SUITE } from './junit.js';
import { indentedJson } from './print.js';

function suiteLines({ name, location, cases }: SuiteResult, isVerbose: boolean): string[] {
  const caseLines = (one: CaseResult): string[] => {
    if (!hasFailed(one)) return isVerbose ? [printable(`ok   ${one.name}`)] : [];
    return [printable(`FAIL ${one.name} (${formatLocation(one.location)})`), ...indented(one.failure)];
  };
  const mark = cases.some(hasFailed) ? 'FAIL' : 'ok  ';
  return [
    printable(`${mark} ${name} (${location.file}, ${counted(cases.length, 'case')})`),
    ...indented(cases.flatMap(caseLines)),
  ];
}

const unfiredLines = ({ unfired }: TestReport): string[] =>
  unfired.length === 0
    ? []
    : [
        'No case made these rules fire:',
        ...indented(unfired.map(({ rule, location }) => printable(`${rule} (${formatLocation(location)})`))),
      ];

function asText(report: TestReport, isVerbose: boolean): string {
  if (report.suites.length === 0) return `FAIL ${NO_SUITE}`;
  const cases = report.suites.flatMap((suite) => suite.cases);
  const failed = cases.filter(hasFailed).length;
  return [
    ...report.suites.flatMap((suite) => suiteLines(suite, isVerbose)),
    ...unfiredLines(report),
    `${counted(report.suites.length, 'suite')}, ${counted(cases.length, 'case')}: ${cases.length - failed} passed, ${failed} failed`,
  ].join('\n');
}

export function printTestReport(
  report: TestReport,
  format: 'text' | 'json' | 'junit',
  isVerbose: boolean,
): void {
  for (const warning of report.warnings) console.error(describeProblem(warning));
  // JUnit has no place for the rules that never fired.
  if (format === 'junit') for (const line of unfiredLines(report)) console.error(line);
  if (format === 'json') console.log(indentedJson(report));
  else console.log(format === 'junit' ? asJunit(report) : asText(report, isVerbose));
}
