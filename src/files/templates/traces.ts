import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { advance, errorAt, type LocatedError, type Location, type SourceComment } from '../source.js';

/** Helm's comment comes first in a document, so no more is kept to look for it. */
const HEAD_LENGTH = 2048;
const SOURCE_COMMENT = /^((?: *(?:#.*)?\n)*?)# Source: ([^\s:/]+\/(?:\S+\/)?(?:templates|crds)\/.*\S) *\n/;
/** Go's or Jinja's braces, where YAML would take them for its own: at the start of a line or of a value. */
const UNQUOTED_ACTION = /(?<=^ {0,200}|[:-] {1,20})\{[{%]/gm;
const MOST_ACTIONS = 1000;

const renderFirst = (chart: string): string =>
  `this template is not rendered; pipe in the output of "helm template ${chart}" as "-"`;

/** What the text of one document shows of templates: the one that it was rendered from, or that it still is one. */
export class TemplateTraces {
  private head = '';
  private readonly actions: Location[] = [];

  constructor(private readonly start: Location) {}

  add(text: string, from: Location): void {
    if (this.head.length < HEAD_LENGTH) this.head += text.slice(0, HEAD_LENGTH);
    if (!text.includes('{{') && !text.includes('{%')) return;
    let [location, passed] = [from, 0];
    for (const { index } of text.matchAll(UNQUOTED_ACTION)) {
      if (this.actions.length === MOST_ACTIONS) return;
      [location, passed] = [advance(location, text.slice(passed, index)), index];
      this.actions.push(location);
    }
  }

  get renderedFrom(): SourceComment | undefined {
    const [, before = '', path] = (this.head.includes('# Source: ') && SOURCE_COMMENT.exec(this.head)) || [];
    if (path === undefined || path.split('/').includes('..')) return undefined;
    return { path, line: advance(this.start, before).line };
  }

  /** A parser's words about a template would send its author to the wrong fix. */
  explain(error: LocatedError): LocatedError {
    const { renderedFrom } = this;
    if (renderedFrom) return errorAt(error.location, `${error.reason} (rendered from ${renderedFrom.path})`);
    // Braces further off may be in a block of text, such as an alert's, and have nothing to do with the error.
    const action = this.actions.find(({ line }) => Math.abs(line - error.location.line) <= 1);
    if (!action) return error;
    return errorAt(action, `${renderFirst('CHART')}, or if the braces are text, put the value in quotes`);
  }
}

/** A chart's template may be valid YAML, with every action in quotes, and would then be judged as what it is not. */
export function whyUnrendered(file: string): LocatedError | undefined {
  const steps = dirname(file).split(sep);
  const chart = steps
    .flatMap((step, at) => (step === 'templates' ? [steps.slice(0, at).join(sep) || '.'] : []))
    .findLast((directory) => existsSync(join(directory, 'Chart.yaml')));
  const text = chart === undefined ? '' : contentsOf(file);
  const at = text.indexOf('{{');
  if (chart === undefined || at < 0) return undefined;
  return errorAt(
    advance({ file, line: 1, column: 1 }, text.slice(0, at)),
    `${renderFirst(chart)}, and pass over the directory by putting a .tallygateignore file in it`,
  );
}

/** Empty if it can't be read. */
export function contentsOf(file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return '';
  }
}
