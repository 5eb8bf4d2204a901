import { ALL_FIELDS, childOf, type FieldSet } from '../../k8s/field-set.js';
import { isObject, type Json, type JsonObject } from '../../util/json.js';
import { malformed, parseAnswer } from '../client/api-error.js';

/** Consecutive items of a list, still as bytes. */
export interface RawBatch {
  readonly pieces: readonly Buffer[];
  /** How many items it holds; an empty list's only batch says 1. */
  readonly count: number;
}

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_LIST = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
// Inside the list object and its `items` array.
const ITEM_DEPTH = 2;
// Inside one of an item's fields, such as `spec`, and inside one of that field's own, such as `managedFields`.
const FIELD_DEPTH = ITEM_DEPTH + 2;
const SUBFIELD_DEPTH = FIELD_DEPTH + 1;

const ITEMS_KEY = /[{,]\s*"items"\s*:\s*\[$/;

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

/** The key whose value opens at `at`. Undefined unless it is in this chunk, with no escape and no space after it. */
function keyBefore(chunk: Buffer, at: number): string | undefined {
  if (chunk[at - 1] !== COLON || chunk[at - 2] !== QUOTE) return undefined;
  let from = at - 3;
  while (from > 0 && chunk[from] !== QUOTE && chunk[from] !== BACKSLASH) from--;
  const isWhole = from > 0 && chunk[from] === QUOTE && chunk[from - 1] !== BACKSLASH;
  return isWhole ? chunk.toString('utf8', from + 1, at - 2) : undefined;
}

/**
 * Cuts the JSON of a list into its envelope and batches of items as the bytes arrive, so that no single
 * `JSON.parse` holds the event loop for long. It only follows strings and nesting; parsing does the validation.
 *
 * Parsing is most of the cost of a list, so the larger parts of an item that are outside `fields` are emptied first.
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

  /** What is read of the item's field that is open. */
  private readOfField = ALL_FIELDS;
  /** While the contents of an object or a list are being dropped, their depth; else 0. */
  private droppedDepth = 0;

  constructor(
    private readonly batchBytes: number,
    private readonly fields: FieldSet = ALL_FIELDS,
  ) {}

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
        if (++depth > SUBFIELD_DEPTH || this.droppedDepth > 0) continue;
        const opensList = depth === ITEM_DEPTH && byte === OPEN_LIST;
        if (!opensList && !this.isUnread(chunk, at, depth)) continue;
        this.keep(chunk.subarray(start, at + 1));
        start = at + 1;
        if (opensList) this.inItems = ITEMS_KEY.test(Buffer.concat(this.envelope).toString());
        else this.droppedDepth = depth;
      } else if (byte === CLOSE_OBJECT || byte === CLOSE_LIST) {
        if (depth === this.droppedDepth && depth > 0) {
          start = at;
          this.droppedDepth = 0;
        } else if (depth === ITEM_DEPTH && this.inItems) {
          this.endBatch(chunk.subarray(start, at));
          start = at;
          this.inItems = false;
        }
        depth--;
      } else if (byte === COMMA && depth === ITEM_DEPTH && this.inItems) {
        if (this.bytes + at - start < this.batchBytes) {
          this.count++;
        } else {
          this.endBatch(chunk.subarray(start, at));
          start = at + 1;
        }
      }
    }
    if (this.droppedDepth === 0) this.keep(chunk.subarray(start));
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

  /** Whether the object or list that opens at `at` is certainly outside `fields`. */
  private isUnread(chunk: Buffer, at: number, depth: number): boolean {
    if (depth < FIELD_DEPTH || !this.inItems) return false;
    const parent = depth === FIELD_DEPTH ? this.fields : this.readOfField;
    const key = parent.keep === 'all' ? undefined : keyBefore(chunk, at);
    const read = key === undefined ? ALL_FIELDS : childOf(parent, key);
    if (depth === FIELD_DEPTH) this.readOfField = read ?? ALL_FIELDS;
    return read === undefined;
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
