import { Context, type Diagnostic } from '../expression/context.js';
import { formatPlace } from '../model/errors.js';
import { fingerprint, own, type Value } from '../model/json.js';
import type { KindCatalog } from '../model/kinds.js';
import { generationOf } from '../model/kube-object.js';
import { compileVariables } from '../rules/variables.js';
import { compileRule } from './compile-rule.js';
import type { Compiled, Policy } from './policy.js';
import { policySchema } from './schema.js';
import { validateShape } from './validate-shape.js';

/** `spec.rules[0].limit.max: is required`. */
export const describeDiagnostic = ({ place, message }: Diagnostic): string =>
  place.length > 0 ? `${formatPlace(place)}: ${message}` : message;

/** Keeps the value only if nothing is an error. What a policy's rules share is reported once. */
export function compiled<Result>(value: Result | undefined, found: readonly Diagnostic[]): Compiled<Result> {
  const diagnostics = [
    ...new Map(found.map((diagnostic) => [describeDiagnostic(diagnostic), diagnostic])).values(),
  ];
  return { value: diagnostics.some(({ severity }) => severity === 'error') ? undefined : value, diagnostics };
}

/** Compiles a GatePolicy document. `catalog` says what bare kind names mean. */
export function compilePolicy(document: Value, catalog: KindCatalog): Compiled<Policy> {
  const diagnostics: Diagnostic[] = [];
  const valid = validateShape(policySchema, document, diagnostics);
  if (!valid) return compiled<Policy>(undefined, diagnostics);

  const {
    spec,
    metadata: { name },
  } = valid;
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
    { name, generation: generationOf(document), hash: fingerprint(own(document, 'spec')), spec, rules },
    diagnostics,
  );
}
