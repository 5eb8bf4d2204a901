import type { Scope } from '../expression/scope.js';
import type { ClusterView, WatchRequirement, WatchSource } from '../inventory/cluster-view.js';
import type { ReadStep } from '../k8s/field-set.js';
import type { KindRef } from '../k8s/kinds.js';
import type { KubeObject } from '../k8s/kube-object.js';
import type { Quantity } from '../k8s/quantity.js';
import type { ResourceVersion } from '../k8s/resource-version.js';
import type { Operation } from '../k8s/review.js';
import type { Check, CheckResult } from '../ledger/checks.js';
import type { RateResult, RateUse } from '../ledger/rates/rate-counts.js';
import type { Claim } from '../ledger/reserve-request.js';
import type { FieldPath } from '../util/errors.js';
import type { FilterSpec } from './match/filter-schema.js';
import type { RequiredLabel } from './match/filter.js';
import type { Requests, RouteTarget } from './requests/requests.js';

/** One thing that a compiled rule does. The engine and the controllers act on these, and know no rule type. */
export type Capability = AdmissionCapability | ControllerCapability;
export type AdmissionCapability = ValidateCapability | ReserveCapability | RateCapability | MutateCapability;
export type ControllerCapability = GenerateController | SteeringController;

/** How a finding is put where its `message` won't do. */
export interface Wording {
  /** In an admission response or an Event, which someone reads who is not to see other namespaces. */
  readonly forTenant?: string;
  /** The name of the container that the field at fault is in. */
  readonly container?: string;
  /** The message as it was released before it was reworded. A suite may match either. */
  readonly formerly?: string;
}

/** What a rule has to say against an object. Whether that denies it is up to the rule's action. */
export interface Finding extends Wording {
  readonly message: string;
  /** The field at fault. */
  readonly place?: FieldPath;
  /** Set when an audit finds the same thing from every object of a group, and should report it once. */
  readonly group?: string;
  readonly dueToDefault?: true;
  /** It denies nothing, whatever the rule's action. */
  readonly isWarning?: true;
  /** The same request will pass after this long. */
  readonly retryAfterSeconds?: number;
}

/** A request as one rule sees it: for a pod template, a Binding or a Scale, about the object that it stands for. */
export interface RequestAttributes {
  readonly kind: KindRef;
  readonly subresource: string;
  /** Milliseconds since 1970. */
  readonly now: number;
  /** An audit judges an object as it stands, without a request. */
  readonly operation: Operation | 'AUDIT';
  /** On UPDATE, the evaluation of the object that is replaced. */
  readonly before?: Scope;
  /** Whether the rule applied to that object too. */
  readonly appliedBefore: () => boolean;
}

interface AtAdmission {
  /** The requests that must reach it, given those that the rule's `match` names. */
  targets(requests: Requests): RouteTarget[];
}

/** Judges an object by itself and by what it looks up. */
export interface ValidateCapability extends AtAdmission {
  readonly type: 'validate';
  judge(scope: Scope, attributes: RequestAttributes): Finding[];
  /** An UPDATE that changes nothing that the rule reads may keep an old violation. */
  readonly ratchets?: boolean;
  /** Asked of a Binding. False means that no pod is kept off the node, so the pod need not be read. */
  readonly mayRefuseNode?: (scope: Scope, name: string) => boolean;
}

/** A check for the ledger to make, and the rule's words for what it finds. */
export interface RuleCheck {
  readonly check: Check;
  /** Held besides the write's own, since the check rests on them. */
  readonly claims?: readonly Claim[];
  /** Whether `describe` may have something to say of a check that is met. */
  readonly mayWarn?: boolean;
  /** Given the type of result that goes with `check`. */
  describe(result: CheckResult): Finding[];
}

/** What a write means for the things that a rule counts. */
export interface WriteEffect {
  /** Held whether or not the write is judged. */
  readonly claims: readonly Claim[];
  /** Of the Node that they were computed from, if any. */
  readonly nodeVersion?: ResourceVersion;
  /** Asked only if it is judged: a maximum is a template, which may fail or read from the API server. */
  readonly check: () => RuleCheck;
}

export interface GroupTotals {
  readonly group: string;
  readonly total: Quantity;
  /** Undefined if its template can't be evaluated. */
  max(): Quantity | undefined;
  format(amount: Quantity): string;
}

/** Why an audit finds nothing to hold against an index. If that goes for every object, the rule may have a wrong path. */
export type NothingToJudge = 'is in no group' | 'claims no key' | 'is in a group whose sum is 0';

/** Decides from an index of the objects that it counts. The index lags, so it needs holds in the ledger. */
export interface ReserveCapability extends AtAdmission {
  readonly type: 'reserve';
  readonly kinds: readonly KindRef[];
  readonly readsNamespace: boolean;
  /** An object counts if it passes all of these. */
  readonly countedBy: readonly FilterSpec[];
  countsIn(namespace: string): boolean;
  /** An object without one of these counts for nothing. */
  readonly requiredLabels: readonly RequiredLabel[];
  /** None for a write that neither adds anything nor needs a check. */
  effectsOf(scope: Scope, attributes: RequestAttributes): readonly WriteEffect[];
  audit(scope: Scope, kind: KindRef): Finding[] | NothingToJudge;
  usage?(view: ClusterView): Iterable<GroupTotals>;
  /** The groups that a Namespace's tenants may be shown. Absent if there are none anywhere. */
  usageIn?(view: ClusterView, namespace: KubeObject): Iterable<GroupTotals>;
}

/** What a request spends of a rate, and the rule's words for the outcome. */
export interface RateCharge extends Omit<RateUse, 'payer'> {
  readonly describe: (result: RateResult) => Finding[];
}

/** Counts requests, whatever becomes of their objects. */
export interface RateCapability extends AtAdmission {
  readonly type: 'rate';
  /** Undefined for a request that is in no group. */
  chargeOf(scope: Scope): RateCharge | undefined;
}

/** Changes the object of a request. */
export interface MutateCapability extends AtAdmission {
  readonly type: 'mutate';
  /** The object as it was given, if nothing changes. */
  apply(scope: Scope, kind: KindRef): KubeObject;
  /**
   * What to report under Warn or Audit, and in an audit. Without it the change is only a hint: it is never
   * reported, and a request goes on without it while the webhook is down.
   */
  describe?(scope: Scope, changed: KubeObject): Finding;
  /** The fields that it may change, each with everything below it. */
  fieldsWritten(): (readonly ReadStep[])[];
}

export interface RequiredPermission extends WatchSource {
  readonly verbs: readonly string[];
  /** In Tallygate's namespace, whatever `namespace` says. */
  readonly isInOwnNamespace?: boolean;
}

/** Work that the elected replica does for the rule, away from any request. */
interface InController {
  readonly type: 'controller';
  /** Completes "it …". */
  readonly summary: string;
  readonly permissions: readonly RequiredPermission[];
}

/** What becomes of a companion once it is made. */
export interface Lifecycle {
  readonly synchronize: boolean;
  readonly whenRuleRemoved: 'Delete' | 'Retain';
  readonly whenTriggerRemoved: 'Delete' | 'Retain';
}

export interface GenerateController extends InController {
  readonly controller: 'generate';
  readonly kind: Required<KindRef>;
  /** The kinds of its triggers. */
  readonly follows: readonly KindRef[];
  readonly lifecycle: Lifecycle;
  readonly keepsAddedFields: boolean;
  render(scope: Scope): KubeObject;
}

export interface SteeringController extends InController {
  readonly controller: 'steering';
  /** Each of its labels starts with this. */
  readonly label: string;
  readonly nodes: WatchRequirement;
  /** What `avoided` reads besides. */
  readonly counted: readonly WatchRequirement[];
  /** Nodes with the same key get the same labels, and one without a key gets none. */
  keyOf(node: KubeObject): string | undefined;
  /** The labels that are wanted now. It yields `undefined` for other work, so that its caller can pause. */
  avoided(view: ClusterView): Iterable<{ readonly key: string; readonly label: string } | undefined>;
}

type Tag = AdmissionCapability['type'] | ControllerCapability['controller'];
type Tagged<Wanted extends Tag> = Extract<Capability, { type: Wanted } | { controller: Wanted }>;

/** A rule's capability of one type, or its work for one controller. */
export const capabilityOf = <Wanted extends Tag>(
  { capabilities }: { readonly capabilities: readonly Capability[] },
  wanted: Wanted,
): Tagged<Wanted> | undefined =>
  capabilities.find(
    (one): one is Tagged<Wanted> => (one.type === 'controller' ? one.controller : one.type) === wanted,
  );
