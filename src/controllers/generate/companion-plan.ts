import { follows, type GenerateRule, type GenerateRules } from '../../engine/generate-rules.js';
import type { PolicySet } from '../../engine/policy-set.js';
import { fieldsOf } from '../../expression/reads.js';
import type { WatchRequirement } from '../../inventory/cluster-view.js';
import { fieldsAt, unionOf } from '../../k8s/field-set.js';
import { kindOf } from '../../k8s/kinds.js';
import { isTerminating, uidOf, type KubeObject } from '../../k8s/kube-object.js';
import { ruleId } from '../../policy/rule-ref.js';
import { messageOf } from '../../util/errors.js';
import { Pacer } from '../../util/pacer.js';
import { wishOf, type Companion, type CompanionSources, type Wish } from './companion.js';
import { companionKey, objectRefOf, type ObjectRef } from './object-ref.js';
import type { GateRecord } from './records.js';

const TRIGGER_FIELDS = ['uid', 'deletionTimestamp']
  .map((field) => fieldsAt(['metadata', field]))
  .reduce(unionOf);

/** The objects that a `generate` rule follows, with what it and its exceptions read of them. */
export function triggerRequirements(rule: GenerateRule, policies: PolicySet): WatchRequirement[] {
  const fields = unionOf(fieldsOf(policies.readsOf(rule), 'object'), TRIGGER_FIELDS);
  return rule.generate.follows.map((kind) => ({ source: { kind, namespace: '' }, fields }));
}

export interface PlanSources extends CompanionSources {
  readonly rules: GenerateRules;
  /** By `companionKey`. */
  readonly records: ReadonlyMap<string, GateRecord>;
  /** Of the object that has a name now, if that is known. */
  uidAt(ref: ObjectRef): string | undefined;
  /** Why a rule can't be run now, beside its triggers not being known. */
  whyBlocked(rule: GenerateRule): string | undefined;
  /** Whether the policy is gone, or its newest generation is wholly in force. */
  isCurrent(policy: string): boolean;
}

/** Why the rule that made an object doesn't ask for it. Only `undecided` is no reason to let go of it. */
export type Absence = 'undecided' | 'RuleRemoved' | 'TriggerRemoved' | 'NotWanted';

/** What the rules want, and about which triggers they could say for sure. */
export class CompanionPlan {
  /** By `companionKey`, in the order of the rules and then of their triggers. */
  wanted = new Map<string, Companion[]>();
  readonly errors: { rule: GenerateRule; message: string }[] = [];
  readonly waiting: GenerateRule[] = [];
  readonly blocked = new Map<GenerateRule, string>();
  /** By rule id and trigger uid. Triggers that nothing was made for are left out. */
  private readonly isDecided = new Map<string, boolean>();
  /** By trigger uid. */
  private readonly made = new Map<string, GateRecord[]>();
  /** The keys of objects that are on their way out. */
  private readonly unwanted = new Set<string>();

  private constructor(private readonly sources: PlanSources) {
    for (const record of sources.records.values()) {
      if (!this.made.get(record.trigger.uid)?.push(record)) this.made.set(record.trigger.uid, [record]);
      if (record.state === 'Made' && !sources.rules.find(record)) this.unwanted.add(record.key);
    }
  }

  /**
   * Two objects can each be the reason why the other is not wanted: two budgets for the same pods, say. So the rules
   * run last to first, and don't see what has been found unwanted. The first stays, where otherwise both would go.
   */
  static async make(sources: PlanSources, signal: AbortSignal): Promise<CompanionPlan> {
    const plan = new CompanionPlan(sources);
    const pacer = new Pacer(signal);
    const companions: Companion[] = [];
    for (const rule of sources.rules.running.toReversed()) {
      for (const trigger of plan.triggersOf(rule).reverse()) {
        const companion = await plan.evaluate(rule, trigger);
        if (companion) companions.push(companion);
        if (pacer.isDue) await pacer.turn();
      }
    }
    for (const companion of companions.reverse())
      if (!plan.wanted.get(companion.key)?.push(companion)) plan.wanted.set(companion.key, [companion]);
    return plan;
  }

  /** A broken policy, a stale watch, an error, an exception and a rule under Warn all leave an object out of the plan too. */
  absenceOf(record: GateRecord): Absence {
    const { rules } = this.sources;
    if (!this.sources.isCurrent(record.policy)) return 'undecided';
    const rule = rules.find(record);
    // Any rule of the policy that makes the same kind may be this one under a new name.
    const heirs = rule
      ? [rule]
      : rules.all.filter(
          ({ policy, generate }) => policy === record.policy && generate.kind.kind === record.object.kind,
        );
    const decisionOf = ({ id }: GenerateRule): boolean | undefined =>
      this.isDecided.get(`${id} ${record.trigger.uid}`);
    if (
      heirs.some(
        (heir) => heir.controllers.length === 0 || this.blocked.has(heir) || decisionOf(heir) === false,
      )
    )
      return 'undecided';
    if (!rule) return 'RuleRemoved';
    return decisionOf(rule) || !follows(rule, kindOf(record.trigger)) ? 'NotWanted' : 'TriggerRemoved';
  }

  private triggersOf(rule: GenerateRule): KubeObject[] {
    const { inventory, policies } = this.sources;
    const requirements = triggerRequirements(rule, policies);
    const notReady = requirements.map((requirement) => inventory.whyNotReady(requirement));
    const reason = this.sources.whyBlocked(rule);
    const problem = reason ?? notReady.find(Boolean)?.message;
    if (problem !== undefined) this.blocked.set(rule, problem);
    return requirements
      .filter((_, at) => reason === undefined && !notReady[at])
      .flatMap((requirement) => [...inventory.storeFor(requirement).objects()])
      .filter((trigger) => !isTerminating(trigger));
  }

  private async evaluate(rule: GenerateRule, trigger: KubeObject): Promise<Companion | undefined> {
    const wish = await this.wishOf(rule, trigger).catch((error: unknown) => {
      this.errors.push({ rule, message: `${companionKey(objectRefOf(trigger))}: ${messageOf(error)}` });
      return undefined;
    });
    if (wish === 'waiting') this.waiting.push(rule);
    const companion = typeof wish === 'object' ? wish : undefined;
    const isDecided = companion !== undefined || wish === 'nothing';
    for (const record of this.made.get(uidOf(trigger)) ?? []) {
      this.isDecided.set(`${rule.id} ${uidOf(trigger)}`, isDecided);
      if (isDecided && ruleId(record) === rule.id && record.key !== companion?.key)
        this.unwanted.add(record.key);
    }
    return companion;
  }

  /** None if another object is known to have taken the name. */
  private recordOf(object: KubeObject): GateRecord | undefined {
    const record = this.sources.records.get(companionKey(objectRefOf(object)));
    const uid = record && this.sources.uidAt(record.object);
    return !uid || record.state === 'Creating' || uid === record.object.uid ? record : undefined;
  }

  private async wishOf(rule: GenerateRule, trigger: KubeObject): Promise<Wish> {
    const { rules, records } = this.sources;
    if (rules.wouldLoop(rule, this.recordOf(trigger))) return 'nothing';
    const hidden = new Set<string>();
    const hides = (other: KubeObject): boolean => {
      const record = this.recordOf(other);
      const isHidden = record && (this.unwanted.has(record.key) || rules.isOwnWork(rule, trigger, record));
      if (isHidden) hidden.add(record.key);
      return isHidden === true;
    };
    const wish = await wishOf(this.sources, rule, trigger, hides);
    // What is on its way out still exists, so nothing new is made in its place until it has gone.
    const isNew = typeof wish === 'object' && !records.has(wish.key);
    return isNew && hidden.size > 0 ? wishOf(this.sources, rule, trigger, () => false) : wish;
  }
}
