import { Composer, isScalar, Lexer, Parser, Scalar, type CST, type Document, type ErrorCode } from 'yaml';
import { errorAt, MAX_NESTING, TOO_DEEP, type Excerpt } from './source.js';
import { keyText, plainValue, type Scalar as ScalarValue } from '../util/yaml-scalars.js';
import { lenientLexemes } from './yaml-kubectl.js';

const INDENT_FIX = 'check the indentation, and that quotes and brackets are closed';
const QUOTE_FIX = 'check the indentation, and put a value that holds ": " in quotes';
const FIXES: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'indent with spaces',
  BAD_DQ_ESCAPE: 'double the backslash, or use single quotes',
  BAD_SCALAR_START: 'put the value in quotes',
  BAD_ALIAS: 'put a value that starts with * or & in quotes',
  TAG_RESOLVE_FAILED: 'put a value that starts with ! in quotes',
  BLOCK_AS_IMPLICIT_KEY: QUOTE_FIX,
  MULTILINE_IMPLICIT_KEY: 'check the indentation, and that each key is followed by ": "',
};

const PASTED_REACH = 200;
// Text pasted from a page or a chat, on which the parser's own message would mislead.
const PASTED: readonly (readonly [RegExp, string])[] = [
  [/(?<=^\s*)```/, 'this is a Markdown code fence; remove the line'],
  [/(?<=^\s*)\/[/*]/, 'YAML and JSON have no such comments; remove it, or start it with "#"'],
  [/(?<=^ *(-|[\w./-]+:)?)\u00a0/, 'this is a no-break space; replace it with a plain one'],
];

/** Throws if the line at `offset` holds a known trace of pasting. */
export function refusePasted(source: Excerpt, offset: number): void {
  const start = source.text.slice(0, offset).lastIndexOf('\n') + 1;
  const line = source.text.slice(start, start + PASTED_REACH).split('\n', 1)[0] ?? '';
  for (const [pattern, message] of PASTED) {
    const column = line.search(pattern);
    if (column >= 0) throw errorAt(source.locationOf(start + column), message);
  }
}

const firstErrorOf = ({ errors }: Document.Parsed): number =>
  errors.reduce((first, { pos }) => Math.min(first, pos[0]), Infinity);

/**
 * The syntax tree of one document, whose scalars are all still strings. The strict reading comes first, since it finds
 * a bracket or a quote that is never closed close to where it was opened.
 */
export function parseTree(source: Excerpt, { isCutShort = false } = {}): Document.Parsed {
  const strict = treeBy(new Lexer().lex(source.text), source, isCutShort);
  if (strict.errors.length === 0) return strict;
  const lenient = treeBy(lenientLexemes(source.text), source, isCutShort);
  const isBetter = isCutShort ? firstErrorOf(lenient) > firstErrorOf(strict) : lenient.errors.length === 0;
  return isBetter ? lenient : strict;
}

function treeBy(lexemes: Iterable<string>, source: Excerpt, keepSourceTokens: boolean): Document.Parsed {
  const parser = new Parser();
  const tokens: CST.Token[] = [];
  for (const lexeme of lexemes) {
    tokens.push(...parser.next(lexeme));
    // The stack also holds the document and the current scalar.
    if (parser.stack.length > MAX_NESTING + 2) throw errorAt(source.locationOf(parser.offset), TOO_DEEP);
  }
  tokens.push(...parser.end());
  // The library's own check for duplicate keys takes quadratic time.
  const composer = new Composer({ schema: 'failsafe', uniqueKeys: false, strict: false, keepSourceTokens });
  const [tree] = composer.compose(tokens, true, source.text.length);
  if (!tree) throw new Error('the YAML composer gave no document');
  return tree;
}

/** Throws if there is a syntax error before the offset `end`. */
export function requireWellFormed(tree: Document.Parsed, source: Excerpt, end = Infinity): void {
  const errors = tree.errors.filter(({ pos }) => pos[0] < end);
  // A tab is the cause of the errors around it.
  const error = errors.find(({ code }) => code === 'TAB_AS_INDENT') ?? errors[0];
  if (!error) {
    // Such a line can also turn all that follows into one long string.
    if (isScalar(tree.contents)) refusePasted(source, tree.contents.range[0]);
    return;
  }
  refusePasted(source, error.pos[0]);
  const what = error.message.charAt(0).toLowerCase() + error.message.slice(1);
  throw errorAt(source.locationOf(error.pos[0]), `${what}; ${FIXES[error.code] ?? INDENT_FIX}`);
}

const TYPED_TAG = /^tag:yaml\.org,2002:(int|float|bool|null)$/;

export function scalarValue({ source, tag, type }: Scalar.Parsed): ScalarValue {
  if (tag === 'tag:yaml.org,2002:binary') return Buffer.from(source, 'base64').toString();
  return (tag ? TYPED_TAG.test(tag) : type === Scalar.PLAIN) ? plainValue(source) : source;
}

/** Undefined for a null, which JSON can't have as a key. */
export function jsonKeyOf(node: Scalar.Parsed): string | undefined {
  const value = scalarValue(node);
  return value === null ? undefined : keyText(value, node.source);
}

export const isMergeKey = ({ source, type, tag }: Scalar.Parsed): boolean =>
  source === '<<' && (tag ? tag === 'tag:yaml.org,2002:merge' : type === Scalar.PLAIN);
