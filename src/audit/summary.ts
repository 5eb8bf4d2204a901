import type { Rule } from '../engine/policy.js';
import type { Result } from './results.js';

export interface Counts {
  violations: number;
  errors: number;
}

export interface RuleSummary extends Counts {
  readonly rule: Rule;
  /** The first few of each sort. */
  readonly violationSample: Result[];
  readonly errorSample: Result[];
}

export interface PolicySummary extends Counts {
  readonly rules: Map<string, RuleSummary>;
  /** Violations by namespace; cluster-scoped objects are under `''`. */
  readonly namespaces: Map<string, number>;
}

const SAMPLE_SIZE = 5;

/** Counts results by policy, rule and namespace. Its size does not depend on how many there are. */
export class Summary implements Counts {
  violations = 0;
  errors = 0;
  readonly policies = new Map<string, PolicySummary>();

  constructor(rules: readonly Rule[]) {
    for (const rule of rules) {
      const policy: PolicySummary = this.policies.get(rule.policy) ?? {
        violations: 0,
        errors: 0,
        rules: new Map(),
        namespaces: new Map(),
      };
      policy.rules.set(rule.name, { rule, violations: 0, errors: 0, violationSample: [], errorSample: [] });
      this.policies.set(rule.policy, policy);
    }
  }

  add(result: Result): void {
    const policy = this.policies.get(result.policy);
    const rule = policy?.rules.get(result.rule);
    if (!policy || !rule) throw new Error(`${result.policy}/${result.rule} is not a part of this audit`);
    for (const counts of [this, policy, rule]) counts[result.isError ? 'errors' : 'violations']++;
    const sample = result.isError ? rule.errorSample : rule.violationSample;
    if (sample.length < SAMPLE_SIZE) sample.push(result);
    const { namespace = '' } = result.resource;
    if (!result.isError) policy.namespaces.set(namespace, (policy.namespaces.get(namespace) ?? 0) + 1);
  }
}

/** The first of each list, then the second of each, so that a short selection shows every list. */
export function* inTurns<Item>(lists: readonly (readonly Item[])[]): Generator<Item> {
  for (let round = 0, left = lists; left.length > 0; left = left.filter(({ length }) => length > round)) {
    for (const list of left) yield* list.slice(round, round + 1);
    round++;
  }
}
