// Terms and statements, which contain each other. The keywords of v1 are names wherever v0 could mean one.
import { TokenReader } from './reader.js';
import {
  fixedPath,
  type CollectionType,
  type Position,
  type RegoBody,
  type RegoTerm,
  type Statement,
} from './tree.js';

/** Loosest first. */
const OPERATORS = [['in'], ['==', '!=', '<', '<=', '>', '>='], ['|'], ['&'], ['+', '-'], ['*', '/', '%']];
const WORDS = new Map([
  ['true', true],
  ['false', false],
  ['null', null],
]);
const KEYWORDS = ['not', 'some', 'with', 'as', 'else', 'default', 'package', 'import'];

export const scalarTerm = (value: null | boolean | number | string, at: Position): RegoTerm => ({
  type: 'scalar',
  value,
  at,
});
const operation = (sign: string, args: RegoTerm[], at: Position): RegoTerm => ({
  type: 'call',
  name: [sign],
  args,
  at,
});

/** `without` is an operator that means something else here. */
export function readTerm(reader: TokenReader, without?: '|' | 'in', level = 0): RegoTerm {
  const signs = OPERATORS[level]?.filter((sign) => sign !== without);
  if (!signs) return reader.nested(() => readOperand(reader));
  const left = readTerm(reader, without, level + 1);
  if (!signs.some((sign) => reader.sees(sign))) return left;
  return reader.nested(() => {
    let term = left;
    while (signs.some((sign) => reader.sees(sign))) {
      reader.deepen();
      term = operation(reader.next().text, [term, readTerm(reader, without, level + 1)], left.at);
    }
    return term;
  });
}

/** Up to and with `close`. A last comma is allowed. */
export function readItems(reader: TokenReader, close: string, isObject = false): RegoTerm[] {
  const items = [];
  while (!reader.take(close)) {
    items.push(readTerm(reader));
    if (isObject) {
      reader.expect(':');
      items.push(readTerm(reader));
    }
    if (!reader.sees(close) && !reader.take(',')) reader.fail(`"," or "${close}"`);
  }
  return items;
}

/** After the opening bracket. */
function readCollection(reader: TokenReader, close: ']' | '}', at: Position): RegoTerm {
  if (reader.take(close))
    return { type: 'collection', of: close === ']' ? 'array' : 'object', items: [], at };
  const head = [readTerm(reader, '|')];
  const isObject = close === '}' && reader.take(':');
  if (isObject) head.push(readTerm(reader, '|'));
  const of: CollectionType = close === ']' ? 'array' : isObject ? 'object' : 'set';
  const rest = (first: RegoTerm[]): RegoTerm => {
    if (!reader.sees(close) && !reader.take(',')) reader.fail(`"," or "${close}"`);
    return { type: 'collection', of, items: [...first, ...readItems(reader, close, isObject)], at };
  };
  if (!reader.take('|')) return rest(head);
  return reader.either(
    () => ({ type: 'comprehension', of, items: head, body: readBody(reader, close), at }),
    () => rest([...head.slice(0, -1), operation('|', [...head.slice(-1), readTerm(reader)], at)]),
  );
}

/** After its `$`. Each expression becomes the list of its values, since it may have none. */
function readTemplateString(reader: TokenReader, at: Position): RegoTerm {
  const text = (): RegoTerm =>
    scalarTerm(reader.peek().type === 'string' ? reader.next().text : reader.fail('"}"'), at);
  const items = [text()];
  while (reader.take('${')) {
    const value: RegoTerm = { type: 'var', name: 'value$', at };
    const body = [{ type: ':=', terms: [value, readMembership(reader)], at } as const];
    reader.expect('}');
    items.push({ type: 'comprehension', of: 'array', items: [value], body, at }, text());
  }
  return operation('$', [{ type: 'collection', of: 'array', items, at }], at);
}

function readPrimary(reader: TokenReader): RegoTerm {
  const { type, text, at } = reader.peek();
  if (type === 'string' || type === 'number') {
    if (type === 'number' && !Number.isFinite(Number(text))) reader.fail('a number below 1e308');
    reader.next();
    return scalarTerm(type === 'number' ? Number(text) : text, at);
  }
  if (reader.take('$')) return readTemplateString(reader, at);
  if (reader.take('[')) return readCollection(reader, ']', at);
  if (reader.take('{')) return readCollection(reader, '}', at);
  if (reader.take('(')) {
    const term = readMembership(reader);
    reader.expect(')');
    return term;
  }
  if (reader.take('-'))
    return operation('-', [scalarTerm(0, at), reader.nested(() => readOperand(reader))], at);
  if (type !== 'name' || KEYWORDS.includes(text)) reader.fail('a value');
  reader.next();
  const word = WORDS.get(text);
  return word === undefined ? { type: 'var', name: text, at } : scalarTerm(word, at);
}

/** The `.a` and `[b]` that follow at once. In a rule's head the first may stand apart. */
export function readKeys(reader: TokenReader, isHead = false): RegoTerm[] {
  const keys: RegoTerm[] = [];
  const follows = (): boolean => reader.peek().after === 'nothing' || (isHead && keys.length === 0);
  while (follows() && (reader.sees('.') || reader.sees('['))) {
    reader.deepen();
    const { text, at } = reader.next();
    keys.push(text === '.' ? scalarTerm(reader.name(), at) : readTerm(reader));
    if (text === '[') reader.expect(']');
  }
  return keys;
}

function readOperand(reader: TokenReader): RegoTerm {
  const withKeys = (head: RegoTerm): RegoTerm => {
    const keys = readKeys(reader);
    return keys.length > 0 ? { type: 'ref', head, keys, at: head.at } : head;
  };
  const term = withKeys(readPrimary(reader));
  if (reader.peek().after !== 'nothing' || !reader.sees('(')) return term;
  const [name, { at }] = [fixedPath(term), term];
  if (name.length !== (term.type === 'ref' ? term.keys.length : 0) + 1)
    reader.fail("a function's name before the arguments");
  reader.next();
  const args = readItems(reader, ')');
  const isEmptySet = name.join() === 'set' && args.length === 0;
  return withKeys(
    isEmptySet ? { type: 'collection', of: 'set', items: [], at } : { type: 'call', name, args, at },
  );
}

/** A term, or `key, value in collection`. */
function readMembership(reader: TokenReader): RegoTerm {
  const first = readTerm(reader);
  if (!reader.take(',')) return first;
  const value = readTerm(reader, 'in');
  reader.expect('in');
  return operation('in', [first, value, readTerm(reader, 'in')], first.at);
}

/** What follows `some` or `every`. */
function readQuantifier(reader: TokenReader, at: Position): Statement {
  const isEvery = reader.next().text === 'every';
  const names = [readTerm(reader, 'in')];
  while (reader.take(',')) names.push(readTerm(reader, 'in'));
  if (!isEvery && !reader.sees('in')) return { type: 'some', terms: names, at };
  if (names.length > 2) reader.fail('at most a key and a value before "in"');
  reader.expect('in');
  const key: RegoTerm[] = names.length === 1 ? [{ type: 'var', name: '_', at }] : [];
  const terms = [...key, ...names, readTerm(reader, 'in')];
  if (!isEvery) return { type: 'some in', terms, at };
  reader.expect('{');
  return { type: 'every', terms, body: readBody(reader, '}'), at };
}

function readPlainStatement(reader: TokenReader): Statement {
  const { at } = reader.peek();
  const isEvery = reader.sees('every') && reader.peek(1).type === 'name' && reader.peek(1).after === 'space';
  if (reader.sees('some') || isEvery) return readQuantifier(reader, at);
  const isNegated = reader.take('not');
  const left = readMembership(reader);
  const type = reader.take(':=') ? ':=' : reader.take('=') ? '=' : 'term';
  return { type, terms: type === 'term' ? [left] : [left, readMembership(reader)], isNegated, at };
}

export function readStatement(reader: TokenReader): Statement {
  const statement = reader.nested(() => readPlainStatement(reader));
  const overrides: [RegoTerm, RegoTerm][] = [];
  while (reader.take('with')) {
    const target = readTerm(reader);
    reader.expect('as');
    overrides.push([target, readTerm(reader)]);
  }
  return { ...statement, overrides };
}

/** Up to and with `close`. */
export function readBody(reader: TokenReader, close: string): RegoBody {
  const body = [];
  do {
    body.push(readStatement(reader));
    const isEnded = reader.take(';') || reader.sees(close) || reader.peek().after === 'line break';
    if (!isEnded) reader.fail(`";", a new line or "${close}"`);
  } while (!reader.take(close));
  return body;
}
