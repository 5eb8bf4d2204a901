import { NAMESPACE } from '../k8s/kinds.js';
import { laterOf, NO_VERSION, type ResourceVersion } from '../k8s/resource-version.js';
import type { Clock } from '../util/clock.js';
import type { HoldSet } from './hold-set.js';
import type { Watches } from './hold-tracker.js';

/** What the API server says of a kind now. */
export interface KindVersions {
  /** The version of a list: no write has a later one. */
  revision(kind: string): Promise<ResourceVersion>;
  /** The latest version of any object that exists. It may stop looking at `enough`. */
  newest(kind: string, enough?: ResourceVersion): Promise<ResourceVersion>;
}

interface Wait {
  readonly wanted: ResourceVersion;
  readonly position: ResourceVersion;
  dueAt: number;
}

// A sound watch reaches a real version within milliseconds.
const PATIENCE_MS = 3000;
const RECHECK_MS = 30_000;

/**
 * Lowers floors that no watch will reach. They are left by a replica that wrote before it noticed that etcd was
 * restored. The version of the newest object that exists is always a safe floor: a watch that has reached it shows
 * every admitted write that still counts.
 */
export class FloorRepair {
  private readonly waits = new Map<string, Wait>();
  private readonly repairs = new Map<string, (holdSet: HoldSet) => boolean>();

  constructor(
    private readonly watches: Watches,
    private readonly versions: KindVersions,
    private readonly clock: Clock,
  ) {}

  /** Asks the API server about any version in the ledger that a watch has long been short of. */
  review(holdSet: HoldSet): void {
    const wantedByKind = new Map(holdSet.floors);
    for (const { namespaceVersion } of holdSet.holds.values())
      wantedByKind.set(
        NAMESPACE.kind,
        laterOf(namespaceVersion, wantedByKind.get(NAMESPACE.kind) ?? NO_VERSION),
      );

    const now = this.clock.monotonic();
    for (const kind of this.repairs.keys()) if (!wantedByKind.has(kind)) this.repairs.delete(kind);
    for (const [kind, wanted] of wantedByKind) {
      const position = this.watches.position(kind) ?? wanted;
      const wait = this.waits.get(kind);
      if (position >= wanted) {
        this.waits.delete(kind);
        this.repairs.delete(kind);
      } else if (!wait || position >= wait.wanted) {
        this.waits.set(kind, { wanted, position, dueAt: now + PATIENCE_MS });
      } else if (now >= wait.dueAt) {
        this.waits.set(kind, { wanted: wait.wanted, position, dueAt: now + RECHECK_MS });
        // A failed read proves nothing, and is made again when the next is due.
        this.check(holdSet, kind, wanted, position === wait.position).catch(() => undefined);
      }
    }
  }

  /** Returns whether it changed the set. */
  applyTo(holdSet: HoldSet): boolean {
    return [...this.repairs.values()].filter((repair) => repair(holdSet)).length > 0;
  }

  private async check(
    holdSet: HoldSet,
    kind: string,
    wanted: ResourceVersion,
    isIdle: boolean,
  ): Promise<void> {
    const floor = holdSet.floors.get(kind) ?? NO_VERSION;
    const holds = kind === NAMESPACE.kind ? [...holdSet.holds.values()] : [];
    // A watch that is busy and merely behind would only fall further back during a list of its whole kind.
    if (!isIdle && (await this.versions.revision(kind)) >= wanted) return;
    const newest = await this.versions.newest(kind, wanted);
    if (newest >= wanted) return;
    this.repairs.set(kind, (draft) => {
      const lost = holds.filter(
        ({ id, namespaceVersion }) => namespaceVersion > newest && draft.holds.has(id),
      );
      for (const { id } of lost) draft.withdraw(id);
      // A floor that has moved since the list covers writes that the list did not see.
      const isLowered = floor > newest && draft.floors.get(kind) === floor;
      if (isLowered) draft.floors.set(kind, newest);
      return isLowered || lost.length > 0;
    });
  }
}
