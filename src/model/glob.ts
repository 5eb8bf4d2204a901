/** A piece of a glob or a regular expression. In a literal piece, no character is special. */
export interface PatternPart {
  readonly text: string;
  readonly literal: boolean;
}

export type TextTest = (text: string) => boolean;

const escapeForRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');

/** The stretches between stars, each as an expression with no repetition, so that none can backtrack. */
function segmentsOf(parts: readonly PatternPart[]): string[] {
  const segments: string[] = [];
  let current = '';
  for (const { text, literal } of parts) {
    for (const piece of literal ? [text] : text.split(/([*?])/)) {
      if (literal || (piece !== '*' && piece !== '?')) current += escapeForRegExp(piece);
      else if (piece === '?') current += '.';
      else {
        segments.push(current);
        current = '';
      }
    }
  }
  return [...segments, current];
}

/** `*` is any text and `?` is one character. */
export function compileGlob(parts: readonly PatternPart[]): TextTest {
  if (parts.every(({ text, literal }) => literal || !/[*?]/.test(text))) {
    const whole = parts.map(({ text }) => text).join('');
    return (text) => text === whole;
  }
  const segments = segmentsOf(parts).map((source, position, all) => {
    const anchored = `${position === 0 ? '^' : ''}${source}${position === all.length - 1 ? '$' : ''}`;
    return new RegExp(anchored, 'gsu');
  });
  return (text) => {
    let from = 0;
    for (const segment of segments) {
      segment.lastIndex = from;
      if (!segment.test(text)) return false;
      from = segment.lastIndex;
    }
    return true;
  };
}

export function anyGlob(globs: readonly string[]): TextTest {
  const tests = globs.map((text) => compileGlob([{ text, literal: false }]));
  return (text) => tests.some((test) => test(text));
}
