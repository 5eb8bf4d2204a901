import type { z } from 'zod';
import type { PolicySpec } from '../../../policy/schema.js';
import type { FieldPath } from '../../../util/errors.js';
import { isList, isObject, type Json, type Value } from '../../../util/json.js';

/** What one Gatekeeper object becomes. */
export interface Conversion {
  readonly spec: PolicySpec;
  /** What its owner should know before applying it. */
  readonly notes: readonly string[];
}

/** Why an object can't be converted. */
export class Unconvertible extends Error {
  constructor(
    message: string,
    readonly place: FieldPath = [],
  ) {
    super(message);
  }
}

function withoutNulls(value: Value): Value {
  if (isList(value)) return value.map((item) => withoutNulls(item) ?? null);
  if (!isObject(value)) return value;
  const fields = Object.entries(value).filter(([, field]) => field !== null);
  return Object.fromEntries(fields.map(([key, field]) => [key, withoutNulls(field)]));
}

/** Checks the part of an object at `place`. As for the API server, a null field is an absent one. */
export function parsed<Schema extends z.ZodType>(
  schema: Schema,
  value: Value,
  place: FieldPath,
): z.infer<Schema> {
  const result = schema.safeParse(withoutNulls(value ?? {}));
  if (result.success) return result.data;
  const { message = '', path = [] } = result.error.issues[0] ?? {};
  throw new Unconvertible(message.replace(/^Invalid \w+: /, ''), [
    ...place,
    ...path.filter((step) => typeof step !== 'symbol'),
  ]);
}

/** Text that stays text where a template could be. */
export const literalText = (text: string): string => text.replaceAll('{{', '\\{{');

export function literalValue(value: Json): Json {
  if (typeof value === 'string') return literalText(value);
  if (isList(value)) return value.map(literalValue);
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => [literalText(key), literalValue(field ?? null)]),
  );
}

export const quotedInPath = (text: string): string => `'${text.replace(/['\\]/g, '\\$&')}'`;

/** The step of a path that reads a field, whatever its name. */
export const pathStep = (key: string): string =>
  /^[A-Za-z_]\w*$/.test(key) ? `.${key}` : `[${quotedInPath(key)}]`;
