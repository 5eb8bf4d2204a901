import { childShape, itemKeyOf, mergeKeysOf, type Shape } from '../../../k8s/builtins.js';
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
import { merge } from './merge.js';
import { requireType } from './shape.js';

const DIRECTIVE = '$patch';

const isDeleted = (patch: Value): boolean => patch === null || own(patch, DIRECTIVE) === 'delete';
const isReplaced = (patch: Value): boolean => own(patch, DIRECTIVE) === 'replace';
/** Beside other fields, the directive is about that item alone. */
const replacesList = (item: Json): boolean => isReplaced(item) && Object.keys(item ?? {}).length === 1;

function mergeFields(
  target: JsonObject,
  patch: JsonObject,
  shape: Shape | undefined,
  place: FieldPath,
): Json {
  const result: Record<string, Value> = isReplaced(patch) ? {} : { ...target };
  for (const [key, field] of Object.entries(patch)) {
    if (key === DIRECTIVE || field === undefined) continue;
    if (isList(field) && field.length === 0 && mergeKeysOf(childShape(shape, key)).length > 0) continue;
    if (isDeleted(field)) Reflect.deleteProperty(result, key);
    else
      setOwn(result, key, strategicMerge(own(result, key), field, childShape(shape, key), [...place, key]));
  }
  return result;
}

function mergeItems(
  target: readonly Json[],
  patch: readonly Json[],
  shape: Shape | undefined,
  place: FieldPath,
): Json {
  const keys = patch.some(replacesList) ? [] : mergeKeysOf(shape);
  const keyOf = (item: Json): string => itemKeyOf(item, shape);
  const left = new Map<string, Json>();
  if (keys.length > 0) for (const item of target.toReversed()) left.set(keyOf(item), item);

  const merged = new Map<string | number, Json>();
  patch.forEach((item, index) => {
    if (isDeleted(item) || replacesList(item)) return;
    const key = keys.length > 0 ? keyOf(item) : index;
    const before = merged.get(key) ?? left.get(String(key));
    merged.set(key, strategicMerge(before, item, childShape(shape, index), [...place, index]));
  });
  const patched = new Set(patch.map(keyOf));
  return [...merged.values(), ...(keys.length > 0 ? target.filter((item) => !patched.has(keyOf(item))) : [])];
}

/**
 * Sets `patch` in `target` as Kustomize does. A list that has merge keys gets the patch's items first, in its order, and
 * any other list is replaced. A null removes a field, and `$patch` can `delete` or `replace` an object or an item.
 */
export function strategicMerge(
  target: Value,
  patch: Json,
  shape: Shape | undefined,
  place: FieldPath = [],
): Json {
  if (!isList(patch) && !isObject(patch)) return merge(target, patch, shape, place);
  requireType(patch, shape, place);
  const result = isList(patch)
    ? mergeItems(isList(target) ? target : [], patch, shape, place)
    : mergeFields(isObject(target) ? target : {}, patch, shape, place);
  return target !== undefined && deepEqual(target, result) ? target : result;
}
