import type { FieldPath } from '../../util/errors.js';
import { dig, listAt, objectAt, own, type Value } from '../../util/json.js';
import { groupKind, type KindRef } from '../kinds.js';
import type { KubeObject } from '../kube-object.js';

/** Given the stored object and a new version of it. */
type Places = (old: KubeObject, object: KubeObject, subresource: string) => FieldPath[];

const fixed =
  (...paths: string[]): Places =>
  () =>
    paths.map((path) => path.split('.'));

const keysBut = (mutable: readonly string[], ...values: Value[]): string[] =>
  [...new Set(values.flatMap((value) => Object.keys(objectAt(value))))].filter(
    (key) => !mutable.includes(key),
  );

const allBut = (at: readonly string[], mutable: readonly string[], ...objects: KubeObject[]): FieldPath[] =>
  keysBut(mutable, ...objects.map((object) => dig(object, ...at))).map((key) => [...at, key]);

const SCHEDULING = ['affinity', 'nodeSelector'];
const CONTAINERS = ['containers', 'initContainers'];

const ofPod: Places = (old, object, subresource) => {
  const isGated = listAt(old, 'spec', 'schedulingGates').length > 0;
  const isResize = subresource === 'resize';
  const ofContainers = CONTAINERS.flatMap((list): FieldPath[] => {
    const [before, after] = [listAt(old, 'spec', list), listAt(object, 'spec', list)];
    if (before.length !== after.length) return [['spec', list]];
    const mutable = isResize ? ['resources', 'resizePolicy'] : ['image'];
    return before.flatMap((container, at) =>
      keysBut(mutable, container, after[at]).map((key) => ['spec', list, at, key]),
    );
  });
  const mutable = [
    'ephemeralContainers',
    'tolerations',
    'activeDeadlineSeconds',
    'schedulingGates',
    ...CONTAINERS,
  ];
  return [
    ...allBut(
      ['spec'],
      [...mutable, ...(isGated ? SCHEDULING : []), ...(isResize ? ['resources'] : [])],
      old,
      object,
    ),
    ...ofContainers,
    ...listAt(old, 'spec', 'ephemeralContainers').map((_, at) => ['spec', 'ephemeralContainers', at]),
  ];
};

const ofJob: Places = (old, object) => {
  const isWaiting = dig(old, 'spec', 'suspend') === true && dig(old, 'status', 'startTime') === undefined;
  return [
    ...['selector', 'completionMode', 'podFailurePolicy', 'backoffLimitPerIndex', 'managedBy'].map((key) => [
      'spec',
      key,
    ]),
    ...(isWaiting
      ? allBut(['spec', 'template', 'spec'], [...SCHEDULING, 'tolerations', 'schedulingGates'], old, object)
      : [['spec', 'template']]),
  ];
};

const ifImmutable = (old: KubeObject): FieldPath[] =>
  own(old, 'immutable') === true ? [['immutable'], ['data'], ['binaryData']] : [];

const ofClaim: Places = (old, object) => {
  const unset = ['storageClassName', 'volumeName'].filter((key) => dig(old, 'spec', key) === undefined);
  return allBut(['spec'], ['resources', 'volumeAttributesClassName', ...unset], old, object);
};

const BY_KIND: Readonly<Record<string, Places>> = {
  Pod: ofPod,
  ConfigMap: ifImmutable,
  Secret: (old) => [['type'], ...ifImmutable(old)],
  PersistentVolumeClaim: ofClaim,
  Service: (old) => (dig(old, 'spec', 'clusterIP') === undefined ? [] : [['spec', 'clusterIP']]),
  'Job.batch': ofJob,
  'Deployment.apps': fixed('spec.selector'),
  'ReplicaSet.apps': fixed('spec.selector'),
  'DaemonSet.apps': fixed('spec.selector'),
  'StatefulSet.apps': fixed(
    'spec.selector',
    'spec.serviceName',
    'spec.podManagementPolicy',
    'spec.volumeClaimTemplates',
  ),
  'RoleBinding.rbac.authorization.k8s.io': fixed('roleRef'),
  'ClusterRoleBinding.rbac.authorization.k8s.io': fixed('roleRef'),
  'StorageClass.storage.k8s.io': fixed('provisioner', 'parameters', 'reclaimPolicy', 'volumeBindingMode'),
};

/** The places in which the API server refuses an UPDATE from `old` to `object` that changes anything. */
export const immutablePlaces = (kind: KindRef, ...update: Parameters<Places>): FieldPath[] =>
  BY_KIND[groupKind(kind)]?.(...update) ?? [];
