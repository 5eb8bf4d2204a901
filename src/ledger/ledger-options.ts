import type { ClusterView } from '../inventory/cluster-view.js';
import type { ResourceVersion } from '../k8s/resource-version.js';
import type { Clock } from '../util/clock.js';
import type { Sizing } from './allowances/demand.js';
import type { KindVersions } from './floor-repair.js';
import type { Caps } from './hold-set.js';
import type { ReadVersion, Watches } from './hold-tracker.js';
import type { Contents } from './ledger-state.js';

export interface Snapshot extends Contents {
  /** 0 while no ledger has been stored. */
  readonly version: ResourceVersion;
  /** The id under which a replica has asked to write next. Any write of the contents removes it. */
  readonly turn?: string;
}

/** A compare-and-swap register: the only coordination between replicas. */
export interface LedgerStore {
  /** Undefined if there is none. */
  read(): Promise<Snapshot | undefined>;
  /** Stores `contents` if the register is still at `version` or is absent, and returns the new version. */
  write(contents: Contents, version: ResourceVersion): Promise<ResourceVersion | 'conflict'>;
  /** Sets `turn` whatever the version is, and reads the result. */
  askForTurn(id: string): Promise<Snapshot | undefined>;
}

export interface LedgerOptions {
  readonly store: LedgerStore;
  readonly watches: Watches;
  /** The indexes that the watches fill, for what is decided between requests. */
  readonly view: ClusterView;
  readonly readVersion: ReadVersion;
  readonly kindVersions: KindVersions;
  /** On the monotonic clock. Every transaction that was sent to etcd before it is settled. */
  readonly horizon: () => number;
  /** False while a replica may be about that can't read grants. */
  readonly mayGrant: () => boolean;
  readonly clock: Clock;
  /** Never the same twice, on any replica. */
  readonly newId: () => string;
  readonly caps?: Caps;
  readonly sizing?: Sizing;
}
