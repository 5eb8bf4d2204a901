import type { FieldSet } from '../k8s/field-set.js';
import { groupKind } from '../k8s/kinds.js';
import { bareNamespace, bareNode, type KubeObject, nameOf } from '../k8s/kube-object.js';
import { laterOf, NO_VERSION, type ResourceVersion } from '../k8s/resource-version.js';
import { systemClock, type Clock } from '../util/clock.js';
import { EvaluationError, UnavailableError } from '../util/errors.js';
import { groupedBy } from '../util/iterables.js';
import type { WatchRequirement, Index, IndexPlan, WatchSource } from './cluster-view.js';
import { isPlan, NAMESPACE_SOURCE, NODE_SOURCE, withImplied } from './requirements.js';
import { sourceName, type NotReadyReason, type OpenFeed } from './feed.js';
import { describeGap, type Gaps, type NamespaceGap } from './gaps.js';
import { MemoryBudget, type MemoryLimit } from './memory-budget.js';
import { SourceCache, type FedStore } from './source-cache.js';
import { Store } from './store.js';

export interface InventoryEvents {
  /** A list is complete, or a requirement was refused or is tried again: call `build`, and ask what is not ready. */
  listed?(): void;
  /** A source's position moved. */
  advanced?(): void;
  /** What rules can read of an object changed; with neither version, anything in the source may have. */
  changed?(source: WatchSource, before?: KubeObject, after?: KubeObject): void;
  /** There is no room for some of a namespace's objects. */
  leftOut?(source: WatchSource, namespace: string, message: string): void;
}

export interface SourceState {
  readonly name: string;
  readonly objects: number;
  /** By estimate, with its indexes. */
  readonly bytes: number;
  /** Those that have objects for which there is no room. */
  readonly incompleteNamespaces: readonly string[];
  readonly synced: boolean;
  readonly stale: boolean;
}

/** What is known of the cluster: one feed for each source that some rule needs, projected and indexed. */
export class Inventory {
  readonly memory: MemoryBudget;
  private readonly caches = new Map<string, SourceCache>();
  /** The cluster-wide sources by `groupKind`; a kind has several only if versions are pinned. */
  private wholeKinds = new Map<string, SourceCache[]>();
  private requirements: readonly WatchRequirement[] = [];
  /** For a lookup's requirement, those for what its rules read of the objects found. */
  private results = new Map<WatchRequirement, WatchRequirement[]>();

  /** Without a limit it keeps everything. */
  constructor(
    private readonly open: OpenFeed,
    private readonly events: InventoryEvents = {},
    limit?: MemoryLimit,
    readonly clock: Pick<Clock, 'now'> = systemClock,
  ) {
    this.memory = new MemoryBudget(limit);
  }

  /**
   * Starts and stops feeds and indexes until exactly these requirements are being met. `pending` ones are of generations
   * that are not in force yet, and are the first to be refused if memory runs short.
   */
  require(inForce: readonly WatchRequirement[], pending: readonly WatchRequirement[] = []): void {
    const [needed = [], wanted = []] = [inForce, pending].map((requirements) =>
      requirements.flatMap(withImplied),
    );
    this.memory.setRequirements(needed, wanted);
    this.requirements = [...new Set([...needed, ...wanted])];
    this.results = new Map();
    for (const requirement of this.requirements) {
      const { resultOf } = requirement;
      if (resultOf && !this.results.get(resultOf)?.push(requirement))
        this.results.set(resultOf, [requirement]);
    }
    this.meetAll();
  }

  /** Fills new indexes and swaps in wider stores, a slice for each step. */
  *build(): Iterable<void> {
    for (const cache of this.caches.values()) {
      for (const store of cache.stores) yield* store.build();
      if (!cache.next?.store.isBuilt) continue;
      cache.swap();
      this.events.advanced?.();
      this.events.changed?.(cache.source);
    }
  }

  /** To be called every few seconds: gives what there was no room for another try, if anything has changed. */
  async reclaim(): Promise<void> {
    if (this.memory.retryIfDue([...this.caches.values()])) {
      this.meetAll();
      this.events.listed?.();
    }
    // A kind that can't be listed must not hold up the others.
    const failures: unknown[] = [];
    for (const cache of [...this.caches.values()])
      await this.refill(cache).catch((error: unknown) => failures.push(error));
    if (failures.length > 0) throw failures[0];
  }

  /** Why a requirement can't be read now, if it can't. */
  whyNotReady(wanted: WatchRequirement): NotReadyReason | undefined {
    for (const requirement of [...withImplied(wanted), ...(this.results.get(wanted) ?? [])]) {
      const name = sourceName(requirement.source);
      const cache = this.caches.get(name);
      if (!cache || !this.isMetBy(cache.current.store, requirement)) {
        const refused = [requirement, ...(this.results.get(requirement) ?? [])].find((one) =>
          this.memory.isRefused(one),
        );
        if (refused) return this.memory.whyRefused(refused);
        const feed = (cache?.next ?? cache?.current)?.feed;
        return feed?.whyNotReady() ?? { reason: 'Syncing', message: `the index of ${name} is being built` };
      }
      const { feed } = cache.current;
      if (feed.isStale())
        return feed.whyNotReady() ?? { reason: 'Stale', message: `the watch of ${name} is stale` };
    }
    return undefined;
  }

  /** The store that meets a requirement. Throws UnavailableError if it is incomplete or stale. */
  storeFor(requirement: WatchRequirement): Store {
    const current = this.caches.get(sourceName(requirement.source))?.current;
    if (current && this.isMetBy(current.store, requirement) && !current.feed.isStale()) return current.store;
    throw new UnavailableError(this.whyNotReady(requirement)?.message);
  }

  /** Throws EvaluationError if it lacks objects of `namespace`, or cluster-scoped ones. */
  index<Kept extends Index>(plan: IndexPlan<Kept>, namespace?: string): Kept {
    const ofNamespaces = plan.namespaceFields && withImplied(plan)[1];
    if (plan.nodes) this.storeFor(plan.nodes);
    const lacksNamespaces = ofNamespaces !== undefined && this.storeFor(ofNamespaces).entries.gaps.size > 0;
    // Without its Namespace an object is counted in no group.
    if (lacksNamespaces && namespace) this.find(ofNamespaces, '', namespace);
    const { indexes, gaps } = this.storeFor(plan).entries;
    if (gaps.size > 0 && namespace !== undefined) this.checkComplete(plan, gaps, namespace);
    // Plans that share an id make the same type of index.
    const index = indexes.get(plan.id) as Kept;
    index.advance?.(this.clock.now());
    return index;
  }

  /** One object. Throws EvaluationError if it may exist, and there was no room for it. */
  find(requirement: WatchRequirement, namespace: string, name: string): KubeObject | undefined {
    const store = this.storeFor(requirement);
    const object = store.get(namespace, name, requirement);
    const gap = object ? undefined : store.entries.gaps.in(namespace);
    if (gap && (gap.affectsCounts || store.entries.get(namespace, name)))
      throw this.gapError(requirement, namespace, gap);
    return object;
  }

  /** Every write to the kind up to this resourceVersion is reflected; undefined if no index of it can be read. */
  position(kind: string): ResourceVersion | undefined {
    let lowest: ResourceVersion | undefined;
    for (const { store } of this.readableStores(kind))
      if (lowest === undefined || store.position < lowest) lowest = store.position;
    return lowest;
  }

  lastSeen(
    kind: string,
    namespace: string,
    name: string,
    uid: string,
    isWanted?: (object: KubeObject) => boolean,
  ): ResourceVersion {
    return this.readableStores(kind).reduce(
      (last, { store }) => laterOf(last, store.lastSeen(namespace, name, uid, isWanted)),
      NO_VERSION,
    );
  }

  sources(): SourceState[] {
    return [...this.caches].map(([name, cache]) => {
      const { store, feed } = cache.current;
      return {
        name,
        objects: store.entries.size,
        bytes: cache.bytes,
        incompleteNamespaces: store.entries.gaps.namespaces(),
        synced: store.isBuilt,
        stale: feed.isStale(),
      };
    });
  }

  private async refill(cache: SourceCache): Promise<void> {
    const { store, feed } = cache.current;
    if (store.entries.gaps.size > 0 && cache.narrow()) this.events.listed?.();
    // No request reads a stale store, and in an outage each list would spend the time share on its timeout.
    for (const namespace of store.entries.gaps.mayHaveClosed())
      if (feed.list && !feed.isStale()) await store.refill(namespace, feed.list(namespace));
  }

  private checkComplete(plan: IndexPlan, gaps: Gaps, namespace: string): void {
    for (const place of [namespace, '']) {
      const gap = gaps.in(place);
      // A Namespace that is too large is one tenant's doing, though it is cluster-scoped.
      const isOneTenants = gap?.isTooLarge && sourceName(plan.source) === NAMESPACE_SOURCE;
      if (gap && !isOneTenants && (gap.affectsCounts || !plan.isCounted))
        throw this.gapError(plan, place, gap);
    }
  }

  private gapError({ source }: WatchRequirement, namespace: string, gap: NamespaceGap): EvaluationError {
    return new EvaluationError(describeGap(source.kind, namespace, gap));
  }

  /** A stale watch serves no decision, so no request should wait for it to catch up. */
  private readableStores(kind: string): FedStore[] {
    return (this.wholeKinds.get(kind) ?? [])
      .map(({ current }) => current)
      .filter(({ store, feed }) => store.isListed && !feed.isStale());
  }

  private isMetBy(store: Store, requirement: WatchRequirement): boolean {
    return (
      store.isListed &&
      store.serves(requirement) &&
      (!isPlan(requirement) || store.entries.indexes.get(requirement.id) !== undefined) &&
      (this.results.get(requirement)?.every((result) => store.serves(result)) ?? true)
    );
  }

  private meetAll(): void {
    const allowed = this.requirements.filter((one) => !this.memory.isRefused(one));
    const bySource = groupedBy(allowed, ({ source }) => sourceName(source));
    for (const [name, cache] of this.caches) {
      if (bySource.has(name)) continue;
      this.caches.delete(name);
      cache.close();
    }
    for (const [name, ofSource] of bySource) this.meet(name, ofSource);

    this.wholeKinds = new Map();
    for (const cache of this.caches.values()) {
      const kind = groupKind(cache.source.kind);
      if (!cache.source.namespace) this.wholeKinds.set(kind, [...(this.wholeKinds.get(kind) ?? []), cache]);
    }
  }

  private meet(name: string, requirements: readonly [WatchRequirement, ...WatchRequirement[]]): void {
    const [{ source }] = requirements;
    const cache: SourceCache =
      this.caches.get(name) ??
      new SourceCache(source, requirements, {
        open: (fields) => this.start(source, fields),
        swapped: (old) => this.replaced(name, old, cache.current.store),
      });
    this.caches.set(name, cache);
    cache.meet(requirements);
  }

  /** Other kinds are indexed by the Namespaces and Nodes as the old store had them. */
  private replaced(source: string, { entries: before }: Store, { entries: after }: Store): void {
    if (source !== NAMESPACE_SOURCE && source !== NODE_SOURCE) return;
    for (const name of new Set([...before, ...after].map(({ body }) => nameOf(body))))
      this.reindex(source, before.get('', name)?.body, after.get('', name)?.body);
  }

  private start(source: WatchSource, fields: FieldSet): FedStore {
    const name = sourceName(source);
    const store: Store = new Store(fields, {
      meter: this.memory,
      totalBytes: () => this.memory.totalBytes,
      namespace: (namespace) => this.clusterScoped(NAMESPACE_SOURCE, namespace) ?? bareNamespace(namespace),
      node: (node) => this.clusterScoped(NODE_SOURCE, node) ?? bareNode(node),
      grew: () => this.fit(),
      leftOut: (namespace, gap) =>
        this.events.leftOut?.(source, namespace, describeGap(source.kind, namespace, gap)),
      advanced: () => {
        if (store.isListed) store.entries.indexes.advance(this.clock.now());
        this.events.advanced?.();
      },
      listed: () => this.listed(name, store),
      changed: (before, after) => {
        if (this.caches.get(name)?.current.store !== store) return;
        if (name === NAMESPACE_SOURCE || name === NODE_SOURCE) this.reindex(name, before, after);
        this.events.changed?.(source, before, after);
      },
    });
    return { store, feed: this.open(source, fields, store) };
  }

  private listed(name: string, store: Store): void {
    const cache = this.caches.get(name);
    if (cache && this.memory.refuseIfCrowdedOut(cache, store)) {
      this.meetAll();
      for (const cache of this.caches.values()) cache.narrow();
      this.memory.noteShortage();
    }
    this.events.listed?.();
  }

  /** At once, since a list delivers tens of megabytes a second. */
  private fit(): void {
    let round = 0;
    while (this.memory.isExceeded && this.memory.shed([...this.caches.values()], round)) {
      this.meetAll();
      round++;
    }
    if (round === 0) return;
    this.memory.noteShortage();
    this.events.listed?.();
  }

  private clusterScoped(source: string, name: string): KubeObject | undefined {
    return this.caches.get(source)?.current.store.entries.get('', name)?.body;
  }

  /** A Namespace or a Node has changed. */
  private reindex(source: string, before: KubeObject | undefined, after: KubeObject | undefined): void {
    const name = nameOf(after ?? before);
    const bare = bareNamespace(name);
    for (const cache of this.caches.values()) {
      for (const { entries } of cache.stores) {
        if (source === NODE_SOURCE) entries.indexes.nodeChanged(name);
        else entries.namespaceChanged(before ?? bare, after ?? bare);
      }
    }
  }
}
