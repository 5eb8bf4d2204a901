import { own, textAt } from '../../../util/json.js';
import { editAt, fill, filling, type ObjectEdit } from '../edit.js';

const RBAC = 'rbac.authorization.k8s.io';

const scaling = (type: string, value: number) => ({ type, value, periodSeconds: 15 });
const CPU_TARGET = { name: 'cpu', target: { type: 'Utilization', averageUtilization: 80 } };

const WEBHOOK = {
  failurePolicy: 'Fail',
  matchPolicy: 'Equivalent',
  namespaceSelector: {},
  objectSelector: {},
  timeoutSeconds: 10,
};

const crdNames: ObjectEdit = (names) => {
  const kind = textAt(names, 'kind');
  return fill(names, { singular: kind?.toLowerCase(), listKind: kind && `${kind}List` });
};

export const GROUP_DEFAULTS: Record<string, ObjectEdit> = {
  'networking.v1.NetworkPolicyPort': filling({ protocol: 'TCP' }),
  'networking.v1.NetworkPolicySpec': (spec) =>
    fill(spec, { policyTypes: own(spec, 'egress') ? ['Ingress', 'Egress'] : ['Ingress'] }),
  'networking.v1.IngressClassParametersReference': filling({ scope: 'Cluster' }),
  'discovery.v1.EndpointPort': filling({ name: '', protocol: 'TCP' }),
  'rbac.v1.RoleRef': filling({ apiGroup: RBAC }),
  'rbac.v1.Subject': (subject) =>
    ['User', 'Group'].includes(textAt(subject, 'kind') ?? '') ? fill(subject, { apiGroup: RBAC }) : subject,
  'autoscaling.v1.HorizontalPodAutoscalerSpec': filling({ minReplicas: 1 }),
  'autoscaling.v2.HorizontalPodAutoscalerSpec': filling({
    minReplicas: 1,
    metrics: [{ type: 'Resource', resource: CPU_TARGET }],
  }),
  'autoscaling.v2.HorizontalPodAutoscalerBehavior': filling({
    scaleUp: {
      stabilizationWindowSeconds: 0,
      selectPolicy: 'Max',
      policies: [scaling('Pods', 4), scaling('Percent', 100)],
    },
    scaleDown: { selectPolicy: 'Max', policies: [scaling('Percent', 100)] },
  }),
  'scheduling.v1.PriorityClass': filling({ preemptionPolicy: 'PreemptLowerPriority' }),
  'storage.v1.StorageClass': filling({ reclaimPolicy: 'Delete', volumeBindingMode: 'Immediate' }),
  'storage.v1.CSIDriverSpec': filling({
    attachRequired: true,
    podInfoOnMount: false,
    storageCapacity: false,
    requiresRepublish: false,
    seLinuxMount: false,
    fsGroupPolicy: 'ReadWriteOnceWithFSType',
    volumeLifecycleModes: ['Persistent'],
  }),
  'admissionregistration.v1.ValidatingWebhook': filling(WEBHOOK),
  'admissionregistration.v1.MutatingWebhook': filling({ ...WEBHOOK, reinvocationPolicy: 'Never' }),
  'admissionregistration.v1.RuleWithOperations': filling({ scope: '*' }),
  'admissionregistration.v1.ServiceReference': filling({ port: 443 }),
  'apiextensions.v1.CustomResourceDefinitionSpec': (spec) =>
    fill(editAt(spec, 'names', crdNames), { conversion: { strategy: 'None' } }),
};
