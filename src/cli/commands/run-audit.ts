import { once } from 'node:events';
import { withSource } from '../../audit/audit-source.js';
import { Auditor } from '../../audit/auditor.js';
import type { Scan } from '../../audit/results.js';
import { Summary } from '../../audit/summary.js';
import { csvFormat } from '../../report/audit/csv-format.js';
import type { Format } from '../../report/audit/format.js';
import { htmlFormat } from '../../report/audit/html-format.js';
import { jsonFormat } from '../../report/audit/json-format.js';
import { ProgressBar } from '../../report/audit/progress-bar.js';
import { sarifFormat } from '../../report/audit/sarif-format.js';
import { describeNotes, textFormat } from '../../report/audit/text-format.js';
import { systemClock } from '../../util/clock.js';
import { EXIT } from '../exit-status.js';
import type { SourceOptions } from '../source-options.js';

const FORMATS = {
  text: textFormat,
  json: jsonFormat,
  sarif: sarifFormat,
  csv: csvFormat,
  html: htmlFormat,
} satisfies Record<string, Format>;

export interface AuditOptions extends SourceOptions {
  readonly output: keyof typeof FORMATS;
}

const WRITE_CHARACTERS = 32 * 1024;

/** Writes in large pieces, and no faster than they are read. */
async function print(pieces: AsyncIterable<string>): Promise<void> {
  let text = '';
  for await (const piece of pieces) {
    text += piece;
    if (text.length < WRITE_CHARACTERS) continue;
    if (!process.stdout.write(text)) await once(process.stdout, 'drain');
    text = '';
  }
  process.stdout.write(text);
}

async function* counting(scan: Scan, summary: Summary, progress: ProgressBar): Scan {
  try {
    for await (const results of scan) {
      for (const result of results) summary.add(result);
      yield results;
    }
  } finally {
    progress.clear();
  }
}

export const runAudit = ({ output, ...options }: AuditOptions): Promise<number> =>
  withSource(options, async (source) => {
    const { policies, rules } = source;
    const progress = new ProgressBar(process.stderr);
    // The other formats are written as the scan goes, and would run into the bar.
    const onProgress = output === 'text' || !process.stdout.isTTY ? progress.show : undefined;
    const auditor = new Auditor({ policies, rules, clock: systemClock, onProgress });
    const summary = new Summary(rules);
    const { coverage } = auditor;
    const batches = counting(source.scan(auditor, output === 'sarif'), summary, progress);
    await print(FORMATS[output]({ batches, summary, coverage }));

    if (output === 'csv')
      for (const line of describeNotes(coverage.skipped)) console.error(`skipped: ${line}`);
    if (output !== 'text' || !process.stdout.isTTY)
      for (const line of describeNotes(coverage.gaps)) console.error(`incomplete: ${line}`);
    if (coverage.gaps.length > 0) return EXIT.badInput;
    return summary.violations + summary.errors > 0 ? EXIT.denied : EXIT.fine;
  });
