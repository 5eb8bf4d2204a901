import {
  ALL_FIELDS,
  fieldsAt,
  KEYS_ONLY,
  NO_FIELDS,
  unionOfAll,
  type FieldSet,
  type ReadStep,
} from '../k8s/field-set.js';
import type { FieldPath } from '../util/errors.js';

/** A place that an expression may look at. The set of an expression's reads is never too small. */
export interface Read {
  /** `object`, `variables`, or any other name in scope. For `variables`, the first step is the variable. */
  readonly root: string;
  readonly steps: readonly ReadStep[];
  /** Only the presence of the value matters, or the number and keys of its children: not what is inside them. */
  readonly shallow?: boolean;
  /** The author wrote another root, which is worked out from this. */
  readonly isImplied?: boolean;
}

/** A read as the compiler records it: bound names and `containers` are resolved to the roots that they stand for. */
export interface RecordedRead extends Read {
  /** Where in the policy it is written. */
  readonly place: FieldPath;
  /** Less than `shallow`: only whether the value is there. */
  readonly presence?: boolean;
  /** Its being missing is an evaluation error. */
  readonly required?: boolean;
}

/** The root recorded for reading a lookup, whose value is the state of the cluster. */
export const CLUSTER = '@cluster';

export const readsAny = (reads: readonly Read[], ...roots: readonly string[]): boolean =>
  reads.some(({ root }) => roots.includes(root));

/** Whether the value is the policy author's own: it depends on `params` alone, directly or through variables. */
export const readsOnlyParams = (reads: readonly Read[]): boolean =>
  reads.every(({ root }) => root === 'params' || root === 'variables');

/** What `reads` look at under one root. */
export function fieldsOf(reads: readonly (Read & { presence?: boolean })[], root: string): FieldSet {
  return unionOfAll(
    reads
      .filter((read) => read.root === root)
      .map(({ steps, shallow, presence }) =>
        fieldsAt(steps, presence ? NO_FIELDS : shallow ? KEYS_ONLY : ALL_FIELDS),
      ),
  );
}
