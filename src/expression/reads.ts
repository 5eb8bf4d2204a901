/** In a read's steps: every item of a list, or every value of a map. */
export const EACH = Symbol('each');

export type ReadStep = string | typeof EACH;

/** A place that an expression may look at. The set of an expression's reads is never too small. */
export interface Read {
  /** `object`, `variables`, or any other name in scope. For `variables`, the first step is the variable. */
  readonly root: string;
  readonly steps: readonly ReadStep[];
  /** Only the presence of the value matters, or the number and keys of its children: not what is inside them. */
  readonly shallow?: boolean;
}
