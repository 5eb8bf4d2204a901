// JMESPath's projections, as CEL's macros.
import { isList } from '../../../../util/json.js';
import {
  and,
  binary,
  boolLiteral,
  cel,
  conditional,
  FALSE,
  macro,
  not,
  NULL,
  raw,
  TRUE,
  type CelExpr,
} from '../../../cel-printer.js';
import type { Names } from './names.js';
import {
  certain,
  constantTerm,
  fieldShapes,
  hasType,
  isOnly,
  itemShapes,
  itemsOrNone,
  listsOf,
  uncertain,
  typesOf,
  valueOrElse,
  type Term,
} from './term.js';

/** An expression about one item of a list. */
export type OfItem = (item: Term, inside: Names) => Term;

const EMPTY = { string: "''", boolean: 'false', list: '[]', map: '{}' };

/** Null, false and whatever is empty are not. Zero is. */
export function isTruthy(term: Term): CelExpr {
  if (term.choice) return conditional(term.choice.test, isTruthy(term.choice.yes), isTruthy(term.choice.no));
  if (term.constant !== undefined)
    return boolLiteral(!['null', '""', 'false', '[]', '{}'].includes(JSON.stringify(term.constant)));
  const empties = typesOf(term).flatMap((type) => (type === 'number' ? [] : EMPTY[type]));
  const [only] = empties;
  if (only === undefined) return term.present;
  if (isOnly(term, 'boolean'))
    return term.optional ? valueOrElse(term, FALSE) : and(term.present, term.direct);
  if (empties.length > 1) return not(binary(term.value, 'in', raw(`[null, ${empties.join(', ')}]`)));
  if (isOnly(term, 'list')) return binary(itemsOrNone(term), '!=', raw(only));
  return term.optional
    ? binary(valueOrElse(term, raw(only)), '!=', raw(only))
    : and(term.present, binary(term.direct, '!=', raw(only)));
}

/** A name for the items of a list, from the last word of its expression. */
export function itemHint({ direct }: Term): string {
  const word = /([A-Za-z]+)(\.orValue\(\[\]\))?\W*$/.exec(direct.text)?.[1] ?? '';
  if (/containers$/i.test(word)) return 'container';
  return /^\w{2,}[^s]s$/.test(word) ? word.replace(/ies$/, 'y').replace(/s$/, '') : 'item';
}

export function bindItem(list: Term, names: Names): [name: string, item: Term, inside: Names] {
  const [name, inside] = names.binding(itemHint(list));
  const more = { path: name, isPlain: list.isPlain };
  const item = list.hasNullItems
    ? uncertain(raw(name), itemShapes(list), more)
    : certain(raw(name), itemShapes(list), more);
  return [name, item, inside];
}

/** A list that is made from `source`'s items, and so is null if that is no list. */
function derivedList(
  source: Term,
  items: CelExpr,
  more: Pick<Term, 'shapes' | 'hasNullItems' | 'isPlain'>,
): Term {
  const present = and(source.present, hasType(source, 'list'));
  return {
    ...more,
    present,
    direct: items,
    orEmpty: items,
    value: conditional(present, items, NULL),
    valid: source.valid,
  };
}

const isNoList = (term: Term): boolean => !typesOf(term).includes('list');

export function filtered(list: Term, names: Names, test: OfItem): Term {
  if (isNoList(list)) return constantTerm(null);
  const [name, item, inside] = bindItem(list, names);
  const items = macro(itemsOrNone(list), 'filter', name, isTruthy(test(item, inside)));
  return derivedList(list, items, {
    shapes: listsOf(itemShapes(list)),
    hasNullItems: list.hasNullItems,
    isPlain: list.isPlain,
  });
}

/** Nulls are dropped. */
export function projected(list: Term, names: Names, ofItem: OfItem): Term {
  if (isNoList(list)) return constantTerm(null);
  const [name, item, inside] = bindItem(list, names);
  const result = ofItem(item, inside);
  const source = itemsOrNone(list);
  const shapes = listsOf(result.shapes);
  if (result.direct.text === name) {
    const kept = result.present === TRUE ? source : macro(source, 'filter', name, result.present);
    return {
      ...derivedList(list, kept, { shapes, isPlain: list.isPlain }),
      constant: kept === source ? list.constant : undefined,
    };
  }
  const items =
    result.present === TRUE
      ? macro(source, 'map', name, result.direct)
      : macro(macro(source, 'filter', name, result.present), 'map', name, result.direct);
  return derivedList(list, items, { shapes, isPlain: result.isPlain });
}

export function flattened(list: Term): Term {
  if (isNoList(list)) return constantTerm(null);
  const inner = certain(NULL, itemShapes(list));
  if (isNoList(inner)) return list;
  const scalars = inner.shapes.filter(({ type }) => type !== 'list');
  const shapes = listsOf([...new Set([...itemShapes(inner), ...scalars])]);
  // The usual `spec.[containers, initContainers][]`. Its nulls would be dropped by the projection that follows.
  if (list.parts?.every((part) => isOnly(part, 'list'))) {
    const joined = list.parts.map(itemsOrNone).reduce((all, part) => binary(all, '+', part));
    return derivedList(list, joined, { shapes });
  }
  const mayHaveNulls =
    list.hasNullItems === true || (isList(list.constant) && list.constant.flat().includes(null));
  return derivedList(list, cel`${itemsOrNone(list)}.flatten()`, {
    isPlain: list.isPlain,
    shapes,
    hasNullItems: mayHaveNulls,
  });
}

/** The values of a map, in the order of their keys. */
export function valuesOf(given: Term, names: Names): Term {
  if (!typesOf(given).includes('map')) return constantTerm(null);
  const map = names.shortened(given, 'entries');
  const [key] = names.binding('key');
  const present = and(map.present, hasType(map, 'map'));
  const direct = macro(map.direct, 'map', key, cel`${map.direct}[${key}]`);
  const orEmpty = conditional(present, direct, raw('[]'));
  return {
    shapes: listsOf(fieldShapes(map)),
    present,
    direct,
    orEmpty,
    value: conditional(present, direct, NULL),
  };
}
