// Built-ins that parse text, by way of CEL's own parsers.
import { parse } from 'yaml';
import { canonical } from '../../../util/json.js';
import { ADDRESSES } from '../library/addresses.js';
import { DOCUMENTS, parsedDocument } from '../library/documents.js';
import { define, type Overload } from '../library/overload.js';
import { SEMVER } from '../library/semver.js';
import type { Meter } from '../meter.js';
import { toJson } from '../to-json.js';
import { isCelList, lift, type Val } from '../values.js';
import { borrowed, definePartial, unlessMalformed } from './define.js';
import { entriesOfAny, regoSet } from './order.js';

const [cidr, ip] = [borrowed(ADDRESSES, 'cidr'), borrowed(ADDRESSES, 'ip')];
const containsRange = borrowed(ADDRESSES, '.containsCIDR', 'cidr,cidr');
const json = borrowed(DOCUMENTS, 'json.unmarshal');
const semver = borrowed(SEMVER, 'semver');

/** OPA reads YAML 1.1, in which `yes` is true, and lets a key be repeated. A date stays text. */
const yaml = (text: string, meter: Meter): Val | undefined =>
  unlessMalformed(() =>
    parsedDocument('YAML', text, meter, () =>
      parse(text, {
        version: '1.1',
        customTags: (tags) => tags.filter((tag) => typeof tag === 'string' || !tag.tag.endsWith('timestamp')),
        uniqueKeys: false,
        maxAliasCount: 0,
        logLevel: 'error',
      }),
    ),
  );

/** OPA allows a `v`, and the zeros of 22.04.1. */
function version(text: string, meter: Meter): Val | undefined {
  meter.spend(text.length);
  const parts = (/^v?([^-+]*)(-?)([^+]*)(.*)$/s.exec(text) ?? []).slice(1);
  const withoutZeros = (part: string): string => (/^\d+$/.test(part) ? part.replace(/^0+(?=\d)/, '') : part);
  return semver([parts.map((part) => part.split('.').map(withoutZeros).join('.')).join('')], meter);
}

/** An address counts as the range of itself alone. */
function range(given: string, meter: Meter): Val | undefined {
  const text = given.replace(/^::ffff:(?=[\d.]{7,15}$)/i, '');
  return cidr([ip([text], meter) ? `${text}/${text.includes(':') ? 128 : 32}` : text], meter);
}

/** A text is its own key. An item may be a list that starts with the range. */
function rangesIn(value: Val, meter: Meter): [key: Val, range: Val][] {
  if (typeof value === 'string') return [[value, value]];
  return entriesOfAny(value, meter).map(([key, item]) => [key, isCelList(item) ? lift(item[0]) : item]);
}

/** The keys of each pair of which the first contains the second. One bad pair makes it undefined. */
function containedPairs(outers: Val, inners: Val, meter: Meter): Val | undefined {
  const parsed = rangesIn(inners, meter).map(
    ([key, text]) => [key, typeof text === 'string' ? range(text, meter) : undefined] as const,
  );
  const pairs: Val[] = [];
  for (const [outerKey, text] of rangesIn(outers, meter)) {
    if (typeof text !== 'string') return undefined;
    const outer = cidr([text], meter);
    meter.spend(parsed.length);
    for (const [innerKey, inner] of parsed) {
      if (!outer || !inner) return undefined;
      if (containsRange([outer, inner], meter)) pairs.push([outerKey, innerKey]);
    }
  }
  return regoSet(pairs, meter);
}

export const REGO_PARSERS: readonly Overload[] = [
  // Go escapes what has a meaning in HTML.
  define('rego.json_marshal', ['dyn'], 'string', (value, meter) => {
    const text = canonical(toJson(value) ?? null);
    meter.spend(text.length);
    return text.replace(
      /[<>&\u2028\u2029]/g,
      (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
  }),
  definePartial('json_unmarshal', ['string'], (text, meter) => json([text], meter)),
  definePartial('yaml_unmarshal', ['string'], yaml),
  definePartial('semver', ['string'], version),
  definePartial('cidr', ['string'], range),
  definePartial('net_cidr_contains_matches', ['dyn', 'dyn'], containedPairs),
];
