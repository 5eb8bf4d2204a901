import { JsonListScanner, type JsonBoundary } from '../util/json-list-scanner.js';
import { readJson, tryJson } from './json-values.js';
import { flatten, StreamedList } from './lists.js';
import { advance, errorAt, excerptAt, joinExcerpts, MAX_NESTING, TOO_DEEP } from './source.js';
import type { ChunkReader, Excerpt, Location, Parsed, Warn } from './source.js';
import { YamlReader } from './yaml-reader.js';

// Half of the longest string that Node can hold.
const MAX_MIB = 256;

const characterAt = (bytes: Buffer, at: number): string => String.fromCharCode(bytes[at] ?? 0);

/**
 * Reads JSON values that follow one another, and a List item by item: it only finds where each ends, and leaves the
 * rest to JSON.parse. As in kubectl, a document that turns out not to start with JSON is YAML.
 */
export class JsonReader implements ChunkReader {
  private readonly scanner = new JsonListScanner(MAX_NESTING);
  private yaml: YamlReader | undefined;
  private isJson = false;
  /** The text from `start` that has been scanned but not yet parsed. */
  private pending = '';
  private list: { head: Excerpt; headKeys: number; items: StreamedList; empty: boolean } | undefined;
  private inItems = false;
  private inComment = false;
  private keysTaken = 0;

  /** With `strict`, broken JSON is an error even where YAML would make something of it. */
  constructor(
    private start: Location,
    private readonly strict: boolean,
    private readonly warn: Warn,
  ) {}

  *write(text: string): Generator<Parsed> {
    if (this.yaml) yield* this.yaml.write(text);
    else yield* this.scan(Buffer.from(text));
  }

  *end(): Generator<Parsed> {
    if (this.inItems) {
      if (this.pending.trim() !== '')
        readJson(excerptAt(this.pending, this.start), this.takeKeys(), this.warn);
      throw this.errorHere('the JSON ends too early, inside "items"; the file may have been cut short');
    }
    if (!this.yaml && this.scanner.depth > 0) yield* this.readValue();
    if (this.yaml) yield* this.yaml.end();
  }

  private *scan(bytes: Buffer): Generator<Parsed> {
    const { scanner } = this;
    let from = 0;
    while (!this.yaml && from < bytes.length) {
      const isBetweenValues = scanner.depth === 0;
      const at = isBetweenValues ? this.passBlanks(bytes, from) : scanner.scan(bytes, from, 1);
      if (isBetweenValues && at < bytes.length && !'{['.includes(characterAt(bytes, at))) {
        this.pending += bytes.toString('utf8', from, at);
        from = at;
        if (this.isJson)
          throw errorAt(
            advance(this.start, this.pending),
            'only another JSON object, or "---", can follow a JSON object',
          );
        yield* this.switchToYaml();
        break;
      }
      this.pending += bytes.toString('utf8', from, at + 1);
      from = at + 1;
      if (isBetweenValues) scanner.scan(bytes, at, 1);
      if (scanner.boundary) yield* this.reach(scanner.boundary);
    }
    if (this.yaml) yield* this.yaml.write(bytes.toString('utf8', from));
    else if (this.pending.length > MAX_MIB * 2 ** 20) {
      throw errorAt(this.start, `this JSON value is over ${MAX_MIB} MiB; use a List, or JSON Lines`);
    }
  }

  /** The position of the next byte that is neither white space nor in a `#` comment, or else the chunk's length. */
  private passBlanks(bytes: Buffer, from: number): number {
    let at = from;
    for (; at < bytes.length; at++) {
      const character = characterAt(bytes, at);
      if (character === '#' || character === '\n') this.inComment = character === '#';
      else if (!this.inComment && character !== ' ' && character !== '\t') break;
    }
    return at;
  }

  /** `pending` ends with the boundary's own character. */
  private *reach(boundary: JsonBoundary): Generator<Parsed> {
    switch (boundary) {
      case 'open':
        this.take(this.pending.length - 1);
        return;
      case 'items-start':
        if (!this.list) this.openList();
        return;
      case 'item-end':
      case 'items-end':
        if (this.inItems) yield* this.readItem(boundary === 'items-end');
        return;
      case 'close':
        yield* this.readValue();
        return;
      case 'too-deep':
        if (this.isJson || this.strict) throw this.errorHere(TOO_DEEP);
        yield* this.switchToYaml();
    }
  }

  private openList(): void {
    const head = tryJson(`${this.pending}]}`);
    if (head === undefined) return;
    const headKeys = this.takeKeys();
    this.list = { head: this.take(), headKeys, items: new StreamedList(head), empty: true };
    this.isJson = this.inItems = true;
  }

  private *readItem(isLast: boolean): Generator<Parsed> {
    const source = this.take(this.pending.length - 1);
    // The closing bracket stays, to close the head's opening one.
    if (isLast) this.inItems = false;
    else this.take();
    if (!this.list || (isLast && this.list.empty && source.text.trim() === '')) return;
    this.list.empty = false;
    yield* this.list.items.add(readJson(source, this.takeKeys(), this.warn));
  }

  private *readValue(): Generator<Parsed> {
    const { list } = this;
    if (list) {
      this.list = undefined;
      yield* list.items.end(
        readJson(joinExcerpts(list.head, this.take()), list.headKeys + this.takeKeys(), this.warn).value,
      );
      return;
    }
    const value = tryJson(this.pending);
    if (value === undefined && !this.isJson && !this.strict) {
      yield* this.switchToYaml();
    } else {
      this.isJson = true;
      yield* flatten(readJson(this.take(), this.takeKeys(), this.warn, value));
    }
  }

  private switchToYaml(): Iterable<Parsed> {
    this.yaml = new YamlReader(this.start, this.warn);
    return this.yaml.write(this.pending);
  }

  private take(length = this.pending.length): Excerpt {
    const taken = excerptAt(this.pending.slice(0, length), this.start);
    this.start = advance(this.start, taken.text);
    this.pending = this.pending.slice(length);
    return taken;
  }

  private takeKeys(): number {
    const keys = this.scanner.keys - this.keysTaken;
    this.keysTaken = this.scanner.keys;
    return keys;
  }

  private errorHere(message: string): Error {
    return errorAt(advance(this.start, this.pending.slice(0, -1)), message);
  }
}
