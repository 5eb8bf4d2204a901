import { API_GROUP } from './api-group.js';
import type { MatchCondition } from './exempt-namespaces.js';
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
