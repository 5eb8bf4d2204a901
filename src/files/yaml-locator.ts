import { isAlias, isMap, isScalar, isSeq, Scalar, type Document, type ParsedNode } from 'yaml';
import type { Excerpt, Parsed } from './source.js';
import { isMergeKey, jsonKeyOf, parseTree } from './yaml-syntax.js';

interface Entry {
  readonly key?: ParsedNode;
  readonly value: ParsedNode | null;
}

/** Finds places in YAML or JSON. The tree is many times the size of the text, so it is built only when asked. */
export function locator(source: Excerpt): Parsed['locate'] {
  let tree: Document.Parsed | undefined;
  return (fieldPath, { key = false, offset, end = false } = {}) => {
    tree ??= parseTree(source);
    let entry: Entry = { value: tree.contents };
    let found = true;
    for (const step of fieldPath) {
      const next = childOf(entry.value, String(step), tree);
      found = next !== undefined;
      if (!next) break;
      entry = next;
    }
    const target = resolved(entry.value, tree);
    if (found && !key && offset !== undefined && isScalar(target)) {
      return source.locationOf(offsetInScalar(target, offset, source.text));
    }
    const node = (key ? entry.key : undefined) ?? entry.value ?? entry.key;
    const [from = 0, to = from] = node?.range ?? [];
    // A block's range takes in the line breaks after it.
    return source.locationOf(from + (end ? source.text.slice(from, to).trimEnd().length : 0));
  };
}

const resolved = (node: ParsedNode | null, tree: Document.Parsed): ParsedNode | null =>
  isAlias(node) ? ((node.resolve(tree) as ParsedNode | undefined) ?? null) : node;

function childOf(parent: ParsedNode | null, step: string, tree: Document.Parsed): Entry | undefined {
  const node = resolved(parent, tree);
  if (isSeq(node)) {
    const value = node.items[Number(step)];
    return value && { value };
  }
  if (!isMap(node)) return undefined;
  for (const pair of node.items.toReversed()) {
    const key = resolved(pair.key, tree);
    if (!isScalar(key)) continue;
    if (isMergeKey(key)) {
      const merged = resolved(pair.value, tree);
      for (const fields of isSeq(merged) ? merged.items : [merged]) {
        const entry = childOf(fields, step, tree);
        if (entry) return entry;
      }
    } else if (jsonKeyOf(key) === step) {
      return pair;
    }
  }
  return undefined;
}

const SPELLINGS: Partial<Record<Scalar.Type, RegExp>> = {
  QUOTE_DOUBLE: /\\(?:x..|u.{4}|U.{8}|[^])|\S/g,
  QUOTE_SINGLE: /''|\S/g,
};
const ESCAPED_SPACE = /^\\[ntr\s]/;

/** Folding and indentation change only white space, so the visible characters of text and value pair up. */
function offsetInScalar(scalar: Scalar.Parsed, offset: number, text: string): number {
  const { type = Scalar.PLAIN, source: value } = scalar;
  let [start, end] = scalar.range;
  if (type.startsWith('QUOTE')) [start, end] = [start + 1, end - 1];
  if (type.startsWith('BLOCK')) start = text.indexOf('\n', start) + 1;

  const spellings = [...text.slice(start, end).matchAll(SPELLINGS[type] ?? /\S/g)].filter(
    ([spelling]) => !ESCAPED_SPACE.test(spelling),
  );
  const visible = (part: string): number => part.replace(/\s/g, '').length;
  if (spellings.length !== visible(value)) return scalar.range[0];

  const before = visible(value.slice(0, offset));
  const previous = spellings[before - 1];
  const current = spellings[before];
  if (current && /\S/.test(value.charAt(offset))) return start + current.index;
  return start + (previous ? previous.index + previous[0].length : 0);
}
