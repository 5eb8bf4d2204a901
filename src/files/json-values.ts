import { keepExactIn } from '../k8s/api-server/exact-integers.js';
import { isList, type Json, type Value } from '../util/json.js';
import { firstInvalidOffset } from './json-syntax.js';
import { errorAt, type Excerpt, type Parsed, type Warn } from './source.js';
import { locator } from './yaml-locator.js';
import { YamlValues } from './yaml-values.js';

export function tryJson(text: string): Value {
  try {
    return JSON.parse(text) as Json;
  } catch {
    return undefined;
  }
}

/** Reads one JSON value in whose text `keys` keys were counted. */
export function readJson(source: Excerpt, keys: number, warn: Warn, value = tryJson(source.text)): Parsed {
  if (value === undefined) throw syntaxError(source);
  const parsedKeys = countKeys(value);
  if (Number.isNaN(parsedKeys)) {
    const offset = Math.max(0, source.text.search(/(?<=[:,[]\s*)-?(\d[\d.]*e\+?\d{3}|\d{300})/i));
    throw errorAt(source.locationOf(offset), 'this number is too large; put it in quotes');
  }
  keepExactIn(value, source.text);
  // JSON.parse drops a duplicate key in silence. JSON is YAML, and that reader says where it is.
  return parsedKeys === keys ? { value, locate: locator(source) } : new YamlValues(warn).read(source);
}

/** NaN if a number overflowed. */
function countKeys(value: Value): number {
  if (typeof value === 'number') return Number.isFinite(value) ? 0 : NaN;
  if (typeof value !== 'object' || value === null) return 0;
  const children = isList(value) ? value : Object.values(value);
  let count = isList(value) ? 0 : children.length;
  for (const child of children) count += countKeys(child);
  return count;
}

function syntaxError(source: Excerpt): Error {
  const { text } = source;
  const invalid = firstInvalidOffset(text);
  // A file that was cut short may end in a part of `true`, of a number or of an escape.
  const offset = /^[\w.+\\-]{1,5}$/.test(text.slice(invalid)) ? text.length : invalid;
  const message =
    offset < text.length
      ? `${JSON.stringify(text.charAt(offset))} is not valid JSON here; look for a missing or extra comma, quote or bracket`
      : 'the JSON ends too early; look for an extra comma, a missing bracket or a file that was cut short';
  return errorAt(source.locationOf(offset), message);
}
