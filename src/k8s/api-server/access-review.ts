import { deepEqual, listAt, objectAt, own, textAt, type JsonObject, type Value } from '../../util/json.js';
import type { KubeObject } from '../kube-object.js';

export const ACCESS_REVIEW = { group: 'authorization.k8s.io', version: 'v1', kind: 'SubjectAccessReview' };

const ATTRIBUTES = ['resourceAttributes', 'nonResourceAttributes'];

/** An empty attribute is the same as none, and no authorizer goes by the version. */
const significant = (attributes: JsonObject): JsonObject =>
  Object.fromEntries(Object.entries(attributes).filter(([key, value]) => value && key !== 'version'));

/** What the `spec` of a review asks, without most of what is known of the user, for messages. */
export function accessQuestion(spec: JsonObject): string {
  const asked = ATTRIBUTES.filter((field) => own(spec, field)).map((field): [string, Value] => [
    field,
    significant(objectAt(spec, field)),
  ]);
  return JSON.stringify({ user: textAt(spec, 'user'), ...Object.fromEntries(asked) });
}

/** Whether a review that someone has written out, status and all, is about `spec`. It may leave the user open. */
export function answersAccess(review: KubeObject, spec: JsonObject): boolean {
  const stated = objectAt(review, 'spec');
  return (
    typeof own(own(review, 'status'), 'allowed') === 'boolean' &&
    ['user', 'uid', 'extra'].every((field) => !own(stated, field) || deepEqual(stated[field], spec[field])) &&
    listAt(stated, 'groups').every((group) => listAt(spec, 'groups').includes(group)) &&
    ATTRIBUTES.every((field) =>
      deepEqual(significant(objectAt(stated, field)), significant(objectAt(spec, field))),
    )
  );
}
