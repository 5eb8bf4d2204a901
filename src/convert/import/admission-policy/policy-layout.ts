import type { MatchSpec, PolicySpec, RuleSpec } from '../../../policy/schema.js';

const MAX_RULE_NAME = 56;

/** Leaves room for a number. */
export const ruleNameFrom = (text: string): string =>
  text
    .replace(/[^\w.-]+/g, '-')
    .replace(/^[_.-]+/, '')
    .slice(0, MAX_RULE_NAME) || 'rule';

/** A copy of each rule for each sort of request. */
export const forEachMatch = (rules: readonly RuleSpec[], matches: readonly MatchSpec[]): RuleSpec[] =>
  rules.flatMap(({ name, match: own, ...rest }) =>
    matches.map((match) => {
      const [kind = ''] = match.kinds?.[0]?.split('.') ?? [];
      const parts = [name, kind === '*' ? 'any' : kind.toLowerCase(), match.subresources?.[0]];
      return {
        name: matches.length > 1 ? parts.filter(Boolean).join('-') : name,
        match: { ...match, ...own },
        ...rest,
      };
    }),
  );

function withUniqueNames(rules: readonly RuleSpec[]): RuleSpec[] {
  const taken = new Set<string>();
  return rules.map((rule) => {
    const wanted = ruleNameFrom(rule.name);
    let name = wanted;
    for (let count = 2; taken.has(name); count++) name = `${wanted}-${count}`;
    taken.add(name);
    return { ...rule, name };
  });
}

/** The fields that have one value in all of the objects. */
function sharedBy<Fields extends object>([first, ...others]: readonly Fields[]): Partial<Fields> {
  const isShared = (key: keyof Fields): boolean =>
    others.every((other) => JSON.stringify(other[key]) === JSON.stringify(first?.[key]));
  return Object.fromEntries(
    Object.entries(first ?? {}).filter(([key]) => isShared(key as keyof Fields)),
  ) as Partial<Fields>;
}

const without = <Fields extends object>(fields: Fields, other: object): Partial<Fields> =>
  Object.fromEntries(Object.entries(fields).filter(([key]) => !(key in other))) as Partial<Fields>;

const unlessBlank = (match: MatchSpec): MatchSpec | undefined =>
  Object.keys(match).length > 0 ? match : undefined;

/** A policy of these rules, which says once what all of them have in common. */
export function laidOut({ rules, match: outer = {}, params, ...settings }: PolicySpec): PolicySpec {
  const { action, variables: common } = sharedBy(rules);
  // A policy's variables can't read a rule's element.
  const variables = rules.some(({ forEach }) => forEach) ? undefined : common;
  const match = without(sharedBy(rules.map((rule) => rule.match ?? {})), outer);
  return {
    ...settings,
    ...(action && { action }),
    match: unlessBlank({ ...match, ...outer }),
    params,
    variables,
    rules: withUniqueNames(rules).map((rule) => ({
      ...rule,
      match: unlessBlank(without(rule.match ?? {}, match)),
      ...(action && { action: undefined }),
      ...(variables && { variables: undefined }),
    })),
  };
}

/** Tallygate has one action where its sources have a set. A warning is recorded as well. */
export const strongestAction = (actions: readonly string[]): 'Deny' | 'Warn' | 'Audit' =>
  actions.includes('Deny') ? 'Deny' : actions.includes('Warn') ? 'Warn' : 'Audit';
