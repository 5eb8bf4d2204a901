import { groupKind, kindOf } from '../../k8s/kinds.js';
import { uidOf, type KubeObject } from '../../k8s/kube-object.js';
import {
  dig,
  fingerprint,
  isObject,
  textAt,
  withValueAt,
  type Json,
  type JsonObject,
} from '../../util/json.js';
import { escapePointer } from '../../util/json-patch.js';

// An object's content is all but its identity, metadata and status: `spec`, `data`, `rules`, `subjects` and so on.

const NOT_CONTENT = ['apiVersion', 'kind', 'metadata', 'status'];

type Keys = readonly string[];

/** What Kubernetes' own controllers and kubectl fill in later. Removing it would fail, or start a fight. */
function filledIn(object: KubeObject): Keys[] {
  switch (groupKind(kindOf(object))) {
    case 'PersistentVolumeClaim':
      return [
        ['spec', 'volumeName'],
        ['spec', 'storageClassName'],
      ];
    case 'PersistentVolume':
      return [['spec', 'claimRef']];
    case 'Pod':
      return [['spec', 'nodeName']];
    case 'ServiceAccount':
      return [['secrets']];
    case 'Secret':
      return textAt(object, 'type') === 'kubernetes.io/service-account-token' ? [['data']] : [];
    case 'ClusterRole.rbac.authorization.k8s.io':
      return dig(object, 'aggregationRule') ? [['rules']] : [];
    default:
      return [
        ['spec', 'replicas'],
        ['spec', 'template', 'metadata', 'annotations', 'kubectl.kubernetes.io/restartedAt'],
      ];
  }
}

const leftToOthers = (wanted: KubeObject): Keys[] =>
  filledIn(wanted).filter((keys) => dig(wanted, ...keys) === undefined);

const contentOf = (object: KubeObject): JsonObject =>
  Object.fromEntries(Object.entries(object).filter(([key]) => !NOT_CONTENT.includes(key)));

/** The same for as long as nobody edits the stored object. With its uid, so that equal Secrets don't show as equal. */
export function contentHash(stored: KubeObject, wanted: KubeObject): string {
  const content = leftToOthers(wanted).reduce<Json>(
    (all, keys) => withValueAt(all, keys, null),
    contentOf(stored),
  );
  return fingerprint([uidOf(stored), content], 32);
}

/**
 * A JSON patch that leaves the wanted content and no other, for the API server to fill in its defaults again. An apply
 * would leave whatever fields others have added.
 */
export function replaceContent(stored: KubeObject, wanted: KubeObject): JsonObject[] {
  const content = leftToOthers(wanted).reduce<Json>((all, keys) => {
    const value = dig(stored, ...keys);
    return value === undefined ? all : withValueAt(all, keys, value);
  }, contentOf(wanted));
  const path = (key: string): string => `/${escapePointer(key)}`;
  return [
    ...Object.keys(contentOf(stored)).map((key) => ({ op: 'remove', path: path(key) })),
    ...Object.entries(isObject(content) ? content : {}).map(([key, value]) => ({
      op: 'add',
      path: path(key),
      value,
    })),
  ];
}
