import type { Totals } from '../../../inventory/indexes/totals.js';
import type { Json } from '../../../util/json.js';
import type { Counted, Counting } from '../counting.js';
import type { CompiledMaximum } from './maximum.js';
import type { LimitShares } from './shares.js';

/** What every limit has, and its options are built on. */
export interface CompiledLimit {
  readonly counting: Counting;
  readonly shares: LimitShares;
  readonly maximum: CompiledMaximum;
  /** What decides a share, besides the filters and `per`. */
  readonly definition: Json;
  readonly counted: Counted<Totals>;
}
