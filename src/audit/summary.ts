import { kindOf } from '../k8s/kinds.js';
import { isMadeByWorkloads } from '../k8s/owners.js';
import type { Rule } from '../policy/policy.js';
import { ruleId } from '../policy/rule-ref.js';
import { abridgedResult, type Result } from './results.js';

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
  /** Violations by namespace; cluster-scoped objects are under `''`. Empty in a brief summary. */
  readonly namespaces: Map<string, number>;
}

const SAMPLE_SIZE = 5;

/** Counts results by policy, rule and namespace. Its size does not depend on how many there are. */
export class Summary implements Counts {
  violations = 0;
  errors = 0;
  /** Whether a violation is on a pod, a ReplicaSet or a Job. Never set in a brief summary. */
  isOfWorkloadParts = false;
  readonly policies = new Map<string, PolicySummary>();

  /** A brief one leaves out namespaces and abridges its samples, so that only the number of rules sets its size. */
  constructor(
    rules: readonly Rule[],
    private readonly detail: 'full' | 'brief' = 'full',
  ) {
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
    if (!policy || !rule) throw new Error(`${ruleId(result)} is not a part of this audit`);
    for (const counts of [this, policy, rule]) counts[result.isError ? 'errors' : 'violations']++;
    const sample = result.isError ? rule.errorSample : rule.violationSample;
    if (sample.length < SAMPLE_SIZE) sample.push(this.detail === 'brief' ? abridgedResult(result) : result);
    if (this.detail === 'brief' || result.isError) return;
    this.isOfWorkloadParts ||= isMadeByWorkloads(kindOf({ ...result.resource }));
    const { namespace = '' } = result.resource;
    policy.namespaces.set(namespace, (policy.namespaces.get(namespace) ?? 0) + 1);
  }
}

/** The first of each list, then the second of each, so that a short selection shows every list. */
export function* inTurns<Item>(lists: readonly (readonly Item[])[]): Generator<Item> {
  for (let round = 0, left = lists; left.length > 0; left = left.filter(({ length }) => length > round)) {
    for (const list of left) yield* list.slice(round, round + 1);
    round++;
  }
}
