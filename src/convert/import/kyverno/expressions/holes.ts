/** A string of Kyverno's: text, and the expressions between `{{` and `}}`, which may have others in them. */
export type Piece = string | { readonly expression: string };

/** Where the expression that starts at `from` ends. One level of single braces is its own. */
function endOfHole(text: string, from: number): number {
  let depth = 0;
  for (let at = from; at < text.length; at++) {
    if (depth === 0 && text.startsWith('}}', at)) return at;
    if (text.startsWith('{{', at)) {
      const inner = endOfHole(text, at + 2);
      if (inner < 0) return -1;
      at = inner + 1;
    } else if (text[at] === '{') depth++;
    else if (text[at] === '}') depth--;
  }
  return -1;
}

export function piecesOf(text: string): Piece[] {
  const pieces: Piece[] = [];
  let plain = '';
  for (let at = 0; at < text.length; at++) {
    const end = text.startsWith('{{', at) ? endOfHole(text, at + 2) : -1;
    if (end < 0) {
      if (text.startsWith('\\{{', at)) plain += text.slice(++at, ++at + 1);
      else if (!text.startsWith('\\$(', at)) plain += text.charAt(at);
      // Braces that are never closed would be searched from again and again.
      if (text.startsWith('{{', at) && !text.includes('}}', at))
        return [...pieces, plain + text.slice(at + 1)];
      continue;
    }
    pieces.push(plain, {
      expression: text
        .slice(at + 2, end)
        .replace(/^-/, '')
        .trim(),
    });
    plain = '';
    at = end + 1;
  }
  return [...pieces, plain].filter((piece) => piece !== '');
}

export const hasHoles = (text: string): boolean => piecesOf(text).some((piece) => typeof piece !== 'string');

const MARK = /__hole(\d+)__/;

/** The text with a word in place of each expression, so that it can be parsed before their values are known. */
export function withMarks(text: string): { text: string; holes: string[] } {
  const holes: string[] = [];
  const pieces = piecesOf(text).map((piece) =>
    typeof piece === 'string' ? piece : `__hole${holes.push(piece.expression) - 1}__`,
  );
  return { text: pieces.join(''), holes };
}

/** Undoes `withMarks`, for a part of its text. */
export const unmarked = (text: string, holes: readonly string[]): Piece[] =>
  text
    .split(MARK)
    .map((part, at) => (at % 2 === 0 ? part : { expression: holes[Number(part)] ?? '' }))
    .filter((piece) => piece !== '');
