// Built-ins that parse text, by way of CEL's own parsers.
import { createHash } from 'node:crypto';
import { parse } from 'yaml';
import { canonical } from '../../../util/json.js';
import { ADDRESSES } from '../library/addresses.js';
import { DOCUMENTS, parsedDocument } from '../library/documents.js';
import { TEXT_ENCODINGS } from '../library/encodings.js';
import { define, type Overload } from '../library/overload.js';
import { SEMVER } from '../library/semver.js';
import type { Meter } from '../meter.js';
import { toJson } from '../to-json.js';
import type { Val } from '../values.js';
import { borrowed, definePartial, unboxed, unlessMalformed } from './define.js';

const [cidr, ip] = [borrowed(ADDRESSES, 'cidr'), borrowed(ADDRESSES, 'ip')];
const base64 = borrowed(TEXT_ENCODINGS, 'base64.decode');
const json = borrowed(DOCUMENTS, 'json.unmarshal');
const semver = borrowed(SEMVER, 'semver');

const STEPS_PER_HASH = 50;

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
  definePartial('base64_decode', ['string'], (text, meter) => {
    const bytes = text.replace(/[\r\n]/g, '').length % 4 === 0 ? unboxed(base64([text], meter)) : undefined;
    return typeof bytes === 'string' ? Buffer.from(bytes, 'latin1').toString() : undefined;
  }),
  define('rego.hex_encode', ['string'], 'string', (text, meter) => {
    meter.spend(text.length);
    return Buffer.from(text).toString('hex');
  }),
  ...['md5', 'sha1', 'sha256'].map((name) => ({
    ...define(`rego.crypto_${name}`, ['string'], 'string', (text) =>
      createHash(name).update(text).digest('hex'),
    ),
    steps: STEPS_PER_HASH,
  })),
  definePartial('semver', ['string'], version),
  definePartial('cidr', ['string'], range),
];
