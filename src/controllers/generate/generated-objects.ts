import { groupKind, kindOf, type ApiResource, type KindCatalog } from '../../k8s/kinds.js';
import {
  generationOf,
  isTerminating,
  labelsOf,
  ownersOf,
  uidOf,
  versionOf,
  type KubeObject,
} from '../../k8s/kube-object.js';
import type { ObjectSink } from '../../k8s/object-sink.js';
import { NO_VERSION, type ResourceVersion } from '../../k8s/resource-version.js';
import { readOne } from '../../kube/watch/read-one.js';
import { Reflector } from '../../kube/watch/reflector.js';
import { METADATA } from '../../kube/watch/selection.js';
import type { Installation } from '../../replica/installation.js';
import { Emitter } from '../../util/emitter.js';
import { fingerprint, objectAt } from '../../util/json.js';
import { companionKey, objectRefOf, type ObjectRef } from './object-ref.js';

/** What is known of the object under one name. Its metadata may be a megabyte of a tenant's, so it is only hashed. */
interface Entry {
  version: ResourceVersion;
  /** Empty if there is no object, and undefined until it has been read. */
  uid?: string;
  signature?: string;
  /** The signature that it had when Tallygate last read or wrote it. */
  checked?: string;
}

interface Watch {
  readonly version: string;
  readonly reflector: Reflector;
  /** By `companionKey`. */
  readonly entries: Map<string, Entry>;
}

/** Changes with every edit, but not with the status of a kind that has generations. */
const signatureOf = (object: KubeObject | undefined): string =>
  object
    ? fingerprint([
        uidOf(object),
        generationOf(object) || String(versionOf(object)),
        labelsOf(object),
        objectAt(object, 'metadata', 'annotations'),
        ownersOf(object),
        isTerminating(object),
      ])
    : '';

function update(entry: Entry, object: KubeObject | undefined, version: ResourceVersion): void {
  if (version >= entry.version)
    Object.assign(entry, { version, uid: uidOf(object), signature: signatureOf(object) });
}

/**
 * Says which generated objects have changed since they were read. A tenant can remove any label, so whole kinds are
 * watched, but only the names that have been read are remembered.
 */
export class GeneratedObjects {
  readonly changed = new Emitter();
  /** By `groupKind`. */
  private readonly watches = new Map<string, Watch>();

  constructor(
    private readonly installation: Installation,
    private readonly catalog: () => KindCatalog,
  ) {}

  /** Watches these `groupKind`s and no others, at the version that is preferred now. */
  watch(kinds: ReadonlySet<string>): void {
    const resources = this.catalog().preferred.filter((resource) => kinds.has(groupKind(resource)));
    for (const [kind, { version, reflector }] of this.watches) {
      if (resources.some((resource) => groupKind(resource) === kind && resource.version === version))
        continue;
      reflector.stop();
      this.watches.delete(kind);
    }
    for (const resource of resources) if (!this.watches.has(groupKind(resource))) this.open(resource);
  }

  keepOnly(isKept: (key: string) => boolean): void {
    for (const { entries } of this.watches.values())
      for (const key of entries.keys()) if (!isKept(key)) entries.delete(key);
  }

  /** Why changes to a `groupKind` may go unnoticed, if so. */
  problem(kind: string): string | undefined {
    const health = this.watches.get(kind)?.reflector.health();
    if (!health) return `the cluster does not serve ${kind}`;
    if (health.synced && !health.stale) return undefined;
    return health.error ? `${kind} can't be watched: ${health.error.message}` : `${kind} is being listed`;
  }

  /** Of the object that has the name now; empty if there is none, and undefined if that isn't known. */
  uidAt(ref: ObjectRef): string | undefined {
    return this.entryOf(ref)?.uid;
  }

  isAsChecked(ref: ObjectRef): boolean {
    const entry = this.entryOf(ref);
    return entry?.checked !== undefined && entry.checked === entry.signature;
  }

  async read(resource: ApiResource, ref: ObjectRef): Promise<KubeObject | undefined> {
    // Before the request, so that no event during it is passed over.
    const entry = this.entryOf(ref) ?? { version: NO_VERSION };
    this.watches.get(groupKind(resource))?.entries.set(companionKey(ref), entry);
    const { object, version } = await readOne(this.installation.client, resource, ref.namespace, ref.name);
    update(entry, object, version);
    entry.checked = signatureOf(object);
    return object;
  }

  wrote(object: KubeObject): void {
    const entry = this.entryOf(objectRefOf(object));
    if (!entry) return;
    update(entry, object, versionOf(object));
    entry.checked = signatureOf(object);
  }

  private entryOf(ref: ObjectRef): Entry | undefined {
    return this.watches.get(groupKind(kindOf(ref)))?.entries.get(companionKey(ref));
  }

  private open(resource: ApiResource): void {
    const entries = new Map<string, Entry>();
    const reflector = new Reflector({
      ...this.installation,
      resource,
      namespace: '',
      fields: METADATA,
      sink: this.sinkFor(entries),
      onHealthChange: this.changed.emit,
    });
    this.watches.set(groupKind(resource), { version: resource.version, reflector, entries });
    reflector.start();
  }

  private sinkFor(entries: Map<string, Entry>): ObjectSink {
    const listed = new Set<string>();
    let isListing = false;
    const observe = (seen: KubeObject, state: KubeObject | undefined): void => {
      const key = companionKey(objectRefOf(seen));
      const entry = entries.get(key);
      if (!entry) return;
      if (isListing) listed.add(key);
      update(entry, state, versionOf(seen));
      if (entry.signature !== entry.checked) this.changed.emit();
    };
    return {
      beginList(isAfterRestore) {
        if (isAfterRestore) entries.clear();
        listed.clear();
        isListing = true;
      },
      upsert: (object) => observe(object, object),
      remove: (object) => observe(object, undefined),
      endList: () => {
        // Each is gone or is newer than the list, and another read will tell which.
        for (const key of entries.keys()) if (!listed.has(key)) entries.delete(key);
        listed.clear();
        isListing = false;
        this.changed.emit();
        return [];
      },
      advance: () => undefined,
    };
  }
}
