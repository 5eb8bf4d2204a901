const SPACE = 0x20;
const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_LIST = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const ITEMS = Buffer.from('items');

/** Inside a List and its `items` array. */
export const ITEM_DEPTH = 2;

/** The bracket, or the comma between two items, at which a scan stopped. */
export type JsonBoundary = 'open' | 'close' | 'items-start' | 'item-end' | 'items-end' | 'too-deep';

/** Where a string ends; if the chunk ends first, its length, or one more after a final backslash. */
function closingQuote(chunk: Uint8Array, from: number): number {
  const { length } = chunk;
  let at = from;
  while (at < length) {
    const byte = chunk[at];
    if (byte === QUOTE) break;
    at += byte === BACKSLASH ? 2 : 1;
  }
  return at;
}

/** The key whose value opens at `at`. Undefined unless it is in this chunk, with no escape and no space after it. */
export function keyBefore(chunk: Buffer, at: number): string | undefined {
  if (chunk[at - 1] !== COLON || chunk[at - 2] !== QUOTE) return undefined;
  let from = at - 3;
  while (from > 0 && chunk[from] !== QUOTE && chunk[from] !== BACKSLASH) from--;
  const isWhole = from > 0 && chunk[from] === QUOTE && chunk[from - 1] !== BACKSLASH;
  return isWhole ? chunk.toString('utf8', from + 1, at - 2) : undefined;
}

/**
 * Finds where JSON values and the `items` of a Kubernetes List begin and end, in UTF-8 that arrives in chunks, so that
 * each can be parsed alone. It follows only strings and nesting; `JSON.parse` does the validation.
 */
export class JsonListScanner {
  /** What the last scan stopped at; undefined if it was the end of the chunk. */
  boundary: JsonBoundary | undefined;
  /** How many brackets are open, after that boundary. */
  depth = 0;
  /** How many keys have been passed. */
  keys = 0;
  private inItems = false;
  private inString = false;
  /** 1 when the last chunk ended in a backslash, whose partner starts the next one. */
  private skip = 0;
  /** How many bytes of the outermost object's latest string spell `items`; -1 once one doesn't. */
  private matched = -1;

  constructor(private readonly maxDepth = Infinity) {}

  /**
   * Returns the position of the next boundary from `from`, or else the chunk's length. It stops at `open` and `close`
   * only for the outermost `levels` of brackets.
   */
  scan(chunk: Uint8Array, from: number, levels: number): number {
    const { length } = chunk;
    let { depth, keys } = this;
    let boundary: JsonBoundary | undefined;
    let at = this.inString ? this.passString(chunk, from + this.skip, depth) + 1 : from;
    for (; at < length; at++) {
      const byte = chunk[at];
      if (byte === QUOTE) {
        const start = at + 1;
        at = closingQuote(chunk, start);
        // Nearly every string is deep inside an item and ends in this chunk, and then there is nothing to remember.
        if (depth !== 1 && at < length) continue;
        this.matched = depth === 1 ? 0 : -1;
        this.passString(chunk, start, depth);
      } else if (byte === SPACE) {
        continue;
      } else if (byte === COLON) {
        keys++;
        continue;
      } else if (byte === COMMA) {
        if (depth === 1) this.matched = -1;
        else if (depth === ITEM_DEPTH && this.inItems) boundary = 'item-end';
      } else if (byte === OPEN_OBJECT || byte === OPEN_LIST) {
        if (++depth === ITEM_DEPTH && byte === OPEN_LIST && this.matched === ITEMS.length) {
          this.inItems = true;
          boundary = 'items-start';
        } else if (depth > this.maxDepth) boundary = 'too-deep';
        else if (depth <= levels) boundary = 'open';
      } else if (byte === CLOSE_OBJECT || byte === CLOSE_LIST) {
        if (depth === ITEM_DEPTH && this.inItems) {
          this.inItems = false;
          boundary = 'items-end';
        } else if (depth <= levels) boundary = 'close';
        depth--;
      }
      if (boundary !== undefined) break;
    }
    this.boundary = boundary;
    this.depth = depth;
    this.keys = keys;
    return Math.min(at, length);
  }

  private passString(chunk: Uint8Array, from: number, depth: number): number {
    const end = closingQuote(chunk, from);
    this.inString = end >= chunk.length;
    if (this.inString) this.skip = end - chunk.length;
    if (depth === 1) {
      for (let at = from; at < end && this.matched >= 0; at++)
        this.matched = chunk[at] === ITEMS[this.matched] ? this.matched + 1 : -1;
    }
    return end;
  }
}
