// What Rego is translated into before it is printed: expressions without assignments, and without "undefined".
// An expression that reads a field or calls a function is valid only after the tests that guard it.
import { createHash } from 'node:crypto';
import type { KindRef } from '../../../../k8s/kinds.js';
import type { Json } from '../../../../util/json.js';
import type { CelExpr } from '../../../cel-printer.js';
import { RegoProblem } from '../syntax/tree.js';
import type { ValueType } from './types.js';

export interface CelOperation {
  /** Unique among operations. */
  readonly name: string;
  readonly type: (...args: ValueType[]) => ValueType;
  readonly print: (...args: CelExpr[]) => CelExpr;
  /** What it prints is an optional. */
  readonly isPartial?: boolean;
  /** Something simpler that means the same, if these arguments allow it. */
  readonly simplify?: (...args: Expr[]) => Expr | undefined;
}

/** Objects in the cluster. */
export interface Source {
  readonly kinds: readonly KindRef[];
  readonly isNamespaced: boolean;
}

type Form =
  | { readonly op: 'const'; readonly value: Json }
  /** A root of a policy, such as `object`, or a loop's variable. */
  | { readonly op: 'root' | 'var'; readonly id: string }
  | { readonly op: 'is'; readonly bits: number }
  | { readonly op: 'call'; readonly operation: CelOperation }
  /** `stored` is a list of all the objects; `storedAt` is the one with a namespace and a name. */
  | { readonly op: 'stored' | 'storedAt'; readonly source: Source }
  /** The arguments are the namespace, or null for all, and the name or what `by` must equal. */
  | { readonly op: 'lookup'; readonly kind: string; readonly by: string | undefined }
  /** The arguments of a loop are its collection, the variables for the key and the item, and its body. */
  | { readonly op: 'some' | 'flatMap' }
  | { readonly op: 'missing' | 'get' | 'has' | 'orElse' | 'truthy' | 'eq' | 'not' | 'and' | 'or' | 'if' }
  /** An object's arguments are its keys and values in turn. `text` joins strings, and `concat` lists. */
  | { readonly op: 'array' | 'object' | 'text' | 'concat' };

export type Expr = Form & {
  readonly args: readonly Expr[];
  readonly type: ValueType;
  /** Equal for equal expressions. */
  readonly key: string;
  /** The roots and the variables that it reads from outside. */
  readonly free: ReadonlySet<string>;
  /** In nodes, as if nothing were shared. A path counts as one. */
  readonly size: number;
  readonly depth: number;
  /** What the Rego called it. */
  readonly name?: string;
  /** It is the value of a rule, which becomes a variable of the policy. */
  readonly isRule?: boolean;
  /** It is valid wherever it is put, since it needs no guard. */
  readonly isTotal?: boolean;
};

/** In `free`, for anything that reads the cluster. */
export const INVENTORY = 'inventory';
/** Everything that goes through an expression recurses. CEL itself allows 250 levels. */
const MAX_DEPTH = 400;

export const isLoop = ({ op }: Form): boolean => op === 'some' || op === 'flatMap';

function freeIn(form: Form, args: readonly Expr[]): Set<string> {
  const free = new Set(args.flatMap((arg) => [...arg.free]));
  if (form.op === 'root' || form.op === 'var') free.add(form.id);
  if (form.op === 'stored' || form.op === 'storedAt' || form.op === 'lookup') free.add(INVENTORY);
  if (isLoop(form)) for (const bound of args.slice(1, 3)) free.delete(idOf(bound));
  return free;
}

const FORM_FIELDS = ['op', 'value', 'id', 'bits', 'operation', 'source', 'kind', 'by'];

/** What an expression is, apart from its arguments. */
export const formIn = (expr: Expr): Form =>
  Object.fromEntries(Object.entries(expr).filter(([field]) => FORM_FIELDS.includes(field))) as Form;

const identityOf = (form: Form, type: ValueType): string =>
  JSON.stringify([form.op === 'call' ? form.operation.name : form, form.op === 'const' && type.bits]);

export function node(form: Form, args: readonly Expr[], type: ValueType): Expr {
  const depth = 1 + args.reduce((most, arg) => Math.max(most, arg.depth), 0);
  if (depth > MAX_DEPTH)
    throw new RegoProblem(
      `with its functions written out, this is nested more than ${MAX_DEPTH} levels deep`,
    );
  return {
    ...form,
    args,
    type,
    key: createHash('sha256')
      .update(identityOf(form, type) + args.map(({ key }) => key).join())
      .digest('base64')
      .slice(0, 16),
    free: freeIn(form, args),
    size: args.reduce((size, arg) => size + arg.size, form.op === 'get' ? -1 : 1),
    depth,
  };
}

export const idOf = (expr: Expr): string => (expr.op === 'var' || expr.op === 'root' ? expr.id : '');

export function argAt({ args, op }: Expr, at: number): Expr {
  const arg = args[at];
  if (!arg) throw new Error(`${op} has no argument ${at}`);
  return arg;
}

export const same = (one: Expr, other: Expr): boolean => one.key === other.key;

/** Whether it depends on any of these roots or variables. */
export const reads = (expr: Expr, ...names: readonly Expr[]): boolean =>
  names.some((name) => expr.free.has(idOf(name)));

export const named = (expr: Expr, name: string): Expr =>
  expr.name === undefined && name !== '_' ? { ...expr, name } : expr;

export const keepingName = (expr: Expr, { name, isRule, isTotal }: Expr): Expr =>
  name === undefined || expr.op === 'var' || expr.isRule ? expr : { ...expr, name, isRule, isTotal };

let variables = 0;

export const freshVariable = (type: ValueType, name: string): Expr => ({
  ...node({ op: 'var', id: `#${variables++}` }, [], { ...type, isRequired: false }),
  name,
});

export const isVariableId = (id: string): boolean => id.startsWith('#');

/** Each distinct part once, parents first. */
export function partsOf(expr: Expr, found = new Map<string, Expr>()): Map<string, Expr> {
  if (found.has(expr.key)) return found;
  found.set(expr.key, expr);
  for (const arg of expr.args) partsOf(arg, found);
  return found;
}

/** The same but for the names of their loops' variables. `pairs` are the variables that stand for each other so far. */
export function areAlike(one: Expr, other: Expr, pairs: ReadonlyMap<string, string> = new Map()): boolean {
  if (one.op === 'var' || one.args.length === 0) return (pairs.get(one.key) ?? one.key) === other.key;
  if (
    one.size !== other.size ||
    one.args.length !== other.args.length ||
    identityOf(formIn(one), one.type) !== identityOf(formIn(other), other.type)
  )
    return false;
  if (same(one, other) && ![...one.free].some(isVariableId)) return true;
  const inner = isLoop(one)
    ? new Map([...pairs, ...[1, 2].map((at) => [argAt(one, at).key, argAt(other, at).key] as const)])
    : pairs;
  return one.args.every((arg, at) => areAlike(arg, argAt(other, at), inner));
}

export const contains = (expr: Expr, part: Expr): boolean => partsOf(expr).has(part.key);
