import { isList } from '../util/json.js';
import { flatten, itemOf, StreamedList } from './lists.js';
import { advance, errorAt, excerpt, joined } from './source.js';
import type { ChunkReader, Excerpt, Location, Parsed } from './source.js';
import { YamlValues } from './yaml-values.js';

// A syntax tree takes about a hundred times its text, so a larger List is parsed a batch of items at a time.
const BATCH_LENGTH = 128 * 1024;
const MAX_MIB = 16;

const ITEMS_START = /(?<=^|\n)items: *(?:#.*)?\n(?: *(?:#.*)?\n)*(?=( *)- )/;
const ITEMS_END = /\n[^\s#\]}-]/;
const ONLY_DIRECTIVES = /^(?:(?:%(?:YAML|TAG) .*| *(?:#.*)?)\n){1,100}$/;

/** Reads one YAML document. */
export class YamlReader implements ChunkReader {
  private readonly values = new YamlValues();
  private pending = '';
  private list: { head: Excerpt; items: StreamedList; itemStart: string; complete: boolean } | undefined;

  constructor(private start: Location) {}

  *write(text: string): Generator<Parsed> {
    this.pending += text;
    if (this.pending.length < BATCH_LENGTH) return;
    this.list ??= this.openList();
    yield* this.readItems(false);
    if (this.pending.length > MAX_MIB * 2 ** 20) {
      throw errorAt(
        this.start,
        `this YAML document is over ${MAX_MIB} MiB; split it with "---", or use JSON`,
      );
    }
  }

  *end(): Generator<Parsed> {
    yield* this.readItems(true);
    const rest = this.take(this.pending.length);
    if (this.list) yield* this.list.items.end(this.values.read(joined(this.list.head, rest)).value);
    else if (!ONLY_DIRECTIVES.test(rest.text)) yield* flatten(this.values.read(rest));
  }

  private openList(): YamlReader['list'] {
    const match = ITEMS_START.exec(this.pending.slice(0, BATCH_LENGTH));
    if (!match) return undefined;
    const head = this.take(match.index + match[0].length);
    const items = new StreamedList(this.values.read(head).value);
    return { head, items, itemStart: `\n${match[1] ?? ''}- `, complete: false };
  }

  private *readItems(atEnd: boolean): Generator<Parsed> {
    const { list } = this;
    if (!list || list.complete) return;
    let length = this.pending.search(ITEMS_END) + 1;
    list.complete = length > 0;
    if (!list.complete) length = atEnd ? this.pending.length : this.pending.lastIndexOf(list.itemStart) + 1;
    const batch = this.values.read(this.take(length));
    const items = isList(batch.value) ? batch.value : [];
    for (const [at, item] of items.entries()) yield* list.items.add(itemOf(batch, item, at));
  }

  private take(length: number): Excerpt {
    const taken = excerpt(this.pending.slice(0, length), this.start);
    this.start = advance(this.start, taken.text);
    this.pending = this.pending.slice(length);
    return taken;
  }
}
