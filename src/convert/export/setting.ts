import type { CelProgram } from '../../expression/cel/index.js';
import type { Json } from '../../util/json.js';
import type { Code } from './cel/code.js';
import { constant, type Term } from './cel/term.js';
import type { VapBuilder } from './vap-builder.js';
import { rootOf, type View } from './view.js';

/** What is in scope at a place in a rule. */
export interface Setting {
  readonly builder: VapBuilder;
  readonly view: View;
  /** The part of them that the rule reads. */
  readonly params: Json;
  /** The policy's, then the rule's, which can read the `forEach` element. */
  readonly variables: readonly { readonly name: string; readonly cel?: string; readonly element?: string }[];
  /** The code that reads each variable that has been translated. */
  readonly declared: Map<string, Code>;
  /** Tallygate's own compilation of each expression that has been looked at. */
  readonly programs: Map<string, CelProgram>;
  /** Names given with `as`. */
  readonly bound: ReadonlyMap<string, Term>;
  /** Why a loop whose body can fail is refused here, if it is. */
  readonly loopRefusal?: string;
}

export const withBound = (setting: Setting, name: string | undefined, term: Term): Setting =>
  name === undefined ? setting : { ...setting, bound: new Map(setting.bound).set(name, term) };

/** The value of any root but `variables`. */
export function termNamed(name: string, { bound, params, view, builder }: Setting): Term {
  return bound.get(name) ?? (name === 'params' ? constant(params, true) : rootOf(name, view, builder));
}
