import { EvaluationError } from '../util/errors.js';
import {
  isList,
  isObject,
  listAt,
  objectAt,
  own,
  textAt,
  type JsonObject,
  type Value,
} from '../util/json.js';
import { quote, toText } from '../util/text.js';

export const SELECTOR_OPERATORS = ['In', 'NotIn', 'Exists', 'DoesNotExist'] as const;

export interface Requirement {
  readonly key: string;
  readonly operator: (typeof SELECTOR_OPERATORS)[number];
  readonly values: readonly string[];
}

/** Every requirement must hold, so an empty selector selects everything. */
export type Selector = readonly Requirement[];

const equalities = (labels: JsonObject): Requirement[] =>
  Object.entries(labels).map(([key, value]) => ({ key, operator: 'In', values: [toText(value)] }));

function requirementOf(expression: Value): Requirement {
  const key = textAt(expression, 'key');
  const operator = SELECTOR_OPERATORS.find((known) => known === textAt(expression, 'operator'));
  if (key === undefined || !operator)
    throw new EvaluationError(`${quote(expression)} is not a selector expression`);
  return { key, operator, values: listAt(expression, 'values').map(toText) };
}

/** Reads a LabelSelector, or the plain map of labels that a Service has. */
export function parseSelector(value: Value): Selector {
  if (!isObject(value)) throw new EvaluationError(`${quote(value)} is not a label selector`);
  const isPlainMap = Object.values(value).every(
    (field) => field !== null && !isObject(field) && !isList(field),
  );
  if (isPlainMap) return equalities(value);
  return [
    ...equalities(objectAt(value, 'matchLabels')),
    ...listAt(value, 'matchExpressions').map(requirementOf),
  ];
}

function isMet({ key, operator, values }: Requirement, labels: Value): boolean {
  const label = own(labels, key);
  switch (operator) {
    case 'In':
      return label !== undefined && values.includes(toText(label));
    case 'NotIn':
      return label === undefined || !values.includes(toText(label));
    case 'Exists':
      return label !== undefined;
    case 'DoesNotExist':
      return label === undefined;
  }
}

export function selects(selector: Selector, labels: Value): boolean {
  for (const requirement of selector) if (!isMet(requirement, labels)) return false;
  return true;
}
