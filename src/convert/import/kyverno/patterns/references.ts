import { isList, isObject, type Json } from '../../../../util/json.js';
import { toText } from '../../../../util/text.js';
import type { Names } from '../expressions/names.js';
import { anchoredKey } from './anchors.js';

function leafAt(pattern: Json | undefined, [step, ...rest]: readonly string[]): Json | undefined {
  if (step === undefined) return pattern;
  if (isList(pattern)) return leafAt(pattern[Number(step)], rest);
  const found = Object.entries(isObject(pattern) ? pattern : {}).find(
    ([key]) => anchoredKey(key).name === step,
  );
  return leafAt(found?.[1], rest);
}

/** Replaces each `$(path)` by the other leaf of the same pattern that it names. */
export function withReferences(whole: Json, names: Names, value = whole, at: readonly string[] = []): Json {
  if (isList(value))
    return value.map((item, index) => withReferences(whole, names, item, [...at, String(index)]));
  if (isObject(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, field]) => [
        key,
        withReferences(whole, names, field ?? null, [...at, anchoredKey(key).name]),
      ]),
    );
  }
  if (typeof value !== 'string') return value;
  return value.replace(
    /(\\?)\$\((>=|<=|>|<|!)?([^ )]*)\)/g,
    (written, escape: string, operator: string | undefined, path: string) => {
      if (escape) return written.slice(1);
      const steps = path.startsWith('/') ? [] : [...at];
      for (const step of path.split('/')) {
        if (step === '..') steps.pop();
        else if (step !== '.' && step !== '') steps.push(step);
      }
      const leaf = leafAt(whole, steps);
      if (typeof leaf === 'string' || (operator && typeof leaf === 'number'))
        return `${operator ?? ''}${toText(leaf)}`;
      throw names.refusal(
        `${written} names no other string of this pattern; write \\${written} for the text itself`,
      );
    },
  );
}
