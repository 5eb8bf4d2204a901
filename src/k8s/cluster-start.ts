import { API_GROUP } from './api-group.js';
import { namespacePattern, type MatchCondition } from './exempt-namespaces.js';
import { groupKind, type KindRef } from './kinds.js';

// What a cold cluster writes before it can run any pod, Tallygate's included.

export const LEFT_OUT_GROUPS = [
  API_GROUP,
  'certificates.k8s.io',
  'authentication.k8s.io',
  'authorization.k8s.io',
];

const CALICO = {
  BlockAffinity: 'blockaffinities',
  ClusterInformation: 'clusterinformations',
  IPAMBlock: 'ipamblocks',
  IPAMHandle: 'ipamhandles',
};

/**
 * By group, the kinds and their resources that add-ons write to bring up a node or give a pod its address. All are
 * cluster-scoped. The groups' other kinds, such as network policies, are tenants' to write.
 */
export const ADD_ON_KINDS: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  'crd.projectcalico.org': { ...CALICO, IPAMConfig: 'ipamconfigs' },
  'projectcalico.org': { ...CALICO, IPAMConfiguration: 'ipamconfigurations' },
  'cilium.io': {
    CiliumEndpointSlice: 'ciliumendpointslices',
    CiliumIdentity: 'ciliumidentities',
    CiliumNode: 'ciliumnodes',
  },
  'kubeovn.io': { IP: 'ips' },
  'vpcresources.k8s.aws': { CNINode: 'cninodes' },
  'karpenter.sh': { NodeClaim: 'nodeclaims' },
};

const LEFT_OUT_KINDS = new Set([
  'Lease.coordination.k8s.io',
  'Event',
  'Event.events.k8s.io',
  'Node',
  'CSINode.storage.k8s.io',
  ...Object.entries(ADD_ON_KINDS).flatMap(([group, kinds]) =>
    Object.keys(kinds).map((kind) => groupKind({ group, kind })),
  ),
]);

export const isNeededToStart = (kind: KindRef): boolean =>
  LEFT_OUT_KINDS.has(groupKind(kind)) || LEFT_OUT_GROUPS.includes(kind.group);

/** In CEL. A request has no field that would be empty, and an error in a condition refuses the request. */
export const USERNAME = "request.userInfo.?username.orValue('')";

/**
 * The API server exits if a bootstrap role is refused. An identity provider may hand out its name, but whoever also
 * has its group is subject to no authorization at all.
 */
export const NOT_THE_API_SERVER: MatchCondition = {
  name: 'not-the-api-server',
  expression: `!(${USERNAME} == 'system:apiserver' && 'system:masters' in request.userInfo.?groups.orValue([]))`,
};

const componentPattern = (namespaces: readonly string[]): string => {
  const names = [
    'node:.+',
    'bootstrap:.+',
    'kube-(controller-manager|scheduler|proxy)',
    '(cloud|gcp)-controller-manager',
    `serviceaccount:${namespacePattern(namespaces)}:.+`,
  ];
  return `^system:(${names.join('|')})$`;
};

/** Where the controllers' ServiceAccounts are. */
const SYSTEM_NAMESPACE = 'kube-system';
const COMPONENT = new RegExp(componentPattern([SYSTEM_NAMESPACE]));

/** A kubelet, or the control plane. */
export const isComponent = (username: string): boolean => COMPONENT.test(username);

/** From a kubelet, the control plane, or a ServiceAccount of these namespaces; or else from anyone but those. */
export function fromComponents(are: boolean, namespaces: readonly string[]): MatchCondition {
  const test = `${USERNAME}.matches(${JSON.stringify(componentPattern(namespaces))})`;
  return are
    ? { name: 'from-a-system-component', expression: test }
    : { name: 'not-from-a-system-component', expression: `!${test}` };
}

/** Whatever namespaces are exempt, the controllers are left out. */
export const notFromComponents = (exemptNamespaces: readonly string[]): MatchCondition =>
  fromComponents(false, [...new Set([...exemptNamespaces, SYSTEM_NAMESPACE])]);

/** The controller manager has an account for each controller, or else uses its own for all. */
export const controllerUsers = (account: string): string[] => [
  `system:serviceaccount:${SYSTEM_NAMESPACE}:${account}`,
  'system:kube-controller-manager',
];
