import type { Condition } from '../expression/condition.js';
import type { Diagnostic } from '../expression/context.js';
import type { RecordedRead } from '../expression/reads.js';
import type { WatchRequirement } from '../inventory/cluster-view.js';
import type { Projection } from '../k8s/field-set.js';
import type { KindGroups, KindRef } from '../k8s/kinds.js';
import type { Consistency } from '../ledger/reserve-request.js';
import type { AdmissionCapability, Capability, ControllerCapability } from './capabilities.js';
import type { Match } from './match/match.js';
import type { RouteTarget } from './requests/requests.js';
import type { RuleTypeName } from './rules/index.js';
import type { Action, PolicySpec, RuleSpec, Severity } from './schema.js';

export type Webhook = 'validate' | 'mutate';

/** One sort of request, and the capability of a rule that it reaches. */
export interface Route extends RouteTarget {
  readonly webhook: Webhook;
  readonly capability: AdmissionCapability;
  /** Whether the request is refused when the rule can't be decided, or the webhook can't be reached. */
  readonly failsClosed: boolean;
  /** It reads and writes nothing that differs between the versions of a kind. */
  readonly isVersionless: boolean;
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
  /** A link or a line that a tenant is given with its messages. */
  readonly help?: string;
  readonly consistency: Consistency;
  readonly kinds: readonly KindRef[] | '*';
  readonly match: Match;
  /** Absent under `forEach`, where the rule asks it of each element. */
  readonly when?: Condition;
  /** All that it can do. Its `action` and `runAt` decide which of them are in `routes`, `audits` and `controllers`. */
  readonly capabilities: readonly Capability[];
  /** Empty for a rule that doesn't run at admission. */
  readonly routes: readonly Route[];
  /** The routes by which an audit judges stored objects. Empty for a rule that doesn't run there. */
  readonly audits: readonly Route[];
  /** Why `audits` is empty, if it is. */
  readonly auditSkipReason?: string;
  readonly controllers: readonly ControllerCapability[];
  /** Everything that its match, conditions and messages read. */
  readonly reads: readonly RecordedRead[];
  readonly requirements: readonly WatchRequirement[];
  /** What decides the fields that it reads of a template's pod. Where that can't be watched, it still judges pods. */
  readonly pluginRequirements: readonly WatchRequirement[];
  /** Whether any UPDATE of an object that violated it already is let through. */
  readonly allowsViolators: boolean;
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
  /** Those that it names and the cluster doesn't serve. */
  readonly absentKinds: readonly string[];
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
      return rule.controllers.length > 0;
  }
}

/** Of the rules that judge templates at admission, and if there are any, of those that mutate their pods. */
export function pluginRequirementsOf(policies: readonly Policy[]): WatchRequirement[] {
  const rules = policies.flatMap((policy) => policy.rules).filter((rule) => runsIn(rule, 'admission'));
  const judgesTemplates = rules.some(({ routes }) => routes.some(({ viewKind }) => viewKind === 'template'));
  return judgesTemplates ? [...new Set(rules.flatMap(({ pluginRequirements }) => pluginRequirements))] : [];
}

/** What a rule needs kept of the cluster where it sees only stored objects. */
export const requirementsWithoutRequests = ({ requirements }: Rule): WatchRequirement[] =>
  requirements.filter(({ isForRequests }) => !isForRequests);

/** What must be kept of the cluster for these phases, `live` requirements included. */
export const requirementsOf = (policy: Policy, ...phases: readonly Phase[]): WatchRequirement[] =>
  policy.rules.flatMap((rule) => {
    if (phases.includes('admission') && runsIn(rule, 'admission')) return rule.requirements;
    return phases.some((phase) => runsIn(rule, phase)) ? requirementsWithoutRequests(rule) : [];
  });
