// What a validation's `foreach` and a mutation's share: the list, and the names of its items.
import { cel, conditional, raw, TRUE, type CelExpr } from '../../cel-printer.js';
import { withContext } from './context/context.js';
import { piecesOf } from './expressions/holes.js';
import { expressionTerm } from './expressions/jmespath.js';
import type { Names } from './expressions/names.js';
import {
  certain,
  hasType,
  isOnly,
  itemShapes,
  itemsOrNone,
  listsOf,
  onlyIf,
  typesOf,
  type Term,
} from './expressions/term.js';
import type { ContextEntry } from './schema.js';

/**
 * The items of a loop, as a list that is never null. What is no list is a list of one. `isForgiving`: there are none if a
 * function in it would be given null. A validation's list is read before the preconditions that rule that out.
 */
export function loopItems(written: string, names: Names, isForgiving = false): Term {
  const [only, other] = piecesOf(written.trim());
  const found = expressionTerm(
    typeof only === 'object' && !other ? only.expression : written,
    names.at('list'),
    { isStrict: false },
  );
  const list = isForgiving ? onlyIf(found.valid ?? TRUE, found) : found;
  const { hasNullItems } = list;
  if (isOnly(list, 'list'))
    return certain(itemsOrNone(list), listsOf(itemShapes(list)), { hasNullItems, path: list.path });
  const given = names.shortened(list, 'given');
  const items = conditional(
    given.present,
    conditional(hasType(given, 'list'), given.direct, cel`[${given.direct}]`),
    raw('[]'),
  );
  const shapes = [
    ...(typesOf(given).includes('list') ? itemShapes(given) : []),
    ...given.shapes.filter(({ type }) => type !== 'list'),
  ];
  return certain(items, listsOf(shapes), { hasNullItems });
}

export const readsIndex = (loop: unknown): boolean => JSON.stringify(loop).includes('elementIndex');

/** `depth` counts from the outermost loop, at 0. */
export function insideLoop(
  outer: Names,
  depth: number,
  item: Term,
  index: CelExpr,
  context: readonly ContextEntry[] | undefined,
): Names {
  const position = certain(index, [{ type: 'scalar', scalar: 'integer' }]);
  const names = ['', String(depth)].reduce(
    (defined, suffix) =>
      defined.defining(`element${suffix}`, () => item).defining(`elementIndex${suffix}`, () => position),
    outer,
  );
  return withContext(names, context);
}
