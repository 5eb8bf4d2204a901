import { Decoding } from './decoding.js';
import { JsonReader } from './json-reader.js';
import { advance, type ChunkReader, type Location, type Parsed } from './source.js';

// At the start of a line these always end a document: no string can hold them there, in YAML or in JSON.
const MARKER = /(?<=\n)(?:---|\.\.\.)(?=[ \t\n])/g;
const UNFINISHED_MARKER = /(?<=\n)[-.]{1,3}$/;
const JSON_FILE = /\.(json|jsonl|ndjson)$/i;

/** Turns the bytes of one file into documents, holding only the one that is being read. */
export class FileReader {
  private readonly decoding: Decoding;
  private location: Location;
  private document: ChunkReader;
  private held = '';

  constructor(file: string) {
    this.location = { file, line: 1, column: 1 };
    this.decoding = new Decoding(this.location);
    this.document = this.newDocument();
  }

  *write(bytes: Uint8Array): Generator<Parsed> {
    yield* this.split(this.decoding.decode(bytes));
  }

  *end(): Generator<Parsed> {
    yield* this.split(this.decoding.decode());
    if (this.held !== '') yield* this.split('\n');
    yield* this.document.end();
  }

  private *split(chunk: string): Generator<Parsed> {
    // One character of context tells the patterns whether the chunk starts a line.
    const text = (this.location.column === 1 ? '\n' : ' ') + this.held + chunk;
    let from = 1;
    for (const { index, 0: marker } of text.matchAll(MARKER)) {
      yield* this.pass(text.slice(from, index));
      yield* this.document.end();
      this.location = advance(this.location, marker);
      this.document = this.newDocument();
      from = index + marker.length;
    }
    this.held = UNFINISHED_MARKER.exec(text.slice(-4))?.[0] ?? '';
    yield* this.pass(text.slice(from, text.length - this.held.length));
  }

  private pass(text: string): Iterable<Parsed> {
    this.location = advance(this.location, text);
    return this.document.write(text);
  }

  private newDocument(): ChunkReader {
    return new JsonReader(this.location, JSON_FILE.test(this.location.file));
  }
}
