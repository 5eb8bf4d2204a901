import type { FieldPath } from '../util/errors.js';
import { canonical, own, type Value } from '../util/json.js';
import { BODIES, ENUMS, RESOURCES, TYPES } from './builtins.generated.js';
import { KindCatalog, sameKind, type KindRef } from './kinds.js';

export { KUBERNETES_VERSION } from './builtins.generated.js';

/** What Kubernetes' OpenAPI says of a value: enough to check a path, merge a list and type a mutation. */
export type Shape =
  | ObjectShape
  | { readonly type: 'map'; readonly values: Shape }
  | ListShape
  | ScalarShape
  | { readonly type: 'any' };

export interface ObjectShape {
  readonly type: 'object';
  /** As `core.v1.Container`. Empty for a custom resource. */
  readonly name: string;
  readonly fields: ReadonlyMap<string, Shape>;
  /** It may have other fields too, of which nothing is known. */
  readonly isOpen?: boolean;
}

export interface ListShape {
  readonly type: 'list';
  readonly items: Shape;
  /** The fields that identify an item; empty when the list has none. */
  readonly mergeKeys: readonly string[];
  /** What an absent merge key stands for: a port's `protocol` is TCP. */
  readonly mergeKeyDefaults?: ReadonlyMap<string, string>;
}

export interface ScalarShape {
  readonly type: 'scalar';
  readonly scalar: 'string' | 'integer' | 'number' | 'boolean' | 'quantity' | 'int-or-string';
  /** A further demand that the API server makes when it decodes the value. */
  readonly format?: 'int32' | 'byte' | 'date-time';
  /** All that it can be, if that is a closed set. */
  readonly allowed?: readonly string[];
}

export function childShape(shape: Shape | undefined, step: string | number): Shape | undefined {
  switch (shape?.type) {
    case 'object':
      return shape.fields.get(String(step));
    case 'map':
      return shape.values;
    case 'list':
      return typeof step === 'number' || /^(\d+|-)$/.test(step) ? shape.items : undefined;
    case 'any':
      return shape;
    default:
      return undefined;
  }
}

/** The shape of what is at `place`; undefined where the schema has no such place. */
export const shapeAt = (shape: Shape | undefined, place: FieldPath): Shape | undefined =>
  place.reduce(childShape, shape);

export const mergeKeysOf = (shape: Shape | undefined): readonly string[] =>
  shape?.type === 'list' ? shape.mergeKeys : [];

/** Equal for items of a list that have the same merge keys. */
export function itemKeyOf(item: Value, list: Shape | undefined): string {
  const defaults = list?.type === 'list' ? list.mergeKeyDefaults : undefined;
  return canonical(mergeKeysOf(list).map((key) => own(item, key) ?? defaults?.get(key) ?? null));
}

/** The kinds that an API server serves by default, for use where there is no cluster to ask. */
export const builtinCatalog = new KindCatalog(RESOURCES);

export const isBuiltin = ({ group, kind }: KindRef): boolean =>
  builtinCatalog.find({ group, kind }) !== undefined;

const definitions = new Map(TYPES);
const enums = new Map(ENUMS);
const shapes = new Map<string, Shape>([
  ['any', { type: 'any' }],
  ['int32', { type: 'scalar', scalar: 'integer', format: 'int32' }],
  ['byte', { type: 'scalar', scalar: 'string', format: 'byte' }],
  ['date-time', { type: 'scalar', scalar: 'string', format: 'date-time' }],
  ...(['string', 'integer', 'number', 'boolean', 'quantity', 'int-or-string'] as const).map(
    (scalar): [string, Shape] => [scalar, { type: 'scalar', scalar }],
  ),
]);

/** Reads the table's notation: a type's name, `{}T` for a map, or `[key,key=default]T` for a list. */
export function shapeFor(notation: string): Shape {
  let shape = shapes.get(notation);
  if (!shape) {
    if (notation.startsWith('{}')) shape = { type: 'map', values: shapeFor(notation.slice(2)) };
    else shape = notation.startsWith('[') ? listShape(notation) : objectShape(notation);
    shapes.set(notation, shape);
  }
  return shape;
}

function listShape(notation: string): ListShape {
  const end = notation.indexOf(']');
  const mergeKeys: string[] = [];
  const defaults = new Map<string, string>();
  for (const entry of notation.slice(1, end).split(',')) {
    const [key, fallback] = entry.split('=');
    if (key) mergeKeys.push(key);
    if (key && fallback) defaults.set(key, fallback);
  }
  const items = shapeFor(notation.slice(end + 1));
  return { type: 'list', items, mergeKeys, ...(defaults.size > 0 && { mergeKeyDefaults: defaults }) };
}

/** The table gives an enum to the field, also where that is a list or a map of such values. */
function allowing(shape: Shape, allowed: readonly string[] | undefined): Shape {
  if (!allowed) return shape;
  if (shape.type === 'list') return { ...shape, items: allowing(shape.items, allowed) };
  if (shape.type === 'map') return { ...shape, values: allowing(shape.values, allowed) };
  return shape.type === 'scalar' ? { ...shape, allowed } : shape;
}

/** Fields are linked on first use, which keeps loading cheap and lets a type contain itself. */
function objectShape(name: string): Shape {
  const definition = definitions.get(name);
  if (definition === undefined) throw new Error(`the table of built-in kinds lacks the type ${name}`);
  let fields: Map<string, Shape> | undefined;
  return {
    type: 'object',
    name,
    get fields() {
      return (fields ??= new Map(
        definition.split(' ').map((entry) => {
          const colon = entry.indexOf(':');
          const field = entry.slice(0, colon);
          return [field, allowing(shapeFor(entry.slice(colon + 1)), enums.get(`${name}.${field}`))];
        }),
      ));
    },
  };
}

/** The shape of a built-in kind or of a subresource's body (Scale), at its pinned or else preferred version. */
export function shapeOf(kind: KindRef): Shape | undefined {
  const version = kind.version ?? builtinCatalog.find(kind)?.version;
  const body = BODIES.find((row) => sameKind(row, kind) && (!version || row.version === version));
  return body && shapeFor(body.type);
}

/** The shape of `metadata`, which custom resources share. */
export const objectMetaShape: Shape = shapeFor('meta.v1.ObjectMeta');

/** What every kind has. */
export const ANY_OBJECT: Shape = {
  type: 'object',
  name: '',
  fields: new Map([['metadata', objectMetaShape]]),
  isOpen: true,
};

/** Of a kind that is not built in, only `metadata` is known. */
export const shapeOfAnyKind = (kind: KindRef): Shape => shapeOf(kind) ?? ANY_OBJECT;
