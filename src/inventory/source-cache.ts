import { covers, type FieldSet } from '../k8s/field-set.js';
import type { WatchRequirement, WatchSource } from './cluster-view.js';
import { sourceName, type Feed } from './feed.js';
import { fieldsFor, isPlan } from './requirements.js';
import type { Store } from './store.js';

/** A store, and what keeps it current. */
export interface FedStore {
  readonly store: Store;
  readonly feed: Feed;
}

export interface SourceCacheHooks {
  open(fields: FieldSet): FedStore;
  /** `current` is another store now. The old one can still be read. */
  swapped(old: Store): void;
}

function close(fed: FedStore | undefined): void {
  fed?.feed.stop();
  fed?.store.close();
}

/**
 * What is kept of one source. A store can't get back the fields that it has dropped, so when a policy reads more,
 * `next` is listed beside `current`, which serves requests until `next` takes over.
 */
export class SourceCache {
  current: FedStore;
  next?: FedStore;
  /** What `requirements` read. A store keeps more if a policy that read more has gone. */
  fields: FieldSet;

  constructor(
    readonly source: WatchSource,
    public requirements: readonly WatchRequirement[],
    private readonly hooks: SourceCacheHooks,
  ) {
    this.fields = fieldsFor(sourceName(source), requirements).all;
    this.current = hooks.open(this.fields);
  }

  get stores(): Store[] {
    return this.next ? [this.current.store, this.next.store] : [this.current.store];
  }

  /** By estimate, with the indexes. */
  get bytes(): number {
    return this.stores.reduce((sum, { entries }) => sum + entries.usage.total, 0);
  }

  meet(requirements: readonly WatchRequirement[]): void {
    const { all, counted } = fieldsFor(sourceName(this.source), requirements);
    this.requirements = requirements;
    this.fields = all;

    const suffices = (fed: FedStore | undefined): boolean =>
      fed !== undefined && covers(fed.store.fields, all) && fed.store.entries.canCount(counted);
    const isWideEnough = suffices(this.current);
    if (isWideEnough || !suffices(this.next)) {
      close(this.next);
      this.next = isWideEnough ? undefined : this.hooks.open(all);
    }
    // A store that has never been listed serves no request, so there is nothing to wait for.
    if (!this.current.store.isListed) this.swap();
    for (const store of this.stores) store.attach(requirements.filter(isPlan), counted);
  }

  /** Has `next` take over, if there is one. */
  swap(): void {
    const { current: old, next } = this;
    if (!next) return;
    this.current = next;
    this.next = undefined;
    this.hooks.swapped(old.store);
    close(old);
  }

  /** Lets go of the fields that nothing reads any longer, and returns whether there were any. */
  narrow(): boolean {
    const wider = this.stores.filter(
      ({ fields }) => covers(fields, this.fields) && !covers(this.fields, fields),
    );
    for (const store of wider) store.narrow(this.fields);
    return wider.length > 0;
  }

  close(): void {
    close(this.current);
    close(this.next);
    this.next = undefined;
  }
}
