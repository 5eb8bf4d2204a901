// JMESPath as Kyverno evaluates it, translated to CEL. Unlike the standard's, it takes a missing key for an error, except
// in the places that are translated as not strict here.
import { compile } from '@jmespath-community/jmespath';
import { messageOf } from '../../../../util/errors.js';
import { isList, isObject, type Json } from '../../../../util/json.js';
import { quote, toText } from '../../../../util/text.js';
import {
  and,
  binary,
  cel,
  concatenation,
  FALSE,
  literal,
  not,
  or,
  TRUE,
  type CelExpr,
} from '../../../cel-printer.js';
import { callOf } from '../functions/index.js';
import { withMarks, piecesOf, unmarked, type Piece } from './holes.js';
import type { Names } from './names.js';
import { filtered, flattened, isTruthy, projected, valuesOf } from './lists.js';
import {
  assumed,
  celList,
  celMap,
  certain,
  chosen,
  constantTerm,
  entryTerm,
  hasType,
  insertedText,
  isOnly,
  itemShapes,
  itemsOrNone,
  listsOf,
  onlyIf,
  optionalTerm,
  type Term,
  typesOf,
  valueOrElse,
} from './term.js';

type Node = ReturnType<typeof compile>;

interface Setting {
  readonly names: Names;
  /** The expressions that are spliced into this one. */
  readonly holes: readonly string[];
  /** `@`. Absent at the top, where a field is one of Kyverno's names. */
  readonly current?: Term;
  readonly isStrict: boolean;
}

const ORDERINGS = { GT: '>', GTE: '>=', LT: '<', LTE: '<=' };
/** An index that is spliced in must be a number for the parser. */
const FIRST_SPLICED_INDEX = 9_900_000;
const MAX_CEL_LENGTH = 200_000;
const AS_VALUE = 'as a value ';

const allValid = (terms: readonly Term[]): CelExpr => and(...terms.map(({ valid = TRUE }) => valid));

/** Pieces as one string. */
export function textOfPieces(pieces: readonly Piece[], names: Names, isStrict = true): Term {
  const terms = pieces.map((piece) =>
    typeof piece === 'string'
      ? constantTerm(piece)
      : insertedText(expressionTerm(piece.expression, names, { isStrict })),
  );
  const parts = terms.map(({ constant, value }) => (typeof constant === 'string' ? constant : value));
  if (parts.every((part) => typeof part === 'string')) return constantTerm(parts.join(''));
  const [only] = terms;
  return only && terms.length === 1
    ? only
    : certain(concatenation(parts), 'string', { valid: allValid(terms) });
}

/** Any value of a policy's. A string that is one expression keeps that one's type. */
export function substituted(value: Json, names: Names, isStrict = true, split = piecesOf): Term {
  if (typeof value === 'string') {
    const pieces = split(value);
    const [only] = pieces;
    return typeof only === 'object' && pieces.length === 1
      ? expressionTerm(only.expression, names, { isStrict })
      : textOfPieces(pieces, names, isStrict);
  }
  const inner = (one: Json | undefined): Term => substituted(one ?? null, names, isStrict, split);
  if (isList(value)) return listTerm(value.map(inner));
  if (!isObject(value)) return constantTerm(value);
  return mapTerm(
    Object.entries(value).map(([key, field]) => [textOfPieces(split(key), names, isStrict), inner(field)]),
  );
}

export function listTerm(items: readonly Term[]): Term {
  if (items.every(({ constant }) => constant !== undefined))
    return constantTerm(items.map(({ constant = null }) => constant));
  return certain(celList(items.map(({ value }) => value)), listsOf(items.flatMap(({ shapes }) => shapes)), {
    hasNullItems: items.some(({ present }) => present !== TRUE),
    valid: allValid(items),
    parts: items,
  });
}

export function mapTerm(entries: readonly (readonly [key: Term, value: Term])[]): Term {
  if (entries.flat().every(({ constant }) => constant !== undefined))
    return constantTerm(
      Object.fromEntries(entries.map(([key, { constant }]) => [toText(key.constant), constant])),
    );
  return certain(celMap(entries.map(([key, { value }]) => [key.value, value])), 'map', {
    valid: allValid(entries.flat()),
  });
}

function literalTerm(value: Json, { names, holes }: Setting): Term {
  if (typeof value === 'string' && value.startsWith(AS_VALUE))
    return substituted(value.slice(AS_VALUE.length), names, true, (text) => unmarked(text, holes));
  if (typeof value === 'string') return textOfPieces(unmarked(value, holes), names);
  if (isList(value))
    return listTerm(value.map((item) => literalTerm(item, { names, holes, isStrict: true })));
  if (!isObject(value)) return constantTerm(value);
  const inner = (one: Json | undefined): Term => literalTerm(one ?? null, { names, holes, isStrict: true });
  return mapTerm(Object.entries(value).map(([key, field]) => [inner(key), inner(field)]));
}

function fieldOf(name: string, { names, holes, current, isStrict }: Setting): Term {
  const key = textOfPieces(unmarked(name, holes), names);
  if (current) return entryTerm(current, key, isStrict);
  if (typeof key.constant !== 'string')
    throw names.refusal(
      "a variable's value is used as an expression; put it in quotes, or between backticks",
    );
  const meaning = names.meaningOf(key.constant);
  if (!meaning && isStrict)
    throw names.refusal(`${key.constant} is not a variable here; define it under context`);
  return meaning ?? constantTerm(null);
}

function itemOf(list: Term, index: number, { names, holes }: Setting): Term {
  if (!typesOf(list).includes('list')) return constantTerm(null);
  const hole = holes[index - FIRST_SPLICED_INDEX];
  if (isList(list.constant) && hole === undefined) return constantTerm(list.constant.at(index) ?? null);
  const items = list.orEmpty ?? list.optional ?? list.value;
  const fromEnd = (): CelExpr => binary(cel`size(${itemsOrNone(list)})`, '-', literal(-index));
  const at =
    hole === undefined
      ? index < 0
        ? fromEnd()
        : literal(index)
      : cel`int(${expressionTerm(hole, names).value})`;
  const path = list.path && hole === undefined ? `${list.path}[${index}]` : undefined;
  return optionalTerm(cel`${items}[?${at}]`, cel`${list.direct}[${at}]`, itemShapes(list), {
    path,
    valid: list.valid,
  });
}

function sliceOf(list: Term, { start, stop, step }: Extract<Node, { type: 'Slice' }>, names: Names): Term {
  if (step === -1 && start === null && stop === null)
    return onlyIf(
      and(list.present, hasType(list, 'list')),
      certain(cel`${list.direct}.reverse()`, listsOf(itemShapes(list))),
    );
  if (step !== null && step !== 1)
    throw names.refusal('a slice with a step is not translated; use reverse(), or a filter');
  const size = cel`size(${list.direct})`;
  const bound = (at: number): CelExpr =>
    at < 0 ? cel`[0, ${binary(size, '-', literal(-at))}].max()` : cel`[${literal(at)}, ${size}].min()`;
  const [from, to] = [start ? bound(start) : literal(0), stop === null ? size : bound(stop)];
  const slice = cel`${list.direct}.slice(${from}, ${start ? cel`[${from}, ${to}].max()` : to})`;
  return onlyIf(and(list.present, hasType(list, 'list')), certain(slice, listsOf(itemShapes(list))));
}

function compared(name: keyof typeof ORDERINGS | 'EQ' | 'NE', left: Term, right: Term): Term {
  const valid = allValid([left, right]);
  if (name === 'EQ' || name === 'NE')
    return certain(binary(left.value, name === 'EQ' ? '==' : '!=', right.value), 'boolean', { valid });
  const areNumbers = and(...[left, right].flatMap((side) => [side.present, hasType(side, 'number')]));
  return onlyIf(
    areNumbers,
    certain(binary(left.direct, ORDERINGS[name], right.direct), 'boolean', { valid }),
  );
}

/** `left || right`. */
function either(given: Term, right: Term, names: Names): Term {
  if (right.present === FALSE && given.present === FALSE) return right;
  const isZero = [FALSE.text, "''", '[]', '{}'].includes(right.value.text);
  const [type] = typesOf(right);
  if (isZero && type && isOnly(given, type)) {
    const value = type === 'list' ? itemsOrNone(given) : valueOrElse(given, right.value);
    const { shapes, hasNullItems, isPlain, valid } = given;
    const path =
      given.path && type === 'string' && !given.path.includes('??') ? `${given.path} ?? ''` : undefined;
    return given.constant
      ? given
      : certain(value, shapes.length > 0 ? shapes : right.shapes, { hasNullItems, isPlain, valid, path });
  }
  const left = names.shortened(given, 'given');
  if (isOnly(left, 'boolean') && isOnly(right, 'boolean') && right.present === TRUE)
    return certain(or(isTruthy(left), right.value), 'boolean', { valid: left.valid });
  return { ...chosen(isTruthy(left), assumed(left), right), valid: left.valid };
}

/** Inside a loop no part can be a variable, so each level of an expression may repeat the one below it. */
function translate(node: Node, setting: Setting): Term {
  const term = termOf(node, setting);
  if (term.value.text.length > MAX_CEL_LENGTH)
    throw setting.names.refusal('it is nested too deeply to be translated; name its parts under context');
  return term;
}

function termOf(node: Node, setting: Setting): Term {
  const { names, current } = setting;
  const lenient = (inner: Node, more: Partial<Setting> = {}): Term =>
    translate(inner, { ...setting, isStrict: false, ...more });
  const ofItem = (inner: Node) => (item: Term, inside: Names) =>
    lenient(inner, { current: item, names: inside });
  switch (node.type) {
    case 'Identity':
      // At the top, as in `x || []`, it is the map of all variables, and so no list.
      return current ?? constantTerm(null);
    case 'Current': {
      // In a patch, it is what the object has at the same place.
      const meant = current ?? names.meaningOf('@');
      if (!meant) throw names.refusal('@ is not translated here; name the field that is meant');
      return meant;
    }
    case 'Literal':
      return literalTerm(node.value, setting);
    case 'Field':
      return fieldOf(node.name, setting);
    case 'Index':
      return itemOf(translate({ type: 'Current' }, setting), node.value, setting);
    case 'Slice':
      return sliceOf(names.shortened(translate({ type: 'Current' }, setting), 'items'), node, names);
    case 'IndexExpression':
      return translate(node.right, { ...setting, current: translate(node.left, setting) });
    case 'Subexpression': {
      const left = translate(node.left, setting);
      if (startsWithField(node.right)) return translate(node.right, { ...setting, current: left });
      // What follows a missing key is never evaluated.
      const subject = names.shortened(left, 'subject');
      return onlyIf(subject.present, translate(node.right, { ...setting, current: assumed(subject) }));
    }
    case 'Pipe':
      return lenient(node.right, { current: lenient(node.left) });
    case 'Flatten':
      return flattened(lenient(node.child));
    case 'Projection':
      return projected(lenient(node.left), names, ofItem(node.right));
    case 'ValueProjection':
      return projected(valuesOf(lenient(node.left), names), names, ofItem(node.right));
    case 'FilterProjection':
      return projected(
        filtered(lenient(node.left), names, ofItem(node.condition)),
        names,
        ofItem(node.right),
      );
    case 'MultiSelectList':
      return onlyIf(current?.present ?? TRUE, listTerm(node.children.map((child) => lenient(child))));
    case 'MultiSelectHash': {
      const entries = node.children.map(
        ({ name, value }) => [literalTerm(name, setting), lenient(value)] as const,
      );
      return onlyIf(current?.present ?? TRUE, mapTerm(entries));
    }
    case 'Comparator':
      return compared(node.name, lenient(node.left), lenient(node.right));
    case 'OrExpression':
      return either(lenient(node.left), lenient(node.right), names);
    case 'AndExpression': {
      const [left, right] = [names.shortened(lenient(node.left), 'given'), translate(node.right, setting)];
      const areBooleans = [left, right].every((side) => isOnly(side, 'boolean') && side.present === TRUE);
      const result = areBooleans
        ? certain(and(left.value, right.value), 'boolean')
        : chosen(isTruthy(left), right, left);
      return { ...result, valid: and(left.valid ?? TRUE, or(not(isTruthy(left)), right.valid ?? TRUE)) };
    }
    case 'NotExpression': {
      const inner = lenient(node.child);
      return certain(not(isTruthy(inner)), 'boolean', { valid: inner.valid });
    }
    case 'Function': {
      const given = node.children.map((child) =>
        child.type === 'ExpressionReference' ? ofItem(child.child) : lenient(child),
      );
      return callOf(node.name, given, names);
    }
    default:
      throw names.refusal(`Kyverno's JMESPath has no ${node.type}`);
  }
}

function startsWithField(node: Node): boolean {
  if (node.type === 'Field') return true;
  return (
    ['Subexpression', 'IndexExpression'].includes(node.type) && 'left' in node && startsWithField(node.left)
  );
}

/** Kyverno's raw strings know no escape but `\'`, and the parser's also have `\\`. */
const forParser = (text: string): string =>
  text
    .replace(/'(?:\\'|[^'])*'/g, (quoted) => quoted.replace(/\\(?!')/g, '\\\\'))
    .replace(/`\s*(__hole\d+__)\s*`/g, `\`"${AS_VALUE}$1"\``)
    .replace(/\[\s*__hole(\d+)__\s*\]/g, (_, hole: string) => `[${FIRST_SPLICED_INDEX + Number(hole)}]`);

/** Without `current`, the expression starts at Kyverno's variables. */
export function expressionTerm(
  source: string,
  names: Names,
  { current, isStrict = true }: Partial<Pick<Setting, 'current' | 'isStrict'>> = {},
): Term {
  const { text, holes } = withMarks(source);
  let node: Node;
  try {
    node = compile(forParser(text), { enable_legacy_literals: true });
  } catch (error) {
    throw names.refusal(`${quote(source)} is not JMESPath: ${messageOf(error)}`);
  }
  return translate(node, { names, holes, current, isStrict });
}
