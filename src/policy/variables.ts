import { z } from 'zod';
import { compileCelExpression } from '../expression/cel-expression.js';
import { boundName } from '../expression/condition-schema.js';
import { ELEMENT, type Context } from '../expression/context.js';
import { readsAny, type RecordedRead } from '../expression/reads.js';
import type { Variable } from '../expression/scope.js';
import type { KindBindings } from './kind-bindings.js';
import { compileLookup, lookupSchema, type Lookup } from './lookup.js';

/** Each can read the one before, so this bounds the depth of an evaluation. */
export const MAX_VARIABLES = 128;

export const variablesSchema = z
  .array(
    z.strictObject({
      name: boundName.describe('Read as variables.<name>.'),
      lookup: lookupSchema.optional().describe('Other objects in the cluster.'),
      cel: z.string().min(1).optional().describe('A CEL expression, which can read the variables before it.'),
    }),
  )
  .max(MAX_VARIABLES, `may hold at most ${MAX_VARIABLES} variables`)
  .describe('Named lookups and CEL values, evaluated only if they are read.');

export interface Variables {
  /** With the variables in scope. */
  readonly context: Context;
  readonly lookups: ReadonlyMap<string, Lookup>;
}

/** Each variable sees those before it, so there are no cycles. */
export function compileVariables(
  specs: z.infer<typeof variablesSchema>,
  bindings: KindBindings,
  outer: Context,
): Variables {
  let context = outer;
  const lookups = new Map<string, Lookup>();
  specs.forEach((spec, index) => {
    const { name } = spec;
    const reads: RecordedRead[] = [];
    const here = context.at('variables', index).recordingOnlyInto(reads);
    if (context.variables.has(name))
      here.at('name').error(`there is a variable named "${name}" already; rename one`);
    if ((spec.lookup === undefined) === (spec.cel === undefined))
      here.error('a variable has either lookup or cel');

    const lookup = spec.lookup && compileLookup(spec.lookup, bindings, here.at('lookup'));
    const cel = spec.cel === undefined ? undefined : compileCelExpression(spec.cel, here.at('cel'));
    if (lookup) lookups.set(name, lookup);
    const compute: Variable['compute'] = (scope) => (lookup ? lookup.find(scope) : cel?.evaluate(scope));
    context = context.withVariable({
      name,
      definition: spec,
      reads,
      perElement: readsAny(reads, ELEMENT),
      compute,
    });
  });
  return { context, lookups };
}
