import type { KubeObject } from './kube-object.js';
import type { ResourceVersion } from './resource-version.js';

/** Where a reflector delivers one kind's objects. Every object carries `apiVersion` and `kind`. */
export interface ObjectSink {
  /**
   * A full list starts: every existing object will be upserted before `endList`. May be called again instead.
   * After a restore of etcd, the versions that were delivered before say nothing of those to come.
   */
  beginList(isAfterRestore?: boolean): void;
  /** An object from a list, or an ADDED or MODIFIED event. */
  upsert(object: KubeObject): void;
  /** A DELETED event. */
  remove(object: KubeObject): void;
  /**
   * The list is complete, so whatever it did not upsert is gone. The removal is done in slices, one for each step
   * of the result, and the caller yields to the event loop between them.
   */
  endList(): Iterable<void>;
  /** Everything up to this resourceVersion has been delivered: follows a list, each event and each bookmark. */
  advance(version: ResourceVersion): void;
}
