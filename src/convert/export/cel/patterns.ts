import { RE2JS, RE2JSException } from 're2js';
import { compileGlob } from '../../../util/glob.js';
import { Untranslatable, type VapBuilder } from '../vap-builder.js';
import { binary, cel, concatenation, failure, or, TRUE, truth, type Code } from './code.js';
import { isAmong } from './equality.js';
import { asText, textOf, type Pattern } from './operands.js';
import { constant, type Term } from './term.js';

/** Tests a string that is there. */
export type TextTest = (value: Term, pattern: Pattern, builder: VapBuilder) => Code;

const knownText = ({ known }: Term): string | undefined =>
  typeof known?.value === 'string' ? known.value : undefined;

export const calling =
  (method: 'startsWith' | 'endsWith' | 'contains'): TextTest =>
  (value, pattern, builder) => {
    const wanted = textOf(pattern, builder);
    const text = knownText(value);
    const part = knownText(wanted);
    if (text === undefined || part === undefined) return cel`${value.code}.${method}(${wanted.code})`;
    return truth(text[method === 'contains' ? 'includes' : method](part));
  };

function quotedForRegex(term: Term, builder: VapBuilder): (Code | string)[] {
  const text = asText(term, builder);
  if (typeof text === 'string') return [RE2JS.quote(text)];
  // Between \Q and \E nothing is special but \E.
  return ['\\Q', cel`${text}.replace(${String.raw`'\\E', '\\E\\\\E\\Q'`})`, '\\E'];
}

const OPEN_CLASS = /\[\^?\]?(?:\[:\w+:\]|[^\]])*$/;

export const matches: TextTest = (value, pattern, builder) => {
  const pieces: (Code | string)[] = [];
  for (const part of pattern) {
    const before = pieces.filter((piece) => typeof piece === 'string').join('');
    if (typeof part !== 'string' && !part.known && OPEN_CLASS.test(before.replace(/\\./gs, '')))
      throw new Untranslatable(
        "a template is inside [] in a regular expression, where CEL can't keep its value literal",
      );
    pieces.push(...(typeof part === 'string' ? [part] : quotedForRegex(part, builder)));
  }
  const test = cel`${value.code}.matches(${concatenation(pieces)})`;
  if (!pieces.every((piece) => typeof piece === 'string')) return test;
  try {
    const regex = RE2JS.compile(pieces.join(''));
    const text = knownText(value);
    return text === undefined ? test : truth(regex.test(text));
  } catch (error) {
    if (error instanceof RE2JSException) return failure(`a valid regular expression, not ${pieces.join('')}`);
    throw error;
  }
};

export const like: TextTest = (value, pattern, builder) => {
  const text = knownText(value);
  if (text !== undefined && textOf(pattern, builder).known) {
    const parts = pattern.map((part) => ({
      text: knownText(textOf([part], builder)) ?? '',
      literal: typeof part !== 'string',
    }));
    return truth(compileGlob(parts)(text));
  }
  // From here on, the only strings are wildcards.
  const tokens = pattern
    .flatMap((part): Pattern => (typeof part === 'string' ? part.split(/(\*|\?)/) : [part]))
    .filter((token) => token !== '')
    .map((token) => (typeof token === 'string' && token !== '*' && token !== '?' ? constant(token) : token));
  const isOpenBefore = tokens[0] === '*';
  const isOpenAfter = tokens.at(-1) === '*';
  const middle = tokens.slice(isOpenBefore ? 1 : 0, isOpenAfter ? -1 : undefined);
  if (middle.some((token) => typeof token === 'string')) {
    const regex = tokens.map((token) => (token === '*' ? '.*' : token === '?' ? '.' : token));
    return matches(value, ['(?s)^', ...regex, '$'], builder);
  }
  if (!isOpenBefore && !isOpenAfter) return binary(value.code, '==', textOf(middle, builder).code);
  if (middle.length === 0) return TRUE;
  return calling(!isOpenBefore ? 'startsWith' : isOpenAfter ? 'contains' : 'endsWith')(
    value,
    middle,
    builder,
  );
};

export function likeAny(value: Term, globs: readonly string[], builder: VapBuilder): Code {
  const isPlain = (glob: string): boolean => !/[*?]/.test(glob);
  const others = globs.filter((glob) => !isPlain(glob)).map((glob) => like(value, [glob], builder));
  return or(isAmong(value.code, globs.filter(isPlain)), ...others);
}
