import { projectionOf, type Projection } from '../k8s/field-set.js';
import { namespaceOf, type KubeObject } from '../k8s/kube-object.js';
import { isIdentical } from '../util/json.js';
import type { Extent } from './allowance.js';
import type { Index, IndexPlan } from './cluster-view.js';
import { Usage } from './usage.js';

export interface Indexed {
  readonly body: KubeObject;
  readonly extent: Extent;
}

/** The entries from before an index was attached. Indexes that were attached together share one list of them. */
interface Backlog<Entry> {
  readonly positions: Map<Entry, number>;
  next: number;
}

interface Attached<Entry> {
  readonly index: Index;
  readonly usage: Usage;
  readonly isCounted: boolean;
  readonly projectNamespace?: Projection;
  backlog?: Backlog<Entry>;
}

/** Whether the entry is in the index, or being new, belongs there. */
const takes = <Entry extends Indexed>({ isCounted, backlog }: Attached<Entry>, entry: Entry): boolean =>
  (isCounted || entry.extent === 'whole') &&
  !(backlog && (backlog.positions.get(entry) ?? -1) >= backlog.next);

/** The indexes over one store's entries. An entry is in all that take it, or in none. */
export class IndexSet<Entry extends Indexed> {
  private readonly attached = new Map<string, Attached<Entry>>();

  constructor(
    private readonly usage: Usage,
    private readonly namespaceNamed: (name: string) => KubeObject,
  ) {}

  get isBuilt(): boolean {
    return [...this.attached.values()].every(({ backlog }) => !backlog);
  }

  /** The index, once it holds every entry. */
  get(id: string): Index | undefined {
    const attached = this.attached.get(id);
    return attached?.backlog ? undefined : attached?.index;
  }

  bytesOf(id: string): number {
    return this.attached.get(id)?.usage.total ?? 0;
  }

  /** Keeps exactly these indexes. New ones take in the existing entries through `build`. */
  attach(plans: readonly IndexPlan[], existing: Iterable<Entry>): void {
    const wanted = new Set(plans.map(({ id }) => id));
    for (const [id, { usage }] of this.attached) {
      if (wanted.has(id)) continue;
      usage.releaseAll();
      this.attached.delete(id);
    }
    let positions: Map<Entry, number> | undefined;
    for (const plan of plans) {
      if (this.attached.has(plan.id)) continue;
      positions ??= new Map(Array.from(existing, (entry, position) => [entry, position]));
      const usage = new Usage(this.usage);
      this.attached.set(plan.id, {
        index: plan.create(usage),
        usage,
        isCounted: plan.isCounted ?? false,
        projectNamespace: plan.namespaceFields && projectionOf(plan.namespaceFields),
        backlog: positions.size > 0 ? { positions, next: 0 } : undefined,
      });
    }
  }

  /** Takes a step for each entry that a new index lacks. One that it has no room for goes to `refused` for removal. */
  *build(roomFor: (entry: Entry) => number, refused: (entry: Entry) => void): Iterable<void> {
    for (const [id, attached] of this.attached) {
      const { backlog, index, isCounted } = attached;
      for (const [entry, position] of backlog?.positions ?? []) {
        if (!backlog || position < backlog.next) continue;
        const isWanted = isCounted || entry.extent === 'whole';
        if (isWanted && !index.add(entry.body, this.namespaceFor(attached, entry), roomFor(entry)))
          refused(entry);
        backlog.next = position + 1;
        yield;
        if (this.attached.get(id) !== attached) break;
      }
      attached.backlog = undefined;
    }
  }

  /** Returns false, and changes nothing, if the entry's namespace would come to use more than `ceiling` bytes. */
  add(entry: Entry, ceiling: number): boolean {
    const namespace = namespaceOf(entry.body);
    for (const attached of this.attached.values()) {
      if (!takes(attached, entry)) continue;
      const room = ceiling - this.usage.of(namespace);
      if (attached.index.add(entry.body, this.namespaceFor(attached, entry), room)) continue;
      this.remove(entry, attached);
      return false;
    }
    return true;
  }

  /** From every index, or from those before `until`. */
  remove(entry: Entry, until?: Attached<Entry>): void {
    for (const attached of this.attached.values()) {
      if (attached === until) break;
      if (takes(attached, entry)) attached.index.remove(entry.body, this.namespaceFor(attached, entry));
    }
    for (const { backlog } of this.attached.values()) backlog?.positions.delete(entry);
  }

  /** Indexes one namespace's entries again, in the indexes that read what changed in it. */
  namespaceChanged(entries: ReadonlyMap<string, Entry>, before: KubeObject, after: KubeObject): void {
    for (const attached of this.attached.values()) {
      const { index, projectNamespace } = attached;
      if (!projectNamespace || isIdentical(projectNamespace(before), projectNamespace(after))) continue;
      for (const entry of entries.values()) {
        if (!takes(attached, entry)) continue;
        index.remove(entry.body, before);
        index.add(entry.body, after, Infinity);
      }
    }
  }

  private namespaceFor({ projectNamespace }: Attached<Entry>, { body }: Entry): KubeObject | undefined {
    const name = projectNamespace && namespaceOf(body);
    return name ? this.namespaceNamed(name) : undefined;
  }
}
