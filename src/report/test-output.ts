import { formatLocation } from '../files/documents.js';
import { describeProblem } from '../files/policy-files.js';
import { hasFailed, type CaseResult, type SuiteResult, type TestReport } from '../offline/run-suites.js';
import { indented } from '../offline/text-lines.js';
import { counted, printable } from '../util/text.js';
import { junitOf, JunitSuite, type JunitCase } from './junit.js';
import { indentedJson } from './print.js';

const NO_SUITE = "no case was found; a suite is a YAML or JSON document of kind GateTest, or gator's Suite";

function suiteLines({ name, location, cases }: SuiteResult, isVerbose: boolean): string[] {
  const caseLines = (one: CaseResult): string[] => {
    if (one.skipped) return [printable(`skip ${one.name}`)];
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
  const skipped = cases.filter((one) => one.skipped).length;
  const totals = `${cases.length - failed - skipped} passed, ${failed} failed${skipped > 0 ? `, ${skipped} skipped` : ''}`;
  return [
    ...report.suites.flatMap((suite) => suiteLines(suite, isVerbose)),
    ...unfiredLines(report),
    `${counted(report.suites.length, 'suite')}, ${counted(cases.length, 'case')}: ${totals}`,
  ].join('\n');
}

function asJunit({ suites, unfired }: TestReport, isStrict: boolean): string {
  const all = suites.map(
    ({ name, location, cases }) =>
      new JunitSuite(
        name,
        cases.map((one) => ({ ...one, classname: name })),
        location.file,
      ),
  );
  const classname = 'tallygate';
  const ofRun: JunitCase[] = (isStrict ? unfired : []).map(({ rule, location }) => ({
    name: `${rule} fires`,
    classname,
    location,
    failure: [`no case made ${rule} fire; add one that violates it`],
  }));
  // A dashboard shows an empty report as green, so finding no suite is written as a failed case.
  if (suites.length === 0) ofRun.push({ name: 'finds a case', classname, failure: [NO_SUITE] });
  if (ofRun.length > 0) all.push(new JunitSuite(classname, ofRun));
  return [...junitOf(all)].join('').trimEnd();
}

export function printTestReport(
  report: TestReport,
  format: 'text' | 'json' | 'junit',
  isVerbose: boolean,
  isStrict = false,
): void {
  for (const warning of report.warnings) console.error(describeProblem(warning));
  // JUnit lists the rules that never fired only when they are failures.
  if (format === 'junit') for (const line of unfiredLines(report)) console.error(line);
  if (format === 'json') console.log(indentedJson(report));
  else console.log(format === 'junit' ? asJunit(report, isStrict) : asText(report, isVerbose));
}
