import { createHash } from 'node:crypto';

/** Values are never changed in place: caches key on their identity, and mutation copies what it touches. */
export type Json = null | boolean | number | string | readonly Json[] | JsonObject;
export interface JsonObject {
  readonly [key: string]: Json | undefined;
}

/** A value that may be missing. Readers turn `null` into `undefined`, so there is one way to be absent. */
export type Value = Json | undefined;

export const isList = (value: unknown): value is readonly Json[] => Array.isArray(value);

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Reads an own property, so that `constructor` and `__proto__` are ordinary data. */
export function own(value: Value, key: string): Value {
  return isObject(value) && Object.hasOwn(value, key) ? (value[key] ?? undefined) : undefined;
}

export function dig(value: Value, ...keys: readonly string[]): Value {
  let current = value;
  for (const key of keys) current = own(current, key);
  return current;
}

export function textAt(value: Value, ...keys: readonly string[]): string | undefined {
  const found = dig(value, ...keys);
  return typeof found === 'string' ? found : undefined;
}

export function listAt(value: Value, ...keys: readonly string[]): readonly Json[] {
  const found = dig(value, ...keys);
  return isList(found) ? found : [];
}

export function objectAt(value: Value, ...keys: readonly string[]): JsonObject {
  const found = dig(value, ...keys);
  return isObject(found) ? found : {};
}

/** Writes an own property of an object under construction; assigning `__proto__` would set its prototype. */
export function setOwn(target: Record<string, Value>, key: string, value: Json): void {
  if (key === '__proto__') {
    Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
  } else {
    target[key] = value;
  }
}

/** A copy of `base` with `value` at `keys`, sharing everything else. */
export function withValueAt(base: Value, keys: readonly string[], value: Json): Json {
  const [key, ...rest] = keys;
  if (key === undefined) return value;
  return { ...(isObject(base) ? base : {}), [key]: withValueAt(own(base, key), rest, value) };
}

/** Deep equality, in which a `null` field equals an absent one. */
export function deepEqual(left: Value, right: Value): boolean {
  if ((left ?? undefined) === (right ?? undefined)) return true;
  if (isList(left)) {
    return (
      isList(right) && left.length === right.length && left.every((item, at) => deepEqual(item, right[at]))
    );
  }
  if (!isObject(left) || !isObject(right)) return false;
  return (
    Object.keys(left).every((key) => deepEqual(left[key], own(right, key))) &&
    Object.keys(right).every((key) => Object.hasOwn(left, key) || own(right, key) === undefined)
  );
}

/** Deep equality that, like CEL, tells a `null` field from an absent one. */
export function isIdentical(left: Value, right: Value): boolean {
  if (left === right) return true;
  if (isList(left)) {
    return (
      isList(right) && left.length === right.length && left.every((item, at) => isIdentical(item, right[at]))
    );
  }
  if (!isObject(left) || !isObject(right)) return false;
  const keys = Object.keys(left);
  return (
    keys.length === Object.keys(right).length &&
    keys.every((key) => Object.hasOwn(right, key) && isIdentical(left[key], right[key]))
  );
}

/** A copy in which whatever is nested deeper than `depth` is missing. */
export function cutBelow(value: Value, depth: number): Json {
  if (typeof value !== 'object' || value === null) return value ?? null;
  if (depth === 0) return null;
  if (isList(value)) return value.map((item) => cutBelow(item, depth - 1));
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, cutBelow(field, depth - 1)]));
}

/** JSON with sorted keys: two values have the same text exactly when they are deeply equal. */
export function canonical(value: Value): string {
  if (isList(value)) return `[${value.map(canonical).join(',')}]`;
  if (!isObject(value)) return JSON.stringify(value ?? null);
  const keys = Object.keys(value).filter((key) => own(value, key) !== undefined);
  const fields = keys.sort().map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`);
  return `{${fields.join(',')}}`;
}

/** A short identity for a value that is the same on every replica. */
export function fingerprint(value: Value, length = 12): string {
  return createHash('sha256').update(canonical(value)).digest('hex').slice(0, length);
}
