// A built-in that is given a value of the wrong type is undefined, so each parameter's type is a test.
import type { CelOperation, Expr } from '../model/expr.js';
import type { Clause } from '../model/queries.js';
import { collectionType, T, TEXT, type ValueType } from '../model/types.js';
import { applied, has, regoOperation } from '../model/values.js';

export interface Builtin {
  /** The types that each argument may have. */
  readonly params: readonly number[];
  /** Adds to `out` whatever else must hold for there to be a result. */
  readonly apply: (out: Clause[], ...args: Expr[]) => Expr;
}

export type Builtins = Readonly<Record<string, Builtin>>;

export const LIST = T.ARRAY | T.SET;
export const TWO_STRINGS = [T.STRING, T.STRING];
export const TEXT_LIST = collectionType(T.ARRAY, TEXT);

export const builtin = (params: readonly number[], apply: Builtin['apply']): Builtin => ({ params, apply });
export const always = (params: readonly number[], apply: (...args: Expr[]) => Expr): Builtin =>
  builtin(params, (_, ...args) => apply(...args));

export function guarded(out: Clause[], operation: CelOperation, ...args: Expr[]): Expr {
  const result = applied(operation, ...args);
  out.push(has(result));
  return result;
}

export const computedBy = (params: readonly number[], operation: CelOperation): Builtin =>
  builtin(params, (out, ...args) => guarded(out, operation, ...args));

type Signature = [params: number[], result: CelOperation['type'] | ValueType, partial?: 'partial'];

/** Those that CEL has under `rego`, by the same name. */
export const sameInCel = (signatures: Record<string, Signature>): Builtins =>
  Object.fromEntries(
    Object.entries(signatures).map(([name, [params, result, partial]]) => [
      name,
      computedBy(params, regoOperation(name.replace('.', '_'), result, partial)),
    ]),
  );
