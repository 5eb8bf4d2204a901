import { isList, isObject, own, type Json, type JsonObject, type Value } from '../../util/json.js';

// The API server keeps 64-bit integers, and a JavaScript number has 53 bits. The few that don't fit stay in their
// objects, rounded, and their exact values are kept here by the object or list that holds them.

type Holder = JsonObject | readonly Json[];

const exactFields = new WeakMap<Holder, Map<string, bigint>>();
const exactLists = new WeakMap<readonly unknown[], (Json | bigint)[]>();
/** Nearly no process ever sees one, and then there is nothing to look for. */
let isAnyKept = false;

const MAY_HAVE_LARGE = /[:,[]\s*-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.e+-]*/gi;
const LARGE = /^-?[1-9]\d{15,18}$/;

/** Notes how a number in a list or an object was written, if rounding may have changed it. */
export function keepExact(holder: Holder, key: string | number, written: string): void {
  if (!LARGE.test(written) || Number.isSafeInteger(Number(written))) return;
  const exact = BigInt(written);
  if (BigInt.asIntN(64, exact) !== exact) return;
  isAnyKept = true;
  if (isList(holder)) {
    const items = exactLists.get(holder) ?? [...holder];
    items[Number(key)] = exact;
    exactLists.set(holder, items);
  } else
    exactFields.set(holder, (exactFields.get(holder) ?? new Map<string, bigint>()).set(String(key), exact));
}

/** `quoted` is the same value, with its large integers as strings. */
function keepFrom(value: Value, quoted: Value): void {
  if (typeof value !== 'object' || value === null || typeof quoted !== 'object' || quoted === null) return;
  const twins = Object.values(quoted);
  const keys = isList(value) ? undefined : Object.keys(value);
  Object.values(value).forEach((child, at) => {
    const twin = twins[at];
    if (typeof child === 'number' && typeof twin === 'string') keepExact(value, keys?.[at] ?? at, twin);
    else keepFrom(child, twin);
  });
}

/** Notes the large integers of `value`, which was parsed from `text` and is known not to be nested too deep. */
export function keepExactIn(value: Value, text: string): void {
  if (!MAY_HAVE_LARGE.test(text)) return;
  const quoted = text.replace(STRING_OR_NUMBER, (token) => (LARGE.test(token) ? `"${token}"` : token));
  if (quoted.length > text.length) keepFrom(value, JSON.parse(quoted) as Value);
}

export function exactField(object: JsonObject, key: string): bigint | undefined {
  const exact = exactFields.get(object)?.get(key);
  // A key may have been written twice.
  return Number(exact) === object[key] ? exact : undefined;
}

/** The list with its large integers as bigints, if it has any. */
export const exactItems = (list: readonly unknown[]): readonly (Json | bigint)[] | undefined =>
  exactLists.get(list);

/** Gives a copy the exact integers of its original, wherever it has the same number in the same place. */
export function carryExact(original: Value, copy: Value): void {
  if (!isAnyKept || original === copy) return;
  if (isList(original) && isList(copy)) {
    (exactItems(original) ?? original).forEach((item, at) => {
      if (typeof item !== 'bigint') carryExact(item, copy[at]);
      else if (Number(item) === copy[at]) keepExact(copy, at, String(item));
    });
  } else if (isObject(original) && isObject(copy)) {
    for (const [key, exact] of exactFields.get(original) ?? []) keepExact(copy, key, String(exact));
    for (const [key, field] of Object.entries(original)) carryExact(field, own(copy, key));
  }
}
