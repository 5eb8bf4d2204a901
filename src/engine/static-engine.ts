import type { WatchSource } from '../inventory/cluster-view.js';
import type { Feed } from '../inventory/feed.js';
import { Inventory } from '../inventory/inventory.js';
import { ACCESS_REVIEW } from '../k8s/api-server/access-review.js';
import { ServerDefaults } from '../k8s/api-server/server-defaults.js';
import { asUsualPlural, groupKind, kindOf, NAMESPACE, sameKind, type KindCatalog } from '../k8s/kinds.js';
import {
  displayNameOf,
  NAMESPACE_NAME_LABEL,
  nameOf,
  namespaceOf,
  type KubeObject,
} from '../k8s/kube-object.js';
import type { ObjectSink } from '../k8s/object-sink.js';
import type { Rates } from '../ledger/rates/rates.js';
import type { Phase } from '../policy/policy.js';
import type { Clock } from '../util/clock.js';
import { withValueAt } from '../util/json.js';
import { Engine } from './engine.js';
import type { LiveReader } from './live-reader.js';
import type { PolicySet } from './policy-set.js';

/** The little that is filled in even where files are judged as written: a namespace, and a Namespace's own label. */
export function withDefaults(object: KubeObject, catalog: KindCatalog, namespace = 'default'): KubeObject {
  const { group, kind } = kindOf(object);
  if (sameKind({ group, kind }, NAMESPACE) && nameOf(object)) {
    return withValueAt(object, ['metadata', 'labels', NAMESPACE_NAME_LABEL], nameOf(object)) as KubeObject;
  }
  const isNamespaced = catalog.find({ group, kind })?.namespaced;
  if (isNamespaced === undefined || isNamespaced === (namespaceOf(object) !== '')) return object;
  return withValueAt(object, ['metadata', 'namespace'], isNamespaced ? namespace : null) as KubeObject;
}

/** Knows those of `objects` that decide defaults, so that the order of an inventory doesn't matter. */
export function serverDefaultsOf(objects: readonly KubeObject[], catalog: KindCatalog): ServerDefaults {
  const defaults = new ServerDefaults();
  for (const object of objects) defaults.add(withDefaults(object, catalog));
  return defaults;
}

const SETTLED: Feed = { isStale: () => false, whyNotReady: () => undefined, stop: () => undefined };

export interface StaticOptions {
  readonly phases?: readonly Phase[];
  /** With one, what policies read live is asked for, and not kept. */
  readonly reader?: LiveReader;
  /** Without them, objects and pod templates are taken as they are written. */
  readonly serverDefaults?: ServerDefaults;
  /** For counts of requests that are to outlive the engine. */
  readonly localRates?: Rates;
}

/** An engine over a cluster that is whatever it has been given. It keeps only what its policies read. */
export class StaticEngine {
  readonly engine: Engine;
  readonly inventory: Inventory;
  private readonly sinks = new Map<string, { source: WatchSource; sink: ObjectSink }[]>();
  private readonly statedReviews: KubeObject[] = [];
  private generatedNames = 0;

  private constructor(
    readonly policies: PolicySet,
    readonly catalog: KindCatalog,
    clock: Clock,
    reader?: LiveReader,
    readonly serverDefaults?: ServerDefaults,
    localRates?: Rates,
  ) {
    this.inventory = new Inventory(
      (source, _, sink) => {
        const kind = groupKind(source.kind);
        this.sinks.set(kind, [...(this.sinks.get(kind) ?? []), { source, sink }]);
        return SETTLED;
      },
      {},
      undefined,
      clock,
    );
    this.engine = new Engine({
      policies: () => policies,
      catalog: () => catalog,
      inventory: this.inventory,
      clock,
      reader,
      statedReviews: this.statedReviews,
      localRates,
      listers: () => serverDefaults,
    });
  }

  static empty(
    policies: PolicySet,
    catalog: KindCatalog,
    clock: Clock,
    { phases = ['admission'], reader, serverDefaults, localRates }: StaticOptions = {},
  ): StaticEngine {
    const staticEngine = new StaticEngine(policies, catalog, clock, reader, serverDefaults, localRates);
    staticEngine.inventory.require(policies.requirements(...phases).filter(({ live }) => !(live && reader)));
    for (const { sink } of staticEngine.feeds) Array.from(sink.endList());
    return staticEngine;
  }

  /** What its policies read, and where that is to be put. */
  get feeds(): { source: WatchSource; sink: ObjectSink }[] {
    return [...this.sinks.values()].flat();
  }

  /** Like the API server, makes a name of its own for an object that has only `generateName`. */
  named(object: KubeObject): KubeObject {
    if (nameOf(object) || !displayNameOf(object)) return object;
    const name = displayNameOf(object).slice(0, 58) + (++this.generatedNames).toString(36).padStart(5, '0');
    return withValueAt(object, ['metadata', 'name'], name) as KubeObject;
  }

  /** Adds an object, or replaces the one that has its name. Returns it as it is kept. */
  store(given: KubeObject, hasDefaults = false): KubeObject {
    if (sameKind(kindOf(given), ACCESS_REVIEW)) this.statedReviews.push(given);
    const placed = withDefaults(this.named(given), this.catalog);
    const object = hasDefaults ? placed : (this.serverDefaults?.received(placed) ?? placed);
    this.serverDefaults?.add(object);
    for (const sink of this.sinksFor(object)) sink.upsert(object);
    return object;
  }

  remove(given: KubeObject): void {
    const object = withDefaults(given, this.catalog);
    this.serverDefaults?.remove(object);
    for (const sink of this.sinksFor(object)) sink.remove(object);
  }

  private sinksFor(object: KubeObject): ObjectSink[] {
    const kind = kindOf(object);
    const wants = ({ kind: { version = kind.version }, namespace }: WatchSource): boolean =>
      version === kind.version && (namespace === '' || namespace === namespaceOf(object));
    return [kind, asUsualPlural(kind)]
      .flatMap((named) => this.sinks.get(groupKind(named)) ?? [])
      .filter(({ source }) => wants(source))
      .map(({ sink }) => sink);
  }
}
