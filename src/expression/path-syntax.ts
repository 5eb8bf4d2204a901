import { SyntaxProblem } from '../util/errors.js';
import { setOwn, type Json, type Value } from '../util/json.js';

export type Step =
  | { readonly type: 'key'; readonly key: string }
  | { readonly type: 'index'; readonly index: number }
  | { readonly type: 'path'; readonly path: PathSyntax }
  | { readonly type: 'slice'; readonly from?: number; readonly to?: number }
  | { readonly type: 'each' }
  | { readonly type: 'keys' }
  | { readonly type: 'descend'; readonly key: string }
  | { readonly type: 'filter'; readonly field: readonly string[]; readonly test?: FilterTest };

export interface FilterTest {
  readonly equal: boolean;
  readonly literal: Json;
}

export interface PathSyntax {
  /** As written, without the fallback. */
  readonly text: string;
  readonly offset: number;
  readonly root: string;
  readonly steps: readonly Step[];
  /** What stands in for a missing value. */
  readonly fallback?: { readonly literal: Json } | { readonly path: PathSyntax };
}

/** Whether its values are all found at its root, whatever else chooses among them. */
export const staysAtRoot = ({ fallback }: PathSyntax): boolean => !(fallback && 'path' in fallback);

export const hasPathStep = ({ steps }: PathSyntax): boolean => steps.some(({ type }) => type === 'path');

export const isPlural = ({ steps }: PathSyntax): boolean =>
  steps.some(({ type }) => type !== 'key' && type !== 'index' && type !== 'path');

const NAME = /[A-Za-z_]\w*/y;
const KEY = /[\p{L}\p{N}_-]+/uy;
const INTEGER = /-?\d{1,9}/y;
const NUMBER_OR_QUANTITY = /-?\d[\w.%+-]*/y;
const KEYWORD = /(?:true|false|null)(?![\w.[])/y;
const SPACE = /\s*/y;
const QUOTED = /['"]/y;
const ESCAPES: Record<string, string> = { n: '\n', t: '\t' };

/** Bounds the recursion of everything that walks a path. */
const MAX_PARTS = 64;

/** Reads one path from a position in a text, which may be a template. */
class PathParser {
  private parts = 0;

  constructor(
    private readonly source: string,
    public position = 0,
  ) {}

  path(): PathSyntax {
    this.match(SPACE);
    const offset = this.position;
    this.eat('$.');
    const root = this.match(NAME) ?? this.fail('expected a path, such as object.metadata.name');
    const steps: Step[] = [];
    for (let step = this.step(); step; step = this.step()) steps.push(step);
    const text = this.source.slice(offset, this.position);
    this.match(SPACE);
    if (!this.eat('??')) return { text, offset, root, steps };

    this.countPart();
    const literal = this.literal();
    const fallback = literal === undefined ? { path: this.path() } : { literal };
    if (fallback.path && isPlural(fallback.path)) {
      throw new SyntaxProblem('a path after ?? must yield one value', fallback.path.offset);
    }
    this.match(SPACE);
    return { text, offset, root, steps, fallback };
  }

  expect(token: string, problem = `expected ${token}`): void {
    this.match(SPACE);
    if (!this.eat(token)) this.fail(problem);
  }

  expectEnd(): void {
    const next = this.source[this.position];
    if (next === undefined) return;
    const fix = '/:@'.includes(next)
      ? "; write a key that holds a dot or a slash as ['example.com/key']"
      : '';
    this.fail(`unexpected ${JSON.stringify(next)} in a path${fix}`);
  }

  private step(): Step | undefined {
    this.countPart();
    if (this.eat('..')) return { type: 'descend', key: this.key() };
    if (this.eat('.*')) return this.wildcard();
    if (this.eat('.')) return { type: 'key', key: this.key() };
    if (!this.eat('[')) return undefined;
    this.match(SPACE);
    const step = this.bracketed();
    this.expect(']');
    return step.type === 'each' ? this.wildcard() : step;
  }

  private wildcard(): Step {
    return { type: this.eat('~') ? 'keys' : 'each' };
  }

  private key(): string {
    return this.match(KEY) ?? this.fail('expected a field name after the dot');
  }

  private bracketed(): Step {
    if (this.eat('*')) return { type: 'each' };
    if (this.eat('?')) return this.filter();
    const key = this.quoted();
    if (key !== undefined) return { type: 'key', key };
    const from = this.integer();
    if (this.eat(':')) return { type: 'slice', from, to: this.integer() };
    if (from !== undefined) return { type: 'index', index: from };
    return this.pathStep();
  }

  private pathStep(): Step {
    const start = this.position;
    const path = /[A-Za-z_]/.test(this.source[start] ?? '') ? this.path() : undefined;
    if (path && isPlural(path)) throw new SyntaxProblem('a path in brackets must yield one value', start);
    if (path && this.source[this.position] === ']') return { type: 'path', path };
    this.position = start;
    return this.fail(
      "expected [*], [0], [0:2], a quoted ['key'], a path, or a filter such as [?(@.type=='Ready')]",
    );
  }

  private filter(): Step {
    const usage = "a filter is [?(@.field)], or [?(@.field=='value')] with == or != and a literal";
    this.expect('(', usage);
    this.expect('@', usage);
    const field: string[] = [];
    for (let step = this.step(); step; step = this.step())
      field.push(step.type === 'key' ? step.key : this.fail(usage));
    this.match(SPACE);
    const operator = this.match(/[=!]=/y);
    const literal = operator ? this.literal() : null;
    if (literal === undefined) this.fail(usage);
    this.expect(')', usage);
    return { type: 'filter', field, test: operator ? { equal: operator === '==', literal } : undefined };
  }

  private literal(): Json | undefined {
    this.match(SPACE);
    const keyword = this.match(KEYWORD);
    if (keyword) return keyword === 'null' ? null : keyword === 'true';
    const number = this.match(NUMBER_OR_QUANTITY);
    if (number) return Number.isFinite(Number(number)) ? Number(number) : number;
    if (this.eat('[')) return this.sequence(']', () => this.item());
    if (!this.eat('{')) return this.quoted();
    const map: Record<string, Value> = {};
    this.sequence('}', () => {
      const key = this.quoted() ?? this.match(KEY) ?? this.fail('expected a key');
      this.expect(':');
      setOwn(map, key, this.item());
    });
    return map;
  }

  private item(): Json {
    return this.literal() ?? this.fail('expected a literal; put text in quotes');
  }

  private sequence<Item>(close: string, item: () => Item): Item[] {
    this.countPart();
    const items: Item[] = [];
    for (this.match(SPACE); !this.eat(close); this.match(SPACE)) {
      if (items.length > 0) this.expect(',', `expected a comma or ${close}`);
      this.match(SPACE);
      items.push(item());
    }
    return items;
  }

  private quoted(): string | undefined {
    const mark = this.match(QUOTED);
    if (!mark) return undefined;
    let text = '';
    while (!this.eat(mark)) {
      const escaped = this.eat('\\');
      const character = this.source[this.position] ?? this.fail(`the closing ${mark} is missing`);
      text += escaped ? (ESCAPES[character] ?? character) : character;
      this.position++;
    }
    return text;
  }

  private integer(): number | undefined {
    const digits = this.match(INTEGER);
    return digits === undefined ? undefined : Number(digits);
  }

  private countPart(): void {
    if (++this.parts > MAX_PARTS) this.fail(`a path may have at most ${MAX_PARTS} parts`);
  }

  private eat(token: string): boolean {
    if (!this.source.startsWith(token, this.position)) return false;
    this.position += token.length;
    return true;
  }

  private match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.position;
    const found = pattern.exec(this.source)?.[0];
    this.position += found?.length ?? 0;
    return found;
  }

  private fail(message: string): never {
    throw new SyntaxProblem(message, this.position);
  }
}

export function parsePath(source: string): PathSyntax {
  if (source.trimStart().startsWith('{{'))
    throw new SyntaxProblem('this field is a path already: remove the {{ }}');
  const parser = new PathParser(source);
  const path = parser.path();
  parser.expectEnd();
  return path;
}

/** Splits a string into its literal text and its `{{ path }}` parts. */
export function parseTemplate(source: string): (string | PathSyntax)[] {
  const parts: (string | PathSyntax)[] = [];
  let text = '';
  let position = 0;
  for (let open = source.indexOf('{{'); open >= 0; open = source.indexOf('{{', position)) {
    if (source[open - 1] === '\\') {
      text += `${source.slice(position, open - 1)}{{`;
      position = open + 2;
      continue;
    }
    const parser = new PathParser(source, open + 2);
    parts.push(text + source.slice(position, open), parser.path());
    parser.expect('}}', 'expected }} after the path; write \\{{ for literal braces');
    text = '';
    position = parser.position;
  }
  return [...parts, text + source.slice(position)].filter((part) => part !== '');
}
