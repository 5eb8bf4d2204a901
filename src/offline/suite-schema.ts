import { z } from 'zod';
import { anyObject } from '../expression/condition-schema.js';
import { API_VERSION } from '../k8s/api-group.js';
import { OPERATIONS } from '../k8s/review.js';

const given = z.union([z.string().min(1), anyObject], 'must be a path, or the object itself');
export type Given = z.infer<typeof given>;

const count = z.int('must be a whole number').min(0, 'must be 0 or more');
const text = z.string().min(1);

const expectationSchema = z
  .strictObject({
    of: z
      .array(text)
      .min(1)
      .describe('Only the violations, errors and generated objects of these rules count. Default: all.'),
    outcome: z
      .enum(['violated', 'error', 'changed', 'generated', 'none'])
      .describe('What the rules came to: the first of these that holds for any of them.'),
    allowed: z.boolean().describe('Whether the request is admitted.'),
    rules: z
      .array(text)
      .describe('Rules that fire, each as "rule" or "policy/rule". No other may be violated.'),
    message: z
      .union([text, z.array(text).min(1)], 'must be a string or a list of strings')
      .describe('Text that some message contains; for a list, each of them.'),
    violations: count.describe('How many violations there are, whatever their action.'),
    warnings: z
      .union([count, text, z.array(text)], 'must be a count, a string or a list of strings')
      .describe('How many warnings there are, or text that some warning contains. [] means none.'),
    errors: count.describe("How many rules can't be decided. Default: 0."),
    mutated: z
      .union([given, z.boolean()], 'must be a part of the object, a path, true or false')
      .describe('A subset of the object after mutation, or whether anything changes.'),
    idempotent: z
      .boolean()
      .describe('Whether a second round of mutation changes nothing. Default: true, or with "of" either.'),
    generated: z.array(given).describe('A subset of each object that is generated. [] means none.'),
    exact: z.boolean().describe('Whether "mutated" and "generated" are whole objects. Default: false.'),
  })
  .partial();
export type ExpectationSpec = z.infer<typeof expectationSchema>;

const settings = z
  .strictObject({
    inventory: z.array(given).describe("The objects that exist. A case's are added to the suite's."),
    params: anyObject.describe("Replaces the params of every policy. A case's replace the suite's."),
    now: z.iso
      .datetime({ offset: true, error: 'must be a time such as "2027-01-31T00:00:00Z"' })
      .describe('The time of the request, to rules and exceptions. Default: the present.'),
    serverDefaults: z
      .boolean()
      .describe(
        'Whether objects get what the API server would fill in before they are judged. Default: false.',
      ),
  })
  .partial().shape;

const caseSchema = z.strictObject({
  name: text.describe('What the case shows.'),
  description: z.string().optional().describe('For people.'),
  object: given.optional().describe('A resource or an AdmissionReview.'),
  oldObject: given.optional().describe('What an UPDATE replaces, or a DELETE removes.'),
  operation: z
    .enum(OPERATIONS)
    .optional()
    .describe('Default: CREATE; UPDATE if there is an oldObject; for a subresource, the one that it takes.'),
  subresource: z.string().optional().describe('scale, exec, binding, eviction, ephemeralcontainers, status.'),
  parent: text
    .optional()
    .describe('The kind that a Scale belongs to. Default: that of its namesake in the inventory.'),
  userInfo: z
    .strictObject({
      username: z.string().describe("The requester's name."),
      uid: z.string().describe("The requester's id."),
      groups: z.array(z.string()).describe("The requester's groups."),
      extra: z.record(z.string(), z.array(z.string())).describe('What else the authenticator says.'),
    })
    .partial()
    .optional()
    .describe('Who asks.'),
  repeat: z
    .int('must be a whole number')
    .min(1, 'must be 1 or more')
    .max(100_000, 'must be at most 100,000; set a lower maximum through params')
    .optional()
    .describe(
      'How often the request is made. What is admitted is stored, and the last is judged. Default: 1.',
    ),
  without: z.array(text).optional().describe("The names of the suite's policies that this case leaves out."),
  ...settings,
  expect: expectationSchema.optional().describe('What must happen. A case without it fails.'),
});
export type CaseSpec = z.infer<typeof caseSchema>;

export const suiteSchema = z.strictObject({
  apiVersion: z.literal(API_VERSION),
  kind: z.literal('GateTest'),
  metadata: z.looseObject({ name: text }),
  description: z.string().optional().describe('For people.'),
  policies: z
    .array(given)
    .min(1)
    .describe('GatePolicies and GateExceptions: paths relative to this file, or the objects themselves.'),
  ...settings,
  cases: z.array(caseSchema).describe('Each is judged by itself, against the inventory.'),
});
export type SuiteSpec = z.infer<typeof suiteSchema>;
