import type { KindRef } from '../../../k8s/kinds.js';
import type { Quantity } from '../../../k8s/quantity.js';
import type { GroupUsage } from '../../../ledger/checks.js';
import { groupLabel } from '../counting.js';

interface Counting {
  readonly per?: readonly string[];
  readonly podStates?: readonly string[];
  readonly sum?: string;
}

interface Facts {
  readonly kinds: readonly KindRef[];
  readonly group: string;
  readonly usage: GroupUsage;
  /** No request is being refused, so there is no advice to give. */
  readonly isAudit: boolean;
  readonly max: Quantity;
  readonly format: (amount: Quantity) => string;
}

/** `namespace` or `projectId`: the last word of a path says best what a group is. */
const lastWord = (path: string): string => /([\w-]+)\W*$/.exec(path.replace(/\?\?.*/, ''))?.[1] ?? path;

export function limitMessage(
  { per = [], podStates, sum }: Counting,
  { kinds, group, usage, max, format, isAudit }: Facts,
): string {
  const { current, admitting, added } = usage;
  const where = `${per.map(lastWord).join(', ')} ${groupLabel(group)}`.trim();
  const counted = podStates
    ? `${podStates.join(' or ')} pods`
    : `${kinds.map(({ kind }) => kind).join(' and ')} objects`;
  const total = sum
    ? `a total of ${format(current)} for ${sum} in its ${counted}`
    : `${format(current)} ${counted}`;
  const held = admitting > 0n ? ` (${format(admitting)} still being admitted)` : '';
  const request = sum && added > 0n ? `, this would add ${format(added)},` : ',';
  const facts = `${where} has ${total}${held}${request} and the maximum is ${format(max)}`;

  if (current - admitting + added <= max) {
    return `${facts}; only writes that are still being admitted are in the way, and any that fail give their share back within 40 s`;
  }
  return added === 0n && !isAudit
    ? `${facts}; nothing new is admitted there until you scale down or delete some of them`
    : facts;
}
