// A policy reads `{{ … }}` in most of its strings as a template, so a source's text is escaped before it goes there.
import { isList, isObject, type Json } from '../../../util/json.js';

export const escapeTemplate = (text: string): string => text.replaceAll('{{', '\\{{');

/** Escapes every string in a value, and every key. */
export function escapeTemplates(value: Json): Json {
  if (typeof value === 'string') return escapeTemplate(value);
  if (isList(value)) return value.map(escapeTemplates);
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => [escapeTemplate(key), escapeTemplates(field ?? null)]),
  );
}
