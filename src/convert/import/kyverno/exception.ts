// A PolicyException for ClusterPolicies and Policies.
import { z } from 'zod';
import { anyValue } from '../../../expression/condition-schema.js';
import { kindOf } from '../../../k8s/kinds.js';
import { keyOf, nameOf } from '../../../k8s/kube-object.js';
import { OPERATIONS } from '../../../k8s/review.js';
import { WORKLOADS } from '../../../k8s/workloads.js';
import type { ExceptionSpec } from '../../../policy/schema.js';
import { anyGlob } from '../../../util/glob.js';
import { deepEqual, own, type JsonObject } from '../../../util/json.js';
import { unlessEmpty } from '../builders/policies.js';
import { allHold, conditionsOf } from '../builders/tests.js';
import { parseField, Unconvertible, type ConvertedPolicy, type ExceptionConversion } from '../conversion.js';
import { conditionsTest, kyvernoConditionsSchema } from './conditions.js';
import { withBuiltIns } from './context/built-ins.js';
import { Names } from './expressions/names.js';
import { selectionsOf } from './match/match.js';
import { blocksSchema } from './schema.js';

const schema = z.object({
  exceptions: z.array(z.object({ policyName: z.string(), ruleNames: z.array(z.string()).min(1) })).min(1),
  match: blocksSchema,
  conditions: kyvernoConditionsSchema.optional(),
  podSecurity: z.array(anyValue).optional(),
});

const PREFIXES = ['', 'autogen-', 'autogen-cronjob-'];

/** How the name of the rule that Kyverno has for a kind starts. */
const prefixFor = (kind: string): string =>
  kind === 'CronJob'
    ? 'autogen-cronjob-'
    : WORKLOADS.some((workload) => workload.kind === kind)
      ? 'autogen-'
      : '';

/** A rule with `podTemplates` stands for those that Kyverno derives too, so which are lifted depends on `prefix`. */
function exceptedRules(
  exceptions: z.infer<typeof schema>['exceptions'],
  policies: readonly ConvertedPolicy[],
  prefix: string,
): ExceptionSpec['policies'] {
  return exceptions.flatMap(({ policyName, ruleNames }, at) => {
    const place = ['spec', 'exceptions', at];
    const policy = policies.find(
      ({ source, origins }) =>
        origins && (kindOf(source).kind === 'Policy' ? keyOf(source) : nameOf(source)) === policyName,
    );
    if (!policy)
      throw new Unconvertible(`the policy ${policyName} is not among those converted; give it as input too`, [
        ...place,
        'policyName',
      ]);
    const isNamed = anyGlob(ruleNames);
    const rulesNamed = (start: string): string[] =>
      policy.spec.rules.flatMap(({ name, match }) => {
        const written =
          ((match ?? policy.spec.match)?.podTemplates ? start : '') + (policy.origins?.get(name) ?? name);
        return isNamed(written) || isNamed(written.slice(0, 63)) ? [name] : [];
      });
    if (PREFIXES.flatMap(rulesNamed).length === 0)
      throw new Unconvertible(`${policyName} has no converted rule of these names`, [...place, 'ruleNames']);
    const rules = rulesNamed(prefix);
    return rules.length === 0
      ? []
      : { name: policy.name, rules: rules.length < policy.spec.rules.length ? rules : undefined };
  });
}

export function convertException(object: JsonObject, input: readonly JsonObject[]): ExceptionConversion {
  const { exceptions, match, conditions, podSecurity } = parseField(schema, own(object, 'spec'), ['spec']);
  const notes: string[] = [];
  const start = Names.start(input, notes, ['spec']);
  if (podSecurity?.length)
    throw start
      .at('podSecurity')
      .refusal('each control is a rule of its own now; write a GateException that names those rules');
  const [selection, another] = selectionsOf(match, undefined, OPERATIONS, start);
  if (!selection || another)
    throw start.at('match').refusal('make an exception for the objects, and one for each subresource');
  const names = withBuiltIns(start, { ...selection, text: JSON.stringify(conditions ?? {}) }).inline();
  const where = conditionsOf(
    allHold(selection.test(names, 'exception'), conditionsTest(conditions, names.at('conditions'), true)),
  );
  if (names.parts.variables.length > 0)
    throw start.refusal(
      'an exception has no variables, which roles, images and ServiceAccounts need; match users or groups instead',
    );
  const { kinds = [], operations, ...filters } = selection.match;
  return {
    notes,
    exception(converted) {
      const lifted = kinds.flatMap((kind) => {
        const policies = exceptedRules(exceptions, converted, prefixFor(kind));
        return policies.length > 0 ? { kind, policies } : [];
      });
      const [first] = lifted;
      if (!first || lifted.some(({ policies }) => !deepEqual(policies, first.policies)))
        throw start
          .at('exceptions')
          .refusal(
            'its rules are not named for all its kinds alike; name their autogen- rules too, or make an exception for each kind',
          );
      if (
        kinds.includes('*') &&
        PREFIXES.some((prefix) => !deepEqual(exceptedRules(exceptions, converted, prefix), first.policies))
      )
        notes.push('it also lifts its rules for pod controllers, though it does not name the autogen- rules');
      const narrowed = operations.length < 3 && !selection.subresource ? operations : undefined;
      return {
        policies: first.policies,
        match: {
          kinds: lifted.map(({ kind }) => kind),
          operations: narrowed,
          ...filters,
          where: unlessEmpty(where),
        },
      };
    },
  };
}
