import type { Diagnostic } from '../../expression/context.js';
import type { FieldPath } from '../../util/errors.js';
import { firstOf } from '../../util/iterables.js';

/** Where in a policy something is written. */
export type PlaceInPolicy = Pick<Diagnostic, 'place' | 'offset' | 'atKey'>;

export const warningAt = ({ place, offset, atKey }: PlaceInPolicy, message: string): Diagnostic => ({
  severity: 'warning',
  place,
  message,
  ...(offset !== undefined && { offset }),
  ...(atKey && { atKey }),
});

/** The items of a list in a policy, each with its place. */
export const placed = <Item>(items: readonly Item[] | undefined, ...list: FieldPath) =>
  (items ?? []).map((value, index) => ({ value, place: [...list, index] }));

/** Each may search for the right spelling, and a policy can hold a list of a hundred thousand wrong ones. */
const MOST_SOUGHT = 1000;

export const boundedWarnings = (warnings: Iterable<Diagnostic>): Diagnostic[] =>
  firstOf(warnings, MOST_SOUGHT);
