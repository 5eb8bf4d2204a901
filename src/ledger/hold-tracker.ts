import { NAMESPACE } from '../k8s/kinds.js';
import type { KubeObject } from '../k8s/kube-object.js';
import { NO_VERSION, type ResourceVersion } from '../k8s/resource-version.js';
import type { Clock } from '../util/clock.js';
import { textAt } from '../util/json.js';
import type { Confirmation, Hold } from './hold.js';
import type { HoldSet } from './hold-set.js';

/** How far this replica's watches have come. */
export interface Watches {
  /** Undefined for a kind that it doesn't watch, or whose watch is stale. */
  position(kind: string): ResourceVersion | undefined;
  /** 0 if it has not been seen, or exists and is not `isWanted`. */
  lastSeen(
    kind: string,
    namespace: string,
    name: string,
    uid: string,
    isWanted?: (object: KubeObject) => boolean,
  ): ResourceVersion;
}

/** Reads the current resourceVersion of whatever has the hold's name from the API server; 0 if nothing has. */
export type ReadVersion = (hold: Hold) => Promise<ResourceVersion>;

/** The API server gives up on a write after 34 s, so after this it has been sent to etcd or never will be. */
export const HOLD_LIFETIME_MS = 35_000;

const MAX_READS_AT_ONCE = 16;

/** A write that is going to be stored nearly always shows within milliseconds. */
const USUALLY_SHOWN_MS = 5000;
const REMEMBERED_MS = 2 * 60_000;

/** For each way of confirming a hold, the version at which the watches have done so, if they have. */
const CONFIRMED_AT: Record<
  Confirmation['by'],
  (hold: Hold, watches: Watches) => ResourceVersion | undefined
> = {
  newerVersion({ kind, namespace, name, uid, after }, watches) {
    const seen = watches.lastSeen(kind, namespace, name, uid);
    return seen > after ? seen : undefined;
  },
  nodeName({ kind, namespace, name, uid }, watches) {
    const seen = watches.lastSeen(kind, namespace, name, uid, (pod) =>
      Boolean(textAt(pod, 'spec', 'nodeName')),
    );
    return seen > NO_VERSION ? seen : undefined;
  },
};

interface HoldState {
  /** On this replica's own monotonic clock, which is later than the request's start whatever other clocks say. */
  readonly firstSeen: number;
  isBeingRead?: boolean;
  /** The version at which the outcome shows, once that is known. */
  version?: ResourceVersion;
  observedSince?: number;
}

/** Works out what became of each held write. */
export class HoldTracker {
  private readonly known = new Map<string, HoldState>();
  /** When each namespace last had a hold that was long unconfirmed. */
  private readonly unconfirmedAt = new Map<string, number>();
  private overdue: Hold[] = [];
  private readers = 0;

  constructor(
    private readonly watches: Watches,
    private readonly readVersion: ReadVersion,
    private readonly clock: Clock,
  ) {}

  /** The version from which the write's outcome shows, if this replica's indexes already show it. */
  observedAt(hold: Hold): ResourceVersion | undefined {
    const state = this.stateOf(hold);
    if (state.version === undefined) {
      state.version = CONFIRMED_AT[hold.confirmation.by](hold, this.watches);
      if (state.version === undefined) return undefined;
    }
    const isObserved =
      this.hasReached(hold.kind, state.version) && this.hasReached(NAMESPACE.kind, hold.namespaceVersion);
    if (isObserved) state.observedSince ??= this.clock.monotonic();
    return isObserved ? state.version : undefined;
  }

  /** A kind that has no position is in no decision made here, so there is nothing to wait for. */
  hasReached(kind: string, version: ResourceVersion): boolean {
    return (this.watches.position(kind) ?? version) >= version;
  }

  /** Whether writes that were admitted in the namespace have lately not been stored. */
  isOftenRefused(namespace: string): boolean {
    return this.unconfirmedAt.has(namespace);
  }

  /** Drops the holds that have shown for `lingerMs`, and those that have shown at all beyond the newest `keep`. */
  dropObserved(holdSet: HoldSet, lingerMs = 0, keep = 0): number {
    const size = holdSet.holds.size;
    const observedBefore = this.clock.monotonic() - lingerMs;
    for (const hold of holdSet.holds.values()) {
      const version = this.observedAt(hold);
      if (version === undefined) continue;
      if (holdSet.holds.size > keep || (this.stateOf(hold).observedSince ?? 0) <= observedBefore)
        holdSet.drop(hold, version);
    }
    return size - holdSet.holds.size;
  }

  /**
   * Asks the API server about holds that have outlived their write, and forgets those in none of the sets. What was
   * sent to etcd before `horizon` is settled.
   */
  review(holdSets: readonly HoldSet[], horizon: number): void {
    for (const id of this.known.keys())
      if (!holdSets.some((holdSet) => holdSet.holds.has(id))) this.known.delete(id);
    const holds = holdSets.flatMap((holdSet) => [...holdSet.holds.values()]);
    const seenBefore = horizon - HOLD_LIFETIME_MS;
    this.overdue = holds.filter((hold) => this.stateOf(hold).firstSeen <= seenBefore);
    while (this.readers < MAX_READS_AT_ONCE && this.overdue.length > 0) void this.readOverdue();
    this.noteUnconfirmed(holds);
  }

  private noteUnconfirmed(holds: readonly Hold[]): void {
    const now = this.clock.monotonic();
    for (const [namespace, at] of this.unconfirmedAt)
      if (now - at > REMEMBERED_MS) this.unconfirmedAt.delete(namespace);
    for (const hold of holds) {
      const isLate = now - this.stateOf(hold).firstSeen > USUALLY_SHOWN_MS;
      if (isLate && this.watches.position(hold.kind) !== undefined && this.observedAt(hold) === undefined)
        this.unconfirmedAt.set(hold.namespace, now);
    }
  }

  private async readOverdue(): Promise<void> {
    this.readers++;
    for (let hold = this.overdue.pop(); hold; hold = this.overdue.pop()) {
      const state = this.stateOf(hold);
      if (state.version !== undefined || state.isBeingRead) continue;
      state.isBeingRead = true;
      const version = await this.readVersion(hold).catch(() => undefined);
      state.isBeingRead = false;
      // A failed read proves nothing: the hold stays, and the next review asks again.
      if (version === undefined) break;
      state.version ??= version;
    }
    this.readers--;
  }

  private stateOf({ id }: Hold): HoldState {
    let state = this.known.get(id);
    if (!state) this.known.set(id, (state = { firstSeen: this.clock.monotonic() }));
    return state;
  }
}
