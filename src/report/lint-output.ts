import { describeProblem } from '../files/policy-files.js';
import type { LintReport } from '../offline/lint.js';
import { counted } from '../util/text.js';
import { indentedJson } from './print.js';

function summaryLine({ summary: { policies, exceptions, suites, errors, warnings } }: LintReport): string {
  const found = [
    counted(policies, 'policy', 'policies'),
    counted(exceptions, 'exception'),
    counted(suites, 'suite'),
  ];
  return `${found.join(', ')}: ${counted(errors, 'error')}, ${counted(warnings, 'warning')}`;
}

export function printLint(report: LintReport, format: 'text' | 'json'): void {
  if (format === 'text') for (const problem of report.problems) console.error(describeProblem(problem));
  console.log(format === 'json' ? indentedJson(report) : summaryLine(report));
}
