import { STEPS_PER_GLANCE, type Scope } from '../../../expression/scope.js';
import { childShape, type Shape } from '../../../k8s/builtins.js';
import { parseQuantity } from '../../../k8s/quantity.js';
import type { FieldPath } from '../../../util/errors.js';
import {
  deepEqual,
  isList,
  isObject,
  own,
  setOwn,
  type Json,
  type JsonObject,
  type Value,
} from '../../../util/json.js';
import { coerce, requireType } from './shape.js';

/** Where a merge has got to, and whether it may replace what is there. */
interface Position {
  readonly shape: Shape | undefined;
  readonly place: FieldPath;
  readonly overwrite: boolean;
  readonly scope: Scope | undefined;
}

/**
 * Sets `fields` in `target`; a null removes a field. What does not change keeps its identity.
 * `place` is where `target` is in its object, for errors. `scope` is charged for matching the items of lists.
 */
export function merge(
  target: Value,
  fields: Json,
  shape: Shape | undefined,
  place: FieldPath = [],
  scope?: Scope,
): Json {
  return mergeValue(target, fields, { shape, place, overwrite: true, scope });
}

/** Like `merge`, but only where `target` has no value. */
export function applyDefaults(
  target: Value,
  fields: Json,
  shape: Shape | undefined,
  place: FieldPath = [],
  scope?: Scope,
): Json {
  return mergeValue(target, fields, { shape, place, overwrite: false, scope });
}

const descend = ({ shape, place, overwrite, scope }: Position, step: string | number): Position => ({
  shape: childShape(shape, step),
  place: [...place, step],
  overwrite,
  scope,
});

function mergeValue(target: Value, fields: Json, at: Position): Json {
  const mergeable = isList(fields) ? isList(target) : isObject(fields) && isObject(target);
  if (!at.overwrite && !mergeable && target !== undefined && target !== null) return target;

  const value = coerce(fields, at.shape);
  requireType(value, at.shape, at.place);
  if (isList(value)) return mergeList(isList(target) ? target : undefined, value, at);
  if (isObject(value)) return mergeObject(isObject(target) ? target : {}, value, at);
  return target !== undefined && sameQuantity(target, value, at.shape) ? target : value;
}

/** The API server rewrites 0.5 as 500m, and that is no reason to patch it again. */
const sameQuantity = (left: Json, right: Json, shape: Shape | undefined): boolean =>
  shape?.type === 'scalar' && shape.scalar === 'quantity' && parseQuantity(left) === parseQuantity(right);

function mergeObject(target: JsonObject, fields: JsonObject, at: Position): JsonObject {
  let copy: Record<string, Value> | undefined;
  for (const [key, field] of Object.entries(fields)) {
    const current = own(target, key);
    if (field === null && at.overwrite && current !== undefined) {
      Reflect.deleteProperty((copy ??= { ...target }), key);
    } else if (field !== null && field !== undefined && (current !== undefined || !onlyRemoves(field))) {
      const merged = mergeValue(current, field, descend(at, key));
      if (merged !== current) setOwn((copy ??= { ...target }), key, merged);
    }
  }
  return copy ?? target;
}

/** Removing an annotation from an object that has none must not leave `annotations: {}` behind. */
function onlyRemoves(field: Value): boolean {
  if (!isObject(field)) return field === null;
  const values = Object.values(field);
  return values.length > 0 && values.every(onlyRemoves);
}

function mergeList(
  target: readonly Json[] | undefined,
  items: readonly Json[],
  at: Position,
): readonly Json[] {
  const create = (item: Json, index: number): Json => mergeValue(undefined, item, descend(at, index));

  if (!holdsObjects(items.length > 0 ? items : (target ?? []))) {
    if (target && !at.overwrite) return target;
    const replacement = items.map(create);
    return target && deepEqual(target, replacement) ? target : replacement;
  }

  const result = [...(target ?? [])];
  for (const item of items) {
    at.scope?.spend(STEPS_PER_GLANCE * result.length);
    const created = create(item, result.length);
    const identifies = identityOf(created, at.shape);
    const matches = result.flatMap((other, index) => (identifies(other) ? [index] : []));
    if (matches.length === 0) result.push(created);
    // Every match: `env` may repeat a name, and then the last one counts.
    for (const index of matches) result[index] = mergeValue(result[index], item, descend(at, index));
  }
  const unchanged =
    target?.length === result.length && target.every((old, index) => same(old, result[index]));
  return unchanged ? target : result;
}

// Two items of one mutation can change a value and change it back.
const same = (left: Value, right: Value): boolean => left === right || deepEqual(left, right);

const holdsObjects = (items: readonly Json[]): boolean => items.length > 0 && items.every(isObject);

/** Tells the items that are `item`: by merge keys, else by name, else by being equal. */
function identityOf(item: Json, shape: Shape | undefined): (other: Json) => boolean {
  const list = shape?.type === 'list' ? shape : undefined;
  const mergeKeys = list?.mergeKeys ?? [];
  const keyOf = (value: Json, key: string): Value => own(value, key) ?? list?.mergeKeyDefaults?.get(key);

  // A key with a default identifies nothing alone: `{name: dns, protocol: UDP}` is not every UDP port.
  if (mergeKeys.some((key) => own(item, key) !== undefined && !list?.mergeKeyDefaults?.has(key))) {
    const given = mergeKeys.filter((key) => keyOf(item, key) !== undefined);
    return (other) => given.every((key) => deepEqual(keyOf(item, key), keyOf(other, key)));
  }
  const name = own(item, 'name');
  if (name !== undefined) return (other) => deepEqual(name, own(other, 'name'));
  return (other) => deepEqual(item, other);
}
