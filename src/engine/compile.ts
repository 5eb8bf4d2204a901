import { Context, type Diagnostic } from '../expression/context.js';
import { formatPlace } from '../model/errors.js';
import { fingerprint, own, type Value } from '../model/json.js';
import type { KindCatalog } from '../model/kinds.js';
import { generationOf } from '../model/kube-object.js';
import { bareKindsIn, recordedKinds } from '../rules/kind-names.js';
import { compileVariables } from '../rules/variables.js';
import { compileRule } from './compile-rule.js';
import type { Compiled, Policy } from './policy.js';
import { policySchema } from './schema.js';
import { validateShape } from './validate-shape.js';

/** `spec.rules[0].limit.max: is required`. */
export const describeDiagnostic = ({ place, message }: Diagnostic): string =>
  place.length > 0 ? `${formatPlace(place)}: ${message}` : message;

/** Keeps the value only if nothing is an error. What a policy's rules share is reported once. */
export function compiled<Result>(
  value: Result | undefined,
  found: readonly Diagnostic[],
  context?: Context,
): Compiled<Result> {
  const diagnostics = [
    ...new Map(found.map((diagnostic) => [describeDiagnostic(diagnostic), diagnostic])).values(),
  ];
  return {
    value: diagnostics.some(({ severity }) => severity === 'error') ? undefined : value,
    diagnostics,
    kindNames: context && [...context.kinds.keys()],
  };
}

/** Compiles a GatePolicy document. Its status, or else `served`, says what bare kind names mean. */
export function compilePolicy(document: Value, served: KindCatalog): Compiled<Policy> {
  const diagnostics: Diagnostic[] = [];
  const valid = validateShape(policySchema, document, diagnostics);
  if (!valid) return compiled<Policy>(undefined, diagnostics);

  const {
    spec,
    metadata: { name },
  } = valid;
  const catalog = served.assuming(recordedKinds(document));
  const variables = compileVariables(
    spec.variables ?? [],
    catalog,
    Context.start(spec.params ?? {}, diagnostics).at('spec'),
  );
  const names = new Set<string>();
  const rules = spec.rules.flatMap((rule, index) => {
    const context = variables.context.at('rules', index);
    if (names.has(rule.name)) {
      context.at('name').error(`there is a rule named "${rule.name}" already; rename one`);
    }
    names.add(rule.name);
    return compileRule(rule, { name, spec, catalog, variables }, context) ?? [];
  });
  return compiled(
    {
      name,
      generation: generationOf(document),
      hash: fingerprint(own(document, 'spec')),
      spec,
      rules,
      bareKinds: bareKindsIn(variables.context),
    },
    diagnostics,
    variables.context,
  );
}
