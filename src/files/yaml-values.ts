import { isAlias, isMap, isScalar, type Alias, type ParsedNode, type YAMLMap } from 'yaml';
import { keepExact } from '../k8s/api-server/exact-integers.js';
import type { InputError } from '../util/errors.js';
import { isList, isObject, setOwn, type Json, type Value } from '../util/json.js';
import { suggestion } from '../util/suggest.js';
import { errorAt, MAX_NESTING, TOO_DEEP, type Excerpt, type Parsed, type Warn } from './source.js';
import { whyKubectlRefuses } from './yaml-kubectl.js';
import { locator } from './yaml-locator.js';
import {
  isMergeKey,
  jsonKeyOf,
  parseTree,
  refusePasted,
  requireWellFormed,
  scalarValue,
} from './yaml-syntax.js';

// Aliases share their value here, but whatever walks or prints the document pays for every copy.
const FREE_ALIAS_WEIGHT = 400_000;
const ALIAS_WEIGHT_PER_WRITTEN = 10;
const CHARACTERS_PER_WEIGHT = 32;

interface Anchored {
  /** Undefined while the anchored node is being read. */
  value: Value;
  weight: number;
  height: number;
}

/** Reads one YAML document as kubectl does. A large one may come in several excerpts, which share anchors. */
export class YamlValues {
  private readonly anchors = new Map<string, Anchored>();
  private written = 0;
  private aliased = 0;
  private deepest = 0;
  private bracketDepth = 0;

  constructor(private readonly warn: Warn) {}

  read(source: Excerpt): Parsed {
    const tree = parseTree(source);
    requireWellFormed(tree, source);
    return { value: this.valueOf(tree.contents, source, 0), locate: locator(source) };
  }

  /** A part of a tree that is known to be well formed. Nodes must be read in the order in which they are written. */
  valueOf(node: ParsedNode | null, source: Excerpt, depth: number): Json {
    if (!node) return null;
    if (isAlias(node)) return this.resolve(node, source, depth);
    if (!node.anchor) return this.contentOf(node, source, depth);

    const anchored: Anchored = { value: undefined, weight: 0, height: 0 };
    this.anchors.set(node.anchor, anchored);
    const weightBefore = this.written + this.aliased;
    const deepestBefore = this.deepest;
    this.deepest = depth;
    anchored.value = this.contentOf(node, source, depth);
    anchored.weight = this.written + this.aliased - weightBefore;
    anchored.height = this.deepest - depth;
    this.deepest = Math.max(this.deepest, deepestBefore);
    return anchored.value;
  }

  private contentOf(node: Exclude<ParsedNode, Alias.Parsed>, source: Excerpt, depth: number): Json {
    this.written += 1 + (isScalar(node) ? node.source.length / CHARACTERS_PER_WEIGHT : 0);
    this.deepest = Math.max(this.deepest, depth);
    this.checkForKubectl(node, source, false);
    if (!isScalar(node)) {
      this.bracketDepth += Number(node.flow === true);
      const value = isMap(node) ? this.objectOf(node, source, depth) : this.listOf(node.items, source, depth);
      this.bracketDepth -= Number(node.flow === true);
      return value;
    }

    const value = scalarValue(node);
    if (typeof value !== 'number' || Number.isFinite(value)) return value;
    throw problem(node, source, `JSON has no number ${node.source}; put it in quotes, or write a finite one`);
  }

  private resolve(alias: Alias.Parsed, source: Excerpt, depth: number): Json {
    const name = alias.source;
    const anchored = this.anchors.get(name);
    if (!anchored) {
      const fix = suggestion(name, [...this.anchors.keys()]) || `; if it is text, write "*${name}" in quotes`;
      throw problem(alias, source, `no anchor &${name} comes before this alias in its document${fix}`);
    }
    if (anchored.value === undefined) {
      throw problem(alias, source, `the alias *${name} is inside its own anchor; move it out, or remove it`);
    }
    this.aliased += anchored.weight;
    if (this.aliased > FREE_ALIAS_WEIGHT + ALIAS_WEIGHT_PER_WRITTEN * this.written) {
      throw problem(alias, source, 'aliases expand this document too far; use fewer aliases of aliases');
    }
    this.deepest = Math.max(this.deepest, depth + anchored.height);
    if (this.deepest > MAX_NESTING) throw problem(alias, source, TOO_DEEP);
    return anchored.value;
  }

  private listOf(items: readonly ParsedNode[], source: Excerpt, depth: number): Json {
    const list = items.map((item) => this.valueOf(item, source, depth + 1));
    items.forEach((item, at) => {
      if (typeof list[at] === 'number' && isScalar(item)) keepExact(list, at, item.source);
    });
    return list;
  }

  private objectOf(map: YAMLMap.Parsed, source: Excerpt, depth: number): Json {
    const object: Record<string, Value> = {};
    const written = new Map<string, ParsedNode>();
    for (const { key, value } of map.items) {
      if (isScalar(key) && isMergeKey(key)) {
        // As in kubectl, and unlike YAML 1.1, a merge also overrides the keys that are written before it.
        const merged = this.valueOf(value, source, depth);
        for (const fields of isList(merged) ? merged.toReversed() : [merged]) {
          if (!isObject(fields)) throw problem(key, source, '"<<" merges mappings only; write "<<: *anchor"');
          for (const [name, field] of Object.entries(fields)) setOwn(object, name, field ?? null);
        }
        continue;
      }
      const name = this.nameOf(key, source, depth);
      const first = written.get(name);
      if (first) this.noteDuplicate(name, first, key, source, depth);
      written.set(name, key);
      const field = this.valueOf(value, source, depth + 1);
      setOwn(object, name, field);
      if (typeof field === 'number' && isScalar(value)) keepExact(object, name, value.source);
    }
    return object;
  }

  /** As in kubectl, the last value counts. */
  private noteDuplicate(
    name: string,
    first: ParsedNode,
    key: ParsedNode,
    source: Excerpt,
    depth: number,
  ): void {
    const what = (): string =>
      `the key ${JSON.stringify(name)} is already set on line ${source.locationOf(first.range[0]).line}`;
    const fix = depth === 0 ? 'remove one, or put "---" between two documents' : 'remove one';
    // The first items of a large List have been judged by now, and can't be taken back.
    if (depth === 0 && name === 'items') throw problem(key, source, `${what()}; ${fix}`);
    this.warn(() => ({
      ...source.locationOf(key.range[0]),
      message: `${what()}, and only the last counts; ${fix}`,
    }));
  }

  private checkForKubectl(node: ParsedNode, source: Excerpt, isKey: boolean): void {
    const why = whyKubectlRefuses(node, { text: source.text, isInBrackets: this.bracketDepth > 0, isKey });
    if (why) this.warn(() => ({ ...source.locationOf(node.range[0]), message: `kubectl can't read ${why}` }));
  }

  private nameOf(key: ParsedNode, source: Excerpt, depth: number): string {
    const value = isScalar(key) && !key.anchor ? undefined : this.valueOf(key, source, depth);
    if (isObject(value) || isList(value)) {
      throw problem(key, source, 'a key must be text; put a value that starts with "{{" in quotes');
    }
    if (value === undefined) this.checkForKubectl(key, source, true);
    const name = isScalar(key) ? jsonKeyOf(key) : value?.toString();
    if (name === undefined) throw problem(key, source, "a key can't be null or empty; put it in quotes");
    // Indentation made of no-break spaces would silently become part of the key.
    if (name.startsWith('\u00a0')) refusePasted(source, key.range[0]);
    return name;
  }
}

const problem = (node: ParsedNode, source: Excerpt, message: string): InputError =>
  errorAt(source.locationOf(node.range[0]), message);
