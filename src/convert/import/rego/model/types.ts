// What is known of a value before there is one. It spares the output a test of each value's type.
import { builtinCatalog, shapeOfAnyKind, type Shape } from '../../../../k8s/builtins.js';
import type { KindRef } from '../../../../k8s/kinds.js';
import { isList, isObject, objectAt, own, type Json, type Value } from '../../../../util/json.js';

/** Bits, so that a union is `|`. A whole number is an INT, as in CEL, unless it is past 64 bits. */
export const T = {
  NULL: 1,
  BOOL: 2,
  INT: 4,
  FLOAT: 8,
  NUMBER: 12,
  STRING: 16,
  ARRAY: 32,
  OBJECT: 64,
  SET: 128,
  JSON: 127,
  ANY: 255,
} as const;
export const COLLECTION = T.ARRAY | T.OBJECT | T.SET;

export interface ValueType {
  readonly bits: number;
  /** The type of the value under a key, or of any item. */
  child(key?: string | number): ValueType;
  /** As a child: it is always there. */
  readonly isRequired?: boolean;
  /** Whether there may be a set inside, which JSON would turn into a list. */
  readonly holdsSets?: boolean;
  /** Whether it may be an object with a key that is no string, which JSON would turn into one. */
  readonly hasOtherKeys?: boolean;
  /** Every value that it has under the Constraint as it is written. No verdict may rest on this, since parameters can be edited. */
  readonly values?: readonly Json[];
}

export const NOTHING: ValueType = { bits: 0, child: () => NOTHING };
export const ANY_JSON: ValueType = { bits: T.JSON, child: () => ANY_JSON };

export const scalarType = (bits: number): ValueType => ({ bits, child: () => NOTHING });
export const required = (type: ValueType): ValueType => ({ ...type, isRequired: true });
export const mayBeSet = ({ bits, holdsSets }: ValueType): boolean =>
  (bits & T.SET) !== 0 || holdsSets === true;

export const collectionType = (bits: number, items: ValueType): ValueType => ({
  bits,
  holdsSets: mayBeSet(items),
  child: (key) => (bits === T.ARRAY && typeof key === 'string' ? NOTHING : { ...items, isRequired: false }),
});

export const objectType = (keys: ValueType, values: ValueType): ValueType => ({
  ...collectionType(T.OBJECT, values),
  hasOtherKeys: (keys.bits & ~T.STRING) !== 0,
});

export function unionType(types: readonly ValueType[]): ValueType {
  const possible = [...new Set(types)].filter(({ bits }) => bits !== 0);
  const [only = NOTHING] = possible;
  const isRequired = types.length > 0 && types.every((type) => type.isRequired);
  if (possible.length < 2) return { ...only, isRequired };
  // Remembered, since unions of unions would otherwise be gone through once for each way to reach them.
  const children = new Map<string | number | undefined, ValueType>();
  return {
    bits: possible.reduce((bits, type) => bits | type.bits, 0),
    isRequired,
    holdsSets: possible.some((type) => type.holdsSets),
    hasOtherKeys: possible.some((type) => type.hasOtherKeys),
    values: possible.every((type) => type.values)
      ? [...new Set(possible.flatMap((type) => type.values ?? []))]
      : undefined,
    child(key) {
      const child = children.get(key) ?? unionType(possible.map((type) => type.child(key)));
      children.set(key, child);
      return child;
    },
  };
}

/** A list or an object with exactly these entries, or with `others` under any further key. */
export function recordType(
  bits: number,
  entries: readonly (readonly [string | number, ValueType])[],
  others = NOTHING,
): ValueType {
  const fields = new Map(entries);
  let items: ValueType | undefined;
  return {
    bits,
    holdsSets: entries.some(([, type]) => mayBeSet(type)),
    child: (key) =>
      key === undefined ? (items ??= unionType([others, ...fields.values()])) : (fields.get(key) ?? others),
  };
}

const entriesIn = (value: Value): [string | number, Json][] =>
  isList(value)
    ? [...value.entries()]
    : Object.entries(objectAt(value)).map(([key, field]) => [key, field ?? null]);

function bitsOf(value: Json): number {
  if (typeof value === 'number')
    return Number.isInteger(value) && Math.abs(value) < 2 ** 63 ? T.INT : T.FLOAT;
  if (typeof value === 'object') return value === null ? T.NULL : isList(value) ? T.ARRAY : T.OBJECT;
  return typeof value === 'string' ? T.STRING : T.BOOL;
}

export const typeOfConstant = (value: Json): ValueType => ({
  ...recordType(
    bitsOf(value),
    entriesIn(value).map(([key, child]) => [key, required(typeOfConstant(child))]),
  ),
  values: [value],
});

const DECLARED: Partial<Record<string, number>> = {
  string: T.STRING,
  boolean: T.BOOL,
  integer: T.INT,
  number: T.NUMBER,
  array: T.ARRAY,
  object: T.OBJECT,
};

/** A parameter may be edited after the import, so any of it may come or go. It is taken to keep its type. */
export function typeOfParameter(values: readonly Json[], schema: Value): ValueType {
  const named = own(schema, 'type');
  const declared = (typeof named === 'string' && DECLARED[named]) || 0;
  const found = values.reduce<number>((bits, value) => bits | bitsOf(value), 0);
  const bits = declared | found | (declared === 0 && found & T.NUMBER ? T.NUMBER : 0) || T.JSON;
  return {
    bits,
    values,
    child(key) {
      if (!(bits & (typeof key === 'string' ? T.OBJECT : COLLECTION))) return NOTHING;
      const children = values
        .flatMap(entriesIn)
        .filter(([at, child]) => (key ?? at) === at && (child !== null || typeof at === 'number'));
      const field = typeof key === 'string' ? own(own(schema, 'properties'), key) : undefined;
      const type = typeOfParameter(
        children.map(([, child]) => child),
        field ?? own(schema, bits === T.ARRAY ? 'items' : 'additionalProperties'),
      );
      // A key that is computed may name a field that isn't set yet, and whose type differs from the others'.
      return key === undefined && bits !== T.ARRAY && isObject(own(schema, 'properties'))
        ? { ...ANY_JSON, values: type.values }
        : type;
    },
  };
}

const SCALARS = {
  string: T.STRING,
  boolean: T.BOOL,
  integer: T.INT,
  number: T.NUMBER,
  quantity: T.STRING | T.NUMBER,
  'int-or-string': T.STRING | T.INT,
};

/** A field that no shape has may be of another version of Kubernetes, so it can be anything. */
function typeOfShapes(shapes: readonly Shape[]): ValueType {
  if (shapes.length === 0 || shapes.some(({ type }) => type === 'any')) return ANY_JSON;
  const bits = shapes.reduce(
    (all, shape) =>
      all | (shape.type === 'scalar' ? SCALARS[shape.scalar] : shape.type === 'list' ? T.ARRAY : T.OBJECT),
    0,
  );
  const childrenOf = (shape: Shape, key: string | number | undefined): Shape[] => {
    if (shape.type === 'list') return typeof key === 'string' ? [] : [shape.items];
    if (shape.type === 'map') return [shape.values];
    if (shape.type !== 'object') return [];
    const field = typeof key === 'string' ? shape.fields.get(key) : undefined;
    return field ? [field] : key === undefined || shape.name === '' ? [{ type: 'any' }] : [];
  };
  return {
    bits,
    child: (key) =>
      bits & (typeof key === 'string' ? T.OBJECT : COLLECTION)
        ? typeOfShapes([...new Set(shapes.flatMap((shape) => childrenOf(shape, key)))])
        : NOTHING,
  };
}

/** The same, but with these children. */
const withChildren = (type: ValueType, children: Readonly<Record<string, ValueType>>): ValueType => ({
  ...type,
  child: (key) =>
    (typeof key === 'string' && Object.hasOwn(children, key) ? children[key] : undefined) ?? type.child(key),
});

export const TEXT = scalarType(T.STRING);

/** An object of one of these kinds; of any kind, if none is given. */
export function typeOfKinds(kinds: readonly KindRef[]): ValueType {
  const given = kinds.length > 0 ? kinds : [{ group: '*', kind: '*' }];
  // A kind that has left `extensions` was much the same there as in its new group.
  const current = given.map(
    ({ group, kind }) => (group === 'extensions' && builtinCatalog.named(kind)[0]) || { group, kind },
  );
  return withChildren(typeOfShapes(current.map(({ group, kind }) => shapeOfAnyKind({ group, kind }))), {
    apiVersion: required(TEXT),
    kind: required({ ...TEXT, values: kinds.length > 0 ? kinds.map(({ kind }) => kind) : undefined }),
  });
}

/** One that has been stored has a name. */
export function typeOfStored(kinds: readonly KindRef[], isNamespaced: boolean): ValueType {
  const type = typeOfKinds(kinds);
  const identity = { name: required(TEXT), ...(isNamespaced && { namespace: required(TEXT) }) };
  return withChildren(type, { metadata: required(withChildren(type.child('metadata'), identity)) });
}
