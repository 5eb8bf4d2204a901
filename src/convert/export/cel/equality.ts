import { looselyEqual } from '../../../expression/equality.js';
import { isList, isObject, own, type Json } from '../../../util/json.js';
import type { VapBuilder } from '../vap-builder.js';
import {
  and,
  raw,
  binary,
  cel,
  FALSE,
  literal,
  macro,
  not,
  or,
  boolLiteral,
  type CelExpr,
} from '../../cel-printer.js';
import {
  assumePresent,
  elementOf,
  field,
  presentAnd,
  isA,
  isScalar,
  itemAt,
  typeOf,
  type SymbolicValue,
} from './symbolic-value.js';

/** Every scalar that equals this one, but for the letter case of a boolean's string form. */
function equalScalars(value: Json): Json[] {
  if (typeof value === 'number') return [value, String(value)];
  if (typeof value !== 'string') return [value];
  return [
    value,
    ...[Number(value), true, false].filter((other) => Number.isFinite(+other) && looselyEqual(value, other)),
  ];
}

export function isAmong(expr: CelExpr, values: readonly Json[]): CelExpr {
  const [first, second] = [...new Set(values)];
  if (first === undefined) return FALSE;
  return second === undefined
    ? binary(expr, '==', literal(first))
    : binary(expr, 'in', literal([...new Set(values)]));
}

function equalsStructure(value: SymbolicValue, json: Json, builder: VapBuilder): CelExpr {
  const same = (child: SymbolicValue, wanted: Json | undefined): CelExpr =>
    wanted === null || wanted === undefined ? not(child.present) : equalsAny(child, [wanted], builder);
  const there = assumePresent(value);
  if (isList(json)) {
    const size = binary(cel`size(${value.expr})`, '==', literal(json.length));
    return and(isA(value, 'list'), size, ...json.map((item, at) => same(itemAt(there, at), item)));
  }
  const keys = Object.keys(isObject(json) ? json : {});
  const hasNoOthers = builder.withName('key', (key) => {
    const isAbsent = not(elementOf(value, cel`${value.expr}[${key}]`).present);
    return macro(value.expr, 'all', key, or(isAmong(raw(key), keys), isAbsent));
  });
  return and(isA(value, 'map'), hasNoOthers, ...keys.map((key) => same(field(there, key), own(json, key))));
}

/** Whether the value is there and loosely equals one of these. */
export function equalsAny(value: SymbolicValue, candidates: readonly Json[], builder: VapBuilder): CelExpr {
  const { known } = value;
  if (known)
    return boolLiteral(
      known.value !== undefined && candidates.some((json) => looselyEqual(known.value, json)),
    );
  const type = typeOf(value);
  const scalars = candidates.filter((json) => typeof json !== 'object').flatMap(equalScalars);
  const possible = { string: type === 'string', number: type === 'int', boolean: type === 'bool' };
  const direct = Object.entries(possible).map(([name, isPossible]) => {
    const group = scalars.filter(
      (json) => typeof json === name && (type !== 'int' || Number.isInteger(json)),
    );
    return isPossible || !type ? presentAnd(value, (expr) => isAmong(expr, group)) : FALSE;
  });
  const words = candidates.filter((json) => typeof json === 'boolean').map(String);
  return or(
    ...direct,
    and(isA(value, 'string'), isAmong(cel`${value.expr}.lowerAscii()`, words)),
    ...candidates
      .filter((json) => isList(json) || isObject(json))
      .map((json) => equalsStructure(value, json, builder)),
  );
}

/** Whether `text` is the string form of `value`. */
function isStringFormOf(text: SymbolicValue, value: SymbolicValue): CelExpr {
  const stringForm = cel`string(${value.expr})`;
  return and(
    isA(text, 'string'),
    or(
      and(or(isA(value, 'int'), isA(value, 'double')), binary(text.expr, '==', stringForm)),
      and(isA(value, 'bool'), binary(cel`${text.expr}.lowerAscii()`, '==', stringForm)),
    ),
  );
}

const isBuiltIn = ({ shapes }: SymbolicValue): boolean =>
  shapes.length > 0 &&
  shapes.every((shape) => {
    const inner = shape.type === 'list' ? shape.items : shape.type === 'map' ? shape.values : shape;
    return inner.type !== 'any';
  });

/** Loose equality of two values that are there. */
export function areEqual(left: SymbolicValue, right: SymbolicValue, builder: VapBuilder): CelExpr {
  if (right.known) return equalsAny(left, [right.known.value ?? null], builder);
  if (left.known) return areEqual(right, left, builder);
  if (![left, right].some(isScalar) && ![left, right].every(isBuiltIn))
    builder.caveats.add(
      'where two lists or maps from the request are compared, 80 and "80" inside them differ',
    );
  const leftType = typeOf(left);
  const rightType = typeOf(right);
  const isSame =
    leftType && rightType && leftType !== rightType ? FALSE : binary(left.expr, '==', right.expr);
  return or(isSame, isStringFormOf(left, right), isStringFormOf(right, left));
}
