import { parse } from 'yaml';
import { isDeeperThan } from '../../../k8s/review.js';
import { isGoDuration } from '../../../k8s/time.js';
import { compileGlob } from '../../../util/glob.js';
import { canonical, type Json } from '../../../util/json.js';
import { fail, quoteText, type Meter } from '../meter.js';
import { toJson } from '../to-json.js';
import { entryOf, keysOf, lift, type MapKey, type Val } from '../values.js';
import { define, defineParser, type Overload } from './overload.js';

const MAX_DEPTH = 200;
/** For each character. The YAML library is some fifty times as slow as `JSON.parse`. */
const STEPS_TO_PARSE = { JSON: 0.5, YAML: 30 };

export function parsedDocument(
  format: keyof typeof STEPS_TO_PARSE,
  text: string,
  meter: Meter,
  read: () => unknown,
): Val {
  meter.spend(text.length * STEPS_TO_PARSE[format]);
  let value: Json;
  try {
    // By way of JSON, which has no dates, sets or cycles.
    value = JSON.parse(JSON.stringify(read() ?? null)) as Json;
  } catch {
    return fail(`${quoteText(text)} is not ${format}`);
  }
  return isDeeperThan(value, MAX_DEPTH)
    ? fail(`this ${format} is nested more than ${MAX_DEPTH} deep`)
    : lift(value);
}

/** Tallygate's own: globs, and the documents that annotations and ConfigMaps hold. */
export const DOCUMENTS: readonly Overload[] = [
  define('.like', ['string', 'string'], 'bool', (text, pattern, meter) => {
    if (!/[*?]/.test(pattern)) return text === pattern;
    meter.spend(20 + pattern.length);
    const glob = compileGlob([{ text: pattern, literal: false }]);
    meter.spendOnText(text.length * glob.work);
    return glob(text);
  }),
  defineParser('isDuration', 'bool', isGoDuration),
  define('.merge', ['map', 'map'], 'map', (left, right, meter) => {
    const merged = new Map<MapKey, Val>();
    for (const map of [left, right]) {
      const keys = keysOf(map, meter);
      meter.spend(keys.length);
      for (const key of keys) merged.set(key, entryOf(map, key) ?? null);
    }
    return merged;
  }),
  define('json.marshal', ['dyn'], 'string', (value, meter) => {
    const text = canonical(toJson(value) ?? null);
    meter.spend(text.length);
    return text;
  }),
  define('json.unmarshal', ['string'], 'dyn', (text, meter) =>
    parsedDocument('JSON', text, meter, () => JSON.parse(text)),
  ),
  define('yaml.parse', ['string'], 'dyn', (text, meter) =>
    parsedDocument('YAML', text, meter, () => parse(text, { maxAliasCount: 0, logLevel: 'error' })),
  ),
];
