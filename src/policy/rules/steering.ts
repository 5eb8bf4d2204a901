import { looselyEqual } from '../../expression/equality.js';
import type { Scope } from '../../expression/scope.js';
import { NODE, POD } from '../../k8s/kinds.js';
import { nodeNameOf, type KubeObject } from '../../k8s/kube-object.js';
import { fingerprint, listAt, withValueAt, type Json } from '../../util/json.js';
import type { MutateCapability, SteeringController } from '../capabilities.js';
import { STEERING_LABEL_PREFIX } from '../marks.js';
import { requestTo } from '../requests/requests.js';

// What `placement` and `limit` share: labels on nodes, and an affinity against them on pods.

const NODE_TERMS = [
  'spec',
  'affinity',
  'nodeAffinity',
  'requiredDuringSchedulingIgnoredDuringExecution',
  'nodeSelectorTerms',
];

/** A label's name has at most 63 characters, of which `spare` are left; the hash keeps shortened ones apart. */
export const steeringLabel = (ruleId: string, spare = 0): string =>
  `${STEERING_LABEL_PREFIX}${ruleId.replace(/[^\w.-]/g, '.').slice(0, 54 - spare)}-${fingerprint(ruleId, 8)}`;

export const LABELS_NODES: Pick<SteeringController, 'type' | 'controller' | 'summary' | 'permissions'> = {
  type: 'controller',
  controller: 'steering',
  summary: 'labels nodes',
  permissions: [{ kind: NODE, namespace: '', verbs: ['patch'] }],
};

/** A node needs to fit only one term, so each gets the requirement. An empty term fits no node, and must stay so. */
function narrowed(term: Json, requirement: Json): Json {
  const expressions = listAt(term, 'matchExpressions');
  const isEmpty = expressions.length + listAt(term, 'matchFields').length === 0;
  return isEmpty || expressions.some((other) => looselyEqual(other, requirement))
    ? term
    : withValueAt(term, ['matchExpressions'], [...expressions, requirement]);
}

/**
 * Required, since a preference is only one score among several, and the scheduler answers a denied Binding by choosing
 * the same node again. It asks for a label to be absent, so a node that was never labelled is open to the pod.
 */
export const affinityAgainst = (labelOf: (scope: Scope) => string | undefined): MutateCapability => ({
  type: 'mutate',
  targets: () => [requestTo(POD, '', 'CREATE')],
  fieldsWritten: () => [['spec', 'affinity']],
  apply(scope) {
    const { object: pod } = scope.subject;
    const key = nodeNameOf(pod) ? undefined : labelOf(scope);
    if (key === undefined) {
      scope.notes?.push(
        `it is not steered, since ${nodeNameOf(pod) ? 'it has a node' : 'it is in no group'}`,
      );
      return pod;
    }
    const requirement = { key, operator: 'DoesNotExist' };
    const terms = listAt(pod, ...NODE_TERMS);
    const steered =
      terms.length > 0
        ? terms.map((term) => narrowed(term, requirement))
        : [{ matchExpressions: [requirement] }];
    return withValueAt(pod, NODE_TERMS, steered) as KubeObject;
  },
});
