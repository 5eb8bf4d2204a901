// Fields are printed in the order in which they are set, so each builder sets them in the order in which a person would write them.
import type { ConditionSpec } from '../../../expression/condition-schema.js';
import type { MatchSpec, RuleSpec } from '../../../policy/schema.js';
import { unlessEmpty } from './policies.js';

type RuleFields<Body extends keyof RuleSpec, Optional extends keyof RuleSpec> = Required<
  Pick<RuleSpec, Body>
> &
  Pick<RuleSpec, 'forEach' | 'variables' | 'when' | Optional>;

export type MutateFields = RuleFields<'mutate', never>;

/** A field that is undefined would still hold its position, and one that is set later is meant to come last. */
const withoutUnset = (rule: RuleSpec): RuleSpec =>
  Object.fromEntries(Object.entries<unknown>(rule).filter(([, value]) => value !== undefined)) as RuleSpec;

export const requireRule = (
  name: string,
  { match, variables, forEach, when, require, message }: RuleFields<'require', 'match' | 'message'>,
): RuleSpec => withoutUnset({ name, match, variables, forEach, when: unlessEmpty(when), require, message });

export const mutateRule = (name: string, { forEach, variables, when, mutate }: MutateFields): RuleSpec =>
  withoutUnset({
    name,
    forEach,
    variables,
    when: unlessEmpty(when),
    mutate,
  });

/** The rule, skipped unless these hold too. They come first, so they can keep its own `when` from an error. */
export const onlyWhen = (rule: RuleSpec, ...conditions: ConditionSpec[]): RuleSpec => ({
  ...rule,
  when: [...conditions, ...(rule.when ?? [])],
});

/** The same rules for other requests, each named `rule-suffix`. */
export const copiesFor = (rules: readonly RuleSpec[], suffix: string, match: MatchSpec): RuleSpec[] =>
  rules.map((rule) => ({ ...rule, name: `${rule.name}-${suffix}`, match: { ...rule.match, ...match } }));
