import type { CelProgram } from '../../expression/cel/index.js';
import type { Json } from '../../util/json.js';
import type { CelExpr } from '../cel-printer.js';
import { constantValue, type SymbolicValue } from './cel/symbolic-value.js';
import type { VapBuilder } from './vap-builder.js';
import { rootOf, type SymbolicView } from './view.js';

/** What is in scope at a place in a rule. */
export interface TranslationEnv {
  readonly builder: VapBuilder;
  readonly view: SymbolicView;
  /** Only the parameters that the rule reads, since they are written into the CEL. */
  readonly params: Json;
  /** The policy's, then the rule's, which can read the `forEach` element. */
  readonly variables: readonly { readonly name: string; readonly cel?: string; readonly element?: string }[];
  /** The expression that reads each variable that has been translated. */
  readonly declared: Map<string, CelExpr>;
  /** Tallygate's own compilation of each expression that has been looked at. */
  readonly programs: Map<string, CelProgram>;
  /** Names given with `as`. */
  readonly bound: ReadonlyMap<string, SymbolicValue>;
  /** Why a loop whose body can fail is refused here, if it is. */
  readonly loopRefusal?: string;
}

export const withBound = (
  env: TranslationEnv,
  name: string | undefined,
  value: SymbolicValue,
): TranslationEnv => (name === undefined ? env : { ...env, bound: new Map(env.bound).set(name, value) });

/** The value of any root but `variables`. */
export function valueNamed(name: string, { bound, params, view, builder }: TranslationEnv): SymbolicValue {
  return bound.get(name) ?? (name === 'params' ? constantValue(params, true) : rootOf(name, view, builder));
}
