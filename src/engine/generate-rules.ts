import { groupKind, kindOf, sameKind, type KindRef } from '../k8s/kinds.js';
import { ownersOf, uidOf, type KubeObject } from '../k8s/kube-object.js';
import { capabilityOf, type GenerateController } from '../policy/capabilities.js';
import { generatedBy } from '../policy/marks.js';
import { runsIn, type Rule } from '../policy/policy.js';
import { ruleId, type RuleRef } from '../policy/rule-ref.js';
import { textAt } from '../util/json.js';
import type { PolicySet } from './policy-set.js';

export interface GenerateRule extends Rule {
  readonly generate: GenerateController;
}

/** The rule that made an object, and what for. The trigger's uid is empty if it isn't known. */
export interface Maker extends RuleRef {
  readonly trigger: { readonly apiVersion: string; readonly kind: string; readonly uid: string };
}

/** The `generate` rules of a set, and how they stand to each other's work. */
export class GenerateRules {
  /** Those that are not under Warn or Audit, in order. */
  readonly running: readonly GenerateRule[];
  private readonly byId = new Map<string, GenerateRule>();
  /** By `groupKind`: the kinds that an object of it can lead to through any number of rules, and its own. */
  private readonly descendants = new Map<string, ReadonlySet<string>>();

  constructor(readonly policies: PolicySet) {
    for (const rule of policies.rules) {
      const generate = capabilityOf(rule, 'generate');
      if (generate) this.byId.set(rule.id, { ...rule, generate });
    }
    this.running = [...this.byId.values()].filter((rule) => runsIn(rule, 'control'));
  }

  /** Running or not. */
  get all(): GenerateRule[] {
    return [...this.byId.values()];
  }

  find(rule: RuleRef): GenerateRule | undefined {
    return this.byId.get(ruleId(rule));
  }

  triggeredBy(object: KubeObject, maker: Maker | undefined): GenerateRule[] {
    return this.running.filter((rule) => follows(rule, kindOf(object)) && !this.wouldLoop(rule, maker));
  }

  /** Whether the rule, run on a generated object, would lead back to the kind that this object was made for. */
  wouldLoop({ generate }: GenerateRule, maker: Maker | undefined): boolean {
    if (!maker) return false;
    const origin = maker.trigger.kind ? [kindOf(maker.trigger)] : (this.find(maker)?.generate.follows ?? []);
    return origin.some((kind) => this.descendantsOf(generate.kind).has(groupKind(kind)));
  }

  /**
   * Whether an object is the rule's companion of this very trigger, which the rule's lookups pass over. What a rule
   * that is gone made for the trigger counts too, since this one may be that rule under a new name.
   */
  isOwnWork(rule: Rule, trigger: KubeObject, maker: Maker | undefined): boolean {
    if (!maker || ![uidOf(trigger), ''].includes(maker.trigger.uid)) return false;
    return ruleId(maker) === rule.id || !this.find(maker);
  }

  /** What an object's marks say of its maker. Any tenant can write them, so this is no proof. */
  markedMakerOf(object: KubeObject): Maker | undefined {
    const named = generatedBy(object);
    const made = named && this.find(named)?.generate.kind;
    if (!named || (made && !sameKind(made, kindOf(object)))) return undefined;
    const [owner] = ownersOf(object);
    const [apiVersion = '', kind = '', uid = ''] = ['apiVersion', 'kind', 'uid'].map((key) =>
      textAt(owner, key),
    );
    return { ...named, trigger: { apiVersion, kind, uid } };
  }

  private descendantsOf(kind: KindRef): ReadonlySet<string> {
    const known = this.descendants.get(groupKind(kind));
    if (known) return known;
    const found = new Set([groupKind(kind)]);
    for (const name of found) {
      for (const { generate } of this.running)
        if (generate.follows.some((followed) => groupKind(followed) === name))
          found.add(groupKind(generate.kind));
    }
    this.descendants.set(groupKind(kind), found);
    return found;
  }
}

export const follows = ({ generate }: GenerateRule, kind: KindRef): boolean =>
  generate.follows.some((followed) => sameKind(followed, kind));
