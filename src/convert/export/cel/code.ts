import { isList, isObject, type Value } from '../../../util/json.js';

/** How tightly an expression binds, loosest first. */
export const LEVEL = { choice: 0, or: 1, and: 2, relation: 3, sum: 4, product: 5, unary: 6, member: 7 };

/** A piece of CEL for the API server. No string literal in it holds a raw line break. */
export interface Code {
  readonly text: string;
  readonly level: number;
  /** Whether evaluating it can be an error, given the guards that it is written under. */
  readonly mayFail: boolean;
  /** Its negation, if that reads better than a `!`. */
  readonly opposite?: Code;
  /** Of `&&` or `||`. */
  readonly operands?: readonly Code[];
}

const LINE_WIDTH = 100;

export const atom = (text: string, mayFail = false): Code => ({ text, level: LEVEL.member, mayFail });
export const TRUE = atom('true');
export const FALSE = atom('false');
export const NULL = atom('null');
export const truth = (value: boolean): Code => (value ? TRUE : FALSE);
export const fallible = (code: Code): Code => ({ text: code.text, level: code.level, mayFail: true });

const anyMayFail = (codes: readonly Code[]): boolean => codes.some(({ mayFail }) => mayFail);
const indented = (text: string): string => text.replaceAll('\n', '\n  ');
const isLong = (text: string): boolean => text.length > LINE_WIDTH || text.includes('\n');
const isWide = (text: string): boolean => text.length > LINE_WIDTH / 3;
const block = (text: string): string => (isLong(text) ? `\n  ${indented(text)}\n` : text);

/** The text, in parentheses if it binds more loosely than `level`. */
export const textAtLevel = (code: Code, level: number): string =>
  code.level >= level ? code.text : `(${indented(code.text)})`;

/** Calls, selections and indexing. A piece that is selected from gets parentheses where it needs them. */
export function cel(texts: TemplateStringsArray, ...pieces: readonly (Code | string)[]): Code {
  const written = pieces.map((piece, at) => {
    const next = texts[at + 1] ?? '';
    if (typeof piece === 'string') return piece + next;
    return (/^[.[]/.test(next) ? textAtLevel(piece, LEVEL.member) : piece.text) + next;
  });
  return atom(
    (texts[0] ?? '') + written.join(''),
    anyMayFail(pieces.filter((piece) => typeof piece !== 'string')),
  );
}

export const listed = (codes: readonly Code[]): Code => {
  const texts = codes.map(({ text }) => text);
  const line = texts.join(', ');
  return atom(isLong(line) && codes.length > 1 ? block(texts.join(',\n')) : line, anyMayFail(codes));
};

/** `items.all(name, body)` and the like. */
export const macro = (items: Code, method: string, name: string, body: Code): Code =>
  cel`${items}.${method}(${name},${isLong(body.text) ? '' : ' '}${{ ...body, text: block(body.text) }})`;

const OPPOSITES: Record<string, string> = { '==': '!=', '!=': '==' };
const LEVELS: Record<string, number> = {
  '+': LEVEL.sum,
  '-': LEVEL.sum,
  '*': LEVEL.product,
  '/': LEVEL.product,
  '%': LEVEL.product,
};

export function binary(left: Code, operator: string, right: Code): Code {
  const level = LEVELS[operator] ?? LEVEL.relation;
  const sides = [
    textAtLevel(left, level === LEVEL.relation ? level + 1 : level),
    textAtLevel(right, level + 1),
  ];
  const using = (sign: string): Code => ({
    text: sides.join(
      level === LEVEL.relation && isLong(sides.join('')) && sides.every(isWide)
        ? ` ${sign}\n  `
        : ` ${sign} `,
    ),
    level,
    mayFail: anyMayFail([left, right]),
  });
  const opposite = OPPOSITES[operator];
  return opposite ? { ...using(operator), opposite: using(opposite) } : using(operator);
}

export function not(code: Code): Code {
  if (code === TRUE || code === FALSE) return truth(code === FALSE);
  const negated = code.opposite ?? { text: `!${textAtLevel(code, LEVEL.member)}`, level: LEVEL.unary };
  return { ...negated, mayFail: code.mayFail, opposite: code };
}

const junction =
  (sign: string, level: number, neutral: Code, decisive: Code) =>
  (...codes: readonly Code[]): Code => {
    const flat = codes.flatMap((code) => (code.level === level && code.operands) || [code]);
    if (flat.includes(decisive)) return decisive;
    const operands = [...new Map(flat.map((code) => [code.text, code])).values()].filter(
      (code) => code !== neutral,
    );
    if (operands.length < 2) return operands[0] ?? neutral;
    const texts = operands.map((code) => textAtLevel(code, LEVEL.relation));
    const line = texts.join(` ${sign} `);
    return {
      text: isLong(line) ? texts.join(` ${sign}\n`) : line,
      level,
      mayFail: anyMayFail(operands),
      operands,
    };
  };

/** CEL's own, which overlook an error in one operand if another decides. `logic.ts` has those that don't. */
export const and = junction('&&', LEVEL.and, TRUE, FALSE);
export const or = junction('||', LEVEL.or, FALSE, TRUE);

/** `test ? yes : no`, as simple as it can be without losing an error of `test`. */
export function choose(test: Code, yes: Code, no: Code): Code {
  if (test === TRUE || test === FALSE) return test === TRUE ? yes : no;
  if (!test.mayFail) {
    if (yes.text === no.text) return yes;
    if (yes === TRUE || no === TRUE) return yes === TRUE ? or(test, no) : or(not(test), yes);
    if (yes === FALSE || no === FALSE) return no === FALSE ? and(test, yes) : and(not(test), no);
  }
  const parts = [
    textAtLevel(test, LEVEL.or),
    `? ${indented(textAtLevel(yes, LEVEL.or))}`,
    `: ${indented(no.text)}`,
  ];
  const text = parts.join(isLong(parts.join(' ')) ? '\n  ' : ' ');
  return { text, level: LEVEL.choice, mayFail: anyMayFail([test, yes, no]) };
}

const ESCAPES: Record<string, string> = { '\\': '\\\\', "'": "\\'", '\n': '\\n', '\t': '\\t' };

export function quoted(text: string): Code {
  const escape = (character: string): string =>
    ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return atom(`'${text.replace(/\p{Cs}/gu, '\ufffd').replace(/[\\'\p{Cc}\u2028\u2029\ufeff]/gu, escape)}'`);
}

/** CEL has no way to raise an error, but a key that is not in a map is one, and is quoted in it. */
export const failure = (why: string): Code => fallible(cel`dyn({})[${quoted(why)}]`);

export const dyn = (code: Code): Code => cel`dyn(${code})`;

const LITERAL_TYPES = [/^'(?:[^'\\]|\\.)*'$/, /^-?\d+$/, /^(true|false)$/];

/** The API server refuses a list or a map whose values differ in type, unless every one is `dyn`. */
function uniform(codes: readonly Code[]): readonly Code[] {
  const isUniform = LITERAL_TYPES.some((type) => codes.every(({ text }) => type.test(text)));
  return isUniform || codes.length < 2 ? codes : codes.map(dyn);
}

export const listOf = (items: readonly Code[]): Code => cel`[${listed(uniform(items))}]`;

export function mapOf(entries: readonly (readonly [key: Code, value: Code])[]): Code {
  const keys = uniform(entries.map(([key]) => key));
  const values = uniform(entries.map(([, value]) => value));
  return cel`{${listed(keys.map((key, at) => cel`${key}: ${values[at] ?? NULL}`))}}`;
}

function numberLiteral(value: number): Code {
  const isInt = Number.isInteger(value) && Math.abs(value) < 2 ** 63;
  const text = isInt
    ? BigInt(value).toString()
    : Number.isInteger(value)
      ? value.toExponential()
      : String(value);
  return { ...atom(text), level: value < 0 ? LEVEL.unary : LEVEL.member };
}

/** A field that is null is left out, since Tallygate's CEL doesn't see it. */
export function literal(value: Value): Code {
  if (isList(value)) return listOf(value.map(literal));
  if (isObject(value)) {
    const fields = Object.entries(value).filter(([, field]) => field !== null && field !== undefined);
    return mapOf(fields.map(([key, field]) => [quoted(key), literal(field)]));
  }
  if (typeof value === 'string') return quoted(value);
  if (typeof value === 'number') return numberLiteral(value);
  return typeof value === 'boolean' ? truth(value) : NULL;
}

/** Joins strings; those that are known are written as one. */
export function concatenation(pieces: readonly (Code | string)[]): Code {
  const merged: (Code | string)[] = [];
  for (const piece of pieces) {
    const last = merged.at(-1);
    if (typeof piece === 'string' && typeof last === 'string') merged[merged.length - 1] = last + piece;
    else if (piece !== '') merged.push(piece);
  }
  const [first = quoted(''), ...rest] = merged.map((piece) =>
    typeof piece === 'string' ? quoted(piece) : piece,
  );
  return rest.reduce((sum, piece) => binary(sum, '+', piece), first);
}

const KEYWORDS =
  'as break const continue else false for function if import in let loop null package return true var void while';
export const RESERVED_WORDS: readonly string[] = KEYWORDS.split(' ');

/** Whether `a.key` can be written, rather than `a['key']`. */
export const isFieldName = (key: string): boolean =>
  /^[A-Za-z_]\w*$/.test(key) && !RESERVED_WORDS.includes(key);

export const select = (code: Code, key: string, mark: '' | '?' = ''): Code =>
  isFieldName(key) ? cel`${code}.${mark}${key}` : cel`${code}[${mark}${quoted(key)}]`;
