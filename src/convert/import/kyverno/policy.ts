// A ClusterPolicy or a Policy.
import { kindOf } from '../../../k8s/kinds.js';
import { namespaceOf } from '../../../k8s/kube-object.js';
import { compilePolicy, describeDiagnostic } from '../../../policy/compile.js';
import type { Policy } from '../../../policy/policy.js';
import type { PolicySpec, RuleSpec } from '../../../policy/schema.js';
import { canonical, own, textAt, type JsonObject } from '../../../util/json.js';
import { CelTokens } from '../admission-policy/cel-tokens.js';
import { gatePolicy } from '../builders/policies.js';
import { parseField, Unconvertible, type Conversion } from '../conversion.js';
import { kindsInInput } from '../input-kinds.js';
import { descriptionAndSeverity, keptAnnotations } from './annotations.js';
import { AUTOGEN_ANNOTATION, derivedKinds, derivedRules, fitsTemplates, isDerivedFrom } from './autogen.js';
import { convertRule, type RulePart, type RuleSource } from './rule.js';
import { FREE_FORM, kyvernoRuleSchema, kyvernoSpecSchema, type KyvernoRule } from './schema.js';

const MAX_RULE_NAME = 63;
/** The steps of `spec.rules[0]`. */
const RULE_DEPTH = 3;
const SHARED_FIELDS = ['action', 'runAt', 'existingViolations', 'match'] as const;

function uniqueName(wanted: string, taken: ReadonlyMap<string, unknown>): string {
  const stem = wanted.replace(/[^\w.-]+/g, '-').replace(/^[^A-Za-z\d]+/, '') || 'rule';
  for (let serial = 1; ; serial++) {
    const suffix = serial === 1 ? '' : `-${serial}`;
    const name = stem.slice(0, MAX_RULE_NAME - suffix.length) + suffix;
    if (!taken.has(name)) return name;
  }
}

/** What all rules have alike is said once. */
function hoisted(rules: readonly RuleSpec[]): Pick<PolicySpec, (typeof SHARED_FIELDS)[number] | 'rules'> {
  const [first] = rules;
  const alike = SHARED_FIELDS.filter((field) =>
    rules.every((rule) => canonical(rule[field] ?? null) === canonical(first?.[field] ?? null)),
  );
  const cleared = Object.fromEntries(alike.map((field) => [field, undefined]));
  return {
    ...Object.fromEntries(alike.map((field) => [field, first?.[field]])),
    rules: rules.map((rule) => ({ ...rule, ...cleared })),
  };
}

function withDerived(
  rule: KyvernoRule,
  controllers: readonly string[],
  source: RuleSource,
): [string, RulePart[]][] {
  const isDerived = controllers.length > 0 && isDerivedFrom(rule);
  // The webhook's conditions read a controller itself, where `podTemplates` would show them its template.
  const readsController = source.spec.webhookConfiguration?.matchConditions.some(({ expression }) =>
    ['object', 'oldObject'].some((root) => new CelTokens(expression).reads(root)),
  );
  if (isDerived && !readsController && (fitsTemplates(rule, controllers) || rule.validate?.podSecurity)) {
    const parts = convertRule(rule, { ...source, podTemplates: 'AsWritten' });
    if (parts.every(({ require }) => require)) return [[rule.name, parts]];
  }
  return [rule, ...(isDerived ? derivedRules(rule, controllers) : [])].map((one) => [
    one.name,
    convertRule(one, source),
  ]);
}

/** Each rule is compiled alone first, so that one which Tallygate refuses doesn't cost the policy its others. */
function compiling(
  rule: KyvernoRule,
  controllers: readonly string[],
  source: RuleSource,
): [string, RulePart[]][] {
  const converted = withDerived(rule, controllers, source);
  const rules = converted
    .flatMap(([, parts]) => parts)
    .map((part, at) => ({ ...part, suffix: undefined, name: `rule-${at}` }));
  const { diagnostics } = compilePolicy(gatePolicy({ name: 'alone' }, { rules }), kindsInInput(source.input));
  const error = diagnostics.find(({ severity }) => severity === 'error');
  if (!error) return converted;
  const why = describeDiagnostic({ ...error, place: error.place.slice(RULE_DEPTH) });
  throw new Unconvertible(`Tallygate's rule would not compile: ${why}`, source.place);
}

export function convertPolicy(object: JsonObject, input: readonly JsonObject[]): Conversion {
  const spec = parseField(kyvernoSpecSchema, own(object, 'spec'), ['spec'], FREE_FORM);
  if (spec.applyRules === 'One' && spec.rules.length > 1)
    throw new Unconvertible('every rule that matches applies; make their preconditions exclude each other', [
      'spec',
      'applyRules',
    ]);
  const notes: string[] = [];
  const refused: Unconvertible[] = [];
  const attempt = <Result>(work: () => Result): Result[] => {
    try {
      return [work()];
    } catch (error) {
      if (!(error instanceof Unconvertible)) throw error;
      refused.push(error);
      return [];
    }
  };
  const parsed = spec.rules.flatMap((rule, at) =>
    attempt(() => ({ at, rule: parseField(kyvernoRuleSchema, rule, ['spec', 'rules', at], FREE_FORM) })),
  );
  const controllers = derivedKinds(
    parsed.map(({ rule }) => rule),
    textAt(object, 'metadata', 'annotations', AUTOGEN_ANNOTATION),
  );
  const namespace = kindOf(object).kind === 'Policy' ? namespaceOf(object) || 'default' : undefined;
  if (namespace && !namespaceOf(object)) notes.push('it names no namespace, so it is confined to default');
  const created = textAt(object, 'metadata', 'creationTimestamp');

  const origins = new Map<string, string>();
  const rules = parsed
    .flatMap(({ rule, at }) =>
      attempt(() =>
        compiling(rule, controllers, { spec, input, notes, created, place: ['spec', 'rules', at] }),
      ).flat(),
    )
    .flatMap(([origin, parts]) =>
      parts.map(({ suffix, ...part }): RuleSpec => {
        const name = uniqueName(suffix ? `${origin}-${suffix}` : origin, origins);
        origins.set(name, origin);
        return { name, ...part };
      }),
    );
  // A rule's filters narrow the policy's, so a namespaced Policy's own go there.
  const body = namespace
    ? {
        ...hoisted(rules.map((rule) => ({ ...rule, match: undefined }))),
        match: { namespaces: [namespace], scope: 'Namespaced' as const },
      }
    : hoisted(rules);
  if (namespace) body.rules = body.rules.map((rule, at) => ({ ...rule, match: rules[at]?.match }));
  const failurePolicy = spec.webhookConfiguration?.failurePolicy ?? spec.failurePolicy;
  return {
    annotations: keptAnnotations(object),
    spec: {
      ...descriptionAndSeverity(object),
      failurePolicy: failurePolicy === 'Ignore' ? failurePolicy : undefined,
      ...body,
    },
    notes,
    refused,
    origins,
  };
}

/** Kyverno judges a scale or an eviction only if a rule names that subresource. */
export function withoutFollowing(
  spec: PolicySpec,
  { rules }: Policy,
  warnings: readonly string[],
): PolicySpec | undefined {
  const followsScale = rules.some(({ routes }) => routes.some(({ viewKind }) => viewKind === 'scale'));
  const isWarnedOf = (field: string): boolean => warnings.some((warning) => warning.includes(field));
  const unfollowed = {
    ...((followsScale || isWarnedOf('followScale')) &&
      spec.match?.followScale === undefined && { followScale: false }),
    ...(isWarnedOf('followEviction') &&
      spec.match?.followEviction === undefined && { followEviction: false }),
  };
  if (Object.keys(unfollowed).length === 0) return undefined;
  const { rules: written, ...rest } = spec;
  return { ...rest, match: { ...spec.match, ...unfollowed }, rules: written };
}
