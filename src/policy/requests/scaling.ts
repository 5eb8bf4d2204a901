import { controllerUsers, isComponent } from '../../k8s/cluster-start.js';
import type { KindRef } from '../../k8s/kinds.js';
import type { KubeObject } from '../../k8s/kube-object.js';
import { kindMadeBy } from '../../k8s/owners.js';
import type { AdmissionRequest } from '../../k8s/review.js';
import { workloadOf } from '../../k8s/workloads.js';
import { dig } from '../../util/json.js';
import type { Route, Rule } from '../policy.js';
import { isOnTemplates } from './requests.js';

// A workload that violated a rule before it came into force can be scaled, and only its controller hears that the new
// pods are denied. So whoever scales it is warned.

/** Whether someone who can read a warning sets the number of an object's replicas. */
export function isScaling({
  operation,
  subresource,
  object,
  oldObject,
  username,
}: AdmissionRequest): boolean {
  if (operation !== 'UPDATE') return false;
  const isScaled =
    subresource === 'scale' ||
    (subresource === '' && dig(object, 'spec', 'replicas') !== dig(oldObject, 'spec', 'replicas'));
  return isScaled && !isComponent(username);
}

/** Whether this is the route by which a rule judges a new template, and its violations are for a tenant to hear. */
export const warnsOnScale = ({
  rule: { action, match },
  route,
}: {
  readonly rule: Rule;
  readonly route: Route;
}): boolean =>
  isOnTemplates(route) &&
  route.operation === 'CREATE' &&
  action !== 'Audit' &&
  match.specs.findLast(({ followScale }) => followScale !== undefined)?.followScale !== false;

/** The CREATE of a stored workload by the controller that makes its pods: no exemption of whoever scales it helps those. */
export function asCreateOf(
  object: KubeObject,
  kind: Required<KindRef>,
  request: AdmissionRequest,
): AdmissionRequest {
  const workload = workloadOf(kind);
  const maker = workload && (workloadOf(kindMadeBy(workload)) ?? workload);
  const [username = ''] = controllerUsers(maker?.account ?? '');
  const groups = ['system:serviceaccounts', 'system:serviceaccounts:kube-system', 'system:authenticated'];
  const created = { operation: 'CREATE', kind: { ...kind }, object } as const;
  const raw = {
    ...request.raw,
    ...created,
    subResource: '',
    oldObject: null,
    userInfo: { username, groups },
  };
  return { ...request, ...created, subresource: '', oldObject: undefined, username, groups, raw };
}
