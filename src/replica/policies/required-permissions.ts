import type { Demand } from '../../inventory/cluster-view.js';
import { NODE, type KindRef } from '../../k8s/kinds.js';
import { hasDuty, type Policy } from '../../policy/policy.js';
import type { Need } from './permissions.js';

const everywhere = (kind: KindRef, ...verbs: string[]): Need => ({ kind, namespace: '', verbs });

export const liveNeed = (demand: Demand): Need => ({
  ...demand.source,
  verbs: 'create' in demand ? ['list'] : ['get'],
});

/** What steering and generation must be allowed. Without it a policy still judges requests. */
export function controlNeeds({ rules }: Policy): Need[] {
  return rules
    .filter((rule) => hasDuty(rule, 'control'))
    .flatMap(({ behaviour: { generation }, kinds }) => {
      if (!generation) return [everywhere(NODE, 'patch')];
      const triggers = kinds === '*' ? [] : kinds.map((kind) => everywhere(kind, 'list', 'watch'));
      return [...triggers, everywhere(generation.kind, 'list', 'watch', 'create', 'patch', 'delete')];
    });
}

/** The kinds that a policy names, which the cluster may not serve yet. */
export const namedKinds = ({ rules }: Policy): KindRef[] =>
  rules.flatMap(({ kinds }) => (kinds === '*' ? [] : kinds));
