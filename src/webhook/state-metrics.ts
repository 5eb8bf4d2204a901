import { Gauge, type Registry } from 'prom-client';
import { InventoryView } from '../engine/inventory-view.js';
import { hasDuty } from '../engine/policy.js';
import { quantityToNumber } from '../model/quantity.js';
import type { GroupUsage } from '../rules/rule-type.js';
import type { Backend } from './backend.js';

type Sample = [labels: Record<string, string>, value: number];

// Groups are named by users' labels, so their series are capped.
const GROUPS_PER_RULE = 20;
const GROUPS_IN_ALL = 1000;
/** Finding a group's maximum runs a template, so only the largest groups are ranked by how full they are. */
const GROUPS_RANKED = 500;

interface Fullness {
  readonly labels: Sample[0];
  readonly total: number;
  readonly max: number;
}

const ratio = ({ total, max }: Fullness): number => (total === 0 ? 0 : total / max || 0);
const fullest = (groups: Fullness[], count: number): Fullness[] =>
  groups.sort((left, right) => ratio(right) - ratio(left)).slice(0, count);

function fullestGroups(backend: Backend): Fullness[] {
  const inventory = backend.inventory();
  const limits = backend
    .policies()
    .rules.filter(
      (rule) =>
        hasDuty(rule, 'admission') &&
        rule.demands.every((demand) => demand.live ?? !inventory.obstacle(demand)),
    );
  const groups = limits.flatMap(({ policy, name: rule, behaviour }) => {
    const usage = [...(behaviour.tally?.usage?.(new InventoryView(inventory)) ?? [])];
    const measured = (group: GroupUsage): Fullness => {
      const max = group.max();
      return {
        labels: { policy, rule, group: group.group },
        total: quantityToNumber(group.total),
        max: max === undefined ? NaN : quantityToNumber(max),
      };
    };
    const largest = usage.sort((left, right) => Number(right.total - left.total)).slice(0, GROUPS_RANKED);
    return fullest(largest.map(measured), GROUPS_PER_RULE);
  });
  return fullest(groups, GROUPS_IN_ALL);
}

function objectsByKind(backend: Backend): Sample[] {
  const counts = new Map<string, number>();
  for (const { name, objects } of backend.inventory().sources()) {
    const [kind = name] = name.split(' ');
    counts.set(kind, (counts.get(kind) ?? 0) + objects);
  }
  return [...counts].map(([kind, count]) => [{ kind }, count]);
}

/** Gauges that are read from the backend when they are scraped, so that no series outlives what it describes. */
export function registerStateMetrics(registry: Registry, backend: Backend): void {
  const gauge = (
    name: string,
    help: string,
    labelNames: readonly string[],
    samples: () => Sample[],
  ): void => {
    registry.registerMetric(
      new Gauge({
        name: `tallygate_${name}`,
        help,
        labelNames,
        registers: [],
        collect() {
          this.reset();
          for (const [labels, value] of samples()) this.set(labels, value);
        },
      }),
    );
  };
  // The two are collected in turn, and must show the same groups.
  let groups: Fullness[] = [];
  const groupLabels = ['policy', 'rule', 'group'];
  gauge('limit_usage', "The totals of each limit's fullest groups.", groupLabels, () =>
    (groups = fullestGroups(backend)).map(({ labels, total }) => [labels, total]),
  );
  gauge('limit_max', 'The maximums of those groups.', groupLabels, () =>
    groups.filter(({ max }) => !Number.isNaN(max)).map(({ labels, max }) => [labels, max]),
  );
  gauge('index_objects', 'Objects in the inventory.', ['kind'], () => objectsByKind(backend));
  gauge(
    'watch_staleness_seconds',
    'Time since a watch was last known to be sound; 0 while it is.',
    ['kind'],
    () => [...backend.staleness()].map(([kind, seconds]) => [{ kind }, seconds]),
  );
  gauge('policy_enforced', "1 if a policy's newest generation is in force on this replica.", ['policy'], () =>
    backend.policyStates().map(({ name, enforced }) => [{ policy: name }, Number(enforced)]),
  );
  gauge('holds', 'Admitted writes that the watches do not show yet.', [], () => [[{}, backend.holds()]]);
  gauge('leader', '1 on the replica that writes status and the webhook configurations.', [], () => [
    [{}, Number(backend.isLeader())],
  ]);
  gauge('certificate_expiry_timestamp_seconds', 'When the serving certificate expires.', [], () => [
    [{}, (backend.certificateExpiry() ?? NaN) / 1000],
  ]);
}
