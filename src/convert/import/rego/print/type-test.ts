import { binary, cel, or, raw, stringLiteral, type CelExpr } from '../../../cel-printer.js';
import { T } from '../model/types.js';

const CEL_TYPES = {
  [T.NULL]: 'null_type',
  [T.BOOL]: 'bool',
  [T.INT]: 'int',
  [T.FLOAT]: 'double',
  [T.STRING]: 'string',
  [T.ARRAY | T.SET]: 'list',
  [T.OBJECT]: 'map',
};

/** Whether a value, whose type is one of `possible`, has one of `bits`. */
export function typeTest(value: CelExpr, bits: number, possible: number): CelExpr {
  const list = T.ARRAY | T.SET;
  const tellsListsApart = (possible & list) === list && (bits & list) !== list && (bits & list) !== 0;
  const names = Object.entries(CEL_TYPES).flatMap(([own, name]) =>
    Number(own) & bits && !(tellsListsApart && name === 'list') ? name : [],
  );
  const byName = tellsListsApart
    ? [binary(cel`rego.type_name(${value})`, '==', stringLiteral(bits & T.SET ? 'set' : 'array'))]
    : [];
  const byType =
    names.length > 1
      ? binary(cel`type(${value})`, 'in', raw(`[${names.join(', ')}]`))
      : binary(cel`type(${value})`, '==', raw(names.join()));
  return or(...(names.length > 0 ? [byType] : []), ...byName);
}
