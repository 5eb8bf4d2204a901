// What Kyverno's CEL-based kinds of policy have in common.
import { z } from 'zod';
import type { Workload } from '../../../../k8s/workloads.js';
import type { MatchSpec, PolicySpec } from '../../../../policy/schema.js';
import type { JsonObject } from '../../../../util/json.js';
import { replaceRoot } from '../../admission-policy/cel-tokens.js';
import {
  convertResourceRules,
  convertSelectors,
  matchConstraintsSchema,
} from '../../admission-policy/match-resources.js';
import { laidOut } from '../../admission-policy/policy-layout.js';
import type { Dialect } from '../../admission-policy/translation.js';
import { namedExpressionsSchema } from '../../admission-policy/validations.js';
import { Unconvertible, type Conversion } from '../../conversion.js';
import { descriptionAndSeverity, keptAnnotations } from '../annotations.js';
import { controllerRules } from './autogen.js';
import { confinementOf, kyvernoDialect } from './dialect.js';
import { allowancesFor } from './exceptions.js';

const toggle = (enabled: boolean) => z.object({ enabled: z.boolean().default(enabled) }).prefault({});

export const celPolicySchema = z.object({
  matchConstraints: matchConstraintsSchema,
  matchConditions: namedExpressionsSchema,
  variables: namedExpressionsSchema,
  auditAnnotations: z.array(z.unknown()).default([]),
  failurePolicy: z.enum(['Fail', 'Ignore']).default('Fail'),
  autogen: z
    .object({ podControllers: z.object({ controllers: z.array(z.string()).optional() }).optional() })
    .optional(),
  evaluation: z
    .object({
      admission: toggle(true),
      background: toggle(true),
      mutateExisting: toggle(false),
      useServerSideApply: z.boolean().default(false),
      synchronize: toggle(false),
      generateExisting: toggle(false),
      orphanDownstreamOnPolicyDelete: toggle(false),
    })
    .prefault({}),
});

export class SourcePolicy {
  readonly notes: string[] = [];

  constructor(
    private readonly object: JsonObject,
    private readonly spec: z.infer<typeof celPolicySchema>,
    private readonly input: readonly JsonObject[],
  ) {}

  get dialect(): Dialect {
    const dialect = kyvernoDialect(confinementOf(this.object), this.input);
    return (expression, path, translation) =>
      replaceRoot(dialect(expression, path, translation), 'exceptions', () => {
        const cel = dialect(allowancesFor(this.object, this.input), path, translation);
        return translation.declare('exceptions', { cel: translation.redirected(cel) });
      });
  }

  /** The requests for what it names, and for these controllers; or for the controllers `alone`. */
  matches(controllers: readonly Workload[] = [], alone?: 'alone'): readonly MatchSpec[] {
    const { matchConstraints } = this.spec;
    const resourceRules = [
      ...(alone ? [] : matchConstraints.resourceRules),
      ...controllerRules(matchConstraints, controllers),
    ];
    const { matches, notes } = convertResourceRules(
      { ...matchConstraints, resourceRules },
      undefined,
      this.input,
    );
    if (matches.length === 0)
      throw new Unconvertible(['no request fits it', ...notes].join('; '), ['spec', 'matchConstraints']);
    this.notes.push(...notes);
    return matches;
  }

  conversion(fields: PolicySpec): Conversion {
    const { object, spec } = this;
    const namespace = confinementOf(object);
    if (spec.auditAnnotations.length > 0) this.notes.push('its auditAnnotations are left out');
    return {
      annotations: keptAnnotations(object),
      notes: this.notes,
      spec: laidOut({
        ...descriptionAndSeverity(object),
        failurePolicy: spec.failurePolicy === 'Ignore' ? 'Ignore' : undefined,
        ...fields,
        match: {
          ...(namespace && { namespaces: [namespace], scope: 'Namespaced' }),
          ...convertSelectors(spec.matchConstraints),
        },
      }),
    };
  }
}
