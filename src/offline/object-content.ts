import { API_GROUP } from '../k8s/api-group.js';
import { isList, isObject, objectAt, withValueAt, type Json, type Value } from '../util/json.js';

function withoutEmpty(value: Value): Value {
  if (isList(value)) {
    const items = value.map(withoutEmpty).filter((item) => item !== undefined);
    return items.length > 0 ? items : undefined;
  }
  if (!isObject(value)) return value ?? undefined;
  const fields = Object.entries(value)
    .map(([key, field]) => [key, withoutEmpty(field)] as const)
    .filter(([, field]) => field !== undefined);
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}

/** What counts when whole objects are compared: not nulls, empty collections, or the marks on what is generated. */
export function contentOf(object: Value): Json {
  const unmarked = ['labels', 'annotations'].reduce((result, field) => {
    const entries = Object.entries(objectAt(object, 'metadata', field));
    const kept = entries.filter(([key]) => !key.startsWith(`${API_GROUP}/`));
    return withValueAt(result, ['metadata', field], Object.fromEntries(kept));
  }, object);
  return withoutEmpty(unmarked) ?? {};
}
