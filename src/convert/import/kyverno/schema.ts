// The fields of a ClusterPolicy or a Policy. A rule's are strict, so that one which isn't known can't be dropped in silence.
import { z } from 'zod';
import { anyObject, anyValue, selectorSchema } from '../../../expression/condition-schema.js';
import { OPERATIONS } from '../../../k8s/review.js';
import { paramKindSchema, paramRefSchema } from '../admission-policy/parameters.js';
import { namedExpressionsSchema, validationsSchema } from '../admission-policy/validations.js';
import { kyvernoConditionsSchema } from './conditions.js';

/** A null in these has a meaning. */
export const FREE_FORM = ['pattern', 'anyPattern', 'patchStrategicMerge', 'value', 'default'];

const texts = z.array(z.string());

const blockShape = {
  resources: z
    .strictObject({
      kinds: texts,
      operations: z.array(z.enum(OPERATIONS)),
      name: z.string(),
      names: texts,
      namespaces: texts,
      annotations: z.record(z.string(), z.coerce.string()),
      selector: selectorSchema,
      namespaceSelector: selectorSchema,
    })
    .partial()
    .optional(),
  subjects: z
    .array(z.object({ kind: z.string(), name: z.string(), namespace: z.string().optional() }))
    .optional(),
  roles: texts.optional(),
  clusterRoles: texts.optional(),
};
const blockSchema = z.strictObject(blockShape);
export type Block = z.infer<typeof blockSchema>;

export const blocksSchema = z.strictObject({
  ...blockShape,
  any: z.array(blockSchema).optional(),
  all: z.array(blockSchema).optional(),
});
export type Blocks = z.infer<typeof blocksSchema>;

const jmesPath = z.string().optional();
export const apiCallSchema = z.object({
  urlPath: z.string().optional(),
  method: z.string().optional(),
  service: anyValue.optional(),
  jmesPath,
  default: anyValue.optional(),
});
const contextSchema = z
  .array(
    z.strictObject({
      name: z.string(),
      configMap: z.object({ name: z.string(), namespace: z.string().optional() }).optional(),
      apiCall: apiCallSchema.optional(),
      variable: z.object({ value: anyValue.optional(), jmesPath, default: anyValue.optional() }).optional(),
      globalReference: z.object({ name: z.string(), jmesPath }).optional(),
      imageRegistry: anyValue.optional(),
    }),
  )
  .optional();
export type ContextEntry = NonNullable<z.infer<typeof contextSchema>>[number];

const loopShape = {
  list: z.string(),
  context: contextSchema,
  preconditions: kyvernoConditionsSchema.optional(),
};

const checkShape = {
  pattern: anyValue.optional(),
  anyPattern: z.array(anyValue).optional(),
  deny: z.strictObject({ conditions: kyvernoConditionsSchema.optional() }).optional(),
};
const validateLoopFields = z.strictObject({
  ...loopShape,
  ...checkShape,
  elementScope: z.boolean().optional(),
});
export type ValidateLoop = z.infer<typeof validateLoopFields> & { foreach?: ValidateLoop[] };
const validateLoopSchema: z.ZodType<ValidateLoop> = validateLoopFields.extend({
  foreach: z.lazy(() => z.array(validateLoopSchema)).optional(),
});

const action = z
  .string()
  .regex(/^(enforce|audit)$/i, 'must be Enforce or Audit')
  .transform((text) => text.toLowerCase() === 'enforce');
const overridesSchema = z
  .array(z.object({ action, namespaces: texts.optional(), namespaceSelector: selectorSchema.optional() }))
  .optional();

const podSecurityExclusionSchema = z.object({
  controlName: z.string(),
  images: texts.optional(),
  restrictedField: z.string().optional(),
  values: texts.optional(),
});

const validateSchema = z.strictObject({
  ...checkShape,
  message: z.string().optional(),
  failureAction: action.optional(),
  failureActionOverrides: overridesSchema,
  allowExistingViolations: z.boolean().optional(),
  foreach: z.array(validateLoopSchema).optional(),
  cel: z
    .object({
      expressions: validationsSchema,
      variables: namedExpressionsSchema,
      paramKind: paramKindSchema.optional(),
      paramRef: paramRefSchema.optional(),
    })
    .optional(),
  podSecurity: z
    .object({
      level: z.enum(['privileged', 'baseline', 'restricted']),
      version: z.string().optional(),
      exclude: z.array(podSecurityExclusionSchema).optional(),
    })
    .optional(),
  manifests: anyValue.optional(),
  assert: anyValue.optional(),
});
export type KyvernoValidation = z.infer<typeof validateSchema>;

const patchShape = { patchStrategicMerge: anyObject.optional(), patchesJson6902: z.string().optional() };
const mutateLoopFields = z.strictObject({
  ...loopShape,
  ...patchShape,
  order: z.enum(['Ascending', 'Descending']).optional(),
});
export type MutateLoop = z.infer<typeof mutateLoopFields> & { foreach?: MutateLoop[] };
const mutateLoopSchema: z.ZodType<MutateLoop> = mutateLoopFields.extend({
  foreach: z.lazy(() => z.array(mutateLoopSchema)).optional(),
});

const generateSchema = z.strictObject({
  apiVersion: z.string().optional(),
  kind: z.string().optional(),
  name: z.string().optional(),
  namespace: z.string().optional(),
  synchronize: z.boolean().optional(),
  generateExisting: z.boolean().optional(),
  orphanDownstreamOnPolicyDelete: z.boolean().optional(),
  data: anyObject.optional(),
  clone: z.object({ namespace: z.string().optional(), name: z.string().optional() }).optional(),
  cloneList: anyObject.optional(),
  foreach: z.array(anyValue).optional(),
});

const ruleFields = z.strictObject({
  name: z.string().min(1),
  match: blocksSchema,
  exclude: blocksSchema.optional(),
  context: contextSchema,
  preconditions: kyvernoConditionsSchema.optional(),
  celPreconditions: namedExpressionsSchema,
  skipBackgroundRequests: z.boolean().optional(),
  reportProperties: anyObject.optional(),
  imageExtractors: anyObject.optional(),
  verifyImages: z.array(anyValue).optional(),
  validate: validateSchema.optional(),
  mutate: z
    .strictObject({
      ...patchShape,
      foreach: z.array(mutateLoopSchema).optional(),
      targets: z.array(anyValue).optional(),
      mutateExistingOnPolicyUpdate: z.boolean().optional(),
    })
    .optional(),
  generate: generateSchema.optional(),
});
export type KyvernoRule = z.infer<typeof ruleFields>;

const isBlankBody = (body: object | undefined): boolean =>
  /^\{("(clone|cloneList)":\{\},?|"allowExistingViolations":true)*\}$/.test(JSON.stringify(body ?? {}));

/** A policy that has been through Kyverno's Go types has empty structs for the bodies that a rule lacks. */
export const kyvernoRuleSchema = ruleFields.transform(
  ({ validate, mutate, generate, ...rule }): KyvernoRule => ({
    ...rule,
    ...(!isBlankBody(validate) && { validate }),
    ...(!isBlankBody(mutate) && { mutate }),
    ...(!isBlankBody(generate) && { generate }),
  }),
);

const failurePolicy = z.enum(['Fail', 'Ignore']).optional();

export const kyvernoSpecSchema = z.object({
  rules: z.array(anyObject).min(1),
  validationFailureAction: action.optional(),
  validationFailureActionOverrides: overridesSchema,
  emitWarning: z.boolean().optional(),
  admission: z.boolean().optional(),
  background: z.boolean().optional(),
  applyRules: z.enum(['All', 'One']).optional(),
  generateExisting: z.boolean().optional(),
  failurePolicy,
  webhookConfiguration: z.object({ failurePolicy, matchConditions: namedExpressionsSchema }).optional(),
});
export type KyvernoSpec = z.infer<typeof kyvernoSpecSchema>;
