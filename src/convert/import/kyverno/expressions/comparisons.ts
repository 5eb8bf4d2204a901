// How Kyverno compares two values, whatever their types. What is known at import is left out of the result.
import { parseQuantity } from '../../../../k8s/quantity.js';
import { isGoDuration } from '../../../../k8s/time.js';
import { compileGlob } from '../../../../util/glob.js';
import { deepEqual } from '../../../../util/json.js';
import {
  and,
  binary,
  boolLiteral,
  cel,
  conditional,
  FALSE,
  literal,
  not,
  or,
  raw,
  stringLiteral,
  type CelExpr,
} from '../../../cel-printer.js';
import { assumed, hasType, isOnly, typesOf, type Term, type TermType } from './term.js';

export type Ordering = '<' | '<=' | '>' | '>=';
type Sign = Ordering | '==';

const OPPOSITES = { '<': '>=', '<=': '>', '>': '<=', '>=': '<' };

/** JSON has no NaN, so the opposite sign is the negation. */
const ordered = (left: CelExpr, sign: Ordering, right: CelExpr): CelExpr => ({
  ...binary(left, sign, right),
  negation: binary(left, OPPOSITES[sign], right),
});

const textIn = ({ constant }: Term): string | undefined =>
  typeof constant === 'string' ? constant : undefined;

const NUMBER_PATTERN = stringLiteral('^[+-]?(\\d+\\.?\\d*|\\.\\d+)([eE][+-]?\\d+)?$');

/** Whether a string is a decimal number. */
export const isNumeric = ({ constant, direct }: Term): CelExpr =>
  typeof constant === 'string'
    ? literal(
        constant.trim() === constant &&
          constant !== '' &&
          /^[\d.eE+-]+$/.test(constant) &&
          Number.isFinite(Number(constant)),
      )
    : cel`${direct}.matches(${NUMBER_PATTERN})`;

export function isQuantityText(term: Term): CelExpr {
  const text = textIn(term);
  if (text !== undefined) return boolLiteral(parseQuantity(text) !== undefined);
  return term.isPlain ? FALSE : cel`isQuantity(${term.direct})`;
}

export function isDurationText(term: Term): CelExpr {
  const text = textIn(term);
  if (text !== undefined) return boolLiteral(isGoDuration(text));
  return term.isPlain ? FALSE : cel`isDuration(${term.direct})`;
}

const isZeroText = (term: Term): CelExpr =>
  term.constant === undefined ? binary(term.direct, '==', raw("'0'")) : boolLiteral(term.constant === '0');

/** Whether a string fits a glob. */
export function fitsGlob(text: Term, glob: Term): CelExpr {
  const [subject, pattern] = [textIn(text), textIn(glob)];
  if (subject !== undefined && pattern !== undefined)
    return boolLiteral(compileGlob([{ text: pattern, literal: false }])(subject));
  if (glob.isPlain === true || (pattern !== undefined && !/[*?]/.test(pattern)))
    return binary(text.direct, '==', glob.direct);
  if (pattern === '*') return boolLiteral(true);
  return pattern === '?*' || pattern === '*?'
    ? binary(text.direct, '!=', raw("''"))
    : cel`${text.direct}.like(${glob.direct})`;
}

export const byAmount = (left: Term, sign: Sign, right: Term): CelExpr =>
  sign === '=='
    ? binary(cel`quantity(${left.direct})`, sign, cel`quantity(${right.direct})`)
    : binary(cel`quantity(${left.direct}).compareTo(quantity(${right.direct}))`, sign, literal(0));

export const byDuration = (left: Term, sign: Sign, right: Term): CelExpr =>
  binary(cel`duration(${left.direct})`, sign, cel`duration(${right.direct})`);

/** One case for each type that a term which is not null may have. Any other type gives false. */
export function byType(term: Term, cases: Partial<Record<TermType, (narrowed: Term) => CelExpr>>): CelExpr {
  if (term.choice) {
    const { test, yes, no } = term.choice;
    return conditional(test, and(yes.present, byType(yes, cases)), and(no.present, byType(no, cases)));
  }
  return or(
    ...typesOf(term).map((type) => and(hasType(term, type), cases[type]?.(assumed(term, type)) ?? FALSE)),
  );
}

/** A string that is a duration other than `0`, and a number of seconds. */
function durationAndSeconds(text: Term, compare: (seconds: CelExpr) => CelExpr, otherwise: CelExpr): CelExpr {
  const isDuration = and(isDurationText(text), not(isZeroText(text)));
  return conditional(isDuration, compare(cel`duration(${text.direct}).getSeconds()`), otherwise);
}

function stringsAsDurations(left: Term, sign: Sign, right: Term, otherwise: CelExpr): CelExpr {
  const areDurations = and(isDurationText(left), isDurationText(right));
  return conditional(areDurations, byDuration(left, sign, right), otherwise);
}

function equalStrings(key: Term, value: Term): CelExpr {
  const pattern = textIn(value);
  // A key that is a quantity fits no glob, but few globs could fit one anyway.
  const mayFitQuantity = pattern === undefined || /^[\d*?+.-][\d*?+.eEinumkKMGTP-]*$/.test(pattern);
  if (value.isPlain === true || !mayFitQuantity)
    return stringsAsDurations(key, '==', value, fitsGlob(key, value));
  const asQuantities = and(isQuantityText(value), byAmount(key, '==', value));
  return stringsAsDurations(
    key,
    '==',
    value,
    conditional(isQuantityText(key), asQuantities, fitsGlob(key, value)),
  );
}

/** `Equals`, for a key and a value that are not null. */
export function areLooselyEqual(key: Term, value: Term): CelExpr {
  if (key.constant !== undefined && deepEqual(key.constant, value.constant) && !isOnly(key, 'string'))
    return boolLiteral(true);
  const identical = binary(key.direct, '==', value.direct);
  const isAlike = (type: TermType): boolean => typesOf(key).includes(type) && typesOf(value).includes(type);
  const isWord = value.isPlain === true && value.constant !== undefined && isDurationText(value) === FALSE;
  if (isWord && key.constant === undefined) return isAlike('string') ? identical : FALSE;
  const otherTypes = (['boolean', 'list', 'map', 'number'] as const).some(isAlike);
  const loosely = byType(key, {
    number: (left) =>
      byType(value, {
        string: (right) => and(isNumeric(right), binary(left.direct, '==', cel`double(${right.direct})`)),
      }),
    string: (left) =>
      byType(value, {
        string: (right) => equalStrings(left, right),
        number: (right) => durationAndSeconds(left, (seconds) => binary(seconds, '==', right.direct), FALSE),
      }),
  });
  return or(
    otherTypes && (key.constant === undefined || value.constant === undefined) ? identical : FALSE,
    loosely,
  );
}

const VERSION = /^\d+\.\d+\.\d+([-+].*)?$/;

function orderedStrings(left: Term, sign: Ordering, right: Term): CelExpr {
  const isVersion = (term: Term): CelExpr =>
    term.constant === undefined
      ? cel`isSemver(${term.direct})`
      : boolLiteral(VERSION.test(textIn(term) ?? ''));
  const byVersion = binary(cel`semver(${left.direct}).compareTo(semver(${right.direct}))`, sign, literal(0));
  const areQuantities = and(isQuantityText(left), isQuantityText(right));
  const otherwise = conditional(
    areQuantities,
    byAmount(left, sign, right),
    and(isVersion(left), isVersion(right), byVersion),
  );
  return stringsAsDurations(left, sign, right, otherwise);
}

/** `GreaterThan` and its like, for a key and a value that are not null. What can't be compared gives false. */
export function areOrdered(key: Term, sign: Ordering, value: Term): CelExpr {
  const asNumber = (text: Term, compare: (number: CelExpr) => CelExpr): CelExpr => {
    const known = textIn(text);
    return durationAndSeconds(
      text,
      compare,
      and(
        isNumeric(text),
        compare(known === undefined ? cel`double(${text.direct})` : literal(Number(known) || 0)),
      ),
    );
  };
  return byType(key, {
    number: (left) =>
      byType(value, {
        number: (right) => ordered(left.direct, sign, right.direct),
        string: (right) => asNumber(right, (number) => binary(left.direct, sign, number)),
      }),
    string: (left) =>
      byType(value, {
        number: (right) => asNumber(left, (number) => binary(number, sign, right.direct)),
        string: (right) => orderedStrings(left, sign, right),
      }),
  });
}
