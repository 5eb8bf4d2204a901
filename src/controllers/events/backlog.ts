/** What is to be said of something, and how often it has happened since it was last said. */
export interface Occurrence {
  /** Empty for a cluster-scoped object. */
  readonly namespace: string;
  /** Those of one namespace with the same key are one. */
  readonly key: string;
  readonly count: number;
}

const MOST = { inNamespace: 64, inAll: 4096 };

/** Occurrences that wait to be dealt with. It is bounded, and namespaces take turns, so that a flood delays no other's. */
export class Backlog<Item extends Occurrence> {
  /** The namespace that was served longest ago comes first. */
  private readonly waiting = new Map<string, Map<string, Item>>();
  private size = 0;

  get isEmpty(): boolean {
    return this.size === 0;
  }

  /** Takes the place of the one with its key, and adds that one's count. False if there is no room. */
  add(item: Item): boolean {
    const items = this.waiting.get(item.namespace) ?? new Map<string, Item>();
    const earlier = items.get(item.key);
    // No tenant decides how many there are of cluster-scoped objects, and a hundred exceptions may expire together.
    const isFull = item.namespace !== '' && (items.size >= MOST.inNamespace || this.size >= MOST.inAll);
    if (!earlier && isFull) return false;
    if (!earlier) this.size++;
    this.waiting.set(
      item.namespace,
      items.set(item.key, { ...item, count: item.count + (earlier?.count ?? 0) }),
    );
    return true;
  }

  take(isDue: (item: Item) => boolean = () => true): Item | undefined {
    for (const [namespace, items] of this.waiting) {
      const item = [...items.values()].find(isDue);
      if (!item) continue;
      items.delete(item.key);
      this.size--;
      this.waiting.delete(namespace);
      if (items.size > 0) this.waiting.set(namespace, items);
      return item;
    }
    return undefined;
  }
}
