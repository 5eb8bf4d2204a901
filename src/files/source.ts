import { InputError, type FieldPath } from '../util/errors.js';
import type { Json } from '../util/json.js';

/** Lines and columns count from 1. */
export interface Location {
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

export interface LocateOptions {
  /** Point at the field's key rather than at its value. */
  readonly key?: boolean;
  /** Point this many characters into a string, where that can be mapped to the file. */
  readonly offset?: number;
  /** Point just past the value's last character. */
  readonly end?: boolean;
}

/** Something that was read, though it is probably not what was meant, or kubectl would refuse it. */
export interface ReadWarning extends Location {
  readonly message: string;
}

/** Works the position out only if the warning is kept, since that takes a pass over the text. */
export type Warn = (warning: () => ReadWarning) => void;

/** The `# Source:` comment that Helm writes above a document. */
export interface SourceComment {
  /** The template's path, which starts with the chart's name. */
  readonly path: string;
  /** The comment's own. */
  readonly line: number;
}

/** One document of a file, or one item of a List. */
export interface SourceDocument {
  readonly value: Json;
  readonly file: string;
  /** True if the user named the file, false if it was found in a directory. */
  readonly named: boolean;
  readonly warnings?: readonly ReadWarning[];
  readonly renderedFrom?: SourceComment;
  /** Where `fieldPath` is written or, if it is absent, its nearest ancestor. */
  locate(fieldPath: FieldPath, options?: LocateOptions): Location;
}

/** A value and the way back to its text. */
export type Parsed = Pick<SourceDocument, 'value' | 'locate' | 'warnings' | 'renderedFrom'>;

/** Takes text in chunks of any size, and gives values as soon as they are complete. */
export interface ChunkReader {
  write(text: string): Iterable<Parsed>;
  end(): Iterable<Parsed>;
}

/** Real objects stay under 100 levels, and whatever walks a value recurses. */
export const MAX_NESTING = 200;
export const TOO_DEEP = `this is nested more than ${MAX_NESTING} levels deep; look for brackets that are never closed`;

export const formatLocation = ({ file, line, column }: Location): string => `${file}:${line}:${column}`;

/** Bad input at a known position. */
export class LocatedError extends InputError {
  constructor(
    readonly location: Location,
    readonly reason: string,
  ) {
    super(`${formatLocation(location)}: ${reason}`);
  }
}

export const errorAt = (location: Location, reason: string): LocatedError =>
  new LocatedError(location, reason);

/** An error in reading a file, with a position even if it is about the file as a whole. */
export const asLocated = (error: InputError, file: string): LocatedError =>
  error instanceof LocatedError
    ? error
    : errorAt({ file, line: 1, column: 1 }, error.message.replace(`${file}: `, ''));

/** Where `text` ends if it begins at `start`. */
export function advance(start: Location, text: string): Location {
  let { line } = start;
  let lastBreak = -start.column;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) {
    line++;
    lastBreak = at;
  }
  return { file: start.file, line, column: text.length - lastBreak };
}

/** Text from a file, and where each of its characters was. */
export interface Excerpt {
  readonly text: string;
  locationOf(offset: number): Location;
}

export const excerptAt = (text: string, start: Location): Excerpt => ({
  text,
  locationOf: (offset) => advance(start, text.slice(0, offset)),
});

/** What is left of a List once its items have been read: the text before them and the text after. */
export const joinExcerpts = (head: Excerpt, tail: Excerpt): Excerpt => ({
  text: head.text + tail.text,
  locationOf: (offset) =>
    offset < head.text.length ? head.locationOf(offset) : tail.locationOf(offset - head.text.length),
});
