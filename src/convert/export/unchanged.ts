import { ALL_FIELDS, childOf as fieldsUnder, EACH, type FieldSet } from '../../k8s/field-set.js';
import {
  and,
  atom,
  binary,
  cel,
  choose,
  dyn,
  FALSE,
  isFieldName,
  listOf,
  macro,
  not,
  NULL,
  or,
  TRUE,
  type Code,
} from './cel/code.js';
import { singular } from './cel/paths.js';
import { assumed, childOf, field, isA, isScalar, SHAPES, typeOf, valueOr, type Term } from './cel/term.js';
import type { VapBuilder } from './vap-builder.js';

const namedIn = (fields: FieldSet): [string, FieldSet][] =>
  [...fields.named.keys()].map((key) => [key, fieldsUnder(fields, key) ?? ALL_FIELDS]);

function isReadWhole(term: Term, fields: FieldSet): boolean {
  const each = fieldsUnder(fields, EACH);
  if (fields.keep === 'all' || isScalar(term) || term.known) return true;
  return each !== undefined && (each.keep === 'all' || isScalar(childOf(term, NULL)));
}

/** A value that is equal for two objects when the part of them that is read is. CEL can't pair two lists' items. */
function digest(term: Term, fields: FieldSet, key: string, builder: VapBuilder): Code {
  const { optional } = term;
  if (optional?.guard === TRUE && term.isNullFree) {
    if (isReadWhole(term, fields)) return optional.code;
    return builder.withName(isFieldName(key) ? key : 'value', (name) =>
      macro(
        optional.code,
        'optMap',
        name,
        digest({ ...assumed(term), code: atom(name) }, fields, key, builder),
      ),
    );
  }
  if (isReadWhole(term, fields)) return valueOr(term, NULL);
  const there = assumed(term);
  const each = fieldsUnder(fields, EACH);
  const ofList = (): Code =>
    each
      ? builder.withName(singular(key), (name) =>
          macro(term.code, 'map', name, digest(childOf(term, atom(name)), each, '', builder)),
        )
      : listOf([]);
  const ofMap = (): Code => {
    if (each) {
      builder.caveats.add(
        'an UPDATE that changes any part of a map inside a list is judged, even if the rule reads only some of it',
      );
      return term.code;
    }
    const parts = namedIn(fields).map(([name, inner]) =>
      digest(field({ ...there, shapes: mapShapes(term) }, name), inner, name, builder),
    );
    const [only] = parts;
    if (typeOf(term) && term.present === TRUE && only && parts.length === 1) return only;
    return typeOf(term) ? listOf(parts) : cel`{'fields': ${listOf(parts)}}`;
  };
  const type = typeOf(term);
  const value = type
    ? (type === 'list' ? ofList : ofMap)()
    : choose(isA(there, 'list'), ofList(), choose(isA(there, 'map'), ofMap(), term.code));
  return term.present === TRUE ? value : choose(term.present, dyn(value), NULL);
}

const mapShapes = (term: Term): Term['shapes'] => (typeOf(term) ? term.shapes : [SHAPES.map]);

/** Whether two values agree in everything that `fields` names. */
export function isUnchanged(now: Term, before: Term, fields: FieldSet, builder: VapBuilder, key = ''): Code {
  const isMap = isA(now, 'map');
  const wasMap = isA(before, 'map');
  if (isReadWhole(now, fields) || isMap === FALSE)
    return binary(digest(now, fields, key, builder), '==', digest(before, fields, key, builder));

  const [left, right] = [now, before].map((term) => ({ ...assumed(term), shapes: mapShapes(term) })) as [
    Term,
    Term,
  ];
  const each = fieldsUnder(fields, EACH);
  const everyEntry = (from: Term, to: Term): Code =>
    !each
      ? TRUE
      : builder.withName('key', (name) => {
          const one = childOf(from, cel`${from.code}[${name}]`);
          const other = childOf(to, cel`${to.code}[${name}]`);
          const isSame = and(
            binary(atom(name), 'in', to.code),
            from === left ? isUnchanged(one, other, each, builder) : TRUE,
          );
          return macro(from.code, 'all', name, or(not(one.present), isSame));
        });
  const asMaps = and(
    ...namedIn(fields).map(([name, inner]) =>
      isUnchanged(field(left, name), field(right, name), inner, builder, name),
    ),
    everyEntry(left, right),
    everyEntry(right, left),
  );
  if (typeOf(now)) return isMap === TRUE ? asMaps : and(binary(isMap, '==', wasMap), or(not(isMap), asMaps));
  const otherwise = (term: Term): Code =>
    choose(
      isA(term, 'list'),
      digest({ ...assumed(term), shapes: [SHAPES.list] }, fields, key, builder),
      valueOr(term, NULL),
    );
  return choose(and(isMap, wasMap), asMaps, binary(otherwise(now), '==', otherwise(before)));
}
