import { z } from 'zod';
import { amountSchema, pathSchema } from '../../../expression/condition-schema.js';
import { countingFields } from '../counting.js';

export const limitSchema = z
  .strictObject({
    ...countingFields,
    podStates: z
      .array(z.string())
      .min(1)
      .optional()
      .describe("Count only pods in one of these phases or containers' waiting reasons, or CrashLooping."),
    terminating: z
      .enum(['Count', 'UntilGracePeriodEnds', 'Ignore'])
      .optional()
      .describe('Whether an object that is being deleted counts. Default: Count.'),
    sum: pathSchema.optional().describe('Add up the quantities at this path instead of counting.'),
    max: amountSchema.describe('The most that a group may have: a number, a quantity or a template.'),
    adds: amountSchema
      .optional()
      .describe(
        'Judge every matching request, as adding this much to the total as it stands, whatever its object counts for.',
      ),
    excludeSelf: z
      .boolean()
      .optional()
      .describe("With adds: leave the request's own object, as it is stored, out of the total."),
    warnAt: amountSchema
      .optional()
      .describe(
        'From this percentage of max, such as 80%, or this amount on, a request is admitted with a warning.',
      ),
    allowRollouts: z
      .boolean()
      .optional()
      .describe('An open breaker still admits the pods of a newer revision of a workload that it counts.'),
    steer: z
      .boolean()
      .optional()
      .describe(
        'For a limit that reads node: also steer pods away from the nodes where their group is full.',
      ),
    showUsage: z
      .boolean()
      .optional()
      .describe(
        'Whether GateUsage shows its groups. Default: only if the namespace alone decides the group.',
      ),
  })
  .describe('A maximum for each group of objects.');

export type LimitSpec = z.infer<typeof limitSchema>;
