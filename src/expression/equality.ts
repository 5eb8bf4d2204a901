import { parseQuantity } from '../k8s/quantity.js';
import { isList, isObject, own, type Value } from '../util/json.js';

function isSpelling(text: string, value: Value): boolean {
  if (typeof value === 'number') return text === String(value);
  return typeof value === 'boolean' && text.length <= 'false'.length && text.toLowerCase() === String(value);
}

/** For a field that holds a quantity, which the API server rewrites: 0.5 is stored as 500m. */
export function equalInAmount(left: Value, right: Value): boolean {
  const amount = parseQuantity(left);
  return looselyEqual(left, right) || (amount !== undefined && amount === parseQuantity(right));
}

/** Deep equality in which a boolean or a number also equals its string form, since YAML authors forget quotes. */
export function looselyEqual(left: Value, right: Value): boolean {
  if ((left ?? undefined) === (right ?? undefined)) return true;
  if (typeof left === 'string') return isSpelling(left, right);
  if (typeof right === 'string') return isSpelling(right, left);
  if (isList(left)) {
    return (
      isList(right) && left.length === right.length && left.every((item, at) => looselyEqual(item, right[at]))
    );
  }
  if (!isObject(left) || !isObject(right)) return false;
  return (
    Object.keys(left).every((key) => looselyEqual(left[key], own(right, key))) &&
    Object.keys(right).every((key) => Object.hasOwn(left, key) || own(right, key) === undefined)
  );
}
