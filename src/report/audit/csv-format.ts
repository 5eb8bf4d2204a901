import type { AuditRun } from '../../audit/audit-run.js';
import type { Result } from '../../audit/results.js';
import { printable } from '../../util/text.js';

const COLUMNS = 'result,policy,rule,action,severity,apiVersion,kind,namespace,name,field,message';

// A spreadsheet runs a cell that starts like this, and in some locales it starts a cell after each semicolon.
const FORMULA_START = /(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g;

function cell(value = ''): string {
  const text = printable(value).replace(FORMULA_START, "$1'");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function rowOf({ isError, policy, rule, action, severity, resource, field, message }: Result): string {
  const { apiVersion, kind, namespace, name } = resource;
  const cells = [policy, rule, action, severity, apiVersion, kind, namespace, name, field, message];
  return `${isError ? 'error' : 'violation'},${cells.map((value) => cell(value)).join(',')}\r\n`;
}

/** RFC 4180, with a row for each violation and each rule error. */
export async function* csvFormat({ batches }: AuditRun): AsyncGenerator<string> {
  yield `${COLUMNS}\r\n`;
  for await (const batch of batches) yield batch.map(rowOf).join('');
}
