import type { ClusterView } from '../../inventory/cluster-view.js';
import { lesserOf, type Quantity } from '../../k8s/quantity.js';
import type { Clock } from '../../util/clock.js';
import type { GroupQuery, HeldClaims } from '../checks.js';
import type { LedgerState } from '../ledger-state.js';
import { totalWith, type ClaimedGroup } from './claimed-groups.js';
import { GRANT_LIFETIME_MS, type Allowance } from './grant.js';

/** How large allowances are. Exactness depends on none of it. */
export interface Sizing {
  /** How much of a group's room one replica may take, given all that is used or allowed already. */
  room(max: Quantity, taken: Quantity): Quantity;
  /** In writes: a group's first allowance, and the smallest that is worth keeping up. */
  readonly first: number;
  readonly least: number;
}

/** Half of what is free below half of `max`: peers get some too, and a burst has far to go before it must wait. */
const USUAL_SIZING: Sizing = { room: (max, taken) => (max / 2n - taken) / 2n, first: 64, least: 4 };

// Each write stores every allowance, at about 40 bytes.
const MAX_ALLOWANCES = 128;
const MAX_GROUPS = 1024;
/** A tenant can choose a group's key, and it is kept here. */
const LONGEST_GROUP = 1024;
const IDLE_MS = 10_000;

interface Wanted {
  /** The latest write's. */
  query: GroupQuery;
  max: Quantity;
  at: number;
  /** Writes in this period and the last, each a grant's lifetime long. */
  writes: [number, number];
  period: number;
  /** Two writes had different maximums. The one with the lower would have to recall the other's allowance. */
  mixedUntil: number;
}

/** The groups that this replica's requests have added to of late, and the allowances that would serve them. */
export class Demand {
  /** The one that has been idle longest first. */
  private readonly groups = new Map<string, Wanted>();

  constructor(
    private readonly view: ClusterView,
    private readonly clock: Clock,
    private readonly sizing = USUAL_SIZING,
  ) {}

  /** A write is admitted from allowances only if all its groups have one, so it asks for all or none. */
  note(groups: readonly ClaimedGroup[], totals: readonly (Quantity | undefined)[]): void {
    const { sizing } = this;
    const asks = groups.flatMap(({ key, query, max, isStrict }, index) => {
      const total = totals[index];
      if (!isStrict || max === undefined || total === undefined || query.group.length > LONGEST_GROUP)
        return [];
      return sizing.room(max, total) >= BigInt(sizing.least) * query.amount ? [{ key, query, max }] : [];
    });
    if (asks.length < groups.length) return;

    const at = this.clock.monotonic();
    const period = Math.floor(at / GRANT_LIFETIME_MS);
    for (const { key, query, max } of asks) {
      const known = this.groups.get(key);
      const [current, previous] = known ? writesIn(period, known) : [0, 0];
      const mixedUntil = known && known.max !== max ? at + GRANT_LIFETIME_MS : (known?.mixedUntil ?? at);
      this.groups.delete(key);
      this.groups.set(key, { query, max, at, writes: [current + 1, previous], period, mixedUntil });
    }
    for (const [key, wanted] of this.groups) {
      if (this.groups.size <= MAX_GROUPS && at - wanted.at < IDLE_MS) break;
      this.groups.delete(key);
    }
  }

  /** What to ask for in a draft that has all of this replica's holds, and only its peers' grants. */
  allowancesIn(
    draft: LedgerState,
    held: HeldClaims,
    hasReachedFloors: (kinds: readonly string[]) => boolean,
  ): { allowances: Map<string, Allowance>; kinds: string[] } {
    const now = this.clock.monotonic();
    const period = Math.floor(now / GRANT_LIFETIME_MS);
    const busiestFirst = [...this.groups]
      .filter(([key, { at, mixedUntil }]) => now - at < IDLE_MS && now >= mixedUntil && !draft.marks.has(key))
      .map(([key, wanted]) => ({ key, ...wanted, recent: Math.max(...writesIn(period, wanted)) }))
      .sort((left, right) => right.recent - left.recent)
      .slice(0, MAX_ALLOWANCES);

    const { sizing } = this;
    const allowances = new Map<string, Allowance>();
    const kinds = new Set<string>();
    for (const { key, query, max, recent } of busiestFirst) {
      const { watchedKinds } = query.counter;
      const total = hasReachedFloors(watchedKinds)
        ? totalWith({ ...query, amount: 0n }, this.view, held)
        : undefined;
      if (total === undefined) continue;
      const allowed = draft.allowedOn(key);
      const room = sizing.room(lesserOf(max, allowed.max), total + allowed.amount);
      const writes = lesserOf(room / query.amount, BigInt(Math.max(sizing.first, 4 * recent)));
      if (writes < sizing.least) continue;
      allowances.set(key, { amount: writes * query.amount, max });
      for (const kind of watchedKinds) kinds.add(kind);
    }
    return { allowances, kinds: [...kinds] };
  }
}

function writesIn(period: number, wanted: Wanted): [number, number] {
  if (period === wanted.period) return wanted.writes;
  return [0, period === wanted.period + 1 ? wanted.writes[0] : 0];
}
