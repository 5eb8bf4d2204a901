import { keyOf } from '../../src/k8s/kube-object.js';

/** An ObjectSink that keeps whole objects, and counts the lists that it was given. */
export function recordingSink() {
  let unlisted = new Set<string>();
  return {
    objects: new Map(),
    lists: 0,
    version: 0n,
    keys() {
      return [...this.objects.keys()].sort();
    },
    beginList() {
      this.lists++;
      unlisted = new Set(this.objects.keys());
    },
    upsert(object) {
      unlisted.delete(keyOf(object));
      this.objects.set(keyOf(object), object);
    },
    remove(object) {
      this.objects.delete(keyOf(object));
    },
    *endList() {
      for (const key of unlisted) yield void this.objects.delete(key);
    },
    advance(version) {
      this.version = version;
    },
  };
}
