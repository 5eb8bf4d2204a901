import { NO_VERSION, type ResourceVersion } from '../k8s/resource-version.js';
import { sleep, type Clock } from '../util/clock.js';
import { messageOf, UnavailableError } from '../util/errors.js';
import { FloorRepair, type KindVersions } from './floor-repair.js';
import { makeHold, type Hold } from './hold.js';
import { HoldSet, DEFAULT_CAPS, type Caps, type Contents } from './hold-set.js';
import { HoldTracker, type ReadVersion, type Watches } from './hold-tracker.js';
import { CONSISTENCIES, type ReserveRequest, type Consistency, type HeldOn } from './reserve-request.js';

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

interface Waiter {
  readonly bid: ReserveRequest;
  readonly holds: Readonly<Partial<Record<Consistency, Hold>>>;
  failedWrites: number;
  finish(error?: unknown): void;
}

// A shown hold stays a moment longer, or under steady load a replica whose watch is a little slower would
// find the floor ahead of it every time.
const LINGER_MS = 250;
const MAX_LINGERING = 48;

const MAX_WAITING = 2000;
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
export class Ledger {
  private version = NO_VERSION;
  private shared = new HoldSet();
  private local = new HoldSet();
  private outcomes: HoldTracker;
  private floorRepair: FloorRepair;
  private resets = 0;
  private readonly caps: Caps;
  private readonly waiting = new Set<Waiter>();
  private isDraining = false;
  private wantsTidying = false;

  constructor(private readonly options: LedgerOptions) {
    this.outcomes = new HoldTracker(options.watches, options.readVersion, options.clock);
    this.floorRepair = new FloorRepair(options.watches, options.kindVersions, options.clock);
    this.caps = options.caps ?? DEFAULT_CAPS;
  }

  /** The holds that the indexes don't show yet. */
  get outstanding(): number {
    const holds = [...this.shared.holds.values(), ...this.local.holds.values()];
    return holds.filter((hold) => this.outcomes.observedAt(hold) === undefined).length;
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
    this.outcomes = new HoldTracker(watches, readVersion, clock);
    this.floorRepair = new FloorRepair(watches, kindVersions, clock);
    this.adopt(NO_VERSION, new HoldSet());
  }

  /** To be called when a watch has moved on. */
  wake(): void {
    if (!this.isDraining && (this.waiting.size > 0 || this.wantsTidying)) void this.drain();
  }

  /** To be called about once a second: frees what is no longer held when no request does. */
  collectGarbage(): void {
    this.outcomes.settle(this.local);
    this.outcomes.review([this.shared, this.local], this.options.horizon());
    this.floorRepair.review(this.shared);
    const draft = new HoldSet(this.shared.contents);
    this.wantsTidying =
      this.floorRepair.applyTo(draft) || this.outcomes.settle(draft, LINGER_MS, MAX_LINGERING) > 0;
    this.wake();
  }

  /** What is held as far as this replica knows now, for a request that is refused anyway. */
  peek(): Record<Consistency, HeldOn> {
    return this.heldIn(this.shared);
  }

  /**
   * Resolves once the bid is decided, and if it was admitted, once its holds are safe. Rejects with
   * UnavailableError if that can't be done by the deadline.
   */
  async submit(bid: ReserveRequest): Promise<void> {
    this.outcomes.settle(this.local);
    const holds: Partial<Record<Consistency, Hold>> = {};
    for (const consistency of CONSISTENCIES) {
      const claims = bid.claims[consistency];
      if (claims.length > 0) holds[consistency] = makeHold(this.options.newId(), bid.write, claims);
    }
    // Whatever needs no write is answered at once, without waiting for one that is under way.
    if (this.laggingKind(bid) === undefined) {
      if (!bid.decide(this.peek())) return;
      if (!holds.Exact) {
        this.take(holds, this.shared);
        return;
      }
    }
    if (this.waiting.size >= MAX_WAITING)
      throw new UnavailableError('too many requests are waiting for the ledger');
    return this.enqueue(bid, holds);
  }

  private enqueue(bid: ReserveRequest, holds: Waiter['holds']): Promise<void> {
    const { clock } = this.options;
    return new Promise((resolve, reject) => {
      const finish = (error?: unknown): void => {
        cancel();
        this.waiting.delete(waiter);
        if (error === undefined) resolve();
        else reject(error instanceof Error ? error : new Error(messageOf(error)));
      };
      const waiter: Waiter = { bid, holds, failedWrites: 0, finish };
      const cancel = clock.after(bid.deadline - clock.monotonic(), () => {
        const kind = this.laggingKind(bid);
        finish(
          new UnavailableError(
            kind ? `this replica's watch of ${kind} is behind` : 'the ledger did not answer in time',
          ),
        );
      });
      this.waiting.add(waiter);
      this.wake();
    });
  }

  private async drain(): Promise<void> {
    this.isDraining = true;
    // Lets the rest of a chunk of watch events be applied first.
    await Promise.resolve();
    while (this.wantsTidying || [...this.waiting].some(({ bid }) => this.laggingKind(bid) === undefined))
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
    const dropped = this.outcomes.settle(draft, LINGER_MS, isCrowded ? 0 : MAX_LINGERING);
    const isTidying = this.wantsTidying && (dropped > 0 || isRepaired);
    this.wantsTidying = false;

    const { batch, hasGranted } = this.decideWaiting(draft);
    const startedAt = this.options.clock.monotonic();
    try {
      const version = hasGranted || isTidying ? await this.options.store.write(draft.contents, basis) : basis;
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
      if (this.laggingKind(waiter.bid) !== undefined) continue;
      try {
        const isAdmitted = waiter.bid.decide(held);
        if (isAdmitted) this.take(waiter.holds, draft);
        hasGranted ||= isAdmitted && waiter.holds.Exact !== undefined;
        // Until the draft has a grant in it, a decision rests on nothing that a conflict could undo.
        if (hasGranted) batch.push(waiter);
        else waiter.finish();
      } catch (error) {
        waiter.finish(error);
      }
    }
    return { batch, hasGranted };
  }

  private take({ Exact, Local }: Waiter['holds'], draft: HoldSet): void {
    if (Exact) draft.checkRoomFor(Exact, this.caps);
    if (Local) this.local.checkRoomFor(Local, this.caps);
    if (Exact) draft.add(Exact);
    if (Local) this.local.add(Local);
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
      waiter.finish(new UnavailableError(`the ledger can't be written: ${messageOf(error)}`));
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

  private laggingKind({ reads }: ReserveRequest): string | undefined {
    const isBehind = (holdSet: HoldSet) => (kind: string) =>
      !this.outcomes.hasReached(kind, holdSet.floors.get(kind) ?? NO_VERSION);
    return reads.Exact.find(isBehind(this.shared)) ?? reads.Local.find(isBehind(this.local));
  }

  private heldIn(shared: HoldSet): Record<Consistency, HeldOn> {
    const heldOn =
      (holdSet: HoldSet): HeldOn =>
      (counter, slot) =>
        holdSet.claimsOn(counter, slot).filter(({ hold }) => this.outcomes.observedAt(hold) === undefined);
    return { Exact: heldOn(shared), Local: heldOn(this.local) };
  }
}
