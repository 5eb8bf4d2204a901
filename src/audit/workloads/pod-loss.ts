import type { ResourceRef } from '../../k8s/kube-object.js';
import type { Exception } from '../../policy/exception.js';
import type { Rule } from '../../policy/policy.js';
import { isOnTemplates } from '../../policy/requests/requests.js';
import type { RuleRef } from '../../policy/rule-ref.js';
import type { Action } from '../../policy/schema.js';

/** A sign that a rule, under Deny, would refuse what a workload makes. */
export interface Objection {
  readonly rule: Rule;
  /** It is to the pod that a template describes, and not to one that exists. */
  readonly isToTemplate: boolean;
  /** It holds only once this has expired. */
  readonly exception?: Exception;
}

export interface PodLoss extends RuleRef {
  readonly action: Action;
  /** The rule is installed, and its action is Deny: but for an `exception`, new pods are being refused already. */
  readonly enforced: boolean;
  /** `maybe`: its pods violate the rule and its template doesn't, so they are older, or another webhook changes them. */
  readonly losesPods: 'yes' | 'maybe';
  readonly exception?: { readonly name: string; readonly expires: string };
}

export interface WorkloadAtRisk {
  readonly resource: ResourceRef;
  readonly rules: readonly PodLoss[];
}

const startOf = ({ exception }: Objection): number => exception?.expiresAt ?? 0;

/** A template says more of the next pod than an old pod does. Of equals, the one that comes true first counts. */
export const weightierOf = (left: Objection, right: Objection = left): Objection =>
  (Number(right.isToTemplate) - Number(left.isToTemplate) || startOf(left) - startOf(right)) > 0
    ? right
    : left;

/** `hasTemplate`: whether the audit saw a template of the workload. */
export function podLossOf(
  { rule, isToTemplate, exception }: Objection,
  hasTemplate: boolean,
  isInstalled: boolean,
): PodLoss {
  const hasTemplatePassed = !isToTemplate && hasTemplate && rule.audits.some(isOnTemplates);
  return {
    policy: rule.policy,
    rule: rule.name,
    action: rule.action,
    enforced: isInstalled && rule.action === 'Deny',
    losesPods: hasTemplatePassed ? 'maybe' : 'yes',
    exception: exception && {
      name: exception.name,
      expires: new Date(exception.expiresAt).toISOString().replace('.000Z', 'Z'),
    },
  };
}
