import type { WatchRequirement } from '../../inventory/cluster-view.js';
import { isOnlyInFiles, type KindCatalog, type KindRef } from '../../k8s/kinds.js';
import { capabilityOf, type RequiredPermission } from '../../policy/capabilities.js';
import type { Policy } from '../../policy/policy.js';

export const livePermission = (requirement: WatchRequirement): RequiredPermission => ({
  ...requirement.source,
  verbs: 'create' in requirement ? ['list'] : ['get'],
});

/** What steering and generation must be allowed. Without it a policy still judges requests. */
export const controlPermissions = ({ rules }: Policy): RequiredPermission[] =>
  rules.flatMap(({ controllers }) => controllers.flatMap(({ permissions }) => permissions));

/** A kind for want of which one of the rules has nothing to judge, or nothing to count. */
export function awaitedKind({ rules }: Policy, catalog: KindCatalog): KindRef | undefined {
  const lists = rules.flatMap((rule) => [
    rule.kinds === '*' ? [] : rule.kinds,
    capabilityOf(rule, 'reserve')?.kinds ?? [],
  ]);
  const unserved = lists.filter((kinds) => !kinds.some((kind) => catalog.find(kind))).flat();
  const isAllInVain = rules.every(({ kinds }) => kinds !== '*' && kinds.every(isOnlyInFiles));
  return unserved.find((kind) => isAllInVain || !isOnlyInFiles(kind));
}
