import type { FieldPath } from '../../../../util/errors.js';
import { TokenReader } from './reader.js';
import { readBody, readItems, readKeys, readStatement, readTerm, scalarTerm } from './terms.js';
import { regoTokens } from './tokens.js';
import {
  fixedPath,
  RegoProblem,
  type Alternative,
  type Definition,
  type RegoBody,
  type RegoModule,
  type RegoTerm,
} from './tree.js';

const isOnSameLine = (reader: TokenReader): boolean => reader.peek().after !== 'line break';

function readPath(reader: TokenReader): string[] {
  const term = readTerm(reader);
  const path = fixedPath(term);
  if (path.length === 0) throw new RegoProblem('expected a path such as data.lib.name', term.at);
  return path;
}

/** Empty if the rule has none. */
function readRuleBody(reader: TokenReader): RegoBody {
  const hasIf = reader.take('if');
  const block = (): RegoBody => {
    reader.expect('{');
    const body = readBody(reader, '}');
    // After `if`, braces that an operator follows are a set.
    if (hasIf && isOnSameLine(reader) && reader.peek().type === 'sign' && !reader.sees('{'))
      reader.fail('a new line');
    return body;
  };
  if (!hasIf) return reader.sees('{') ? block() : [];
  return reader.sees('{') ? reader.either(block, () => [readStatement(reader)]) : [readStatement(reader)];
}

const readValue = (reader: TokenReader): RegoTerm | undefined =>
  reader.take(':=') || reader.take('=') ? readTerm(reader) : undefined;

function readHead(reader: TokenReader): Omit<Definition, 'alternatives'> & Pick<Alternative, 'value'> {
  const isDefault = reader.take('default');
  const { at } = reader.peek();
  const head: RegoTerm = { type: 'var', name: reader.name(), at };
  const isDotted = reader.sees('.');
  const keys = reader.nested(() => readKeys(reader, true));
  const args = reader.take('(') ? readItems(reader, ')') : undefined;
  // On the next line it may begin a function of that name.
  const mayContain = isOnSameLine(reader) || !reader.sees('(', 1);
  const member = mayContain && reader.take('contains') ? readTerm(reader) : undefined;
  const given = member ?? readValue(reader);
  const value = given ?? scalarTerm(true, at);
  const [key] = keys;
  // In v0 `p[x] { … }` is a set. With `if` it is an object whose values are true.
  if (key && keys.length === 1 && !isDotted && !args && !given && !reader.sees('if'))
    return { name: [head.name], form: 'set', params: [], value: key, at };
  const name = fixedPath({ type: 'ref', head, keys, at });
  const varying = keys.slice(name.length - 1);
  if (varying.length > 0 && args) throw new RegoProblem("a function's name can't have a key that varies", at);
  if (varying.length > 0) return { name, form: member ? 'sets' : 'object', params: varying, value, at };
  return { name, form: isDefault ? 'default' : member ? 'set' : 'value', params: args ?? [], value, at };
}

/** One head can be followed by several bodies, each of which is a definition. */
function readDefinitions(reader: TokenReader): Definition[] {
  const { value, ...head } = readHead(reader);
  const definitions = [];
  do {
    const alternatives = [{ value, body: readRuleBody(reader) }];
    while (reader.sees('else')) {
      const { at } = reader.next();
      alternatives.push({ value: readValue(reader) ?? scalarTerm(true, at), body: readRuleBody(reader) });
    }
    definitions.push({ ...head, alternatives });
  } while (reader.sees('{'));
  return definitions;
}

/** Reads v0 and v1 alike. Throws a `RegoProblem`. */
export function parseRego(source: string, field: FieldPath): RegoModule {
  const reader = new TokenReader(regoTokens(source, field));
  reader.expect('package');
  const name = readPath(reader);
  const imports = new Map<string, string[]>();
  const definitions: Definition[] = [];
  while (reader.peek().type !== 'end') {
    const { at } = reader.peek();
    if (reader.take(';')) continue;
    if (!reader.take('import')) {
      for (const definition of readDefinitions(reader)) definitions.push(definition);
      continue;
    }
    const path = readPath(reader);
    const alias = reader.take('as') ? reader.name() : (path.at(-1) ?? '');
    if (path.join('.') === 'future.keywords.not')
      throw new RegoProblem('this import changes what "not" means, and that meaning is not translated', at);
    if (path[0] === 'data' || path[0] === 'input') imports.set(alias, path);
  }
  return { package: name, imports, definitions };
}
