import { listAt } from '../util/json.js';
import { flatten, itemOf, StreamedList } from './lists.js';
import { errorAt, excerptAt, joinExcerpts } from './source.js';
import type { ChunkReader, Excerpt, Location, Parsed, Warn } from './source.js';
import { leadingItems } from './yaml-items.js';
import { locator } from './yaml-locator.js';
import { YamlValues } from './yaml-values.js';

// A syntax tree takes about a hundred times its text, so a larger List is parsed a batch of items at a time.
const BATCH_LENGTH = 128 * 1024;
const MAX_MIB = 16;

const ITEMS_KEY = 'items:';
const ONLY_DIRECTIVES = /^(?:(?:%(?:YAML|TAG) .*| *(?:#.*)?)\n){1,100}$/;

/** Reads one YAML document. */
export class YamlReader implements ChunkReader {
  private readonly values: YamlValues;
  /** The text from `start` that has not been read. In a List, it begins with an item. */
  private pending = '';
  private batchLength = BATCH_LENGTH;
  /** `head` is the text before the first item, and `key` its line `items:`. */
  private list: { head: Excerpt; key: Excerpt; items: StreamedList } | undefined;

  constructor(
    private start: Location,
    warn: Warn,
  ) {
    this.values = new YamlValues(warn);
  }

  *write(text: string): Generator<Parsed> {
    this.pending += text;
    if (this.pending.length >= this.batchLength) {
      // A large CRD, which has no such line, would only be parsed twice.
      if (this.list ?? `\n${this.pending}`.includes(`\n${ITEMS_KEY}`)) yield* this.readWholeItems();
      // What is left is parsed again with the next batch. Doubling keeps that linear for an item of any size.
      this.batchLength = Math.min(Math.max(BATCH_LENGTH, 2 * this.pending.length), MAX_MIB * 2 ** 20);
    }
    if (this.pending.length > MAX_MIB * 2 ** 20) {
      throw errorAt(
        this.start,
        `this YAML document is over ${MAX_MIB} MiB; split it with "---", or use JSON`,
      );
    }
  }

  *end(): Generator<Parsed> {
    if (!this.list) {
      const whole = excerptAt(this.pending, this.start);
      if (!ONLY_DIRECTIVES.test(whole.text)) yield* flatten(this.values.read(whole));
      return;
    }
    const { head, items } = this.list;
    yield* this.readWholeItems();
    // The last items are read without the head, which would reset an anchor that an earlier item has redefined.
    const rest = this.values.read(this.asDocument(this.pending));
    const list = this.values.read(joinExcerpts(head, excerptAt(this.pending, this.start)));
    for (const [at, item] of listAt(rest.value, 'items').entries())
      yield* items.add(itemOf(rest, item, 'items', at));
    yield* items.end(list.value);
  }

  private *readWholeItems(): Generator<Parsed> {
    for (const item of this.takeWholeItems()) yield* this.list?.items.add(item) ?? [];
  }

  /** Not a generator, which would keep the syntax tree alive while the caller works on the items. */
  private takeWholeItems(): Parsed[] {
    const lines = this.pending.slice(0, this.pending.lastIndexOf('\n') + 1);
    const source = this.asDocument(lines);
    const found = leadingItems(source);
    if (!found) return [];
    if (!this.list) {
      const head = excerptAt(lines.slice(0, found.start), this.start);
      const key = excerptAt(`${ITEMS_KEY}\n`, source.locationOf(found.key));
      this.list = { head, key, items: new StreamedList(this.values.read(head).value) };
    }
    this.start = source.locationOf(found.end);
    this.pending = source.text.slice(found.end) + this.pending.slice(lines.length);

    const locate = locator(source);
    return found.nodes.map((node, at) =>
      itemOf({ locate }, this.values.valueOf(node, source, 1), 'items', at),
    );
  }

  /** Pending text as a document of its own: items get back the key that they were under. */
  private asDocument(text: string): Excerpt {
    const pending = excerptAt(text, this.start);
    return this.list ? joinExcerpts(this.list.key, pending) : pending;
  }
}
