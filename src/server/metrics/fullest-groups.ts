import { InventoryView } from '../../engine/inventory-view.js';
import type { Inventory } from '../../inventory/inventory.js';
import { quantityToNumber } from '../../k8s/quantity.js';
import { capabilityOf, type GroupTotals } from '../../policy/capabilities.js';
import { runsIn, type Rule } from '../../policy/policy.js';
import { UnavailableError } from '../../util/errors.js';
import { Pacer } from '../../util/pacer.js';

// Groups are named by tenants' labels, so their series are capped.
const GROUPS_PER_RULE = 20;
const GROUPS_IN_ALL = 1000;
/** Finding a group's maximum runs a template, so only the largest groups are ranked by how full they are. */
const GROUPS_RANKED = 500;

export interface Fullness {
  readonly labels: Record<'policy' | 'rule' | 'group', string>;
  readonly total: number;
  /** NaN if its template can't be evaluated. */
  readonly max: number;
}

const ratio = ({ total, max }: Fullness): number => (total === 0 ? 0 : total / max || 0);
const fullest = (groups: Fullness[], count: number): Fullness[] =>
  groups.sort((left, right) => ratio(right) - ratio(left)).slice(0, count);
const largest = (groups: GroupTotals[]): GroupTotals[] =>
  groups.sort((left, right) => Number(right.total - left.total)).slice(0, GROUPS_RANKED);

async function fullestOf(rule: Rule, inventory: Inventory, pacer: Pacer): Promise<Fullness[]> {
  if (rule.requirements.some((requirement) => !requirement.live && inventory.whyNotReady(requirement)))
    return [];
  let kept: GroupTotals[] = [];
  for (const group of capabilityOf(rule, 'reserve')?.usage?.(new InventoryView(inventory)) ?? []) {
    if (kept.push(group) === 2 * GROUPS_RANKED) kept = largest(kept);
    if (pacer.isDue) await pacer.turn();
  }
  const measured: Fullness[] = [];
  for (const usage of largest(kept)) {
    const max = usage.max();
    measured.push({
      labels: { policy: rule.policy, rule: rule.name, group: usage.group },
      total: quantityToNumber(usage.total),
      max: max === undefined ? NaN : quantityToNumber(max),
    });
    if (pacer.isDue) await pacer.turn();
  }
  return fullest(measured, GROUPS_PER_RULE);
}

/** During a pause the rule may be deleted, or its watch go stale. That must not fail the whole scrape. */
function noneIfUnavailable(error: unknown): Fullness[] {
  if (error instanceof UnavailableError) return [];
  throw error;
}

/** It visits every group of every limit, and so lets requests in between. */
export async function fullestGroups(rules: readonly Rule[], inventory: Inventory): Promise<Fullness[]> {
  const pacer = new Pacer();
  let groups: Fullness[] = [];
  for (const rule of rules.filter((one) => capabilityOf(one, 'reserve')?.usage && runsIn(one, 'admission'))) {
    const found = await fullestOf(rule, inventory, pacer).catch(noneIfUnavailable);
    if (groups.push(...found) >= 2 * GROUPS_IN_ALL) groups = fullest(groups, GROUPS_IN_ALL);
    if (pacer.isDue) await pacer.turn();
  }
  return fullest(groups, GROUPS_IN_ALL);
}
