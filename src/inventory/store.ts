import type { Demand, Index, IndexPlan } from '../expression/cluster-view.js';
import {
  covers,
  fieldsAt,
  projectionOf,
  unionOf,
  type FieldSet,
  type Projection,
} from '../expression/field-set.js';
import { cutBelow, isIdentical } from '../model/json.js';
import { nameOf, namespaceOf, uidOf, versionOf, type KubeObject } from '../model/kube-object.js';
import type { ObjectSink } from '../model/object-sink.js';
import { NO_VERSION, type ResourceVersion } from '../model/resource-version.js';
import { isDeeperThan, MAX_DEPTH } from '../model/review.js';
import { RecentDeletions } from './recent-deletions.js';
import { SharedParts } from './shared-parts.js';

/** Kept of every object, whatever the rules read. */
export const IDENTITY_FIELDS: FieldSet = [
  ['apiVersion'],
  ['kind'],
  ['metadata', 'name'],
  ['metadata', 'namespace'],
]
  .map((steps) => fieldsAt(steps))
  .reduce(unionOf);

interface Entry {
  readonly body: KubeObject;
  uid: string;
  version: ResourceVersion;
  /** The list that was the latest when this was last delivered. */
  list: number;
}

interface Attached {
  readonly index: Index;
  readonly projectNamespace?: Projection;
  /** Entries from before the index was attached that are not in it yet. */
  readonly backlog: Set<Entry>;
}

export interface StoreHooks {
  namespace(name: string): KubeObject;
  /** A projected object was added, changed or removed. */
  changed(before: KubeObject | undefined, after: KubeObject | undefined): void;
  advanced(): void;
  listed(): void;
}

// About a millisecond or two of work.
const SLICE = 500;

/** The projected objects of one source, and the indexes over them. */
export class Store implements ObjectSink {
  /** Every write up to this resourceVersion is reflected. */
  position = NO_VERSION;
  size = 0;
  isListed = false;
  private readonly byNamespace = new Map<string, Map<string, Entry>>();
  private readonly attached = new Map<string, Attached>();
  private readonly served = new WeakMap<Demand, boolean>();
  private deletions = new RecentDeletions();
  private readonly project: Projection;
  private readonly parts: SharedParts;
  private list = 0;

  constructor(
    readonly fields: FieldSet,
    private readonly hooks: StoreHooks,
  ) {
    this.project = projectionOf(fields);
    this.parts = new SharedParts(fields);
  }

  beginList(isAfterRestore = false): void {
    this.list++;
    if (isAfterRestore) this.deletions = new RecentDeletions();
  }

  upsert(object: KubeObject): void {
    const kept = this.project(object);
    // The API server stores 10,000 levels, and one such object must not stop the watch of its whole kind.
    const body = (isDeeperThan(kept, MAX_DEPTH) ? cutBelow(kept, MAX_DEPTH) : kept) as KubeObject;
    const before = this.entry(namespaceOf(body), nameOf(body));
    const uid = uidOf(object);
    const version = versionOf(object);
    const list = this.list;
    // Most updates touch no field that a rule reads.
    if (before && isIdentical(before.body, body)) Object.assign(before, { uid, version, list });
    else this.apply(before, { body: this.parts.share(body), uid, version, list });
  }

  remove(object: KubeObject): void {
    this.deletions.add(uidOf(object), versionOf(object));
    this.apply(this.entry(namespaceOf(object), nameOf(object)), undefined);
  }

  *endList(): Iterable<void> {
    let visited = 0;
    for (const entry of this.entries()) {
      if (entry.list !== this.list) this.apply(entry, undefined);
      if (++visited % SLICE === 0) yield;
    }
    this.isListed = true;
    this.hooks.listed();
  }

  advance(version: ResourceVersion): void {
    this.position = version;
    this.hooks.advanced();
  }

  get(namespace: string, name: string): KubeObject | undefined {
    return this.entry(namespace, name)?.body;
  }

  *objects(): Iterable<KubeObject> {
    for (const { body } of this.entries()) yield body;
  }

  /** The newest version seen of one incarnation of an object. */
  lastSeen(namespace: string, name: string, uid: string): ResourceVersion {
    const entry = this.entry(namespace, name);
    return entry?.uid === uid ? entry.version : this.deletions.versionOf(uid);
  }

  /** Whether the projection keeps every field that the demand reads. */
  serves(demand: Demand): boolean {
    let served = this.served.get(demand);
    if (served === undefined) this.served.set(demand, (served = covers(this.fields, demand.fields)));
    return served;
  }

  /** The index, once it holds every object. */
  index(id: string): Index | undefined {
    const attached = this.attached.get(id);
    return attached?.backlog.size === 0 ? attached.index : undefined;
  }

  get isBuilt(): boolean {
    return this.isListed && [...this.attached.values()].every(({ backlog }) => backlog.size === 0);
  }

  /** Keeps exactly these indexes. New ones take in existing objects through `build`. */
  attach(plans: readonly IndexPlan[]): void {
    const wanted = new Set(plans.map(({ id }) => id));
    for (const id of this.attached.keys()) if (!wanted.has(id)) this.attached.delete(id);
    for (const plan of plans) {
      if (this.attached.has(plan.id)) continue;
      const projectNamespace = plan.namespaceFields && projectionOf(plan.namespaceFields);
      this.attached.set(plan.id, {
        index: plan.create(),
        projectNamespace,
        backlog: new Set(this.entries()),
      });
    }
  }

  *build(): Iterable<void> {
    for (const attached of this.attached.values()) {
      for (const entry of attached.backlog) {
        attached.backlog.delete(entry);
        attached.index.add(entry.body, this.namespaceFor(attached, entry));
        if (attached.backlog.size % SLICE === 0) yield;
      }
    }
  }

  /** Indexes one namespace's objects again, in the indexes that read what changed. */
  namespaceChanged(before: KubeObject, after: KubeObject): void {
    for (const { index, projectNamespace, backlog } of this.attached.values()) {
      if (!projectNamespace || isIdentical(projectNamespace(before), projectNamespace(after))) continue;
      for (const entry of this.byNamespace.get(nameOf(after))?.values() ?? []) {
        if (backlog.has(entry)) continue;
        index.remove(entry.body, before);
        index.add(entry.body, after);
      }
    }
  }

  /** The one path for add, update and delete. */
  private apply(before: Entry | undefined, after: Entry | undefined): void {
    const either = after ?? before;
    if (!either) return;
    for (const attached of this.attached.values()) {
      const namespace = this.namespaceFor(attached, either);
      if (before && !attached.backlog.delete(before)) attached.index.remove(before.body, namespace);
      if (after) attached.index.add(after.body, namespace);
    }

    const namespace = namespaceOf(either.body);
    const names = this.byNamespace.get(namespace) ?? new Map<string, Entry>();
    if (after) names.set(nameOf(after.body), after);
    else names.delete(nameOf(either.body));
    if (names.size > 0) this.byNamespace.set(namespace, names);
    else this.byNamespace.delete(namespace);
    this.size += Number(after !== undefined) - Number(before !== undefined);
    this.hooks.changed(before?.body, after?.body);
  }

  private namespaceFor({ projectNamespace }: Attached, { body }: Entry): KubeObject | undefined {
    const name = projectNamespace && namespaceOf(body);
    return name ? this.hooks.namespace(name) : undefined;
  }

  private entry(namespace: string, name: string): Entry | undefined {
    return this.byNamespace.get(namespace)?.get(name);
  }

  private *entries(): Iterable<Entry> {
    for (const names of this.byNamespace.values()) yield* names.values();
  }
}
