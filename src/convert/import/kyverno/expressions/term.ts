// What an expression of Kyverno's stands for: CEL that gives its value, and what is known of that at import.
import type { Shape } from '../../../../k8s/builtins.js';
import { isList, isObject, own, type Json } from '../../../../util/json.js';
import {
  and,
  binary,
  cel,
  commaSeparated,
  conditional,
  FALSE,
  literal,
  NULL,
  or,
  raw,
  select,
  stringLiteral,
  TRUE,
  type CelExpr,
} from '../../../cel-printer.js';
import { fieldStep } from '../../builders/paths.js';

export type TermType = 'string' | 'number' | 'boolean' | 'list' | 'map';

export interface Term {
  /** It has one of these, unless it is null. */
  readonly shapes: readonly Shape[];
  /** Whether it is not null. */
  readonly present: CelExpr;
  /** Its value, if it is not null. */
  readonly direct: CelExpr;
  /** Its value, or null. */
  readonly value: CelExpr;
  /** The same as one of CEL's optionals, where that reads well. */
  readonly optional?: CelExpr;
  /** For a list: itself, or an empty one in place of null. */
  readonly orEmpty?: CelExpr;
  readonly hasNullItems?: boolean;
  /** For a list that is written out: its items. */
  readonly parts?: readonly Term[];
  readonly constant?: Json;
  /** As a policy's path, if it is one. */
  readonly path?: string;
  /** For the text of a number: that number. */
  readonly number?: CelExpr;
  /** It has no `*` or `?` in it, and is no quantity. For a list, that holds of each item. */
  readonly isPlain?: boolean;
  /** It is one of two terms, of which more is known than of their union. */
  readonly choice?: { readonly test: CelExpr; readonly yes: Term; readonly no: Term };
  /** The constants that it can be. */
  readonly options?: readonly Json[];
  /** Where this is false, a function in it is given null, which is an error. */
  readonly valid?: CelExpr;
  /** For a value that is not there as a whole, such as `request`: some of its fields. */
  readonly fields?: (name: string) => Term | undefined;
}

export const UNKNOWN: Shape = { type: 'any' };
export const TYPE_SHAPES = {
  string: { type: 'scalar', scalar: 'string' },
  number: { type: 'scalar', scalar: 'number' },
  boolean: { type: 'scalar', scalar: 'boolean' },
  list: { type: 'list', items: UNKNOWN, mergeKeys: [] },
  map: { type: 'map', values: UNKNOWN },
} satisfies Record<TermType, Shape>;

export const listsOf = (items: readonly Shape[]): Shape[] =>
  (items.length > 0 ? items : [UNKNOWN]).map((shape) => ({ type: 'list', items: shape, mergeKeys: [] }));

function typesOfShape(shape: Shape): TermType[] {
  if (shape.type === 'any') return ['string', 'number', 'boolean', 'list', 'map'];
  if (shape.type !== 'scalar') return [shape.type === 'list' ? 'list' : 'map'];
  if (shape.scalar === 'string' || shape.scalar === 'boolean') return [shape.scalar];
  return shape.scalar === 'integer' || shape.scalar === 'number' ? ['number'] : ['string', 'number'];
}

/** Those that it may have. None, for null. */
export const typesOf = ({ shapes }: Term): TermType[] => [...new Set(shapes.flatMap(typesOfShape))];

export const isOnly = (term: Term, type: TermType): boolean => typesOf(term).every((one) => one === type);

/** Whether a term that is not null is of the type. */
export function hasType(term: Term, type: TermType): CelExpr {
  if (!typesOf(term).includes(type)) return FALSE;
  if (isOnly(term, type)) return TRUE;
  const actual = cel`type(${term.direct})`;
  return type === 'number'
    ? binary(actual, 'in', raw('[int, double]'))
    : binary(actual, '==', raw(type === 'boolean' ? 'bool' : type));
}

export const isPod = ({ shapes }: Term): boolean =>
  shapes.every((shape) => shape.type === 'object' && shape.name === 'core.v1.Pod');

export function certain(expr: CelExpr, shapes: readonly Shape[] | TermType, more: Partial<Term> = {}): Term {
  return {
    shapes: typeof shapes === 'string' ? [TYPE_SHAPES[shapes]] : shapes,
    present: TRUE,
    direct: expr,
    value: expr,
    ...more,
  };
}

export const uncertain = (expr: CelExpr, shapes: readonly Shape[], more: Partial<Term> = {}): Term =>
  certain(expr, shapes, { present: binary(expr, '!=', NULL), ...more });

/** The same term where it is known not to be null, and perhaps to be of a type. */
export function assumed(term: Term, type?: TermType): Term {
  const shapes = type
    ? term.shapes.flatMap((shape) => {
        const types = typesOfShape(shape);
        return types.includes(type) ? [types.length === 1 ? shape : TYPE_SHAPES[type]] : [];
      })
    : term.shapes;
  const { direct } = term;
  return {
    ...term,
    shapes,
    present: TRUE,
    value: direct,
    optional: undefined,
    orEmpty: undefined,
    choice: undefined,
  };
}

/** Null unless `test` holds. */
export function onlyIf(test: CelExpr, term: Term): Term {
  if (test === TRUE) return term;
  if (test === FALSE) return constantTerm(null);
  const { shapes, direct, hasNullItems, isPlain, options, valid, parts } = term;
  const value = conditional(test, term.value, NULL);
  const guarded = valid && conditional(test, valid, TRUE);
  return {
    shapes,
    direct,
    hasNullItems,
    isPlain,
    options,
    parts,
    valid: guarded,
    present: and(test, term.present),
    value,
  };
}

export function chosen(test: CelExpr, yes: Term, no: Term): Term {
  if (test === TRUE || test === FALSE) return test === TRUE ? yes : no;
  if (no.present === FALSE) return onlyIf(test, yes);
  const value = conditional(test, yes.value, no.value);
  const present = yes.present === TRUE ? or(test, no.present) : conditional(test, yes.present, no.present);
  return certain(value, [...yes.shapes, ...no.shapes], {
    present,
    choice: { test, yes, no },
    hasNullItems: yes.hasNullItems ?? no.hasNullItems,
    isPlain: yes.isPlain && no.isPlain,
  });
}

/** Tallygate's CEL takes mixed lists and maps, so these need none of the `dyn` that an export does. */
export const celList = (items: readonly CelExpr[]): CelExpr => cel`[${commaSeparated(items)}]`;
export const celMap = (entries: readonly (readonly [CelExpr, CelExpr])[]): CelExpr =>
  cel`{${commaSeparated(entries.map(([key, value]) => cel`${key}: ${value}`))}}`;

function celValue(value: Json): CelExpr {
  if (isList(value)) return celList(value.map(celValue));
  if (!isObject(value)) return literal(value);
  return celMap(Object.entries(value).map(([key, field]) => [stringLiteral(key), celValue(field ?? null)]));
}

function shapesOfValue(value: Json): Shape[] {
  if (value === null) return [];
  if (isList(value))
    return value.length > 0 ? listsOf([...new Set(value.flatMap(shapesOfValue))]) : [EMPTY_LIST];
  return [TYPE_SHAPES[isObject(value) ? 'map' : (typeof value as TermType)]];
}

/** It says nothing of the items of a list that it stands in for. */
const EMPTY_LIST: Shape = { ...TYPE_SHAPES.list };

export const constantTerm = (constant: Json): Term =>
  certain(celValue(constant), shapesOfValue(constant), {
    constant,
    present: constant === null ? FALSE : TRUE,
    hasNullItems: isList(constant) && constant.includes(null),
    isPlain: constant === '' || (typeof constant === 'string' && /^[A-Za-z][^*?]*$/.test(constant)),
  });

const orUnknown = (shapes: readonly Shape[]): readonly Shape[] =>
  shapes.length > 0 ? [...new Set(shapes)] : [UNKNOWN];

export const itemShapes = ({ shapes }: Term): readonly Shape[] =>
  orUnknown(
    shapes.flatMap((shape) => {
      if (shape === EMPTY_LIST) return [];
      return shape.type === 'list' ? [shape.items] : shape.type === 'any' ? [shape] : [];
    }),
  );

/** Of one field, or without a name of any. */
export const fieldShapes = ({ shapes }: Term, name?: string): readonly Shape[] =>
  orUnknown(
    shapes.flatMap((shape) => {
      if (shape.type === 'object') return name === undefined ? [UNKNOWN] : (shape.fields.get(name) ?? []);
      return shape.type === 'map' ? [shape.values] : shape.type === 'any' ? [shape] : [];
    }),
  );

export function optionalTerm(
  optional: CelExpr,
  direct: CelExpr,
  shapes: readonly Shape[],
  more: Partial<Term> = {},
): Term {
  const present = cel`${optional}.hasValue()`;
  return { shapes, optional, direct, present, value: cel`${optional}.orValue(null)`, ...more };
}

/** The API server allows no `*` in these, and one that is a quantity equals only itself. */
const PLAIN_PATH = /^(object|oldObject)\.(kind|apiVersion|metadata\.namespace)$/;
const NAMED_BY_LABEL = /^core\.v1\.((Ephemeral)?Container|Volume(Mount)?)$/;
const ALWAYS_THERE = /^object\.(kind|apiVersion|metadata)$/;

/** `isStrict`: that the field is missing is an error, as it is at the top of one of Kyverno's expressions. */
export function fieldTerm(parent: Term, name: string, isStrict = false): Term {
  const given = parent.fields?.(name);
  if (given) return given;
  if (
    parent.constant !== undefined &&
    !(isStrict && isObject(parent.constant) && own(parent.constant, name) === undefined)
  )
    return constantTerm(own(parent.constant, name) ?? null);
  if (!typesOf(parent).includes('map')) return constantTerm(null);
  const shapes = fieldShapes(parent, name);
  const direct = select(parent.direct, name);
  const path = parent.path && parent.path + fieldStep(name);
  const isLabel =
    name === 'name' &&
    parent.shapes.every((shape) => shape.type === 'object' && NAMED_BY_LABEL.test(shape.name));
  const more = { isPlain: isLabel || PLAIN_PATH.test(path ?? ''), valid: parent.valid };
  // An object with a container that has no name is invalid.
  if (ALWAYS_THERE.test(path ?? '') || (isLabel && parent.present === TRUE))
    return certain(direct, shapes, { ...more, path });
  if (isStrict) return onlyIf(parent.present, certain(direct, shapes, more));
  return optionalTerm(select(parent.optional ?? parent.value, name, '?'), direct, shapes, { ...more, path });
}

/** A field whose name is worked out. */
export function entryTerm(parent: Term, key: Term, isStrict = false): Term {
  if (typeof key.constant === 'string') return fieldTerm(parent, key.constant, isStrict);
  const shapes = fieldShapes(parent);
  const direct = cel`${parent.direct}[${key.value}]`;
  const options = isObject(parent.constant)
    ? Object.values(parent.constant).map((one) => one ?? null)
    : undefined;
  if (isStrict) return onlyIf(parent.present, certain(direct, shapes, { options }));
  return optionalTerm(cel`${parent.optional ?? parent.value}[?${key.value}]`, direct, shapes, { options });
}

export const valueOrElse = (term: Term, fallback: CelExpr): CelExpr =>
  term.optional
    ? cel`${term.optional}.orValue(${fallback})`
    : conditional(term.present, term.direct, fallback);

/** Its items if it is a list, and else none. */
export function itemsOrNone(term: Term): CelExpr {
  if (term.orEmpty) return term.orEmpty;
  if (isOnly(term, 'list')) return valueOrElse(term, raw('[]'));
  return conditional(binary(cel`type(${term.value})`, '==', raw('list')), term.direct, raw('[]'));
}

/** As Kyverno writes it into a string: JSON, unless it is a string already. */
export function insertedText(term: Term): Term {
  if (term.constant !== undefined)
    return constantTerm(typeof term.constant === 'string' ? term.constant : JSON.stringify(term.constant));
  const { isPlain, valid } = term;
  if (
    term.present === TRUE &&
    term.shapes.every((shape) => shape.type === 'scalar' && shape.scalar === 'integer')
  )
    return certain(cel`string(${term.direct})`, 'string', { valid });
  if (isOnly(term, 'string'))
    return term.present === TRUE
      ? term
      : certain(valueOrElse(term, stringLiteral('null')), 'string', { isPlain, valid });
  const isString = typesOf(term).includes('string')
    ? binary(cel`type(${term.value})`, '==', raw('string'))
    : FALSE;
  return certain(conditional(isString, term.direct, cel`json.marshal(${term.value})`), 'string', { valid });
}

/** Of a string, a number or a boolean that is not null. */
export function scalarText(term: Term): Term {
  if (term.constant !== undefined) return insertedText(term);
  if (isOnly(term, 'string')) return assumed(term);
  return certain(cel`string(${term.direct})`, 'string', {
    number: isOnly(term, 'number') ? term.direct : undefined,
  });
}

/** Whether, in a template, its last character would escape or open the braces after it. */
export const spoilsNextPiece = ({ constant }: Term): boolean =>
  typeof constant === 'string' && /[\\{]$/.test(constant);
