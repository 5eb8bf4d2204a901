import { setOwn, type Json, type Value } from '../../util/json.js';
import { textOf } from './library/conversions.js';
import { Meter } from './meter.js';
import { entryOf, isBox, isCelList, isCelMap, keysOf, Optional, type Item, type Val } from './values.js';

/** Has a budget of its own: a list that holds one value many times over is cheap to build and vast as JSON. */
export function toJson(value: Val): Value {
  if (value instanceof Optional) return value.value === undefined ? undefined : toJson(value.value);
  if (isCelMap(value) && !(value instanceof Map)) return value;
  return convert(value, new Meter(), 0) ?? undefined;
}

function convert(item: Item, meter: Meter, depth: number): Json {
  meter.visit(depth);
  if (typeof item === 'string') meter.spendOnText(item.length);
  if (typeof item === 'bigint') return Number(item);
  if (typeof item !== 'object' || item === null) return item ?? null;
  if (item instanceof Optional) return convert(item.value, meter, depth + 1);
  if (isCelList(item)) return item.map((child) => convert(child, meter, depth + 1));
  if (isBox(item)) {
    if (item.kind === 'decision') return item.value;
    if (item.kind === 'uint') return Number(item.value);
    if (item.kind === 'double' && Number.isFinite(item.value)) return item.value;
    const text = item.kind === 'bytes' ? Buffer.from(item.value, 'latin1').toString('base64') : textOf(item);
    return convert(text, meter, depth);
  }
  const object: Record<string, Value> = {};
  for (const key of keysOf(item, meter)) {
    meter.spendOnText(String(key).length);
    setOwn(object, String(key), convert(entryOf(item, key), meter, depth + 1));
  }
  return object;
}
