import type { z } from 'zod';
import type { Condition } from '../expression/condition.js';
import type { Context } from '../expression/context.js';
import type { Path } from '../expression/path.js';
import type { Scope } from '../expression/scope.js';
import type { ClusterView, WatchRequirement } from '../inventory/cluster-view.js';
import type { KindCatalog, KindRef } from '../k8s/kinds.js';
import type { KubeObject } from '../k8s/kube-object.js';
import type { Quantity } from '../k8s/quantity.js';
import type { Operation } from '../k8s/review.js';
import type { Claim } from '../ledger/hold.js';
import type { HeldOn } from '../ledger/reserve-request.js';
import type { FieldPath } from '../util/errors.js';
import type { PlacedFilter, RequiredLabel } from './filter.js';

/** What a rule has to say against an object. Whether that denies it is up to the rule's action. */
export interface Finding {
  readonly message: string;
  /** The field at fault. */
  readonly place?: FieldPath;
  /** Set when an audit finds the same thing from every object of a group, and should report it once. */
  readonly group?: string;
}

export interface RequestContext {
  /** An audit judges an object as it stands, without a request. */
  readonly operation: Operation | 'AUDIT';
  /** On UPDATE, the evaluation of the object that is replaced. */
  readonly before?: Scope;
  /** Whether the rule applied to that object too. */
  readonly appliedBefore: () => boolean;
}

/** A write's stake in what a rule counts. */
export interface ReservationCheck {
  /** What it adds. Held whether or not the write is judged. */
  readonly claims: readonly Claim[];
  /** Does what may need the API server, and returns the decision, which reads only indexes and holds. */
  prepare(): (held: HeldOn) => Finding[];
}

export interface GroupTotals {
  readonly group: string;
  readonly total: Quantity;
  /** Undefined if its template can't be evaluated. */
  max(): Quantity | undefined;
  format(amount: Quantity): string;
}

/** A rule that decides from an index of the objects that it counts, and so needs holds. */
export interface CountingRule {
  readonly kinds: readonly KindRef[];
  readonly readsNamespace: boolean;
  /** Whether an UPDATE can change what an object counts for. */
  readonly countsUpdates: boolean;
  countsIn(namespace: string): boolean;
  /** An object without one of these counts for nothing. */
  readonly requiredLabels: readonly RequiredLabel[];
  checkFor(scope: Scope, requestContext: RequestContext, kind: KindRef): ReservationCheck | undefined;
  audit(scope: Scope, kind: KindRef): Finding[];
  usage?(view: ClusterView): Iterable<GroupTotals>;
}

export interface Mutation {
  /** The object as it was given, if nothing changes. */
  apply(scope: Scope, kind: KindRef): KubeObject;
  /** What to report under Warn or Audit, and in an audit. Absent for a change that is only a hint. */
  describe?(scope: Scope, changed: KubeObject): Finding;
}

export interface Steering {
  /** Kept on the avoided nodes. */
  readonly label: string;
  readonly nodes: WatchRequirement;
  readonly avoids: (node: KubeObject) => boolean;
}

export interface GenerateAction {
  readonly kind: Required<KindRef>;
  render(scope: Scope): KubeObject;
}

/** What a compiled rule can do. The engine acts on whichever parts are there, and knows no rule type by name. */
export interface Behaviour {
  readonly judge?: (scope: Scope, requestContext: RequestContext) => Finding[];
  /** An UPDATE that changes nothing that the rule reads may keep an old violation. */
  readonly ratchets?: boolean;
  /** Also judges Bindings, as the pod on that node. False means that no pod is kept off it, so none is fetched. */
  readonly mayRefuseNode?: (view: ClusterView, name: string) => boolean;
  readonly tally?: CountingRule;
  readonly mutation?: Mutation;
  readonly steering?: Steering;
  readonly generation?: GenerateAction;
}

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
  readonly catalog: KindCatalog;
  /** Asks for a part of the cluster to be kept for this rule. */
  readonly requirement: (requirement: WatchRequirement) => void;
}

export interface RuleType<Spec> {
  readonly schema: z.ZodType<Spec>;
  readonly takesForEach?: boolean;
  readonly takesPodTemplates?: boolean;
  /** When `match` names none. */
  readonly defaultKinds?: readonly KindRef[];
  readonly defaultOperations?: readonly Operation[];
  compile(spec: Spec, setting: RuleSetting): Behaviour;
}

export const defineRuleType = <Spec>(type: RuleType<Spec>): RuleType<Spec> => type;
