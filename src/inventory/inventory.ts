import {
  NAMESPACES,
  type Demand,
  type Index,
  type IndexPlan,
  type Source,
} from '../expression/cluster-view.js';
import { covers, unionOfAll, type FieldSet } from '../expression/field-set.js';
import { UnavailableError } from '../model/errors.js';
import { groupKind } from '../model/kinds.js';
import { bareNamespace, nameOf, type KubeObject } from '../model/kube-object.js';
import { laterOf, NO_VERSION, type ResourceVersion } from '../model/resource-version.js';
import { sourceName, type Feed, type Obstacle, type OpenFeed } from './feed.js';
import { IDENTITY_FIELDS, Store } from './store.js';

interface Stream {
  readonly store: Store;
  readonly feed: Feed;
}

/** One source. While a policy needs more fields than `current` keeps, `next` is built beside it and then takes over. */
interface Watched {
  readonly source: Source;
  current: Stream;
  next?: Stream;
}

export interface InventoryEvents {
  /** A list is complete: call `build`. */
  listed?(): void;
  /** A source's position moved. */
  advanced?(): void;
  /** What rules can read of an object changed; with neither version, anything in the source may have. */
  changed?(source: Source, before?: KubeObject, after?: KubeObject): void;
}

const isPlan = (demand: Demand): demand is IndexPlan => 'create' in demand;
const NAMESPACE_SOURCE = sourceName(NAMESPACES.source);

const withImplied = (demand: Demand): Demand[] =>
  isPlan(demand) && demand.namespaceFields ? [demand, NAMESPACES] : [demand];

/** What is known of the cluster: one feed for each source that some rule needs, projected and indexed. */
export class Inventory {
  private readonly watched = new Map<string, Watched>();
  /** The cluster-wide sources by `groupKind`; a kind has several only if versions are pinned. */
  private wholeKinds = new Map<string, Watched[]>();

  constructor(
    private readonly open: OpenFeed,
    private readonly events: InventoryEvents = {},
  ) {}

  /** Starts and stops feeds and indexes until exactly these demands are being met. */
  require(demands: readonly Demand[]): void {
    const bySource = new Map<string, [Demand, ...Demand[]]>();
    for (const demand of new Set(demands.flatMap(withImplied))) {
      const name = sourceName(demand.source);
      if (!bySource.get(name)?.push(demand)) bySource.set(name, [demand]);
    }
    for (const [name, { current, next }] of this.watched) {
      if (bySource.has(name)) continue;
      this.watched.delete(name);
      current.feed.stop();
      next?.feed.stop();
    }
    for (const [name, ofSource] of bySource) this.meet(name, ofSource);

    this.wholeKinds = new Map();
    for (const watched of this.watched.values()) {
      const kind = groupKind(watched.source.kind);
      if (!watched.source.namespace)
        this.wholeKinds.set(kind, [...(this.wholeKinds.get(kind) ?? []), watched]);
    }
  }

  /** Fills new indexes and swaps in wider stores, a slice for each step. */
  *build(): Iterable<void> {
    for (const watched of this.watched.values()) {
      yield* watched.current.store.build();
      if (watched.next) yield* watched.next.store.build();
      if (!watched.next?.store.isBuilt) continue;
      watched.current.feed.stop();
      watched.current = watched.next;
      watched.next = undefined;
      this.events.advanced?.();
      this.events.changed?.(watched.source);
    }
  }

  /** Why a demand can't be read now, if it can't. */
  obstacle(wanted: Demand): Obstacle | undefined {
    for (const demand of withImplied(wanted)) {
      const name = sourceName(demand.source);
      const watched = this.watched.get(name);
      if (!watched || !this.isMetBy(watched.current.store, demand)) {
        const feed = (watched?.next ?? watched?.current)?.feed;
        return feed?.obstacle() ?? { reason: 'Syncing', message: `the index of ${name} is being built` };
      }
      const { feed } = watched.current;
      if (feed.isStale())
        return feed.obstacle() ?? { reason: 'Stale', message: `the watch of ${name} is stale` };
    }
    return undefined;
  }

  /** The store that meets a demand. Throws UnavailableError if it is incomplete or stale. */
  storeFor(demand: Demand): Store {
    const current = this.watched.get(sourceName(demand.source))?.current;
    if (current && this.isMetBy(current.store, demand) && !current.feed.isStale()) return current.store;
    throw new UnavailableError(this.obstacle(demand)?.message);
  }

  index<Kept extends Index>(plan: IndexPlan<Kept>): Kept {
    if (plan.namespaceFields) this.storeFor(NAMESPACES);
    // Plans that share an id make the same type of index.
    return this.storeFor(plan).index(plan.id) as Kept;
  }

  /** Every write to the kind up to this resourceVersion is reflected; undefined if no index of it can be read. */
  position(kind: string): ResourceVersion | undefined {
    let lowest: ResourceVersion | undefined;
    for (const { store } of this.readableStreams(kind))
      if (lowest === undefined || store.position < lowest) lowest = store.position;
    return lowest;
  }

  lastSeen(kind: string, namespace: string, name: string, uid: string): ResourceVersion {
    return this.readableStreams(kind).reduce(
      (last, { store }) => laterOf(last, store.lastSeen(namespace, name, uid)),
      NO_VERSION,
    );
  }

  sources(): { name: string; objects: number; synced: boolean; stale: boolean }[] {
    return [...this.watched].map(([name, { current }]) => ({
      name,
      objects: current.store.size,
      synced: current.store.isBuilt,
      stale: current.feed.isStale(),
    }));
  }

  /** A stale watch serves no decision, so no request should wait for it to catch up. */
  private readableStreams(kind: string): Stream[] {
    return (this.wholeKinds.get(kind) ?? [])
      .map(({ current }) => current)
      .filter(({ store, feed }) => store.isListed && !feed.isStale());
  }

  private isMetBy(store: Store, demand: Demand): boolean {
    return (
      store.isListed && store.serves(demand) && (!isPlan(demand) || store.index(demand.id) !== undefined)
    );
  }

  private meet(name: string, demands: readonly [Demand, ...Demand[]]): void {
    const [{ source }] = demands;
    const base = name === NAMESPACE_SOURCE ? NAMESPACES.fields : IDENTITY_FIELDS;
    const fields = unionOfAll([base, ...demands.map((demand) => demand.fields)]);
    const watched = this.watched.get(name) ?? { source, current: this.start(source, fields) };
    this.watched.set(name, watched);

    const isWideEnough = covers(watched.current.store.fields, fields);
    if (isWideEnough || !covers(watched.next?.store.fields, fields)) {
      watched.next?.feed.stop();
      watched.next = isWideEnough ? undefined : this.start(source, fields);
    }
    if (watched.next && !watched.current.store.isListed) {
      watched.current.feed.stop();
      watched.current = watched.next;
      watched.next = undefined;
    }
    for (const stream of [watched.current, watched.next]) {
      stream?.store.attach(demands.filter(isPlan).filter((plan) => stream.store.serves(plan)));
    }
  }

  private start(source: Source, fields: FieldSet): Stream {
    const name = sourceName(source);
    const store: Store = new Store(fields, {
      namespace: (namespace) => this.namespace(namespace),
      advanced: () => this.events.advanced?.(),
      listed: () => this.events.listed?.(),
      changed: (before, after) => {
        if (name === NAMESPACE_SOURCE) this.namespaceChanged(before, after);
        if (this.watched.get(name)?.current.store === store) this.events.changed?.(source, before, after);
      },
    });
    return { store, feed: this.open(source, fields, store) };
  }

  private namespace(name: string): KubeObject {
    return this.watched.get(NAMESPACE_SOURCE)?.current.store.get('', name) ?? bareNamespace(name);
  }

  private namespaceChanged(before: KubeObject | undefined, after: KubeObject | undefined): void {
    const bare = bareNamespace(nameOf(after ?? before));
    for (const { current, next } of this.watched.values()) {
      for (const stream of [current, next]) stream?.store.namespaceChanged(before ?? bare, after ?? bare);
    }
  }
}
