import type { KindRef } from '../../../k8s/kinds.js';
import type { GroupUsage } from '../../../ledger/checks.js';
import { describeGroup } from '../groups.js';
import type { Maximum } from './maximum.js';
import type { LimitSpec } from './schema.js';

export interface GroupFacts {
  readonly kinds: readonly KindRef[];
  readonly group: string;
  readonly usage: GroupUsage;
  readonly max: Maximum;
}

function amountOf({ podStates, sum }: LimitSpec, { kinds, max }: GroupFacts, amount: bigint): string {
  const counted = podStates
    ? `${podStates.join(' or ')} pods`
    : `${kinds.map(({ kind }) => kind).join(' and ')} objects`;
  return sum
    ? `a total of ${max.format(amount)} for ${sum} in its ${counted}`
    : `${max.format(amount)} ${counted}`;
}

/** All that an audit says, since it refuses nothing. */
export function describeUsage(spec: LimitSpec, facts: GroupFacts): string {
  const { current, admitting, added } = facts.usage;
  const { amount: max, format } = facts.max;
  const held = admitting > 0n ? ` (${format(admitting)} still being admitted)` : '';
  const request = spec.sum && added > 0n ? `, this would add ${format(added)},` : ',';
  return `${describeGroup(spec.per, facts.group)} has ${amountOf(spec, facts, current)}${held}${request} and the maximum is ${format(max)}`;
}

function adviceOn({ sum, podStates, allowRollouts }: LimitSpec, { usage, max }: GroupFacts): string {
  const { current, admitting, added } = usage;
  if (current - admitting + added <= max.amount)
    return 'only writes that are still being admitted are in the way, and any that fail give their share back within 40 s';
  if (added === 0n) {
    const fix = allowRollouts
      ? 'roll out a fix to the workloads that are counted, or scale them down'
      : 'scale down or delete some of them';
    return `nothing new is admitted there until you ${fix}`;
  }
  if (added > max.amount) return sum ? 'ask for less, or for a higher maximum' : 'ask for a higher maximum';
  if (sum) return 'ask for less, delete some of them, or ask for a higher maximum';
  return podStates?.every((state) => state === 'Pending')
    ? 'wait until some of them have started, or delete some'
    : 'delete some of them, or ask for a higher maximum';
}

export const describeDenial = (spec: LimitSpec, facts: GroupFacts): string =>
  `${describeUsage(spec, facts)}; ${adviceOn(spec, facts)}`;

export function describeWarning(spec: LimitSpec, facts: GroupFacts): string {
  const { usage, max } = facts;
  const total = amountOf(spec, facts, usage.current + usage.added);
  return `${describeGroup(spec.per, facts.group)} has ${total}${usage.added > 0n ? ' with this one' : ''}, and the maximum is ${max.format(max.amount)}`;
}
