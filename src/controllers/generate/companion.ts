import type { GenerateRule } from '../../engine/generate-rules.js';
import { InventoryView } from '../../engine/inventory-view.js';
import type { LiveReader } from '../../engine/live-reader.js';
import type { PolicySet } from '../../engine/policy-set.js';
import { Resolver } from '../../engine/resolver.js';
import { StoredObjects } from '../../engine/stored-objects.js';
import { Subject } from '../../expression/scope.js';
import { NAMESPACES } from '../../inventory/cluster-view.js';
import type { Inventory } from '../../inventory/inventory.js';
import { kindName, NAMESPACE, type KindCatalog } from '../../k8s/kinds.js';
import { labelsOf, namespaceOf, type KubeObject } from '../../k8s/kube-object.js';
import { isAddressable } from '../../kube/client/resource-path.js';
import { GENERATED_BY, GENERATED_LABEL } from '../../policy/marks.js';
import type { Installation } from '../../replica/installation.js';
import { UnavailableError } from '../../util/errors.js';
import { anyGlob } from '../../util/glob.js';
import { fingerprint, objectAt } from '../../util/json.js';
import { quote } from '../../util/text.js';
import { companionKey, objectRefOf, type ObjectRef } from './object-ref.js';

/** An object that a rule wants beside a trigger. */
export interface Companion {
  readonly rule: GenerateRule;
  readonly trigger: ObjectRef;
  readonly ref: ObjectRef;
  readonly key: string;
  /** As the rule has it, without Tallygate's marks. */
  readonly object: KubeObject;
  /** Of all that decides what is written. */
  readonly hash: string;
  /** What the rule's lookups passed over. */
  readonly hides: (other: KubeObject) => boolean;
}

/** `exempt`: by an exception or a flag, which leave what exists as it is. `waiting`: for the trigger's Namespace. */
export type Wish = Companion | 'nothing' | 'exempt' | 'waiting';

export interface CompanionSources extends Pick<Installation, 'clock' | 'exemptNamespaces'> {
  readonly policies: PolicySet;
  readonly inventory: Inventory;
  readonly catalog: () => KindCatalog;
  readonly reader: LiveReader;
}

const LIVE_READ_MS = 5000;

/** A Namespace that is taken to be bare would pass every `NotIn` selector, so one that is not known is waited for. */
class KnownNamespaces extends InventoryView {
  isWaiting = false;

  constructor(
    inventory: Inventory,
    resolver: Resolver,
    private readonly readsAfresh: boolean,
  ) {
    super(inventory, resolver);
  }

  override namespace(name: string): KubeObject {
    const found = this.readsAfresh
      ? this.fetch({ kind: NAMESPACE, namespace: '', name })[0]
      : this.find(NAMESPACES, '', name);
    if (found) return found;
    this.isWaiting = true;
    throw new UnavailableError(`the Namespace ${name} has not been seen yet`);
  }
}

/** With the marks that tell people, and the garbage collector, where it comes from. */
export function marked({ object, rule, trigger }: Companion): KubeObject {
  const { apiVersion, kind, name, uid } = trigger;
  const metadata = {
    ...objectAt(object, 'metadata'),
    labels: { ...labelsOf(object), [GENERATED_LABEL]: 'true' },
    annotations: { ...objectAt(object, 'metadata', 'annotations'), [GENERATED_BY]: rule.id },
    ownerReferences:
      rule.generate.lifecycle.whenTriggerRemoved === 'Delete' ? [{ apiVersion, kind, name, uid }] : undefined,
  };
  return { ...object, metadata };
}

function placed(
  object: KubeObject,
  trigger: KubeObject,
  { generate }: GenerateRule,
  catalog: KindCatalog,
): ObjectRef {
  const resource = catalog.find(generate.kind);
  if (!resource) throw new Error(`the cluster does not serve ${kindName(generate.kind)}`);
  const ref = { ...objectRefOf(object), ...(!resource.namespaced && { namespace: '' }), uid: '' };
  if (namespaceOf(trigger) && ref.namespace !== namespaceOf(trigger))
    throw new Error('a companion must be in the namespace of the object that owns it');
  if (resource.namespaced && !ref.namespace)
    throw new Error('the generated object needs a metadata.namespace');
  if (!isAddressable(resource, ref.namespace, ref.name))
    throw new Error(`${quote(ref.name)} can't be a name`);
  return ref;
}

/**
 * What a rule wants beside one object. Throws if that can't be decided. With `readsAfresh` the Namespace, and whatever
 * a lookup by name doesn't find, are read from the API server.
 */
export async function wishOf(
  { policies, inventory, catalog, reader, clock, exemptNamespaces }: CompanionSources,
  rule: GenerateRule,
  trigger: KubeObject,
  hides: Companion['hides'],
  readsAfresh = false,
): Promise<Wish> {
  const resolver = new Resolver(
    readsAfresh || rule.requirements.some(({ live }) => live) ? reader : undefined,
  );
  const view = new KnownNamespaces(inventory, resolver, readsAfresh);
  const { namespace } = new Subject({ object: trigger }, { view });
  if (namespace !== '' && anyGlob(exemptNamespaces)(namespace)) return 'exempt';
  const stored = new StoredObjects(policies, { view }, clock.now());
  try {
    const object = await resolver.resolve(
      () => stored.companionOf(trigger, rule, hides),
      () => LIVE_READ_MS,
    );
    if (!object) return 'nothing';
    if (object === 'excepted') return 'exempt';
    const ref = placed(object, trigger, rule, catalog());
    const triggerRef = objectRefOf(trigger);
    const { lifecycle, keepsAddedFields } = rule.generate;
    const hash = fingerprint([object, rule.id, triggerRef.uid, { ...lifecycle, keepsAddedFields }], 32);
    return { rule, trigger: triggerRef, ref, key: companionKey(ref), object, hash, hides };
  } catch (error) {
    if (view.isWaiting && error instanceof UnavailableError) return 'waiting';
    throw error;
  }
}
