import { RE2JS, RE2JSException } from 're2js';
import { compileGlob } from '../../../util/glob.js';
import { Untranslatable, type VapBuilder } from '../vap-builder.js';
import {
  binary,
  cel,
  concatenation,
  runtimeError,
  or,
  TRUE,
  boolLiteral,
  type CelExpr,
  stringLiteral,
} from '../../cel-printer.js';
import { isAmong } from './equality.js';
import { textPiece, joinedText, type PatternParts } from './operands.js';
import { constantValue, type SymbolicValue } from './symbolic-value.js';

/** Tests a string that is there. */
export type PatternTest = (value: SymbolicValue, pattern: PatternParts, builder: VapBuilder) => CelExpr;

const knownText = ({ known }: SymbolicValue): string | undefined =>
  typeof known?.value === 'string' ? known.value : undefined;

export const calling =
  (method: 'startsWith' | 'endsWith' | 'contains'): PatternTest =>
  (value, pattern, builder) => {
    const wanted = joinedText(pattern, builder);
    const text = knownText(value);
    const part = knownText(wanted);
    if (text === undefined || part === undefined) return cel`${value.expr}.${method}(${wanted.expr})`;
    return boolLiteral(text[method === 'contains' ? 'includes' : method](part));
  };

function quotedForRegex(value: SymbolicValue, builder: VapBuilder): (CelExpr | string)[] {
  const text = textPiece(value, builder);
  if (typeof text === 'string') return [RE2JS.quote(text)];
  // Between \Q and \E nothing is special but \E, so each \E in the value is escaped outside them.
  return ['\\Q', cel`${text}.replace(${stringLiteral('\\E')}, ${stringLiteral('\\E\\\\E\\Q')})`, '\\E'];
}

const OPEN_CLASS = /\[\^?\]?(?:\[:\w+:\]|[^\]])*$/;

export const matches: PatternTest = (value, pattern, builder) => {
  const pieces: (CelExpr | string)[] = [];
  for (const part of pattern) {
    const before = pieces.filter((piece) => typeof piece === 'string').join('');
    if (typeof part !== 'string' && !part.known && OPEN_CLASS.test(before.replace(/\\./gs, '')))
      throw new Untranslatable(
        "a template is inside [] in a regular expression, where CEL can't keep its value literal",
      );
    pieces.push(...(typeof part === 'string' ? [part] : quotedForRegex(part, builder)));
  }
  const test = cel`${value.expr}.matches(${concatenation(pieces)})`;
  if (!pieces.every((piece) => typeof piece === 'string')) return test;
  try {
    const regex = RE2JS.compile(pieces.join(''));
    const text = knownText(value);
    return text === undefined ? test : boolLiteral(regex.test(text));
  } catch (error) {
    if (error instanceof RE2JSException)
      return runtimeError(`a valid regular expression, not ${pieces.join('')}`);
    throw error;
  }
};

export const like: PatternTest = (value, pattern, builder) => {
  const text = knownText(value);
  if (text !== undefined && joinedText(pattern, builder).known) {
    const parts = pattern.map((part) => ({
      text: knownText(joinedText([part], builder)) ?? '',
      literal: typeof part !== 'string',
    }));
    return boolLiteral(compileGlob(parts)(text));
  }
  // From here on, the only strings are wildcards.
  const tokens = pattern
    .flatMap((part): PatternParts => (typeof part === 'string' ? part.split(/(\*|\?)/) : [part]))
    .filter((token) => token !== '')
    .map((token) =>
      typeof token === 'string' && token !== '*' && token !== '?' ? constantValue(token) : token,
    );
  const isOpenBefore = tokens[0] === '*';
  const isOpenAfter = tokens.at(-1) === '*';
  const middle = tokens.slice(isOpenBefore ? 1 : 0, isOpenAfter ? -1 : undefined);
  if (middle.some((token) => typeof token === 'string')) {
    const regex = tokens.map((token) => (token === '*' ? '.*' : token === '?' ? '.' : token));
    return matches(value, ['(?s)^', ...regex, '$'], builder);
  }
  if (!isOpenBefore && !isOpenAfter) return binary(value.expr, '==', joinedText(middle, builder).expr);
  if (middle.length === 0) return TRUE;
  return calling(!isOpenBefore ? 'startsWith' : isOpenAfter ? 'contains' : 'endsWith')(
    value,
    middle,
    builder,
  );
};

export function likeAny(value: SymbolicValue, globs: readonly string[], builder: VapBuilder): CelExpr {
  const isPlain = (glob: string): boolean => !/[*?]/.test(glob);
  const others = globs.filter((glob) => !isPlain(glob)).map((glob) => like(value, [glob], builder));
  return or(isAmong(value.expr, globs.filter(isPlain)), ...others);
}
