// Built-ins that encode, decode and hash text. Rego's strings are bytes, which here are read as UTF-8.
import { createHash } from 'node:crypto';
import { TEXT_ENCODINGS } from '../library/encodings.js';
import { define, type Overload } from '../library/overload.js';
import type { Meter } from '../meter.js';
import { borrowed, definePartial, unboxed } from './define.js';

const base64 = borrowed(TEXT_ENCODINGS, 'base64.decode');

const STEPS_PER_HASH = 50;

function fromBase64(text: string, meter: Meter): string | undefined {
  const bytes = text.replace(/[\r\n]/g, '').length % 4 === 0 ? unboxed(base64([text], meter)) : undefined;
  return typeof bytes === 'string' ? Buffer.from(bytes, 'latin1').toString() : undefined;
}

const padded = (digits: string): string => digits.padEnd(Math.ceil(digits.length / 4) * 4, '=');

function fromBase64Url(text: string, meter: Meter): string | undefined {
  const digits = text.replaceAll('-', '+').replaceAll('_', '/');
  return /[+/]/.test(text) ? undefined : fromBase64(text.endsWith('=') ? digits : padded(digits), meter);
}

const fromHex = (digits: string): string => Buffer.from(digits, 'hex').toString();

/** Go escapes more than `encodeURIComponent` does, and writes a space as a plus. */
const queryEscaped = (bytes: Buffer): string =>
  bytes
    .toString('latin1')
    .replace(/[^\w.~-]/g, (byte) =>
      byte === ' ' ? '+' : `%${Buffer.from(byte, 'latin1').toString('hex').toUpperCase()}`,
    );

const queryUnescaped = (text: string): string | undefined =>
  /%(?![\da-f]{2})/i.test(text)
    ? undefined
    : text.replaceAll('+', ' ').replace(/(?:%..)+/g, (escapes) => fromHex(escapes.replaceAll('%', '')));

const ENCODERS: Record<string, (bytes: Buffer) => string> = {
  hex_encode: (bytes) => bytes.toString('hex'),
  base64url_encode: (bytes) => padded(bytes.toString('base64url')),
  base64url_encode_no_pad: (bytes) => bytes.toString('base64url'),
  urlquery_encode: queryEscaped,
};

const DECODERS: Record<string, (text: string, meter: Meter) => string | undefined> = {
  hex_decode: (text) => (text.length % 2 === 0 && /^[\da-f]*$/i.test(text) ? fromHex(text) : undefined),
  base64url_decode: fromBase64Url,
  urlquery_decode: queryUnescaped,
};

export const REGO_ENCODINGS: readonly Overload[] = [
  ...Object.entries(ENCODERS).map(([name, encode]) =>
    define(`rego.${name}`, ['string'], 'string', (text, meter) => {
      meter.spend(Buffer.byteLength(text));
      return encode(Buffer.from(text));
    }),
  ),
  ...Object.entries(DECODERS).map(([name, decode]) =>
    definePartial(name, ['string'], (text, meter) => {
      meter.spend(text.length);
      return decode(text, meter);
    }),
  ),
  definePartial('base64_decode', ['string'], fromBase64),
  ...['md5', 'sha1', 'sha256'].map((name) => ({
    ...define(`rego.crypto_${name}`, ['string'], 'string', (text) =>
      createHash(name).update(text).digest('hex'),
    ),
    steps: STEPS_PER_HASH,
  })),
];
