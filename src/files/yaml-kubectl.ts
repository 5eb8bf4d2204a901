import { CST, isScalar, Lexer, Scalar, type ParsedNode } from 'yaml';

// Where kubectl's reader of YAML departs from the specification, either way.

type Step = (this: Internals) => Generator<string, unknown>;

/** The library has no option for this, so its private parts are used. A test fails if an upgrade renames them. */
interface Internals {
  /** The least indentation of a line that goes on with the present value. */
  indentNext: number;
  flowLevel: number;
  parseFlowCollection: Step;
  parseQuotedScalar: Step;
}

/** Lines inside brackets and quotes may have any indentation, `[-]` holds a string, and `\'` is an escape. */
export function* lenientLexemes(text: string): Generator<string> {
  const lexer = new Lexer();
  const internals = lexer as unknown as Internals;
  for (const name of ['parseFlowCollection', 'parseQuotedScalar'] as const) {
    const step = internals[name];
    internals[name] = function* () {
      const { indentNext } = this;
      this.indentNext = 0;
      const next = yield* step.call(this);
      this.indentNext = indentNext;
      return next;
    };
  }

  let isText = false;
  for (const lexeme of lexer.lex(text)) {
    if (!isText && lexeme === '-' && internals.flowLevel > 0) yield CST.SCALAR;
    const isQuoted: boolean = !isText && lexeme.startsWith('"');
    const read: string = isQuoted
      ? lexeme.replace(/\\[^]/g, (escape) => (escape === "\\'" ? "'" : escape))
      : lexeme;
    yield read;
    // So that what follows keeps its offsets.
    if (read !== lexeme) yield ' '.repeat(lexeme.length - read.length);
    isText = lexeme === CST.SCALAR;
  }
}

export interface NodePlace {
  readonly text: string;
  readonly isInBrackets: boolean;
  readonly isKey: boolean;
}

const ESCAPE_REFUSED = /^(?:[^\\]|\\[^])*?(\\\/|\\u[dD][89abAB]..)/;
const CONTROL_CHARACTER = /(?![\t\n\r\u0085])\p{Cc}/u;

/** What to do about a node that is good YAML, and that kubectl can't read. */
export function whyKubectlRefuses(
  node: ParsedNode,
  { text, isInBrackets, isKey }: NodePlace,
): string | undefined {
  if (node.anchor && /[^\w-]/.test(node.anchor))
    return 'the name of this anchor; use letters, digits, - and _';
  if (!isScalar(node)) return undefined;
  const [start, end] = node.range;
  const written = text.slice(start, end);
  if (CONTROL_CHARACTER.test(written)) return 'the control character in this value; write it as an escape';
  const escape = node.type === Scalar.QUOTE_DOUBLE ? ESCAPE_REFUSED.exec(written)?.[1] : undefined;
  if (escape) return `the escape ${escape} in YAML; write the character itself`;
  if (!isInBrackets || node.type !== Scalar.PLAIN) return undefined;
  if (isKey && /^:[[\]{},]/.test(text.slice(end, end + 2))) return 'this key; put a space after the ":"';
  if (isKey && written.includes('\n')) return 'a key of several lines; look for a missing comma';
  const sign = /\?|^:/.exec(written)?.[0];
  return sign && `this "${sign}" inside { } or [ ]; put the value in quotes`;
}
