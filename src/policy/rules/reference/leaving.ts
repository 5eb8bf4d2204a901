import { mapTogether } from '../../../expression/suspension.js';
import type { ClusterView } from '../../../inventory/cluster-view.js';
import { EACH, fieldsAt, unionOfAll } from '../../../k8s/field-set.js';
import { kindOf } from '../../../k8s/kinds.js';
import {
  isTerminating,
  nameOf,
  namespaceOf,
  ownersOf,
  uidOf,
  type KubeObject,
} from '../../../k8s/kube-object.js';
import { UnavailableError } from '../../../util/errors.js';
import { listAt, textAt, type Value } from '../../../util/json.js';

// `helm uninstall` deletes a Deployment and then at once its Secret, which the pods still name until they are collected.

/** What is kept of a referrer for the functions here. */
export const LINEAGE_FIELDS = unionOfAll([
  ...['uid', 'deletionTimestamp'].map((field) => fieldsAt(['metadata', field])),
  ...['apiVersion', 'kind', 'name', 'uid'].map((field) =>
    fieldsAt(['metadata', 'ownerReferences', EACH, field]),
  ),
]);

/** A pod, its Job, its CronJob, and the custom resource that made that. */
const MAX_DEPTH = 3;
const MAX_OWNERS = 2;

const hasFollowedOwners = (object: KubeObject): boolean =>
  ownersOf(object).length > 0 && ownersOf(object).length <= MAX_OWNERS;

/** The same for objects that have the same owners. One that has none is a family by itself. */
export function familyOf(object: KubeObject): string {
  const owners = hasFollowedOwners(object) ? ownersOf(object) : [];
  const ids = owners.map((owner) => `${textAt(owner, 'uid') ?? ''} ${textAt(owner, 'name') ?? ''}`);
  return `${namespaceOf(object)} ${ids.join() || uidOf(object) || nameOf(object)}`;
}

/** Each answer that is true stays so, and can be relied on later. What can't be read is taken to be there. */
function isGone(view: ClusterView, ref: Value, namespace: string, depth: number): boolean {
  const { group, kind } = kindOf(ref);
  let live: KubeObject | undefined;
  try {
    [live] = view.fetch({ kind: { group, kind }, namespace, name: textAt(ref, 'name') ?? '' });
  } catch (error) {
    if (error instanceof UnavailableError) return false;
    throw error;
  }
  if (!live || uidOf(live) !== textAt(ref, 'uid')) return true;
  if (isTerminating(live)) return depth === 0 || !listAt(live, 'metadata', 'finalizers').includes('orphan');
  return depth > 0 && depth < MAX_DEPTH && areOwnersGone(view, live, depth + 1);
}

const areOwnersGone = (view: ClusterView, object: KubeObject, depth: number): boolean =>
  hasFollowedOwners(object) &&
  mapTogether(ownersOf(object), (owner) => isGone(view, owner, namespaceOf(object), depth)).every(Boolean);

/** Whether the API server says that the object's family is gone already, or that the garbage collector will take it. */
export function isLeaving(view: ClusterView, object: KubeObject): boolean {
  if (!view.canFetch || !uidOf(object)) return false;
  if (hasFollowedOwners(object)) return areOwnersGone(view, object, 1);
  const { apiVersion, kind } = object;
  return isGone(view, { apiVersion, kind, name: nameOf(object), uid: uidOf(object) }, namespaceOf(object), 0);
}
