import { startAudit, type AuditRun } from '../audit/audit-run.js';
import type { AuditSource } from '../audit/audit-source.js';
import { csvFormat } from './audit/csv-format.js';
import { htmlFormat } from './audit/html-format.js';
import { jsonFormat } from './audit/json-format.js';
import { sarifFormat } from './audit/sarif-format.js';
import { describeNotes, textFormat } from './audit/text-format.js';
import { printPieces } from './print.js';
import { ProgressBar } from './progress-bar.js';

/** Each turns a run into text as it goes, so that none holds all the results. */
const FORMATS = {
  text: textFormat,
  json: jsonFormat,
  sarif: sarifFormat,
  csv: csvFormat,
  html: htmlFormat,
} satisfies Record<string, (run: AuditRun) => AsyncIterable<string>>;

export type AuditFormat = keyof typeof FORMATS;

/** Prints an audit while it runs, and returns it once it has ended. */
export async function printAudit(source: AuditSource, format: AuditFormat): Promise<AuditRun> {
  const progress = new ProgressBar(process.stderr);
  const run = startAudit(source, {
    // Text is printed after the scan. The other formats are printed during it, and would run into the bar.
    onProgress: format === 'text' || !process.stdout.isTTY ? progress.show : undefined,
    onEnd: () => progress.clear(),
    locates: format === 'sarif',
  });
  await printPieces(FORMATS[format](run));

  // CSV has no place for skipped rules, and a gap must be seen even if the report goes into a file.
  const { skipped, gaps } = run.coverage;
  if (format === 'csv') for (const line of describeNotes(skipped)) console.error(`skipped: ${line}`);
  if (format !== 'text' || !process.stdout.isTTY)
    for (const line of describeNotes(gaps)) console.error(`incomplete: ${line}`);
  return run;
}
