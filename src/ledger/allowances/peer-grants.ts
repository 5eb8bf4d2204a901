import { lesserOf, type Quantity } from '../../k8s/quantity.js';
import type { ResourceVersion } from '../../k8s/resource-version.js';
import type { Clock } from '../../util/clock.js';
import type { KindVersions } from '../floor-repair.js';
import { HOLD_LIFETIME_MS } from '../hold-tracker.js';
import type { LedgerState } from '../ledger-state.js';
import type { ClaimedGroup } from './claimed-groups.js';
import { GRANT_LIFETIME_MS, type Grant } from './grant.js';

/** Long enough for a burst to end, so that it recalls once. */
const MARK_LIFETIME_MS = 5000;
/** Two monotonic clocks don't run at quite the same speed. */
const DRIFT_MS = 500;

interface Reclaim {
  /** Undefined while they are being read. */
  floors?: ReadonlyMap<string, ResourceVersion>;
}

/** What stands between a write and its group's room: a replica that can be asked, or one that has stopped. */
export type Obstacle = 'allowance' | 'silent owner';

/** The other replicas' grants, and the marks that recall them. All times are from when this replica first saw one. */
export class PeerGrants {
  /** By the id of a grant or a mark. */
  private firstSeen = new Map<string, number>();
  private readonly reclaims = new Map<string, Reclaim>();

  constructor(
    private readonly versions: KindVersions,
    private readonly clock: Clock,
  ) {}

  /** To be called with each version of the ledger that the replica goes by. */
  settle({ grants, marks }: LedgerState): void {
    const now = this.clock.monotonic();
    const ids = [...Array.from(grants.values(), ({ id }) => id), ...marks.values()];
    this.firstSeen = new Map(ids.map((id) => [id, this.firstSeen.get(id) ?? now]));
    for (const id of this.reclaims.keys()) if (!this.firstSeen.has(id)) this.reclaims.delete(id);
  }

  /**
   * The whole of each allowance may have been spent unseen, so a write must fit beside them: under its own maximum,
   * and under that of any allowance which is still in use. `total` is undefined if it can't be known.
   */
  obstacleTo(
    { key, max, enforcedMax }: ClaimedGroup,
    total: Quantity | undefined,
    draft: LedgerState,
  ): Obstacle | undefined {
    const inUse = draft.allowedOn(key, (grant) => !this.hasRunOut(grant));
    const most = total === undefined ? undefined : total + draft.allowedOn(key).amount;
    if (inUse.max !== undefined && (most === undefined || most > lesserOf(inUse.max, max)))
      return 'allowance';
    return most !== undefined && enforcedMax !== undefined && most > enforcedMax ? 'silent owner' : undefined;
  }

  /** Reads the floors that replace a grant once all that it admitted was sent to etcd before `horizon`. */
  review({ grants }: LedgerState, horizon: number): void {
    const seenBefore = horizon - HOLD_LIFETIME_MS - GRANT_LIFETIME_MS;
    for (const { id, kinds } of grants.values()) {
      if (this.reclaims.has(id) || (this.firstSeen.get(id) ?? Infinity) > seenBefore) continue;
      const reclaim: Reclaim = {};
      this.reclaims.set(id, reclaim);
      // Not a list's own version: that is etcd's, which the watch of a quiet kind may not reach for minutes.
      Promise.all(kinds.map(async (kind) => [kind, await this.versions.newest(kind)] as const)).then(
        (floors) => (reclaim.floors = new Map(floors)),
        // A failed read proves nothing: the grant stays, and the next review asks again.
        () => this.reclaims.delete(id),
      );
    }
  }

  /** Removes the grants that were reclaimed and the marks that have run out, and returns whether there were any. */
  applyTo(draft: LedgerState, mayGrant: boolean): boolean {
    const size = draft.grants.size + draft.marks.size;
    for (const { owner, id } of draft.grants.values()) {
      const floors = this.reclaims.get(id)?.floors;
      for (const [kind, floor] of floors ?? []) draft.raiseFloor(kind, floor);
      if (floors) draft.grants.delete(owner);
    }
    const isNeedless = !mayGrant && draft.grants.size === 0;
    for (const [key, id] of draft.marks)
      if (isNeedless || this.ageOf(id) >= MARK_LIFETIME_MS) draft.marks.delete(key);
    return draft.grants.size + draft.marks.size < size;
  }

  private hasRunOut({ id }: Grant): boolean {
    return this.ageOf(id) >= GRANT_LIFETIME_MS + DRIFT_MS;
  }

  private ageOf(id: string): number {
    const now = this.clock.monotonic();
    return now - (this.firstSeen.get(id) ?? now);
  }
}
