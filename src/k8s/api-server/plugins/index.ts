import { deepEqual, listAt, withValueAt, type Json } from '../../../util/json.js';
import { groupKind, kindOf } from '../../kinds.js';
import type { KubeObject } from '../../kube-object.js';
import { defaultIngressClass, defaultStorageClass, priority, runtimeClass } from './classes.js';
import { limitRanger } from './limit-ranger.js';
import type { Listers, Plugin } from './plugin.js';
import { serviceAccount } from './service-account.js';
import { defaultTolerationSeconds, NOT_READY } from './tolerations.js';

export const adding =
  (keys: readonly string[], item: Json) =>
  (object: KubeObject): KubeObject => {
    const items = listAt(object, ...keys);
    return items.some((one) => deepEqual(one, item))
      ? object
      : (withValueAt(object, keys, [...items, item]) as KubeObject);
  };

const inUseProtection = (name: string): Plugin =>
  adding(['metadata', 'finalizers'], `kubernetes.io/${name}-protection`);

/** Those that are on by default, in the API server's order. */
const PLUGINS = new Map<string, readonly Plugin[]>([
  ['Pod', [limitRanger, serviceAccount, priority, defaultTolerationSeconds, runtimeClass]],
  ['PersistentVolumeClaim', [defaultStorageClass, inUseProtection('pvc')]],
  ['PersistentVolume', [inUseProtection('pv')]],
  ['VolumeAttributesClass.storage.k8s.io', [inUseProtection('vac')]],
  ['Ingress.networking.k8s.io', [defaultIngressClass]],
  ['Node', [adding(['spec', 'taints'], { key: NOT_READY, effect: 'NoSchedule' })]],
]);

/** A decoded object that is being created, as the built-in plugins hand it to the first webhook. */
export const afterPlugins = (decoded: KubeObject, listers: Listers): KubeObject =>
  (PLUGINS.get(groupKind(kindOf(decoded))) ?? []).reduce(
    (object, plugin) => plugin(object, listers),
    decoded,
  );
