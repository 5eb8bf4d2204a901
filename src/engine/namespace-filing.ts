const MAX_CACHED_NAMESPACES = 10_000;

/** Remembers what `select` gives for each namespace, so that other tenants' rules and exceptions cost a request nothing. */
export function filedByNamespace<Item>(
  select: (namespace: string) => readonly Item[],
): (namespace: string) => readonly Item[] {
  const filed = new Map<string, readonly Item[]>();
  return (namespace) => {
    let items = filed.get(namespace);
    if (!items) {
      if (filed.size >= MAX_CACHED_NAMESPACES) filed.clear();
      filed.set(namespace, (items = select(namespace)));
    }
    return items;
  };
}
