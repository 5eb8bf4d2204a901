import { isList, type Value } from '../util/json.js';

// V8's layout on 64 bits, rounded up. `npm run bench -- memory` holds the estimates against the real heap.
const STRING = 24;
const LIST = 48;
const OBJECT = 40;
const SLOT = 8;
/** Past this many fields an object is a hash table. */
const MOST_INLINE_FIELDS = 127;
const TABLE_SLOT = 72;
/** A name that no object had before costs a copy of its text and a new hidden class. */
const NEW_NAME = 128;
const MOST_KNOWN_NAMES = 8192;
/** One character beyond Latin-1 doubles a string's size. In a short one that is not worth a search. */
const SHORT = 64;
const WIDE_CHARACTER = /[\u0100-\uffff]/;

export const MAP_ENTRY_BYTES = 48;
/** A Map or Set with its first member. */
export const COLLECTION_BYTES = 200;

export const textBytes = (text: string): number =>
  STRING + (text.length > SHORT && WIDE_CHARACTER.test(text) ? 2 : 1) * text.length;

/** Estimates the heap that parsed JSON takes, which can be twenty times its text. */
export class HeapSizer {
  private readonly knownNames = new Set<string>();

  bytesOf(value: Value): number {
    if (typeof value === 'string') return textBytes(value);
    if (typeof value !== 'object' || value === null) return 0;
    if (isList(value)) return value.reduce<number>((bytes, item) => bytes + SLOT + this.bytesOf(item), LIST);
    let bytes = OBJECT;
    let fields = 0;
    for (const name in value) {
      fields++;
      bytes += this.nameBytes(name) + this.bytesOf(value[name]);
    }
    return bytes + fields * (fields > MOST_INLINE_FIELDS ? TABLE_SLOT : SLOT);
  }

  private nameBytes(name: string): number {
    if (this.knownNames.has(name)) return 0;
    if (this.knownNames.size >= MOST_KNOWN_NAMES) this.knownNames.clear();
    // Remembering a long name would keep it alive after its object is gone.
    if (name.length <= 2 * SHORT) this.knownNames.add(name);
    return NEW_NAME + name.length;
  }
}
