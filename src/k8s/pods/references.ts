import { isList, own, type Value } from '../../util/json.js';
import type { FieldPath } from '../../util/errors.js';
import { EACH, type ReadStep } from '../field-set.js';

/** A name, and where it is written. */
export interface Named {
  readonly name: string;
  readonly place?: FieldPath;
}

const VOLUME: ReadStep[] = ['volumes', EACH];
const PROJECTED: ReadStep[] = [...VOLUME, 'projected', 'sources', EACH];
const DRIVERS_WITH_SECRETS = ['cephfs', 'cinder', 'flexVolume', 'iscsi', 'rbd', 'scaleIO', 'storageos'];

const inEnvironment = (prefix: string): ReadStep[][] =>
  ['containers', 'initContainers', 'ephemeralContainers'].flatMap((list): ReadStep[][] => [
    [list, EACH, 'env', EACH, 'valueFrom', `${prefix}KeyRef`, 'name'],
    [list, EACH, 'envFrom', EACH, `${prefix}Ref`, 'name'],
  ]);

/** By `groupKind`, the fields of a pod's spec that name such an object. */
export const POD_REFERENCES: ReadonlyMap<string, readonly (readonly ReadStep[])[]> = new Map<
  string,
  ReadStep[][]
>([
  [
    'ConfigMap',
    [[...VOLUME, 'configMap', 'name'], [...PROJECTED, 'configMap', 'name'], ...inEnvironment('configMap')],
  ],
  [
    'Secret',
    [
      [...VOLUME, 'secret', 'secretName'],
      [...PROJECTED, 'secret', 'name'],
      [...VOLUME, 'azureFile', 'secretName'],
      [...VOLUME, 'csi', 'nodePublishSecretRef', 'name'],
      ...DRIVERS_WITH_SECRETS.map((driver) => [...VOLUME, driver, 'secretRef', 'name']),
      ['imagePullSecrets', EACH, 'name'],
      ...inEnvironment('secret'),
    ],
  ],
  ['PersistentVolumeClaim', [[...VOLUME, 'persistentVolumeClaim', 'claimName']]],
  ['ServiceAccount', [['serviceAccountName'], ['serviceAccount']]],
  ['PriorityClass.scheduling.k8s.io', [['priorityClassName']]],
  ['RuntimeClass.node.k8s.io', [['runtimeClassName']]],
]);

/** Every pod names these. A controller makes them a moment after their namespace, and again if they are deleted. */
export const KEPT_BY_KUBERNETES: ReadonlyMap<string, string> = new Map([
  ['ConfigMap', 'kube-root-ca.crt'],
  ['ServiceAccount', 'default'],
]);

/** Adds the names at `steps` to `found`, but for those with `optional: true` beside them. */
export function findNames(
  value: Value,
  steps: readonly ReadStep[],
  found: Named[],
  place: FieldPath = [],
): void {
  const step = steps[place.length];
  if (step === undefined) {
    if (typeof value === 'string' && value !== '') found.push({ name: value, place });
  } else if (step === EACH) {
    if (isList(value)) value.forEach((item, index) => findNames(item, steps, found, [...place, index]));
  } else if (
    own(value, step) !== undefined &&
    !(place.length === steps.length - 1 && own(value, 'optional') === true)
  ) {
    findNames(own(value, step), steps, found, [...place, step]);
  }
}
