import { groupKind, kindOf } from '../../../../src/k8s/kinds.js';
import { keyOf } from '../../../../src/k8s/kube-object.js';
import { parseHold } from '../../../../src/ledger/hold.js';
import { specOf, storedIn } from '../../../../src/replica/ledger/stored-ledger.js';

/** etcd, as far as it matters here: objects, their history, and the ledger, under one revision counter. */
export class Cluster {
  /** Too long for a JavaScript number, as on GKE. */
  revision = 1763596440927791001n;
  ledger;
  private readonly kinds = new Map();

  /** `damage` changes the ledger's contents as they are stored. */
  constructor(private readonly damage = (contents) => contents) {}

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

  writeLedger(contents, version) {
    if (this.ledger && this.ledger.version !== version) return 'conflict';
    const { holds, ...rest } = this.damage(contents, this.ledger);
    const spec = specOf({ ...rest, lines: holds.map(({ line }) => line), largeHolds: [] });
    const stored = storedIn({ spec });
    const parsed = stored.lines.filter(Boolean).map(parseHold);
    this.ledger = { ...stored, holds: parsed, format: spec.format, version: ++this.revision };
    return this.ledger.version;
  }

  giveTurn(turn) {
    return (this.ledger &&= { ...this.ledger, turn, version: ++this.revision });
  }
}
