import type { PolicySpec, RuleSpec } from '../../../../policy/schema.js';
import { MAX_VARIABLES } from '../../../../policy/variables.js';
import { RESERVED_WORDS } from '../../../cel-printer.js';
import { unlessEmpty } from '../../builders/policies.js';
import { argAt, type Expr } from '../model/expr.js';
import { textIn } from '../model/logic.js';
import { T } from '../model/types.js';

type VariableSpec = NonNullable<PolicySpec['variables']>[number];

/** What to call a variable that holds it. */
export function hintFor(expr: Expr): string {
  const [first] = expr.args.filter(({ op }) => op !== 'const');
  const key = expr.op === 'get' ? textIn(argAt(expr, 1)) : undefined;
  const own = expr.name ?? key?.replace(/.*\W(?=\w)/, '') ?? (expr.op === 'root' ? expr.id : undefined);
  if (own !== undefined || !first || expr.type.bits === T.BOOL)
    return own ?? (expr.type.bits === T.BOOL ? 'holds' : 'value');
  const isNamedCall =
    expr.op === 'call' && /^\w+$/.test(expr.operation.name) && expr.operation.name !== 'sprintf';
  return isNamedCall ? `${hintFor(first).replace(/_.*/, '')}_${expr.operation.name}` : hintFor(first);
}

/** `hint`, or with a number after it. */
export function unusedName(hint: string, isTaken: (name: string) => boolean): string {
  const stem = hint.replace(/\W+/g, '_').replace(/^(?=\d|$)/, 'value');
  for (let number = 1; ; number++) {
    const name = number > 1 ? `${stem}${number}` : stem;
    if (!isTaken(name) && !RESERVED_WORDS.includes(name)) return name;
  }
}

const namesIn = (spec: unknown): string[] =>
  Array.from(JSON.stringify(spec).matchAll(/variables\.(\w+)/g), ([, name = '']) => name);

/** The variables of one policy. Each comes after those that it reads. */
export class PolicyVariables {
  readonly #byName = new Map<string, { spec: VariableSpec; readsElement: boolean }>();
  readonly #byDefinition = new Map<string, string>();

  /** Gives its path. */
  define(hint: string, definition: Omit<VariableSpec, 'name'>, readsElement: boolean): string {
    const identity = JSON.stringify(definition);
    const name = this.#byDefinition.get(identity) ?? unusedName(hint, (one) => this.#byName.has(one));
    this.#byDefinition.set(identity, name);
    this.#byName.set(name, { spec: { name, ...definition }, readsElement });
    return `variables.${name}`;
  }

  /** A variable is the policy's if several rules read it, and otherwise its rule's. */
  placedIn(rules: readonly RuleSpec[]): Pick<PolicySpec, 'variables' | 'rules'> {
    const used = rules.map((rule) => {
      const names = new Set(namesIn(rule));
      for (const name of names)
        for (const inner of namesIn(this.#byName.get(name)?.spec ?? '')) names.add(inner);
      return names;
    });
    const all = [...this.#byName.values()];
    const shared = all
      .filter(
        ({ spec, readsElement }) => !readsElement && used.filter((names) => names.has(spec.name)).length > 1,
      )
      .slice(0, MAX_VARIABLES);
    return {
      variables: unlessEmpty(shared.map(({ spec }) => spec)),
      rules: rules.map(({ name, match, runAt, ...rest }, at) => {
        const own = all.filter((one) => used[at]?.has(one.spec.name) && !shared.includes(one));
        return { name, match, runAt, variables: unlessEmpty(own.map(({ spec }) => spec)), ...rest };
      }),
    };
  }
}
