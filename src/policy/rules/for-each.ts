import { whyNotWhen } from '../../expression/explain/conditions.js';
import { whyNoValue } from '../../expression/explain/paths.js';
import type { Located, Scope } from '../../expression/scope.js';
import { formatFieldPath } from '../../util/errors.js';
import { quote } from '../../util/text.js';
import type { ForEach } from '../rule-type.js';

// What `--explain` says of a `forEach` that does nothing.

export const whyNoElements = ({ path }: ForEach, scope: Scope): readonly string[] =>
  scope.aside(() =>
    path.all(scope).length === 0 ? `forEach has no elements: ${whyNoValue(path, scope)}` : undefined,
  );

/** `scope` must be at that element. */
export const whyPassedOver = ({ when }: ForEach, { value, place }: Located, scope: Scope): string =>
  whyNotWhen(when, scope, place?.length ? formatFieldPath(place) : quote(value));
