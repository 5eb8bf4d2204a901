import { NAMESPACES, type WatchRequirement } from '../inventory/cluster-view.js';
import { capabilityOf, type GroupTotals } from '../policy/capabilities.js';
import { requirementsWithoutRequests, type Rule } from '../policy/policy.js';
import { exhaust } from '../util/iterables.js';
import { Auditor, type AuditSettings } from './auditor.js';
import type { Scan } from './results.js';

export interface GroupFullness extends Omit<GroupTotals, 'max'> {
  /** Absent if its template can't be evaluated. */
  readonly max?: bigint;
  /** `total` over `max`; Infinity for anything over a maximum of 0. */
  readonly fraction?: number;
}

export interface LimitUsage {
  readonly rule: Rule;
  /** Fullest first. */
  readonly groups: readonly GroupFullness[];
  /** Why it could not be measured. */
  readonly incomplete?: string;
}

function withFullness(usage: GroupTotals): GroupFullness {
  const max = usage.max();
  if (max === undefined) return { ...usage, max };
  return { ...usage, max, fraction: usage.total === 0n ? 0 : Number(usage.total) / Number(max) };
}

/** A group whose maximum is unknown needs attention, so it goes with the fullest. */
const fullness = (group?: GroupFullness): number =>
  group ? Math.min(group.fraction ?? 1, Number.MAX_VALUE) : -1;

/**
 * Where every group of every `limit` stands, whatever the rule's `runAt`; with a `namespace`, the groups that its
 * tenants are shown. The fullest limit comes first.
 */
export async function measureUsage(
  settings: AuditSettings,
  scan: (auditor: Auditor) => Scan,
): Promise<LimitUsage[]> {
  const { namespace } = settings;
  // The index of the groups that a namespace is in serves no audit, and so is marked as being for requests.
  const requirementsOf = (rule: Rule): WatchRequirement[] =>
    namespace === undefined
      ? requirementsWithoutRequests(rule)
      : [NAMESPACES, ...rule.requirements.filter(({ live }) => !live)];
  const limits = (settings.rules ?? settings.policies.rules).filter(
    (rule) => capabilityOf(rule, 'reserve')?.[namespace === undefined ? 'usage' : 'usageIn'] !== undefined,
  );
  const auditor = new Auditor({
    ...settings,
    rules: [],
    requirements: limits.flatMap(requirementsOf),
  });
  await exhaust(scan(auditor));

  const usageOf = (rule: Rule): LimitUsage => {
    const incomplete = auditor.whyNotReady(requirementsOf(rule));
    if (incomplete) return { rule, groups: [], incomplete };
    const { view } = auditor;
    const limit = capabilityOf(rule, 'reserve');
    const totals =
      namespace === undefined ? limit?.usage?.(view) : limit?.usageIn?.(view, view.namespace(namespace));
    const groups = Array.from(totals ?? [], withFullness);
    groups.sort((left, right) => fullness(right) - fullness(left) || (left.group < right.group ? -1 : 1));
    return { rule, groups };
  };
  return limits.map(usageOf).sort((left, right) => fullness(right.groups[0]) - fullness(left.groups[0]));
}
