import { isPlural, parseTemplate, type PathSyntax } from '../../../expression/path-syntax.js';
import { isList, isObject, type Json } from '../../../util/json.js';
import { toText } from '../../../util/text.js';
import type { TranslationEnv } from '../environment.js';
import { Untranslatable, type VapBuilder } from '../vap-builder.js';
import {
  and,
  cel,
  conditional,
  concatenation,
  dyn,
  runtimeError,
  FALSE,
  listLiteral,
  mapLiteral,
  not,
  or,
  TRUE,
  type CelExpr,
} from '../../cel-printer.js';
import { NO_TOLERANCE, quantifier, FULL_TOLERANCE } from './logic.js';
import { knownValuesAt, valueAt, walkPath } from './paths.js';
import {
  assumePresent,
  alwaysPresent,
  elementOf,
  constantValue,
  isA,
  isScalar,
  SHAPES,
  STRING,
  typeOf,
  type SymbolicValue,
} from './symbolic-value.js';

/** Text with syntax of its own: the author's as strings, and the rest as values, in which no character is special. */
export type PatternParts = readonly (string | SymbolicValue)[];

const allKnown = (values: readonly SymbolicValue[]): boolean => values.every(({ known }) => known);
const allPresent = (values: readonly SymbolicValue[]): CelExpr =>
  and(...values.map(({ present }) => present));
const valuesOf = (values: readonly SymbolicValue[]): Json[] =>
  values.map(({ known }) => known?.value ?? null);

function solePlaceholder(operand: Json): PathSyntax | undefined {
  const [first, second] = typeof operand === 'string' ? parseTemplate(operand) : [];
  return typeof first === 'object' && second === undefined ? first : undefined;
}

function listFrom(items: readonly SymbolicValue[], isFromPolicy = false): SymbolicValue {
  const list = allKnown(items)
    ? constantValue(valuesOf(items), isFromPolicy)
    : alwaysPresent(dyn(listLiteral(items.map(({ expr }) => expr))), SHAPES.list);
  return { ...list, present: allPresent(items) };
}

function placeholderValue(path: PathSyntax, env: TranslationEnv): SymbolicValue {
  if (!isPlural(path)) return valueAt(path, env);
  const items = knownValuesAt(path, env);
  if (!items) throw new Untranslatable(`{{ ${path.text} }} yields several values where CEL needs one list`);
  return listFrom(
    items,
    items.every(({ isFromPolicy }) => isFromPolicy),
  );
}

/** A value that is there, as a piece of text. */
export function textPiece(value: SymbolicValue, builder: VapBuilder): CelExpr | string {
  if (value.known) return toText(value.known.value);
  if (typeOf(value) === 'string') return value.expr;
  if (typeOf(value) === 'list' || typeOf(value) === 'map')
    throw new Untranslatable(
      "a template puts a list or a map into text, and Kubernetes' CEL can't write JSON",
    );
  if (!isScalar(value))
    builder.caveats.add('a list or a map that a template puts into text is an evaluation error');
  return cel`string(${value.expr})`;
}

export function joinedText(pattern: PatternParts, builder: VapBuilder): SymbolicValue {
  const pieces = pattern.map((part) => (typeof part === 'string' ? part : textPiece(part, builder)));
  return pieces.every((piece) => typeof piece === 'string')
    ? constantValue(pieces.join(''))
    : alwaysPresent(concatenation(pieces), STRING);
}

const partsOf = (source: string, env: TranslationEnv): PatternParts =>
  parseTemplate(source).map((part) => (typeof part === 'string' ? part : placeholderValue(part, env)));

const placeholdersOf = (pattern: PatternParts): SymbolicValue[] =>
  pattern.filter((part) => typeof part !== 'string');

/** An operand with its templates filled in. Its `present` says whether everything that they read is there. */
export function operandValue(operand: Json, env: TranslationEnv): SymbolicValue {
  const placeholder = solePlaceholder(operand);
  if (placeholder) return placeholderValue(placeholder, env);
  if (typeof operand === 'string') {
    const parts = partsOf(operand, env);
    return { ...joinedText(parts, env.builder), present: allPresent(placeholdersOf(parts)) };
  }
  if (isList(operand)) return listFrom(operand.map((item) => operandValue(item, env)));
  if (!isObject(operand)) return { ...constantValue(operand), present: TRUE };

  const entries = Object.entries(operand).map(
    ([key, value]) => [operandValue(key, env), operandValue(value ?? null, env)] as const,
  );
  const map = allKnown(entries.flat())
    ? constantValue(
        Object.fromEntries(entries.map(([key, value]) => [toText(key.known?.value), value.known?.value])),
      )
    : alwaysPresent(
        dyn(mapLiteral(entries.map(([key, value]) => [joinedText([key], env.builder).expr, value.expr]))),
        SHAPES.map,
      );
  return { ...map, present: allPresent(entries.flat()) };
}

const ifThere = (present: CelExpr, operand: Json, use: () => CelExpr): CelExpr =>
  conditional(present, present === FALSE ? FALSE : use(), runtimeError(`a value for ${toText(operand)}`));

/** `use` of an operand's value; an error if a template in it reads something that is missing. */
export function withOperand(
  operand: Json,
  env: TranslationEnv,
  use: (value: SymbolicValue) => CelExpr,
): CelExpr {
  const filled = operandValue(operand, env);
  return ifThere(filled.present, operand, () => use(assumePresent(filled)));
}

/** Whether `test` holds of a member of an operand: of an item if it is a list, else of itself. Known members come together. */
export function someMember(
  operand: Json,
  env: TranslationEnv,
  test: (members: readonly SymbolicValue[]) => CelExpr,
): CelExpr {
  const { builder } = env;
  const placeholder = solePlaceholder(operand);
  const some = quantifier(true, builder, FULL_TOLERANCE);
  if (placeholder && isPlural(placeholder) && !knownValuesAt(placeholder, env)) {
    const present = walkPath(placeholder, env, {
      combiner: quantifier(false, builder, NO_TOLERANCE),
      visit: (item) => item.present,
    });
    return ifThere(present, operand, () =>
      walkPath(placeholder, env, { combiner: some, visit: (item) => test([assumePresent(item)]) }),
    );
  }
  if (isList(operand)) {
    const items = operand.map((item) => operandValue(item, env));
    return ifThere(allPresent(items), operand, () => test(items.map(assumePresent)));
  }
  return withOperand(operand, env, (value) => {
    const known = value.known?.value;
    if (value.known)
      return test((isList(known) ? known : [known]).map((item) => constantValue(item, value.isFromPolicy)));
    const isMany = isA(value, 'list');
    if (isMany === FALSE) return test([value]);
    const inList = some.loop({ items: value.expr, nameHint: 'member', isOrdered: true }, (expr) => {
      const member = elementOf(value, expr);
      return and(member.present, test([assumePresent(member)]));
    });
    return isMany === TRUE ? inList : or(and(isMany, inList), and(not(isMany), test([value])));
  });
}

/** Whether `test` holds of a pattern that one operand of a text operator gives. */
export function somePattern(
  operand: string,
  env: TranslationEnv,
  test: (pattern: PatternParts) => CelExpr,
): CelExpr {
  const asPart = (part: string | SymbolicValue): string | SymbolicValue =>
    typeof part === 'string'
      ? part
      : part.known && part.isFromPolicy
        ? toText(part.known.value)
        : assumePresent(part);
  if (solePlaceholder(operand))
    return someMember(operand, env, (members) => or(...members.map((member) => test([asPart(member)]))));
  const parts = partsOf(operand, env);
  return ifThere(allPresent(placeholdersOf(parts)), operand, () => test(parts.map(asPart)));
}
