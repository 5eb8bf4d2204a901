import type { AuditRun } from '../../audit/audit-run.js';
import type { Result } from '../../audit/results.js';
import { Spool } from '../../audit/spool.js';
import { unreadableEntries } from '../findings.js';
import type { Threshold } from '../threshold.js';

const entryOf = (result: Result) => ({
  policy: result.policy,
  rule: result.rule,
  action: result.action,
  severity: result.severity,
  message: result.message,
  field: result.field,
  fieldByName: result.fieldByName,
  group: result.group,
  dueToDefault: result.dueToDefault,
  resource: result.resource,
  foundIn: result.foundIn,
  objects: result.objects,
  baselineState: result.baselineState,
});

/** One violation a line. The summary comes last, when it is known. */
export async function* jsonFormat(
  { batches, summary, coverage, matches, workloads }: AuditRun,
  threshold: Threshold,
): AsyncGenerator<string> {
  const errors = new Spool<ReturnType<typeof entryOf>>();
  let separator = '';
  const line = (entry: object): string => {
    const text = `${separator}\n    ${JSON.stringify(entry)}`;
    separator = ',';
    return text;
  };

  yield '{\n  "violations": [';
  for await (const batch of batches) {
    let text = '';
    for (const result of batch) {
      if (result.isError) errors.push(entryOf(result));
      else text += line(entryOf(result));
    }
    yield text;
  }
  const lists = {
    errors: errors.drain(),
    skipped: coverage.skipped,
    incomplete: coverage.gaps,
    unreadable: unreadableEntries(coverage.unreadable),
    workloads,
    rules: matches(),
  };
  for (const [name, entries] of Object.entries(lists)) {
    if (!entries) continue;
    yield `${separator && '\n  '}],\n  "${name}": [`;
    separator = '';
    for (const entry of entries) yield line(entry);
  }
  const totals = {
    objects: coverage.objects,
    violations: summary.violations,
    errors: summary.errors || undefined,
    baseline: threshold.comparison,
  };
  yield `${separator && '\n  '}],\n  "summary": ${JSON.stringify(totals)}\n}\n`;
}
