import type { FieldPath } from '../../../util/errors.js';
import { Unconvertible } from '../conversion.js';

/** A list's item with this value under `key`; with no value, each item. */
export interface ItemStep {
  readonly key: string;
  readonly value?: string | number;
}

/** A string is a field. */
export type LocationStep = string | ItemStep;

const WORD = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\w-]+`;
const SEGMENT = new RegExp(
  String.raw`\s*(${WORD})\s*(?:\[\s*(${WORD})\s*:\s*(\*|${WORD})\s*\]\s*)?(?:\.(?!$)|$)`,
  'gsy',
);

const unquoted = (word: string): string =>
  /^['"]/.test(word) ? word.slice(1, -1).replace(/\\(.)/gs, '$1') : word;

function itemStep(key: string, value: string): ItemStep {
  if (value === '*') return { key: unquoted(key) };
  return { key: unquoted(key), value: /^\d+$/.test(value) ? Number(value) : unquoted(value) };
}

/** Reads `spec.containers[name: *].resources` or `metadata.labels."example.com/team"`. */
export function parseLocation(text: string, path: FieldPath): LocationStep[] {
  const segments = [...text.matchAll(SEGMENT)];
  const end = segments.reduce((length, [whole]) => length + whole.length, 0);
  if (end < text.length || end === 0) {
    throw new Unconvertible(
      `can't be read from character ${end + 1}; write it as in spec.containers[name: *].image, and quote a key that holds a dot or a slash`,
      path,
    );
  }
  return segments.flatMap(([, field = '', key, value = '']) =>
    key === undefined ? [unquoted(field)] : [unquoted(field), itemStep(key, value)],
  );
}
