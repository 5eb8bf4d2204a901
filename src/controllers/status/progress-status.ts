import type { Rollout, Versioned } from '../../replica/policies/rollout.js';
import { listAt, own, type JsonObject } from '../../util/json.js';
import type { ObjectState, RuleProgress } from './progress.js';
import { statusCondition, type Cause } from './status.js';

/** What keeps `Reconciled` false, the worst first. */
const OBSTACLES: readonly (readonly [state: ObjectState, reason: string])[] = [
  ['failed', 'Failed'],
  ['held', 'DeletionHeld'],
  ['conflicts', 'Conflict'],
  ['pending', 'Pending'],
];

function whyNotReconciled(rules: readonly RuleProgress[]): Cause | undefined {
  for (const [state, reason] of OBSTACLES) {
    const rule = rules.find(({ counts, problems }) => counts[state] > 0 || problems[state]);
    if (!rule) continue;
    const [problem = `${rule.counts[state]} not written yet`] = rule.problems[state] ?? [];
    return { reason, message: `rule ${rule.name}: ${problem}` };
  }
  return undefined;
}

function ruleStatus({ name, counts, problems }: RuleProgress): JsonObject {
  const listed = [...OBSTACLES.map(([state]) => state), 'made' as const].flatMap(
    (state) => problems[state] ?? [],
  );
  return { name, ...counts, problems: listed.length > 0 ? listed : undefined };
}

/** Adds `rules` and `Reconciled` to a policy's status. While the progress isn't known, they stay as they are stored. */
export function withProgress(
  status: JsonObject,
  rollout: Rollout<Versioned>,
  rules: readonly RuleProgress[] | undefined,
  now: number,
): JsonObject {
  const conditions = listAt(status, 'conditions');
  if (!rules) {
    const stored = listAt(rollout.object, 'status', 'conditions').filter(
      (one) => own(one, 'type') === 'Reconciled',
    );
    return { ...status, conditions: [...conditions, ...stored] };
  }
  if (rules.length === 0) return { ...status, rules: undefined };
  const cause = whyNotReconciled(rules);
  const done = { reason: 'Reconciled', message: 'every object is as its rule wants it' };
  const reconciled = {
    ...statusCondition(rollout, 'Reconciled', !cause, cause ?? done, now),
    observedGeneration: rollout.active?.generation,
  };
  return { ...status, conditions: [...conditions, reconciled], rules: rules.map(ruleStatus) };
}
