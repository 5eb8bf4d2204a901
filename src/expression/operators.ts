import { RE2JS, RE2JSException } from 're2js';
import { EvaluationError } from '../model/errors.js';
import { compileGlob, type TextTest } from '../model/glob.js';
import { isList, type Json, type Value } from '../model/json.js';
import { parseQuantity, type Quantity } from '../model/quantity.js';
import { quote, toText } from '../model/text.js';
import type { Context } from './context.js';
import { looselyEqual } from './equality.js';
import { constantScope } from './detached-scope.js';
import type { Scope } from './scope.js';
import {
  compilePatterns,
  compileValue,
  derive,
  MissingValueError,
  type Pattern,
  type Rendered,
} from './template.js';

export interface Test {
  passes(value: Value, scope: Scope): boolean;
  /** Completes "the value must …". */
  expectation(scope: Scope): string;
}

type Operator = (operand: Json, context: Context) => Test;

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
  (operand, context) => {
    if (operand === null) context.error('null is missing, and equals nothing: use exists: false');
    const other = derive(compileValue(operand, context), (value) => value);
    return {
      passes: (value, scope) => (value !== undefined && looselyEqual(value, other(scope))) === wanted,
      expectation: (scope) => `${wanted ? 'be' : 'not be'} ${shown((at) => [other(at)], operand, scope)}`,
    };
  };

const membership =
  (wanted: boolean): Operator =>
  (operand, context) => {
    const members = derive(compileValue(operand, context), (value) => (isList(value) ? value : [value]));
    const includes = (value: Json, scope: Scope): boolean => {
      const list = members(scope);
      scope.spend(list.length >> 3);
      return list.some((member) => looselyEqual(value, member));
    };
    return {
      passes: (value, scope) => (value !== undefined && includes(value, scope)) === wanted,
      expectation: (scope) => `${wanted ? 'be' : 'not be'} ${shown(members, operand, scope)}`,
    };
  };

const comparison =
  (phrase: string, holds: (value: Quantity, bound: Quantity) => boolean): Operator =>
  (operand, context) => {
    const written = compileValue(operand, context);
    const bound = checked(written, context, toQuantity);
    return {
      passes(value, scope) {
        const quantity = parseQuantity(value);
        return quantity !== undefined && holds(quantity, bound(scope));
      },
      expectation: (scope) => `be ${phrase} ${shown(written.render, operand, scope)}`,
    };
  };

const textOf = (pattern: Pattern): string => pattern.map(({ text }) => text).join('');

interface Matcher {
  readonly test: TextTest;
  /** At worst, for each character of the value. */
  readonly steps: number;
}

const textual =
  (phrase: string, compile: (pattern: Pattern) => Matcher): Operator =>
  (operand, context) => {
    const operands = (isList(operand) ? operand : [operand]).map((item, index) => {
      const place = isList(operand) ? context.at(index) : context;
      const patterns = compilePatterns(toText(item), place);
      return { patterns, tests: checked(patterns, place, (all) => all.map(compile)) };
    });
    const texts = (scope: Scope): Json =>
      operands.flatMap(({ patterns }) => patterns.render(scope).map(textOf));
    return {
      passes(value, scope) {
        if (typeof value !== 'string') return false;
        const fits = ({ test, steps }: Matcher): boolean => {
          scope.spend(1 + steps * value.length);
          return test(value);
        };
        return operands.some(({ tests }) => tests(scope).some(fits));
      },
      expectation: (scope) => `${phrase} ${shown(texts, operand, scope)}`,
    };
  };

const MAX_PATTERN_LENGTH = 4096;
const MAX_CACHED_PATTERNS = 512;

/** For patterns with a template in them, which mostly repeat: one for each namespace, say. */
function cached(compile: (pattern: Pattern) => Matcher): (pattern: Pattern) => Matcher {
  const cache = new Map<string, Matcher>();
  return (pattern) => {
    if (textOf(pattern).length > MAX_PATTERN_LENGTH) {
      throw new EvaluationError(`a pattern may have at most ${MAX_PATTERN_LENGTH} characters`);
    }
    const key = JSON.stringify(pattern);
    const test = cache.get(key) ?? compile(pattern);
    if (cache.size >= MAX_CACHED_PATTERNS) cache.clear();
    cache.set(key, test);
    return test;
  };
}

// Either search may try every part of the pattern at every character. The rates are what a step's time buys.
const GLOB_CHARACTERS_PER_STEP = 128;
const INSTRUCTIONS_PER_STEP = 8;

const globMatcher = (pattern: Pattern): Matcher => ({
  test: compileGlob(pattern),
  steps: textOf(pattern).length / GLOB_CHARACTERS_PER_STEP,
});

function regexMatcher(pattern: Pattern): Matcher {
  const source = pattern.map(({ text, literal }) => (literal ? RE2JS.quote(text) : text)).join('');
  try {
    const regex = RE2JS.compile(source);
    return { test: (text) => regex.test(text), steps: regex.programSize() / INSTRUCTIONS_PER_STEP };
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    throw new EvaluationError(`${quote(source)} is not an RE2 expression: ${error.message}`);
  }
}

const affix =
  (method: 'startsWith' | 'endsWith') =>
  (pattern: Pattern): Matcher => {
    const wanted = textOf(pattern);
    return { test: (text) => text[method](wanted), steps: 0 };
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
  like: textual('be like', cached(globMatcher)),
  matches: textual('match', cached(regexMatcher)),
  lessThan: comparison('less than', (value, bound) => value < bound),
  atMost: comparison('at most', (value, bound) => value <= bound),
  greaterThan: comparison('greater than', (value, bound) => value > bound),
  atLeast: comparison('at least', (value, bound) => value >= bound),
} satisfies Record<string, Operator>;

export type OperatorName = keyof typeof OPERATORS;
export const OPERATOR_NAMES = Object.keys(OPERATORS) as OperatorName[];
