import { z } from 'zod';
import { SELECTOR_OPERATORS } from '../k8s/selector.js';
import type { Json } from '../util/json.js';
import type { OperatorName } from './operators.js';

/** Free-form. What reaches a schema was parsed from JSON or YAML, so there is nothing to check. */
export const anyValue = z.any() as z.ZodType<Json>;
export const anyObject = z.record(z.string(), anyValue);
export const pathSchema = z.string().min(1);
export const boundName = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, 'must be letters, digits and _, and not start with a digit');
export const amountSchema = z.union([z.number(), z.string()], 'must be a number, a quantity or a template');
export const scalarSchema = z.union([z.string(), z.number(), z.boolean()], 'must be a string');

export const selectorSchema = z.strictObject({
  matchLabels: z.record(z.string(), scalarSchema).optional().describe('Labels that must have these values.'),
  matchExpressions: z
    .array(
      z
        .strictObject({
          key: z.string().min(1).describe('The label.'),
          operator: z.enum(SELECTOR_OPERATORS).describe('How the label is tested.'),
          values: z.array(scalarSchema).optional().describe('For In and NotIn.'),
        })
        .refine(
          ({ operator, values = [] }) => operator.endsWith('In') === values.length > 0,
          'In and NotIn need values; Exists and DoesNotExist take none',
        ),
    )
    .optional()
    .describe('Requirements that must all hold.'),
});

const texts = z.union(
  [z.string(), z.number(), z.array(z.union([z.string(), z.number()]))],
  'must be a string or a list of strings',
);
const members = z.union(
  [z.array(anyValue), z.string().includes('{{', 'must be a list, as in [a, b]')],
  'must be a list, or a template that gives one',
);

export type ConditionSpec = Partial<Record<OperatorName, Json>> & {
  path?: string;
  every?: string;
  some?: string;
  none?: string;
  as?: string;
  satisfies?: ConditionSpec[];
  all?: ConditionSpec[];
  any?: ConditionSpec[];
  not?: ConditionSpec;
  cel?: string;
  message?: string;
};

const nested = z.lazy(() => conditionSchema);

export const conditionSchema: z.ZodType<ConditionSpec> = z
  .strictObject({
    path: pathSchema.describe('Tests the one value at this path.'),
    every: pathSchema.describe('Every value at this path must pass.'),
    some: pathSchema.describe('At least one value at this path must pass.'),
    none: pathSchema.describe('No value at this path may pass.'),
    as: boundName.describe('Names each value of every, some or none, for satisfies and message.'),
    satisfies: z.array(nested).min(1).describe('Conditions on each value of every, some or none.'),
    all: z.array(nested).min(1).describe('Conditions that must all hold.'),
    any: z.array(nested).min(1).describe('Conditions of which one must hold.'),
    not: nested.describe('A condition that must not hold.'),
    cel: z.string().min(1).describe('A CEL expression that must be true.'),
    message: z.string().describe('Under require: the message when this fails. It can read value and field.'),
    exists: z.boolean().describe('The value is (true) or is not (false) there.'),
    equals: anyValue.describe('The value equals this. A boolean or number also equals its string form.'),
    notEquals: anyValue.describe('The value is missing or differs from this.'),
    in: members.describe('The value equals one of these.'),
    notIn: members.describe('The value is missing or equals none of these.'),
    startsWith: texts.describe('The string starts with this, or with any of these.'),
    endsWith: texts.describe('The string ends with this, or with any of these.'),
    like: texts.describe('The string fits this glob, or any of these.'),
    matches: texts.describe('This RE2 expression, or any of these, matches somewhere in the string.'),
    lessThan: amountSchema.describe('The number, quantity or time is below this.'),
    atMost: amountSchema.describe('The number, quantity or time is this or below.'),
    greaterThan: amountSchema.describe('The number, quantity or time is above this.'),
    atLeast: amountSchema.describe('The number, quantity or time is this or above.'),
  })
  .partial();

export const conditionsSchema = z.array(conditionSchema);
