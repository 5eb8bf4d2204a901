import type { ClusterView } from '../inventory/cluster-view.js';
import type { ResourceVersion } from '../k8s/resource-version.js';
import { sleep } from '../util/clock.js';
import { messageOf, UnavailableError } from '../util/errors.js';
import { Accounts, type GroupObstacle, type LedgerFailure } from './accounts.js';
import { admissionOf, type Admission } from './admission.js';
import type { LedgerOptions, Snapshot } from './ledger-options.js';
import { LedgerState } from './ledger-state.js';
import type {
  Consistency,
  Reservation,
  Reserver,
  ReserveRequest,
  ReserveResults,
} from './reserve-request.js';
import { WriteTurns } from './write-turns.js';

type Decision = ReserveResults | LedgerFailure;

interface Waiter extends Admission {
  /** Of its latest checks, which are made again after each conflict. */
  results: ReserveResults;
  failedWrites: number;
  isNoted: boolean;
  /** It waits for peers to return allowances, and nothing will change while this is the version. */
  recalledAt?: ResourceVersion;
  finish(failure?: LedgerFailure): void;
}

const noResults = (): ReserveResults => new Map();

const unavailable = (consistency: Consistency, message: string): LedgerFailure => ({
  consistency,
  error: new UnavailableError(message),
});

const SET_ASIDE =
  'the room that is left is set aside for a replica that does not answer; it is freed within a minute';

const MAX_FAILED_WRITES = 3;
const RETRY_MS = 50;
/** For how long after a read or a write a grant that has not been renewed is its owner's doing, and not the watch's. */
const FRESH_MS = 1000;

// The replica that has just written knows the new version first. If it went straight on it would win every race,
// and its peers' requests would time out. A rest of about one write for each peer also makes the batches larger.
const REST_IN_WRITES = 2;
const LONGEST_REST_MS = 500;

/**
 * Makes limits and uniqueness exact although indexes lag. Every admitted write that counts is a hold in the ledger,
 * is within an allowance there, or is at or below its kind's floor. So a replica whose watch has reached the floor
 * has a bound on all of them. Writing the ledger back under the version that the decision saw proves that none came
 * in between.
 */
export class Ledger implements Reserver {
  private accounts: Accounts;
  private readonly turns: WriteTurns;
  /** Needs no limit of its own: the webhook limits the requests that are being decided. */
  private readonly waiting = new Set<Waiter>();
  private isDraining = false;
  private isWriting = false;
  /** What the next round does although no request needs it. */
  private readonly chores = new Set<'collect' | 'write' | 'read'>();
  private readonly rewrites: (() => void)[] = [];
  private confirmedAt = -Infinity;

  constructor(private readonly options: LedgerOptions) {
    this.accounts = new Accounts(options);
    this.turns = new WriteTurns(options.clock);
  }

  /** The holds that the indexes don't show yet. */
  get outstanding(): number {
    return this.accounts.outstanding;
  }

  /** The groups in which this replica has an allowance. */
  get allowances(): number {
    const { shared, own } = this.accounts;
    return shared.grants.get(own.owner)?.allowances.size ?? 0;
  }

  /** Whether the ledger has, or is about to have, a grant of this replica's, or marks that recall nothing. */
  get hasAnythingToReturn(): boolean {
    const { shared, own } = this.accounts;
    return (
      own.mayExist || shared.grants.has(own.owner) || (shared.marks.size > 0 && shared.grants.size === 0)
    );
  }

  /**
   * Takes in a version of the ledger that a watch delivered. Exactness doesn't depend on it: it saves conflicts, brings
   * recalls, and starts the clock on the holds of a replica that died.
   */
  observe(snapshot: Snapshot): void {
    if (snapshot.version > this.accounts.version) this.adopt(snapshot);
  }

  /** Forgets everything, since etcd was restored. The stored ledger was restored with the objects, and so fits them. */
  reset(): void {
    this.accounts = new Accounts(this.options);
    this.turns.settle(undefined);
    this.wake();
  }

  /** To be called when a watch has moved on. */
  wake(): void {
    if (!this.isDraining && (this.waiting.size > 0 || this.chores.size > 0)) void this.drain();
  }

  /** To be called about once a second: frees what is no longer held when no request does, and renews the grant. */
  collectGarbage(): void {
    const { accounts } = this;
    accounts.review();
    if (accounts.draft().hasFreed) this.chores.add('collect');
    for (const waiter of this.waiting) {
      if (waiter.recalledAt !== undefined) this.chores.add('read');
      waiter.recalledAt = undefined;
    }
    this.planChores();
  }

  /** Resolves once the ledger has been written, as `mayGrant` now says, or that has failed. */
  rewrite(): Promise<void> {
    return new Promise((resolve) => {
      this.rewrites.push(resolve);
      this.planChores();
    });
  }

  preview(reservations: readonly Reservation[], view: ClusterView): ReserveResults {
    return this.accounts.preview(reservations, view);
  }

  /**
   * 1. Wait until the watches that the checks depend on have reached the ledger's floors.
   * 2. Make the checks against index plus holds. A refusal ends here. So does a write with no Exact claims, and one
   *    that this replica's allowances cover.
   * 3. Join the next round, which makes the checks of all waiting requests again, one after another, against a draft
   *    of the ledger, and adds each admitted write's hold to the draft. One that doesn't fit beside its peers'
   *    allowances adds a mark instead, and waits for their return.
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
    const { accounts } = this;
    const { newId } = this.options;
    accounts.tidy();
    if (accounts.laggingWatch(request)) return this.enqueue(admissionOf(request, newId), false);
    const { results, isAdmitted } = accounts.check(request);
    if (!isAdmitted) return results;
    const admission = admissionOf(request, newId);
    if (!admission.holds.Exact) return accounts.take(admission) ?? results;
    accounts.noteDemand(admission, results);
    return this.spend(admission, results) ? results : this.enqueue(admission, true);
  }

  private spend(admission: Admission, results: ReserveResults): boolean {
    const spent = this.accounts.spend(admission, results);
    if (spent?.isLow) {
      this.chores.add('write');
      // The answer goes out first.
      this.options.clock.after(0, () => this.wake());
    }
    return spent !== undefined;
  }

  private enqueue(admission: Admission, isNoted: boolean): Promise<Decision> {
    const { clock } = this.options;
    return new Promise((resolve) => {
      const finish = (failure?: LedgerFailure): void => {
        cancel();
        this.waiting.delete(waiter);
        resolve(failure ?? waiter.results);
      };
      const waiter: Waiter = { ...admission, results: noResults(), failedWrites: 0, isNoted, finish };
      const cancel = clock.after(admission.request.deadline - clock.monotonic(), () =>
        finish(this.timedOut(waiter)),
      );
      this.waiting.add(waiter);
      this.wake();
    });
  }

  private timedOut({ request, recalledAt }: Waiter): LedgerFailure {
    const lagging = this.accounts.laggingWatch(request);
    if (lagging) return unavailable(lagging.consistency, `this replica's watch of ${lagging.kind} is behind`);
    if (recalledAt !== undefined) return unavailable('Exact', SET_ASIDE);
    // A request with only Local reservations can be in a round that waits for other requests' write.
    const isExact = request.reservations.some(({ consistency }) => consistency === 'Exact');
    return unavailable(isExact ? 'Exact' : 'Local', 'the ledger did not answer in time');
  }

  private planChores(): void {
    // The write that is under way does all this, and its round looks again when it ends.
    if (this.isWriting) return;
    // A turn that is left unused holds up the peers.
    if (this.accounts.isGrantDue || this.rewrites.length > 0 || (this.turns.isOwn && this.waiting.size === 0))
      this.chores.add('write');
    this.wake();
  }

  private canBeDecided({ request, recalledAt }: Waiter): boolean {
    return recalledAt !== this.accounts.version && !this.accounts.laggingWatch(request);
  }

  private async drain(): Promise<void> {
    this.isDraining = true;
    // Lets the rest of a chunk of watch events be applied first.
    await Promise.resolve();
    while (this.chores.size > 0 || [...this.waiting].some((waiter) => this.canBeDecided(waiter))) {
      this.spendForWaiting();
      await (this.turns.waitForPeer() ?? this.round());
    }
    this.isDraining = false;
  }

  /** Those that came while a grant was being written, or waited for a watch, may need no write of their own. */
  private spendForWaiting(): void {
    for (const waiter of this.waiting) {
      if (!waiter.holds.Exact || !this.canBeDecided(waiter)) continue;
      if (waiter.isNoted && this.allowances === 0) continue;
      const { results, isAdmitted } = this.accounts.check(waiter.request);
      if (!isAdmitted) continue;
      if (!waiter.isNoted) this.accounts.noteDemand(waiter, results);
      waiter.isNoted = true;
      waiter.results = results;
      if (this.spend(waiter, results)) waiter.finish();
    }
  }

  /** Decides everything that is waiting against one version of the ledger, and stores the outcome in one write. */
  private async round(): Promise<void> {
    const { accounts, chores } = this;
    if (chores.delete('read')) return this.refresh().catch(() => sleep(this.options.clock, RETRY_MS));
    const { draft, hasFreed } = accounts.draft(this.waiting);
    const isChore = chores.has('write') || (chores.has('collect') && hasFreed);
    chores.clear();
    const { batch, hasMarked } = this.decideWaiting(draft);
    if (batch.length === 0 && !hasMarked && !isChore) {
      this.planChores();
      return;
    }

    const rewrites = this.rewrites.splice(0);
    const startedAt = this.options.clock.monotonic();
    try {
      const isStored = await this.store(draft, batch);
      if (!isStored) this.rewrites.push(...rewrites.splice(0));
      this.planChores();
      if (isStored && batch.length > 0) await this.backOffForPeers(startedAt);
    } catch (error) {
      await this.failed(batch, error);
    }
    for (const resolve of rewrites) resolve();
  }

  private decideWaiting(draft: LedgerState): { batch: Waiter[]; hasMarked: boolean } {
    const { accounts } = this;
    const batch: Waiter[] = [];
    let hasMarked = false;
    for (const waiter of this.waiting) {
      if (!this.canBeDecided(waiter)) continue;
      const { results, isAdmitted } = accounts.check(waiter.request, draft);
      waiter.results = results;
      waiter.recalledAt = undefined;
      const obstacles = isAdmitted ? accounts.obstaclesTo(waiter, results, draft) : [];
      if (obstacles.length > 0) {
        hasMarked = this.recall(waiter, obstacles, draft, batch.length > 0) || hasMarked;
        continue;
      }
      const failure = isAdmitted ? accounts.take(waiter, draft) : undefined;
      // Until the draft has a new hold in it, a decision rests on nothing that a conflict could undo.
      if (!failure && (batch.length > 0 || (isAdmitted && waiter.holds.Exact))) batch.push(waiter);
      else waiter.finish(failure);
    }
    return { batch, hasMarked };
  }

  /** Returns whether it added a mark to the draft. */
  private recall(
    waiter: Waiter,
    obstacles: readonly GroupObstacle[],
    draft: LedgerState,
    restsOnDraft: boolean,
  ): boolean {
    if (obstacles.every(({ obstacle }) => obstacle === 'silent owner')) {
      if (restsOnDraft) return false;
      if (this.options.clock.monotonic() - this.confirmedAt < FRESH_MS)
        waiter.finish(unavailable('Exact', SET_ASIDE));
      else this.chores.add('read');
      return false;
    }
    const { shared, version } = this.accounts;
    const unmarked = obstacles.filter(({ key }) => !draft.marks.has(key));
    for (const { key } of unmarked) draft.marks.set(key, this.options.newId());
    const isStored = obstacles.every(({ key }) => draft.marks.get(key) === shared.marks.get(key));
    if (isStored) waiter.recalledAt = version;
    return unmarked.length > 0;
  }

  /** Returns false if a peer wrote first. */
  private async store(draft: LedgerState, batch: readonly Waiter[]): Promise<boolean> {
    const { accounts, turns } = this;
    const attempt = accounts.grantIn(draft);
    const { basis, startedAt } = attempt;
    this.isWriting = true;
    const version = await this.options.store
      .write(draft.contents, basis)
      .finally(() => (this.isWriting = false));
    if (version === 'conflict' || accounts !== this.accounts) {
      this.withdrawLocal(batch);
      if (turns.lost(startedAt.monotonic)) await this.refresh(true);
      else if (this.accounts.version === basis) await this.refresh();
      return false;
    }
    turns.won();
    this.confirmedAt = startedAt.monotonic;
    if (version > accounts.version || accounts.version === basis) {
      accounts.adopt(version, draft);
      turns.settle(undefined);
    }
    accounts.own.confirm(attempt);
    for (const waiter of batch) waiter.finish();
    return true;
  }

  private async backOffForPeers(writeStartedAt: number): Promise<void> {
    const { clock } = this.options;
    this.spendForWaiting();
    const restMs = Math.min((clock.monotonic() - writeStartedAt) * REST_IN_WRITES, LONGEST_REST_MS);
    if (this.waiting.size > 0 && restMs > 0) await sleep(clock, restMs);
  }

  private withdrawLocal(batch: readonly Waiter[]): void {
    // One whose deadline has passed may have been admitted all the same, under failurePolicy: Ignore.
    for (const waiter of batch) if (this.waiting.has(waiter)) this.accounts.withdrawLocal(waiter);
  }

  /** The write may have been stored even so. A retry files the same hold again, which changes nothing. */
  private async failed(batch: readonly Waiter[], error: unknown): Promise<void> {
    this.withdrawLocal(batch);
    for (const waiter of batch) {
      if (++waiter.failedWrites < MAX_FAILED_WRITES) continue;
      waiter.finish(unavailable('Exact', `the ledger can't be written: ${messageOf(error)}`));
    }
    await sleep(this.options.clock, RETRY_MS);
  }

  private async refresh(asksForTurn = false): Promise<void> {
    const { store, clock, newId } = this.options;
    const before = this.accounts.version;
    const snapshot = await (asksForTurn ? store.askForTurn(this.turns.askAs(newId())) : store.read());
    this.confirmedAt = clock.monotonic();
    // An older version is the truth only after etcd was restored, and then no newer one has arrived meanwhile.
    if (snapshot && (snapshot.version > this.accounts.version || this.accounts.version === before))
      this.adopt(snapshot);
  }

  private adopt(snapshot: Snapshot): void {
    this.accounts.adopt(snapshot.version, new LedgerState(snapshot));
    this.turns.settle(snapshot.turn);
    this.planChores();
  }
}
