/** In list items, about 16 MB. It is for all filings together, since each lane and each excepted rule has one. */
const MOST_FILED = 2_000_000;
/** What an entry takes beside its items. */
const ITEMS_PER_ENTRY = 16;
/** Only a made-up review has a longer one. */
const LONGEST_NAMESPACE = 63;

let filings = new WeakMap<object, Map<string, readonly unknown[]>>();
let size = 0;

/** Remembers what `select` gives for each namespace, so that other tenants' rules and exceptions cost a request nothing. */
export function filedByNamespace<Item>(
  select: (namespace: string) => readonly Item[],
): (namespace: string) => readonly Item[] {
  return (namespace) => {
    // Only this function files anything under its `select`.
    const known = filings.get(select)?.get(namespace) as readonly Item[] | undefined;
    if (known) return known;
    const items = select(namespace);
    if (namespace.length > LONGEST_NAMESPACE) return items;
    if (size > MOST_FILED) [filings, size] = [new WeakMap(), 0];
    size += ITEMS_PER_ENTRY + items.length;
    filings.set(select, (filings.get(select) ?? new Map<string, readonly unknown[]>()).set(namespace, items));
    return items;
  };
}
