import { tryJson } from '../../files/json-values.js';
import { LAST_APPLIED, type KubeObject } from '../../k8s/kube-object.js';
import {
  deepEqual,
  isList,
  isObject,
  listAt,
  objectAt,
  own,
  textAt,
  type Json,
  type Value,
} from '../../util/json.js';

/** The part of a value that a `fieldsV1` names. */
function managedPart(value: Json, fields: Value): Json {
  const entries = Object.entries(objectAt(fields)).filter(([key]) => key !== '.');
  // A map that a manager only created, with none of its keys, may hold what others have put in it.
  if (entries.length === 0) return isObject(value) ? {} : value;
  if (isList(value)) {
    const keyed = entries.map(([key, inner]) => ({ type: key[0], key: tryJson(key.slice(2)), inner }));
    return value.flatMap((item) => {
      const found = keyed.find(({ type, key }) =>
        type === 'v'
          ? deepEqual(key, item)
          : Object.entries(objectAt(key)).every(([name, part]) => deepEqual(own(item, name), part)),
      );
      if (!found) return [];
      return [
        isObject(item) ? { ...objectAt(managedPart(item, found.inner)), ...objectAt(found.key) } : item,
      ];
    });
  }
  return Object.fromEntries(
    entries.flatMap(([key, inner]) => {
      const child = own(value, key.slice(2));
      return child === undefined ? [] : [[key.slice(2), managedPart(child, inner)]];
    }),
  );
}

/** Of the managers that remove a field once its manifest leaves it out, the one that has most of the object. */
function applierFields(stored: KubeObject): Value {
  const sizeOf = (fields: Value): number => JSON.stringify(fields ?? null).length;
  const [most] = listAt(stored, 'metadata', 'managedFields')
    .filter((entry) => own(entry, 'operation') === 'Apply' || own(entry, 'manager') === 'helm')
    .filter((entry) => own(entry, 'subresource') === undefined)
    .map((entry) => own(entry, 'fieldsV1'))
    .sort((left, right) => sizeOf(right) - sizeOf(left));
  return most;
}

/** What an object's manifest said the last time: by kubectl's record, or else by `managedFields`. */
export function lastApplied(stored: KubeObject): Value {
  const recorded = tryJson(textAt(stored, 'metadata', 'annotations', LAST_APPLIED) ?? '');
  if (isObject(recorded)) return recorded;
  const fields = applierFields(stored);
  return fields === undefined ? undefined : managedPart(stored, fields);
}
