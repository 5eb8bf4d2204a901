import type { Condition } from '../expression/condition.js';
import type { Diagnostic } from '../expression/context.js';
import type { RecordedRead } from '../expression/reads.js';
import type { WatchRequirement } from '../inventory/cluster-view.js';
import type { Projection } from '../k8s/field-set.js';
import type { KindGroups, KindRef } from '../k8s/kinds.js';
import type { Operation } from '../k8s/review.js';
import type { Consistency } from '../ledger/reserve-request.js';
import type { Match } from './match.js';
import type { Behaviour } from './rule-type.js';
import type { RuleTypeName } from './rules/index.js';
import type { Action, PolicySpec, RuleSpec, Severity } from './schema.js';

export type Webhook = 'validate' | 'mutate';

/** What a rule sees of a request: its object, or a pod or workload that is derived from it. */
export type ViewKind = 'object' | 'template' | 'scale' | 'binding';

/** One sort of request that reaches a rule. */
export interface Route {
  readonly webhook: Webhook;
  readonly kind: KindRef | '*';
  readonly subresource: string;
  readonly operation: Operation;
  readonly viewKind: ViewKind;
  /** False for a write that the rule only counts. */
  readonly isJudged: boolean;
  /** Whether the request is refused when the rule can't be decided, or the webhook can't be reached. */
  readonly failsClosed: boolean;
}

export interface Rule {
  readonly policy: string;
  readonly name: string;
  /** `policy/rule`. */
  readonly id: string;
  readonly type: RuleTypeName;
  readonly spec: RuleSpec;
  readonly action: Action;
  readonly severity?: Severity;
  readonly consistency: Consistency;
  readonly kinds: readonly KindRef[] | '*';
  readonly match: Match;
  /** Absent under `forEach`, where the rule asks it of each element. */
  readonly when?: Condition;
  readonly behaviour: Behaviour;
  /** Empty for a rule that doesn't run at admission. */
  readonly routes: readonly Route[];
  /** The kinds whose stored objects an audit judges, and through what. Empty for a rule that doesn't run there. */
  readonly audits: readonly Pick<Route, 'kind' | 'viewKind'>[];
  /** Why an audit can't judge by this rule, though it is meant to run there. */
  readonly auditSkipReason?: string;
  /** Everything that its match, conditions and messages read. */
  readonly reads: readonly RecordedRead[];
  readonly requirements: readonly WatchRequirement[];
  /** The part of an object that it reads, if an UPDATE that leaves that unchanged is let through. */
  readonly unchangedPart?: Projection;
}

export interface Policy {
  readonly name: string;
  /** 0 for a file. */
  readonly generation: number;
  /** Of the spec. */
  readonly hash: string;
  readonly spec: PolicySpec;
  /** The custom kinds that it names without their group. */
  readonly bareKinds: KindGroups;
  /** An estimate of the memory that it takes. */
  readonly bytes: number;
  readonly rules: readonly Rule[];
}

/** `value` is there unless a diagnostic is an error. */
export interface Compiled<Value> {
  readonly value?: Value;
  readonly diagnostics: readonly Diagnostic[];
  /** The kinds that it names, as they are written. No others in the catalog bear on the value. */
  readonly kindNames?: readonly string[];
}

/** Where rules run: in the webhook, in an audit, or in the controllers for steering and generation. */
export type Phase = 'admission' | 'audit' | 'control';

export function runsIn(rule: Rule, phase: Phase): boolean {
  switch (phase) {
    case 'admission':
      return rule.routes.length > 0;
    case 'audit':
      return rule.audits.length > 0;
    case 'control':
      return (
        rule.action === 'Deny' &&
        (rule.behaviour.generation !== undefined ||
          (rule.behaviour.steering !== undefined && rule.routes.length > 0))
      );
  }
}

/** What a rule needs kept of the cluster where it sees only stored objects. */
export const requirementsWithoutRequests = ({ requirements }: Rule): WatchRequirement[] =>
  requirements.filter(({ isForRequests }) => !isForRequests);

/** What must be kept of the cluster for these duties, `live` demands included. */
export const requirementsOf = (policy: Policy, ...phases: readonly Phase[]): WatchRequirement[] =>
  policy.rules.flatMap((rule) => {
    if (phases.includes('admission') && runsIn(rule, 'admission')) return rule.requirements;
    return phases.some((phase) => runsIn(rule, phase)) ? requirementsWithoutRequests(rule) : [];
  });
