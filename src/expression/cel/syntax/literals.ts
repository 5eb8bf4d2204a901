import { SyntaxProblem } from '../../../util/errors.js';

/** A `bigint` is an int, a `number` a double, and `{ value }` a uint. */
export type CelLiteral = null | boolean | string | bigint | number | Uint8Array | { readonly value: bigint };

const UINT_DIGITS = 20;

export function numberLiteral(text: string, offset: number): CelLiteral {
  if (!/^0x/i.test(text) && /[.e]/i.test(text)) {
    if (Number.isFinite(Number(text))) return Number(text);
    throw new SyntaxProblem('this number is too large for a double', offset);
  }
  const digits = text.replace(/u$/i, '');
  const value = digits.replace(/^(0x)?0*/i, '').length > UINT_DIGITS ? undefined : BigInt(digits);
  if (value !== undefined && value < 2n ** 64n) return digits === text ? value : { value };
  throw new SyntaxProblem(
    'this number is too large for an integer; write it as a double, such as 1e19',
    offset,
  );
}

const ESCAPE_OR_RUN = /\\(?:[xX][\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|[0-3][0-7]{2}|[^]?)|[^\\]+/g;
const SIMPLE_ESCAPES = new Map([
  ...Array.from('\\?"\'`', (char): [string, number] => [char, char.charCodeAt(0)]),
  ...Array.from('abtnvfr', (letter, at): [string, number] => [letter, 7 + at]),
]);

function escapedCode(escape: string, isBytes: boolean, offset: number): number {
  const simple = SIMPLE_ESCAPES.get(escape.slice(1));
  if (simple !== undefined) return simple;
  if (escape.length <= 2) {
    throw new SyntaxProblem(
      `invalid escape sequence: ${escape.trim()}; write a backslash twice, or use a raw string such as r'\\d+'`,
      offset,
    );
  }
  if (/^\\\d/.test(escape)) return parseInt(escape.slice(1), 8);
  if (isBytes && /^\\u/i.test(escape))
    throw new SyntaxProblem(
      `bytes can't hold ${escape}; write the character itself, or its bytes with \\x`,
      offset,
    );
  const code = parseInt(escape.slice(2), 16);
  if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
    throw new SyntaxProblem(`${escape} is not a character; write one beyond U+FFFF as \\U0001F600`, offset);
  return code;
}

/** What stands between the quotes, which begins at `offset`. `prefix` is in lower case. */
export function textLiteral(prefix: string, body: string, offset: number): string | Uint8Array {
  const isBytes = prefix.includes('b');
  const plain = (run: string): string => {
    // Kubernetes reads every written line break as a line feed.
    const text = run.replace(/\r\n?/g, '\n');
    return isBytes ? Buffer.from(text).toString('latin1') : text;
  };
  const text = prefix.includes('r')
    ? plain(body)
    : body.replace(ESCAPE_OR_RUN, (part, at: number) =>
        part.startsWith('\\') ? String.fromCodePoint(escapedCode(part, isBytes, offset + at)) : plain(part),
      );
  return isBytes ? Uint8Array.from(text, (char) => char.charCodeAt(0)) : text;
}
