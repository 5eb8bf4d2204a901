/** Runs a generator to its end for its effects, and drops what it yields. */
export async function exhaust(iterable: AsyncIterable<unknown>): Promise<void> {
  const iterator = iterable[Symbol.asyncIterator]();
  while (!(await iterator.next()).done);
}
