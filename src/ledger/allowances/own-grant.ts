import type { Quantity } from '../../k8s/quantity.js';
import type { ResourceVersion } from '../../k8s/resource-version.js';
import type { Clock } from '../../util/clock.js';
import type { Hold } from '../hold.js';
import { HoldSet, type Caps } from '../hold-set.js';
import type { LedgerState } from '../ledger-state.js';
import type { ClaimedGroup } from './claimed-groups.js';
import { GRANT_LIFETIME_MS, type Grant } from './grant.js';

/** The ledger takes these in whatever its own caps say, so that a grant can always be returned. */
const SPENT_CAPS: Caps = { perNamespace: 32 * 1024, total: 32 * 1024 };

/** A write that this replica has sent. A write with no allowances returns them all. */
export interface Attempt {
  readonly grant: Grant;
  /** The version that it replaces. */
  readonly basis: ResourceVersion;
  readonly startedAt: { readonly monotonic: number; readonly wall: number };
  /** The holds of what was spent before it, which it stores. */
  readonly recorded: readonly string[];
  /** What has been spent since, by group. */
  readonly debits: Map<string, Quantity>;
}

/** This replica's allowances, and what it has admitted from them. */
export class OwnGrant {
  /** The holds that are only in memory, and the floors of those that were dropped here. */
  readonly spent = new HoldSet();
  /** The write whose grant is in the ledger, as far as is known. */
  private current?: Attempt;
  /** Writes that may yet turn out to have replaced it. A failed call is one: it may have been stored. */
  private pending: Attempt[] = [];

  constructor(
    readonly owner: string,
    private readonly clock: Clock,
  ) {}

  get mayExist(): boolean {
    return this.current !== undefined || this.pending.some(({ grant }) => grant.allowances.size > 0);
  }

  /** To be called with each version of the ledger that the replica goes by. */
  settle(version: ResourceVersion, state: LedgerState): void {
    const stored = state.grants.get(this.owner);
    this.current = [this.current, ...this.pending].find(
      (attempt) => stored && attempt?.grant.id === stored.id,
    );
    this.pending = this.pending.filter(({ basis }) => basis >= version);
  }

  /** Whether the ledger has a grant of this replica's that should be renewed or returned now. */
  isDue(state: LedgerState): boolean {
    const { current } = this;
    if (!current) return state.grants.has(this.owner);
    if (this.ageOf(current) >= GRANT_LIFETIME_MS / 2) return true;
    for (const key of state.marks.keys()) if (current.grant.allowances.has(key)) return true;
    return false;
  }

  /**
   * Whether the write may be admitted with no write of the ledger. `totals` are index plus holds with the write in
   * them: what changes without admission, such as a Namespace's labels, can fill a group that has allowances.
   */
  covers(
    hold: Hold,
    groups: readonly ClaimedGroup[],
    totals: readonly (Quantity | undefined)[],
    state: LedgerState,
  ): boolean {
    const { current } = this;
    if (!current || this.ageOf(current) >= GRANT_LIFETIME_MS || !this.spent.hasRoomFor(hold, SPENT_CAPS))
      return false;
    const possible = [current, ...this.pending];
    return groups.every(({ key, query, max }, index) => {
      const total = totals[index];
      if (total === undefined || state.marks.has(key)) return false;
      const taken = total + state.allowedOn(key, ({ owner }) => owner !== this.owner).amount;
      return possible.every(({ grant, debits }) => {
        const allowance = grant.allowances.get(key);
        return (
          allowance !== undefined &&
          grant.kinds.includes(hold.kind) &&
          (debits.get(key) ?? 0n) + query.amount <= allowance.amount &&
          taken <= allowance.max &&
          allowance.max <= (max ?? allowance.max)
        );
      });
    });
  }

  /**
   * Debits the whole amount, not what it adds to the index: a lagging index may still show a deleted object of the
   * same name, whose room a peer has used since. Returns whether an allowance is half gone.
   */
  spend(hold: Hold, groups: readonly ClaimedGroup[]): boolean {
    this.spent.add(hold);
    let isLow = false;
    for (const { grant, debits } of this.current ? [this.current, ...this.pending] : []) {
      for (const { key, query } of groups) {
        const debit = (debits.get(key) ?? 0n) + query.amount;
        debits.set(key, debit);
        isLow ||= 2n * debit >= (grant.allowances.get(key)?.amount ?? 0n);
      }
    }
    return isLow && this.pending.length === 0;
  }

  /** Puts what was spent in place of the grant. */
  returnTo(draft: LedgerState): void {
    draft.grants.delete(this.owner);
    draft.addAll(this.spent);
  }

  /** To be called for every write, with nothing spent since `returnTo`. */
  begin(grant: Grant, basis: ResourceVersion): Attempt {
    const startedAt = { monotonic: this.clock.monotonic(), wall: this.clock.now() };
    const attempt = { grant, basis, startedAt, recorded: [...this.spent.holds.keys()], debits: new Map() };
    // One that has run out is of no use if it was stored, and `current` ran out before it.
    this.pending = [...this.pending.filter((one) => this.ageOf(one) < GRANT_LIFETIME_MS), attempt];
    return attempt;
  }

  /** To be called once the replica goes by the version that the write made, or a later one. */
  confirm({ recorded }: Attempt): void {
    for (const id of recorded) this.spent.withdraw(id);
  }

  /** A monotonic clock stands still while a machine is suspended, and a wall clock can be set back. */
  private ageOf({ startedAt }: Attempt): number {
    return Math.max(this.clock.monotonic() - startedAt.monotonic, this.clock.now() - startedAt.wall);
  }
}
