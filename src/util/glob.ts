/** A piece of a glob or a regular expression. In a literal piece, no character is special. */
export interface PatternPart {
  readonly text: string;
  readonly literal: boolean;
}

export type TextTest = (text: string) => boolean;

const escapeForRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');

/** The stretches between stars, each as the literal pieces between its question marks. */
function segmentsOf(parts: readonly PatternPart[]): string[][] {
  const segments: string[][] = [];
  let pieces: string[] = [];
  let current = '';
  for (const { text, literal } of parts) {
    for (const piece of literal ? [text] : text.split(/([*?])/)) {
      if (literal || (piece !== '*' && piece !== '?')) {
        current += piece;
        continue;
      }
      pieces.push(current);
      current = '';
      if (piece === '?') continue;
      segments.push(pieces);
      pieces = [];
    }
  }
  return [...segments, [...pieces, current]];
}

/** Up to this length, V8 finds a string in linear time. */
export const LONGEST_QUICK_SEARCH = 250;
/** What such a search does at worst, in comparisons for each character. */
const QUICK_SEARCH_WORK = 4;

interface Segment {
  /** Where its first occurrence from an offset ends, or -1. */
  readonly endIn: (text: string, from: number) => number;
  readonly work: number;
}

function compileSegment(pieces: readonly string[], isFirst: boolean, isLast: boolean): Segment {
  const plain = pieces.join('?');
  if (pieces.length === 1) {
    const { length } = plain;
    if (isFirst && isLast) return { work: 0, endIn: (text) => (text === plain ? length : -1) };
    if (isFirst) return { work: 0, endIn: (text) => (text.startsWith(plain) ? length : -1) };
    if (isLast) {
      const endIn = (text: string, from: number): number =>
        text.length - length >= from && text.endsWith(plain) ? text.length : -1;
      return { work: 0, endIn };
    }
    return {
      work: length > LONGEST_QUICK_SEARCH ? length : Math.min(length, QUICK_SEARCH_WORK),
      endIn(text, from) {
        const start = text.indexOf(plain, from);
        return start < 0 ? -1 : start + length;
      },
    };
  }
  // It has no repetition, so it can't backtrack.
  const source = `${isFirst ? '^' : ''}${pieces.map(escapeForRegExp).join('.')}${isLast ? '$' : ''}`;
  const expression = new RegExp(source, 'gsu');
  return {
    work: plain.length,
    endIn(text, from) {
      expression.lastIndex = from;
      return expression.test(text) ? expression.lastIndex : -1;
    },
  };
}

export interface Glob extends TextTest {
  /** The comparisons that it makes at worst for each character of a text. */
  readonly work: number;
}

/** `*` is any text and `?` is one character. */
export function compileGlob(parts: readonly PatternPart[]): Glob {
  const segments = segmentsOf(parts).map((pieces, position, all) =>
    compileSegment(pieces, position === 0, position === all.length - 1),
  );
  const test = (text: string): boolean => {
    let from = 0;
    for (const { endIn } of segments) if ((from = endIn(text, from)) < 0) return false;
    return true;
  };
  // Each segment goes on from where the last one ended.
  return Object.assign(test, { work: segments.reduce((most, { work }) => Math.max(most, work), 0) });
}

export function anyGlob(globs: readonly string[]): TextTest {
  const tests = globs.map((text) => compileGlob([{ text, literal: false }]));
  return (text) => tests.some((test) => test(text));
}
