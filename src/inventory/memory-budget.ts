import { projectionOf } from '../k8s/field-set.js';
import type { Clock } from '../util/clock.js';
import { mebibytes } from '../util/text.js';
import type { Extent } from './allowance.js';
import type { WatchRequirement, ByteMeter } from './cluster-view.js';
import { requirementKey, isPlan, NAMESPACE_SOURCE } from './requirements.js';
import { sourceName, type NotReadyReason } from './feed.js';
import { HeapSizer } from './heap-size.js';
import type { SourceCache } from './source-cache.js';
import type { Store } from './store.js';

export interface MemoryLimit {
  /** What the objects and indexes may take in all, by estimate. */
  bytes(): number;
  readonly clock: Clock;
}

const RETRY_MS = 5 * 60_000;
const SAMPLES = 64;
/** A new policy doesn't fit if full namespaces leave out this many objects of a kind, and a quarter of them all. */
const MANY_CROWDED_OUT = 1000;

/** The requirements that ask for different things, with about what each would take on its own, the largest first. */
function byCost(
  { stores }: SourceCache,
  requirements: readonly WatchRequirement[],
): { requirement: WatchRequirement; bytes: number }[] {
  const sizer = new HeapSizer();
  const distinct = [
    ...new Map(requirements.map((requirement) => [requirementKey(requirement), requirement])).values(),
  ];
  const costs = distinct.map((requirement) => ({ requirement, bytes: 0 }));
  for (const { entries } of stores) {
    const stride = Math.ceil(entries.size / SAMPLES);
    const samples = [...entries].filter((_, at) => at % stride === 0);
    for (const cost of costs) {
      const project = projectionOf(cost.requirement.fields);
      for (const { body } of samples) cost.bytes += stride * sizer.bytesOf(project(body));
      if (isPlan(cost.requirement)) cost.bytes += entries.indexes.bytesOf(cost.requirement.id);
    }
  }
  return costs.sort((left, right) => right.bytes - left.bytes);
}

/** Namespaces are kept whole whatever is read of them, so to refuse a plain read of them would free nothing. */
const canBeRefused = (requirement: WatchRequirement): boolean =>
  isPlan(requirement) || sourceName(requirement.source) !== NAMESPACE_SOURCE;

/** Counts what an inventory takes, and chooses what gives way when that is too much. */
export class MemoryBudget implements ByteMeter {
  bytes = 0;
  /** By `requirementKey`. */
  private readonly refused = new Set<string>();
  /** Keys that no generation in force asks for, or that have been refused before. */
  private optional = new Set<string>();
  private retried = new Set<string>();
  private lastShortage?: { at: number; bytes: number };

  constructor(private readonly limit?: MemoryLimit) {}

  get totalBytes(): number {
    return this.limit?.bytes() ?? Infinity;
  }

  get isExceeded(): boolean {
    return this.bytes > this.totalBytes;
  }

  charge(_: string, bytes: number): void {
    this.bytes += bytes;
  }

  isRefused(requirement: WatchRequirement): boolean {
    return this.refused.size > 0 && this.refused.has(requirementKey(requirement));
  }

  whyRefused(requirement: WatchRequirement): NotReadyReason {
    return {
      reason: 'OutOfMemory',
      message:
        `what it reads of ${sourceName(requirement.source)} does not fit in the ${mebibytes(this.totalBytes)} that ` +
        'all policies share; read fewer fields, narrow a lookup with inNamespaces or make it live, ' +
        "or raise Tallygate's memory limit",
    };
  }

  setRequirements(inForce: readonly WatchRequirement[], pending: readonly WatchRequirement[]): void {
    if (!this.limit) return;
    const needed = new Set(inForce.map(requirementKey));
    const all = new Set([...needed, ...pending.map(requirementKey)]);
    for (const keys of [this.refused, this.retried])
      for (const key of keys) if (!all.has(key)) keys.delete(key);
    this.optional = new Set([...all].filter((key) => !needed.has(key)));
  }

  /**
   * Takes the next step towards fitting, the least harmful first, and returns false if none is left. The caller
   * then meets the requirements that are not refused.
   *
   * 1. Fields that no policy reads any longer are let go.
   * 2. A generation that is not in force yet is refused, so that it can't harm one that is.
   * 3. The fullest namespaces of the largest kind get less, so that one tenant can't put a policy out of force.
   * 4. The costliest requirement on that kind is refused.
   */
  shed(caches: readonly SourceCache[], round: number): boolean {
    if (caches.some((cache) => cache.narrow())) return true;
    const costs = caches.flatMap((cache) => byCost(cache, this.optionalIn(cache)));
    // With thousands of small ones, refusing one in each round would hold the event loop for long.
    if (
      this.refuse(
        costs.sort((left, right) => right.bytes - left.bytes),
        2 ** (round >> 2),
      )
    )
      return true;

    for (const cache of caches.toSorted((left, right) => right.bytes - left.bytes)) {
      if (this.lower(cache, 'whole')) return true;
      const costliest = byCost(cache, cache.requirements.filter(canBeRefused));
      if ((costliest[0]?.requirement.isCounted ?? true) && this.lower(cache, 'counted')) return true;
      if (this.refuse(costliest, 1)) return true;
    }
    return false;
  }

  /** After a list, refuses a new generation that fits only because much of its kind was left out. */
  refuseIfCrowdedOut(cache: SourceCache, { entries: { crowdedOut, size } }: Store): boolean {
    const isMuch = crowdedOut.objects > Math.max(MANY_CROWDED_OUT, size / 4);
    return (
      isMuch &&
      this.bytes + crowdedOut.bytes > this.totalBytes &&
      this.refuse(byCost(cache, this.optionalIn(cache)), 1)
    );
  }

  /** To be called once everything fits again. */
  noteShortage(): void {
    this.lastShortage = { at: this.limit?.clock.monotonic() ?? 0, bytes: this.bytes };
  }

  /** Whether to try again what was refused or lowered: memory has been freed, or objects may have gone meanwhile. */
  retryIfDue(caches: readonly SourceCache[]): boolean {
    const { lastShortage, limit } = this;
    if (!lastShortage || !limit) return false;
    const isFreed = this.bytes < lastShortage.bytes - this.totalBytes / 10;
    if (!isFreed && limit.clock.monotonic() - lastShortage.at < RETRY_MS) return false;
    this.lastShortage = undefined;
    this.retried = new Set(this.refused);
    this.refused.clear();
    for (const { entries } of caches.flatMap(({ stores }) => stores)) entries.resetAllowance();
    return true;
  }

  private optionalIn({ requirements, stores: [current] }: SourceCache): WatchRequirement[] {
    const isOnTrial = (requirement: WatchRequirement): boolean =>
      this.retried.has(requirementKey(requirement)) && !(current?.isBuilt && current.serves(requirement));
    return requirements.filter(
      (requirement) =>
        canBeRefused(requirement) &&
        (this.optional.has(requirementKey(requirement)) || isOnTrial(requirement)),
    );
  }

  private refuse(costs: readonly { requirement: WatchRequirement }[], count: number): boolean {
    for (const { requirement } of costs.slice(0, count)) this.refused.add(requirementKey(requirement));
    return costs.length > 0;
  }

  private lower({ stores }: SourceCache, extent: Extent): boolean {
    return stores.filter(({ entries }) => entries.lowerAllowance(extent)).length > 0;
  }
}
