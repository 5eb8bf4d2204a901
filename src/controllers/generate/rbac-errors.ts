import { kindOf } from '../../k8s/kinds.js';
import type { KubeObject } from '../../k8s/kube-object.js';
import { hasStatus } from '../../kube/client/api-error.js';
import { textAt } from '../../util/json.js';

const RBAC = 'rbac.authorization.k8s.io';

/** The API server refuses an escalation with a list of every right at stake, and never names the verb that allows it. */
export function withRemedy(error: unknown, object: KubeObject): unknown {
  const { group, kind } = kindOf(object);
  if (group !== RBAC || !hasStatus(error, 403) || !error.message.includes('permissions not currently held'))
    return error;
  const [roleKind, role] = ['kind', 'name'].map((key) => textAt(object, 'roleRef', key));
  const plural = `${(roleKind ?? kind).toLowerCase()}s`;
  const [access, value] = role
    ? [
        `resourceNames: [${JSON.stringify(role)}], verbs: [bind]`,
        `rbac.bind.${roleKind === 'Role' ? 'roles' : 'clusterRoles'}`,
      ]
    : ['verbs: [escalate]', kind === 'Role' && 'rbac.escalate'];
  return new Error(
    `it grants rights that Tallygate's ServiceAccount lacks; add this rule to a ClusterRole that it has: ` +
      `{apiGroups: ["${RBAC}"], resources: [${plural}], ${access}}${value ? `, as the chart's ${value} does` : ''}`,
  );
}
