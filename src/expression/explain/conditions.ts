import { formatFieldPath } from '../../util/errors.js';
import { dig } from '../../util/json.js';
import { quote } from '../../util/text.js';
import type { Condition } from '../condition.js';
import type { Read } from '../reads.js';
import type { Scope } from '../scope.js';

const ROOTS = ['object', 'oldObject', 'namespaceObject', 'request'] as const;
const MOST_VALUES = 5;

/** A read that goes through a list is shown as far as that list. */
function valuesRead(reads: readonly Read[], { subject }: Scope): string[] {
  const values = reads.flatMap(({ root, steps }) => {
    const known = ROOTS.find((one) => one === root);
    const end = steps.findIndex((step) => typeof step !== 'string');
    const keys = steps.slice(0, end < 0 ? undefined : end).map(String);
    return known && keys.length > 0
      ? `${formatFieldPath([root, ...keys])} is ${quote(dig(subject[known], ...keys))}`
      : [];
  });
  return [...new Set(values)].slice(0, MOST_VALUES);
}

/** The first of these conditions that fails, and on what value. Those after it may rely on it, and are not tried. */
export function whyFails(conditions: Condition, scope: Scope): string {
  const failed = conditions.parts?.find((part) => !part.holds(scope)) ?? conditions;
  const [failure] = failed.failures(scope);
  const text = failure && !failure.authored ? failure.message : failed.describe(scope);
  const values = valuesRead(failed.reads ?? [], scope);
  return values.length > 0 ? `${text}, and ${values.join(', ')}` : text;
}

/** For a `when` that does not hold. */
export const whyNotWhen = (when: Condition, scope: Scope, element = ''): string =>
  [`"when" does not hold${element && ` for ${element}`}`, ...scope.aside(() => whyFails(when, scope))].join(
    ': ',
  );
