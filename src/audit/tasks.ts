import type { PolicySet } from '../engine/policy-set.js';
import { rulesAuditing, type AuditedRule } from '../engine/stored-objects.js';
import { fieldsOf } from '../expression/reads.js';
import type { WatchRequirement } from '../inventory/cluster-view.js';
import { IDENTITY_FIELDS } from '../inventory/store.js';
import { ALL_FIELDS, fieldsAt, unionOf, type FieldSet } from '../k8s/field-set.js';
import { NAMESPACE, POD, sameKind, type KindRef } from '../k8s/kinds.js';
import { isMadeByWorkloads } from '../k8s/owners.js';
import { requirementsWithoutRequests, type Route, type Rule } from '../policy/policy.js';
import { OWNER_LABEL } from './report-kinds.js';

/** One rule's work on one kind. */
export interface AuditTask extends AuditedRule {
  /** What must have been read, to the end, before the first object is judged. */
  readonly requirements: readonly WatchRequirement[];
  /** What it reads of a judged object. */
  readonly fields: FieldSet;
}

/** What results say of an object, and what tells Tallygate's own reports from others. */
const REPORTED_FIELDS = [['uid'], ['generateName'], ['labels', OWNER_LABEL]]
  .map((steps) => fieldsAt(['metadata', ...steps]))
  .reduce(unionOf, IDENTITY_FIELDS);

const mutates = ({ route }: AuditedRule): boolean => route.webhook === 'mutate';

/** A hint, such as a preference for nodes, is not worth a list of what it reads. */
const isReported = ({ capability }: Route): boolean =>
  capability.type === 'mutate' && capability.describe !== undefined;

/** The workloads whose exceptions may cover what a rule judges by this route. */
const ownersOf = (policies: PolicySet, { rule, route: { kind } }: AuditedRule): WatchRequirement[] =>
  kind === '*' || isMadeByWorkloads(kind)
    ? policies.exceptionsTo(rule).flatMap(({ auditedWorkloads }) => auditedWorkloads)
    : [];

/** What a rule and the exceptions to it need of the cluster, when it judges by one route. */
export function requirementsOfRule(
  policies: PolicySet,
  audited: AuditedRule,
  readsPlugins = false,
): WatchRequirement[] {
  const {
    rule,
    route: { viewKind },
  } = audited;
  // A template is judged as its pod would be after mutation.
  const podMutations = viewKind === 'template' ? policies.rulesFor('mutate', POD, '', 'CREATE', '') : [];
  return [rule, ...podMutations.filter(({ route }) => isReported(route)).map((reached) => reached.rule)]
    .flatMap((one) => [
      ...requirementsWithoutRequests(one),
      ...(readsPlugins && viewKind === 'template' ? one.pluginRequirements : []),
      ...policies.exceptionsTo(one).flatMap(({ requirements }) => requirements),
    ])
    .concat(ownersOf(policies, audited));
}

function fieldsOfRule(policies: PolicySet, { rule, route }: AuditedRule, kind: KindRef): FieldSet {
  // A rule may also read a Namespace as its own `namespaceObject`, and those reads are not among the `object` ones.
  if (route.viewKind !== 'object' || mutates({ rule, route }) || sameKind(kind, NAMESPACE)) return ALL_FIELDS;
  // What an owner made is told by comparing it with the owner's template.
  return ownersOf(policies, { rule, route }).length > 0
    ? ALL_FIELDS
    : fieldsOf(policies.readsOf(rule), 'object');
}

/** The tasks that `rules` have on one kind. With `readsPlugins`, they also wait for what completes a template's pod. */
export function tasksOn(
  kind: Required<KindRef>,
  policies: PolicySet,
  rules: ReadonlySet<Rule>,
  readsPlugins: boolean,
): AuditTask[] {
  const audited = rulesAuditing(policies, kind).filter(({ rule }) => rules.has(rule));
  // Each mutation sees the last one's result, so they wait for each other.
  const mutationRequirements = audited.filter(mutates).flatMap((one) => requirementsOfRule(policies, one));
  return audited.map((one) => ({
    ...one,
    requirements: mutates(one) ? mutationRequirements : requirementsOfRule(policies, one, readsPlugins),
    fields: fieldsOfRule(policies, one, kind),
  }));
}

export const fieldsRead = (readers: readonly { fields: FieldSet }[]): FieldSet =>
  readers.reduce((union, { fields }) => unionOf(union, fields), REPORTED_FIELDS);
