import { isList, isObject, own, type Json, type JsonObject, type Value } from '../../util/json.js';

/** Gives a changed copy of a struct, or the struct itself. */
export type ObjectEdit = (struct: JsonObject) => JsonObject;

type Fields = Readonly<Record<string, Value>>;

/** Sets those of `fields` that have no value in the struct. It goes into a struct that both have. */
export function fill(struct: JsonObject, fields: Fields): JsonObject {
  const changes = Object.entries(fields).flatMap(([key, value]) => {
    const current = own(struct, key);
    const filled = isObject(current) && isObject(value) ? fill(current, value) : (current ?? value);
    return filled === current ? [] : [[key, filled] as const];
  });
  return changes.length > 0 ? { ...struct, ...Object.fromEntries(changes) } : struct;
}

export const filling =
  (fields: Fields): ObjectEdit =>
  (struct) =>
    fill(struct, fields);

export const omit = (struct: JsonObject, field: string): JsonObject =>
  Object.fromEntries(Object.entries(struct).filter(([key]) => key !== field));

/** Edits the struct at `key`, or each struct of the list there. */
export function editAt(struct: JsonObject, key: string, edit: ObjectEdit): JsonObject {
  const edited = (value: Json): Json => (isObject(value) ? edit(value) : value);
  const value = own(struct, key);
  if (value === undefined) return struct;
  return { ...struct, [key]: isList(value) ? value.map(edited) : edited(value) };
}

/** Edits a pod spec's containers and init containers. */
export const editContainers = (spec: JsonObject, edit: ObjectEdit): JsonObject =>
  editAt(editAt(spec, 'containers', edit), 'initContainers', edit);

/** Go leaves an empty map out. */
export const omitIfEmpty = (map: JsonObject): JsonObject | undefined =>
  Object.keys(map).length > 0 ? map : undefined;
