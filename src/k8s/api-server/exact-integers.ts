import { isList, isObject, own, type Json, type JsonObject, type Value } from '../../util/json.js';

// The API server keeps 64-bit integers, and a JavaScript number has 53 bits. The few that don't fit stay in their
// objects, rounded, and their exact values are kept here by the object or list that holds them.

type Holder = JsonObject | readonly Json[];

const exactFields = new WeakMap<Holder, Map<string, bigint>>();
const exactLists = new WeakMap<readonly unknown[], (Json | bigint)[]>();
/** Nearly no process ever sees one, and then there is nothing to look for. */
let isAnyKept = false;

const MAY_HAVE_LARGE = /[:,[]\s*-?\d{16}/;
const NUMBER = /[\d.e+-]+/iy;
/** No budget pays for reading a request, so this bounds the time. */
const MOST_IN_ONE_TEXT = 10_000;
const LARGE = /^-?[1-9]\d{15,18}$/;

/** Notes how a number in a list or an object was written, if rounding may have changed it. */
export function keepExact(holder: Holder, key: string | number, written: string): void {
  if (!LARGE.test(written) || Number.isSafeInteger(Number(written))) return;
  const exact = BigInt(written);
  if (BigInt.asIntN(64, exact) !== exact || childOf(holder, key) !== Number(exact)) return;
  isAnyKept = true;
  if (isList(holder)) {
    const items = exactLists.get(holder) ?? [...holder];
    items[Number(key)] = exact;
    exactLists.set(holder, items);
  } else
    exactFields.set(holder, (exactFields.get(holder) ?? new Map<string, bigint>()).set(String(key), exact));
}

/** Just past the string that starts at `start`. */
function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at + 1;
}

/** A list or an object that a scan is inside. */
interface Level {
  readonly outer?: Level;
  readonly isList: boolean;
  /** The index of the present item, or where the present key starts in the text; -1 before a key. */
  place: number;
  holder?: Json;
}

const keyAt = ({ isList, place }: Level, text: string): string | number =>
  isList ? place : (JSON.parse(text.slice(place, endOfString(text, place))) as string);

function childOf(holder: Value, key: string | number): Json {
  return (isList(holder) ? holder[Number(key)] : own(holder, String(key))) ?? null;
}

function holderAt(level: Level, text: string): Json {
  if (level.holder === undefined && level.outer)
    level.holder = childOf(holderAt(level.outer, text), keyAt(level.outer, text));
  return level.holder ?? null;
}

/** Notes the large integers of `value`, which was parsed from `text` and is known not to be nested too deep. */
export function keepExactIn(value: Value, text: string): void {
  if (!MAY_HAVE_LARGE.test(text)) return;
  let level: Level = { isList: true, place: 0, holder: [value ?? null] };
  for (let at = 0, left = MOST_IN_ONE_TEXT; at < text.length && left > 0; at++) {
    const char = text.charAt(at);
    if (char === '"') {
      if (level.place < 0) level.place = at;
      at = endOfString(text, at) - 1;
    } else if (char === '[' || char === '{')
      level = { outer: level, isList: char === '[', place: char === '[' ? 0 : -1 };
    else if (char === ']' || char === '}') level = level.outer ?? level;
    else if (char === ',') level.place = level.isList ? level.place + 1 : -1;
    else if (char === '-' || (char >= '0' && char <= '9')) {
      NUMBER.lastIndex = at;
      const [written = char] = NUMBER.exec(text) ?? [];
      at += written.length - 1;
      if (!LARGE.test(written)) continue;
      left--;
      const holder = holderAt(level, text);
      if (typeof holder === 'object' && holder !== null) keepExact(holder, keyAt(level, text), written);
    }
  }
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
      else keepExact(copy, at, String(item));
    });
  } else if (isObject(original) && isObject(copy)) {
    for (const [key, exact] of exactFields.get(original) ?? []) keepExact(copy, key, String(exact));
    for (const [key, field] of Object.entries(original)) carryExact(field, own(copy, key));
  }
}
