import { RE2JS, RE2JSException } from 're2js';
import { parseQuantity, type Quantity } from '../k8s/quantity.js';
import { EvaluationError } from '../util/errors.js';
import { compileGlob } from '../util/glob.js';
import { isList, type Json, type Value } from '../util/json.js';
import { quote, toText } from '../util/text.js';
import { BYTES, bytesOfGlob, bytesOfRegex } from './compile-cost.js';
import type { Context } from './context.js';
import { constantScope } from './detached-scope.js';
import { equalInAmount, looselyEqual } from './equality.js';
import { computedRegex, LARGEST_CACHED, Regex } from './regex.js';
import type { Scope } from './scope.js';
import {
  compilePatterns,
  compileValue,
  derive,
  MissingValueError,
  type Pattern,
  type Rendered,
} from './template.js';
import { parseTime } from '../k8s/time.js';

export interface ValueTest {
  passes(value: Value, scope: Scope): boolean;
  /** Completes "the value must …". */
  expectation(scope: Scope): string;
}

type Operator = (operand: Json, context: Context, isQuantity: boolean) => ValueTest;

/** `derive`, and a constant that can't be converted is refused now, when the policy is written. */
export function checked<From, To>(
  source: Rendered<From>,
  context: Context,
  convert: (value: From) => To,
): (scope: Scope) => To {
  const get = derive(source, convert);
  try {
    if (source.constant) get(constantScope());
  } catch (error) {
    if (!(error instanceof EvaluationError)) throw error;
    if (!(error instanceof MissingValueError)) context.error(error.message);
  }
  return get;
}

export function toQuantity(value: Json): Quantity {
  const quantity = parseQuantity(value);
  if (quantity === undefined)
    throw new EvaluationError(`${quote(value)} is not a number or a quantity such as 500m or 2Gi`);
  return quantity;
}

/** The operand for a message. A missing value fails most tests before the operand is read, so this can't fail. */
function shown(render: (scope: Scope) => Json, written: Json, scope: Scope): string {
  try {
    const value = render(scope);
    if (!isList(value) || value.length === 0) return quote(value);
    return value.length === 1 ? quote(value[0]) : `one of ${quote(value)}`;
  } catch (error) {
    if (error instanceof EvaluationError) return quote(written);
    throw error;
  }
}

const equality =
  (wanted: boolean): Operator =>
  (operand, context, isQuantity) => {
    const areEqual = isQuantity ? equalInAmount : looselyEqual;
    if (operand === null) context.error('null is missing, and equals nothing: use exists: false');
    const other = derive(compileValue(operand, context), (value) => value);
    return {
      passes: (value, scope) => (value !== undefined && areEqual(value, other(scope), scope)) === wanted,
      expectation: (scope) => `${wanted ? 'be' : 'not be'} ${shown((at) => [other(at)], operand, scope)}`,
    };
  };

const membership =
  (wanted: boolean): Operator =>
  (operand, context, isQuantity) => {
    const areEqual = isQuantity ? equalInAmount : looselyEqual;
    const written = compileValue(operand, context);
    const members = derive(written, (value) => (isList(value) ? value : [value]));
    let texts: ReadonlySet<Json> | false | undefined = written.constant && !isQuantity ? undefined : false;
    const includes = (value: Json, scope: Scope): boolean => {
      const list = members(scope);
      // A policy's list can be long, and is nearly always of strings.
      texts ??= list.every((member) => typeof member === 'string') && new Set(list);
      if (texts && typeof value === 'string') return texts.has(value);
      scope.spend(isQuantity ? list.length : list.length >> 3);
      return list.some((member) => areEqual(value, member, scope));
    };
    return {
      passes: (value, scope) => (value !== undefined && includes(value, scope)) === wanted,
      expectation: (scope) => `${wanted ? 'be' : 'not be'} ${shown(members, operand, scope)}`,
    };
  };

/** Amounts compare with amounts, and times with times. */
function toBound(value: Json): { readonly at: bigint; readonly parse: (other: Value) => bigint | undefined } {
  const time = timeOf(value);
  if (time !== undefined) return { at: time, parse: timeOf };
  const at = parseQuantity(value);
  if (at !== undefined) return { at, parse: parseQuantity };
  throw new EvaluationError(
    `${quote(value)} is not a number or a quantity such as 500m or 2Gi, nor a time such as 2027-01-31`,
  );
}

function timeOf(value: Value): bigint | undefined {
  const time = parseTime(value);
  return time === undefined ? undefined : BigInt(time);
}

const comparison =
  (phrase: string, holds: (value: Quantity, bound: Quantity) => boolean): Operator =>
  (operand, context) => {
    const written = compileValue(operand, context);
    const bound = checked(written, context, toBound);
    return {
      passes(value, scope) {
        if ((parseQuantity(value) ?? timeOf(value)) === undefined) return false;
        const { at, parse } = bound(scope);
        const compared = parse(value);
        return compared !== undefined && holds(compared, at);
      },
      expectation: (scope) => `be ${phrase} ${shown(written.render, operand, scope)}`,
    };
  };

const textOf = (pattern: Pattern): string => pattern.map(({ text }) => text).join('');

/** Pays for its own work. */
type Matcher = (text: string, scope: Scope) => boolean;

const PATTERN_CHARACTERS_PER_STEP = 4;

const textual =
  (
    phrase: string,
    compile: (pattern: Pattern, isConstant: boolean) => Matcher,
    bytesOf: (text: string) => number = () => BYTES.plainName,
  ): Operator =>
  (operand, context) => {
    const operands = (isList(operand) ? operand : [operand]).map((item, index) => {
      const place = isList(operand) ? context.at(index) : context;
      const patterns = compilePatterns(toText(item), place);
      if (patterns.constant) {
        const counted = (pattern: Pattern): Matcher => {
          place.spend(bytesOf(textOf(pattern)));
          return compile(pattern, true);
        };
        return { patterns, matchers: checked(patterns, place, (all) => all.map(counted)) };
      }
      const matchers = (scope: Scope): Matcher[] =>
        patterns.render(scope).map((pattern) => (text) => {
          scope.spend(textOf(pattern).length / PATTERN_CHARACTERS_PER_STEP);
          return compile(pattern, false)(text, scope);
        });
      return { patterns, matchers };
    });
    const texts = (scope: Scope): Json =>
      operands.flatMap(({ patterns }) => patterns.render(scope).map(textOf));
    return {
      passes(value, scope) {
        if (typeof value !== 'string') return false;
        const fits = (matcher: Matcher): boolean => {
          scope.spend(1);
          return matcher(value, scope);
        };
        return operands.some(({ matchers }) => matchers(scope).some(fits));
      },
      expectation: (scope) => `${phrase} ${shown(texts, operand, scope)}`,
    };
  };

const MAX_PATTERN_LENGTH = 4096;

function checkLength(pattern: Pattern): void {
  if (textOf(pattern).length > MAX_PATTERN_LENGTH)
    throw new EvaluationError(`a pattern may have at most ${MAX_PATTERN_LENGTH} characters`);
}

// The rates are what a step's time buys.
const GLOB_COMPARISONS_PER_STEP = 128;
const INSTRUCTIONS_PER_STEP = 8;

function globMatcher(pattern: Pattern): Matcher {
  checkLength(pattern);
  const glob = compileGlob(pattern);
  return (text, scope) => {
    scope.spend((glob.work * text.length) / GLOB_COMPARISONS_PER_STEP);
    return glob(text);
  };
}

const worstCase = (instructions: number, length: number): number =>
  (instructions * length) / INSTRUCTIONS_PER_STEP;

function regexMatcher(pattern: Pattern, isConstant: boolean): Matcher {
  checkLength(pattern);
  const source = pattern.map(({ text, literal }) => (literal ? RE2JS.quote(text) : text)).join('');
  try {
    const regex = isConstant ? new Regex(source) : computedRegex(source);
    const compiling = isConstant || regex.size <= LARGEST_CACHED ? 0 : regex.size;
    return (text, scope) => {
      scope.spend(compiling);
      return regex.test(text, scope, worstCase);
    };
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    throw new EvaluationError(`${quote(source)} is not an RE2 expression: ${error.message}`);
  }
}

const affix =
  (method: 'startsWith' | 'endsWith') =>
  (pattern: Pattern): Matcher => {
    const wanted = textOf(pattern);
    return (text) => text[method](wanted);
  };

export const OPERATORS = {
  exists: (operand) => ({
    passes: (value) => (value !== undefined) === operand,
    expectation: () => (operand ? 'be set' : 'be left out'),
  }),
  equals: equality(true),
  notEquals: equality(false),
  in: membership(true),
  notIn: membership(false),
  startsWith: textual('start with', affix('startsWith')),
  endsWith: textual('end with', affix('endsWith')),
  like: textual('be like', globMatcher, bytesOfGlob),
  matches: textual('match', regexMatcher, bytesOfRegex),
  lessThan: comparison('less than', (value, bound) => value < bound),
  atMost: comparison('at most', (value, bound) => value <= bound),
  greaterThan: comparison('greater than', (value, bound) => value > bound),
  atLeast: comparison('at least', (value, bound) => value >= bound),
} satisfies Record<string, Operator>;

export type OperatorName = keyof typeof OPERATORS;
export const OPERATOR_NAMES = Object.keys(OPERATORS) as OperatorName[];
