import type { FieldPath } from '../../util/errors.js';

/** A key, or the dash of a list's item, in a template. Both numbers count from 1. */
export interface TemplateLine {
  readonly line: number;
  readonly column: number;
  /** From `column` to the end of the line. */
  readonly text: string;
}

const isItem = ({ text }: TemplateLine): boolean => text === '-' || text.startsWith('- ');
const keyIn = ({ text }: TemplateLine): string | undefined => /^["']?(.*?)["']?:(?: |$)/.exec(text)?.[1];

/** A template is not YAML, so it is read by its indentation alone. A line such as `- name: web` gives two entries. */
function linesIn(template: string): TemplateLine[] {
  return template.split(/\r?\n/).flatMap((written, at) => {
    const starts = [written.search(/\S|$/), /^ *- +(?=\S)/.exec(written)?.[0].length ?? written.length];
    return starts
      .map((start) => ({ line: at + 1, column: start + 1, text: written.slice(start).trimEnd() }))
      .filter(({ text }) => text !== '' && !text.startsWith('{{') && !text.startsWith('#'));
  });
}

/** What is nested in `parent`. A list may be indented no further than its key. */
function linesUnder(parent: TemplateLine, lines: readonly TemplateLine[]): TemplateLine[] {
  const following = lines.slice(lines.indexOf(parent) + 1);
  const end = following.findIndex(
    (one) => one.column < parent.column || (one.column === parent.column && (isItem(parent) || !isItem(one))),
  );
  return end < 0 ? following : following.slice(0, end);
}

function documentOf(kind: string, lines: readonly TemplateLine[]): readonly TemplateLine[] {
  const documents: TemplateLine[][] = [[]];
  for (const line of lines) {
    if (line.text === '---') documents.push([]);
    else documents.at(-1)?.push(line);
  }
  const isKind = ({ column, text }: TemplateLine): boolean => column === 1 && text === `kind: ${kind}`;
  return documents.find((document) => document.some(isKind)) ?? lines;
}

/** The line of a template that writes a field of its object of this kind, or else the nearest field above it. */
export function lineInTemplate(template: string, kind: string, place: FieldPath): TemplateLine | undefined {
  let lines = documentOf(kind, linesIn(template));
  let found = lines[0];
  for (const step of place) {
    const children = lines.filter(({ column }) => column === lines[0]?.column);
    const items = children.filter(isItem);
    // A loop writes many items from one.
    const child =
      typeof step === 'number'
        ? (items[step] ?? items.at(-1))
        : children.find((one) => !isItem(one) && keyIn(one) === step);
    if (!child) break;
    found = child;
    lines = linesUnder(child, lines);
  }
  return found;
}
