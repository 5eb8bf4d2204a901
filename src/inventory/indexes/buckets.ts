import { keyOf, namespaceOf, type KubeObject } from '../../k8s/kube-object.js';
import type { Index, ByteMeter } from '../cluster-view.js';
import { COLLECTION_BYTES, MAP_ENTRY_BYTES, textBytes } from '../heap-size.js';

interface Bucket {
  readonly members: Set<KubeObject>;
  /** The namespace that is charged for the bucket itself: its first member's. */
  readonly payer: string;
  sorted?: readonly KubeObject[];
}

const bucketBytes = (key: string): number => COLLECTION_BYTES + 2 * MAP_ENTRY_BYTES + textBytes(key);

/** By namespace and name, so that every replica sees a list in the same order. */
export function sortedByKey(objects: Iterable<KubeObject>): KubeObject[] {
  return Array.from(objects, (object) => ({ key: keyOf(object), object }))
    .sort((left, right) => (left.key < right.key ? -1 : 1))
    .map(({ object }) => object);
}

/** Objects filed under any number of keys. */
export class Buckets implements Index {
  private readonly buckets = new Map<string, Bucket>();

  constructor(
    private readonly keysOf: (object: KubeObject) => readonly string[],
    private readonly meter: ByteMeter,
  ) {}

  add(object: KubeObject, _: KubeObject | undefined, room: number): boolean {
    const keys = this.keysOf(object);
    let most = 0;
    for (const key of keys) if ((most += MAP_ENTRY_BYTES + bucketBytes(key)) > room) return false;

    const payer = namespaceOf(object);
    let bytes = 0;
    for (const key of keys) {
      const known = this.buckets.get(key);
      const bucket: Bucket = known ?? { members: new Set(), payer };
      if (bucket.members.has(object)) continue;
      if (!known) this.buckets.set(key, bucket);
      bucket.members.add(object);
      bucket.sorted = undefined;
      bytes += MAP_ENTRY_BYTES + (known ? 0 : bucketBytes(key));
    }
    this.meter.charge(payer, bytes);
    return true;
  }

  remove(object: KubeObject): void {
    let bytes = 0;
    for (const key of this.keysOf(object)) {
      const bucket = this.buckets.get(key);
      if (!bucket?.members.delete(object)) continue;
      bytes += MAP_ENTRY_BYTES;
      bucket.sorted = undefined;
      if (bucket.members.size > 0) continue;
      this.buckets.delete(key);
      this.meter.charge(bucket.payer, -bucketBytes(key));
    }
    this.meter.charge(namespaceOf(object), -bytes);
  }

  count(key: string): number {
    return this.buckets.get(key)?.members.size ?? 0;
  }

  get(key: string): readonly KubeObject[] {
    const bucket = this.buckets.get(key);
    return bucket ? (bucket.sorted ??= sortedByKey(bucket.members)) : [];
  }
}
