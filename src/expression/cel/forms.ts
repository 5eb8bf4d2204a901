import { SyntaxProblem } from '../../util/errors.js';
import { LIBRARY } from './library/index.js';
import { EXTREMES } from './library/math.js';
import { literalText, type Node, type NodeOf } from './parse.js';

/** Each loop macro, with the ways to call it: how many variables it binds, and how many arguments in all. */
const LOOPS = {
  all: { 2: 1, 3: 2 },
  exists: { 2: 1, 3: 2 },
  exists_one: { 2: 1, 3: 2 },
  existsOne: { 3: 2 },
  filter: { 2: 1 },
  map: { 2: 1, 3: 1 },
  sortBy: { 2: 1 },
  transformList: { 3: 2, 4: 2 },
  transformMap: { 3: 2, 4: 2 },
  transformMapEntry: { 3: 2, 4: 2 },
} satisfies Record<string, Record<number, number>>;

export const MACRO_METHODS = [...Object.keys(LOOPS), 'optMap', 'optFlatMap', 'or', 'orValue'];

export interface Loop {
  readonly form: 'loop';
  readonly name: keyof typeof LOOPS;
  readonly range: Node;
  /** The index or key, in the two-variable macros. */
  readonly key: string | undefined;
  /** A list's item. Of a map, the key if it is the only variable, else the value. */
  readonly item: string;
  readonly guard: Node | undefined;
  readonly body: Node;
}

export interface Binding {
  readonly form: 'bind' | 'optMap' | 'optFlatMap';
  readonly name: string;
  readonly value: Node;
  readonly body: Node;
}

export interface Fallback {
  readonly form: 'or' | 'orValue';
  readonly value: Node;
  readonly otherwise: Node;
}

export interface CelCall {
  readonly form: 'call';
  /** A method's name starts with a dot, and its receiver is the first argument. */
  readonly name: string;
  readonly args: readonly Node[];
  readonly offset: number;
}

export type Access = NodeOf<'.' | '.?' | '[]' | '[?]'>;
export type Form =
  Loop | Binding | Fallback | CelCall | { readonly form: 'has'; readonly field: NodeOf<'.'> };

const FUNCTION_GROUPS = new Set([
  'cel',
  ...[...LIBRARY.keys()].flatMap((name) => /^\w+(?=\.)/.exec(name) ?? []),
]);

/** What a call means. The compiler and the inference of reads both ask here, so they can't disagree. */
export function formOf(node: NodeOf<'call' | 'rcall'>, isName: (name: string) => boolean): Form {
  if (node.op === 'call') return functionForm(node.args[0], node.args[1], node.start);
  const [name, receiver, args] = node.args;
  if (receiver.op === 'id' && FUNCTION_GROUPS.has(receiver.args)) {
    const qualified = `${receiver.args}.${name}`;
    // A loop variable may well be called `ip` or `regex`, and keeps its methods.
    if (!isName(receiver.args) || (LIBRARY.has(qualified) && !LIBRARY.has(`.${name}`)))
      return functionForm(qualified, args, node.start);
  }
  const offset = node.pos;
  const [first, second] = args;
  if (isLoop(name)) return loopForm(name, receiver, args, offset);
  if (name === 'optMap' || name === 'optFlatMap') {
    if (!second || args.length > 2) throw new SyntaxProblem(`write ${name}(name, expression)`, offset);
    return { form: name, name: nameIn(first, offset), value: receiver, body: second };
  }
  if (name === 'or' || name === 'orValue') {
    if (!first || second) throw new SyntaxProblem(`write ${name}(default)`, offset);
    return { form: name, value: receiver, otherwise: first };
  }
  return { form: 'call', name: `.${name}`, args: [receiver, ...args], offset };
}

/** The key that `a.key` or `a['key']` names. */
export const keyNamedBy = (node: Access): string | undefined =>
  node.op === '.' || node.op === '.?' ? node.args[1] : literalText(node.args[1]);

function functionForm(name: string, args: readonly Node[], offset: number): Form {
  const [first, value, body] = args;
  if (name === 'has') {
    if (first?.op === '.' && !value) return { form: 'has', field: first };
    throw new SyntaxProblem(
      "has() takes a field, as in has(object.spec); for a map's key, write 'key' in map",
      offset,
    );
  }
  if (Object.hasOwn(EXTREMES, name) && first && value) {
    const list: Node = {
      op: 'list',
      args,
      start: first.start,
      pos: first.start,
      end: (args.at(-1) ?? value).end,
    };
    return { form: 'call', name, args: [list], offset };
  }
  if (name !== 'cel.bind') return { form: 'call', name, args, offset };
  if (!value || !body || args.length > 3)
    throw new SyntaxProblem('write cel.bind(name, value, expression)', offset);
  return { form: 'bind', name: nameIn(first, offset), value, body };
}

const isLoop = (name: string): name is Loop['name'] => Object.hasOwn(LOOPS, name);

function loopForm(name: Loop['name'], range: Node, args: readonly Node[], offset: number): Loop {
  const variablesByArity: Partial<Record<number, number>> = LOOPS[name];
  const variables = variablesByArity[args.length];
  const body = args.at(-1);
  if (variables === undefined || body === undefined) {
    throw new SyntaxProblem(
      `write ${name}(${variablesByArity[2] ? 'item' : 'key, value'}, expression)`,
      offset,
    );
  }
  const key = variables === 2 ? nameIn(args[0], offset) : undefined;
  const item = nameIn(args[variables - 1], offset);
  if (key === item) throw new SyntaxProblem(`give the two variables of ${name}() different names`, offset);
  return { form: 'loop', name, range, key, item, guard: args.slice(variables, -1)[0], body };
}

function nameIn(node: Node | undefined, offset: number): string {
  if (node?.op === 'id') return node.args;
  throw new SyntaxProblem('expected a plain name for the variable, such as x', node?.start ?? offset);
}
