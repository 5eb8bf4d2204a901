import type { z } from 'zod';
import { MAX_POLICY_BYTES, TooCostlyError } from '../expression/compile-cost.js';
import { Context, type Diagnostic } from '../expression/context.js';
import type { KindCatalog } from '../k8s/kinds.js';
import { generationOf } from '../k8s/kube-object.js';
import { formatFieldPath, messageOf } from '../util/errors.js';
import { fingerprint, objectAt, own, type Value } from '../util/json.js';
import { counted } from '../util/text.js';
import { compileRule, kindNamesOf } from './compile-rule.js';
import { KindBindings, recordedKinds } from './kind-bindings.js';
import type { Compiled, Policy } from './policy.js';
import { policySchema } from './schema.js';
import { validateShape } from './validate-shape.js';
import { compileVariables } from './variables.js';
import { policyWarnings } from './warnings/index.js';

/** `spec.rules[0].limit.max: is required`. */
export const describeDiagnostic = ({ place, message }: Diagnostic): string =>
  place.length > 0 ? `${formatFieldPath(place)}: ${message}` : message;

const MAX_DIAGNOSTICS = 200;
/** A parsed document takes about this many times its JSON. */
const BYTES_PER_CHARACTER = 2;

/** The first of each severity. What a policy's rules share is reported once. */
function worthReporting(found: readonly Diagnostic[]): Diagnostic[] {
  const counts = { error: 0, warning: 0 };
  const distinct = new Map(found.map((diagnostic) => [describeDiagnostic(diagnostic), diagnostic]));
  const kept = [...distinct.values()].filter(({ severity }) => ++counts[severity] <= MAX_DIAGNOSTICS);
  const leftOut = (['error', 'warning'] as const)
    .filter((severity) => counts[severity] > MAX_DIAGNOSTICS)
    .map((severity) => ({
      severity,
      place: [],
      message: `and ${counted(counts[severity] - MAX_DIAGNOSTICS, `more ${severity}`)}`,
    }));
  return [...kept, ...leftOut];
}

/** A stored policy must load in every release, even if looking for its slips should fail. */
function harmlessly(look: () => readonly Diagnostic[]): readonly Diagnostic[] {
  try {
    return look();
  } catch (error) {
    return [
      {
        severity: 'warning',
        place: [],
        message: `Tallygate failed to check it for slips: ${messageOf(error)}`,
      },
    ];
  }
}

/** What is known of a policy or exception once its parts are compiled. */
export type Measures = Pick<Policy, 'generation' | 'bareKinds' | 'bytes'>;

/**
 * Checks the shape of a policy or exception, binds the kinds that it names to the cluster's, and compiles it. The
 * value is kept only if nothing is an error.
 */
export function compileDocument<Valid, Parts>(
  schema: z.ZodType<Valid>,
  document: Value,
  served: KindCatalog,
  kindNamesIn: (valid: Valid) => readonly string[],
  compileParts: (valid: Valid, bindings: KindBindings, context: Context) => Parts,
  warningsAbout: (parts: Parts, bindings: KindBindings) => readonly Diagnostic[],
): Compiled<Parts & Measures> {
  const found: Diagnostic[] = [];
  const valid = validateShape(schema, document, found);
  if (!valid) return { diagnostics: worthReporting(found) };

  const bindings = new KindBindings(kindNamesIn(valid), served.assuming(recordedKinds(document)));
  const context = Context.start(objectAt(valid, 'spec', 'params'), found);
  let value: (Parts & Measures) | undefined;
  try {
    context.spend(BYTES_PER_CHARACTER * JSON.stringify(own(document, 'spec')).length);
    const parts = compileParts(valid, bindings, context.at('spec'));
    const generation = generationOf(document);
    value = { ...parts, generation, bareKinds: bindings.bareKinds, bytes: context.finish() };
  } catch (error) {
    if (!(error instanceof TooCostlyError)) throw error;
    const message =
      `would take more than ${MAX_POLICY_BYTES / 2 ** 20} MiB once compiled; split it, or make its patterns and ` +
      "lists shorter. A policy's match and variables count again for each rule";
    found.unshift({ severity: 'error', place: ['spec'], message });
  }
  const kept = found.some(({ severity }) => severity === 'error') ? undefined : value;
  const warnings = kept ? harmlessly(() => warningsAbout(kept, bindings)) : [];
  return { value: kept, diagnostics: worthReporting([...found, ...warnings]), kindNames: bindings.names };
}

/** Compiles a GatePolicy document. Its status, or else `served`, says what bare kind names mean. */
export const compilePolicy = (document: Value, served: KindCatalog): Compiled<Policy> =>
  compileDocument(
    policySchema,
    document,
    served,
    ({ spec }) => kindNamesOf(spec),
    ({ spec, metadata: { name } }, bindings, atSpec) => {
      const variables = compileVariables(spec.variables ?? [], bindings, atSpec);
      const names = new Set<string>();
      const rules = spec.rules.flatMap((rule, index) => {
        const context = variables.context.at('rules', index);
        if (names.has(rule.name)) {
          context.at('name').error(`there is a rule named "${rule.name}" already; rename one`);
        }
        names.add(rule.name);
        return compileRule(rule, { name, spec, bindings, variables }, context) ?? [];
      });
      return {
        name,
        hash: fingerprint(own(document, 'spec')),
        spec,
        rules,
        absentKinds: bindings.absentKinds,
      };
    },
    policyWarnings,
  );
