// CEL as tokens with their places, so that a part can be replaced and the author's layout and comments kept.
import { literalText, parseCel } from '../../../expression/cel/parse.js';
import { SyntaxProblem } from '../../../util/errors.js';

/** Tokens, from the first to the last. */
export type TokenSpan = readonly [first: number, last: number];

export interface CelEdit {
  readonly span: TokenSpan;
  readonly text: string;
}

const QUOTES = String.raw`"""|'''|"|'`;
const TOKEN = new RegExp(
  [
    '//.*',
    String.raw`(?:[bB]?[rR]|[rR][bB])(${QUOTES})[^]*?(?:\1|$)`,
    String.raw`[bB]?(${QUOTES})(?:\\[^]?|(?!\2)[^\\])*(?:\2|$)`,
    '`[^`]*`',
    String.raw`\d+\.\d\w*|\w+|\.\?|&&|\|\||[=!<>]=|\S`,
  ].join('|'),
  'g',
);
const NAME = /^[A-Za-z_]\w*$/;
const OPENERS = ['(', '[', '{'];
const CLOSERS = [')', ']', '}'];
const ONE_NAME = ['filter', 'map', 'sortBy', 'optMap', 'optFlatMap', 'bind'];
const UP_TO_TWO_NAMES = 'all exists exists_one existsOne transformList transformMap transformMapEntry'.split(
  ' ',
);

export class CelTokens {
  private readonly tokens: { text: string; start: number; end: number }[];
  private readonly partners = new Map<number, number>();
  /** For each token, the bracket that it is inside. */
  private readonly parents: (number | undefined)[] = [];

  constructor(readonly source: string) {
    this.tokens = [...source.matchAll(TOKEN)]
      .filter(([text]) => !text.startsWith('//'))
      .map(({ 0: text, index: start }) => ({ text, start, end: start + text.length }));
    const open: number[] = [];
    for (const [at, { text }] of this.tokens.entries()) {
      const opener = CLOSERS.includes(text) ? open.pop() : undefined;
      if (opener !== undefined) this.partners.set(at, opener).set(opener, at);
      this.parents.push(open.at(-1));
      if (OPENERS.includes(text)) open.push(at);
    }
  }

  get positions(): number[] {
    return [...this.tokens.keys()];
  }

  get whole(): TokenSpan {
    return [0, this.tokens.length - 1];
  }

  /** Empty beyond either end. */
  at(position: number): string {
    return this.tokens[position]?.text ?? '';
  }

  /** Whether these tokens stand in a row from `position`. */
  has(position: number, ...texts: readonly string[]): boolean {
    return texts.every((text, offset) => this.at(position + offset) === text);
  }

  text([first, last]: TokenSpan): string {
    return this.source.slice(this.tokens[first]?.start ?? 0, this.tokens[last]?.end ?? 0);
  }

  /** The bracket that goes with this one; itself if there is none. */
  partner(position: number): number {
    return this.partners.get(position) ?? position;
  }

  isName(position: number): boolean {
    return NAME.test(this.at(position)) && this.at(position) !== 'in';
  }

  isField(position: number): boolean {
    return ['.', '.?'].includes(this.at(position - 1));
  }

  /** Whether the token is this name, and means what the environment gives for it. */
  isRoot(position: number, name: string): boolean {
    return this.at(position) === name && !this.isField(position) && this.binderOf(position) === undefined;
  }

  reads(name: string): boolean {
    return this.positions.some((at) => this.isRoot(at, name));
  }

  /** The parts of a span between the separators that are not in brackets. */
  split([first, last]: TokenSpan, separator: string): TokenSpan[] {
    const parts: TokenSpan[] = [];
    let start = first;
    for (let at = first; at <= last; at = Math.max(at, this.partner(at)) + 1) {
      if (this.at(at) !== separator) continue;
      parts.push([start, at - 1]);
      start = at + 1;
    }
    return start <= last ? [...parts, [start, last]] : parts;
  }

  /** The arguments, items or entries in the bracket that opens here. */
  items(opener: number): TokenSpan[] {
    return this.split([opener + 1, this.partner(opener) - 1], ',');
  }

  /** The opening parenthesis of the macro that binds this name, if one does. */
  binderOf(position: number): number | undefined {
    if (!this.isName(position) || this.isField(position)) return undefined;
    for (let open = this.parents[position]; open !== undefined; open = this.parents[open]) {
      const macro = this.at(open) === '(' && this.isField(open - 1) ? this.at(open - 1) : '';
      if (!ONE_NAME.includes(macro) && !UP_TO_TWO_NAMES.includes(macro)) continue;
      const items = this.items(open);
      const [from = -1, to = -1] = macro === 'bind' ? (items[1] ?? []) : [];
      if (position >= from && position <= to) continue;
      const names = items.slice(0, UP_TO_TWO_NAMES.includes(macro) && items.length > 2 ? 2 : 1);
      if (names.some((name) => this.text(name) === this.at(position))) return open;
    }
    return undefined;
  }

  /** Whether the span means the same outside the loops that it is in. */
  standsAlone([first, last]: TokenSpan): boolean {
    return this.positions.slice(first, last + 1).every((at) => (this.binderOf(at) ?? first) >= first);
  }

  /** The chain of selections, calls and indexes that ends with this token. */
  chainTo(last: number): TokenSpan {
    let at = last;
    for (;;) {
      at = Math.min(at, this.partner(at));
      const continues = this.isName(at - 1) || CLOSERS.includes(this.at(at - 1));
      if (OPENERS.includes(this.at(at)) && continues) at -= 1;
      else if (this.isField(at) && at > 1) at -= 2;
      else return [at, last];
    }
  }

  /** The value of a span that is one string literal. */
  string(span: TokenSpan | undefined): string | undefined {
    if (!span || span[0] !== span[1] || !/['"]$/.test(this.at(span[0]))) return undefined;
    try {
      return literalText(parseCel(this.text(span)));
    } catch (error) {
      if (error instanceof SyntaxProblem) return undefined;
      throw error;
    }
  }

  /** The source with these edits, which don't overlap. */
  edited(edits: readonly CelEdit[]): string {
    return edits
      .toSorted((left, right) => right.span[0] - left.span[0])
      .reduce(
        (source, { span: [first, last], text }) =>
          source.slice(0, this.tokens[first]?.start) + text + source.slice(this.tokens[last]?.end),
        this.source,
      );
  }
}

export type CelRewrite = (tokens: CelTokens, position: number) => CelEdit | undefined;

/** Makes the edits that don't overlap, all at once. */
export function editCel(source: string, rewrite: CelRewrite): string {
  const tokens = new CelTokens(source);
  return tokens.edited(tokens.positions.flatMap((at) => rewrite(tokens, at) ?? []));
}

/** Makes edits that may nest, inner ones first. An edit's text must not call for the same edit again. */
export function rewriteCel(source: string, rewrite: CelRewrite): string {
  for (let tokens = new CelTokens(source); ;) {
    let edit: CelEdit | undefined;
    for (let at = tokens.whole[1]; at >= 0 && !edit; at--) edit = rewrite(tokens, at);
    if (!edit) return tokens.source;
    tokens = new CelTokens(tokens.edited([edit]));
  }
}

/** `replacement` is asked only if the root is read. */
export const replaceRoot = (source: string, name: string, replacement: () => string): string =>
  editCel(source, (tokens, at) =>
    tokens.isRoot(at, name) ? { span: [at, at], text: replacement() } : undefined,
  );

/** As an operand of `&&`, or before a `?`. */
export function asConjunct(source: string): string {
  const tokens = new CelTokens(source);
  const isLoose = ['||', '?'].some((mark) => tokens.split(tokens.whole, mark).length > 1);
  // A comment at the end would swallow what follows it.
  const closed =
    source.endsWith(tokens.at(tokens.whole[1])) && !/\/\/.*$/.test(source) ? source : `${source}\n`;
  return isLoose ? `(${closed})` : closed;
}
