/** Runs a generator to its end for its effects, and drops what it yields. */
export async function exhaust(iterable: AsyncIterable<unknown>): Promise<void> {
  const iterator = iterable[Symbol.asyncIterator]();
  while (!(await iterator.next()).done);
}

export function groupedBy<Item>(
  items: readonly Item[],
  groupOf: (item: Item) => string,
): Map<string, [Item, ...Item[]]> {
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) if (!groups.get(groupOf(item))?.push(item)) groups.set(groupOf(item), [item]);
  return groups;
}

/** In the order of their first members. */
export const grouped = <Item>(
  items: readonly Item[],
  groupOf: (item: Item) => string,
): [Item, ...Item[]][] => [...groupedBy(items, groupOf).values()];

/** Asks for no more than it takes. */
export function firstOf<Item>(items: Iterable<Item>, most: number): Item[] {
  const taken: Item[] = [];
  for (const item of items) if (taken.push(item) >= most) break;
  return taken;
}
