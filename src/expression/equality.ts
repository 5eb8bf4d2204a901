import { parseQuantity } from '../k8s/quantity.js';
import { isList, isObject, own, type Value } from '../util/json.js';
import { STEPS_PER_GLANCE, type Scope } from './scope.js';

function isSpelling(text: string, value: Value): boolean {
  if (typeof value === 'number') return text === String(value);
  return typeof value === 'boolean' && text.length <= 'false'.length && text.toLowerCase() === String(value);
}

/** For a field that holds a quantity, which the API server rewrites: 0.5 is stored as 500m. */
export function equalInAmount(left: Value, right: Value, scope?: Scope): boolean {
  const amount = parseQuantity(left);
  return looselyEqual(left, right, scope) || (amount !== undefined && amount === parseQuantity(right));
}

/**
 * Deep equality in which a boolean or a number also equals its string form, since YAML authors forget quotes. `scope`
 * is charged for the lists and maps.
 */
export function looselyEqual(left: Value, right: Value, scope?: Scope): boolean {
  if ((left ?? undefined) === (right ?? undefined)) return true;
  if (typeof left === 'string') return isSpelling(left, right);
  if (typeof right === 'string') return isSpelling(right, left);
  if (isList(left)) {
    if (!isList(right) || left.length !== right.length) return false;
    scope?.spend(STEPS_PER_GLANCE * left.length);
    return left.every((item, at) => looselyEqual(item, right[at], scope));
  }
  if (!isObject(left) || !isObject(right)) return false;
  const keysOf = (map: object): string[] => {
    const keys = Object.keys(map);
    scope?.spend(STEPS_PER_GLANCE * keys.length);
    return keys;
  };
  return (
    keysOf(left).every((key) => looselyEqual(left[key], own(right, key), scope)) &&
    keysOf(right).every((key) => Object.hasOwn(left, key) || own(right, key) === undefined)
  );
}
