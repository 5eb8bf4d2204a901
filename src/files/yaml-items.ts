import { isMap, isScalar, isSeq, type ParsedNode } from 'yaml';
import type { Excerpt } from './source.js';
import { parseTree, requireWellFormed } from './yaml-syntax.js';

/** The items that the beginning of a List holds whole. Offsets are those of the starts of lines. */
export interface LeadingItems {
  readonly nodes: readonly ParsedNode[];
  readonly key: number;
  readonly start: number;
  /** Where the last item starts. It may go on beyond the text, so it is not among the nodes. */
  readonly end: number;
}

/** Parses the first whole lines of a document. Undefined unless they have a top-level `items` in block style. */
export function leadingItems(source: Excerpt): LeadingItems | undefined {
  const tree = parseTree(source, { isCutShort: true });
  const root = tree.contents;
  if (!isMap(root) || root.srcToken?.type !== 'block-map' || root.srcToken.indent > 0) return undefined;
  const pair = root.items.find(({ key }) => isScalar(key) && key.source === 'items');
  const list = pair?.value;
  // An alias to an anchor on the list would need all of its items at once.
  if (!pair || !isSeq(list) || list.anchor || list.srcToken?.type !== 'block-seq') return undefined;

  const lineStarts = list.srcToken.items
    .flatMap(({ start }) => start.filter(({ type }) => type === 'seq-item-ind'))
    .map(({ offset }) => source.text.lastIndexOf('\n', offset) + 1);
  const [start] = lineStarts;
  const end = lineStarts.at(-1);
  if (start === undefined || end === undefined) return undefined;

  // Cutting the text short can break only the value that is written last: an item, or a field after the items.
  const last = root.items.at(-1);
  requireWellFormed(tree, source, !last || last === pair ? end : (last.value?.range[0] ?? last.key.range[1]));
  return { nodes: list.items.slice(0, lineStarts.length - 1), key: pair.key.range[0], start, end };
}
