import { looselyEqual } from '../../../expression/equality.js';
import { isList, isObject, own, type Json } from '../../../util/json.js';
import type { VapBuilder } from '../vap-builder.js';
import { and, atom, binary, cel, FALSE, literal, macro, not, or, truth, type Code } from './code.js';
import { assumed, childOf, field, holdsOf, isA, isScalar, itemAt, typeOf, type Term } from './term.js';

/** Every scalar that equals this one, but for the letter case of a boolean's string form. */
function spellings(value: Json): Json[] {
  if (typeof value === 'number') return [value, String(value)];
  if (typeof value !== 'string') return [value];
  return [
    value,
    ...[Number(value), true, false].filter((other) => Number.isFinite(+other) && looselyEqual(value, other)),
  ];
}

export function isAmong(code: Code, values: readonly Json[]): Code {
  const [first, second] = [...new Set(values)];
  if (first === undefined) return FALSE;
  return second === undefined
    ? binary(code, '==', literal(first))
    : binary(code, 'in', literal([...new Set(values)]));
}

function equalsStructure(term: Term, value: Json, builder: VapBuilder): Code {
  const same = (child: Term, wanted: Json | undefined): Code =>
    wanted === null || wanted === undefined ? not(child.present) : equalsAny(child, [wanted], builder);
  const there = assumed(term);
  if (isList(value)) {
    const size = binary(cel`size(${term.code})`, '==', literal(value.length));
    return and(isA(term, 'list'), size, ...value.map((item, at) => same(itemAt(there, at), item)));
  }
  const keys = Object.keys(isObject(value) ? value : {});
  const hasNoOthers = builder.withName('key', (key) => {
    const isAbsent = not(childOf(term, cel`${term.code}[${key}]`).present);
    return macro(term.code, 'all', key, or(isAmong(atom(key), keys), isAbsent));
  });
  return and(isA(term, 'map'), hasNoOthers, ...keys.map((key) => same(field(there, key), own(value, key))));
}

/** Whether the value is there and loosely equals one of these. */
export function equalsAny(term: Term, values: readonly Json[], builder: VapBuilder): Code {
  const { known } = term;
  if (known)
    return truth(known.value !== undefined && values.some((value) => looselyEqual(known.value, value)));
  const type = typeOf(term);
  const scalars = values.filter((value) => typeof value !== 'object').flatMap(spellings);
  const possible = { string: type === 'string', number: type === 'int', boolean: type === 'bool' };
  const direct = Object.entries(possible).map(([name, isPossible]) => {
    const group = scalars.filter(
      (value) => typeof value === name && (type !== 'int' || Number.isInteger(value)),
    );
    return isPossible || !type ? holdsOf(term, (code) => isAmong(code, group)) : FALSE;
  });
  const words = values.filter((value) => typeof value === 'boolean').map(String);
  return or(
    ...direct,
    and(isA(term, 'string'), isAmong(cel`${term.code}.lowerAscii()`, words)),
    ...values
      .filter((value) => isList(value) || isObject(value))
      .map((value) => equalsStructure(term, value, builder)),
  );
}

/** Whether `text` is the string form of `value`. */
function spells(text: Term, value: Term): Code {
  const spelt = cel`string(${value.code})`;
  return and(
    isA(text, 'string'),
    or(
      and(or(isA(value, 'int'), isA(value, 'double')), binary(text.code, '==', spelt)),
      and(isA(value, 'bool'), binary(cel`${text.code}.lowerAscii()`, '==', spelt)),
    ),
  );
}

const isBuiltIn = ({ shapes }: Term): boolean =>
  shapes.length > 0 &&
  shapes.every((shape) => {
    const inner = shape.type === 'list' ? shape.items : shape.type === 'map' ? shape.values : shape;
    return inner.type !== 'any';
  });

/** Loose equality of two values that are there. */
export function areEqual(left: Term, right: Term, builder: VapBuilder): Code {
  if (right.known) return equalsAny(left, [right.known.value ?? null], builder);
  if (left.known) return areEqual(right, left, builder);
  if (![left, right].some(isScalar) && ![left, right].every(isBuiltIn))
    builder.caveats.add(
      'where two lists or maps from the request are compared, 80 and "80" inside them differ',
    );
  const leftType = typeOf(left);
  const rightType = typeOf(right);
  const isSame =
    leftType && rightType && leftType !== rightType ? FALSE : binary(left.code, '==', right.code);
  return or(isSame, spells(left, right), spells(right, left));
}
