import { projectionOf, type Projection } from '../../k8s/field-set.js';
import { type KubeObject, namespaceOf, nodeNameOf } from '../../k8s/kube-object.js';
import { isIdentical } from '../../util/json.js';
import type { Extent } from '../allowance.js';
import type { Index, IndexPlan } from '../cluster-view.js';
import { MAP_ENTRY_BYTES } from '../heap-size.js';
import { Usage } from '../usage.js';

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
  readonly projectNode?: Projection;
  /** By name, each Node as the pods on it were filed by it, so that they are removed by the same. */
  readonly onNodes: Map<string, { node: KubeObject; readonly entries: Set<Entry> }>;
  backlog?: Backlog<Entry>;
}

/** Finds what an index may read besides the object. One that doesn't exist has only its name. */
export interface Surroundings {
  namespace(name: string): KubeObject;
  node(name: string): KubeObject;
}

/** With a part of what its Node takes, since a tenant can make up a name for each pod. */
const ON_NODE_BYTES = 2 * MAP_ENTRY_BYTES;

/** Whether the entry is in the index, or being new, belongs there. */
const takes = <Entry extends Indexed>({ isCounted, backlog }: Attached<Entry>, entry: Entry): boolean =>
  (isCounted || entry.extent === 'whole') &&
  !(backlog && (backlog.positions.get(entry) ?? -1) >= backlog.next);

/** The indexes over one store's entries. An entry is in all that take it, or in none. */
export class IndexSet<Entry extends Indexed> {
  private readonly attached = new Map<string, Attached<Entry>>();

  constructor(
    private readonly usage: Usage,
    private readonly surroundings: Surroundings,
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
        projectNode: plan.nodes && projectionOf(plan.nodes.fields),
        onNodes: new Map(),
        backlog: positions.size > 0 ? { positions, next: 0 } : undefined,
      });
    }
  }

  /** Takes a step for each entry that a new index lacks. One that it has no room for goes to `refused` for removal. */
  *build(roomFor: (entry: Entry) => number, refused: (entry: Entry) => void): Iterable<void> {
    for (const [id, attached] of this.attached) {
      const { backlog, isCounted } = attached;
      for (const [entry, position] of backlog?.positions ?? []) {
        if (!backlog || position < backlog.next) continue;
        const isWanted = isCounted || entry.extent === 'whole';
        if (isWanted && !this.addTo(attached, entry, roomFor(entry))) refused(entry);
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
      if (this.addTo(attached, entry, room)) continue;
      this.remove(entry, attached);
      return false;
    }
    return true;
  }

  /** From every index, or from those before `until`. */
  remove(entry: Entry, until?: Attached<Entry>): void {
    for (const attached of this.attached.values()) {
      if (attached === until) break;
      if (takes(attached, entry)) this.removeFrom(attached, entry);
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
        const node = attached.onNodes.get(nodeNameOf(entry.body))?.node;
        index.remove(entry.body, before, node);
        index.add(entry.body, after, Infinity, node);
      }
    }
  }

  /** Indexes the pods on a Node again, in the indexes that read what changed in it. */
  nodeChanged(name: string): void {
    for (const attached of this.attached.values()) {
      const { index, onNodes, projectNode } = attached;
      const filed = onNodes.get(name);
      const node = filed && (projectNode?.(this.surroundings.node(name)) as KubeObject | undefined);
      if (!filed || !node || isIdentical(node, filed.node)) continue;
      for (const entry of filed.entries) {
        const namespace = this.namespaceFor(attached, entry);
        index.remove(entry.body, namespace, filed.node);
        index.add(entry.body, namespace, Infinity, node);
      }
      filed.node = node;
    }
  }

  advance(now: number): void {
    for (const { index, backlog } of this.attached.values()) if (!backlog) index.advance?.(now);
  }

  private addTo(attached: Attached<Entry>, entry: Entry, room: number): boolean {
    const { index, onNodes, projectNode, usage } = attached;
    const namespace = this.namespaceFor(attached, entry);
    const name = projectNode && nodeNameOf(entry.body);
    if (!name) return index.add(entry.body, namespace, room);
    const filed = onNodes.get(name) ?? {
      node: projectNode(this.surroundings.node(name)) as KubeObject,
      entries: new Set<Entry>(),
    };
    if (!index.add(entry.body, namespace, room - ON_NODE_BYTES, filed.node)) return false;
    usage.charge(namespaceOf(entry.body), ON_NODE_BYTES);
    filed.entries.add(entry);
    onNodes.set(name, filed);
    return true;
  }

  private removeFrom(attached: Attached<Entry>, entry: Entry): void {
    const { index, onNodes, projectNode, usage } = attached;
    const filed = projectNode && onNodes.get(nodeNameOf(entry.body));
    index.remove(entry.body, this.namespaceFor(attached, entry), filed?.node);
    if (!filed?.entries.delete(entry)) return;
    usage.charge(namespaceOf(entry.body), -ON_NODE_BYTES);
    if (filed.entries.size === 0) onNodes.delete(nodeNameOf(entry.body));
  }

  private namespaceFor({ projectNamespace }: Attached<Entry>, { body }: Entry): KubeObject | undefined {
    const name = projectNamespace && namespaceOf(body);
    return name ? this.surroundings.namespace(name) : undefined;
  }
}
