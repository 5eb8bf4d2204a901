import { groupKind, kindOf } from '../../../../src/k8s/kinds.js';
import { keyOf } from '../../../../src/k8s/kube-object.js';
import { parseHold } from '../../../../src/ledger/hold.js';

/** etcd, as far as it matters here: objects, their history, and the ledger, under one revision counter. */
export class Cluster {
  /** Too long for a JavaScript number, as on GKE. */
  revision = 1763596440927791001n;
  ledger;
  private readonly kinds = new Map();

  /** `keepsFloor` says which floors survive being stored. */
  constructor(private readonly keepsFloor) {}

  of(kind) {
    if (!this.kinds.has(kind)) this.kinds.set(kind, { objects: new Map(), events: [], watchers: new Set() });
    return this.kinds.get(kind);
  }

  all(kind) {
    return [...this.of(kind).objects.values()];
  }

  current(object) {
    return this.of(groupKind(kindOf(object))).objects.get(keyOf(object));
  }

  store(given, isDeletion = false) {
    const version = ++this.revision;
    const object = { ...given, metadata: { ...given.metadata, resourceVersion: String(version) } };
    const { objects, events, watchers } = this.of(groupKind(kindOf(object)));
    if (isDeletion) objects.delete(keyOf(object));
    else objects.set(keyOf(object), object);
    events.push({ object, isDeletion, version });
    for (const watcher of watchers) watcher();
  }

  writeLedger({ floors, holds }, version) {
    if (this.ledger && this.ledger.version !== version) return 'conflict';
    this.ledger = {
      version: ++this.revision,
      floors: Object.fromEntries(Object.entries(floors).filter(([kind]) => this.keepsFloor(kind))),
      holds: holds.map(({ line }) => parseHold(line)),
    };
    return this.ledger.version;
  }
}
