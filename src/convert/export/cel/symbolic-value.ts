import type { ScalarShape, Shape } from '../../../k8s/builtins.js';
import { isList, isObject, own, type Value } from '../../../util/json.js';
import {
  and,
  raw,
  binary,
  cel,
  conditional,
  dyn,
  FALSE,
  isFieldName,
  literal,
  NULL,
  or,
  select,
  TRUE,
  boolLiteral,
  type CelExpr,
} from '../../cel-printer.js';

/** CEL's names for the types of JSON. */
export type JsonType = 'string' | 'int' | 'double' | 'bool' | 'list' | 'map';

/** A value that may be missing, and what is known of it before any request is seen. */
export interface SymbolicValue {
  readonly present: CelExpr;
  /** To be evaluated only where `present` holds. */
  readonly expr: CelExpr;
  /** It has one of these; with none, it may be anything. */
  readonly shapes: readonly Shape[];
  readonly known?: { readonly value: Value };
  /** The same value as a CEL optional, to be evaluated only where `guard` holds. It may hold null. */
  readonly optional?: { readonly guard: CelExpr; readonly expr: CelExpr };
  /** The API server writes no null in it but those of `isEverNull`. */
  readonly isNullFree?: boolean;
  /** Fields that it always has. */
  readonly required?: readonly string[];
  /** Whether it is the policy author's own, and so may hold a pattern. */
  readonly isFromPolicy?: boolean;
}

const scalar = (name: ScalarShape['scalar']): Shape => ({ type: 'scalar', scalar: name });
export const ANY: Shape = { type: 'any' };
export const STRING = scalar('string');
export const listShape = (items: Shape): Shape => ({ type: 'list', items, mergeKeys: [] });

export const SHAPES: Record<JsonType, Shape> = {
  string: STRING,
  int: scalar('integer'),
  double: scalar('number'),
  bool: scalar('boolean'),
  list: listShape(ANY),
  map: { type: 'map', values: ANY },
};

const SCALAR_TYPES: Partial<Record<ScalarShape['scalar'], JsonType>> = {
  string: 'string',
  quantity: 'string',
  integer: 'int',
  boolean: 'bool',
};

function typeOfShape(shape: Shape): JsonType | undefined {
  if (shape.type === 'scalar') return SCALAR_TYPES[shape.scalar];
  return shape.type === 'any' ? undefined : shape.type === 'list' ? 'list' : 'map';
}

function typeOfValue(value: Value): JsonType {
  if (typeof value === 'number') return Number.isInteger(value) ? 'int' : 'double';
  if (typeof value === 'object') return isList(value) ? 'list' : 'map';
  return typeof value === 'boolean' ? 'bool' : 'string';
}

export function typeOf({ shapes, known }: Pick<SymbolicValue, 'shapes' | 'known'>): JsonType | undefined {
  if (known) return typeOfValue(known.value);
  const types = [...new Set(shapes.map(typeOfShape))];
  return types.length === 1 ? types[0] : undefined;
}

export const isScalar = ({ shapes, known }: SymbolicValue): boolean =>
  known
    ? typeof known.value !== 'object'
    : shapes.length > 0 && shapes.every(({ type }) => type === 'scalar');

export const isQuantity = ({ shapes }: SymbolicValue): boolean =>
  shapes.length > 0 && shapes.every((shape) => shape.type === 'scalar' && shape.scalar === 'quantity');

export function constantValue(given: Value, isFromPolicy = false): SymbolicValue {
  const value = given ?? undefined;
  const shapes = value === undefined ? [] : [SHAPES[typeOfValue(value)]];
  const expr = isList(value) || isObject(value) ? dyn(literal(value)) : literal(value);
  return { present: boolLiteral(value !== undefined), expr, shapes, known: { value }, isFromPolicy };
}

export const MISSING = constantValue(undefined);

export const alwaysPresent = (expr: CelExpr, ...shapes: readonly Shape[]): SymbolicValue => ({
  present: TRUE,
  expr,
  shapes,
});

/** A value of type `dyn` that is null when it is missing. */
export const nullable = (expr: CelExpr, ...shapes: readonly Shape[]): SymbolicValue => ({
  present: binary(expr, '!=', NULL),
  expr,
  shapes,
});

/** The same value, where it is known to be there. */
export const assumePresent = (value: SymbolicValue): SymbolicValue => ({
  ...value,
  present: TRUE,
  optional: undefined,
});

/** `test` of the value, for a test that null fails: that saves asking whether the value is there. */
export const presentAnd = (value: SymbolicValue, test: (expr: CelExpr) => CelExpr): CelExpr =>
  value.optional
    ? and(value.optional.guard, test(cel`${value.optional.expr}.orValue(null)`))
    : and(value.present, test(value.expr));

/** Whether the value is there and has this type. */
export function isA(value: SymbolicValue, type: JsonType): CelExpr {
  const actual = typeOf(value);
  if (actual) return actual === type ? value.present : FALSE;
  if (isScalar(value) && (type === 'list' || type === 'map')) return FALSE;
  return presentAnd(value, (expr) => binary(cel`type(${expr})`, '==', raw(type)));
}

/** The value, or else `otherwise`, as one expression of type `dyn`. */
export function valueOr(value: SymbolicValue, otherwise: CelExpr): CelExpr {
  const { optional, present, expr, isNullFree } = value;
  if (present === TRUE) return value.known ? dyn(expr) : expr;
  if (present === FALSE) return dyn(otherwise);
  if (optional?.guard === TRUE && (otherwise === NULL || (isNullFree && !present.negation)))
    return cel`${optional.expr}.orValue(${otherwise})`;
  return otherwise === NULL && present.text === nullable(expr).present.text
    ? expr
    : conditional(present, expr, otherwise);
}

/** `first ?? second`. */
export function withFallback(first: SymbolicValue, second: SymbolicValue): SymbolicValue {
  const isFromPolicy = first.isFromPolicy && second.isFromPolicy;
  if (first.present === TRUE || second.present === FALSE) return { ...first, isFromPolicy };
  if (first.present === FALSE) return { ...second, isFromPolicy };
  const shapes =
    first.shapes.length > 0 && second.shapes.length > 0 ? [...first.shapes, ...second.shapes] : [];
  return {
    present: or(first.present, second.present),
    expr: valueOr(first, second.expr),
    shapes,
    isFromPolicy,
  };
}

/** Go writes null for an unset time, and for the one list of a pod that may be unset but is never left out. */
const isEverNull = (key: string, shapes: readonly Shape[]): boolean =>
  key === 'sources' || shapes.some((shape) => shape.type === 'scalar' && shape.format === 'date-time');

function shapesAt(shapes: readonly Shape[], key: string): Shape[] {
  return shapes.flatMap((shape) => {
    if (shape.type === 'object') return shape.fields.get(key) ?? [];
    return shape.type === 'map' ? shape.values : shape.type === 'any' ? ANY : [];
  });
}

export function field(value: SymbolicValue, key: string): SymbolicValue {
  if (value.known) return constantValue(own(value.known.value, key), value.isFromPolicy);
  const isMap = isA(value, 'map');
  if (isMap === FALSE) return MISSING;
  const expr = select(value.expr, key);
  const shapes = shapesAt(value.shapes, key);
  const isTyped = shapes.length > 0 && !shapes.includes(ANY) && !isEverNull(key, shapes);
  const isNullFree =
    isTyped && (value.isNullFree === true || key === 'metadata' || isScalar(alwaysPresent(expr, ...shapes)));
  if (value.required?.includes(key)) return { present: value.present, expr, shapes, isNullFree };

  const chained = typeOf(value) ? value.optional : undefined;
  const optional = { guard: chained?.guard ?? isMap, expr: select(chained?.expr ?? value.expr, key, '?') };
  const isThere = !isNullFree
    ? binary(cel`${optional.expr}.orValue(null)`, '!=', NULL)
    : !chained && isFieldName(key)
      ? cel`has(${expr})`
      : cel`${optional.expr}.hasValue()`;
  return { present: and(optional.guard, isThere), expr, shapes, optional, isNullFree };
}

export const fieldAt = (value: SymbolicValue, ...keys: readonly string[]): SymbolicValue =>
  keys.reduce(field, value);

/** An item of a list or a value of a map, which `expr` gives. */
export function elementOf(parent: SymbolicValue, expr: CelExpr): SymbolicValue {
  const shapes = parent.shapes.flatMap((shape) => {
    if (shape.type === 'object') return [...shape.fields.values(), ANY];
    return shape.type === 'list' ? shape.items : shape.type === 'map' ? shape.values : ANY;
  });
  const isTyped = shapes.length > 0 && !shapes.some(({ type }) => type === 'any');
  return isTyped ? { ...alwaysPresent(expr, ...shapes), isNullFree: parent.isNullFree } : nullable(expr);
}

export function itemAt(value: SymbolicValue, index: number): SymbolicValue {
  const list = value.known?.value;
  if (value.known) return constantValue(isList(list) ? list.at(index) : undefined, value.isFromPolicy);
  const size = cel`size(${value.expr})`;
  const position = index < 0 ? binary(size, '-', literal(-index)) : literal(index);
  const item = elementOf(value, cel`${value.expr}[${position}]`);
  const present = and(
    isA(value, 'list'),
    binary(size, '>', literal(index < 0 ? -index - 1 : index)),
    item.present,
  );
  return present === FALSE ? MISSING : { ...item, present };
}
