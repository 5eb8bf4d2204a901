import { quote } from '../../../util/text.js';

const NAME = '[A-Za-z\\d]([\\w.-]{0,61}[A-Za-z\\d])?';
const KEY = new RegExp(`^([a-z\\d][a-z\\d.-]{0,252}/)?${NAME}$`);
const VALUE = new RegExp(`^(${NAME})?$`);

const RULES = 'at most 63 letters, digits, -, _ and dots, with a letter or digit at each end';

export function whyNoLabelKey(key: string): string | undefined {
  if (KEY.test(key)) return undefined;
  const fix = /[*?]/.test(key)
    ? 'a key is never a glob, so test the keys in a condition on object.metadata.labels.*~'
    : `write ${RULES}, after an optional prefix such as example.com/`;
  return `no label can have the key ${quote(key)}; ${fix}`;
}

export function whyNoLabelValue(value: string): string | undefined {
  if (VALUE.test(value)) return undefined;
  const fix = /[*?]/.test(value)
    ? 'for any value use the operator Exists, and for a glob a condition with like'
    : value.includes(',')
      ? 'list each value by itself'
      : `write ${RULES}`;
  return `no label can have the value ${quote(value)}; ${fix}`;
}
