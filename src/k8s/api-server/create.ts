import { dig, own, textAt, withValueAt, type JsonObject } from '../../util/json.js';
import { shapeOf } from '../builtins.js';
import { groupKind, kindOf, type KindCatalog } from '../kinds.js';
import { nameOf, type KubeObject } from '../kube-object.js';
import { WORKLOADS } from '../workloads.js';
import { preparedPod } from './create-pod.js';
import { zeroOf } from './decode.js';
import { TEMPLATE_GENERATION } from './defaults/workloads.js';
import { editAt, fill, omit, type ObjectEdit } from './edit.js';
import { adding } from './plugins/index.js';

/** Stands in for a uid where the API server copies one into labels. */
const SOME_UID = '00000000-0000-0000-0000-000000000000';
const CONTROLLER_UID = 'batch.kubernetes.io/controller-uid';

export const labelsOfJob = (name: string): JsonObject => ({
  'batch.kubernetes.io/job-name': name,
  'job-name': name,
  [CONTROLLER_UID]: SOME_UID,
  'controller-uid': SOME_UID,
});

const job: ObjectEdit = (given) => {
  if (dig(given, 'spec', 'manualSelector') === true) return given;
  const selector = { matchLabels: { [CONTROLLER_UID]: SOME_UID } };
  const metadata = { labels: labelsOfJob(nameOf(given)) };
  // A Job without labels was given its template's map itself, and not a copy, so it gets these too.
  const isShared = dig(given, 'metadata', 'labels') === dig(given, 'spec', 'template', 'metadata', 'labels');
  const hasLabels = dig(given, 'metadata', 'labels') !== undefined;
  return fill(given, {
    spec: { selector, template: { metadata } },
    ...(isShared && hasLabels && { metadata }),
  });
};

const service: ObjectEdit = (given) =>
  editAt(given, 'spec', (spec) => {
    if (own(spec, 'type') === 'ExternalName') return spec;
    const address = textAt(spec, 'clusterIP');
    const takesAnyFamily = address === 'None' && own(spec, 'selector') === undefined;
    return fill(spec, {
      clusterIPs: address && [address],
      ipFamilyPolicy: takesAnyFamily ? 'RequireDualStack' : 'SingleStack',
    });
  });

const claim: ObjectEdit = (given) =>
  editAt(given, 'spec', (spec) => {
    const isLocal = dig(spec, 'dataSourceRef', 'namespace') === undefined;
    return fill(spec, {
      dataSource: isLocal ? own(spec, 'dataSourceRef') : undefined,
      dataSourceRef: own(spec, 'dataSource'),
    });
  });

const BY_KIND = new Map<string, ObjectEdit>([
  ['Pod', preparedPod],
  ['Job.batch', job],
  ['Service', service],
  ['PersistentVolumeClaim', claim],
  ['PersistentVolume', (volume) => ({ ...volume, status: { phase: 'Pending' } })],
  [
    'Namespace',
    (namespace) =>
      adding(['spec', 'finalizers'], 'kubernetes')({ ...namespace, status: { phase: 'Active' } }),
  ],
  [
    'DaemonSet.apps',
    (set) => withValueAt(set, ['metadata', 'annotations', TEMPLATE_GENERATION], '1') as KubeObject,
  ],
]);

/** Beside custom resources, the kinds whose `generation` starts at 1. */
const WITH_GENERATION = new Set([
  ...WORKLOADS.map(groupKind),
  ...['Pod', 'PodTemplate', 'PodDisruptionBudget.policy', 'PriorityClass.scheduling.k8s.io'],
  ...['Ingress', 'IngressClass', 'NetworkPolicy'].map((kind) => `${kind}.networking.k8s.io`),
  ...['EndpointSlice.discovery.k8s.io', 'CustomResourceDefinition.apiextensions.k8s.io'],
]);

/** A kubelet registers its Node with a status. Any other is written through the subresource alone. */
function withoutStatus(object: KubeObject, catalog: KindCatalog): KubeObject {
  const kind = kindOf(object);
  if (groupKind(kind) === 'Node' || !catalog.find(kind)?.subresources.includes('status')) return object;
  const shape = shapeOf(kind);
  return shape?.type === 'object'
    ? { ...object, status: zeroOf(shape.fields.get('status')) }
    : omit(object, 'status');
}

/** What the API server does to a new object between the mutating webhooks and the validating ones. */
export function preparedForCreate(given: KubeObject, catalog: KindCatalog): KubeObject {
  const kind = kindOf(given);
  const object = withoutStatus(given, catalog);
  const prepared = BY_KIND.get(groupKind(kind))?.(object) ?? object;
  const hasGeneration = WITH_GENERATION.has(groupKind(kind)) || (catalog.find(kind) && !shapeOf(kind));
  return hasGeneration ? (withValueAt(prepared, ['metadata', 'generation'], 1) as KubeObject) : prepared;
}
