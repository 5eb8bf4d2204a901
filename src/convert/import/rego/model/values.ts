// Values: reading into them, making them, and calling operations on them.
import { compileCel } from '../../../../expression/cel/index.js';
import { isRegoSet } from '../../../../expression/cel/rego/order.js';
import { Optional } from '../../../../expression/cel/values.js';
import { EvaluationError, SyntaxProblem } from '../../../../util/errors.js';
import { isList, isObject, own, type Json } from '../../../../util/json.js';
import { cel, commaSeparated, literal, stringLiteral, type CelExpr } from '../../../cel-printer.js';
import { argAt, idOf, node, type CelOperation, type Expr } from './expr.js';
import { BOOL, choose, constantOf, EMPTY_LIST, isEmptyConstant, NO, NO_VALUE, textIn, YES } from './logic.js';
import {
  ANY_JSON,
  collectionType,
  objectType,
  recordType,
  required,
  T,
  TEXT,
  unionType,
  type ValueType,
} from './types.js';

export const rootNamed = (id: string, type: ValueType): Expr => node({ op: 'root', id }, [], type);

/** The request's namespace, which is also the object's. */
export const NAMESPACE_NAME = rootNamed('namespace', TEXT);
/** Those that a request may lack. */
const OPTIONAL_ROOTS = ['namespace', 'namespaceObject'];

/** Whether it may have no value, so that it is read only after `has`. */
export const isPartial = (expr: Expr): boolean =>
  ['get', 'missing', 'storedAt'].includes(expr.op) ||
  (expr.op === 'call' && expr.operation.isPartial === true) ||
  (expr.op === 'lookup' && expr.by === 'name') ||
  (expr.op === 'root' && OPTIONAL_ROOTS.includes(expr.id));

export function has(value: Expr): Expr {
  if (value.type.bits === 0) return NO;
  if (value.op === 'get' && value.type.isRequired) return has(argAt(value, 0));
  return isPartial(value) ? node({ op: 'has' }, [value], BOOL) : YES;
}

export const orElse = (value: Expr, otherwise: Expr): Expr => choose(has(value), value, otherwise);

/** Reading into an empty default finds nothing, just as reading into a missing value does. */
export const withoutEmptyDefault = (value: Expr): Expr =>
  value.op === 'orElse' && isEmptyConstant(argAt(value, 1)) ? argAt(value, 0) : value;

export const pairsIn = (items: readonly Expr[]): [Expr, Expr][] =>
  items.flatMap((key, at): [Expr, Expr][] => (at % 2 === 0 ? [[key, items[at + 1] ?? NO_VALUE]] : []));

/** The value under a key, where the container is written out. */
function entryAt(container: Expr, key: Json): Expr | undefined {
  if (container.op === 'array') return (typeof key === 'number' && container.args[key]) || NO_VALUE;
  if (container.op === 'object') {
    const pairs = pairsIn(container.args);
    if (!pairs.every(([one]) => textIn(one) !== undefined)) return undefined;
    return pairs.findLast(([one]) => textIn(one) === key)?.[1] ?? NO_VALUE;
  }
  if (container.op !== 'const' || container.type.bits === T.SET) return undefined;
  const { value } = container;
  const found =
    typeof key === 'string'
      ? own(value, key)
      : isList(value) && typeof key === 'number'
        ? value[key]
        : undefined;
  return found === undefined ? NO_VALUE : constantOf(found);
}

export function get(given: Expr, key: Expr): Expr {
  const container = withoutEmptyDefault(given);
  const known = key.op === 'const' ? entryAt(container, key.value) : undefined;
  if (known) return known;
  const isMetadata =
    container.op === 'get' &&
    idOf(argAt(container, 0)) === 'object' &&
    textIn(argAt(container, 1)) === 'metadata';
  if (isMetadata && textIn(key) === 'namespace') return NAMESPACE_NAME;
  const fixed =
    key.op === 'const' && (typeof key.value === 'string' || typeof key.value === 'number')
      ? key.value
      : undefined;
  const type = container.type.child(fixed);
  if (type.bits === 0 || (container.type.bits === T.ARRAY && !(key.type.bits & T.NUMBER))) return NO_VALUE;
  return node({ op: 'get' }, [container, key], fixed === undefined ? { ...type, isRequired: false } : type);
}

export const fieldUnder = (value: Expr, ...keys: readonly string[]): Expr =>
  keys.reduce((parent, key) => get(parent, constantOf(key)), value);

/** `a.b[c]` as `a`, and then `b` and `c`. */
export function stepsOf(value: Expr): [base: Expr, keys: Expr[]] {
  if (value.op !== 'get') return [value, []];
  const [base, keys] = stepsOf(argAt(value, 0));
  return [base, [...keys, argAt(value, 1)]];
}

/** A constant holds neither a set, which would turn into a list, nor a null field, which would be absent. */
const plainValues = (items: readonly Expr[]): Json[] | undefined =>
  items.every((item) => item.op === 'const' && item.type.bits !== T.SET)
    ? items.map((item) => (item.op === 'const' ? item.value : null))
    : undefined;

export function arrayOf(items: readonly Expr[]): Expr {
  const values = plainValues(items);
  const type = recordType(
    T.ARRAY,
    items.map((item, at) => [at, required(item.type)]),
  );
  return values ? constantOf(values) : node({ op: 'array' }, items, type);
}

/** From keys and values in turn. */
export function objectFrom(items: readonly Expr[]): Expr {
  const fields = pairsIn(items).map(([key, value]) => [textIn(key), value] as const);
  const known = fields.filter((field): field is [string, Expr] => field[0] !== undefined);
  const values = plainValues(fields.map(([, value]) => value));
  if (known.length < fields.length)
    return node(
      { op: 'object' },
      items,
      objectType(
        unionType(pairsIn(items).map(([{ type }]) => type)),
        unionType(fields.map(([, { type }]) => type)),
      ),
    );
  if (values && !values.includes(null))
    return constantOf(Object.fromEntries(known.map(([key], at) => [key, values[at]])));
  // Loops go through a CEL literal as it is written, and through Rego's in order.
  const sorted = known.toSorted(([one], [other]) => (one < other ? -1 : 1));
  const type = recordType(
    T.OBJECT,
    sorted.map(([key, { type: field }]) => [key, required(field)]),
  );
  return node(
    { op: 'object' },
    sorted.flatMap(([key, value]) => [constantOf(key), value]),
    type,
  );
}

/** The items of a list or a set that is written out. */
export function writtenItems(list: Expr): readonly Expr[] | undefined {
  if (list.op === 'array') return list.args;
  return list.op === 'const' && isList(list.value) ? list.value.map((item) => constantOf(item)) : undefined;
}

export function concat(...given: readonly Expr[]): Expr {
  const lists = given
    .flatMap((list) => (list.op === 'concat' && !list.isRule ? list.args : [list]))
    .filter((list) => !isEmptyConstant(list));
  if (lists.length < 2) return lists[0] ?? EMPTY_LIST;
  if (lists.every(writtenItems)) return arrayOf(lists.flatMap((list) => writtenItems(list) ?? []));
  return node(
    { op: 'concat' },
    lists,
    collectionType(T.ARRAY, unionType(lists.map(({ type }) => type.child()))),
  );
}

export function joinText(given: readonly Expr[]): Expr {
  const parts: Expr[] = [];
  for (const part of given.flatMap((one) => (one.op === 'text' ? one.args : [one]))) {
    const [before, text] = [textIn(parts.at(-1) ?? NO_VALUE), textIn(part)];
    if (before !== undefined && text !== undefined) parts[parts.length - 1] = constantOf(before + text);
    else if (text !== '') parts.push(part);
  }
  return parts.length > 1 ? node({ op: 'text' }, parts, TEXT) : (parts[0] ?? constantOf(''));
}

/** Without the `dyn` that the API server would want around mixed items. */
export function constantCel(value: Json, isSet = false): CelExpr {
  if (isSet) return cel`rego.set(${constantCel(value)})`;
  if (isList(value)) return cel`[${commaSeparated(value.map((item) => constantCel(item)))}]`;
  if (!isObject(value)) return literal(value);
  const fields = Object.keys(value)
    .sort()
    .map((key) => cel`${stringLiteral(key)}: ${constantCel(value[key] ?? null)}`);
  return cel`{${commaSeparated(fields)}}`;
}

/** By running its CEL, so that an operation has one implementation. Undefined if the result would not survive as JSON. */
function folded(operation: CelOperation, args: readonly Expr[]): Expr | undefined {
  const constants = args.flatMap((arg) =>
    arg.op === 'const' ? constantCel(arg.value, arg.type.bits === T.SET) : [],
  );
  const type = operation.type(...args.map((arg) => arg.type));
  if (constants.length < args.length || type.hasOtherKeys) return undefined;
  try {
    const program = compileCel(operation.print(...constants).text, {
      roots: new Set(),
      variables: new Set(),
    });
    const result = program.evaluate({ root: () => null, variable: () => null });
    const typed = result.typed instanceof Optional ? result.typed.value : result.typed;
    if (typed === undefined) return NO_VALUE;
    const value = result.toJson() ?? null;
    const isExact = typeof typed !== 'bigint' || BigInt(Number(typed)) === typed;
    const isPlain =
      typeof typed !== 'object' || typed === null || type.bits & (T.NUMBER | T.ARRAY | T.OBJECT | T.SET);
    return isExact && isPlain && JSON.stringify(value).length < 2000
      ? constantOf(value, isRegoSet(typed))
      : undefined;
  } catch (error) {
    // Its guards fail, so it is never evaluated.
    if (error instanceof EvaluationError || error instanceof SyntaxProblem) return undefined;
    throw error;
  }
}

export const applied = (operation: CelOperation, ...args: readonly Expr[]): Expr =>
  operation.simplify?.(...args) ??
  folded(operation, args) ??
  node({ op: 'call', operation }, args, {
    ...operation.type(...args.map(({ type }) => type)),
    isRequired: false,
  });

export const isCallOf = (expr: Expr, operation: CelOperation): boolean =>
  expr.op === 'call' && expr.operation === operation;

/** One of CEL's `rego` functions. */
export const regoOperation = (
  name: string,
  type: CelOperation['type'] | ValueType = ANY_JSON,
  partial?: 'partial',
): CelOperation => ({
  name,
  type: typeof type === 'function' ? type : () => type,
  print: (...args) => cel`rego.${name}(${commaSeparated(args)})`,
  isPartial: partial !== undefined,
});
