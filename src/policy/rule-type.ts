import type { z } from 'zod';
import type { Condition } from '../expression/condition.js';
import type { Context } from '../expression/context.js';
import type { Path } from '../expression/path.js';
import type { WatchRequirement } from '../inventory/cluster-view.js';
import type { KindRef } from '../k8s/kinds.js';
import type { Operation } from '../k8s/review.js';
import type { Capability } from './capabilities.js';
import type { PlacedFilter } from './match/filter.js';
import type { KindBindings } from './kind-bindings.js';

export interface ForEach {
  readonly path: Path;
  /** Asked for each element. */
  readonly when: Condition;
}

/** What a rule type is given to compile with. */
export interface RuleSetting {
  /** `policy/rule`. */
  readonly id: string;
  /** At the rule itself. */
  readonly rule: Context;
  /** At the rule type's own field. */
  readonly context: Context;
  readonly message?: string;
  readonly forEach?: ForEach;
  readonly kinds: readonly KindRef[] | '*';
  /** The policy's `match` and the rule's. */
  readonly filters: readonly PlacedFilter[];
  readonly bindings: KindBindings;
  /** Asks for a part of the cluster to be kept for this rule. */
  readonly requirement: (requirement: WatchRequirement) => void;
}

/** All that there is to a type of rule. `rules/index.ts` gives it its field in the schema. */
export interface RuleType<Spec> {
  readonly schema: z.ZodType<Spec>;
  readonly takesForEach?: boolean;
  readonly takesPodTemplates?: boolean;
  /** When `match` names none. */
  readonly defaultKinds?: readonly KindRef[];
  readonly defaultOperations?: readonly Operation[];
  /** The kinds that its own field names, which are bound to the cluster's before `compile` is called. */
  kindNames?(spec: NoInfer<Spec>): readonly string[];
  compile(spec: Spec, setting: RuleSetting): Capability[];
}

export const defineRuleType = <Spec>(type: RuleType<Spec>): RuleType<Spec> => type;
