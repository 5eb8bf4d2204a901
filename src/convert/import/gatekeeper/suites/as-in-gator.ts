// gator judges some things that a cluster never sends, and counts violations as Rego does.
import type { Violation } from '../../../../engine/verdict.js';
import { grouped } from '../../../../util/iterables.js';
import { dig, listAt, objectAt, own, textAt, withValueAt, type JsonObject } from '../../../../util/json.js';

export const hasUsualOperations = (policy: JsonObject): boolean =>
  dig(policy, 'spec', 'match', 'operations') === undefined;

export const forDeletes = (policy: JsonObject): JsonObject =>
  hasUsualOperations(policy)
    ? objectAt(withValueAt(policy, ['spec', 'match', 'operations'], ['DELETE']))
    : policy;

/** gator gives a plain object no operation, as Gatekeeper's audit does. So the rules for an audit are those that judge it. */
export function withoutOperation(policy: JsonObject): JsonObject[] {
  const rules = listAt(policy, 'spec', 'rules')
    .filter((rule) => !own(rule, 'runAt') || listAt(rule, 'runAt').includes('Background'))
    .map((rule) => ({
      ...objectAt(rule),
      runAt: undefined,
      match: { ...objectAt(rule, 'match'), operations: undefined },
    }));
  return rules.length > 0 ? [objectAt(withValueAt(policy, ['spec', 'rules'], rules))] : [];
}

/** Rego's results are a set. A rule with `forEach` can repeat a message, and so can several rules. */
export function distinctMessages(
  violations: readonly Violation[],
  policies: readonly JsonObject[],
): string[] {
  const rules = policies.flatMap((policy) => listAt(policy, 'spec', 'rules'));
  const listsResults = (name: string): boolean =>
    rules.some(
      (rule) =>
        textAt(rule, 'name') === name && textAt(rule, 'message') === '{{ value }}' && !own(rule, 'forEach'),
    );
  return grouped(violations, ({ message }) => message).flatMap((alike) => {
    // Such a rule has results that are distinct already, if only in their details.
    const count = Math.max(
      ...grouped(alike, ({ rule }) => rule).map((same) => (listsResults(same[0].rule) ? same.length : 1)),
    );
    return alike.slice(0, count).map(({ message }) => message);
  });
}
