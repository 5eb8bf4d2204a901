import { lesserOf, type Quantity } from '../k8s/quantity.js';
import type { Grant } from './allowances/grant.js';
import { HoldSet, type Held } from './hold-set.js';

/** What a ledger stores. */
export interface Contents extends Held {
  readonly grants?: readonly Grant[];
  /** The groups whose allowances are to be returned, by `groupKey`, each with an id of its own. */
  readonly marks?: ReadonlyMap<string, string>;
}

/** One version of the ledger, or a draft of the next. */
export class LedgerState extends HoldSet {
  /** By owner. */
  readonly grants: Map<string, Grant>;
  readonly marks: Map<string, string>;

  constructor(contents?: Contents) {
    super(contents);
    this.grants = new Map(contents?.grants?.map((grant) => [grant.owner, grant]));
    this.marks = new Map(contents?.marks);
  }

  override get contents(): Contents {
    return { ...super.contents, grants: [...this.grants.values()], marks: new Map(this.marks) };
  }

  /** The sum of a group's allowances, and the lowest of their maximums. */
  allowedOn(key: string, isWanted?: (grant: Grant) => boolean): { amount: Quantity; max?: Quantity } {
    let amount = 0n;
    let max: Quantity | undefined;
    for (const grant of this.grants.values()) {
      const allowance = grant.allowances.get(key);
      if (!allowance || isWanted?.(grant) === false) continue;
      amount += allowance.amount;
      max = lesserOf(allowance.max, max);
    }
    return { amount, max };
  }
}
