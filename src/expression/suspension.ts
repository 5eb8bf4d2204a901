/**
 * Thrown by a read from the API server that has not been fetched yet. Unlike UnavailableError it says nothing about
 * the cluster or the object, so nothing may absorb it: the resolver fetches the read, and the rule runs again.
 */
export const SUSPENDED = new Error('a read from the API server has not been fetched yet');

/**
 * For a `catch`, which is to throw what this returns. After a suspension it runs `rest` only for the reads that it
 * asks for, so that they share the round trip. `rest` must be work that is done whatever the suspended read finds:
 * a lookup behind a condition may be a costly list, which that condition is there to avoid.
 */
export function afterLookingAhead<Input>(
  error: unknown,
  rest: (input: Input) => unknown,
  input: Input,
): unknown {
  try {
    if (error === SUSPENDED) rest(input);
  } catch {
    // A real error comes up again when the rule is resumed.
  }
  return error;
}

/** `items.map(evaluate)`, where an item that is suspended doesn't keep the later ones from asking for their reads. */
export function mapTogether<Item, Result>(
  items: readonly Item[],
  evaluate: (item: Item) => Result,
): Result[] {
  const results: Result[] = [];
  let isSuspended = false;
  for (const item of items) {
    try {
      results.push(evaluate(item));
    } catch (error) {
      if (error !== SUSPENDED) throw isSuspended ? SUSPENDED : error;
      isSuspended = true;
    }
  }
  if (isSuspended) throw SUSPENDED;
  return results;
}
