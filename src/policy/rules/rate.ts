import { z } from 'zod';
import { amountSchema, pathSchema } from '../../expression/condition-schema.js';
import { checked } from '../../expression/operators.js';
import { compileMessage, compileValue } from '../../expression/template.js';
import { formatSeconds, formatTime, millisecondsOf } from '../../k8s/time.js';
import { digest } from '../../ledger/hold.js';
import { EvaluationError } from '../../util/errors.js';
import type { Json } from '../../util/json.js';
import { counted, quote, toText } from '../../util/text.js';
import type { RateCapability } from '../capabilities.js';
import { defineRuleType } from '../rule-type.js';
import { compileKey, describeGroup, formerGroup, groupBy, groupLabel, whyNoGroup } from './groups.js';

const schema = z
  .strictObject({
    per: z
      .array(pathSchema)
      .optional()
      .describe(
        "Paths that form a group's key; they may read request. A request with a missing part is in no group.",
      ),
    max: amountSchema.describe('The most requests of a group in any window: a whole number or a template.'),
    window: z
      .string('must be a duration with its unit, such as 30s or 1m')
      .describe('A duration such as 30s, 1m or 24h.'),
  })
  .describe('A maximum of requests in a time, whatever becomes of their objects.');

const WINDOW_MS = { least: 1000, most: 366 * 24 * 3_600_000 };

function toCount(max: Json): number {
  if (/^\d{1,15}$/.test(toText(max))) return Number(max);
  throw new EvaluationError(`max is ${quote(max)}; write a whole number of requests, 0 or more`);
}

export const rate = defineRuleType({
  schema,
  // With UPDATE, every controller's edit of a tenant's object would spend the tenant's rate.
  defaultOperations: ['CREATE'],
  compile(spec, { id, context, rule, message: written }) {
    const per = compileKey(spec.per, context);
    const maxOf = checked(compileValue(spec.max, context.at('max')), context.at('max'), toCount);
    const windowMs = Math.round(millisecondsOf(spec.window) ?? 0);
    if (windowMs < WINDOW_MS.least || windowMs > WINDOW_MS.most)
      context
        .at('window')
        .error(`${quote(spec.window)} is not a duration from 1s to a year; write it as in 30s, 1m or 24h`);
    const message = written && compileMessage(written, rule.at('message'), ['group', 'current', 'max']);

    const capability: RateCapability = {
      type: 'rate',
      targets: (requests) => requests.matched(),
      chargeOf(scope) {
        const group = groupBy(per, scope);
        if (group === undefined) {
          scope.notes?.push(...whyNoGroup(per, scope));
          return undefined;
        }
        const max = maxOf(scope);
        return {
          key: digest(`${id} ${windowMs} ${group}`),
          max,
          windowMs,
          describe(result) {
            const { current } = result;
            const facts = (describe = describeGroup): string =>
              `${describe(spec.per, group)} has made ${counted(current, 'such request')}, and the maximum is ${max} in ${spec.window}`;
            scope.notes?.push(facts());
            if (result.isMet) return [];
            const said = message ? message(scope, { group: groupLabel(group), current, max }) : facts();
            const former = message ? said : facts(formerGroup);
            if (max === 0) return [{ message: said, formerly: former }];
            const retryAfterSeconds = Math.ceil(result.waitMs / 1000);
            const retry = `; try again in ${formatSeconds(retryAfterSeconds)}`;
            // A controller copies the message into a condition or an Event, where it is read much later.
            const at = formatTime(Math.ceil((scope.view.now() + result.waitMs) / 1000) * 1000);
            return [
              {
                message: said + retry,
                forTenant: `${said}${retry}, at ${at}`,
                formerly: former + retry,
                retryAfterSeconds,
              },
            ];
          },
        };
      },
    };
    return [capability];
  },
});
