import type { ScalarShape, Shape } from '../../../k8s/builtins.js';
import { isList, isObject, own, type Value } from '../../../util/json.js';
import {
  and,
  atom,
  binary,
  cel,
  choose,
  dyn,
  FALSE,
  isFieldName,
  literal,
  NULL,
  or,
  select,
  TRUE,
  truth,
  type Code,
} from './code.js';

/** CEL's names for the types of JSON. */
export type Type = 'string' | 'int' | 'double' | 'bool' | 'list' | 'map';

/** A value that may be missing, and what is known of it before any request is seen. */
export interface Term {
  readonly present: Code;
  /** To be evaluated only where `present` holds. */
  readonly code: Code;
  /** It has one of these; with none, it may be anything. */
  readonly shapes: readonly Shape[];
  readonly known?: { readonly value: Value };
  /** The same value as a CEL optional, to be evaluated only where `guard` holds. It may hold null. */
  readonly optional?: { readonly guard: Code; readonly code: Code };
  /** The API server writes no null in it but those of `isEverNull`. */
  readonly isNullFree?: boolean;
  /** Fields that it always has. */
  readonly required?: readonly string[];
  /** Whether it is the policy author's own, and so may hold a pattern. */
  readonly isTrusted?: boolean;
}

const scalar = (name: ScalarShape['scalar']): Shape => ({ type: 'scalar', scalar: name });
export const ANY: Shape = { type: 'any' };
export const STRING = scalar('string');
export const listShape = (items: Shape): Shape => ({ type: 'list', items, mergeKeys: [] });

export const SHAPES: Record<Type, Shape> = {
  string: STRING,
  int: scalar('integer'),
  double: scalar('number'),
  bool: scalar('boolean'),
  list: listShape(ANY),
  map: { type: 'map', values: ANY },
};

const SCALAR_TYPES: Partial<Record<ScalarShape['scalar'], Type>> = {
  string: 'string',
  quantity: 'string',
  integer: 'int',
  boolean: 'bool',
};

function typeOfShape(shape: Shape): Type | undefined {
  if (shape.type === 'scalar') return SCALAR_TYPES[shape.scalar];
  return shape.type === 'any' ? undefined : shape.type === 'list' ? 'list' : 'map';
}

function typeOfValue(value: Value): Type {
  if (typeof value === 'number') return Number.isInteger(value) ? 'int' : 'double';
  if (typeof value === 'object') return isList(value) ? 'list' : 'map';
  return typeof value === 'boolean' ? 'bool' : 'string';
}

export function typeOf({ shapes, known }: Pick<Term, 'shapes' | 'known'>): Type | undefined {
  if (known) return typeOfValue(known.value);
  const types = [...new Set(shapes.map(typeOfShape))];
  return types.length === 1 ? types[0] : undefined;
}

export const isScalar = ({ shapes, known }: Term): boolean =>
  known
    ? typeof known.value !== 'object'
    : shapes.length > 0 && shapes.every(({ type }) => type === 'scalar');

export const isQuantity = ({ shapes }: Term): boolean =>
  shapes.length > 0 && shapes.every((shape) => shape.type === 'scalar' && shape.scalar === 'quantity');

export function constant(given: Value, isTrusted = false): Term {
  const value = given ?? undefined;
  const shapes = value === undefined ? [] : [SHAPES[typeOfValue(value)]];
  const code = isList(value) || isObject(value) ? dyn(literal(value)) : literal(value);
  return { present: truth(value !== undefined), code, shapes, known: { value }, isTrusted };
}

export const MISSING = constant(undefined);

export const certain = (code: Code, ...shapes: readonly Shape[]): Term => ({ present: TRUE, code, shapes });

/** A value of type `dyn` that is null when it is missing. */
export const nullable = (code: Code, ...shapes: readonly Shape[]): Term => ({
  present: binary(code, '!=', NULL),
  code,
  shapes,
});

/** The term, where it is known to be there. */
export const assumed = (term: Term): Term => ({ ...term, present: TRUE, optional: undefined });

/** `test` of the value, for a test that null fails: that saves asking whether the value is there. */
export const holdsOf = (term: Term, test: (code: Code) => Code): Code =>
  term.optional
    ? and(term.optional.guard, test(cel`${term.optional.code}.orValue(null)`))
    : and(term.present, test(term.code));

/** Whether the value is there and has this type. */
export function isA(term: Term, type: Type): Code {
  const actual = typeOf(term);
  if (actual) return actual === type ? term.present : FALSE;
  if (isScalar(term) && (type === 'list' || type === 'map')) return FALSE;
  return holdsOf(term, (code) => binary(cel`type(${code})`, '==', atom(type)));
}

/** The value, or else `otherwise`, as one expression of type `dyn`. */
export function valueOr(term: Term, otherwise: Code): Code {
  const { optional, present, code, isNullFree } = term;
  if (present === TRUE) return term.known ? dyn(code) : code;
  if (present === FALSE) return dyn(otherwise);
  if (optional?.guard === TRUE && (otherwise === NULL || (isNullFree && !present.opposite)))
    return cel`${optional.code}.orValue(${otherwise})`;
  return otherwise === NULL && present.text === nullable(code).present.text
    ? code
    : choose(present, code, otherwise);
}

/** `first ?? second`. */
export function either(first: Term, second: Term): Term {
  const isTrusted = first.isTrusted && second.isTrusted;
  if (first.present === TRUE || second.present === FALSE) return { ...first, isTrusted };
  if (first.present === FALSE) return { ...second, isTrusted };
  const shapes =
    first.shapes.length > 0 && second.shapes.length > 0 ? [...first.shapes, ...second.shapes] : [];
  return { present: or(first.present, second.present), code: valueOr(first, second.code), shapes, isTrusted };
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

export function field(term: Term, key: string): Term {
  if (term.known) return constant(own(term.known.value, key), term.isTrusted);
  const isMap = isA(term, 'map');
  if (isMap === FALSE) return MISSING;
  const code = select(term.code, key);
  const shapes = shapesAt(term.shapes, key);
  const isTyped = shapes.length > 0 && !shapes.includes(ANY) && !isEverNull(key, shapes);
  const isNullFree =
    isTyped && (term.isNullFree === true || key === 'metadata' || isScalar(certain(code, ...shapes)));
  if (term.required?.includes(key)) return { present: term.present, code, shapes, isNullFree };

  const chained = typeOf(term) ? term.optional : undefined;
  const optional = { guard: chained?.guard ?? isMap, code: select(chained?.code ?? term.code, key, '?') };
  const isThere = !isNullFree
    ? binary(cel`${optional.code}.orValue(null)`, '!=', NULL)
    : !chained && isFieldName(key)
      ? cel`has(${code})`
      : cel`${optional.code}.hasValue()`;
  return { present: and(optional.guard, isThere), code, shapes, optional, isNullFree };
}

export const fieldAt = (term: Term, ...keys: readonly string[]): Term => keys.reduce(field, term);

/** An item of a list or a value of a map, which `code` gives. */
export function childOf(parent: Term, code: Code): Term {
  const shapes = parent.shapes.flatMap((shape) => {
    if (shape.type === 'object') return [...shape.fields.values(), ANY];
    return shape.type === 'list' ? shape.items : shape.type === 'map' ? shape.values : ANY;
  });
  const isTyped = shapes.length > 0 && !shapes.some(({ type }) => type === 'any');
  return isTyped ? { ...certain(code, ...shapes), isNullFree: parent.isNullFree } : nullable(code);
}

export function itemAt(term: Term, index: number): Term {
  const value = term.known?.value;
  if (term.known) return constant(isList(value) ? value.at(index) : undefined, term.isTrusted);
  const size = cel`size(${term.code})`;
  const position = index < 0 ? binary(size, '-', literal(-index)) : literal(index);
  const item = childOf(term, cel`${term.code}[${position}]`);
  const present = and(
    isA(term, 'list'),
    binary(size, '>', literal(index < 0 ? -index - 1 : index)),
    item.present,
  );
  return present === FALSE ? MISSING : { ...item, present };
}
