import { describeProblem } from '../files/policy-files.js';
import type { LintReport } from '../offline/lint.js';
import { counted } from '../util/text.js';
import { problemsReport } from './findings.js';
import { indentedJson } from './print.js';
import { printFindings, type OutputFormat } from './shared-formats.js';

function summaryLine({ summary: { policies, exceptions, suites, errors, warnings } }: LintReport): string {
  const found = [
    counted(policies, 'policy', 'policies'),
    counted(exceptions, 'exception'),
    counted(suites, 'suite'),
  ];
  return `${found.join(', ')}: ${counted(errors, 'error')}, ${counted(warnings, 'warning')}`;
}

export async function printLint(report: LintReport, format: OutputFormat, strict = false): Promise<void> {
  if (format !== 'text' && format !== 'json')
    return printFindings(problemsReport(report.problems, strict), format);
  if (format === 'text') for (const problem of report.problems) console.error(describeProblem(problem));
  console.log(format === 'json' ? indentedJson(report) : summaryLine(report));
}
