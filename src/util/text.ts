import { isList, isObject, type Value } from './json.js';

export function truncate(text: string, length: number): string {
  if (text.length <= length) return text;
  // Cutting a surrogate pair in two would leave text that isn't valid UTF-8.
  return `${text.slice(0, length - 1).replace(/[\uD800-\uDBFF]$/, '')}…`;
}

/** Shows control and direction characters as escapes, so that text can't break a line or drive a terminal. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029\u202A-\u202E\u2066-\u2069]/gu, (character) =>
    character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** A value as part of a sentence: a string as it is, anything else as JSON. */
export function toText(value: Value): string {
  if (value === undefined || value === null) return '<missing>';
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** A value's JSON, which is right for the first `length` characters. A large value costs no more than a small one. */
export function startOfJson(value: Value, length: number): string {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, Math.max(0, length) + 1));
  if (!isList(value) && !isObject(value)) return JSON.stringify(value ?? null);
  let text = '';
  const add = (label: string, item: Value): boolean => {
    text += `${text && ','}${label}`;
    if (text.length <= length) text += startOfJson(item, length - text.length - 1);
    return text.length <= length;
  };
  if (isList(value)) {
    value.every((item) => add('', item));
    return `[${text}]`;
  }
  Object.keys(value).every(
    (key) => value[key] === undefined || add(`${startOfJson(key, length)}:`, value[key]),
  );
  return `{${text}}`;
}

const LONGEST_QUOTE = 200;

/** A value quoted in a generated message. */
export function quote(value: Value): string {
  return value === undefined || value === null
    ? 'missing'
    : truncate(startOfJson(value, LONGEST_QUOTE), LONGEST_QUOTE);
}

export const numeral = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ',');

export const counted = (count: number, one: string, many = `${one}s`): string =>
  `${numeral(count)} ${count === 1 ? one : many}`;

export const mebibytes = (bytes: number): string => `${numeral(Math.ceil(bytes / 2 ** 20))} MiB`;
