import type { Index } from '../expression/cluster-view.js';
import { keyOf, type KubeObject } from '../model/kube-object.js';

interface Bucket {
  readonly members: Set<KubeObject>;
  sorted?: readonly KubeObject[];
}

/** By namespace and name, so that every replica sees a list in the same order. */
export function sortedByKey(objects: Iterable<KubeObject>): KubeObject[] {
  return Array.from(objects, (object) => ({ key: keyOf(object), object }))
    .sort((left, right) => (left.key < right.key ? -1 : 1))
    .map(({ object }) => object);
}

/** Objects filed under any number of keys. */
export class Buckets implements Index {
  private readonly buckets = new Map<string, Bucket>();

  constructor(private readonly keysOf: (object: KubeObject) => Iterable<string>) {}

  add(object: KubeObject): void {
    for (const key of this.keysOf(object)) {
      this.buckets.set(key, {
        members: (this.buckets.get(key)?.members ?? new Set<KubeObject>()).add(object),
      });
    }
  }

  remove(object: KubeObject): void {
    for (const key of this.keysOf(object)) {
      const members = this.buckets.get(key)?.members;
      if (!members?.delete(object)) continue;
      if (members.size > 0) this.buckets.set(key, { members });
      else this.buckets.delete(key);
    }
  }

  count(key: string): number {
    return this.buckets.get(key)?.members.size ?? 0;
  }

  get(key: string): readonly KubeObject[] {
    const bucket = this.buckets.get(key);
    return bucket ? (bucket.sorted ??= sortedByKey(bucket.members)) : [];
  }
}
