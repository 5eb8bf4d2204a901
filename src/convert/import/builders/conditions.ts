// Operands are taken as plain text: a `{{` in one is escaped, and never becomes a template.
import type { ConditionSpec } from '../../../expression/condition-schema.js';
import type { Selector } from '../../../k8s/selector.js';
import type { CelExpr } from '../../cel-printer.js';
import { fieldStep } from './paths.js';
import { escapeTemplate } from './templates.js';

export const isSet = (path: string): ConditionSpec => ({ path, exists: true });

export const isEqualTo = (path: string, text: string): ConditionSpec => ({
  path,
  equals: escapeTemplate(text),
});

export const isOneOf = (path: string, texts: readonly string[]): ConditionSpec => ({
  path,
  in: texts.map(escapeTemplate),
});

export const isLike = (path: string, glob: string): ConditionSpec => ({ path, like: escapeTemplate(glob) });

export const hasPrefix = (path: string, prefix: string): ConditionSpec => ({
  path,
  startsWith: escapeTemplate(prefix),
});

export const celCondition = ({ text }: CelExpr): ConditionSpec => ({ cel: text });

export const anyOf = (options: ConditionSpec[]): ConditionSpec =>
  options.length === 1 && options[0] ? options[0] : { any: options };

export const allOf = (parts: ConditionSpec[]): ConditionSpec =>
  parts.length === 1 && parts[0] ? parts[0] : { all: parts };

/** Tests the object's labels. Unlike `objectSelector`, these are never met by the old object's. */
export const labelConditions = (selector: Selector): ConditionSpec[] =>
  selector.map(({ key, operator, values }) => {
    const path = `object.metadata.labels${fieldStep(key)}`;
    if (operator === 'In') return isOneOf(path, values);
    return operator === 'NotIn'
      ? { path, notIn: values.map(escapeTemplate) }
      : { path, exists: operator === 'Exists' };
  });

/** Replaces a condition, and each one nested in it, by what `change` makes of it. */
export function mapCondition(
  condition: ConditionSpec,
  change: (condition: ConditionSpec) => ConditionSpec,
): ConditionSpec {
  const copy = { ...condition };
  for (const field of ['satisfies', 'all', 'any'] as const)
    copy[field] &&= copy[field].map((inner) => mapCondition(inner, change));
  copy.not &&= mapCondition(copy.not, change);
  return change(copy);
}
