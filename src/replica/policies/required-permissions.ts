import type { WatchRequirement } from '../../inventory/cluster-view.js';
import type { KindRef } from '../../k8s/kinds.js';
import type { RequiredPermission } from '../../policy/capabilities.js';
import type { Policy } from '../../policy/policy.js';

export const livePermission = (requirement: WatchRequirement): RequiredPermission => ({
  ...requirement.source,
  verbs: 'create' in requirement ? ['list'] : ['get'],
});

/** What steering and generation must be allowed. Without it a policy still judges requests. */
export const controlPermissions = ({ rules }: Policy): RequiredPermission[] =>
  rules.flatMap(({ controllers }) => controllers.flatMap(({ permissions }) => permissions));

/** The kinds that a policy names, which the cluster may not serve yet. */
export const namedKinds = ({ rules }: Policy): KindRef[] =>
  rules.flatMap(({ kinds }) => (kinds === '*' ? [] : kinds));
