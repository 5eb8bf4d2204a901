import { childShape, itemKeyOf, shapeOfAnyKind, type ListShape, type Shape } from '../../k8s/builtins.js';
import { kindOf } from '../../k8s/kinds.js';
import type { KubeObject } from '../../k8s/kube-object.js';
import {
  isList,
  isObject,
  listAt,
  objectAt,
  own,
  type Json,
  type JsonObject,
  type Value,
} from '../../util/json.js';
import { lastApplied } from './last-applied.js';

// The three-way merge of `kubectl apply`: what the manifest says is set, what it no longer says is removed, and what
// others have written stays.

function mergeItems(
  stored: readonly Json[],
  last: readonly Json[],
  given: readonly Json[],
  shape: ListShape,
): Json[] {
  const keyOf = (item: Json): string => itemKeyOf(item, shape);
  const byKey = (items: readonly Json[]): Map<string, Json> =>
    new Map(items.map((item) => [keyOf(item), item]));
  const [storedItems, lastItems, givenItems] = [byKey(stored), byKey(last), byKey(given)];
  const merged = given.map((item) =>
    mergeValues(storedItems.get(keyOf(item)), lastItems.get(keyOf(item)), item, shape.items),
  );
  // Others' items keep their places, and the manifest's fill the rest in its own order.
  let next = 0;
  const placed = stored.flatMap((item) => {
    if (givenItems.has(keyOf(item))) return merged.slice(next, ++next);
    return lastItems.has(keyOf(item)) ? [] : [item];
  });
  return [...placed, ...merged.slice(next)];
}

function mergeFields(
  stored: JsonObject,
  last: Value,
  given: JsonObject,
  shape: Shape | undefined,
): JsonObject {
  const valueOf = (key: string): Value => {
    const [before, value] = [own(last, key), own(given, key)];
    if (value !== undefined) return mergeValues(own(stored, key), before, value, childShape(shape, key));
    if (Object.hasOwn(given, key) && given[key] === null) return undefined;
    return before === undefined ? own(stored, key) : undefined;
  };
  const keys = [...new Set([...Object.keys(stored), ...Object.keys(given)])];
  return Object.fromEntries(
    keys.map((key) => [key, valueOf(key)] as const).filter(([, value]) => value !== undefined),
  );
}

function mergeValues(stored: Value, last: Value, given: Json, shape: Shape | undefined): Json {
  if (isObject(stored) && isObject(given)) return mergeFields(stored, last, given, shape);
  return isList(stored) && isList(given) && shape?.type === 'list' && shape.mergeKeys.length > 0
    ? mergeItems(stored, listAt(last), given, shape)
    : given;
}

/** What the API server keeps whatever an update says. */
const SERVER_FIELDS = ['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields'];

/** The object that applying a manifest would ask for, before the API server's defaults. */
export function afterApply(
  stored: KubeObject,
  manifest: KubeObject,
  hasStatusSubresource: boolean,
): KubeObject {
  const metadata = {
    // These two are shared with controllers, so only their keys come and go.
    labels: {},
    annotations: {},
    ...objectAt(manifest, 'metadata'),
    ...Object.fromEntries(SERVER_FIELDS.map((field) => [field, own(own(stored, 'metadata'), field)])),
  };
  const merged = mergeFields(
    stored,
    lastApplied(stored),
    { ...manifest, metadata },
    shapeOfAnyKind(kindOf(stored)),
  );
  const isEmpty = (value: Value): boolean => isObject(value) && Object.keys(value).length === 0;
  return {
    ...merged,
    metadata: Object.fromEntries(
      Object.entries(objectAt(merged, 'metadata')).filter(([, value]) => !isEmpty(value)),
    ),
    ...(hasStatusSubresource && { status: own(stored, 'status') }),
  };
}
