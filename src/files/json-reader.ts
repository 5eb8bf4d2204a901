import { readJson, tryJson } from './json-values.js';
import { flatten, StreamedList } from './lists.js';
import { advance, errorAt, excerpt, joined, MAX_DEPTH, TOO_DEEP } from './source.js';
import type { ChunkReader, Excerpt, Location, Parsed } from './source.js';
import { YamlReader } from './yaml-reader.js';

const code = (character: string): number => character.charCodeAt(0);
const [QUOTE, BACKSLASH, COLON, COMMA, HASH] = ['"', '\\', ':', ',', '#'].map(code);
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST] = ['{', '}', '[', ']'].map(code);
const [SPACE, TAB, NEWLINE] = [' ', '\t', '\n'].map(code);

const ITEMS_KEY = /[{,]\s*"items"\s*:\s*\[$/;
const ITEMS_KEY_REACH = 64;
// Half of the longest string that Node can hold.
const MAX_MIB = 256;

/** What the scanner stopped after. */
type Boundary =
  'value-start' | 'value-end' | 'list-start' | 'item-end' | 'items-end' | 'not-json' | 'too-deep';

/**
 * Reads JSON values that follow one another, and a List item by item: it only finds where each ends, and leaves the
 * rest to JSON.parse. If the first turns out not to be JSON, the text is read as a YAML document instead.
 */
export class JsonReader implements ChunkReader {
  private yaml: YamlReader | undefined;
  private isJson = false;
  private pending = '';
  /** The end of `pending`, kept apart because slicing that would copy all of it. */
  private recent = '';
  private list: { head: Excerpt; headKeys: number; items: StreamedList; empty: boolean } | undefined;
  private inItems = false;

  private cursor = 0;
  private depth = 0;
  private keys = 0;
  private state: 'structure' | 'string' | 'escape' | 'comment' = 'structure';

  /** With `strict`, broken JSON is an error even where YAML would make something of it. */
  constructor(
    private start: Location,
    private readonly strict: boolean,
  ) {}

  *write(text: string): Generator<Parsed> {
    this.cursor = 0;
    while (!this.yaml && this.cursor < text.length) {
      const from = this.cursor;
      const boundary = this.scan(text);
      const scanned = text.slice(from, this.cursor);
      this.pending += scanned;
      this.recent = (this.recent + scanned.slice(-ITEMS_KEY_REACH)).slice(-ITEMS_KEY_REACH);
      if (boundary) yield* this.reach(boundary);
    }
    if (this.yaml) yield* this.yaml.write(text.slice(this.cursor));
    else if (this.pending.length > MAX_MIB * 2 ** 20) {
      throw errorAt(this.start, `this JSON value is over ${MAX_MIB} MiB; use a List, or JSON Lines`);
    }
  }

  *end(): Generator<Parsed> {
    if (!this.yaml && this.depth > 0) yield* this.reach(this.inItems ? 'items-cut' : 'value-end');
    if (this.yaml) yield* this.yaml.end();
  }

  /** Moves the cursor past the next boundary, or to the end of the chunk. */
  private scan(text: string): Boundary | undefined {
    let boundary: Boundary | undefined;
    let { cursor, state } = this;
    while (!boundary && cursor < text.length) {
      const character = text.charCodeAt(cursor++);
      if (state === 'string') {
        if (character === QUOTE) state = 'structure';
        else if (character === BACKSLASH) state = 'escape';
      } else if (state === 'escape') state = 'string';
      else if (state === 'comment') state = character === NEWLINE ? 'structure' : state;
      else if (character === SPACE || character === NEWLINE || character === TAB) continue;
      else if (character === HASH && this.depth === 0) state = 'comment';
      else if (character === QUOTE && this.depth > 0) state = 'string';
      else boundary = this.punctuation(character);
    }
    this.cursor = cursor;
    this.state = state;
    return boundary;
  }

  private punctuation(character: number): Boundary | undefined {
    if (character === OPEN_OBJECT || character === OPEN_LIST) {
      if (++this.depth === 1) return 'value-start';
      if (this.depth > MAX_DEPTH) return 'too-deep';
      return this.depth === 2 && character === OPEN_LIST ? 'list-start' : undefined;
    }
    if (this.depth === 0) return 'not-json';
    if (character === CLOSE_OBJECT || character === CLOSE_LIST) {
      if (--this.depth === 0) return 'value-end';
      return this.depth === 1 && this.inItems ? 'items-end' : undefined;
    }
    if (character === COLON) this.keys++;
    return character === COMMA && this.depth === 2 && this.inItems ? 'item-end' : undefined;
  }

  private *reach(boundary: Boundary | 'items-cut'): Generator<Parsed> {
    switch (boundary) {
      case 'value-start':
        this.take(this.pending.length - 1);
        return;
      case 'list-start':
        if (!this.list && ITEMS_KEY.test(this.recent)) this.openList();
        return;
      case 'item-end':
      case 'items-end':
        yield* this.readItem(boundary === 'items-end');
        return;
      case 'items-cut':
        if (this.pending.trim() !== '') readJson(excerpt(this.pending, this.start), this.keys);
        throw this.errorHere('the JSON ends too early, inside "items"; the file may have been cut short');
      case 'value-end':
        yield* this.readValue();
        return;
      case 'not-json':
        if (this.isJson) throw this.errorHere('only another JSON object, or "---", can follow a JSON object');
        yield* this.switchToYaml();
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
    yield* this.list.items.add(readJson(source, this.takeKeys()));
  }

  private *readValue(): Generator<Parsed> {
    const { list } = this;
    if (list) {
      this.list = undefined;
      yield* list.items.end(readJson(joined(list.head, this.take()), list.headKeys + this.takeKeys()).value);
      return;
    }
    const value = tryJson(this.pending);
    if (value === undefined && !this.isJson && !this.strict) {
      yield* this.switchToYaml();
    } else {
      this.isJson = true;
      yield* flatten(readJson(this.take(), this.takeKeys(), value));
    }
  }

  private switchToYaml(): Iterable<Parsed> {
    this.yaml = new YamlReader(this.start);
    return this.yaml.write(this.pending);
  }

  private take(length = this.pending.length): Excerpt {
    const taken = excerpt(this.pending.slice(0, length), this.start);
    this.start = advance(this.start, taken.text);
    this.pending = this.pending.slice(length);
    return taken;
  }

  private takeKeys(): number {
    const { keys } = this;
    this.keys = 0;
    return keys;
  }

  private errorHere(message: string): Error {
    return errorAt(advance(this.start, this.pending.slice(0, -1)), message);
  }
}
