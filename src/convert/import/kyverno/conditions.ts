// `preconditions` and `deny.conditions`.
import { z } from 'zod';
import { anyValue } from '../../../expression/condition-schema.js';
import { isList, type Json } from '../../../util/json.js';
import { suggestion } from '../../../util/suggest.js';
import {
  and,
  binary,
  cel,
  conditional,
  FALSE,
  macro,
  not,
  or,
  raw,
  stringLiteral,
  TRUE,
  type CelExpr,
} from '../../cel-printer.js';
import { escapeTemplate } from '../builders/templates.js';
import { allHold, ALWAYS, anyHolds, apart, negated, NEVER_TRUE, type Test } from '../builders/tests.js';
import { areLooselyEqual, areOrdered, byType, fitsGlob, type Ordering } from './expressions/comparisons.js';
import { listTerm, substituted } from './expressions/jmespath.js';
import { bindItem } from './expressions/lists.js';
import type { Names } from './expressions/names.js';
import {
  certain,
  constantTerm,
  insertedText,
  isOnly,
  listsOf,
  scalarText,
  TYPE_SHAPES,
  typesOf,
  type Term,
} from './expressions/term.js';
import { isRange, textFitsTerm } from './patterns/scalars.js';

const conditionSchema = z.object({
  key: anyValue.optional(),
  operator: z.string(),
  value: anyValue.optional(),
  message: z.string().optional(),
});
export type KyvernoCondition = z.infer<typeof conditionSchema>;

const conditionList = z.array(conditionSchema);
export const kyvernoConditionsSchema = z
  .union(
    [conditionList, z.object({ any: conditionList.optional(), all: conditionList.optional() })],
    'must be a list of conditions, or have any and all',
  )
  .transform((given): { any?: KyvernoCondition[]; all?: KyvernoCondition[] } =>
    Array.isArray(given) ? { all: given } : given,
  );
export type KyvernoConditions = z.infer<typeof kyvernoConditionsSchema>;

type Quantifier = 'exists' | 'all';

const itemText = (item: Term): Term =>
  item.present === TRUE && typesOf(item).every((type) => type !== 'list' && type !== 'map')
    ? scalarText(item)
    : insertedText(item);

/** Whether the test holds for some, or all, of a list's items as text. */
function overItems(
  list: Term,
  quantifier: Quantifier,
  names: Names,
  test: (text: Term, inside: Names) => CelExpr,
): CelExpr {
  const written = isList(list.constant) ? list.constant.map(constantTerm) : list.parts;
  if (written && written.length < 3)
    return (quantifier === 'all' ? and : or)(...written.map((item) => test(itemText(item), names)));
  const asText = isList(list.constant)
    ? listTerm(list.constant.map((item) => insertedText(constantTerm(item))))
    : list;
  const [name, item, inside] = bindItem(asText, names);
  const isPlain = isList(asText.constant) ? !/[*?]/.test(JSON.stringify(asText.constant)) : list.isPlain;
  return macro(asText.direct, quantifier, name, test({ ...itemText(item), isPlain }, inside));
}

/** Either of two items may be a glob for the other. */
function agreesWithSome(text: Term, values: Term, names: Names): CelExpr {
  const hasNoGlobs =
    isList(values.constant) &&
    values.constant.every((item) => typeof item === 'string' && !/[*?]/.test(item));
  if (text.isPlain && hasNoGlobs && text.constant === undefined)
    return binary(text.direct, 'in', values.direct);
  if (text.constant !== undefined && isList(values.constant))
    return or(...values.constant.map((item) => agree(text, insertedText(constantTerm(item)))));
  return overItems(values, 'exists', names, (item) => agree(text, item));
}

function agree(left: Term, right: Term): CelExpr {
  if (left.number && typeof right.constant === 'string' && /^(0|[1-9]\d{0,5})$/.test(right.constant))
    return binary(left.number, '==', raw(right.constant));
  const hasNoGlob = ({ isPlain, constant, number }: Term): boolean =>
    isPlain === true || number !== undefined || (typeof constant === 'string' && !/[*?]/.test(constant));
  if (hasNoGlob(left)) return fitsGlob(left, right);
  return hasNoGlob(right) ? fitsGlob(right, left) : or(fitsGlob(left, right), fitsGlob(right, left));
}

/** A string as the value: a JSON list of strings, or else a list of one. */
function listInText(text: Term): Term {
  if (typeof text.constant !== 'string') {
    const isJsonList = cel`${text.direct}.matches(${stringLiteral('^\\s*\\[\\s*("(?s:.*)")?\\s*\\]\\s*$')})`;
    return certain(
      conditional(isJsonList, cel`json.unmarshal(${text.direct})`, cel`[${text.direct}]`),
      listsOf([TYPE_SHAPES.string]),
    );
  }
  try {
    const parsed = JSON.parse(text.constant) as Json;
    if (isList(parsed)) return constantTerm(parsed);
  } catch {
    // It is one item.
  }
  return constantTerm([text.constant]);
}

/** Valid JSON that is no list of strings, such as `5`, is equal to the key or makes every operator false. */
const isOtherJson = ({ constant }: Term): boolean =>
  typeof constant === 'string' && /^(-?\d+(\.\d+)?|true|false)$/.test(constant);

interface Membership {
  readonly quantifier: Quantifier;
  readonly isNegated: boolean;
  /** `In` and `NotIn`, which compare a list's items exactly. */
  readonly isExact?: boolean;
}

function isMember(
  key: Term,
  value: Term,
  { quantifier, isNegated, isExact }: Membership,
  names: Names,
): CelExpr {
  const outcome = (test: CelExpr): CelExpr => (isNegated ? not(test) : test);
  const inText = (text: Term, given: Term, inside: Names, isAlone: boolean): CelExpr => {
    if (typeof given.constant === 'string' && isRange(given.constant) && !isExact)
      return outcome(textFitsTerm(text, given.constant));
    if (isOtherJson(given)) return isNegated ? FALSE : fitsGlob(text, given);
    const members = listInText(given);
    if (!isAlone)
      return outcome(
        isExact
          ? binary(text.direct, 'in', members.direct)
          : agreesWithSome(text, inside.shortened(members, 'members'), inside),
      );
    const isOne = isList(members.constant) && members.constant[0] === given.constant;
    return outcome(or(fitsGlob(text, given), isOne ? FALSE : binary(text.direct, 'in', members.direct)));
  };
  const ofScalar = (scalar: Term): CelExpr =>
    byType(value, {
      list: (values) => outcome(agreesWithSome(scalarText(scalar), values, names)),
      string: (given) => inText(scalarText(scalar), given, names, true),
    });
  const ofList = (items: Term): CelExpr => {
    const each = (test: (text: Term, inside: Names) => CelExpr): CelExpr =>
      overItems(items, quantifier, names, test);
    const inList = (values: Term): CelExpr =>
      each((text, inside) =>
        outcome(isExact ? binary(text.direct, 'in', values.direct) : agreesWithSome(text, values, inside)),
      );
    const inScalar = (scalar: Term): CelExpr =>
      quantifier === 'exists' && !isExact ? inList(listTerm([scalar])) : FALSE;
    return byType(value, {
      list: inList,
      string: (given) => each((text, inside) => inText(text, given, inside, false)),
      number: inScalar,
      boolean: inScalar,
    });
  };
  return byType(key, { string: ofScalar, number: ofScalar, boolean: ofScalar, list: ofList });
}

const MEMBERSHIPS: Record<string, Membership> = {
  anyin: { quantifier: 'exists', isNegated: false },
  allin: { quantifier: 'all', isNegated: false },
  anynotin: { quantifier: 'exists', isNegated: true },
  allnotin: { quantifier: 'all', isNegated: true },
  in: { quantifier: 'all', isNegated: false, isExact: true },
  notin: { quantifier: 'exists', isNegated: true, isExact: true },
};
const ORDERINGS: Record<string, Ordering> = {
  greaterthan: '>',
  greaterthanorequals: '>=',
  lessthan: '<',
  lessthanorequals: '<=',
};
const OPERATORS = [
  'Equals',
  'NotEquals',
  'AnyIn',
  'AllIn',
  'AnyNotIn',
  'AllNotIn',
  'GreaterThan',
  'LessThan',
];

/** A test of a path against words needs no CEL. */
function declared(key: Term, operator: string, value: Term): Test['spec'] {
  const { path } = key;
  const { constant } = value;
  if (path === undefined || !isOnly(key, 'string') || key.present !== TRUE) return undefined;
  if (value.isPlain && typeof constant === 'string' && /^(not)?equals?$/.test(operator))
    return { path, [operator.startsWith('not') ? 'notEquals' : 'equals']: escapeTemplate(constant) };
  const words = isList(constant)
    ? constant.filter((item) => typeof item === 'string').filter((item) => !/[*?{]/.test(item))
    : [];
  if (
    !key.isPlain ||
    !isList(constant) ||
    words.length !== constant.length ||
    !Object.hasOwn(MEMBERSHIPS, operator)
  )
    return undefined;
  return { path, [operator.includes('not') ? 'notIn' : 'in']: words };
}

function comparison(key: Term, operator: string, value: Term, names: Names): CelExpr | undefined {
  const membership = Object.hasOwn(MEMBERSHIPS, operator) ? MEMBERSHIPS[operator] : undefined;
  const ordering = ORDERINGS[operator.replace(/^duration/, '')];
  if (membership) return and(value.present, isMember(key, value, membership, names));
  if (typeof ordering === 'string') return and(value.present, areOrdered(key, ordering, value));
  const equal = and(value.present, areLooselyEqual(key, value));
  return /^equals?$/.test(operator) ? equal : /^notequals?$/.test(operator) ? not(equal) : undefined;
}

/** `isForgiving`: what can't be evaluated is false, as in the preconditions of a validation's loop. */
function conditionTest(condition: KyvernoCondition, names: Names, isForgiving = false): Test {
  const operator = condition.operator.toLowerCase();
  const side = (field: 'key' | 'value'): Term =>
    substituted(condition[field] ?? null, names.at(field), !isForgiving);
  const [givenKey, givenValue] = [side('key'), side('value')];
  // Most operators write each side several times.
  const isSimple = [givenKey, givenValue].every((term) => isOnly(term, 'number') || isOnly(term, 'boolean'));
  const shortened = (term: Term, hint: string): Term =>
    isSimple && term.present === TRUE ? term : names.shortened(term, hint);
  const [key, value] = [
    shortened(givenKey, hintFor(condition.key, 'key')),
    shortened(givenValue, hintFor(condition.value, 'allowed')),
  ];
  // No item of a list that is not there is in another, or not in it.
  const isEmptyAsNull = key.orEmpty && isOnly(key, 'list') && /^any(not)?in$/.test(operator);
  const test = comparison(key, operator, value, names);
  if (!test)
    throw names
      .at('operator')
      .refusal(`Kyverno has no operator "${condition.operator}"${suggestion(condition.operator, OPERATORS)}`);
  const valid = isForgiving ? and(givenKey.valid ?? TRUE, givenValue.valid ?? TRUE) : TRUE;
  const result = and(valid, isEmptyAsNull ? TRUE : key.present, test);
  return {
    cel: result,
    spec: result === TRUE || result === FALSE ? undefined : declared(key, operator, value),
  };
}

/** The last field that an expression reads, which is mostly what it is about. */
function hintFor(written: Json | undefined, otherwise: string): string {
  const text = typeof written === 'string' ? written.replace(/'[^']*'|`[^`]*`|\[\?.*\]|\|.*/g, '') : '';
  return [...text.matchAll(/\.([A-Za-z]\w*)\b(?!\()/g)].at(-1)?.[1] ?? otherwise;
}

const testsOf = (
  field: 'any' | 'all',
  list: readonly KyvernoCondition[],
  names: Names,
  isForgiving = false,
): Test[] => list.map((condition, at) => conditionTest(condition, names.at(field, at), isForgiving));

export function conditionsTest(
  { any, all = [] }: KyvernoConditions = {},
  names: Names,
  isForgiving = false,
): Test {
  const some = any ? anyHolds(...testsOf('any', any, names, isForgiving).map(apart)) : ALWAYS;
  return allHold(some, ...testsOf('all', all, names, isForgiving).map(apart));
}

/** That the conditions of a `deny` do not hold. */
export function undeniedTest({ any, all = [] }: KyvernoConditions = {}, names: Names): Test {
  const unmet = (field: 'any' | 'all', list: readonly KyvernoCondition[]): Test[] =>
    testsOf(field, list, names).map((test) => apart(negated(test)));
  return anyHolds(any ? allHold(...unmet('any', any)) : NEVER_TRUE, ...unmet('all', all));
}
