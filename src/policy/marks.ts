import type { KubeObject } from '../k8s/kube-object.js';
import { textAt } from '../util/json.js';
import { parseRuleId, type RuleRef } from './rule-ref.js';

// What rules put on users' objects. Tenants can write the same, so these inform people and prove nothing.

/** The annotation on a generated object that says which rule made it. */
export const GENERATED_BY = 'tallygate.dev/generated-by';

export const GENERATED_LABEL = 'tallygate.dev/generated';

export const STEERING_LABEL_PREFIX = 'avoid.tallygate.dev/';

export const generatedBy = (object: KubeObject): RuleRef | undefined =>
  parseRuleId(textAt(object, 'metadata', 'annotations', GENERATED_BY));

/** For each rule. Tenants choose a limit's groups, and every label goes to everything that watches Nodes. */
export const MAX_STEERING_LABELS = 64;
