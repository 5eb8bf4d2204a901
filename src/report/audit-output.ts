import { startAudit, type AuditRun } from '../audit/audit-run.js';
import type { AuditSource } from '../audit/audit-source.js';
import type { Coverage, Result } from '../audit/results.js';
import type { WorkloadSettings } from '../audit/workloads/workload-auditor.js';
import { ruleId } from '../policy/rule-ref.js';
import { printable } from '../util/text.js';
import { htmlFormat } from './audit/html-format.js';
import { jsonFormat } from './audit/json-format.js';
import { describeNotes, textFormat } from './audit/text-format.js';
import { workloadLines } from './audit/workload-lines.js';
import { noticeOf, type Notice } from './findings.js';
import { printPieces } from './print.js';
import { ProgressBar } from './progress-bar.js';
import { printFindings, type OutputFormat } from './shared-formats.js';
import type { Threshold } from './threshold.js';

export type AuditFormat = OutputFormat | 'html';

interface AuditOutput {
  readonly format: AuditFormat;
  readonly threshold: Threshold;
  readonly byWorkload?: WorkloadSettings;
}

/** Each turns a run into text as it goes, so that none holds all the results. */
const OWN_FORMATS = { text: textFormat, json: jsonFormat, html: htmlFormat };

async function* findingsOf({ batches }: AuditRun, format: AuditFormat): AsyncGenerator<Result> {
  for await (const batch of batches) {
    // CSV has a column that says so.
    for (const result of batch)
      yield result.isError && format !== 'csv'
        ? { ...result, message: `the rule failed: ${result.message}` }
        : result;
  }
}

const noticesOf = ({ unreadable, gaps, skipped }: Coverage): Notice[] => [
  ...unreadable.map(noticeOf),
  ...gaps.map((gap): Notice => ({ level: 'error', message: `${ruleId(gap)}: ${gap.reason}`, fails: true })),
  ...skipped.map((note): Notice => ({
    level: 'note',
    message: `${ruleId(note)}: skipped because ${note.reason}`,
    fails: false,
  })),
];

/** What a format has no place for, and a gap, which must be seen even if the report goes into a file. */
function printRemarks({ coverage, workloads }: AuditRun, format: AuditFormat): void {
  const { skipped, gaps, unreadable } = coverage;
  if (workloads && format !== 'text' && format !== 'json')
    for (const line of workloadLines(workloads)) console.error(line);
  if (format === 'csv') for (const line of describeNotes(skipped)) console.error(`skipped: ${line}`);
  for (const { message } of unreadable) console.error(printable(message));
  if (format !== 'text' || !process.stdout.isTTY)
    for (const line of describeNotes(gaps)) console.error(`incomplete: ${line}`);
}

/** Prints an audit while it runs, and returns it once it has ended. */
export async function printAudit(
  source: AuditSource,
  { format, threshold, byWorkload }: AuditOutput,
): Promise<AuditRun> {
  if (threshold.baseline && threshold.baseline.isByWorkload !== Boolean(byWorkload))
    threshold.warn(
      `warning: the baseline was written ${byWorkload ? 'without' : 'with'} --group-by workload, so its pods' violations will seem new; write it again with these flags`,
    );
  const progress = new ProgressBar(process.stderr);
  const showsOnlyNew = format === 'text' || format === 'html';
  const run = startAudit(source, {
    // Text is printed after the scan. The other formats are printed during it, and would run into the bar.
    onProgress: format === 'text' || !process.stdout.isTTY ? progress.show : undefined,
    onEnd() {
      progress.clear();
      if (source.namespace !== undefined && run.coverage.objects === 0)
        threshold.warn(
          `warning: namespace ${source.namespace} has no object that a rule judges; check its name`,
        );
    },
    locates: format === 'sarif' || format === 'junit',
    byWorkload,
    select: (results) =>
      results
        .map((result) => threshold.judge(result))
        .filter(({ baselineState }) => !showsOnlyNew || baselineState !== 'unchanged'),
  });
  if (format === 'text' || format === 'json' || format === 'html') {
    await printPieces(OWN_FORMATS[format](run, threshold));
  } else {
    const notices = (): Notice[] => [...noticesOf(run.coverage), ...threshold.notices];
    const findings = findingsOf(run, format);
    await printFindings(
      { command: 'audit', findings, fails: threshold.fails, notices, policies: source.policies },
      format,
    );
  }
  printRemarks(run, format);
  if (format === 'html' || format === 'csv')
    for (const line of threshold.comparisonLines) console.error(line);
  return run;
}
