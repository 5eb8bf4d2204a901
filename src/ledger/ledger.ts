import type { ClusterView } from '../inventory/cluster-view.js';
import { formatQuantity } from '../k8s/quantity.js';
import { NO_VERSION, type ResourceVersion } from '../k8s/resource-version.js';
import { sleep, type Clock } from '../util/clock.js';
import { messageOf, UnavailableError } from '../util/errors.js';
import type { HeldClaims } from './checks.js';
import { FloorRepair, type KindVersions } from './floor-repair.js';
import { makeHold, type Hold, type StoredClaim } from './hold.js';
import { HoldSet, DEFAULT_CAPS, type Caps, type Contents } from './hold-set.js';
import { HoldTracker, type ReadVersion, type Watches } from './hold-tracker.js';
import {
  CONSISTENCIES,
  runChecks,
  type Consistency,
  type Reservation,
  type Reserver,
  type ReserveRequest,
  type ReserveResults,
} from './reserve-request.js';

export interface Snapshot extends Contents {
  /** 0 while no ledger has been stored. */
  readonly version: ResourceVersion;
}

/** A compare-and-swap register: the only coordination between replicas. */
export interface LedgerStore {
  /** Undefined if there is none. */
  read(): Promise<Snapshot | undefined>;
  /** Stores `contents` if the register is still at `version` or is absent, and returns the new version. */
  write(contents: Contents, version: ResourceVersion): Promise<ResourceVersion | 'conflict'>;
}

export interface LedgerOptions {
  readonly store: LedgerStore;
  readonly watches: Watches;
  readonly readVersion: ReadVersion;
  readonly kindVersions: KindVersions;
  /** On the monotonic clock. Every transaction that was sent to etcd before it is settled. */
  readonly horizon: () => number;
  readonly clock: Clock;
  /** Never the same twice, on any replica. */
  readonly newId: () => string;
  readonly caps?: Caps;
}

type Holds = Readonly<Partial<Record<Consistency, Hold>>>;

/** Why the reservations of one consistency can't be decided. */
interface LedgerFailure {
  readonly consistency: Consistency;
  readonly error: unknown;
}

type Decision = ReserveResults | LedgerFailure;

interface Waiter {
  readonly request: ReserveRequest;
  readonly holds: Holds;
  /** Of its latest checks, which are made again after each conflict. */
  results: ReserveResults;
  failedWrites: number;
  finish(failure?: LedgerFailure): void;
}

const noResults = (): ReserveResults => new Map();

const unavailable = (consistency: Consistency, message: string): LedgerFailure => ({
  consistency,
  error: new UnavailableError(message),
});

function claimsOf({ reservations, isDryRun }: ReserveRequest, wanted: Consistency): StoredClaim[] {
  const stored: StoredClaim[] = [];
  for (const { consistency, claims } of isDryRun ? [] : reservations) {
    if (consistency !== wanted) continue;
    for (const claim of claims) {
      const value = 'owner' in claim ? claim.owner : formatQuantity(claim.amount);
      stored.push({ counter: claim.counter, slot: claim.slot, value });
    }
  }
  return stored;
}

// A hold that the watch has shown stays a moment longer, or under steady load a replica whose watch is a little slower would
// find the floor ahead of it every time.
const LINGER_MS = 250;
const MAX_LINGERING = 48;

const MAX_FAILED_WRITES = 3;
const RETRY_MS = 50;

// The replica that has just written knows the new version first. If it went straight on it would win every race,
// and its peers' requests would time out. A rest of about one write for each peer also makes the batches larger.
const REST_IN_WRITES = 2;
const LONGEST_REST_MS = 500;

/**
 * Makes limits and uniqueness exact although indexes lag. Every admitted write that counts is either a hold in the
 * ledger or at or below its kind's floor, so a replica whose watch has reached the floor sees all of them in index
 * plus holds. Writing the ledger back under the version that the decision saw proves that none came in between.
 */
export class Ledger implements Reserver {
  private version = NO_VERSION;
  private shared = new HoldSet();
  private local = new HoldSet();
  private tracker: HoldTracker;
  private floorRepair: FloorRepair;
  private resets = 0;
  private readonly caps: Caps;
  /** Needs no limit of its own: the webhook limits the requests that are being decided. */
  private readonly waiting = new Set<Waiter>();
  private isDraining = false;
  private hasGarbage = false;

  constructor(private readonly options: LedgerOptions) {
    this.tracker = new HoldTracker(options.watches, options.readVersion, options.clock);
    this.floorRepair = new FloorRepair(options.watches, options.kindVersions, options.clock);
    this.caps = options.caps ?? DEFAULT_CAPS;
  }

  /** The holds that the indexes don't show yet. */
  get outstanding(): number {
    const holds = [...this.shared.holds.values(), ...this.local.holds.values()];
    return holds.filter((hold) => this.tracker.observedAt(hold) === undefined).length;
  }

  /**
   * Takes in a version of the ledger that a watch delivered. Exactness doesn't depend on it: it saves conflicts,
   * and starts the clock on the holds of a replica that died.
   */
  observe(snapshot: Snapshot): void {
    if (snapshot.version > this.version) this.adopt(snapshot.version, new HoldSet(snapshot));
  }

  /** Forgets everything, since etcd was restored. The stored ledger was restored with the objects, and so fits them. */
  reset(): void {
    const { watches, readVersion, kindVersions, clock } = this.options;
    this.resets++;
    this.local = new HoldSet();
    this.tracker = new HoldTracker(watches, readVersion, clock);
    this.floorRepair = new FloorRepair(watches, kindVersions, clock);
    this.adopt(NO_VERSION, new HoldSet());
  }

  /** To be called when a watch has moved on. */
  wake(): void {
    if (!this.isDraining && (this.waiting.size > 0 || this.hasGarbage)) void this.drain();
  }

  /** To be called about once a second: frees what is no longer held when no request does. */
  collectGarbage(): void {
    this.tracker.dropObserved(this.local);
    this.tracker.review([this.shared, this.local], this.options.horizon());
    this.floorRepair.review(this.shared);
    const draft = new HoldSet(this.shared.contents);
    this.hasGarbage =
      this.floorRepair.applyTo(draft) || this.tracker.dropObserved(draft, LINGER_MS, MAX_LINGERING) > 0;
    this.wake();
  }

  preview(reservations: readonly Reservation[], view: ClusterView): ReserveResults {
    return runChecks(reservations, view, this.heldIn(this.shared)).results;
  }

  /**
   * 1. Wait until the watches that the checks depend on have reached the ledger's floors.
   * 2. Make the checks against index plus holds. A refusal ends here, and so does a write with no Exact claims.
   * 3. Join the next round, which makes the checks of all waiting requests again, one after another, against a draft
   *    of the ledger, and adds each admitted write's hold to the draft.
   * 4. Store the draft, if the ledger is still at the version that it was made from. If not, read it and go back to 1.
   * 5. If the deadline passes, the store fails or a hold has no room, that is the error of the reservations of that
   *    consistency. Unless one of them fails closed, the others are decided without them.
   */
  async reserve(request: ReserveRequest): Promise<ReserveResults> {
    const decided = this.decide(request);
    const outcome = decided instanceof Promise ? await decided : decided;
    if (outcome instanceof Map) return outcome;

    const failed = request.reservations.filter(({ consistency }) => consistency === outcome.consistency);
    const others = request.reservations.filter(({ consistency }) => consistency !== outcome.consistency);
    const isOver = others.length === 0 || failed.some(({ failsClosed }) => failsClosed);
    const results = isOver ? noResults() : await this.reserve({ ...request, reservations: others });
    for (const reservation of failed) results.set(reservation, { error: outcome.error });
    return results;
  }

  /** Whatever needs no write is answered without waiting for one that is under way. */
  private decide(request: ReserveRequest): Decision | Promise<Decision> {
    this.tracker.dropObserved(this.local);
    if (this.laggingWatch(request)) return this.enqueue(request, this.holdsFor(request));
    const { results, isAdmitted } = runChecks(request.reservations, request.view, this.heldIn(this.shared));
    if (!isAdmitted) return results;
    const holds = this.holdsFor(request);
    return holds.Exact ? this.enqueue(request, holds) : (this.take(holds, this.shared) ?? results);
  }

  private holdsFor(request: ReserveRequest): Holds {
    const holdOf = (consistency: Consistency): Hold | undefined => {
      const claims = claimsOf(request, consistency);
      return claims.length > 0
        ? makeHold(this.options.newId(), request.write, claims, request.confirmation)
        : undefined;
    };
    return { Exact: holdOf('Exact'), Local: holdOf('Local') };
  }

  private enqueue(request: ReserveRequest, holds: Holds): Promise<Decision> {
    const { clock } = this.options;
    return new Promise((resolve) => {
      const finish = (failure?: LedgerFailure): void => {
        cancel();
        this.waiting.delete(waiter);
        resolve(failure ?? waiter.results);
      };
      const waiter: Waiter = { request, holds, results: noResults(), failedWrites: 0, finish };
      const cancel = clock.after(request.deadline - clock.monotonic(), () => finish(this.timedOut(request)));
      this.waiting.add(waiter);
      this.wake();
    });
  }

  private timedOut(request: ReserveRequest): LedgerFailure {
    const lagging = this.laggingWatch(request);
    if (lagging) return unavailable(lagging.consistency, `this replica's watch of ${lagging.kind} is behind`);
    // A request with only Local reservations can be in a round that waits for other requests' write.
    const isExact = request.reservations.some(({ consistency }) => consistency === 'Exact');
    return unavailable(isExact ? 'Exact' : 'Local', 'the ledger did not answer in time');
  }

  private async drain(): Promise<void> {
    this.isDraining = true;
    // Lets the rest of a chunk of watch events be applied first.
    await Promise.resolve();
    while (this.hasGarbage || [...this.waiting].some(({ request }) => !this.laggingWatch(request)))
      await this.round();
    this.isDraining = false;
  }

  /** Decides everything that is waiting against one version of the ledger, and stores the outcome in one write. */
  private async round(): Promise<void> {
    const { version: basis, resets } = this;
    const draft = new HoldSet(this.shared.contents);
    const isRepaired = this.floorRepair.applyTo(draft);
    const isCrowded = [...this.waiting].some(
      ({ holds }) => holds.Exact && !draft.hasRoomFor(holds.Exact, this.caps),
    );
    const dropped = this.tracker.dropObserved(draft, LINGER_MS, isCrowded ? 0 : MAX_LINGERING);
    const isCollecting = this.hasGarbage && (dropped > 0 || isRepaired);
    this.hasGarbage = false;

    const { batch, hasGranted } = this.decideWaiting(draft);
    const startedAt = this.options.clock.monotonic();
    try {
      const version =
        hasGranted || isCollecting ? await this.options.store.write(draft.contents, basis) : basis;
      if (version !== 'conflict' && resets === this.resets) {
        if (version !== basis && (version > this.version || this.version === basis))
          this.adopt(version, draft);
        for (const waiter of batch) waiter.finish();
        if (hasGranted && this.waiting.size > 0) await this.backOffForPeers(startedAt);
        return;
      }
      this.withdrawLocal(batch);
      if (this.version === basis) await this.refresh();
    } catch (error) {
      this.withdrawLocal(batch);
      await this.failed(batch, error);
    }
  }

  private async backOffForPeers(writeStartedAt: number): Promise<void> {
    const { clock } = this.options;
    const restMs = Math.min((clock.monotonic() - writeStartedAt) * REST_IN_WRITES, LONGEST_REST_MS);
    if (restMs > 0) await sleep(clock, restMs);
  }

  private decideWaiting(draft: HoldSet): { batch: Waiter[]; hasGranted: boolean } {
    const held = this.heldIn(draft);
    const batch: Waiter[] = [];
    let hasGranted = false;
    for (const waiter of this.waiting) {
      const { request, holds } = waiter;
      if (this.laggingWatch(request)) continue;
      const { results, isAdmitted } = runChecks(request.reservations, request.view, held);
      waiter.results = results;
      const failure = isAdmitted ? this.take(holds, draft) : undefined;
      hasGranted ||= isAdmitted && !failure && holds.Exact !== undefined;
      // Until the draft has a new hold in it, a decision rests on nothing that a conflict could undo.
      if (hasGranted && !failure) batch.push(waiter);
      else waiter.finish(failure);
    }
    return { batch, hasGranted };
  }

  /** Adds both holds, or neither if one has no room. */
  private take(holds: Holds, draft: HoldSet): LedgerFailure | undefined {
    for (const consistency of CONSISTENCIES) {
      const hold = holds[consistency];
      const error = hold && (consistency === 'Exact' ? draft : this.local).whyNoRoomFor(hold, this.caps);
      if (error) return { consistency, error };
    }
    if (holds.Exact) draft.add(holds.Exact);
    if (holds.Local) this.local.add(holds.Local);
    return undefined;
  }

  private withdrawLocal(batch: readonly Waiter[]): void {
    // One whose deadline has passed may have been admitted all the same, under failurePolicy: Ignore.
    for (const waiter of batch)
      if (waiter.holds.Local && this.waiting.has(waiter)) this.local.withdraw(waiter.holds.Local.id);
  }

  /** The write may have been stored even so. A retry files the same hold again, which changes nothing. */
  private async failed(batch: readonly Waiter[], error: unknown): Promise<void> {
    for (const waiter of batch) {
      if (++waiter.failedWrites < MAX_FAILED_WRITES) continue;
      waiter.finish(unavailable('Exact', `the ledger can't be written: ${messageOf(error)}`));
    }
    await sleep(this.options.clock, RETRY_MS);
  }

  private async refresh(): Promise<void> {
    const before = this.version;
    const snapshot = await this.options.store.read();
    // An older version is the truth only after etcd was restored, and then no newer one has arrived meanwhile.
    if (snapshot && (snapshot.version > this.version || this.version === before))
      this.adopt(snapshot.version, new HoldSet(snapshot));
  }

  private adopt(version: ResourceVersion, holdSet: HoldSet): void {
    this.version = version;
    this.shared = holdSet;
    this.wake();
  }

  /** A watch that a check depends on, and that is short of its floor. An Exact one is named before a Local one. */
  private laggingWatch({
    reservations,
  }: ReserveRequest): { consistency: Consistency; kind: string } | undefined {
    for (const consistency of CONSISTENCIES) {
      for (const [kind, floor] of (consistency === 'Exact' ? this.shared : this.local).floors) {
        const isRead = reservations.some(
          (one) => one.consistency === consistency && one.check?.counter.watchedKinds.includes(kind),
        );
        if (isRead && !this.tracker.hasReached(kind, floor)) return { consistency, kind };
      }
    }
    return undefined;
  }

  private heldIn(shared: HoldSet): Record<Consistency, HeldClaims> {
    const unobservedIn =
      (holdSet: HoldSet): HeldClaims =>
      (counter, slot) =>
        holdSet.claimsOn(counter, slot).filter(({ hold }) => this.tracker.observedAt(hold) === undefined);
    return { Exact: unobservedIn(shared), Local: unobservedIn(this.local) };
  }
}
