import { covers, fieldsAt, projectionOf, unionOf, type FieldSet, type Projection } from '../k8s/field-set.js';
import { nameOf, namespaceOf, uidOf, versionOf, type KubeObject } from '../k8s/kube-object.js';
import type { ObjectSink } from '../k8s/object-sink.js';
import { NO_VERSION, type ResourceVersion } from '../k8s/resource-version.js';
import { isDeeperThan, MAX_DEPTH } from '../k8s/review.js';
import { cutBelow, isIdentical } from '../util/json.js';
import type { WatchRequirement, IndexPlan } from './cluster-view.js';
import { Entries, type EntryHooks } from './entries.js';
import { RecentDeletions } from './recent-deletions.js';

/** Kept of every object, whatever the rules read. */
export const IDENTITY_FIELDS: FieldSet = [
  ['apiVersion'],
  ['kind'],
  ['metadata', 'name'],
  ['metadata', 'namespace'],
]
  .map((steps) => fieldsAt(steps))
  .reduce(unionOf);

export interface StoreHooks extends EntryHooks {
  /** It may take more memory than before. */
  grew(): void;
  advanced(): void;
  listed(): void;
}

// About a millisecond or two of work.
const SLICE = 500;

/** Follows one source: projects what its feed delivers into entries, and knows how far that has come. */
export class Store implements ObjectSink {
  /** Every write up to this resourceVersion is reflected. */
  position = NO_VERSION;
  isListed = false;
  readonly entries: Entries;
  private served = new WeakMap<WatchRequirement, boolean>();
  private deletions = new RecentDeletions();
  private project: Projection;
  private list = 0;
  private isListing = false;
  private isClosed = false;

  constructor(
    public fields: FieldSet,
    private readonly hooks: StoreHooks,
  ) {
    this.project = projectionOf(fields);
    this.entries = new Entries(fields, hooks);
  }

  get isBuilt(): boolean {
    return this.isListed && this.entries.indexes.isBuilt;
  }

  beginList(isAfterRestore = false): void {
    this.list++;
    this.isListing = true;
    this.entries.crowdedOut = { objects: 0, bytes: 0 };
    if (isAfterRestore) this.deletions = new RecentDeletions();
    for (const namespace of this.entries.gaps.namespaces()) this.entries.gaps.beginList(namespace);
  }

  upsert(object: KubeObject): void {
    if (this.isClosed) return;
    const kept = this.project(object);
    // The API server stores 10,000 levels, and one such object must not stop the watch of its whole kind.
    const body = (isDeeperThan(kept, MAX_DEPTH) ? cutBelow(kept, MAX_DEPTH) : kept) as KubeObject;
    const before = this.entries.get(namespaceOf(body), nameOf(body));
    const delivery = { uid: uidOf(object), version: versionOf(object), list: this.list };
    // Most updates touch no field that a rule reads.
    if (before?.extent === 'whole' && isIdentical(before.body, body)) {
      Object.assign(before, delivery);
    } else {
      this.entries.put(body, delivery);
      this.hooks.grew();
    }
  }

  remove(object: KubeObject): void {
    this.deletions.add(uidOf(object), versionOf(object));
    this.entries.delete(namespaceOf(object), nameOf(object));
  }

  *endList(): Iterable<void> {
    let visited = 0;
    for (const { list, body } of this.entries) {
      if (list !== this.list) this.entries.delete(namespaceOf(body), nameOf(body));
      if (++visited % SLICE === 0) yield;
    }
    for (const namespace of this.entries.gaps.namespaces()) this.entries.gaps.endList(namespace);
    this.isListing = false;
    this.isListed = true;
    this.hooks.listed();
  }

  advance(version: ResourceVersion): void {
    this.position = version;
    this.hooks.advanced();
  }

  /** Takes in what was left out of one namespace, as far as it fits now, from a list that runs beside the watch. */
  async refill(namespace: string, objects: AsyncIterable<KubeObject>): Promise<void> {
    const { gaps } = this.entries;
    const { list } = this;
    const isOvertaken = (): boolean => this.isListing || this.isClosed || this.list !== list;
    if (isOvertaken()) return;
    gaps.beginList(namespace);
    try {
      for await (const object of objects) {
        if (isOvertaken()) return;
        const version = versionOf(object);
        const known = this.entries.get(namespace, nameOf(object))?.version ?? NO_VERSION;
        // The watch has yet to deliver a later version, and has replaced or deleted an earlier one.
        if (
          version <= this.position &&
          version >= known &&
          this.deletions.versionOf(uidOf(object)) === NO_VERSION
        )
          this.upsert(object);
      }
      if (!isOvertaken()) gaps.endList(namespace);
    } catch (error) {
      gaps.reconsider(namespace);
      throw error;
    }
  }

  /** Undefined for an object that is not kept as far as the requirement reads it. */
  get(
    namespace: string,
    name: string,
    { isCounted }: Pick<WatchRequirement, 'isCounted'> = {},
  ): KubeObject | undefined {
    const entry = this.entries.get(namespace, name);
    return isCounted || entry?.extent === 'whole' ? entry?.body : undefined;
  }

  /** Those that are kept whole. */
  *objects(): Iterable<KubeObject> {
    for (const { body, extent } of this.entries) if (extent === 'whole') yield body;
  }

  /** The newest version seen of one incarnation of an object, unless that exists and is not `isWanted`. */
  lastSeen(
    namespace: string,
    name: string,
    uid: string,
    isWanted?: (object: KubeObject) => boolean,
  ): ResourceVersion {
    const entry = this.entries.get(namespace, name);
    if (entry?.uid !== uid) return this.deletions.versionOf(uid);
    return isWanted?.(entry.body) === false ? NO_VERSION : entry.version;
  }

  /** Whether the projection keeps every field that the requirement reads. */
  serves(requirement: WatchRequirement): boolean {
    let served = this.served.get(requirement);
    if (served === undefined) {
      served =
        covers(this.fields, requirement.fields) &&
        (!requirement.isCounted || this.entries.canCount(requirement.fields));
      this.served.set(requirement, served);
    }
    return served;
  }

  /** Keeps exactly those of the indexes that it has the fields for. `counted` is what they and their like read. */
  attach(plans: readonly IndexPlan[], counted: FieldSet | undefined): void {
    this.entries.setCountedFields(counted, this.fields);
    this.served = new WeakMap();
    this.entries.indexes.attach(
      plans.filter((plan) => this.serves(plan)),
      this.entries,
    );
  }

  /** Fills new indexes, a slice for each step. */
  *build(): Iterable<void> {
    let steps = 0;
    for (const step of this.entries.build()) {
      this.hooks.grew();
      if (++steps % SLICE === 0) yield step;
    }
  }

  /** Lets go of the fields outside `fields`. A rule that reads one later needs a new list. */
  narrow(fields: FieldSet): void {
    this.fields = fields;
    this.project = projectionOf(fields);
    this.served = new WeakMap();
    this.entries.reproject(fields);
  }

  /** Frees everything, and takes nothing more. */
  close(): void {
    this.isClosed = true;
    this.entries.clear();
  }
}
