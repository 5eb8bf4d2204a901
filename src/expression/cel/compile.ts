import { SyntaxProblem } from '../../util/errors.js';
import { suggestion } from '../../util/suggest.js';
import { afterLookingAhead } from '../suspension.js';
import { compileAccess, compileHas } from './access.js';
import { compileCall } from './calls.js';
import {
  resultOrError,
  compileCondition,
  constant,
  excerpt,
  lazySlot,
  type Code,
  type CelScope,
} from './code.js';
import { compileListLiteral, compileMapLiteral } from './collections.js';
import { equals, NUMBER_KINDS } from './compare.js';
import { formOf } from './forms.js';
import { compileBinding, compileFallback, compileLoop } from './macros.js';
import { childrenOf, type Node, type NodeOf } from './parse.js';
import { TYPE_NAMES } from './type-names.js';
import { Box, double, INT_LIMIT, uint, type StaticKind, type Val } from './values.js';

export interface CelNames {
  readonly roots: ReadonlySet<string>;
  readonly variables: ReadonlySet<string>;
}

const NUMBERS = new Set<StaticKind>(NUMBER_KINDS);

/** Turns a syntax tree into closures, refusing what is sure to fail. */
export function compileTree(tree: Node, source: string, { roots, variables }: CelNames): Code {
  let slots = 0;
  const names = new Map<string, Code>();
  for (const name of roots) {
    if (name === 'variables') continue;
    names.set(name, lazySlot(slots++, { kind: 'dyn', run: (frame) => frame.source.root(name) }));
  }
  return compile(tree, { source, variables, names, roots: names, newSlot: () => slots++, compile });
}

function compile(node: Node, scope: CelScope): Code {
  switch (node.op) {
    case 'value':
      return constant(literal(node));
    case 'id':
      return compileName(node, scope);
    case '.':
    case '.?':
    case '[]':
    case '[?]':
      return compileTypeName(node, scope) ?? compileAccess(node, scope);
    case 'list':
      return compileListLiteral(node, scope);
    case 'map':
      return compileMapLiteral(node, scope);
    case '&&':
    case '||':
      return compileLogic(node, scope);
    case '!_': {
      const condition = compileCondition(node.args, scope);
      return { kind: 'bool', run: (frame) => !condition(frame) };
    }
    case '?:':
      return compileChoice(node, scope);
    case '==':
    case '!=':
      return compileEquality(node, scope);
    case 'call':
    case 'rcall':
      return compileForm(node, scope);
    default: {
      // The least int has no positive counterpart, so its sign is part of the literal.
      if (node.op === '-_' && node.args.op === 'value' && node.args.args === INT_LIMIT)
        return constant(-INT_LIMIT);
      const name = node.op === '-_' ? '-' : node.op;
      return compileCall(
        { form: 'call', name, args: childrenOf(node), offset: node.start },
        scope,
        excerpt(node, scope),
      );
    }
  }
}

function literal({ args: value, start }: NodeOf<'value'>): Val {
  if (typeof value === 'number') return double(value);
  if (typeof value === 'bigint' && value >= INT_LIMIT)
    throw new SyntaxProblem('this number is too large for an int; write it as a double, such as 1e19', start);
  if (typeof value !== 'object' || value === null) return value;
  return value instanceof Uint8Array
    ? new Box('bytes', Buffer.from(value).toString('latin1'))
    : uint(value.value);
}

/** Such as `google.protobuf.Timestamp`. */
function compileTypeName(node: Node, scope: CelScope): Code | undefined {
  let name = '';
  let first = node;
  for (; first.op === '.'; first = first.args[0]) name = `.${first.args[1]}${name}`;
  if (first.op !== 'id' || scope.names.has(first.args) || !TYPE_NAMES.has(first.args + name))
    return undefined;
  return constant(new Box('type', first.args + name));
}

function compileName({ args: name, start, pos }: NodeOf<'id'>, scope: CelScope): Code {
  const known = scope.names.get(name);
  if (pos > start && known !== scope.roots.get(name))
    throw new SyntaxProblem(`.${name} is hidden by a variable of that name; rename the variable`, start);
  if (known) return known;
  if (TYPE_NAMES.has(name)) return constant(new Box('type', name));
  if (name === 'variables') throw new SyntaxProblem('name the variable, as in variables.name', start);
  const fix = scope.variables.has(name)
    ? `; did you mean "variables.${name}"?`
    : suggestion(name, [...scope.names.keys(), 'variables']);
  throw new SyntaxProblem(`unknown name "${name}"${fix}`, start);
}

/** Either side can decide the result, even when the other one fails. */
function compileLogic(node: NodeOf<'&&' | '||'>, scope: CelScope): Code {
  const decisive = node.op === '||';
  const left = compileCondition(node.args[0], scope);
  const right = compileCondition(node.args[1], scope);
  return {
    kind: 'bool',
    run: (frame) => {
      const first = resultOrError(left, frame);
      if (typeof first === 'boolean') return first === decisive ? decisive : right(frame);
      if (resultOrError(right, frame) === decisive) return decisive;
      throw first;
    },
  };
}

function compileChoice({ args }: NodeOf<'?:'>, scope: CelScope): Code {
  const condition = compileCondition(args[0], scope);
  const yes = compile(args[1], scope);
  const no = compile(args[2], scope);
  return {
    kind: yes.kind === no.kind ? yes.kind : 'dyn',
    run: (frame) => (condition(frame) ? yes.run(frame) : no.run(frame)),
  };
}

function compileEquality(node: NodeOf<'==' | '!='>, scope: CelScope): Code {
  const left = compile(node.args[0], scope);
  const right = compile(node.args[1], scope);
  const kinds = [left.kind, right.kind];
  if (left.kind !== right.kind && !kinds.includes('dyn') && !kinds.every((kind) => NUMBERS.has(kind))) {
    const fix = kinds.includes('optional')
      ? 'unwrap it with orValue(), or test hasValue()'
      : 'convert one of them';
    throw new SyntaxProblem(`${left.kind} never equals ${right.kind}; ${fix}`, node.start);
  }
  const wanted = node.op === '==';
  return {
    kind: 'bool',
    run: (frame) => {
      let first: Val;
      try {
        first = left.run(frame);
      } catch (error) {
        throw afterLookingAhead(error, right.run, frame);
      }
      return equals(first, right.run(frame), frame) === wanted;
    },
  };
}

function compileForm(node: NodeOf<'call' | 'rcall'>, scope: CelScope): Code {
  const form = formOf(node, (name) => scope.names.has(name));
  switch (form.form) {
    case 'has':
      return compileHas(form.field, scope);
    case 'loop':
      return compileLoop(form, scope);
    case 'bind':
    case 'optMap':
    case 'optFlatMap':
      return compileBinding(form, scope);
    case 'or':
    case 'orValue':
      return compileFallback(form, scope);
    case 'call':
      return compileCall(form, scope, excerpt(node, scope));
  }
}
