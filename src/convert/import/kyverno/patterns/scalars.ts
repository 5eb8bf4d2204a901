// A pattern's leaves: a boolean, a number, null, or a string with alternatives, operators, ranges and globs.
import type { ConditionSpec } from '../../../../expression/condition-schema.js';
import { parseQuantity } from '../../../../k8s/quantity.js';
import { type Json } from '../../../../util/json.js';
import {
  and,
  binary,
  cel,
  conditional,
  FALSE,
  literal,
  macro,
  not,
  or,
  raw,
  TRUE,
  type CelExpr,
} from '../../../cel-printer.js';
import { escapeTemplate } from '../../builders/templates.js';
import { allHold, anyHolds, negated, NEVER_TRUE, type Test } from '../../builders/tests.js';
import {
  byAmount,
  byDuration,
  byType,
  fitsGlob,
  isDurationText,
  isNumeric,
  isQuantityText,
  type Ordering,
} from '../expressions/comparisons.js';
import { withMarks, unmarked } from '../expressions/holes.js';
import { textOfPieces, substituted } from '../expressions/jmespath.js';
import type { Names } from '../expressions/names.js';
import {
  assumed,
  certain,
  constantTerm,
  hasType,
  isOnly,
  scalarText,
  typesOf,
  valueOrElse,
  type Term,
} from '../expressions/term.js';

type Operator = Ordering | '==' | '!';

const BOUND = '([-+]?\\d+(?:\\.\\d+)?[A-Za-z]*)';
const RANGE = new RegExp(`^${BOUND}(!?)-${BOUND}$`);
const DECLARED = {
  '<': 'lessThan',
  '<=': 'atMost',
  '>': 'greaterThan',
  '>=': 'atLeast',
  '==': 'equals',
  '!': 'notEquals',
};

export const isRange = (text: string): boolean => RANGE.test(text);

export const isThere = ({ present, path }: Term): Test => ({
  cel: present,
  spec: path === undefined || present === TRUE ? undefined : { path, exists: true },
});

/** Durations, else quantities, else `otherwise`. */
function byMeasure(text: Term, operator: Operator, operand: Term, otherwise: CelExpr): CelExpr {
  const compared = (compare: typeof byAmount): CelExpr =>
    operator === '!' ? not(compare(text, '==', operand)) : compare(text, operator, operand);
  const asQuantities = conditional(
    and(isQuantityText(operand), isQuantityText(text)),
    compared(byAmount),
    otherwise,
  );
  return conditional(and(isDurationText(operand), isDurationText(text)), compared(byDuration), asQuantities);
}

const byGlob = (text: Term, operator: Operator, operand: Term): CelExpr =>
  operator === '==' ? fitsGlob(text, operand) : operator === '!' ? not(fitsGlob(text, operand)) : FALSE;

/** One term as a conjunction or a disjunction of comparisons. */
function comparisonsIn(term: string): { isEither: boolean; parts: (readonly [Operator, string])[] } {
  const [, low, outside, high] = RANGE.exec(term) ?? [];
  if (low !== undefined && high !== undefined)
    return outside
      ? {
          isEither: true,
          parts: [
            ['<', low],
            ['>', high],
          ],
        }
      : {
          isEither: false,
          parts: [
            ['>=', low],
            ['<=', high],
          ],
        };
  const operator =
    term.length < 2
      ? undefined
      : (['>=', '<=', '>', '<', '!'] as const).find((sign) => term.startsWith(sign));
  return { isEither: false, parts: [[operator ?? '==', term.slice(operator?.length).trim()]] };
}

/** For a range in a condition. */
export function textFitsTerm(text: Term, term: string): CelExpr {
  const { isEither, parts } = comparisonsIn(term);
  const { number } = text;
  if (number && parts.every(([, bound]) => /^\d+$/.test(bound)))
    return (isEither ? or : and)(
      ...parts.map(([operator, bound]) => binary(number, operator, literal(Number(bound)))),
    );
  return (isEither ? or : and)(
    ...parts.map(([operator, bound]) => byMeasure(text, operator, constantTerm(bound), FALSE)),
  );
}

const isScalar = (value: Term): CelExpr => and(not(hasType(value, 'map')), not(hasType(value, 'list')));
const hasShape = ({ shapes }: Term, ...scalars: readonly string[]): boolean =>
  shapes.every((shape) => shape.type === 'scalar' && scalars.includes(shape.scalar));

/** Whether a glob could fit the text of a number or a boolean. */
const mayFitOtherScalars = (glob: string): boolean =>
  /^[\d*?.eE+-]*$/.test(glob) ||
  ['true', 'false'].some((text) => fitsGlob(constantTerm(text), constantTerm(glob)) === TRUE);

/** Against an operand that is neither a quantity nor a duration. Null fits nothing, and not its opposite either. */
function globTest(value: Term, operator: Operator, operand: Term): Test {
  const { path } = value;
  const { constant: glob } = operand;
  if (isOnly(value, 'boolean') && typeof glob === 'string') {
    const fitting = [true, false].filter(
      (one) => byGlob(constantTerm(String(one)), operator, operand) === TRUE,
    );
    return fitting.length === 2 ? isThere(value) : anyHolds(...fitting.map((one) => isExactly(value, one)));
  }
  const fitsOnlyText = operator === '==' && typeof glob === 'string' && !mayFitOtherScalars(glob);
  const isWord = fitsOnlyText && !/[*?]/.test(glob) && typesOf(value).includes('string');
  const test = isWord
    ? binary(value.value, '==', operand.direct)
    : fitsOnlyText
      ? and(value.present, hasType(value, 'string'), fitsGlob(assumed(value, 'string'), operand))
      : and(value.present, isScalar(value), byGlob(scalarText(value), operator, operand));
  if (test === FALSE || path === undefined || typeof glob !== 'string') return { cel: test };
  if (test === value.present) return isThere(value);
  const isAnyText = (glob === '?*' || glob === '*?') && operator === '==';
  if (isAnyText && hasShape(value, 'integer', 'number', 'quantity', 'int-or-string')) return isThere(value);
  if (!isOnly(value, 'string')) return { cel: test };
  const fits: ConditionSpec = { path, [/[*?]/.test(glob) ? 'like' : 'equals']: escapeTemplate(glob) };
  if (operator === '==') return { cel: test, spec: fits };
  return allHold(isThere(value), negated({ cel: and(value.present, fitsGlob(value, operand)), spec: fits }));
}

function comparisonTest(value: Term, operator: Operator, operand: Term): Test {
  const mayMeasure = or(isQuantityText(operand), isDurationText(operand));
  if (mayMeasure === FALSE) return globTest(value, operator, operand);
  // Null is 0 here.
  if (hasShape(value, 'integer', 'number', 'quantity') && isQuantityText(operand) === TRUE) {
    const amount = certain(valueOrElse(value, literal(0)), 'number');
    const test =
      operator === '!' ? not(byAmount(amount, '==', operand)) : byAmount(amount, operator, operand);
    const written =
      typeof operand.constant === 'string' && /^(0|[1-9]\d{0,14})$/.test(operand.constant)
        ? Number(operand.constant)
        : operand.constant;
    const isDeclared =
      value.path !== undefined &&
      (typeof written === 'number' || !['==', '!'].includes(operator) || hasShape(value, 'quantity'));
    return {
      cel: test,
      spec: isDeclared ? { path: `${value.path} ?? 0`, [DECLARED[operator]]: written } : undefined,
    };
  }
  const text = certain(
    isOnly(value, 'string') ? valueOrElse(value, raw("'0'")) : cel`string(${valueOrElse(value, literal(0))})`,
    'string',
  );
  const measured = byMeasure(text, operator, operand, and(value.present, byGlob(text, operator, operand)));
  return { cel: and(or(not(value.present), isScalar(value)), measured) };
}

function isExactly(value: Term, wanted: boolean | number): Test {
  const type = typeof wanted === 'boolean' ? 'boolean' : 'number';
  const same = typesOf(value).includes(type) ? binary(value.value, '==', literal(wanted)) : FALSE;
  if (isOnly(value, type))
    return { cel: same, spec: value.path === undefined ? undefined : { path: value.path, equals: wanted } };
  const spelt = (text: Term): CelExpr =>
    and(isNumeric(text), binary(cel`double(${text.direct})`, '==', literal(wanted)));
  return { cel: or(same, type === 'number' ? and(value.present, byType(value, { string: spelt })) : FALSE) };
}

/** A pattern that is one variable. Its value may list alternatives, as a ConfigMap's often does; operators in it are text. */
function variableTest(value: Term, given: Term, names: Names): Test {
  const pattern = names.shortened(given, 'pattern');
  const [name] = names.binding('option');
  const option = certain(cel`${name}.trim()`, 'string');
  const fitsText = (text: Term): CelExpr => {
    const inAlternatives = macro(
      cel`${text.direct}.split('|')`,
      'exists',
      name,
      comparisonTest(value, '==', option).cel,
    );
    return text.isPlain
      ? and(value.present, isScalar(value), fitsGlob(scalarText(value), text))
      : inAlternatives;
  };
  const same = binary(value.value, '==', pattern.value);
  return {
    cel: or(
      isOnly(pattern, 'string') && pattern.isPlain && pattern.present === TRUE ? FALSE : same,
      and(pattern.present, byType(pattern, { string: fitsText })),
    ),
  };
}

/** Whether it has signs or outer space that may be a value's own. In `a | b` and `>5` they aren't. */
function mayBeMeantAsText(pattern: string): boolean {
  if (/^[<>]=?[\d ]|[*?]/.test(pattern)) return false;
  const options = pattern.split('|').map((option) => option.trim());
  const hasProse = options.length > 1 && options.some((option) => /\s/.test(option));
  return /^[<>\s]|&|\s$/.test(pattern) || isRange(pattern) || hasProse;
}

function stringTest(value: Term, pattern: string, names: Names): Test {
  const marked = withMarks(pattern);
  if (marked.text !== '__hole0__' || marked.holes.length === 0) return termsTest(value, marked, names);
  const given = substituted(pattern, names);
  const { constant } = given;
  if (constant === undefined) return variableTest(value, given, names);
  // Braces in a variable's value are text.
  return typeof constant === 'string'
    ? termsTest(value, { text: constant, holes: [] }, names)
    : scalarTest(value, constant, names);
}

function termsTest(value: Term, { text, holes }: ReturnType<typeof withMarks>, names: Names): Test {
  const termTest = (term: string): Test => {
    const { isEither, parts } = comparisonsIn(term.trim());
    const tests = parts.map(([operator, operand]) => {
      const pieces = unmarked(operand, holes);
      const joined = names.shortened(textOfPieces(pieces, names), 'operand');
      // What has other characters than a quantity's around a variable is a glob, whatever that holds.
      const isWord = pieces.some(
        (piece) => typeof piece === 'string' && /[^\d.+eEinumkKMGTPhsµ-]/.test(piece),
      );
      return isWord ? globTest(value, operator, joined) : comparisonTest(value, operator, joined);
    });
    return (isEither ? anyHolds : allHold)(...tests);
  };
  const options = text.split('|').map((option) => allHold(...option.split('&').map(termTest)));
  // A value that is the very same string fits, whatever signs are in it.
  const isSame =
    holes.length === 0 && mayBeMeantAsText(text) && !hasShape(value, 'quantity', 'int-or-string');
  return merged(
    anyHolds(
      ...options,
      isSame && typesOf(value).includes('string')
        ? { cel: binary(value.value, '==', literal(text)) }
        : NEVER_TRUE,
    ),
  );
}

/** Alternatives for one path read better as a list. */
function merged(test: Test): Test {
  const options = test.spec?.any ?? [];
  const [{ path } = {}] = options;
  const texts = options.map((one) =>
    one.path === path && Object.keys(one).length === 2 ? (one.equals ?? one.like) : undefined,
  );
  if (path === undefined || !texts.every((one) => typeof one === 'string')) return test;
  const operator = options.every(({ equals }) => equals !== undefined) ? 'in' : 'like';
  return operator === 'like' &&
    options.some(({ equals }) => equals !== undefined && parseQuantity(equals) !== undefined)
    ? test
    : { cel: test.cel, spec: { path, [operator]: texts } };
}

/** Of one value, which may be null. */
export function scalarTest(value: Term, pattern: Json, names: Names): Test {
  if (typeof pattern === 'string') return stringTest(value, pattern, names);
  if (typeof pattern === 'boolean' || typeof pattern === 'number') return isExactly(value, pattern);
  if (pattern !== null)
    throw names.refusal('a variable that gives a list or a map is not translated as a pattern; use deny');
  return { cel: binary(value.value, 'in', raw("[null, 0, '', false]")) };
}
