import { z } from 'zod';
import { matchConstraintsSchema, matchResourcesSchema } from '../admission-policy/match-resources.js';
import { paramKindSchema, paramRefSchema } from '../admission-policy/parameters.js';
import { namedExpressionsSchema, validationsSchema } from '../admission-policy/validations.js';

export const vapSpecSchema = z.object({
  matchConstraints: matchConstraintsSchema,
  matchConditions: namedExpressionsSchema,
  variables: namedExpressionsSchema,
  validations: validationsSchema,
  auditAnnotations: z.array(z.unknown()).default([]),
  paramKind: paramKindSchema.optional(),
  failurePolicy: z.enum(['Fail', 'Ignore']).default('Fail'),
});

export const bindingSpecSchema = z.object({
  policyName: z.string().min(1),
  validationActions: z.array(z.enum(['Deny', 'Warn', 'Audit'])).min(1),
  matchResources: matchResourcesSchema.prefault({}),
  paramRef: paramRefSchema.optional(),
});

export type VapSpec = z.infer<typeof vapSpecSchema>;
export type VapBinding = z.infer<typeof bindingSpecSchema> & { readonly name: string };
