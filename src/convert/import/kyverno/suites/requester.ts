// Kyverno's CLI is told a requester's roles. Tallygate finds them in bindings, as in a cluster.
import type { KubeObject } from '../../../../k8s/kube-object.js';
import type { CliUser } from './schema.js';

const RBAC = 'rbac.authorization.k8s.io';

/** A binding needs a subject, so a requester who has only roles gets a name. */
export function requesterOf({ userInfo, roles = [], clusterRoles = [] }: CliUser): {
  userInfo: CliUser['userInfo'];
  bindings: KubeObject[];
} {
  if (roles.length + clusterRoles.length === 0) return { userInfo, bindings: [] };
  const username = userInfo?.username || 'requester';
  const binding = (kind: string, name: string, namespace?: string): KubeObject => ({
    apiVersion: `${RBAC}/v1`,
    kind: `${kind}Binding`,
    metadata: { name: `requester-${name}`, ...(namespace && { namespace }) },
    roleRef: { apiGroup: RBAC, kind, name },
    subjects: [{ apiGroup: RBAC, kind: 'User', name: username }],
  });
  const bindings = [
    ...roles.map((role) => binding('Role', role.slice(role.indexOf(':') + 1), role.split(':')[0])),
    ...clusterRoles.map((role) => binding('ClusterRole', role)),
  ];
  return { userInfo: { ...userInfo, username }, bindings };
}
