import { isObject, type Json, type JsonObject } from '../model/json.js';
import { malformed, parseAnswer } from './api-error.js';

/** Consecutive items of a list, still as bytes. */
export interface RawBatch {
  readonly pieces: readonly Buffer[];
  /** How many items it holds; an empty list's only batch says 1. */
  readonly count: number;
}

const QUOTE = 0x22;
const COMMA = 0x2c;
const OPEN_LIST = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
// Inside the list object and its `items` array.
const ITEM_DEPTH = 2;

export const parseBatch = ({ pieces }: RawBatch): readonly Json[] =>
  parseAnswer(`[${Buffer.concat(pieces).toString()}]`) as readonly Json[];

/** Where a string ends; if the chunk ends first, its length, or one more after a final backslash. */
function closingQuote(chunk: Buffer, from: number): number {
  const { length } = chunk;
  let at = from;
  while (at < length) {
    const byte = chunk[at];
    if (byte === QUOTE) break;
    at += byte === BACKSLASH ? 2 : 1;
  }
  return at;
}

/**
 * Cuts the JSON of a list into its envelope and batches of items as the bytes arrive, so that no single
 * `JSON.parse` holds the event loop for long. It only follows strings and nesting; parsing does the validation.
 */
export class ListSplitter {
  private readonly envelope: Buffer[] = [];
  private readonly batches: RawBatch[] = [];
  private pieces: Buffer[] = [];
  private bytes = 0;
  private count = 1;
  private depth = 0;
  private inItems = false;
  private inString = false;
  /** 1 when the last chunk ended in a backslash, whose partner starts the next one. */
  private skip = 0;

  constructor(private readonly batchBytes: number) {}

  push(chunk: Buffer): void {
    const { length } = chunk;
    let { inString, depth } = this;
    let start = 0;
    let at = this.skip;
    for (; at < length; at++) {
      const byte = chunk[at];
      if (inString || byte === QUOTE) {
        at = closingQuote(chunk, inString ? at : at + 1);
        inString = at >= length;
        if (inString) break;
      } else if (byte === OPEN_OBJECT || byte === OPEN_LIST) {
        if (++depth !== ITEM_DEPTH || byte !== OPEN_LIST) continue;
        this.keep(chunk.subarray(start, at + 1));
        start = at + 1;
        this.inItems = /[{,]\s*"items"\s*:\s*\[$/.test(Buffer.concat(this.envelope).toString());
      } else if (byte === CLOSE_OBJECT || byte === CLOSE_LIST) {
        if (depth-- !== ITEM_DEPTH || !this.inItems) continue;
        this.endBatch(chunk.subarray(start, at));
        start = at;
        this.inItems = false;
      } else if (byte === COMMA && depth === ITEM_DEPTH && this.inItems) {
        if (this.bytes + at - start < this.batchBytes) {
          this.count++;
        } else {
          this.endBatch(chunk.subarray(start, at));
          start = at + 1;
        }
      }
    }
    this.keep(chunk.subarray(start));
    this.skip = at - length;
    this.inString = inString;
    this.depth = depth;
  }

  /** The list without its items, and the items. Throws if the list was cut short. */
  end(): { envelope: JsonObject; batches: readonly RawBatch[] } {
    const envelope = parseAnswer(Buffer.concat(this.envelope).toString());
    // Taking any other object for an empty list would empty an index.
    if (!isObject(envelope) || !Object.hasOwn(envelope, 'items')) throw malformed('it is not a list');
    return { envelope, batches: this.batches };
  }

  private keep(piece: Buffer): void {
    if (this.inItems) {
      this.pieces.push(piece);
      this.bytes += piece.length;
    } else {
      this.envelope.push(piece);
    }
  }

  private endBatch(last: Buffer): void {
    this.batches.push({ pieces: [...this.pieces, last], count: this.count });
    this.pieces = [];
    this.bytes = 0;
    this.count = 1;
  }
}
