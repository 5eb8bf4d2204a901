import { isPlural, parseTemplate, type PathSyntax } from '../../../expression/path-syntax.js';
import { isList, isObject, type Json } from '../../../util/json.js';
import { toText } from '../../../util/text.js';
import type { Setting } from '../setting.js';
import { Untranslatable, type VapBuilder } from '../vap-builder.js';
import {
  and,
  cel,
  choose,
  concatenation,
  dyn,
  failure,
  FALSE,
  listOf,
  mapOf,
  not,
  or,
  TRUE,
  type Code,
} from './code.js';
import { EXACT, quantifier } from './logic.js';
import { knownValuesAt, valueAt, walk } from './paths.js';
import {
  assumed,
  certain,
  childOf,
  constant,
  isA,
  isScalar,
  SHAPES,
  STRING,
  typeOf,
  type Term,
} from './term.js';

/** A value from a template, whose `present` says whether everything that it reads is there. */
type Filled = Term;

/** Text with syntax of its own: the author's as strings, and the rest as values, in which no character is special. */
export type Pattern = readonly (string | Term)[];

const allKnown = (terms: readonly Term[]): boolean => terms.every(({ known }) => known);
const allPresent = (terms: readonly Term[]): Code => and(...terms.map(({ present }) => present));
const valuesOf = (terms: readonly Term[]): Json[] => terms.map(({ known }) => known?.value ?? null);

function soleHole(operand: Json): PathSyntax | undefined {
  const [first, second] = typeof operand === 'string' ? parseTemplate(operand) : [];
  return typeof first === 'object' && second === undefined ? first : undefined;
}

function listFrom(items: readonly Filled[], isTrusted = false): Filled {
  const list = allKnown(items)
    ? constant(valuesOf(items), isTrusted)
    : certain(dyn(listOf(items.map(({ code }) => code))), SHAPES.list);
  return { ...list, present: allPresent(items) };
}

function fillHole(path: PathSyntax, setting: Setting): Filled {
  if (!isPlural(path)) return valueAt(path, setting);
  const items = knownValuesAt(path, setting);
  if (!items) throw new Untranslatable(`{{ ${path.text} }} yields several values where CEL needs one list`);
  return listFrom(
    items,
    items.every(({ isTrusted }) => isTrusted),
  );
}

/** A value that is there, as a piece of text. */
export function asText(term: Term, builder: VapBuilder): Code | string {
  if (term.known) return toText(term.known.value);
  if (typeOf(term) === 'string') return term.code;
  if (typeOf(term) === 'list' || typeOf(term) === 'map')
    throw new Untranslatable(
      "a template puts a list or a map into text, and Kubernetes' CEL can't write JSON",
    );
  if (!isScalar(term))
    builder.caveats.add('a list or a map that a template puts into text is an evaluation error');
  return cel`string(${term.code})`;
}

export function textOf(pattern: Pattern, builder: VapBuilder): Term {
  const pieces = pattern.map((part) => (typeof part === 'string' ? part : asText(part, builder)));
  return pieces.every((piece) => typeof piece === 'string')
    ? constant(pieces.join(''))
    : certain(concatenation(pieces), STRING);
}

const partsOf = (source: string, setting: Setting): Pattern =>
  parseTemplate(source).map((part) => (typeof part === 'string' ? part : fillHole(part, setting)));

const holesOf = (pattern: Pattern): Term[] => pattern.filter((part) => typeof part !== 'string');

export function fill(operand: Json, setting: Setting): Filled {
  const hole = soleHole(operand);
  if (hole) return fillHole(hole, setting);
  if (typeof operand === 'string') {
    const parts = partsOf(operand, setting);
    return { ...textOf(parts, setting.builder), present: allPresent(holesOf(parts)) };
  }
  if (isList(operand)) return listFrom(operand.map((item) => fill(item, setting)));
  if (!isObject(operand)) return { ...constant(operand), present: TRUE };

  const entries = Object.entries(operand).map(
    ([key, value]) => [fill(key, setting), fill(value ?? null, setting)] as const,
  );
  const map = allKnown(entries.flat())
    ? constant(
        Object.fromEntries(entries.map(([key, value]) => [toText(key.known?.value), value.known?.value])),
      )
    : certain(
        dyn(mapOf(entries.map(([key, value]) => [textOf([key], setting.builder).code, value.code]))),
        SHAPES.map,
      );
  return { ...map, present: allPresent(entries.flat()) };
}

const ifThere = (present: Code, operand: Json, use: () => Code): Code =>
  choose(present, present === FALSE ? FALSE : use(), failure(`a value for ${toText(operand)}`));

/** `use` of an operand's value; an error if a template in it reads something that is missing. */
export function withOperand(operand: Json, setting: Setting, use: (value: Term) => Code): Code {
  const filled = fill(operand, setting);
  return ifThere(filled.present, operand, () => use(assumed(filled)));
}

/** Whether `test` holds of a member of an operand: of an item if it is a list, else of itself. Known members come together. */
export function someMember(operand: Json, setting: Setting, test: (members: readonly Term[]) => Code): Code {
  const { builder } = setting;
  const hole = soleHole(operand);
  const some = quantifier(true, builder, [true, false]);
  if (hole && isPlural(hole) && !knownValuesAt(hole, setting)) {
    const present = walk(hole, setting, {
      fold: quantifier(false, builder, EXACT),
      visit: (item) => item.present,
    });
    return ifThere(present, operand, () =>
      walk(hole, setting, { fold: some, visit: (item) => test([assumed(item)]) }),
    );
  }
  if (isList(operand)) {
    const items = operand.map((item) => fill(item, setting));
    return ifThere(allPresent(items), operand, () => test(items.map(assumed)));
  }
  return withOperand(operand, setting, (value) => {
    const known = value.known?.value;
    if (value.known)
      return test((isList(known) ? known : [known]).map((item) => constant(item, value.isTrusted)));
    const isMany = isA(value, 'list');
    if (isMany === FALSE) return test([value]);
    const inList = some.loop({ items: value.code, hint: 'member', isOrdered: true }, (code) => {
      const member = childOf(value, code);
      return and(member.present, test([assumed(member)]));
    });
    return isMany === TRUE ? inList : or(and(isMany, inList), and(not(isMany), test([value])));
  });
}

/** Whether `test` holds of a pattern that one operand of a text operator gives. */
export function somePattern(operand: string, setting: Setting, test: (pattern: Pattern) => Code): Code {
  const asPart = (part: string | Term): string | Term =>
    typeof part === 'string' ? part : part.known && part.isTrusted ? toText(part.known.value) : assumed(part);
  if (soleHole(operand))
    return someMember(operand, setting, (members) => or(...members.map((member) => test([asPart(member)]))));
  const parts = partsOf(operand, setting);
  return ifThere(allPresent(holesOf(parts)), operand, () => test(parts.map(asPart)));
}
