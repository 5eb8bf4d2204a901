import { SyntaxProblem } from '../../../util/errors.js';
import { numberLiteral, textLiteral, type CelLiteral } from './literals.js';

export interface CelToken {
  /** A `field` is a name in backticks. */
  readonly type: 'literal' | 'name' | 'field' | 'symbol' | 'end';
  readonly text: string;
  readonly value?: CelLiteral;
  readonly start: number;
  readonly end: number;
}

const SPACE_OR_COMMENT = /[ \t\n\r\f]+|\/\/[^\n]*/y;
const OPENING_QUOTE = /(b?r?)("""|'''|"|')/iy;
const NUMBER = /0x[\da-f]+u?|\d*\.\d+(?:e[+-]?\d+)?|\d+(?:e[+-]?\d+|u)?/iy;
const NAME = /[a-z_]\w*/iy;
const FIELD = /`([\w./ -]+)`/y;
const SYMBOL = /[=!<>]=|&&|\|\||[-+*/%<>!()[\]{}.,:?]/y;
const KEYWORDS = new Map<string, CelLiteral>([
  ['true', true],
  ['false', false],
  ['null', null],
]);

const HINTS: readonly (readonly [RegExp, string])[] = [
  [/^=/, 'compare with =='],
  [/^(&|and\b)/, 'join conditions with &&'],
  [/^(\||or\b)/, 'join alternatives with ||'],
  [/^\$/, 'CEL paths start with the root itself, such as object'],
  [/^\*/, 'visit items with all(), exists() or map()'],
  [/^\?/, 'give a default with .?field.orValue(default)'],
  [/^\\/, "write a backslash twice, or use a raw string such as r'\\d+'"],
  [/^$/, 'the expression ends too early'],
];

/** A syntax error, with the usual cause of one at such a place. */
export function problemAt(summary: string, source: string, offset: number): SyntaxProblem {
  const hint = HINTS.find(([pattern]) => pattern.test(source.slice(offset)))?.[1];
  return new SyntaxProblem(hint ? `${summary}; ${hint}` : summary, offset);
}

function matchAt(pattern: RegExp, source: string, offset: number): RegExpExecArray | null {
  pattern.lastIndex = offset;
  return pattern.exec(source);
}

function closingQuote(source: string, from: number, quote: string, skipsEscapes: boolean): number {
  for (let at = from; at < source.length; at++) {
    if (source.startsWith(quote, at)) return at;
    if (quote.length === 1 && (source[at] === '\n' || source[at] === '\r'))
      throw new SyntaxProblem('a line ends inside this string; write \\n, or use triple quotes', at);
    if (skipsEscapes && source[at] === '\\') at++;
  }
  throw new SyntaxProblem(`unterminated string; close it with ${quote}`, from - quote.length);
}

/** The first token from `offset` on. With `rawEscapes`, a backslash keeps a quote from ending even a raw string. */
export function tokenAt(source: string, offset: number, rawEscapes: boolean): CelToken {
  let start = offset;
  while (matchAt(SPACE_OR_COMMENT, source, start)) start = SPACE_OR_COMMENT.lastIndex;
  const token = (type: CelToken['type'], text: string, value?: CelLiteral): CelToken => ({
    type,
    text,
    value,
    start,
    end: start + text.length,
  });
  if (start === source.length) return token('end', '');

  const [opening, written = '', quote = ''] = matchAt(OPENING_QUOTE, source, start) ?? [];
  if (opening) {
    const prefix = written.toLowerCase();
    const from = start + opening.length;
    const to = closingQuote(source, from, quote, rawEscapes || !prefix.includes('r'));
    const value = textLiteral(prefix, source.slice(from, to), from);
    return token('literal', source.slice(start, to + quote.length), value);
  }
  const [name] = matchAt(NAME, source, start) ?? [];
  if (name && KEYWORDS.has(name)) return token('literal', name, KEYWORDS.get(name));
  if (name) return token(name === 'in' ? 'symbol' : 'name', name);
  const [number] = matchAt(NUMBER, source, start) ?? [];
  if (number) return token('literal', number, numberLiteral(number, start));
  const [symbol] = matchAt(SYMBOL, source, start) ?? [];
  if (symbol) return token('symbol', symbol);
  const [field] = matchAt(FIELD, source, start) ?? [];
  if (field) return token('field', field);
  throw problemAt(`unexpected character: ${JSON.stringify(source.charAt(start))}`, source, start);
}
