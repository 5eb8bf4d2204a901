import { z } from 'zod';
import { anyObject, boundName, conditionsSchema, pathSchema } from '../expression/condition-schema.js';
import { API_VERSION } from '../k8s/api-group.js';
import { OPERATIONS } from '../k8s/review.js';
import { CONSISTENCIES } from '../ledger/reserve-request.js';
import { alternativesOf, globsSchema, objectFilterSchema } from './match/filter-schema.js';
import { RULE_TYPE_NAMES, RULE_TYPES, type RuleTypeName } from './rules/index.js';
import { variablesSchema } from './variables.js';

export const ACTIONS = ['Deny', 'Warn', 'Audit'] as const;
export type Action = (typeof ACTIONS)[number];
export const SEVERITIES = ['info', 'low', 'medium', 'high', 'critical'] as const;
export type Severity = (typeof SEVERITIES)[number];

const alternativeSchema = objectFilterSchema
  .extend({
    users: globsSchema.min(1).describe("Globs; the requester's name must fit one."),
    groups: globsSchema.min(1).describe("Globs; one of the requester's groups must fit one."),
    excludeUsers: globsSchema.describe("Globs; the requester's name must fit none."),
    excludeGroups: globsSchema.describe("Globs; none of the requester's groups may fit one."),
  })
  .partial();

const requestFilterSchema = alternativeSchema
  .extend({
    any: alternativesOf(alternativeSchema),
    subresources: z
      .array(z.string())
      .min(1)
      .describe('Judge these (scale, exec, eviction, status) instead; "" is the object itself.'),
    operations: z
      .array(z.enum(OPERATIONS))
      .min(1)
      .describe('Default: CREATE and UPDATE; CREATE for mutate; CONNECT for exec and the like.'),
  })
  .partial();

const matchSchema = requestFilterSchema.extend({
  podTemplates: z
    .union([z.boolean(), z.literal('AsWritten')], 'must be true, false or AsWritten')
    .optional()
    .describe(
      "Also judge the pods that the built-in workloads' templates would make; or AsWritten, the templates alone.",
    ),
  followScale: z
    .boolean()
    .optional()
    .describe(
      'Whether scale is judged as an UPDATE of its workload. Default: if the rule reads the number of replicas.',
    ),
  followStatus: z
    .boolean()
    .optional()
    .describe('Default true: metadata written through status, finalize or a Binding is judged as an UPDATE.'),
  followEviction: z
    .boolean()
    .optional()
    .describe('Whether an eviction is judged as a DELETE of its pod. Default false, with a warning.'),
  followPodEdits: z
    .boolean()
    .optional()
    .describe("Default true: a pod's ephemeralcontainers and resize are judged as an UPDATE of it."),
  withoutNamespace: z
    .enum(['AsDefault', 'AsClusterScoped', 'Skip'])
    .optional()
    .describe(
      'For check and test: how the filters take a manifest that omits its namespace. Default: AsDefault.',
    ),
});
export type MatchSpec = z.infer<typeof matchSchema>;

/** What a policy sets for all of its rules, and a rule can set for itself. */
const sharedFields = z
  .strictObject({
    action: z
      .enum([...ACTIONS, 'Enforce'])
      .describe(
        'Deny or Enforce, which are the same (the default), Warn (admit with a warning) or Audit (admit, and record).',
      ),
    severity: z.enum(SEVERITIES).describe('For reports.'),
    help: z
      .string()
      .max(256, 'must be at most 256 characters; link to the rest')
      .describe(
        "A link or a line of help, which a tenant is given with the rule's messages. It is not a template.",
      ),
    match: matchSchema.describe(
      "Who is judged. A rule's kinds, subresources and operations replace the policy's; the rest narrows it.",
    ),
    variables: variablesSchema,
    runAt: z
      .array(z.enum(['Admission', 'Background']))
      .min(1)
      .describe('Default: both. Background alone keeps a rule and its data out of the webhook.'),
    existingViolations: z
      .enum(['Allow', 'AllowChanges', 'Deny'])
      .describe(
        'Allow (the default, unless it reads now) lets an UPDATE through that changes nothing that a require rule reads; AllowChanges, any UPDATE of an object that violated it already; Deny, none.',
      ),
  })
  .partial().shape;

type RuleBodies = { [Name in RuleTypeName]: z.ZodOptional<(typeof RULE_TYPES)[Name]['schema']> };
const ruleBodies = Object.fromEntries(
  RULE_TYPE_NAMES.map((name) => [name, RULE_TYPES[name].schema.optional()]),
) as RuleBodies;

const ruleSchema = z.strictObject({
  name: z
    .string()
    .regex(/^[A-Za-z\d][\w.-]{0,62}$/, 'must be at most 63 letters, digits, dots, - and _')
    .describe('Unique within the policy.'),
  description: z.string().optional().describe('For people.'),
  message: z.string().optional().describe('A template. Without one, a message is generated.'),
  ...sharedFields,
  when: conditionsSchema.optional().describe('The rule is skipped unless all of these hold.'),
  forEach: z
    .strictObject({
      path: pathSchema.describe('Yields the elements.'),
      as: boundName.describe('Names the element.'),
    })
    .optional()
    .describe('Runs a require or mutate rule once for each element.'),
  ...ruleBodies,
});
export type RuleSpec = z.infer<typeof ruleSchema>;

export const policySpecSchema = z.strictObject({
  description: z.string().optional().describe('For people.'),
  ...sharedFields,
  failurePolicy: z
    .enum(['Fail', 'Ignore'])
    .optional()
    .describe("What happens when a Deny rule can't be decided. Default: Fail."),
  consistency: z
    .enum(CONSISTENCIES)
    .optional()
    .describe('For limit and unique: Exact (the default) holds across replicas; Local, on one.'),
  params: anyObject.optional().describe('Free-form values for the rules to read.'),
  rules: z
    .array(ruleSchema)
    .min(1)
    .describe('Each has exactly one of: ' + RULE_TYPE_NAMES.join(', ') + '.'),
});
export type PolicySpec = z.infer<typeof policySpecSchema>;

export const exceptionSpecSchema = z.strictObject({
  policies: z
    .array(
      z.strictObject({
        name: z.string().min(1).describe('A GatePolicy.'),
        rules: z.array(z.string().min(1)).min(1).optional().describe('Default: all of its rules.'),
      }),
    )
    .min(1)
    .describe('What the objects are excepted from.'),
  match: requestFilterSchema.describe(
    'The objects that are not judged. They still count, and still hold their keys.',
  ),
  reason: z.string().optional().describe('Why, for whoever finds it later.'),
  expires: z.iso
    .datetime({ offset: true, error: 'must be a time such as "2027-01-31T00:00:00Z"' })
    .optional()
    .describe('When it stops applying.'),
});
export type ExceptionSpec = z.infer<typeof exceptionSpecSchema>;

const documentSchema = <Kind extends string, Spec extends z.ZodType>(kind: Kind, spec: Spec) =>
  z.strictObject({
    apiVersion: z.literal(API_VERSION),
    kind: z.literal(kind),
    metadata: z.looseObject({
      name: z
        .string()
        .regex(/^[a-z\d]([a-z\d.-]{0,251}[a-z\d])?$/, 'must be lower-case letters, digits, - and dots'),
    }),
    spec,
    status: anyObject.optional(),
  });

export const policySchema = documentSchema('GatePolicy', policySpecSchema);
export const exceptionSchema = documentSchema('GateException', exceptionSpecSchema);
