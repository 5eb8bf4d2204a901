import type { Source } from '../expression/cluster-view.js';
import type { Feed } from '../inventory/feed.js';
import { Inventory } from '../inventory/inventory.js';
import type { Clock } from '../model/clock.js';
import { withValueAt } from '../model/json.js';
import { groupKind, kindOf, NAMESPACE, sameKind, type KindCatalog } from '../model/kinds.js';
import { NAMESPACE_NAME_LABEL, nameOf, namespaceOf, type KubeObject } from '../model/kube-object.js';
import type { ObjectSink } from '../model/object-sink.js';
import { Engine } from './engine.js';
import type { Duty } from './policy.js';
import type { PolicySet } from './policy-set.js';

/** What the API server would fill in before anything else saw the object. */
export function withDefaults(object: KubeObject, catalog: KindCatalog): KubeObject {
  const { group, kind } = kindOf(object);
  if (sameKind({ group, kind }, NAMESPACE) && nameOf(object)) {
    return withValueAt(object, ['metadata', 'labels', NAMESPACE_NAME_LABEL], nameOf(object)) as KubeObject;
  }
  const isNamespaced = catalog.find({ group, kind })?.namespaced;
  if (isNamespaced === undefined || isNamespaced === (namespaceOf(object) !== '')) return object;
  return withValueAt(object, ['metadata', 'namespace'], isNamespaced ? 'default' : null) as KubeObject;
}

const SETTLED: Feed = { isStale: () => false, obstacle: () => undefined, stop: () => undefined };

/** An engine over a cluster that is whatever it has been given. It keeps only what its policies read. */
export class Sandbox {
  readonly engine: Engine;
  readonly inventory: Inventory;
  private readonly sinks = new Map<string, { source: Source; sink: ObjectSink }[]>();

  private constructor(
    readonly policies: PolicySet,
    readonly catalog: KindCatalog,
    clock: Clock,
  ) {
    this.inventory = new Inventory((source, _, sink) => {
      const kind = groupKind(source.kind);
      this.sinks.set(kind, [...(this.sinks.get(kind) ?? []), { source, sink }]);
      return SETTLED;
    });
    this.engine = new Engine({
      policies: () => policies,
      catalog: () => catalog,
      inventory: this.inventory,
      clock,
    });
  }

  static empty(
    policies: PolicySet,
    catalog: KindCatalog,
    clock: Clock,
    duties: readonly Duty[] = ['admission'],
  ): Sandbox {
    const sandbox = new Sandbox(policies, catalog, clock);
    sandbox.inventory.require(policies.demands(...duties));
    for (const { sink } of [...sandbox.sinks.values()].flat()) Array.from(sink.endList());
    return sandbox;
  }

  /** Adds an object, or replaces the one that has its name. */
  store(given: KubeObject): void {
    const object = withDefaults(given, this.catalog);
    for (const sink of this.sinksFor(object)) sink.upsert(object);
  }

  remove(given: KubeObject): void {
    const object = withDefaults(given, this.catalog);
    for (const sink of this.sinksFor(object)) sink.remove(object);
  }

  private sinksFor(object: KubeObject): ObjectSink[] {
    const kind = kindOf(object);
    const wants = ({ kind: { version = kind.version }, namespace }: Source): boolean =>
      version === kind.version && (namespace === '' || namespace === namespaceOf(object));
    return (this.sinks.get(groupKind(kind)) ?? [])
      .filter(({ source }) => wants(source))
      .map(({ sink }) => sink);
  }
}
