import { POD, sameKind, type KindRef } from '../../../k8s/kinds.js';
import { ONE } from '../../../k8s/quantity.js';
import type { GroupUsage } from '../../../ledger/checks.js';
import type { Finding } from '../../capabilities.js';
import { describeGroup, lastWord } from '../groups.js';
import type { Maximum } from './maximum.js';
import type { LimitSpec } from './schema.js';

export interface GroupFacts {
  readonly kinds: readonly KindRef[];
  readonly group: string;
  readonly usage: GroupUsage;
  readonly max: Maximum;
}

const RESOURCE = /\b(requests|limits)(?:\.([\w-]+)|\[['"]([^'"]+)['"]\])\s*$/;

/** `memory requests` or `replicas`: a tenant has no use for the path. */
function whatIsSummed(sum: string): string {
  const [, side, plain, quoted] = RESOURCE.exec(sum.replace(/\?\?.*/, '')) ?? [];
  return side ? `${plain ?? quoted ?? ''} ${side}` : lastWord(sum);
}

function amountOf({ podStates, sum }: LimitSpec, { kinds, max }: GroupFacts, amount: bigint): string {
  const plural = amount === ONE && !sum ? '' : 's';
  const counted = podStates
    ? `${podStates.join(' or ')} pod${plural}`
    : `${kinds.map(({ kind }) => kind).join(' and ')} object${plural}`;
  if (!sum) return `${max.inWords(amount)} ${counted}`;
  // Requests and limits are a pod's unless something else is said.
  const isPlain = !podStates && kinds.every((kind) => sameKind(kind, POD));
  const what = `${whatIsSummed(sum)}${isPlain ? '' : ` of ${counted}`}`;
  return amount === 0n ? `no ${what}` : `a total of ${max.inWords(amount)} in ${what}`;
}

/** All that an audit says, since it refuses nothing. */
export function describeUsage(spec: LimitSpec, facts: GroupFacts): string {
  const { current, admitting, added } = facts.usage;
  const { amount: max, inWords } = facts.max;
  const held = admitting > 0n ? ` (${inWords(admitting)} of that had only just been admitted)` : '';
  const request = spec.sum && added > 0n ? `, this would add ${inWords(added)},` : ',';
  return `${describeGroup(spec.per, facts.group)} has ${amountOf(spec, facts, current)}${held}${request} and the maximum is ${inWords(max)}`;
}

export function adviceOn({ sum, podStates, allowRollouts }: LimitSpec, { usage, max }: GroupFacts): string {
  const { added } = usage;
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

/**
 * A controller copies this into a condition, where it stays. Nearly every admitted write is stored, so the advice is
 * that for a full group even where only holds are in the way.
 */
export function describeDenial(spec: LimitSpec, facts: GroupFacts): string {
  const { current, admitting, added } = facts.usage;
  const mayFree = current - admitting + added <= facts.max.amount;
  const aside = mayFree ? '; a write that is admitted and then fails stops counting within 40 s' : '';
  return `${describeUsage(spec, facts)}; ${adviceOn(spec, facts)}${aside}`;
}

export function describeWarning(spec: LimitSpec, facts: GroupFacts): string {
  const { usage, max } = facts;
  const total = amountOf(spec, facts, usage.current + usage.added);
  return `${describeGroup(spec.per, facts.group)} has ${total}${usage.added > 0n ? ' with this one' : ''}, and the maximum is ${max.inWords(max.amount)}`;
}

/** A finding with one more clause, in each of its wordings. */
export function followedBy(finding: Finding, clause: string | undefined): Finding {
  if (!clause) return finding;
  const { message, forTenant, formerly } = finding;
  return {
    message: `${message}; ${clause}`,
    forTenant: forTenant && `${forTenant}; ${clause}`,
    formerly: formerly && `${formerly}; ${clause}`,
  };
}
