import { PolicySet } from '../../engine/policy-set.js';
import { fieldsOf } from '../../expression/reads.js';
import { reaches } from '../../k8s/field-set.js';
import { POD, sameKind, type KindRef } from '../../k8s/kinds.js';
import { isMadeByWorkloads } from '../../k8s/owners.js';
import { WORKLOADS } from '../../k8s/workloads.js';
import type { Route, Rule } from '../../policy/policy.js';
import { isOnTemplates } from '../../policy/requests/requests.js';
import { templateRequirements } from '../../policy/rule-requirements.js';

const isFor = ({ kind }: Route, wanted: KindRef): boolean => kind === '*' || sameKind(kind, wanted);

export const judgesWhatIsMade = ({ audits }: Rule): boolean =>
  audits.some(({ kind }) => kind === '*' || isMadeByWorkloads(kind));

/** Whether, under Deny, a rule refuses an object like one that it reports. What `placement` reports goes to another node. */
export const deniesCreating = ({ type, routes }: Rule, kind: KindRef): boolean =>
  type !== 'placement' &&
  routes.some(
    (route) =>
      isFor(route, kind) &&
      route.webhook === 'validate' &&
      route.isJudged &&
      route.operation === 'CREATE' &&
      route.subresource === '',
  );

function withTemplates(rule: Rule): Rule {
  const onPods = rule.audits.find((route) => isFor(route, POD));
  if (!onPods || rule.type !== 'require' || !deniesCreating(rule, POD) || rule.audits.some(isOnTemplates))
    return rule;
  // A template's pod has no name yet, so a rule about that would object to every one.
  if (reaches(fieldsOf(rule.reads, 'object'), ['metadata', 'name'])) return rule;
  const added = WORKLOADS.map(({ group, kind }): Route => ({
    ...onPods,
    kind: { group, kind },
    viewKind: 'template',
  }));
  return {
    ...rule,
    audits: [...rule.audits, ...added],
    pluginRequirements: templateRequirements(added, rule.reads),
  };
}

/**
 * The same policies, audited as if each `require` on pods had `podTemplates`. It is a workload's next pod that would be
 * denied, and a CronJob between its runs has no other.
 */
export const auditingTemplates = ({ policies, exceptions }: PolicySet): PolicySet =>
  new PolicySet(
    policies.map((policy) => ({ ...policy, rules: policy.rules.map(withTemplates) })),
    exceptions,
  );
