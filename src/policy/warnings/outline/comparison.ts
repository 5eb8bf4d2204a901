import type { OperatorName } from '../../../expression/operators.js';
import type { Json } from '../../../util/json.js';
import type { Typed } from './fields.js';
import type { PlaceInPolicy } from '../warning.js';

export interface Operand extends PlaceInPolicy {
  readonly value: Json;
}

/** A test of a field against what the policy says. Its place is that of the path. */
export interface Comparison extends PlaceInPolicy {
  /** How it is written. A `mutation` sets the field to its operand, and a `sum` has its maximum for one. */
  readonly form: 'path' | 'every' | 'some' | 'none' | 'filter' | 'cel' | 'mutation' | 'sum';
  readonly typed: Typed;
  /** The path, as written. */
  readonly text: string;
  readonly operator: Exclude<OperatorName, 'exists'>;
  /** Each item, for an operator that takes a list. Those that depend on the request are left out. */
  readonly operands: readonly Operand[];
}
