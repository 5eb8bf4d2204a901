import type { FieldPath } from '../../../../util/errors.js';
import { numeral, quote } from '../../../../util/text.js';
import { RegoProblem, type Position } from './tree.js';

/** etcd stores no larger ConstraintTemplate. */
const MAX_LENGTH = 1.5 * 2 ** 20;
export interface RegoToken {
  readonly type: 'name' | 'number' | 'string' | 'sign' | 'end';
  /** A string's is its value. */
  readonly text: string;
  readonly after: 'nothing' | 'space' | 'line break';
  readonly at: Position;
}

const TOKEN =
  /(?<blank>\s+|#[^\n]*)|(?<name>[A-Za-z_]\w*)|(?<number>(?:\d+(?:\.\d+)?|(?<![\w\])])\.\d+)(?:[eE][+-]?\d+)?)|(?<raw>`[^`]*`)|\$(?<template>["`])|[:=!<>]=|[-+*/%&|=<>:;,.()[\]{}"]/y;

function unescaped(text: string, at: Position): string {
  try {
    return JSON.parse(text.replaceAll('\t', '\\t')) as string;
  } catch {
    throw new RegoProblem(
      'this string is not closed, or has an escape that Rego lacks; write \\\\ for a backslash',
      at,
    );
  }
}

class Scanner {
  readonly tokens: RegoToken[] = [];
  #after: RegoToken['after'] = 'line break';
  /** For each open brace, the quote of the template string that goes on after it, or nothing. */
  readonly #braces: string[] = [];

  constructor(
    private readonly source: string,
    public at: Position,
  ) {}

  scan(): void {
    const { source, at } = this;
    TOKEN.lastIndex = at.offset;
    const match = TOKEN.exec(source);
    if (!match) throw new RegoProblem(`unexpected ${quote(source.charAt(at.offset))}`, at);
    const [text] = match;
    const { blank, name, number, raw, template } = match.groups ?? {};
    if (blank) this.skip(text.length);
    else if (text === '"') {
      const quoted = source.slice(at.offset, this.find('"\n', at.offset + 1) + 1);
      this.add('string', quoted.length, unescaped(quoted, at));
    } else if (raw) this.add('string', text.length, raw.slice(1, -1));
    else this.add(name ? 'name' : number ? 'number' : 'sign', text.length, template ? '$' : text);
    if (text === '{') this.#braces.push('');
    const mark = template ?? (text === '}' ? this.#braces.pop() : undefined);
    if (mark) this.templateText(mark);
  }

  /** Up to the next expression, or to the quote that ends it. */
  private templateText(mark: string): void {
    const { source, at } = this;
    const end = this.find(mark === '"' ? '"{\n' : '`{', at.offset);
    if (![mark, '{'].includes(source.charAt(end)))
      throw new RegoProblem('this template string is not closed', at);
    const text = source.slice(at.offset, end).replace(/\\[^]/g, (pair) => (pair === '\\{' ? '{' : pair));
    const isLast = source[end] === mark;
    this.add('string', end - at.offset + Number(isLast), mark === '"' ? unescaped(`"${text}"`, at) : text);
    if (isLast) return;
    this.#braces.push(mark);
    this.add('sign', 1, '${');
  }

  /** The first of these characters that no backslash escapes. Nothing escapes a backquote. */
  private find(stops: string, start: number): number {
    const { source } = this;
    let end = start;
    while (end < source.length && !stops.includes(source.charAt(end)))
      end += source[end] === '\\' && source[end + 1] !== '`' ? 2 : 1;
    return end;
  }

  private add(type: RegoToken['type'], length: number, text: string): void {
    this.tokens.push({ type, text, after: this.#after, at: this.at });
    this.skip(length);
    this.#after = 'nothing';
  }

  private skip(length: number): void {
    const { field, line, offset } = this.at;
    const breaks = this.source.slice(offset, offset + length).split('\n').length - 1;
    if (this.#after !== 'line break') this.#after = breaks > 0 ? 'line break' : 'space';
    this.at = { field, line: line + breaks, offset: offset + length };
  }
}

export function regoTokens(source: string, field: FieldPath): RegoToken[] {
  const scanner = new Scanner(source, { field, line: 1, offset: 0 });
  if (source.length > MAX_LENGTH)
    throw new RegoProblem(`this is longer than ${numeral(MAX_LENGTH)} characters`, scanner.at);
  while (scanner.at.offset < source.length) scanner.scan();
  return [...scanner.tokens, { type: 'end', text: '', after: 'line break', at: scanner.at }];
}
