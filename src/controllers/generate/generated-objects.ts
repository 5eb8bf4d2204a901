import { groupKind, kindOf, type KindCatalog } from '../../k8s/kinds.js';
import { labelsOf, type KubeObject } from '../../k8s/kube-object.js';
import { ObjectCache } from '../../kube/watch/object-cache.js';
import { METADATA } from '../../kube/watch/selection.js';
import { GENERATED_BY, generatedBy } from '../../policy/marks.js';
import type { RuleRef } from '../../policy/rule-ref.js';
import type { Installation } from '../../replica/installation.js';
import { Emitter } from '../../util/emitter.js';
import { fingerprint, listAt, objectAt, textAt } from '../../util/json.js';
import { GENERATED_LABEL } from './companion-plan.js';
import { GeneratedKinds } from './generated-kinds.js';

/** Of one kind. One that is past it is neither repaired nor removed. */
const MAX_PER_NAMESPACE = 10_000;
/** A policy's name and a rule's. */
const LONGEST_MARK = 512;

export const makerOf = (object: KubeObject): RuleRef => generatedBy(object) ?? { policy: '', rule: '' };

/** Any tenant can put the label on its own objects, whose metadata may be a megabyte, so little is kept of each. */
export function summaryOf(object: KubeObject): KubeObject {
  const { apiVersion, kind } = object;
  const { name, namespace, uid, resourceVersion, generation, deletionTimestamp, annotations } = objectAt(
    object,
    'metadata',
  );
  const short = (text: string | undefined): string | undefined =>
    text && text.length <= LONGEST_MARK ? text : undefined;
  const ownerReferences = listAt(object, 'metadata', 'ownerReferences')
    .slice(0, 1)
    .map((owner) =>
      Object.fromEntries(['apiVersion', 'kind', 'uid'].map((key) => [key, short(textAt(owner, key))])),
    );
  return {
    apiVersion,
    kind,
    metadata: {
      ...{ name, namespace, uid, resourceVersion, generation, deletionTimestamp, ownerReferences },
      annotations: { [GENERATED_BY]: short(textAt(annotations, GENERATED_BY)) },
    },
    marks: fingerprint([labelsOf(object), annotations ?? null]),
  };
}

/** Watches the objects that carry the label of generated ones, and keeps a summary of each. */
export class GeneratedObjects {
  readonly changed = new Emitter();
  /** By `groupKind`. */
  private readonly caches = new Map<string, ObjectCache>();
  private readonly kinds: GeneratedKinds;
  private isStopped = false;

  constructor(
    private readonly installation: Installation,
    private readonly catalog: () => KindCatalog,
  ) {
    this.kinds = new GeneratedKinds(installation);
  }

  get isWatching(): boolean {
    return this.caches.size > 0;
  }

  values(): KubeObject[] {
    return [...this.caches.values()].flatMap((cache) => cache.values());
  }

  /** That of an object's kind, once it has been listed. */
  cacheFor(object: KubeObject): ObjectCache | undefined {
    const cache = this.caches.get(groupKind(kindOf(object)));
    return cache?.health().synced ? cache : undefined;
  }

  /** Watches the kinds that rules make now, and those of which earlier rules have left something. */
  async watch(current: readonly string[]): Promise<void> {
    const isDone = (cache: ObjectCache | undefined): boolean =>
      cache?.health().synced === true && cache.values().length === 0;
    const kinds = new Set([
      ...current,
      ...(await this.kinds.read()).filter((kind) => !isDone(this.caches.get(kind))),
    ]);
    await this.kinds.write(kinds);
    for (const [kind, cache] of this.caches) {
      if (kinds.has(kind)) continue;
      cache.stop();
      this.caches.delete(kind);
    }
    for (const resource of this.catalog().preferred) {
      if (!kinds.has(groupKind(resource)) || this.caches.has(groupKind(resource)) || this.isStopped) continue;
      const selection = { resource, namespace: '', labelSelector: GENERATED_LABEL, fields: METADATA };
      const cache = new ObjectCache({
        ...this.installation,
        ...selection,
        keep: summaryOf,
        maxPerNamespace: MAX_PER_NAMESPACE,
        onChange: this.changed.emit,
      });
      this.caches.set(groupKind(resource), cache);
      cache.start();
    }
  }

  stop(): void {
    this.isStopped = true;
    for (const cache of this.caches.values()) cache.stop();
  }
}
