// The policy and the rule that a result is about, and the rules that those have become.
import { kindOf } from '../../../../k8s/kinds.js';
import { nameOf, namespaceOf } from '../../../../k8s/kube-object.js';
import type { RuleSpec } from '../../../../policy/schema.js';
import type { FieldPath } from '../../../../util/errors.js';
import { listAt, objectAt, textAt, type JsonObject } from '../../../../util/json.js';
import { suggestion } from '../../../../util/suggest.js';
import { quote } from '../../../../util/text.js';
import { Unconvertible, type ConvertedPolicy } from '../../conversion.js';
import type { CliResult } from './schema.js';

export interface ResultSubject {
  readonly source: JsonObject;
  /** Empty for the kinds of policy that have none. */
  readonly sourceRules: readonly JsonObject[];
  readonly policy: ConvertedPolicy;
  /** As `policy/rule`. */
  readonly ruleIds: readonly string[];
  readonly type: 'validate' | 'mutate' | 'generate';
}

const MAX_DERIVED_NAME = 63;

const FLAGS = [
  'ValidatingAdmissionPolicy',
  'MutatingAdmissionPolicy',
  'ValidatingPolicy',
  'MutatingPolicy',
  'GeneratingPolicy',
  'DeletingPolicy',
  'ImageValidatingPolicy',
] as const;

export const sourceRulesOf = (policy: JsonObject): JsonObject[] =>
  listAt(policy, 'spec', 'rules').map((rule) => objectAt(rule));

/** A rule's own name, and those of the rules that Kyverno derives from it. */
export function namesOfRule(rule: JsonObject): string[] {
  const name = textAt(rule, 'name') ?? '';
  const derived = [`autogen-${name}`, `autogen-cronjob-${name}`];
  return [name, ...derived, ...derived.map((one) => one.slice(0, MAX_DERIVED_NAME))];
}

const typeOf = ({ mutate, generate }: RuleSpec): ResultSubject['type'] =>
  mutate ? 'mutate' : generate ? 'generate' : 'validate';

function policyOf(result: CliResult, sources: readonly JsonObject[], place: FieldPath): JsonObject {
  const [name = '', namespace = result.namespace] = result.policy.split('/').reverse();
  const policies = sources.filter((one) => kindOf(one).kind.endsWith('Policy'));
  const flagged = FLAGS.find((kind) => result[`is${kind}`]);
  const hints = [
    (one: JsonObject) =>
      flagged ? kindOf(one).kind.replace(/^Namespaced/, '') === flagged : kindOf(one).group === 'kyverno.io',
    (one: JsonObject) => namespaceOf(one) === (namespace ?? ''),
  ];
  // Kyverno goes by the name alone, so the rest only tells namesakes apart.
  const [policy, other] = hints.reduce(
    (left, fits) => (left.some(fits) ? left.filter(fits) : left),
    policies.filter((one) => nameOf(one) === name),
  );
  if (policy && !other) return policy;
  const why = policy
    ? `several policies are named ${quote(name)}; write namespace/name`
    : `the suite has no policy ${quote(name)}${suggestion(name, policies.map(nameOf))}`;
  throw new Unconvertible(why, [...place, 'policy']);
}

export function subjectOfResult(
  result: CliResult,
  sources: readonly JsonObject[],
  converted: readonly ConvertedPolicy[],
  place: FieldPath,
): ResultSubject {
  const source = policyOf(result, sources, place);
  const policy = converted.find((one) => one.source === source);
  if (!policy) throw new Unconvertible(`the policy ${nameOf(source)} is not converted`, [...place, 'policy']);

  const all = sourceRulesOf(source);
  const { rule: name } = result;
  const sourceRules = all.filter((rule) => !name || namesOfRule(rule).includes(name));
  if (name && all.length > 0 && sourceRules.length === 0) {
    const names = all.map((rule) => textAt(rule, 'name') ?? '');
    const why = `${nameOf(source)} has no rule ${quote(name)}${suggestion(name, names)}`;
    throw new Unconvertible(why, [...place, 'rule']);
  }
  const made = policy.spec.rules.map((rule) => ({
    id: `${policy.name}/${rule.name}`,
    type: typeOf(rule),
    origin: policy.origins?.get(rule.name),
  }));
  const madeOf = (rule: JsonObject): typeof made =>
    made.filter(({ origin = '' }) => namesOfRule(rule).includes(origin));
  const missing = sourceRules.find((rule) => madeOf(rule).length === 0);
  if (missing)
    throw new Unconvertible(`the rule ${textAt(missing, 'name') ?? ''} is not converted`, [...place, 'rule']);

  const rules = all.length > 0 ? sourceRules.flatMap(madeOf) : made;
  const [type, otherType] = new Set(rules.map((rule) => rule.type));
  if (!type || otherType)
    throw new Unconvertible("the policy's rules are of several types; name one as rule", place);
  return { source, sourceRules, policy, ruleIds: rules.map(({ id }) => id), type };
}

/**
 * The policies that would disturb a case. Kyverno shows an object as each policy leaves it, and generates for a
 * trigger that another policy refuses.
 */
export function policiesInTheWay(
  { policy, type }: ResultSubject,
  converted: readonly ConvertedPolicy[],
): ConvertedPolicy[] {
  const own = converted.indexOf(policy);
  return converted.filter((one, at) => {
    if (type === 'validate' || at === own) return false;
    const types = one.spec.rules.map(typeOf);
    return types.includes('mutate')
      ? type === 'mutate' && at > own
      : type === 'generate' && types.includes('validate');
  });
}
