import { deepEqual, dig, isList, isObject, type Value } from '../util/json.js';
import type { MatchCondition } from './exempt-namespaces.js';

/** What a write to `status` or `finalize` may change of a built-in object beside its status. Of a custom one, nothing. */
export const METADATA_FIELDS = ['labels', 'annotations', 'finalizers', 'ownerReferences'] as const;
export type MetadataField = (typeof METADATA_FIELDS)[number];

/** What the API server copies from a Binding to its pod. */
export const BINDING_FIELDS: readonly MetadataField[] = ['labels', 'annotations'];

function fieldOf(object: Value, field: MetadataField): Value {
  const value = dig(object, 'metadata', field);
  return (isObject(value) || isList(value)) && Object.keys(value).length > 0 ? value : undefined;
}

/** A Binding has no old object, so it changes whatever it has. */
export const changesMetadata = (field: MetadataField, object: Value, oldObject: Value): boolean =>
  !deepEqual(fieldOf(object, field), fieldOf(oldObject, field));

/** The same in CEL. The API server leaves an empty field out. */
export const whenChanged = (field: MetadataField): MatchCondition => ({
  name: `changes-${field}`,
  expression:
    `oldObject == null ? has(object.metadata.${field}) : ` +
    `object.metadata.?${field} != oldObject.metadata.?${field}`,
});
