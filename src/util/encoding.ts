import { createRequire } from 'node:module';
import { TextDecoder } from 'node:util';

// The package's entry point loads tables of Japanese characters, which would add 20 ms to the start of every command.
// This module of it needs none. It is not a documented entry point, so package.json pins the exact version.
const { isUTF16LE, isUTF16BE } = createRequire(import.meta.url)(
  'encoding-japanese/src/encoding-detect.js',
) as Record<'isUTF16LE' | 'isUTF16BE', (bytes: Uint8Array) => boolean>;

/** As in YAML's specification, the first two bytes tell the encoding: a byte-order mark, or one ASCII character. */
export const ENCODING_BYTES = 2;

/** A decoder for the UTF-8 or UTF-16 text that starts with `bytes`. It throws on a byte that is not such text. */
export function decoderFor(bytes: Uint8Array): TextDecoder {
  const head = bytes.subarray(0, ENCODING_BYTES);
  return new TextDecoder(isUTF16LE(head) ? 'utf-16le' : isUTF16BE(head) ? 'utf-16be' : 'utf-8', {
    fatal: true,
  });
}
