import { groupKind, kindOf } from '../../k8s/kinds.js';
import type { ResourceRef } from '../../k8s/kube-object.js';
import { WORKLOADS } from '../../k8s/workloads.js';
import type { RuleRef } from '../../policy/rule-ref.js';
import { withItems } from './field-names.js';

/** What tells one violation, or one rule's error, from another. Its line, message, action and API version don't. */
export interface Identified extends RuleRef {
  readonly isError?: boolean;
  /** Absent for a problem in a policy, and for a limit's usage. */
  readonly resource?: ResourceRef;
  readonly field?: string;
  readonly fieldByName?: string;
  /** The group that is over a `limit`. Which of its objects is named is chance. */
  readonly group?: string;
  /** A warning that a limit is nearly full, which is not the violation of going over it. */
  readonly nearMaximum?: boolean;
}

const TEMPLATES = [...new Set(WORKLOADS.map(({ templateAt }) => templateAt.join('\\.')))];
/** A CronJob's Job has its template one level higher, and the pods of both have it at the top. */
const IN_TEMPLATE = new RegExp(`^(?:${TEMPLATES.join('|')})(?:\\.|$)`);

export const resourceKey = (resource: ResourceRef): string =>
  JSON.stringify([groupKind(kindOf({ ...resource })), resource.namespace ?? '', resource.name]);

/** The same for a field of a workload's template and for that field of its pods. */
export function faultOf(found: Identified): string {
  const { policy, rule, isError = false, field = '', fieldByName, group, nearMaximum } = found;
  const where = group ?? (fieldByName ?? withItems(field, () => '*')).replace(IN_TEMPLATE, '');
  return JSON.stringify([policy, rule, isError, where, ...(nearMaximum ? ['near'] : [])]);
}

export const identityOf = (found: Identified): string =>
  faultOf(found) + (found.resource && found.group === undefined ? resourceKey(found.resource) : '');
