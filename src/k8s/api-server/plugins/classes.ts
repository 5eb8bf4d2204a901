import { dig, listAt, objectAt, own, textAt } from '../../../util/json.js';
import type { KindRef } from '../../kinds.js';
import { nameOf, type KubeObject } from '../../kube-object.js';
import { editAt, fill } from '../edit.js';
import { INGRESS_CLASS, PRIORITY_CLASS, RUNTIME_CLASS, STORAGE_CLASS, type Plugin } from './plugin.js';
import { withoutRedundant } from './tolerations.js';

/** Every cluster has these, so an inventory need not. */
const SYSTEM_PRIORITIES = new Map([
  ['system-cluster-critical', 2_000_000_000],
  ['system-node-critical', 2_000_001_000],
]);

export const isGlobalDefault = (priorityClass: KubeObject): boolean =>
  own(priorityClass, 'globalDefault') === true;

export const priority: Plugin = (pod, listers) => {
  const name = textAt(pod, 'spec', 'priorityClassName');
  const valueOf = (one: KubeObject): number => Number(own(one, 'value'));
  const found = name
    ? listers.get(PRIORITY_CLASS, '', name)
    : listers
        .list(PRIORITY_CLASS, '')
        .filter(isGlobalDefault)
        .sort((left, right) => valueOf(left) - valueOf(right))[0];
  return fill(pod, {
    spec: {
      priorityClassName: found && nameOf(found),
      priority: own(found, 'value') ?? (name ? SYSTEM_PRIORITIES.get(name) : 0),
      preemptionPolicy: own(found, 'preemptionPolicy') ?? 'PreemptLowerPriority',
    },
  });
};

export const runtimeClass: Plugin = (pod, listers) => {
  const name = textAt(pod, 'spec', 'runtimeClassName');
  const found = name ? listers.get(RUNTIME_CLASS, '', name) : undefined;
  if (!found) return pod;
  return editAt(pod, 'spec', (given) => {
    const nodeSelector = dig(found, 'scheduling', 'nodeSelector');
    const spec = fill(given, { overhead: dig(found, 'overhead', 'podFixed'), nodeSelector });
    if (own(found, 'scheduling') === undefined) return spec;
    const all = [...listAt(spec, 'tolerations'), ...listAt(found, 'scheduling', 'tolerations')];
    return { ...spec, tolerations: withoutRedundant(all) };
  });
};

/** `namedBy` is the annotation that came before the field. Of several default classes, the newest counts. */
const defaultClass =
  (kind: KindRef, field: string, namedBy: string, marks: readonly string[]): Plugin =>
  (object, listers) => {
    if (dig(object, 'metadata', 'annotations', namedBy) !== undefined) return object;
    const createdAt = (one: KubeObject): string => textAt(one, 'metadata', 'creationTimestamp') ?? '';
    const [newest] = listers
      .list(kind, '')
      .filter((one) => marks.some((mark) => own(objectAt(one, 'metadata', 'annotations'), mark) === 'true'))
      .sort((left, right) => createdAt(right).localeCompare(createdAt(left), 'en'));
    return newest ? fill(object, { spec: { [field]: nameOf(newest) } }) : object;
  };

export const defaultStorageClass = defaultClass(
  STORAGE_CLASS,
  'storageClassName',
  'volume.beta.kubernetes.io/storage-class',
  ['storageclass.kubernetes.io/is-default-class', 'storageclass.beta.kubernetes.io/is-default-class'],
);

export const defaultIngressClass = defaultClass(
  INGRESS_CLASS,
  'ingressClassName',
  'kubernetes.io/ingress.class',
  ['ingressclass.kubernetes.io/is-default-class'],
);
