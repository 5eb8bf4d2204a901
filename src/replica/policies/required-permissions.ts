import type { WatchRequirement } from '../../inventory/cluster-view.js';
import { NODE, type KindRef } from '../../k8s/kinds.js';
import { runsIn, type Policy } from '../../policy/policy.js';
import type { RequiredPermission } from './permissions.js';

const everywhere = (kind: KindRef, ...verbs: string[]): RequiredPermission => ({
  kind,
  namespace: '',
  verbs,
});

export const livePermission = (requirement: WatchRequirement): RequiredPermission => ({
  ...requirement.source,
  verbs: 'create' in requirement ? ['list'] : ['get'],
});

/** What steering and generation must be allowed. Without it a policy still judges requests. */
export function controlPermissions({ rules }: Policy): RequiredPermission[] {
  return rules
    .filter((rule) => runsIn(rule, 'control'))
    .flatMap(({ behaviour: { generation }, kinds }) => {
      if (!generation) return [everywhere(NODE, 'patch')];
      const triggers = kinds === '*' ? [] : kinds.map((kind) => everywhere(kind, 'list', 'watch'));
      return [...triggers, everywhere(generation.kind, 'list', 'watch', 'create', 'patch', 'delete')];
    });
}

/** The kinds that a policy names, which the cluster may not serve yet. */
export const namedKinds = ({ rules }: Policy): KindRef[] =>
  rules.flatMap(({ kinds }) => (kinds === '*' ? [] : kinds));
