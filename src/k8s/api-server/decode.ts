import { isList, isObject, own, setOwn, type Json, type JsonObject, type Value } from '../../util/json.js';
import { shapeOfAnyKind, type ObjectShape, type Shape } from '../builtins.js';
import { kindOf } from '../kinds.js';
import type { KubeObject } from '../kube-object.js';
import { canonicalQuantity } from './canonical-quantity.js';
import { DEFAULTS } from './defaults/index.js';
import { encodingOf } from './encoding.js';

const SCALAR_ZEROS = { string: '', integer: 0, number: 0, boolean: false, quantity: '0', 'int-or-string': 0 };

/** What Go writes for a field that has no value and is not a pointer. */
export function zeroOf(shape: Shape | undefined): Json {
  if (shape?.type === 'object') return withAlwaysWritten({}, shape);
  if (shape?.type !== 'scalar' || shape.format === 'date-time' || shape.format === 'byte') return null;
  return SCALAR_ZEROS[shape.scalar];
}

function withAlwaysWritten(struct: JsonObject, { name, fields }: ObjectShape): JsonObject {
  const { pointers, alwaysWritten = [] } = encodingOf(name) ?? {};
  const zeros = alwaysWritten
    .filter((key) => own(struct, key) === undefined)
    .map((key) => [key, pointers?.has(key) ? null : zeroOf(fields.get(key))] as const);
  return zeros.length > 0 ? { ...struct, ...Object.fromEntries(zeros) } : struct;
}

function isZero(value: Json, shape: Shape): boolean {
  if (shape.type === 'list') return isList(value) && value.length === 0;
  if (shape.type === 'map') return isObject(value) && Object.keys(value).length === 0;
  return shape.type === 'scalar' && shape.scalar !== 'quantity' && value === SCALAR_ZEROS[shape.scalar];
}

function decodeStruct(given: JsonObject, shape: ObjectShape): JsonObject {
  const encoding = encodingOf(shape.name);
  const struct: Record<string, Value> = {};
  for (const [key, value] of Object.entries(given)) {
    const field = shape.fields.get(key);
    // A field that the table lacks may be one of a later Kubernetes.
    if (!field) setOwn(struct, key, value ?? null);
    else if (value === null || value === undefined) continue;
    else if (!encoding || encoding.pointers.has(key) || !isZero(value, field))
      struct[key] = decodeValue(value, field);
  }
  for (const key of encoding?.alwaysWritten ?? []) {
    const field = shape.fields.get(key);
    if (field?.type === 'object' && !encoding?.pointers.has(key)) struct[key] ??= decodeStruct({}, field);
  }
  return withAlwaysWritten(DEFAULTS.get(shape.name)?.(struct) ?? struct, shape);
}

/** A `null` in a list or a map is read as a zero. */
function decodeItem(item: Value, shape: Shape, isInMap: boolean): Json {
  if (item !== null && item !== undefined) return decodeValue(item, shape, isInMap);
  return shape.type === 'object' ? decodeStruct({}, shape) : zeroOf(shape);
}

/** A value of the wrong type is left as it is, for rules to judge: the API server would refuse it. */
function decodeValue(value: Json, shape: Shape, isInMap = false): Json {
  switch (shape.type) {
    case 'object':
      return isObject(value) ? decodeStruct(value, shape) : value;
    case 'list':
      return isList(value) ? value.map((item) => decodeItem(item, shape.items, false)) : value;
    case 'map':
      return isObject(value)
        ? Object.fromEntries(
            Object.entries(value).map(([key, item]) => [key, decodeItem(item, shape.values, true)]),
          )
        : value;
    case 'scalar':
      return shape.scalar === 'quantity' ? canonicalQuantity(value, isInMap) : value;
    case 'any':
      return value;
  }
}

/** An object as the API server writes it after reading it into its Go type, and filling in that type's defaults. */
export const decoded = (object: KubeObject): KubeObject =>
  decodeValue(object, shapeOfAnyKind(kindOf(object))) as KubeObject;
