import { keyOf, namespaceOf, versionOf, type KubeObject } from '../../k8s/kube-object.js';
import { laterOf, NO_VERSION, type ResourceVersion } from '../../k8s/resource-version.js';
import { objectAt } from '../../util/json.js';
import { ApiError } from '../client/api-error.js';
import { Reflector, type ReflectorHealth, type ReflectorOptions } from './reflector.js';

export interface ObjectChange {
  readonly before?: KubeObject;
  readonly after?: KubeObject;
}

export interface ObjectCacheOptions extends Omit<ReflectorOptions, 'sink' | 'onHealthChange'> {
  /** Called once for each new version of an object, and with no argument for a change of health or a list's end. */
  readonly onChange: (change?: ObjectChange) => void;
  /** What is kept of an object, with its name and version. All but `managedFields` by default. */
  readonly keep?: (object: KubeObject) => KubeObject;
  /** Objects past this many are passed over, for a kind of which tenants can make any number. */
  readonly maxPerNamespace?: number;
  /** Versions may go backwards from here on. Every object is announced again. */
  readonly onRestore?: () => void;
}

/** Whole objects of a small kind, less `managedFields`, kept current by a watch and by one's own writes. */
export class ObjectCache {
  private readonly objects = new Map<string, KubeObject>();
  /** The versions of remembered objects that the watch has not reached yet. */
  private readonly ahead = new Map<string, ResourceVersion>();
  private readonly counts = new Map<string, number>();
  private readonly waiters = new Set<() => void>();
  private readonly reflector: Reflector;
  /** During a list, the keys that it has not mentioned so far. */
  private unlisted: Set<string> | undefined;
  private delivered = NO_VERSION;
  /** During such a list, a version may have been given to another write before. */
  private isAfterRestore = false;
  private stopped = false;

  constructor(private readonly options: ObjectCacheOptions) {
    this.reflector = new Reflector({
      ...options,
      onHealthChange: () => {
        for (const wake of this.waiters) wake();
        options.onChange();
      },
      sink: {
        beginList: (isAfterRestore = false) => this.beginList(isAfterRestore),
        upsert: (object) => this.observe(object, object),
        remove: (object) => this.observe(object, undefined),
        endList: () => {
          for (const key of this.unlisted ?? []) if (!this.ahead.has(key)) this.put(key, undefined);
          return [];
        },
        advance: (version) => this.advance(version),
      },
    });
  }

  start(): void {
    this.reflector.start();
  }

  stop(): void {
    this.stopped = true;
    this.reflector.stop();
    for (const wake of this.waiters) wake();
  }

  /** By `keyOf`: `namespace/name`, or the bare name. */
  get(key: string): KubeObject | undefined {
    return this.objects.get(key);
  }

  values(): KubeObject[] {
    return [...this.objects.values()];
  }

  health(): ReflectorHealth {
    return this.reflector.health();
  }

  /** Waits for the first list. If aborted or stopped first, rejects with what was in the way. */
  whenSynced(signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const wake = (): void => {
        const { synced, error } = this.health();
        if (!synced && !this.stopped && !signal?.aborted) return;
        this.waiters.delete(wake);
        signal?.removeEventListener('abort', wake);
        if (synced) resolve();
        else
          reject(
            error ?? new ApiError(`listing ${this.options.resource.plural} was cancelled`, 0, 'Aborted'),
          );
      };
      this.waiters.add(wake);
      signal?.addEventListener('abort', wake);
      wake();
    });
  }

  /** Takes in the answer to a write or a read without waiting for the watch, unless something newer is known. */
  remember(object: KubeObject): void {
    const key = keyOf(object);
    const version = versionOf(object);
    // Once the watch has passed this version it has shown the object, and perhaps its deletion too.
    if (this.stopped || version <= laterOf(this.delivered, versionOf(this.objects.get(key)))) return;
    this.ahead.set(key, version);
    this.put(key, object);
  }

  private beginList(isAfterRestore: boolean): void {
    this.unlisted = new Set(this.objects.keys());
    this.isAfterRestore = isAfterRestore;
    if (!isAfterRestore) return;
    this.ahead.clear();
    this.delivered = NO_VERSION;
    this.options.onRestore?.();
  }

  private observe(seen: KubeObject, state: KubeObject | undefined): void {
    const key = keyOf(seen);
    this.unlisted?.delete(key);
    if (versionOf(seen) < (this.ahead.get(key) ?? NO_VERSION)) return;
    this.ahead.delete(key);
    this.put(key, state);
  }

  private advance(version: ResourceVersion): void {
    this.delivered = version;
    for (const [key, remembered] of this.ahead) {
      if (remembered > version) continue;
      // Passed but never shown: deleted before a relist, or outside the selector.
      this.ahead.delete(key);
      this.put(key, undefined);
    }
    const listEnded = this.unlisted !== undefined;
    this.unlisted = undefined;
    this.isAfterRestore = false;
    // The end of the first list is announced as a change of health.
    if (listEnded && this.health().synced) this.options.onChange();
  }

  private put(key: string, object: KubeObject | undefined): void {
    const before = this.objects.get(key);
    const isKnown = before && object ? versionOf(before) === versionOf(object) : before === object;
    if (isKnown && !(object && this.isAfterRestore)) return;
    const { keep = withoutManagedFields, maxPerNamespace = Infinity } = this.options;
    const namespace = namespaceOf(object ?? before);
    const count =
      (this.counts.get(namespace) ?? 0) + Number(object !== undefined) - Number(before !== undefined);
    if (count > maxPerNamespace) return;
    if (count > 0) this.counts.set(namespace, count);
    else this.counts.delete(namespace);
    const after = object && keep(object);
    if (after) this.objects.set(key, after);
    else this.objects.delete(key);
    this.options.onChange({ before, after });
  }
}

function withoutManagedFields(object: KubeObject): KubeObject {
  const metadata = { ...objectAt(object, 'metadata') };
  delete metadata.managedFields;
  return { ...object, metadata };
}
