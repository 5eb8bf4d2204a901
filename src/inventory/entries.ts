import { covers, projectionOf, type FieldSet, type Projection } from '../k8s/field-set.js';
import { nameOf, namespaceOf, type KubeObject } from '../k8s/kube-object.js';
import type { ResourceVersion } from '../k8s/resource-version.js';
import { MAX_OBJECT_BYTES, NamespaceAllowance, type Extent } from './allowance.js';
import type { ByteMeter } from './cluster-view.js';
import { Gaps, type NamespaceGap } from './gaps.js';
import { HeapSizer } from './heap-size.js';
import { IndexSet, type Surroundings } from './indexes/index-set.js';
import { SharedParts } from './shared-parts.js';
import { Usage } from './usage.js';

interface Delivery {
  uid: string;
  version: ResourceVersion;
  /** The list that was the latest when the object was last delivered. */
  list: number;
}

export interface StoreEntry extends Delivery {
  readonly body: KubeObject;
  readonly extent: Extent;
  /** Without what the indexes take for it. */
  readonly bytes: number;
}

export interface EntryHooks extends Surroundings {
  /** Is told of every byte. */
  readonly meter: ByteMeter;
  /** What the whole inventory may take. */
  totalBytes(): number;
  /** A projected object was added, changed or removed. */
  changed(before: KubeObject | undefined, after: KubeObject | undefined): void;
  /** A namespace has its first object that there is no room for. */
  leftOut(namespace: string, gap: NamespaceGap): void;
}

/** The entry, its uid and version, and its place in a Map. */
const ENTRY_BYTES = 200;

/**
 * One source's objects and their indexes, within what one object and one namespace may take. An object is kept
 * whole if that fits, else as far as it is counted, else not at all. Anything less than whole is a gap.
 */
export class Entries {
  size = 0;
  readonly usage: Usage;
  private readonly allowance: NamespaceAllowance;
  readonly indexes: IndexSet<StoreEntry>;
  readonly gaps = new Gaps();
  /** What the objects that found their namespace full would have taken, since the last list began. */
  crowdedOut = { objects: 0, bytes: 0 };
  private readonly byNamespace = new Map<string, Map<string, StoreEntry>>();
  private readonly sizer = new HeapSizer();
  private parts: SharedParts;
  private counted?: { readonly fields: FieldSet; readonly project: Projection };
  /** Whether to keep an object as far as it is counted is to keep it whole. */
  private isAllCounted = false;
  private partlyKept = 0;

  constructor(
    fields: FieldSet,
    private readonly hooks: EntryHooks,
  ) {
    this.parts = new SharedParts(fields);
    this.usage = new Usage(hooks.meter);
    this.allowance = new NamespaceAllowance(() => hooks.totalBytes());
    this.indexes = new IndexSet(this.usage, hooks);
  }

  *[Symbol.iterator](): Iterator<StoreEntry> {
    for (const names of this.byNamespace.values()) yield* names.values();
  }

  get(namespace: string, name: string): StoreEntry | undefined {
    return this.byNamespace.get(namespace)?.get(name);
  }

  /** Whether every entry has these fields, of those that the store keeps. */
  canCount(fields: FieldSet | undefined): boolean {
    return this.partlyKept === 0 || covers(this.counted?.fields, fields);
  }

  /** Entries that are partly kept lack whatever was not counted when they came, so it waits until there are none. */
  setCountedFields(fields: FieldSet | undefined, all: FieldSet): void {
    if (this.partlyKept === 0) this.counted = fields && { fields, project: projectionOf(fields) };
    this.isAllCounted = covers(this.counted?.fields, all);
  }

  put(body: KubeObject, delivery: Delivery): void {
    this.replace(this.get(namespaceOf(body), nameOf(body)), body, delivery, 'whole');
  }

  delete(namespace: string, name: string): void {
    const before = this.get(namespace, name);
    this.gaps.reconsider(namespace);
    if (!before) return;
    this.release(before);
    this.settle(before, undefined);
  }

  build(): Iterable<void> {
    return this.indexes.build(
      ({ body, extent }) => this.ceilingFor(namespaceOf(body), extent) - this.usage.of(namespaceOf(body)),
      (entry) => this.replace(entry, entry.body, entry, entry.extent),
    );
  }

  namespaceChanged(before: KubeObject, after: KubeObject): void {
    const entries = this.byNamespace.get(nameOf(after));
    if (!entries) return;
    this.indexes.namespaceChanged(entries, before, after);
    this.trim(nameOf(after));
  }

  /** Returns false if the allowance is as low as it goes. */
  lowerAllowance(extent: Extent): boolean {
    if (!this.allowance.lower(extent)) return false;
    for (const namespace of [...this.byNamespace.keys()]) this.trim(namespace);
    return true;
  }

  resetAllowance(): void {
    if (this.allowance.isLowered)
      for (const namespace of this.gaps.namespaces()) this.gaps.reconsider(namespace);
    this.allowance.reset();
  }

  /** Brings a namespace back within its allowance. */
  private trim(namespace: string): void {
    const isOver = (extent: Extent): boolean =>
      this.usage.of(namespace) > this.allowanceOf(namespace, extent);
    for (const extent of ['whole', 'counted'] as const) {
      for (const entry of isOver(extent) ? [...(this.byNamespace.get(namespace)?.values() ?? [])] : []) {
        if (entry.extent === extent && isOver(extent)) this.replace(entry, entry.body, entry, extent);
      }
    }
  }

  reproject(fields: FieldSet): void {
    const project = projectionOf(fields);
    this.parts = new SharedParts(fields);
    this.isAllCounted = covers(this.counted?.fields, fields);
    this.crowdedOut = { objects: 0, bytes: 0 };
    for (const entry of [...this])
      this.replace(entry, project(entry.body) as KubeObject, entry, entry.extent);
    for (const namespace of this.gaps.namespaces()) this.gaps.reconsider(namespace);
  }

  clear(): void {
    this.indexes.attach([], []);
    this.usage.releaseAll();
    this.byNamespace.clear();
    this.size = this.partlyKept = 0;
  }

  /** The one path for add and update. `most` is how much of the object `body` has. */
  private replace(before: StoreEntry | undefined, body: KubeObject, delivery: Delivery, most: Extent): void {
    const namespace = namespaceOf(body);
    if (before) this.release(before);
    let after = most === 'whole' ? this.admit(this.parts.share(body), delivery, 'whole') : undefined;
    if (!after && this.counted)
      after = this.admit(this.counted.project(body) as KubeObject, delivery, 'counted');
    if (after?.extent !== 'whole') this.leaveOut(body, after === undefined);
    else if (before?.extent !== 'whole' || after.bytes < before.bytes) this.gaps.reconsider(namespace);
    this.settle(before, after);
  }

  private admit(body: KubeObject, { uid, version, list }: Delivery, extent: Extent): StoreEntry | undefined {
    const namespace = namespaceOf(body);
    const ceiling = this.ceilingFor(namespace, extent);
    const entry = { body, uid, version, list, extent, bytes: ENTRY_BYTES + this.sizer.bytesOf(body) };
    if (this.usage.of(namespace) + entry.bytes > ceiling) return undefined;
    this.usage.charge(namespace, entry.bytes);
    if (this.indexes.add(entry, ceiling)) return entry;
    this.usage.charge(namespace, -entry.bytes);
    return undefined;
  }

  private release(entry: StoreEntry): void {
    this.indexes.remove(entry);
    this.usage.charge(namespaceOf(entry.body), -entry.bytes);
  }

  private leaveOut(body: KubeObject, affectsCounts: boolean): void {
    const namespace = namespaceOf(body);
    const isTooLarge = this.ceilingFor(namespace, 'whole') < this.allowanceOf(namespace, 'whole');
    if (!isTooLarge) {
      this.crowdedOut.objects++;
      this.crowdedOut.bytes += this.sizer.bytesOf(body);
    }
    const gap = { name: nameOf(body), isTooLarge, affectsCounts };
    if (this.gaps.add(namespace, gap)) this.hooks.leftOut(namespace, gap);
  }

  private settle(before: StoreEntry | undefined, after: StoreEntry | undefined): void {
    const either = after ?? before;
    if (!either) return;
    const namespace = namespaceOf(either.body);
    const names = this.byNamespace.get(namespace) ?? new Map<string, StoreEntry>();
    if (after) names.set(nameOf(after.body), after);
    else names.delete(nameOf(either.body));
    if (names.size > 0) this.byNamespace.set(namespace, names);
    else this.byNamespace.delete(namespace);
    this.size += Number(after !== undefined) - Number(before !== undefined);
    this.partlyKept += Number(after?.extent === 'counted') - Number(before?.extent === 'counted');
    this.hooks.changed(before?.body, after?.body);
  }

  private allowanceOf(namespace: string, extent: Extent): number {
    return this.allowance.of(namespace, this.isAllCounted ? 'counted' : extent);
  }

  /** The most that the namespace may use once it has one more object. */
  private ceilingFor(namespace: string, extent: Extent): number {
    const allowance = this.allowanceOf(namespace, extent);
    return allowance === Infinity
      ? allowance
      : Math.min(allowance, this.usage.of(namespace) + MAX_OBJECT_BYTES);
  }
}
