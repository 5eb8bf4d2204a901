import type { Claim, Write } from './hold.js';
import type { Held } from './hold-set.js';

/** `Exact` holds are shared by all replicas; `Local` ones stay in this one's memory. */
export const CONSISTENCIES = ['Exact', 'Local'] as const;
export type Consistency = (typeof CONSISTENCIES)[number];

/** The admitted writes that claim a slot and that the indexes don't show yet. */
export type HeldOn = (counter: string, slot: string) => readonly Held[];

export const NOTHING_HELD: HeldOn = () => [];

/** One request, asking to be decided against index plus holds. */
export interface ReserveRequest {
  readonly write: Write;
  /** Taken together or not at all, and only if `decide` admits. Empty for a dry run. */
  readonly claims: Readonly<Record<Consistency, readonly Claim[]>>;
  /** The kinds whose indexes `decide` reads; their watches must have reached the floor. */
  readonly reads: Readonly<Record<Consistency, readonly string[]>>;
  /** On the monotonic clock. */
  readonly deadline: number;
  /** Whether to admit. Called again after each conflict; the last call is the one that counts. */
  decide(held: Readonly<Record<Consistency, HeldOn>>): boolean;
}
