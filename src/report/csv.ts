import { formatLocation } from '../files/source.js';
import { printable } from '../util/text.js';
import type { FindingsReport, ReportedFinding } from './findings.js';

const COLUMNS = 'result,policy,rule,action,severity,apiVersion,kind,namespace,name,field,message';

// A spreadsheet runs a cell that starts like this, and in some locales it starts a cell after each semicolon.
const FORMULA_START = /(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g;

function cell(value = ''): string {
  const text = printable(value).replace(FORMULA_START, "$1'");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function rowOf(finding: ReportedFinding): string {
  const { isError, policy, rule, action, severity, resource, field, region } = finding;
  const { apiVersion, kind, namespace, name } = resource ?? {};
  // Without an object, only its position says what a problem is about.
  const message =
    !resource && region ? `${formatLocation(region.start)}: ${finding.message}` : finding.message;
  const cells = [policy, rule, action, severity, apiVersion, kind, namespace, name, field, message];
  return `${isError ? 'error' : 'violation'},${cells.map((value) => cell(value)).join(',')}\r\n`;
}

/** RFC 4180, with a row for each violation and each rule error that is not in the baseline. */
export async function* csvPieces({ findings }: FindingsReport): AsyncGenerator<string> {
  yield `${COLUMNS}\r\n`;
  for await (const finding of findings) if (finding.baselineState !== 'unchanged') yield rowOf(finding);
}
