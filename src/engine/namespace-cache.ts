/** In list items, about 16 MB. It is for all caches together, since each rule index and each excepted rule has one. */
const MAX_CACHED = 2_000_000;
/** What an entry takes beside its items. */
const ITEMS_PER_ENTRY = 16;
/** Only a made-up review has a longer one. */
const LONGEST_NAMESPACE = 63;

let caches = new WeakMap<object, Map<string, readonly unknown[]>>();
let size = 0;

/** Remembers what `select` gives for each namespace, so that other tenants' rules and exceptions cost a request nothing. */
export function cachedByNamespace<Item>(
  select: (namespace: string) => readonly Item[],
): (namespace: string) => readonly Item[] {
  return (namespace) => {
    // Only this function caches anything under its `select`.
    const known = caches.get(select)?.get(namespace) as readonly Item[] | undefined;
    if (known) return known;
    const items = select(namespace);
    if (namespace.length > LONGEST_NAMESPACE) return items;
    if (size > MAX_CACHED) [caches, size] = [new WeakMap(), 0];
    size += ITEMS_PER_ENTRY + items.length;
    caches.set(select, (caches.get(select) ?? new Map<string, readonly unknown[]>()).set(namespace, items));
    return items;
  };
}
