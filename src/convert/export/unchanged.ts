import { ALL_FIELDS, childOf, EACH, type FieldSet } from '../../k8s/field-set.js';
import {
  and,
  raw,
  binary,
  cel,
  conditional,
  dyn,
  FALSE,
  isFieldName,
  listLiteral,
  macro,
  not,
  NULL,
  or,
  TRUE,
  type CelExpr,
  mapLiteral,
  stringLiteral,
} from '../cel-printer.js';
import { singular } from './cel/paths.js';
import {
  assumePresent,
  elementOf,
  field,
  isA,
  isScalar,
  SHAPES,
  typeOf,
  valueOr,
  type SymbolicValue,
} from './cel/symbolic-value.js';
import type { VapBuilder } from './vap-builder.js';

const namedIn = (fields: FieldSet): [string, FieldSet][] =>
  [...fields.named.keys()].map((key) => [key, childOf(fields, key) ?? ALL_FIELDS]);

function isReadWhole(value: SymbolicValue, fields: FieldSet): boolean {
  const each = childOf(fields, EACH);
  if (fields.keep === 'all' || isScalar(value) || value.known) return true;
  return each !== undefined && (each.keep === 'all' || isScalar(elementOf(value, NULL)));
}

/** A value that is equal for two objects when the part of them that is read is. CEL can't pair two lists' items. */
function comparable(value: SymbolicValue, fields: FieldSet, key: string, builder: VapBuilder): CelExpr {
  const { optional } = value;
  if (optional?.guard === TRUE && value.isNullFree) {
    if (isReadWhole(value, fields)) return optional.expr;
    return builder.withName(isFieldName(key) ? key : 'value', (name) =>
      macro(
        optional.expr,
        'optMap',
        name,
        comparable({ ...assumePresent(value), expr: raw(name) }, fields, key, builder),
      ),
    );
  }
  if (isReadWhole(value, fields)) return valueOr(value, NULL);
  const there = assumePresent(value);
  const each = childOf(fields, EACH);
  const ofList = (): CelExpr =>
    each
      ? builder.withName(singular(key), (name) =>
          macro(value.expr, 'map', name, comparable(elementOf(value, raw(name)), each, '', builder)),
        )
      : listLiteral([]);
  const ofMap = (): CelExpr => {
    if (each) {
      builder.caveats.add(
        'an UPDATE that changes any part of a map inside a list is judged, even if the rule reads only some of it',
      );
      return value.expr;
    }
    const parts = namedIn(fields).map(([name, inner]) =>
      comparable(field({ ...there, shapes: mapShapes(value) }, name), inner, name, builder),
    );
    const [only] = parts;
    if (typeOf(value) && value.present === TRUE && only && parts.length === 1) return only;
    return typeOf(value) ? listLiteral(parts) : mapLiteral([[stringLiteral('fields'), listLiteral(parts)]]);
  };
  const type = typeOf(value);
  const compared = type
    ? (type === 'list' ? ofList : ofMap)()
    : conditional(isA(there, 'list'), ofList(), conditional(isA(there, 'map'), ofMap(), value.expr));
  return value.present === TRUE ? compared : conditional(value.present, dyn(compared), NULL);
}

const mapShapes = (value: SymbolicValue): SymbolicValue['shapes'] =>
  typeOf(value) ? value.shapes : [SHAPES.map];

/** Whether two values agree in everything that `fields` names. */
export function isUnchanged(
  now: SymbolicValue,
  before: SymbolicValue,
  fields: FieldSet,
  builder: VapBuilder,
  key = '',
): CelExpr {
  const isMap = isA(now, 'map');
  const wasMap = isA(before, 'map');
  if (isReadWhole(now, fields) || isMap === FALSE)
    return binary(comparable(now, fields, key, builder), '==', comparable(before, fields, key, builder));

  const [left, right] = [now, before].map((value) => ({
    ...assumePresent(value),
    shapes: mapShapes(value),
  })) as [SymbolicValue, SymbolicValue];
  const each = childOf(fields, EACH);
  const everyEntry = (from: SymbolicValue, to: SymbolicValue): CelExpr =>
    !each
      ? TRUE
      : builder.withName('key', (name) => {
          const one = elementOf(from, cel`${from.expr}[${name}]`);
          const other = elementOf(to, cel`${to.expr}[${name}]`);
          const isSame = and(
            binary(raw(name), 'in', to.expr),
            from === left ? isUnchanged(one, other, each, builder) : TRUE,
          );
          return macro(from.expr, 'all', name, or(not(one.present), isSame));
        });
  const asMaps = and(
    ...namedIn(fields).map(([name, inner]) =>
      isUnchanged(field(left, name), field(right, name), inner, builder, name),
    ),
    everyEntry(left, right),
    everyEntry(right, left),
  );
  if (typeOf(now)) return isMap === TRUE ? asMaps : and(binary(isMap, '==', wasMap), or(not(isMap), asMaps));
  const otherwise = (value: SymbolicValue): CelExpr =>
    conditional(
      isA(value, 'list'),
      comparable({ ...assumePresent(value), shapes: [SHAPES.list] }, fields, key, builder),
      valueOr(value, NULL),
    );
  return conditional(and(isMap, wasMap), asMaps, binary(otherwise(now), '==', otherwise(before)));
}
