import { ALL_FIELDS, childOf, type FieldSet } from '../../k8s/field-set.js';
import { ITEM_DEPTH, JsonListScanner, keyBefore } from '../../util/json-list-scanner.js';
import { isObject, type Json, type JsonObject } from '../../util/json.js';
import { malformed, parseAnswer } from '../client/api-error.js';

/** Consecutive items of a list, still as bytes. */
export interface RawBatch {
  readonly pieces: readonly Buffer[];
  /** How many items it holds; an empty list's only batch says 1. */
  readonly count: number;
}

// Inside one of an item's fields, such as `spec`, and inside one of that field's own, such as `managedFields`.
const FIELD_DEPTH = ITEM_DEPTH + 2;
const SUBFIELD_DEPTH = FIELD_DEPTH + 1;

export const parseBatch = ({ pieces }: RawBatch): readonly Json[] =>
  parseAnswer(`[${Buffer.concat(pieces).toString()}]`) as readonly Json[];

/**
 * Cuts the JSON of a list into its envelope and batches of items as the bytes arrive, so that no single
 * `JSON.parse` holds the event loop for long.
 *
 * Parsing is most of the cost of a list, so the larger parts of an item that are outside `fields` are emptied first.
 */
export class ListSplitter {
  private readonly scanner = new JsonListScanner();
  private readonly envelope: Buffer[] = [];
  private readonly batches: RawBatch[] = [];
  private pieces: Buffer[] = [];
  private bytes = 0;
  private count = 1;
  private inItems = false;

  /** What is read of the item's field that is open. */
  private readOfField = ALL_FIELDS;
  /** While the contents of an object or a list are being dropped, their depth; else 0. */
  private droppedDepth = 0;

  constructor(
    private readonly batchBytes: number,
    private readonly fields: FieldSet = ALL_FIELDS,
  ) {}

  push(chunk: Buffer): void {
    const { scanner } = this;
    // The bytes before `start` have been kept or dropped.
    let start = 0;
    for (let at = this.next(chunk, 0); at < chunk.length; at = this.next(chunk, at + 1)) {
      switch (scanner.boundary) {
        case 'items-start':
          this.keep(chunk.subarray(start, at + 1));
          start = at + 1;
          this.inItems = true;
          break;
        case 'item-end':
          if (this.bytes + at - start < this.batchBytes) {
            this.count++;
          } else {
            this.endBatch(chunk.subarray(start, at));
            start = at + 1;
          }
          break;
        case 'items-end':
          this.endBatch(chunk.subarray(start, at));
          start = at;
          this.inItems = false;
          break;
        case 'open':
          if (!this.isUnread(chunk, at, scanner.depth)) break;
          this.keep(chunk.subarray(start, at + 1));
          this.droppedDepth = scanner.depth;
          break;
        default:
          if (this.droppedDepth === 0) break;
          // While dropping, the only bracket that is reported is the one that ends it.
          start = at;
          this.droppedDepth = 0;
      }
    }
    if (this.droppedDepth === 0) this.keep(chunk.subarray(start));
  }

  /** The list without its items, and the items. Throws if the list was cut short. */
  end(): { envelope: JsonObject; batches: readonly RawBatch[] } {
    const envelope = parseAnswer(Buffer.concat(this.envelope).toString());
    // Taking any other object for an empty list would empty an index.
    if (!isObject(envelope) || !Object.hasOwn(envelope, 'items')) throw malformed('it is not a list');
    return { envelope, batches: this.batches };
  }

  private next(chunk: Buffer, from: number): number {
    const levels = this.droppedDepth || (this.fields.keep === 'all' ? 0 : SUBFIELD_DEPTH);
    return this.scanner.scan(chunk, from, levels);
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
