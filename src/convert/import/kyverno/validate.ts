// `pattern`, `anyPattern`, `deny` and `foreach`, as the fields of `require` rules.
import type { RuleSpec } from '../../../policy/schema.js';
import type { Json } from '../../../util/json.js';
import { toText } from '../../../util/text.js';
import { and, cel, macro, not, or, raw, type CelExpr } from '../../cel-printer.js';
import { escapeTemplate } from '../builders/templates.js';
import { allHold, anyHolds, type Test } from '../builders/tests.js';
import { Unconvertible } from '../conversion.js';
import { conditionsTest, undeniedTest } from './conditions.js';
import { piecesOf } from './expressions/holes.js';
import { expressionTerm } from './expressions/jmespath.js';
import { itemHint } from './expressions/lists.js';
import type { Names } from './expressions/names.js';
import {
  assumed,
  certain,
  constantTerm,
  isPod,
  itemShapes,
  spoilsNextPiece,
  uncertain,
  typesOf,
  type Term,
} from './expressions/term.js';
import { insideLoop, loopItems, readsIndex } from './loops.js';
import { patternOutcomes } from './patterns/pattern.js';
import { withReferences } from './patterns/references.js';
import type { ValidateLoop, KyvernoValidation } from './schema.js';

/** One rule's part. `names` are those that its message may use. */
export interface RequirePart {
  readonly forEach?: RuleSpec['forEach'];
  readonly when?: Test;
  readonly holds: Test;
  readonly names: Names;
}

type Checks = Pick<ValidateLoop, 'pattern' | 'anyPattern' | 'deny' | 'foreach'>;

/** `subject` is what patterns are matched with. */
function holdsFor(
  { pattern, anyPattern, deny, foreach = [] }: Checks,
  subject: Term,
  object: Term,
  depth: number,
  names: Names,
): Test {
  const outcomesOf = (one: Json, here: Names) => patternOutcomes(subject, withReferences(one, here), here);
  if (deny) return undeniedTest(deny.conditions, names.at('deny', 'conditions'));
  if (pattern !== undefined) return outcomesOf(pattern, names.at('pattern')).holds;
  if (anyPattern) {
    const all = anyPattern.map((one, at) => outcomesOf(one, names.at('anyPattern', at)));
    const areSkipped = all.every(({ passes, holds }) => passes !== holds)
      ? [allHold(...all.map(({ holds }) => holds))]
      : [];
    return anyHolds(...all.map(({ passes }) => passes), ...areSkipped);
  }
  if (foreach.length === 0) throw names.refusal('it needs pattern, anyPattern, deny or foreach');
  return { cel: and(...foreach.map((loop, at) => innerLoop(loop, object, depth, names.at('foreach', at)))) };
}

function ofItem(
  loop: ValidateLoop,
  given: Term,
  index: CelExpr,
  object: Term,
  depth: number,
  outer: Names,
): Required<Omit<RequirePart, 'forEach'>> {
  const item = { ...assumed(given), path: given.path };
  const names = insideLoop(outer, depth, item, index, loop.context);
  const subject = (loop.elementScope ?? typesOf(item).includes('map')) ? item : object;
  const when = allHold(
    { cel: given.present },
    conditionsTest(loop.preconditions, names.at('preconditions'), true),
  );
  return { when, holds: holdsFor(loop, subject, object, depth + 1, names), names };
}

const itemNamed = (name: string, items: Term): Term =>
  (items.hasNullItems ? uncertain : certain)(raw(name), itemShapes(items), { path: name });

function innerLoop(loop: ValidateLoop, object: Term, depth: number, outer: Names): CelExpr {
  const items = loopItems(loop.list, outer, true);
  const [name, withItem] = outer.binding(itemHint(items));
  const [index, inside] = withItem.binding('index');
  const { when, holds } = ofItem(loop, itemNamed(name, items), raw(index), object, depth, inside);
  return macro(
    items.value,
    'all',
    readsIndex(loop) ? `${index}, ${name}` : name,
    or(not(when.cel), holds.cel),
  );
}

/** The outermost loop is the rule's `forEach`, so that a lookup or a message can read its item. */
function outerLoop(loop: ValidateLoop, object: Term, names: Names): RequirePart {
  const items = loopItems(loop.list, names, true);
  if (readsIndex(loop)) {
    const numbered = names.variable('elements', {
      cel: cel`${items.value}.transformList(i, item, {'index': i, 'item': item})`.text,
    });
    const item = uncertain(raw('element.?item.orValue(null)'), itemShapes(items));
    return {
      forEach: { path: `${numbered.text}[*]`, as: 'element' },
      ...ofItem(loop, item, raw('element.index'), object, 0, names),
    };
  }
  const lists = [...items.value.text.matchAll(/object\.\??spec\.\?(\w+)\.orValue\(\[\]\)( \+ |$)/gy)].map(
    ([, list]) => list,
  );
  const isAll = lists.length === items.value.text.split(' + ').length ? lists.sort().join() : '';
  const root = {
    'containers,ephemeralContainers,initContainers': 'containers',
    'containers,initContainers': 'workloadContainers',
  }[isAll];
  const path =
    (isPod(object) ? root : undefined) ??
    (lists.length === 1 && isAll
      ? `object.spec.${isAll}`
      : (items.path ?? names.named(items, 'elements').value.text));
  const forEach = {
    path: `${items.constant === undefined ? path : names.variable('elements', { cel: items.value.text }).text}[*]`,
    as: 'element',
  };
  return { forEach, ...ofItem(loop, itemNamed('element', items), raw('0'), object, 0, names) };
}

/** One way to make each rule: a loop's entries need one each. */
export function requireParts(validation: KyvernoValidation, object: Term): ((names: Names) => RequirePart)[] {
  const { foreach } = validation;
  return foreach?.length
    ? foreach.map((loop, at) => (names) => outerLoop(loop, object, names.at('foreach', at)))
    : [(names) => ({ holds: holdsFor(validation, object, object, 0, names), names })];
}

/** As in Kyverno, a variable that can't be had spoils only the message. */
export function messageTemplate(message: string, names: Names): string {
  const pieces = piecesOf(message.trim().replace(/\s*\n\s*/g, ' '));
  const written = pieces.map((piece, at) => {
    const write = (term: Term): string =>
      toText(
        at < pieces.length - 1 && spoilsNextPiece(term)
          ? `{{ ${names.variable('shown', { cel: term.value.text }).text} }}`
          : names.template(term, 'shown'),
      );
    if (typeof piece === 'string') return write(constantTerm(piece));
    try {
      return write(expressionTerm(piece.expression, names, { isStrict: false }));
    } catch (error) {
      if (!(error instanceof Unconvertible)) throw error;
      names.parts.notes.push(`a message keeps {{ ${piece.expression} }} as text: ${error.message}`);
      return escapeTemplate(`{{ ${piece.expression} }}`);
    }
  });
  return written.join('');
}
