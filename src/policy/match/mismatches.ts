import { selects, type Requirement, type Selector } from '../../k8s/selector.js';
import { anyGlob } from '../../util/glob.js';
import { own, type JsonObject, type Value } from '../../util/json.js';
import { misspelt } from '../../util/suggest.js';
import { quote, toText, truncate } from '../../util/text.js';
import type { FilterSpec } from './filter-schema.js';

// What a field of a filter wants, and what there is instead.

const listed = (texts: readonly string[], separator = ', '): string => truncate(texts.join(separator), 400);

export const partName = (subresource: string): string =>
  subresource ? `/${subresource}` : 'the object itself';

/** As in `it wants a or b, and the name is "c"`. */
export const globMismatch = (
  verb: 'wants' | 'excludes',
  globs: readonly string[] | undefined,
  subject: string,
  actual: Value,
): string =>
  `it ${verb} ${listed(globs ?? [], verb === 'wants' ? ' or ' : ' and ')}, and ${subject} ${quote(actual)}`;

/** One check stands for both fields, and is named after `namespaces` if that is there. */
export function namespaceMismatch({ namespaces = [], excludeNamespaces }: FilterSpec, name: string): string {
  if (namespaces.length === 0) return globMismatch('excludes', excludeNamespaces, 'the namespace is', name);
  return anyGlob(namespaces)(name)
    ? `${quote(name)} is among them, but excludeNamespaces has ${listed(excludeNamespaces ?? [])}`
    : globMismatch('wants', namespaces, 'the namespace is', name);
}

function formatRequirement({ key, operator, values }: Requirement): string {
  if (operator === 'Exists') return `the label ${key}`;
  if (operator === 'DoesNotExist') return `no label ${key}`;
  if (values.length === 1) return `${key}${operator === 'In' ? '=' : '!='}${listed(values)}`;
  return `${key} ${operator.toLowerCase()} (${listed(values)})`;
}

/** `labels` are undefined if what would have them doesn't exist. */
export function selectorMismatch(selector: Selector, labels: JsonObject | undefined, holder: string): string {
  if (!labels) return `${holder} does not exist`;
  const unmet = selector.filter((requirement) => !selects([requirement], labels));
  const keys = Object.keys(labels).filter((key) => own(labels, key) !== undefined);
  // First, since a long list is cut short.
  const telling = unmet.flatMap(({ key }) => (keys.includes(key) ? key : (misspelt(key, keys) ?? [])));
  const actual = [...new Set([...telling, ...keys])].map((key) => `${key}=${toText(labels[key])}`);
  return `it wants ${listed(unmet.map(formatRequirement), ' and ')}, and ${holder} has ${listed(actual) || 'no labels'}`;
}
