import type { RegistrationState } from '../controllers/registration/registrations.js';
import type { PolicySet } from '../engine/policy-set.js';
import type { NotReadyReason } from '../inventory/feed.js';
import type { Inventory } from '../inventory/inventory.js';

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

/** What `/metrics`, `/readyz` and `/configz` show of file mode or cluster mode. */
export interface ServerState {
  whyNotReady(): string | undefined;
  policies(): PolicySet;
  inventory(): Inventory;
  policyStates(): PolicyState[];
  /** Empty where there are no webhook configurations to keep. */
  registrations(): RegistrationState[];
  /** Seconds by kind. */
  staleness(): ReadonlyMap<string, number>;
  holds(): number;
  allowances(): number;
  isLeader(): boolean;
  /** In milliseconds since 1970. */
  certificateExpiry(): number | undefined;
}
