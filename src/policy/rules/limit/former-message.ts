import { formerGroup } from '../groups.js';
import { adviceOn, type GroupFacts } from './message.js';
import type { LimitSpec } from './schema.js';

// A suite may match any part of a message as it was first released, so these must not change. Only suites see them, and
// a suite has no holds.

function totalOf({ per, podStates, sum }: LimitSpec, facts: GroupFacts, amount: bigint): string {
  const { kinds, group, max } = facts;
  const where = formerGroup(per, group);
  const counted = podStates
    ? `${podStates.join(' or ')} pods`
    : `${kinds.map(({ kind }) => kind).join(' and ')} objects`;
  return sum
    ? `${where} has a total of ${max.format(amount)} for ${sum} in its ${counted}`
    : `${where} has ${max.format(amount)} ${counted}`;
}

export function formerDenial(spec: LimitSpec, facts: GroupFacts): string {
  const { usage, max } = facts;
  const request = spec.sum && usage.added > 0n ? `, this would add ${max.format(usage.added)},` : ',';
  return `${totalOf(spec, facts, usage.current)}${request} and the maximum is ${max.format(max.amount)}; ${adviceOn(spec, facts)}`;
}

export function formerWarning(spec: LimitSpec, facts: GroupFacts): string {
  const { usage, max } = facts;
  const total = totalOf(spec, facts, usage.current + usage.added);
  return `${total}${usage.added > 0n ? ' with this one' : ''}, and the maximum is ${max.format(max.amount)}`;
}
