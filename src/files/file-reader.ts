import { JsonReader } from './json-reader.js';
import {
  advance,
  formatLocation,
  LocatedError,
  type ChunkReader,
  type Location,
  type Parsed,
  type ReadWarning,
} from './source.js';
import { TemplateTraces } from './templates/traces.js';
import { TextReader } from './text-reader.js';

// Like kubectl, it cuts a file at these lines before it parses, since one document may be JSON and the next YAML.
// No string can hold them at the start of a line, in either.
const MARKER = /(?<=\n)(?:---|\.\.\.)(?=[ \t\n])/g;
const UNFINISHED_MARKER = /(?<=\n)[-.]{1,3}$/;
const JSON_FILE = /\.(json|jsonl|ndjson)$/i;
/** For one document. */
const MOST_WARNINGS = 20;

const PASSED_OVER: ChunkReader = { write: () => [], end: () => [] };

/** Turns the bytes of one file into documents, holding only the one that is being read. */
export class FileReader {
  private readonly text: TextReader;
  private location: Location;
  private document: ChunkReader;
  private traces: TemplateTraces;
  private held = '';
  /** By place, since the ends of a large List are read twice. */
  private readonly warnings = new Map<string, ReadWarning>();

  /** With `onBadDocument`, reading goes on after the next `---`. Without it, a document's error is thrown. */
  constructor(
    file: string,
    private readonly onBadDocument?: (error: LocatedError) => void,
  ) {
    this.location = { file, line: 1, column: 1 };
    this.text = new TextReader(this.location);
    this.document = this.newDocument();
    this.traces = new TemplateTraces(this.location);
  }

  *write(bytes: Uint8Array): Generator<Parsed> {
    yield* this.withWarnings(this.split(this.text.decode(bytes)));
  }

  *end(): Generator<Parsed> {
    yield* this.withWarnings(this.split(this.text.decode()));
    if (this.held !== '') yield* this.withWarnings(this.split('\n'));
    yield* this.withWarnings(this.read(this.document.end()));
  }

  /** Each gets the warnings that came up since the one before it. */
  private *withWarnings(documents: Iterable<Parsed>): Generator<Parsed> {
    for (const document of documents) {
      const warnings = [...this.warnings.values()];
      this.warnings.clear();
      yield warnings.length > 0 ? { ...document, warnings } : document;
    }
  }

  private *split(chunk: string): Generator<Parsed> {
    // One character of context tells the patterns whether the chunk starts a line.
    const text = (this.location.column === 1 ? '\n' : ' ') + this.held + chunk;
    let from = 1;
    for (const { index, 0: marker } of text.matchAll(MARKER)) {
      yield* this.pass(text.slice(from, index));
      yield* this.read(this.document.end());
      this.location = advance(this.location, marker);
      this.document = this.newDocument();
      this.traces = new TemplateTraces(this.location);
      from = index + marker.length;
    }
    this.held = UNFINISHED_MARKER.exec(text.slice(-4))?.[0] ?? '';
    yield* this.pass(text.slice(from, text.length - this.held.length));
  }

  private pass(text: string): Iterable<Parsed> {
    this.traces.add(text, this.location);
    this.location = advance(this.location, text);
    return this.read(this.document.write(text));
  }

  private *read(documents: Iterable<Parsed>): Generator<Parsed> {
    try {
      for (const document of documents) {
        const { renderedFrom } = this.traces;
        yield renderedFrom ? { ...document, renderedFrom } : document;
      }
    } catch (error) {
      if (!this.onBadDocument || !(error instanceof LocatedError)) throw error;
      this.onBadDocument(this.traces.explain(error));
      this.document = PASSED_OVER;
      this.warnings.clear();
    }
  }

  private newDocument(): ChunkReader {
    return new JsonReader(this.location, JSON_FILE.test(this.location.file), (warning) => {
      const found = this.warnings.size < MOST_WARNINGS && warning();
      if (found) this.warnings.set(formatLocation(found), found);
    });
  }
}
