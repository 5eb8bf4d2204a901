import { addressedKind } from '../engine/engine.js';
import { isNamedKind } from '../engine/named-kinds.js';
import type { StaticEngine } from '../engine/static-engine.js';
import type { Explanation, RuleError, Violation } from '../engine/verdict.js';
import { groupKind, kindName, POD, sameKind, type KindRef } from '../k8s/kinds.js';
import type { AdmissionRequest } from '../k8s/review.js';
import { workloadOf } from '../k8s/workloads.js';
import { partName } from '../policy/match/mismatches.js';
import type { Rule } from '../policy/policy.js';
import { ruleId } from '../policy/rule-ref.js';
import { printable } from '../util/text.js';
import { indented } from './text-lines.js';

export const REFUSED_EARLIER = 'the request was refused while it was being mutated';

const listed = (names: readonly string[]): string => [...new Set(names)].join(', ');

function whyNotMatched(rule: Rule, kind: Required<KindRef>, request: AdmissionRequest): Explanation {
  const because = (outcome: Explanation['outcome'], note: string): Explanation => ({
    policy: rule.policy,
    rule: rule.name,
    outcome,
    notes: [note],
  });
  if (rule.capabilities.every(({ type }) => type === 'controller'))
    return because(
      'skipped',
      rule.controllers.length > 0
        ? `${rule.type} follows watches, not requests`
        : `under ${rule.action}, ${rule.type} does nothing`,
    );
  if (rule.routes.length === 0) return because('skipped', 'runAt leaves out Admission');

  const ofKind = rule.routes.filter((route) => isNamedKind(route.kind, kind));
  if (ofKind.length === 0) {
    const isPinned = rule.kinds !== '*' && rule.kinds.some((one) => sameKind(one, kind));
    const note =
      rule.kinds === '*'
        ? `"*" leaves out ${groupKind(kind)}`
        : `it is for ${listed(rule.kinds.map(kindName))}, not ${isPinned ? kindName(kind) : groupKind(kind)}`;
    const isOnPods =
      rule.type === 'require' && rule.kinds !== '*' && rule.kinds.some((one) => sameKind(one, POD));
    return because(
      'not matched',
      isOnPods && workloadOf(kind) ? `${note}; match.podTemplates would have it judge the template` : note,
    );
  }
  const ofPart = ofKind.filter(({ subresource }) => subresource === request.subresource);
  if (ofPart.length === 0) {
    const parts = listed(ofKind.map(({ subresource }) => partName(subresource)));
    return because('not matched', `it is for ${parts}, not ${partName(request.subresource)}`);
  }
  const operations = ofPart.map(({ operation }) => operation);
  return operations.includes(request.operation)
    ? because('skipped', REFUSED_EARLIER)
    : because('not matched', `it is for ${listed(operations)}, not ${request.operation}`);
}

/** The engine explains only the rules that a request reaches. This adds the rest, after them. */
export function explainAll(
  { policies, catalog }: StaticEngine,
  request: AdmissionRequest,
  reached: readonly Explanation[],
): Explanation[] {
  const explained = new Set(reached.map(ruleId));
  const kind = addressedKind(request, catalog);
  const others = policies.rules.filter(({ id }) => !explained.has(id));
  return [...reached, ...others.map((rule) => whyNotMatched(rule, kind, request))];
}

export const explanationLines = (explanations: readonly Explanation[]): string[] =>
  explanations
    .flatMap(({ policy, rule, outcome, notes }) =>
      notes.length > 1
        ? [`${ruleId({ policy, rule })}: ${outcome}`, ...notes.map((note) => `    ${note}`)]
        : [[ruleId({ policy, rule }), outcome, ...notes].join(': ')],
    )
    .map(printable);

/** For a case that failed. */
export function whatRulesDid({
  violations,
  errors,
  explanations = [],
}: {
  readonly violations: readonly Violation[];
  readonly errors: readonly RuleError[];
  readonly explanations?: readonly Explanation[];
}): string[] {
  const said = [
    ...violations.map(({ action, message, ...ref }) => `${action}: ${ruleId(ref)}: ${message}`),
    ...errors.map(({ message, ...ref }) => `Error: ${ruleId(ref)}: ${message}`),
  ];
  return ['what the rules did:', ...indented([...said.map(printable), ...explanationLines(explanations)])];
}
