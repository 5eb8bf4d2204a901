/** Runs a generator to its end for its effects, and drops what it yields. */
export async function exhaust(iterable: AsyncIterable<unknown>): Promise<void> {
  const iterator = iterable[Symbol.asyncIterator]();
  while (!(await iterator.next()).done);
}

/** In the order of their first members. */
export function grouped<Item>(items: readonly Item[], groupOf: (item: Item) => string): [Item, ...Item[]][] {
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) if (!groups.get(groupOf(item))?.push(item)) groups.set(groupOf(item), [item]);
  return [...groups.values()];
}
