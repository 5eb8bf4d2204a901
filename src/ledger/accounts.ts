import type { ClusterView } from '../inventory/cluster-view.js';
import { NODE } from '../k8s/kinds.js';
import type { Quantity } from '../k8s/quantity.js';
import { NO_VERSION, type ResourceVersion } from '../k8s/resource-version.js';
import type { Admission } from './admission.js';
import { totalWith } from './allowances/claimed-groups.js';
import { Demand } from './allowances/demand.js';
import { OwnGrant, type Attempt } from './allowances/own-grant.js';
import { PeerGrants, type Obstacle } from './allowances/peer-grants.js';
import type { HeldClaims } from './checks.js';
import { FloorRepair } from './floor-repair.js';
import { isLarge, type Hold } from './hold.js';
import { DEFAULT_CAPS, HoldSet, type Caps, type HeldClaim } from './hold-set.js';
import { HoldTracker } from './hold-tracker.js';
import type { LedgerOptions } from './ledger-options.js';
import { LedgerState } from './ledger-state.js';
import {
  CONSISTENCIES,
  runChecks,
  type Consistency,
  type Reservation,
  type ReserveRequest,
  type ReserveResults,
} from './reserve-request.js';
import { whyHeldBack } from './shared-groups.js';

/** Why the reservations of one consistency can't be decided. */
export interface LedgerFailure {
  readonly consistency: Consistency;
  readonly error: unknown;
}

export interface GroupObstacle {
  readonly key: string;
  readonly obstacle: Obstacle;
}

// A hold that the watch has shown stays a moment longer, or under steady load a replica whose watch is a little slower would
// find the floor ahead of it every time.
const LINGER_MS = 250;
const MAX_LINGERING = { stored: 48, spent: 16 };

/** Who holds what, as this replica knows it, and the decisions that follow. It never waits, and writes nothing. */
export class Accounts {
  version = NO_VERSION;
  shared = new LedgerState();
  readonly own: OwnGrant;
  private readonly local = new HoldSet();
  private readonly peers: PeerGrants;
  private readonly demand: Demand;
  private readonly tracker: HoldTracker;
  private readonly floorRepair: FloorRepair;
  private readonly caps: Caps;

  constructor(private readonly options: LedgerOptions) {
    const { watches, readVersion, kindVersions, clock } = options;
    this.own = new OwnGrant(options.newId(), clock);
    this.peers = new PeerGrants(kindVersions, clock);
    this.demand = new Demand(options.view, clock, options.sizing);
    this.tracker = new HoldTracker(watches, readVersion, clock);
    this.floorRepair = new FloorRepair(watches, kindVersions, clock);
    this.caps = options.caps ?? DEFAULT_CAPS;
  }

  /** The holds that the indexes don't show yet. */
  get outstanding(): number {
    const holds = new Map([...this.shared.holds, ...this.own.spent.holds, ...this.local.holds]);
    return [...holds.values()].filter((hold) => this.tracker.observedAt(hold) === undefined).length;
  }

  /** Whether this replica's grant is to be renewed or returned. */
  get isGrantDue(): boolean {
    const { own, shared } = this;
    return own.isDue(shared) || (shared.grants.has(own.owner) && !this.options.mayGrant());
  }

  adopt(version: ResourceVersion, state: LedgerState): void {
    this.version = version;
    this.shared = state;
    this.own.settle(version, state);
    this.peers.settle(state);
  }

  /** Drops what is only in memory and shows in the indexes. */
  tidy(): void {
    this.tracker.dropObserved(this.local);
    this.tracker.dropObserved(this.own.spent, LINGER_MS, MAX_LINGERING.spent);
  }

  /** Asks the API server about whatever has been waited for too long. */
  review(): void {
    const horizon = this.options.horizon();
    this.tidy();
    this.tracker.review([this.shared, this.own.spent, this.local], horizon);
    this.floorRepair.review(this.shared);
    this.peers.review(this.shared, horizon);
  }

  /** A watch that a check depends on, and that is short of its floor. An Exact one is named before a Local one. */
  laggingWatch({ reservations }: ReserveRequest): { consistency: Consistency; kind: string } | undefined {
    for (const { consistency, check } of reservations) {
      const kind = check && consistency === 'Exact' ? this.lagging(check.counter.watchedKinds) : undefined;
      if (kind !== undefined) return { consistency, kind };
    }
    for (const { consistency, check } of reservations) {
      const kind =
        check && consistency === 'Local' ? this.lagging(check.counter.watchedKinds, [this.local]) : undefined;
      if (kind !== undefined) return { consistency, kind };
    }
    return undefined;
  }

  preview(reservations: readonly Reservation[], view: ClusterView): ReserveResults {
    return runChecks(reservations, view, this.heldIn(this.shared)).results;
  }

  /** By index plus holds. Nobody is denied because of an allowance. */
  check(request: ReserveRequest, state = this.shared): { results: ReserveResults; isAdmitted: boolean } {
    const { reservations, view, write, isDryRun } = request;
    const held = this.heldIn(state);
    const checked = runChecks(reservations, view, held);
    if (!checked.isAdmitted || isDryRun || !this.tracker.isOftenRefused(write.namespace)) return checked;
    for (const reservation of reservations) {
      const error = whyHeldBack(reservation, held[reservation.consistency]);
      if (error) return { results: checked.results.set(reservation, { error }), isAdmitted: false };
    }
    return checked;
  }

  /** Tells of a write that has passed its checks, once, so that the next grant can serve its like. */
  noteDemand(admission: Admission, results: ReserveResults): void {
    if (this.isMadeOfAmounts(admission))
      this.demand.note(admission.groups, this.totalsOf(admission, results, this.shared));
  }

  /** Takes the holds of a write that has passed its checks, if allowances cover it. Says whether they run low. */
  spend(admission: Admission, results: ReserveResults): { isLow: boolean } | undefined {
    const { holds, groups } = admission;
    const { own, shared, local, caps } = this;
    if (!own.mayExist || !holds.Exact || !this.isMadeOfAmounts(admission)) return undefined;
    const nodeFloor = shared.floors.get(NODE.kind) ?? NO_VERSION;
    if (admission.request.reservations.some(({ nodeVersion = NO_VERSION }) => nodeVersion > nodeFloor))
      return undefined;
    // Otherwise a tenant's refused writes could go into the ledger, past its caps, with each renewal.
    if (!shared.hasRoomFor(holds.Exact, caps) || (holds.Local && !local.hasRoomFor(holds.Local, caps)))
      return undefined;
    if (!own.covers(holds.Exact, groups, this.totalsOf(admission, results, shared), shared)) return undefined;
    if (holds.Local) local.add(holds.Local);
    return { isLow: own.spend(holds.Exact, groups) };
  }

  /** The next version so far: with what was spent in place of this replica's grant, and less what is no longer held. */
  draft(waiting: Iterable<Admission> = []): { draft: LedgerState; hasFreed: boolean } {
    const draft = new LedgerState(this.shared.contents);
    const isRepaired = this.floorRepair.applyTo(draft);
    this.own.returnTo(draft);
    const isReclaimed = this.peers.applyTo(draft, this.options.mayGrant());
    const isCrowded = [...waiting].some(
      ({ holds }) => holds.Exact && !draft.hasRoomFor(holds.Exact, this.caps),
    );
    this.tracker.dropObserved(draft, LINGER_MS, isCrowded ? 0 : MAX_LINGERING.stored);
    const hasDropped = [...this.shared.holds.keys()].some((id) => !draft.holds.has(id));
    return { draft, hasFreed: isRepaired || isReclaimed || hasDropped };
  }

  /** The groups in which peers' allowances leave no room for a write that has passed its checks. */
  obstaclesTo(admission: Admission, results: ReserveResults, draft: LedgerState): GroupObstacle[] {
    if (!admission.groups.some(({ key }) => draft.allowedOn(key).amount > 0n)) return [];
    const totals = this.totalsOf(admission, results, draft);
    return admission.groups.flatMap((group, index) => {
      const obstacle = this.peers.obstacleTo(group, totals[index], draft);
      return obstacle ? [{ key: group.key, obstacle }] : [];
    });
  }

  /** Adds both holds, or neither if one has no room. */
  take({ holds, request }: Admission, draft = this.shared): LedgerFailure | undefined {
    for (const consistency of CONSISTENCIES) {
      const hold = holds[consistency];
      const error = hold && (consistency === 'Exact' ? draft : this.local).whyNoRoomFor(hold, this.caps);
      if (error) return { consistency, error };
    }
    if (holds.Exact) draft.add(holds.Exact);
    if (holds.Local) this.local.add(holds.Local);
    // A replica that has seen the pod but not its Node would file it in the wrong group.
    for (const { consistency, nodeVersion } of request.reservations) {
      if (nodeVersion && holds[consistency])
        (consistency === 'Exact' ? draft : this.local).raiseFloor(NODE.kind, nodeVersion);
    }
    return undefined;
  }

  withdrawLocal({ holds }: Admission): void {
    if (holds.Local) this.local.withdraw(holds.Local.id);
  }

  /** Adds this replica's next grant to a draft that is about to be written. */
  grantIn(draft: LedgerState): Attempt {
    const { mayGrant, newId } = this.options;
    const wanted = mayGrant()
      ? this.demand.allowancesIn(draft, this.unobservedIn(draft), (kinds) => !this.lagging(kinds))
      : { allowances: new Map(), kinds: [] };
    const grant = { owner: this.own.owner, id: newId(), ...wanted };
    if (grant.allowances.size > 0) draft.grants.set(grant.owner, grant);
    return this.own.begin(grant, this.version);
  }

  private isMadeOfAmounts({ holds: { Exact }, groups }: Admission): boolean {
    return Exact?.claims.length === groups.length && !isLarge(Exact);
  }

  /** `results` are of the checks that were made against `state` just now. */
  private totalsOf(
    { groups, request }: Admission,
    results: ReserveResults,
    state: LedgerState,
  ): (Quantity | undefined)[] {
    return groups.map(({ query, checkedBy }) => {
      const result = checkedBy && results.get(checkedBy);
      if (result && 'current' in result) return result.current + result.added;
      // A write that is only counted has not waited for the floors.
      if (this.lagging(query.counter.watchedKinds)) return undefined;
      return totalWith(query, request.view, this.heldIn(state).Exact);
    });
  }

  private lagging(kinds: readonly string[], holdSets = [this.shared, this.own.spent]): string | undefined {
    return kinds.find((kind) =>
      holdSets.some(({ floors }) => !this.tracker.hasReached(kind, floors.get(kind) ?? NO_VERSION)),
    );
  }

  /** A hold that is in two sets counts once, as any name does. A draft has what was spent in it. */
  private heldIn(state: LedgerState): Record<Consistency, HeldClaims> {
    return {
      Exact: state === this.shared ? this.unobservedIn(state, this.own.spent) : this.unobservedIn(state),
      Local: this.unobservedIn(this.local),
    };
  }

  private unobservedIn(...holdSets: HoldSet[]): HeldClaims {
    // A hold has claims on several of a request's groups, and no watch moves during one decision.
    let known: Map<Hold, boolean> | undefined;
    const isUnobserved = ({ hold }: HeldClaim): boolean => {
      const is = known?.get(hold) ?? this.tracker.observedAt(hold) === undefined;
      (known ??= new Map()).set(hold, is);
      return is;
    };
    return (counter, slot) =>
      holdSets.flatMap((holdSet) => holdSet.claimsOn(counter, slot)).filter(isUnobserved);
  }
}
