import { compileCel, type CelInput, type CelValue } from './cel/index.js';
import type { Context } from './context.js';
import { rootGetter } from './roots.js';
import type { Scope } from './scope.js';

export interface CelExpression {
  evaluate(scope: Scope): CelValue | undefined;
  test(scope: Scope): boolean;
}

// CEL bounds each evaluation by itself. This charge bounds how many a rule makes.
const STEPS_PER_EVALUATION = 64;

/** Connects a CEL program to the names in scope. */
export function compileCelExpression(source: string, context: Context): CelExpression {
  const { variables } = context;
  const roots = context.names.filter((name) => name !== 'variables');
  const names = { roots: new Set(roots), variables: new Set(variables.keys()) };
  const program = context.attempt(() => compileCel(source, names));
  for (const read of program?.reads ?? []) context.record(read, { shallow: read.shallow });

  const getters = new Map(roots.map((name) => [name, rootGetter(name, context)]));
  const inputOf = (scope: Scope): CelInput => {
    scope.spend(STEPS_PER_EVALUATION);
    return {
      root: (name) => getters.get(name)?.(scope),
      variable(name) {
        const variable = variables.get(name);
        return variable && scope.variable(variable);
      },
    };
  };
  return {
    evaluate: (scope) => program?.evaluate(inputOf(scope)),
    test: (scope) => program?.test(inputOf(scope)) ?? false,
  };
}
