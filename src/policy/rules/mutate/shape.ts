import { childShape, type ScalarShape, type Shape } from '../../../k8s/builtins.js';
import { parseQuantity } from '../../../k8s/quantity.js';
import { EvaluationError, formatFieldPath, type FieldPath } from '../../../util/errors.js';
import { isList, isObject, own, type Json, type Value } from '../../../util/json.js';

// A patched object that the API server can't decode is a 500 whatever the failure policy, so types are checked here.

const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;
const TIMESTAMP = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;
const INTEGER = /^[+-]?\d+$/;
const NUMBER = /^[+-]?\d+(\.\d+)?([eE][+-]?\d{1,2})?$/;
const LONGEST_QUOTE = 60;

const isInt32 = (value: Json): boolean => typeof value === 'number' && (value | 0) === value;

function isBase64(text: string): boolean {
  const joined = text.replace(/[\r\n]/g, '');
  return joined.length % 4 === 0 && BASE64.test(joined);
}

/** What the schema wants, if `value` is not that. */
function unmetScalar(value: Json, { scalar, format }: ScalarShape): string | undefined {
  const unless = (fits: boolean, wanted: string): string | undefined => (fits ? undefined : wanted);
  switch (scalar) {
    case 'string':
      if (typeof value !== 'string') return 'a string';
      if (format === 'byte') return unless(isBase64(value), 'base64 text');
      return unless(
        format !== 'date-time' || (TIMESTAMP.test(value) && !Number.isNaN(Date.parse(value))),
        'a time such as 2030-01-31T00:00:00Z',
      );
    case 'integer':
      if (typeof value !== 'number' || !Number.isInteger(value)) return 'an integer';
      return format === 'int32'
        ? unless(isInt32(value), 'a 32-bit integer')
        : unless(Math.abs(value) < 2 ** 63, 'a 64-bit integer');
    case 'number':
      return unless(typeof value === 'number', 'a number');
    case 'boolean':
      return unless(typeof value === 'boolean', 'true or false');
    case 'quantity':
      return unless(parseQuantity(value) !== undefined, 'a quantity such as 100m or 1Gi');
    case 'int-or-string':
      return unless(typeof value === 'string' || isInt32(value), 'a 32-bit integer or a string');
  }
}

function unmet(value: Json, shape: Shape): string | undefined {
  if (shape.type === 'any') return undefined;
  if (shape.type === 'scalar') return unmetScalar(value, shape);
  if (shape.type === 'list') return isList(value) ? undefined : 'a list';
  return isObject(value) ? undefined : 'an object';
}

function describe(value: Json): string {
  if (isList(value)) return 'a list';
  if (isObject(value)) return 'an object';
  const text = JSON.stringify(value);
  return text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}...` : text;
}

/** Checks the type of `value` itself, not of what it contains. */
export function requireType(value: Json, shape: Shape | undefined, place: FieldPath): void {
  const wanted = shape && value !== null ? unmet(value, shape) : undefined;
  if (wanted === undefined) return;
  throw new EvaluationError(
    `${formatFieldPath(place) || 'the value'} must be ${wanted}, not ${describe(value)}`,
  );
}

/** Converts what YAML authors leave unquoted, and what templates read from annotations, to the schema's type. */
export function coerce(value: Json, shape: Shape | undefined): Json {
  if (shape?.type !== 'scalar' || typeof value === 'object') return value;
  if (typeof value !== 'string') {
    return shape.scalar === 'string' || shape.scalar === 'quantity' ? String(value) : value;
  }
  if (shape.scalar === 'integer' && INTEGER.test(value) && Number.isSafeInteger(Number(value))) {
    return Number(value);
  }
  if (shape.scalar === 'number' && NUMBER.test(value)) return Number(value);
  if (shape.scalar === 'boolean' && (value === 'true' || value === 'false')) return value === 'true';
  return value;
}

/** Throws an EvaluationError if a part of `after` that `before` does not share has the wrong type. */
export function checkShape(
  before: Value,
  after: Value,
  shape: Shape | undefined,
  place: FieldPath = [],
): void {
  if (before === after || after === undefined || !shape || shape.type === 'any') return;
  requireType(after, shape, place);
  if (isList(after)) {
    const old = isList(before) ? before : [];
    const kept = new Set(old);
    after.forEach((item, at) => {
      if (!kept.has(item)) checkShape(old[at], item, childShape(shape, at), [...place, at]);
    });
  } else if (isObject(after)) {
    for (const [key, value] of Object.entries(after)) {
      checkShape(own(before, key), value, childShape(shape, key), [...place, key]);
    }
  }
}
