import type { ConditionSpec } from '../../expression/condition-schema.js';
import { isPlural, parsePath, parseTemplate, type PathSyntax } from '../../expression/path-syntax.js';
import { isList, type Json, type Value } from '../../util/json.js';
import { quote, toText, truncate } from '../../util/text.js';
import {
  raw,
  binary,
  cel,
  conditional,
  concatenation,
  FALSE,
  listLiteral,
  macro,
  stringLiteral,
  TRUE,
  type CelExpr,
  isStringLiteral,
} from '../cel-printer.js';
import { translateCondition, operatorsOf, passes, pathOf } from './cel/conditions.js';
import { FULL_TOLERANCE, type Combiner } from './cel/logic.js';
import { operandValue } from './cel/operands.js';
import { OPERATOR_TRANSLATIONS } from './cel/operators.js';
import { knownValuesAt, valueAt, walkPath } from './cel/paths.js';
import {
  assumePresent,
  constantValue,
  isA,
  MISSING,
  nullable,
  typeOf,
  type SymbolicValue,
} from './cel/symbolic-value.js';
import { withBound, type TranslationEnv } from './environment.js';
import { ifTranslatable, type VapBuilder } from './vap-builder.js';

const NOTHING = stringLiteral('');

const oneLine = (text: string): string => text.replace(/\s*[\r\n]\s*/g, ' ');

/** Joins the texts that are not empty. */
function joining(builder: VapBuilder, separator: string): Combiner {
  const join = (texts: CelExpr): CelExpr =>
    builder.withName(
      'text',
      (text) =>
        cel`${macro(texts, 'filter', text, binary(raw(text), '!=', NOTHING))}.join(${stringLiteral(separator)})`,
    );
  return {
    loop: ({ items, nameHint }, body) =>
      join(builder.withName(nameHint, (name) => macro(items, 'map', name, body(raw(name))))),
    combine: (texts) => (texts.length > 1 ? join(listLiteral(texts)) : (texts[0] ?? NOTHING)),
  };
}

const showKnown = (value: Value): string =>
  oneLine(isList(value) ? value.map(toText).join(', ') : toText(value));

function show(value: SymbolicValue, builder: VapBuilder): CelExpr | string {
  if (value.known) return showKnown(value.known.value);
  const items = builder.withName(
    'item',
    (item) => cel`${macro(value.expr, 'map', item, cel`string(${item})`)}.join(${stringLiteral(', ')})`,
  );
  const text =
    typeOf(value) === 'string'
      ? value.expr
      : conditional(isA(assumePresent(value), 'list'), items, cel`string(${value.expr})`);
  return conditional(value.present, text, stringLiteral(toText(undefined)));
}

function knownText(path: PathSyntax, env: TranslationEnv): string | undefined {
  const values = knownValuesAt(path, env);
  if (!values?.every(({ known }) => known)) return undefined;
  return showKnown(
    isPlural(path) ? values.map(({ known }) => known?.value ?? null) : values[0]?.known?.value,
  );
}

function showPath(path: PathSyntax, env: TranslationEnv): CelExpr | string {
  const { builder } = env;
  const visit = (value: SymbolicValue): CelExpr => concatenation([show(value, builder)]);
  return (
    knownText(path, env) ??
    (isPlural(path)
      ? walkPath(path, env, { combiner: joining(builder, ', '), visit })
      : show(valueAt(path, env), builder))
  );
}

/** A name that the author bound with `as` wins over `value` and `field`. */
function withFailure(env: TranslationEnv, spec: ConditionSpec, value: SymbolicValue): TranslationEnv {
  const field = constantValue(pathOf(spec)?.replace(/^object\.|\s*\?\?.*$/g, ''));
  return { ...env, bound: new Map([['value', value], ['field', field], ...env.bound]) };
}

function render(template: string, env: TranslationEnv): CelExpr {
  const pieces = parseTemplate(template.trim()).map((part) =>
    typeof part === 'string' ? oneLine(part) : showPath(part, env),
  );
  const text = concatenation(pieces);
  // Without a literal in it, its type would be dyn.
  return pieces.some((piece) => typeof piece === 'string' && piece !== '') || isStringLiteral(text)
    ? text
    : cel`string(${text})`;
}

function describeOperand(operand: Json, env: TranslationEnv): string {
  const filled = ifTranslatable(() => operandValue(operand, env));
  const value = filled?.present === TRUE && filled.known ? filled.known.value : operand;
  if (!isList(value) || value.length === 0) return quote(value);
  return value.length === 1 ? quote(value[0]) : `one of ${quote(value)}`;
}

/** The condition as a statement that would be true if it held. */
function describe(spec: ConditionSpec, env: TranslationEnv): string {
  const each = (specs: readonly ConditionSpec[] = []): string[] => specs.map((inner) => describe(inner, env));
  const path = pathOf(spec);
  if (spec.cel !== undefined) return `${truncate(spec.cel.trim().replace(/\s+/g, ' '), 200)} must be true`;
  if (spec.not) return `it must not be so that ${describe(spec.not, env)}`;
  if (path === undefined) return spec.any ? each(spec.any).join(', or ') : each(spec.all).join(', and ');

  const requirements = operatorsOf(spec).map((name) => {
    const operand =
      name === 'exists' ? (spec.exists ? 'set' : 'left out') : describeOperand(spec[name] ?? null, env);
    return `${OPERATOR_TRANSLATIONS[name][0]} ${operand}`;
  });
  if (spec.satisfies) requirements.push(`satisfy (${each(spec.satisfies).join(', and ')})`);
  const subject = spec.path === undefined ? (spec.every ? 'every ' : spec.some ? 'some ' : 'no ') : '';
  return `${subject}${parsePath(path).text} ${spec.none ? 'may' : 'must'} ${requirements.join(' and ')}`;
}

/** The text that needs no request: the author's, with what is known filled in, or else a description. */
export function fixedMessage(
  spec: ConditionSpec,
  inherited: string | undefined,
  outer: TranslationEnv,
): string {
  const env = withFailure(outer, spec, nullable(raw('value')));
  const parts = parseTemplate(spec.message ?? inherited ?? '').map((part) =>
    typeof part === 'string' ? part : (ifTranslatable(() => knownText(part, env)) ?? `<${part.text}>`),
  );
  return oneLine(parts.join('').trim() || describe(spec, outer));
}

const hasOwnMessage = (spec: ConditionSpec): boolean =>
  spec.message !== undefined || ((spec.every ? spec.satisfies : spec.all) ?? []).some(hasOwnMessage);

/**
 * The message of the first of these that fails, where one does. Errors are tolerated throughout, because the API
 * server falls back on the fixed message if a messageExpression fails, and the verdict stays the same.
 */
export function firstMessage(
  specs: readonly ConditionSpec[],
  inherited: string | undefined,
  env: TranslationEnv,
): CelExpr {
  const [spec, ...rest] = specs;
  if (!spec) return NOTHING;
  const message = messageOf(spec, inherited, env);
  if (rest.length === 0) return message;
  const next = firstMessage(rest, inherited, env);
  return next.text === message.text
    ? message
    : conditional(translateCondition(spec, env, FULL_TOLERANCE), next, message);
}

/** One text for all of the values at fault, or one for each if they differ. */
export function messageForEach(
  { path, as }: { path: string; as?: string },
  env: TranslationEnv,
  isFine: (value: SymbolicValue) => CelExpr,
  textFor: (value: SymbolicValue) => CelExpr,
): CelExpr {
  const texts = new Map<string, CelExpr>();
  const visit = (value: SymbolicValue): CelExpr => {
    const fine = isFine(value);
    const text = fine === TRUE ? NOTHING : textFor(value);
    if (fine !== TRUE) texts.set(text.text, text);
    return conditional(fine, NOTHING, text);
  };
  const joined = walkPath(parsePath(path), env, { combiner: joining(env.builder, '; '), as, visit });
  const [only, other] = texts.values();
  return only && !other && isStringLiteral(only) ? only : joined;
}

/** The message of a condition that fails. */
function messageOf(spec: ConditionSpec, inherited: string | undefined, env: TranslationEnv): CelExpr {
  const template = spec.message ?? inherited;
  const own = (value: SymbolicValue, inner = env): CelExpr =>
    template === undefined
      ? stringLiteral(oneLine(describe(spec, env)))
      : render(template, withFailure(inner, spec, value));
  if (spec.all) return firstMessage(spec.all, template, env);
  const path = spec.every ?? spec.none;
  if (path === undefined) {
    const single = spec.path ?? spec.not?.path;
    return own(single === undefined ? MISSING : valueAt(parsePath(single), env));
  }

  const isFine = (value: SymbolicValue): CelExpr => {
    const test = passes(value, spec, env, FULL_TOLERANCE);
    return spec.every ? test : conditional(test, FALSE, TRUE);
  };
  return messageForEach({ path, as: spec.as }, env, isFine, (value) => {
    const inner = withBound(env, spec.as, value);
    const satisfies = (spec.every && spec.satisfies) || [];
    const goesDeeper = satisfies.some(hasOwnMessage) || (satisfies.length > 0 && template !== undefined);
    if (!goesDeeper) return own(value, inner);
    const passesOperators = passes(value, { ...spec, satisfies: [] }, env, FULL_TOLERANCE);
    return conditional(passesOperators, firstMessage(satisfies, template, inner), own(value, inner));
  });
}
