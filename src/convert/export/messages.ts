import type { ConditionSpec } from '../../expression/condition-schema.js';
import { isPlural, parsePath, parseTemplate, type PathSyntax } from '../../expression/path-syntax.js';
import { isList, type Json, type Value } from '../../util/json.js';
import { quote, toText, truncate } from '../../util/text.js';
import {
  atom,
  binary,
  cel,
  choose,
  concatenation,
  FALSE,
  listOf,
  macro,
  quoted,
  TRUE,
  type Code,
} from './cel/code.js';
import { condition, operatorsOf, passes, pathOf } from './cel/conditions.js';
import type { Fold, Slack } from './cel/logic.js';
import { fill } from './cel/operands.js';
import { OPERATORS } from './cel/operators.js';
import { knownValuesAt, valueAt, walk } from './cel/paths.js';
import { assumed, constant, isA, MISSING, nullable, typeOf, type Term } from './cel/term.js';
import { withBound, type Setting } from './setting.js';
import { Untranslatable, type VapBuilder } from './vap-builder.js';

/** An error in a message changes no verdict: the API server falls back on the fixed text. */
export const ANY_SLACK: Slack = [true, false];
export const NOTHING = quoted('');

const oneLine = (text: string): string => text.replace(/\s*[\r\n]\s*/g, ' ');

export function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof Untranslatable) return undefined;
    throw error;
  }
}

/** Joins the texts that are not empty. */
export function joining(builder: VapBuilder, separator: string): Fold {
  const join = (texts: Code): Code =>
    builder.withName(
      'text',
      (text) =>
        cel`${macro(texts, 'filter', text, binary(atom(text), '!=', NOTHING))}.join(${quoted(separator)})`,
    );
  return {
    loop: ({ items, hint }, body) =>
      join(builder.withName(hint, (name) => macro(items, 'map', name, body(atom(name))))),
    combine: (texts) => (texts.length > 1 ? join(listOf(texts)) : (texts[0] ?? NOTHING)),
  };
}

const showKnown = (value: Value): string =>
  oneLine(isList(value) ? value.map(toText).join(', ') : toText(value));

function show(term: Term, builder: VapBuilder): Code | string {
  if (term.known) return showKnown(term.known.value);
  const items = builder.withName(
    'item',
    (item) => cel`${macro(term.code, 'map', item, cel`string(${item})`)}.join(', ')`,
  );
  const text =
    typeOf(term) === 'string'
      ? term.code
      : choose(isA(assumed(term), 'list'), items, cel`string(${term.code})`);
  return choose(term.present, text, quoted(toText(undefined)));
}

function knownText(path: PathSyntax, setting: Setting): string | undefined {
  const terms = knownValuesAt(path, setting);
  if (!terms?.every(({ known }) => known)) return undefined;
  return showKnown(isPlural(path) ? terms.map(({ known }) => known?.value ?? null) : terms[0]?.known?.value);
}

function showPath(path: PathSyntax, setting: Setting): Code | string {
  const { builder } = setting;
  const visit = (term: Term): Code => concatenation([show(term, builder)]);
  return (
    knownText(path, setting) ??
    (isPlural(path)
      ? walk(path, setting, { fold: joining(builder, ', '), visit })
      : show(valueAt(path, setting), builder))
  );
}

/** A name that the author bound with `as` wins over `value` and `field`. */
function withFailure(setting: Setting, spec: ConditionSpec, value: Term): Setting {
  const field = constant(pathOf(spec)?.replace(/^object\.|\s*\?\?.*$/g, ''));
  return { ...setting, bound: new Map([['value', value], ['field', field], ...setting.bound]) };
}

function render(template: string, setting: Setting): Code {
  const pieces = parseTemplate(template.trim()).map((part) =>
    typeof part === 'string' ? oneLine(part) : showPath(part, setting),
  );
  const text = concatenation(pieces);
  // Without a literal in it, its type would be dyn.
  return pieces.some((piece) => typeof piece === 'string' && piece !== '') || isFixed(text)
    ? text
    : cel`string(${text})`;
}

function describeOperand(operand: Json, setting: Setting): string {
  const filled = attempt(() => fill(operand, setting));
  const value = filled?.present === TRUE && filled.known ? filled.known.value : operand;
  if (!isList(value) || value.length === 0) return quote(value);
  return value.length === 1 ? quote(value[0]) : `one of ${quote(value)}`;
}

/** The condition as a statement that would be true if it held. */
function describe(spec: ConditionSpec, setting: Setting): string {
  const each = (specs: readonly ConditionSpec[] = []): string[] =>
    specs.map((inner) => describe(inner, setting));
  const path = pathOf(spec);
  if (spec.cel !== undefined) return `${truncate(spec.cel.trim().replace(/\s+/g, ' '), 200)} must be true`;
  if (spec.not) return `it must not be so that ${describe(spec.not, setting)}`;
  if (path === undefined) return spec.any ? each(spec.any).join(', or ') : each(spec.all).join(', and ');

  const requirements = operatorsOf(spec).map((name) => {
    const operand =
      name === 'exists' ? (spec.exists ? 'set' : 'left out') : describeOperand(spec[name] ?? null, setting);
    return `${OPERATORS[name][0]} ${operand}`;
  });
  if (spec.satisfies) requirements.push(`satisfy (${each(spec.satisfies).join(', and ')})`);
  const subject = spec.path === undefined ? (spec.every ? 'every ' : spec.some ? 'some ' : 'no ') : '';
  return `${subject}${parsePath(path).text} ${spec.none ? 'may' : 'must'} ${requirements.join(' and ')}`;
}

/** The text that needs no request: the author's, with what is known filled in, or else a description. */
export function fixedMessage(spec: ConditionSpec, inherited: string | undefined, outer: Setting): string {
  const setting = withFailure(outer, spec, nullable(atom('value')));
  const parts = parseTemplate(spec.message ?? inherited ?? '').map((part) =>
    typeof part === 'string' ? part : (attempt(() => knownText(part, setting)) ?? `<${part.text}>`),
  );
  return oneLine(parts.join('').trim() || describe(spec, outer));
}

const hasOwnWords = (spec: ConditionSpec): boolean =>
  spec.message !== undefined || ((spec.every ? spec.satisfies : spec.all) ?? []).some(hasOwnWords);

/** The message of the first of these that fails, where one does. */
export function firstMessage(
  specs: readonly ConditionSpec[],
  inherited: string | undefined,
  setting: Setting,
): Code {
  const [spec, ...rest] = specs;
  if (!spec) return NOTHING;
  const message = messageOf(spec, inherited, setting);
  if (rest.length === 0) return message;
  const next = firstMessage(rest, inherited, setting);
  return next.text === message.text ? message : choose(condition(spec, setting, ANY_SLACK), next, message);
}

/** One text for all of the values at fault, or one for each if they differ. */
export function messageForEach(
  { path, as }: { path: string; as?: string },
  setting: Setting,
  isFine: (value: Term) => Code,
  textFor: (value: Term) => Code,
): Code {
  const texts = new Map<string, Code>();
  const visit = (value: Term): Code => {
    const fine = isFine(value);
    const text = fine === TRUE ? NOTHING : textFor(value);
    if (fine !== TRUE) texts.set(text.text, text);
    return choose(fine, NOTHING, text);
  };
  const joined = walk(parsePath(path), setting, { fold: joining(setting.builder, '; '), as, visit });
  const [only, other] = texts.values();
  return only && !other && isFixed(only) ? only : joined;
}

export const isFixed = ({ text }: Code): boolean => /^'(?:[^'\\]|\\.)*'$/.test(text);

/** The message of a condition that fails. */
function messageOf(spec: ConditionSpec, inherited: string | undefined, setting: Setting): Code {
  const template = spec.message ?? inherited;
  const own = (value: Term, inner = setting): Code =>
    template === undefined
      ? quoted(oneLine(describe(spec, setting)))
      : render(template, withFailure(inner, spec, value));
  if (spec.all) return firstMessage(spec.all, template, setting);
  const path = spec.every ?? spec.none;
  if (path === undefined) {
    const single = spec.path ?? spec.not?.path;
    return own(single === undefined ? MISSING : valueAt(parsePath(single), setting));
  }

  const isFine = (value: Term): Code => {
    const test = passes(value, spec, setting, ANY_SLACK);
    return spec.every ? test : choose(test, FALSE, TRUE);
  };
  return messageForEach({ path, as: spec.as }, setting, isFine, (value) => {
    const inner = withBound(setting, spec.as, value);
    const satisfies = (spec.every && spec.satisfies) || [];
    const goesDeeper = satisfies.some(hasOwnWords) || (satisfies.length > 0 && template !== undefined);
    if (!goesDeeper) return own(value, inner);
    const passesOperators = passes(value, { ...spec, satisfies: [] }, setting, ANY_SLACK);
    return choose(passesOperators, firstMessage(satisfies, template, inner), own(value, inner));
  });
}
