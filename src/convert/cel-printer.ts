// Writes CEL for the importers and the exporter: literals, quoting, parentheses and line breaks.
import { isList, isObject, type Value } from '../util/json.js';

/** How tightly an expression binds, loosest first. */
const PRECEDENCE = { conditional: 0, or: 1, and: 2, relation: 3, sum: 4, product: 5, unary: 6, member: 7 };

/** An expression as text. No string literal in it holds a raw line break, so its lines can be indented. */
export interface CelExpr {
  readonly text: string;
  readonly precedence: number;
  /** Whether evaluating it can be an error, given the guards that it is written under. */
  readonly mayFail: boolean;
  /** Its negation, if that reads better than a `!`. */
  readonly negation?: CelExpr;
  /** The operands of an `&&` or `||`, kept so that nested ones can be flattened. */
  readonly operands?: readonly CelExpr[];
}

const LINE_WIDTH = 100;

/** Fixed text that never needs parentheses: a name, a selection or a call. */
export const raw = (text: string, mayFail = false): CelExpr => ({
  text,
  precedence: PRECEDENCE.member,
  mayFail,
});
export const TRUE = raw('true');
export const FALSE = raw('false');
export const NULL = raw('null');
export const boolLiteral = (value: boolean): CelExpr => (value ? TRUE : FALSE);
export const fallible = (expr: CelExpr): CelExpr => ({
  text: expr.text,
  precedence: expr.precedence,
  mayFail: true,
});

const anyMayFail = (exprs: readonly CelExpr[]): boolean => exprs.some(({ mayFail }) => mayFail);
const indented = (text: string): string => text.replaceAll('\n', '\n  ');
const isLong = (text: string): boolean => text.length > LINE_WIDTH || text.includes('\n');
const isWide = (text: string): boolean => text.length > LINE_WIDTH / 3;
const block = (text: string): string => (isLong(text) ? `\n  ${indented(text)}\n` : text);

/** The text, in parentheses if it binds more loosely than `precedence`. */
const operandText = (expr: CelExpr, precedence: number): string =>
  expr.precedence >= precedence ? expr.text : `(${indented(expr.text)})`;

/**
 * Calls, selections and indexing. A piece that is selected from gets parentheses where it needs them.
 * A piece that is a string is written as it is, so users' text must go through `stringLiteral` first.
 */
export function cel(texts: TemplateStringsArray, ...pieces: readonly (CelExpr | string)[]): CelExpr {
  const written = pieces.map((piece, at) => {
    const next = texts[at + 1] ?? '';
    if (typeof piece === 'string') return piece + next;
    return (/^[.[]/.test(next) ? operandText(piece, PRECEDENCE.member) : piece.text) + next;
  });
  return raw(
    (texts[0] ?? '') + written.join(''),
    anyMayFail(pieces.filter((piece) => typeof piece !== 'string')),
  );
}

export const commaSeparated = (exprs: readonly CelExpr[]): CelExpr => {
  const texts = exprs.map(({ text }) => text);
  const line = texts.join(', ');
  return raw(isLong(line) && exprs.length > 1 ? block(texts.join(',\n')) : line, anyMayFail(exprs));
};

/** `items.all(name, body)` and the like. */
export const macro = (items: CelExpr, method: string, name: string, body: CelExpr): CelExpr =>
  cel`${items}.${method}(${name},${isLong(body.text) ? '' : ' '}${{ ...body, text: block(body.text) }})`;

const NEGATED_OPERATORS: Record<string, string> = { '==': '!=', '!=': '==' };
const ARITHMETIC: Record<string, number> = {
  '+': PRECEDENCE.sum,
  '-': PRECEDENCE.sum,
  '*': PRECEDENCE.product,
  '/': PRECEDENCE.product,
  '%': PRECEDENCE.product,
};

export function binary(left: CelExpr, operator: string, right: CelExpr): CelExpr {
  const precedence = ARITHMETIC[operator] ?? PRECEDENCE.relation;
  const sides = [
    operandText(left, precedence === PRECEDENCE.relation ? precedence + 1 : precedence),
    operandText(right, precedence + 1),
  ];
  const using = (sign: string): CelExpr => ({
    text: sides.join(
      precedence === PRECEDENCE.relation && isLong(sides.join('')) && sides.every(isWide)
        ? ` ${sign}\n  `
        : ` ${sign} `,
    ),
    precedence,
    mayFail: anyMayFail([left, right]),
  });
  const negation = NEGATED_OPERATORS[operator];
  return negation ? { ...using(operator), negation: using(negation) } : using(operator);
}

export function not(expr: CelExpr): CelExpr {
  if (expr === TRUE || expr === FALSE) return boolLiteral(expr === FALSE);
  const negated = expr.negation ?? {
    text: `!${operandText(expr, PRECEDENCE.member)}`,
    precedence: PRECEDENCE.unary,
  };
  return { ...negated, mayFail: expr.mayFail, negation: expr };
}

export const minus = (expr: CelExpr): CelExpr => ({
  text: `-${operandText(expr, PRECEDENCE.member)}`,
  precedence: PRECEDENCE.unary,
  mayFail: false,
});

const junction =
  (sign: string, precedence: number, neutral: CelExpr, decisive: CelExpr) =>
  (...exprs: readonly CelExpr[]): CelExpr => {
    const flat = exprs.flatMap((expr) => (expr.precedence === precedence && expr.operands) || [expr]);
    if (flat.includes(decisive)) return decisive;
    const operands = [...new Map(flat.map((expr) => [expr.text, expr])).values()].filter(
      (expr) => expr !== neutral,
    );
    if (operands.length < 2) return operands[0] ?? neutral;
    const texts = operands.map((expr) => operandText(expr, PRECEDENCE.relation));
    const line = texts.join(` ${sign} `);
    return {
      text: isLong(line) ? texts.join(` ${sign}\n`) : line,
      precedence,
      mayFail: anyMayFail(operands),
      operands,
    };
  };

/** CEL's own, which overlook an error in one operand if another decides. `inOrder` in the exporter doesn't. */
export const and = junction('&&', PRECEDENCE.and, TRUE, FALSE);
export const or = junction('||', PRECEDENCE.or, FALSE, TRUE);

/** `test ? yes : no`, as simple as it can be without losing an error of `test`. */
export function conditional(test: CelExpr, yes: CelExpr, no: CelExpr): CelExpr {
  if (test === TRUE || test === FALSE) return test === TRUE ? yes : no;
  if (!test.mayFail) {
    if (yes.text === no.text) return yes;
    if (yes === TRUE || no === TRUE) return yes === TRUE ? or(test, no) : or(not(test), yes);
    if (yes === FALSE || no === FALSE) return no === FALSE ? and(test, yes) : and(not(test), no);
  }
  const parts = [
    operandText(test, PRECEDENCE.or),
    `? ${indented(operandText(yes, PRECEDENCE.or))}`,
    `: ${indented(no.text)}`,
  ];
  const text = parts.join(isLong(parts.join(' ')) ? '\n  ' : ' ');
  return { text, precedence: PRECEDENCE.conditional, mayFail: anyMayFail([test, yes, no]) };
}

/** `a ? x : b ? y : otherwise`, with one case on each line. */
export function conditionalChain(
  cases: readonly (readonly [test: CelExpr, result: CelExpr])[],
  otherwise: CelExpr,
): CelExpr {
  const lines = cases.map((pair) => {
    const sides = pair.map((side) => operandText(side, PRECEDENCE.or));
    return sides.join(isLong(sides.join(' ? ')) ? '\n  ? ' : ' ? ');
  });
  return {
    text: [...lines, otherwise.text].join('\n: '),
    precedence: PRECEDENCE.conditional,
    mayFail: anyMayFail([...cases.flat(), otherwise]),
  };
}

const ESCAPES: Record<string, string> = { '\\': '\\\\', "'": "\\'", '\n': '\\n', '\t': '\\t' };

export function stringLiteral(text: string): CelExpr {
  const escape = (character: string): string =>
    ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return raw(`'${text.replace(/\p{Cs}/gu, '\ufffd').replace(/[\\'\p{Cc}\u2028\u2029\ufeff]/gu, escape)}'`);
}

/** A string literal in double quotes. Every escape of JSON's is one of CEL's too. */
export const doubleQuoted = (text: string): CelExpr => raw(JSON.stringify(text));

const STRING_LITERAL = /^'(?:[^'\\]|\\.)*'$/;

export const isStringLiteral = ({ text }: CelExpr): boolean => STRING_LITERAL.test(text);

export const isIdentifier = ({ text }: CelExpr): boolean => /^\w+$/.test(text);

export const bytesLiteral = (bytes: Uint8Array): CelExpr =>
  raw(`b'${[...bytes].map((byte) => `\\x${byte.toString(16).padStart(2, '0')}`).join('')}'`);

/** CEL has no way to raise an error. Reading a key that a map lacks is one, and its message quotes the key. */
export const runtimeError = (why: string): CelExpr => fallible(cel`dyn({})[${stringLiteral(why)}]`);

export const dyn = (expr: CelExpr): CelExpr => cel`dyn(${expr})`;

const LITERAL_TYPES = [STRING_LITERAL, /^-?\d+$/, /^(true|false)$/];

/** The API server refuses a list or a map whose values differ in type, unless every one is `dyn`. */
function uniform(exprs: readonly CelExpr[]): readonly CelExpr[] {
  const isUniform = LITERAL_TYPES.some((type) => exprs.every(({ text }) => type.test(text)));
  return isUniform || exprs.length < 2 ? exprs : exprs.map(dyn);
}

export const listLiteral = (items: readonly CelExpr[]): CelExpr => cel`[${commaSeparated(uniform(items))}]`;

export function mapLiteral(entries: readonly (readonly [key: CelExpr, value: CelExpr])[]): CelExpr {
  const keys = uniform(entries.map(([key]) => key));
  const values = uniform(entries.map(([, value]) => value));
  return cel`{${commaSeparated(keys.map((key, at) => cel`${key}: ${values[at] ?? NULL}`))}}`;
}

/** A map of `dyn` values. A key that starts with `?` takes an optional, and is left out if that is empty. */
export function dynMap(fields: Record<string, CelExpr>): CelExpr {
  const entries = Object.entries(fields).map(([key, value]) =>
    key.startsWith('?')
      ? cel`?${stringLiteral(key.slice(1))}: ${value}`
      : cel`${stringLiteral(key)}: ${dyn(value)}`,
  );
  return cel`{${commaSeparated(entries)}}`;
}

function numberLiteral(value: number): CelExpr {
  const isInt = Number.isInteger(value) && Math.abs(value) < 2 ** 63;
  const text = isInt
    ? BigInt(value).toString()
    : Number.isInteger(value)
      ? value.toExponential()
      : String(value);
  return { ...raw(text), precedence: value < 0 ? PRECEDENCE.unary : PRECEDENCE.member };
}

/** A field that is null is left out, since Tallygate's CEL doesn't see it. */
export function literal(value: Value): CelExpr {
  if (isList(value)) return listLiteral(value.map(literal));
  if (isObject(value)) {
    const fields = Object.entries(value).filter(([, field]) => field !== null && field !== undefined);
    return mapLiteral(fields.map(([key, field]) => [stringLiteral(key), literal(field)]));
  }
  if (typeof value === 'string') return stringLiteral(value);
  if (typeof value === 'number') return numberLiteral(value);
  return typeof value === 'boolean' ? boolLiteral(value) : NULL;
}

/** Joins strings; those that are known are written as one. */
export function concatenation(pieces: readonly (CelExpr | string)[]): CelExpr {
  const merged: (CelExpr | string)[] = [];
  for (const piece of pieces) {
    const last = merged.at(-1);
    if (typeof piece === 'string' && typeof last === 'string') merged[merged.length - 1] = last + piece;
    else if (piece !== '') merged.push(piece);
  }
  const [first = stringLiteral(''), ...rest] = merged.map((piece) =>
    typeof piece === 'string' ? stringLiteral(piece) : piece,
  );
  return rest.reduce((sum, piece) => binary(sum, '+', piece), first);
}

const KEYWORDS =
  'as break const continue else false for function if import in let loop null package return true var void while';
export const RESERVED_WORDS: readonly string[] = KEYWORDS.split(' ');

/** Whether `a.key` can be written, rather than `a['key']`. */
export const isFieldName = (key: string): boolean =>
  /^[A-Za-z_]\w*$/.test(key) && !RESERVED_WORDS.includes(key);

/** `a.key`, or with the mark `a.?key`; in brackets if the key is no field name. */
export const select = (expr: CelExpr, key: string, mark: '' | '?' = ''): CelExpr =>
  isFieldName(key) ? cel`${expr}.${mark}${key}` : cel`${expr}[${mark}${stringLiteral(key)}]`;

/** `a.?b.?c`: an optional that is empty if any of the fields is missing. */
export const selectOptional = (expr: CelExpr, ...keys: readonly string[]): CelExpr =>
  keys.reduce((parent, key) => select(parent, key, '?'), expr);
