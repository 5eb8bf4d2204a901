/** Which rule of which policy. Violations, errors and audit results are all one of these. */
export interface RuleRef {
  readonly policy: string;
  readonly rule: string;
}

/** `policy/rule`, as messages and annotations write it. Neither name can have a slash. */
export const ruleId = ({ policy, rule }: RuleRef): string => `${policy}/${rule}`;

/** Undefined for text that `ruleId` didn't write. */
export function parseRuleId(text = ''): RuleRef | undefined {
  const [policy, rule] = text.split('/');
  return policy && rule !== undefined ? { policy, rule } : undefined;
}
