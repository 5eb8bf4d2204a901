import type { AuditRun } from '../../audit/audit-run.js';
import type { Result } from '../../audit/results.js';
import { Spool } from '../../audit/spool.js';

const entryOf = ({
  policy,
  rule,
  action,
  severity,
  message,
  field,
  group,
  dueToDefault,
  resource,
}: Result) => ({
  policy,
  rule,
  action,
  severity,
  message,
  field,
  group,
  dueToDefault,
  resource,
});

/** One violation a line. The summary comes last, when it is known. */
export async function* jsonFormat({ batches, summary, coverage }: AuditRun): AsyncGenerator<string> {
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
  const lists = { errors: errors.drain(), skipped: coverage.skipped, incomplete: coverage.gaps };
  for (const [name, entries] of Object.entries(lists)) {
    yield `${separator && '\n  '}],\n  "${name}": [`;
    separator = '';
    for (const entry of entries) yield line(entry);
  }
  const totals = {
    objects: coverage.objects,
    violations: summary.violations,
    errors: summary.errors || undefined,
  };
  yield `${separator && '\n  '}],\n  "summary": ${JSON.stringify(totals)}\n}\n`;
}
