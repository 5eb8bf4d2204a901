import type { RegistrationState } from '../controllers/registration/registration.js';
import type { Engine } from '../engine/engine.js';
import type { PolicySet } from '../engine/policy-set.js';
import type { NotReadyReason } from '../inventory/feed.js';
import type { Inventory } from '../inventory/inventory.js';
import type { KindCatalog } from '../k8s/kinds.js';

/** How one policy stands on this replica. */
export interface PolicyState {
  readonly name: string;
  readonly source: 'file' | 'cluster';
  /** Of the generation in force, if one is. */
  readonly generation?: number;
  readonly hash?: string;
  /** Whether the newest generation is in force here with all that it reads, and its requests are sent here. */
  readonly enforced: boolean;
  readonly obstacle?: NotReadyReason;
  readonly error?: string;
}

/** What the servers need from file mode or cluster mode. */
export interface Backend {
  engine(): Engine;
  policies(): PolicySet;
  catalog(): KindCatalog;
  inventory(): Inventory;
  /** False when it can't know that its policies are the current ones. */
  isDeciding(): boolean;
  whyNotReady(): string | undefined;
  /** Whether a caller with this path token is taken for the API server. */
  accepts(token: string): boolean | Promise<boolean>;
  policyStates(): PolicyState[];
  /** Empty where there are no webhook configurations to keep. */
  registrations(): RegistrationState[];
  /** Seconds by kind. */
  staleness(): ReadonlyMap<string, number>;
  holds(): number;
  isLeader(): boolean;
  /** In milliseconds since 1970. */
  certificateExpiry(): number | undefined;
}
