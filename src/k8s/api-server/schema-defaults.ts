import { isList, isObject, objectAt, own, type Json, type Value } from '../../util/json.js';

/** A custom resource with its CRD's defaults. A `null` counts as missing unless the schema says `nullable`. */
export function withSchemaDefaults(value: Json, schema: Value): Json {
  if (!isObject(schema)) return value;
  if (isList(value)) return value.map((item) => withSchemaDefaults(item, own(schema, 'items')));
  if (!isObject(value)) return value;

  const properties = objectAt(schema, 'properties');
  const fields = [...new Set([...Object.keys(value), ...Object.keys(properties)])].flatMap((key) => {
    const field = own(properties, key) ?? own(schema, 'additionalProperties');
    const keepsNull = Object.hasOwn(value, key) && (!isObject(field) || own(field, 'nullable') === true);
    const given = own(value, key) ?? (keepsNull ? null : own(field, 'default'));
    return given === undefined ? [] : [[key, withSchemaDefaults(given, field)] as const];
  });
  return Object.fromEntries(fields);
}
