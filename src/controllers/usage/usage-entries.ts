import type { PolicySet } from '../../engine/policy-set.js';
import type { ClusterView } from '../../inventory/cluster-view.js';
import { sameKind, SECRET } from '../../k8s/kinds.js';
import { labelsOf, nameOf, type KubeObject } from '../../k8s/kube-object.js';
import { parseQuantity, quantityToNumber } from '../../k8s/quantity.js';
import { parseSelector, selects } from '../../k8s/selector.js';
import { capabilityOf } from '../../policy/capabilities.js';
import { runsIn, type Rule } from '../../policy/policy.js';
import type { MatchSpec } from '../../policy/schema.js';
import { EvaluationError, UnavailableError } from '../../util/errors.js';
import { listAt, textAt, type Json, type JsonObject } from '../../util/json.js';

/** With an opt-in group a tenant chooses how many there are. */
const MOST = { measuredForRule: 1000, shown: 100 };

/** Tenants are told nothing under Audit, and a maximum that is looked up in a Secret would give that away. */
export const shownRules = ({ rules }: PolicySet): Rule[] =>
  rules.filter(
    (rule) =>
      rule.action !== 'Audit' &&
      runsIn(rule, 'admission') &&
      capabilityOf(rule, 'reserve')?.usageIn !== undefined &&
      !rule.requirements.some(({ source }) => sameKind(source.kind, SECRET)),
  );

const isSelectedBy = ({ namespaceSelector, any }: MatchSpec, namespace: KubeObject): boolean =>
  selects(parseSelector(namespaceSelector ?? {}), labelsOf(namespace)) &&
  (any?.some((alternative) => isSelectedBy(alternative, namespace)) ?? true);

const appliesIn = ({ match }: Rule, namespace: KubeObject): boolean =>
  match.allowsNamespace(nameOf(namespace)) && match.specs.every((spec) => isSelectedBy(spec, namespace));

function entriesOf(rule: Rule, namespace: KubeObject, view: ClusterView): JsonObject[] {
  const entries: JsonObject[] = [];
  for (const usage of capabilityOf(rule, 'reserve')?.usageIn?.(view, namespace) ?? []) {
    const max = usage.max();
    const entry = {
      policy: rule.policy,
      rule: rule.name,
      group: usage.group,
      used: usage.format(usage.total),
    };
    if (
      entries.push(max === undefined ? entry : { ...entry, max: usage.format(max) }) === MOST.measuredForRule
    )
      break;
  }
  return entries;
}

function fullnessOf(entry: Json): number {
  const [used = 0, max = Infinity] = ['used', 'max'].map((field) => {
    const amount = parseQuantity(textAt(entry, field));
    return amount === undefined ? undefined : quantityToNumber(amount);
  });
  return used === 0 ? 0 : Math.min(used / max, Number.MAX_VALUE);
}

/** A namespace's `status.limits`, the fullest first. A rule that can't be measured now keeps what was `shown`. */
export function limitsIn(
  namespace: KubeObject,
  rules: readonly Rule[],
  view: ClusterView,
  shown: readonly Json[],
): Json[] {
  const entries = rules.flatMap((rule): readonly Json[] => {
    try {
      return appliesIn(rule, namespace) ? entriesOf(rule, namespace, view) : [];
    } catch (error) {
      if (error instanceof EvaluationError) return [];
      if (!(error instanceof UnavailableError)) throw error;
      return shown.filter(
        (one) => textAt(one, 'policy') === rule.policy && textAt(one, 'rule') === rule.name,
      );
    }
  });
  return entries
    .map((entry) => ({
      entry,
      fullness: fullnessOf(entry),
      name: ['policy', 'rule', 'group'].map((field) => textAt(entry, field)).join(' '),
    }))
    .sort((left, right) => right.fullness - left.fullness || (left.name < right.name ? -1 : 1))
    .slice(0, MOST.shown)
    .map(({ entry }) => entry);
}

/** The same bound, for whatever someone else has written there. */
export const boundedLimits = (usage: KubeObject): Json[] =>
  listAt(usage, 'status', 'limits')
    .slice(0, MOST.shown + 1)
    .map((entry) => (JSON.stringify(entry).length > 1024 ? {} : entry));
