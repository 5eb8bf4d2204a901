import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { AuditRun } from '../../audit/audit-run.js';
import type { Result } from '../../audit/results.js';
import { printable } from '../../util/text.js';
import { CLUSTER_SCOPE } from '../subject.js';
import { BODY, STYLE } from './html-page.js';
import { cellsOf } from './match-lines.js';
import { describeNotes } from './text-format.js';

const SCRIPT = readFileSync(new URL('browser/report.js', import.meta.url), 'utf8');

const MAX_SHARED_TEXTS = 20_000;
const LONGEST_SHARED_TEXT = 512;
const ROWS_PER_BLOCK = 1000;

const hashOf = (source: string): string => `'sha256-${createHash('sha256').update(source).digest('base64')}'`;

/** The page may run its own script and style, and can load or send nothing. */
const HEAD = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src ${hashOf(SCRIPT)}; style-src ${hashOf(STYLE)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tallygate audit</title>
<style>${STYLE}</style>
`;

/** With no `<` in it, data can't end its element. */
const dataBlock = (name: string, data: unknown): string =>
  `<script type="application/json" class="${name}">${JSON.stringify(data).replaceAll('<', '\\u003c')}</script>\n`;

/** Rows repeat most of their text. A cell is a number into the shared texts, or its own text once those are full. */
class RowEncoder {
  private readonly numbers = new Map<string, number>();
  private texts: string[] = [];
  private rows: (string | number)[][] = [];

  get isFull(): boolean {
    return this.rows.length >= ROWS_PER_BLOCK;
  }

  add({ isError, policy, rule, action, severity, resource, field = '', message }: Result): void {
    const { namespace = CLUSTER_SCOPE, kind, name } = resource;
    const shared = [
      policy,
      rule,
      isError ? 'Error' : action,
      severity ?? '',
      namespace,
      kind,
      field,
      message,
    ];
    this.rows.push([printable(name), ...shared.map((text) => this.cell(text))]);
  }

  flush(): string {
    const block = dataBlock('rows', { texts: this.texts, rows: this.rows });
    this.texts = [];
    this.rows = [];
    return block;
  }

  private cell(text: string): string | number {
    const known = this.numbers.get(text);
    if (known !== undefined) return known;
    if (this.numbers.size >= MAX_SHARED_TEXTS || text.length > LONGEST_SHARED_TEXT) return printable(text);
    this.texts.push(printable(text));
    return this.numbers.set(text, this.numbers.size).size - 1;
  }
}

/** One page that needs nothing else. Users' text is only ever data, which the script sets as text. */
export async function* htmlFormat({ batches, summary, coverage, matches }: AuditRun): AsyncGenerator<string> {
  yield HEAD + BODY;
  const encoder = new RowEncoder();
  for await (const batch of batches) {
    for (const result of batch) {
      encoder.add(result);
      if (encoder.isFull) yield encoder.flush();
    }
  }
  yield encoder.flush();
  yield dataBlock('facts', {
    time: new Date().toISOString(),
    objects: coverage.objects,
    policies: summary.policies.size,
    violations: summary.violations,
    errors: summary.errors,
    rules: matches().map((one) => ({ cells: cellsOf(one), warning: one.warning })),
    skipped: describeNotes(coverage.skipped),
    incomplete: describeNotes(coverage.gaps),
  });
  yield `<script>${SCRIPT}</script>\n</html>\n`;
}
