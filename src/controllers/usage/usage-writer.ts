import { InventoryView } from '../../engine/inventory-view.js';
import type { WatchSource } from '../../inventory/cluster-view.js';
import type { Inventory } from '../../inventory/inventory.js';
import { API_VERSION } from '../../k8s/api-group.js';
import type { KindCatalog } from '../../k8s/kinds.js';
import { isTerminating, nameOf, namespaceOf, objectKey, type KubeObject } from '../../k8s/kube-object.js';
import { hasStatus } from '../../kube/client/api-error.js';
import { GATE_USAGES, NAMESPACE_RESOURCE } from '../../kube/resources.js';
import { ObjectCache, type ObjectCacheOptions } from '../../kube/watch/object-cache.js';
import type { Rule } from '../../policy/policy.js';
import type { Installation } from '../../replica/installation.js';
import type { PolicyLoader } from '../../replica/policies/policy-loader.js';
import { sleep } from '../../util/clock.js';
import type { Observable } from '../../util/emitter.js';
import { messageOf } from '../../util/errors.js';
import { anyGlob } from '../../util/glob.js';
import { deepEqual, listAt, textAt, type Json } from '../../util/json.js';
import { DutyCycle, Pacer } from '../../util/pacer.js';
import { WorkQueue } from '../../util/work-queue.js';
import type { Controller } from '../manager.js';
import { boundedLimits, limitsIn, shownRules } from './usage-entries.js';

interface UsageParts {
  readonly loader: PolicyLoader;
  readonly catalog: () => KindCatalog;
  readonly inventory: Inventory;
  readonly inventoryChanged: Observable<[WatchSource]>;
  readonly isElected: () => boolean;
  /** If not, it only deletes those that are left. */
  readonly showsUsage: boolean;
  readonly written: (result: 'ok' | 'conflict' | 'error') => void;
}

interface Change {
  readonly namespace: string;
  readonly limits: readonly Json[];
}

const NAME = 'tallygate';
/** For the whole cluster. */
const WRITE_EVERY_MS = 100;
/** A pass visits every namespace, so passes get a tenth of the time, and start at least this far apart. */
const PASS_EVERY_MS = 2000;
const SHARE = { parts: 10 };
/** A grace period ends without any event. */
const RECHECK_MS = 30_000;

/** Keeps a GateUsage in each namespace where a limit applies. It lasts one term. */
export class UsageWriter implements Controller {
  private readonly passes: WorkQueue;
  private readonly time: DutyCycle;
  /** Neither is watched until there is a use for it. */
  private usages?: ObjectCache;
  private namespaces?: ObjectCache;
  /** When each was last written, or failed to be. Those that have waited longest go first, so none starves. */
  private triedAt = new Map<string, number>();
  private lastError?: string;
  private signal?: AbortSignal;

  constructor(
    private readonly installation: Installation,
    private readonly parts: UsageParts,
  ) {
    this.passes = new WorkQueue('show usage to tenants', () => this.pass(), installation);
    this.time = new DutyCycle(installation.clock, SHARE);
  }

  async run(signal: AbortSignal): Promise<void> {
    const { loader, inventoryChanged } = this.parts;
    this.signal = signal;
    inventoryChanged.subscribe(() => this.namespaces && this.passes.trigger(), signal);
    await this.passes.runUntil(signal, [loader.loaded]);
    this.usages?.stop();
    this.namespaces?.stop();
  }

  private async pass(): Promise<void> {
    const { clock } = this.installation;
    const { catalog, loader, showsUsage, isElected } = this.parts;
    if (!catalog().find(GATE_USAGES)) return;
    const rules = showsUsage ? shownRules(loader.active) : [];
    const usages = (this.usages ??= this.watchUsages());
    if (rules.length > 0) this.namespaces ??= this.watchNamespaces();
    if (!usages.health().synced || this.namespaces?.health().synced === false) return;

    const startedAt = clock.monotonic();
    const changes = await this.time.run(() => this.changesBy(rules, usages));
    const nextAt = Math.max(startedAt + PASS_EVERY_MS, clock.monotonic() + this.time.owedMs);
    if (rules.length > 0) this.passes.triggerAfter(RECHECK_MS);
    if (changes.length > 0) this.passes.trigger();
    for (const change of changes) {
      if (clock.monotonic() >= nextAt || this.signal?.aborted || !isElected()) break;
      await Promise.all([this.write(change, usages), sleep(clock, WRITE_EVERY_MS, this.signal)]);
    }
    await sleep(clock, nextAt - clock.monotonic(), this.signal);
  }

  private async changesBy(rules: readonly Rule[], usages: ObjectCache): Promise<Change[]> {
    const view = new InventoryView(this.parts.inventory);
    const isExempt = anyGlob(this.installation.exemptNamespaces);
    const shownIn = (namespace: string): readonly Json[] | undefined => {
      const usage = usages.get(objectKey(namespace, NAME));
      return usage && listAt(usage, 'status', 'limits');
    };
    const pacer = new Pacer();
    const names = new Set([
      ...usages.values().map(namespaceOf),
      ...(this.namespaces?.values().map(nameOf) ?? []),
    ]);
    const changes: Change[] = [];
    for (const namespace of names) {
      if (pacer.isDue) await pacer.turn();
      const object = this.namespaces?.get(namespace);
      // Nothing can be created there, and what is there goes with it.
      if (isTerminating(object) || (!object && rules.length > 0)) continue;
      const shown = shownIn(namespace);
      const limits = object && !isExempt(namespace) ? limitsIn(object, rules, view, shown ?? []) : [];
      if (!deepEqual(limits.length > 0 ? limits : undefined, shown)) changes.push({ namespace, limits });
    }
    this.triedAt = new Map([...this.triedAt].filter(([namespace]) => names.has(namespace)));
    const triedAt = ({ namespace }: Change): number => this.triedAt.get(namespace) ?? 0;
    return changes.sort((left, right) => triedAt(left) - triedAt(right));
  }

  private async write({ namespace, limits }: Change, usages: ObjectCache): Promise<void> {
    const { client, clock, logger } = this.installation;
    const resourceVersion = textAt(usages.get(objectKey(namespace, NAME)), 'metadata', 'resourceVersion');
    const usage = {
      apiVersion: API_VERSION,
      kind: GATE_USAGES.kind,
      // An empty entry turns off field tracking.
      metadata: { name: NAME, namespace, resourceVersion, managedFields: [{}] },
      status: { limits },
    };
    this.triedAt.set(namespace, clock.monotonic());
    try {
      if (limits.length === 0) await client.delete(GATE_USAGES, namespace, NAME);
      else usages.remember(await client[resourceVersion ? 'replace' : 'create'](GATE_USAGES, usage));
      this.parts.written('ok');
    } catch (error) {
      const isRace = hasStatus(error, 409) || hasStatus(error, 404);
      this.parts.written(isRace ? 'conflict' : 'error');
      if (isRace || this.lastError === messageOf(error)) return;
      this.lastError = messageOf(error);
      logger.warn({ namespace, error: this.lastError }, "can't write a GateUsage");
    }
  }

  private watchUsages(): ObjectCache {
    const keep = (usage: KubeObject): KubeObject => {
      const resourceVersion = textAt(usage, 'metadata', 'resourceVersion');
      const metadata = { name: NAME, namespace: namespaceOf(usage), resourceVersion };
      return { metadata, status: { limits: boundedLimits(usage) } };
    };
    return this.watch({ resource: GATE_USAGES, fieldSelector: `metadata.name=${NAME}`, keep });
  }

  private watchNamespaces(): ObjectCache {
    return this.watch({ resource: NAMESPACE_RESOURCE });
  }

  private watch(options: Pick<ObjectCacheOptions, 'resource' | 'fieldSelector' | 'keep'>): ObjectCache {
    const cache = new ObjectCache({
      ...this.installation,
      ...options,
      namespace: '',
      onChange: this.passes.trigger,
    });
    cache.start();
    return cache;
  }
}
