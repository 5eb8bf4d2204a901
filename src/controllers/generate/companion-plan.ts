import { InventoryView } from '../../engine/inventory-view.js';
import type { LiveReader } from '../../engine/live-reader.js';
import type { PolicySet } from '../../engine/policy-set.js';
import { Resolver } from '../../engine/resolver.js';
import { StoredObjects } from '../../engine/stored-objects.js';
import { fieldsOf } from '../../expression/reads.js';
import { Subject } from '../../expression/scope.js';
import type { WatchRequirement } from '../../inventory/cluster-view.js';
import type { Inventory } from '../../inventory/inventory.js';
import { fieldsAt, unionOf } from '../../k8s/field-set.js';
import { groupKind, kindOf } from '../../k8s/kinds.js';
import { keyOf, labelsOf, nameOf, namespaceOf, uidOf, type KubeObject } from '../../k8s/kube-object.js';
import { GENERATED_BY } from '../../policy/marks.js';
import type { Rule } from '../../policy/policy.js';
import type { Installation } from '../../replica/installation.js';
import { messageOf } from '../../util/errors.js';
import { anyGlob } from '../../util/glob.js';
import { dig, objectAt, textAt } from '../../util/json.js';
import { Pacer } from '../../util/pacer.js';

export const GENERATED_LABEL = 'tallygate.dev/generated';

const TRIGGER_FIELDS = ['uid', 'deletionTimestamp']
  .map((field) => fieldsAt(['metadata', field]))
  .reduce(unionOf);
const LIVE_READ_MS = 5000;

export const generatingRules = ({ rules }: PolicySet): Rule[] =>
  rules.filter((rule) => rule.controllers.some(({ controller }) => controller === 'generate'));

/** The objects that a `generate` rule follows, with what it and its exceptions read of them. */
export function triggerRequirements(rule: Rule, policies: PolicySet): WatchRequirement[] {
  const reads = policies.readsOf(rule);
  const fields = unionOf(fieldsOf(reads, 'object'), TRIGGER_FIELDS);
  return (rule.kinds === '*' ? [] : rule.kinds).map((kind) => ({ source: { kind, namespace: '' }, fields }));
}

export const companionKey = (object: KubeObject): string => `${groupKind(kindOf(object))} ${keyOf(object)}`;

/** What the rules want, and about which triggers they could say for sure. */
export class CompanionPlan {
  /** By `companionKey`. */
  readonly wanted = new Map<string, KubeObject>();
  /** The last error of each rule that had one. */
  readonly errors = new Map<Rule, string>();
  private readonly evaluated = new Map<string, boolean>();
  private readonly unread = new Set<string>();

  /** Whether every rule of the policy that follows the trigger was evaluated, on fresh data and without error. */
  isCertain(policy: string, triggerUid: string): boolean {
    return !this.unread.has(policy) && this.evaluated.get(`${policy} ${triggerUid}`) === true;
  }

  record(rule: Rule, trigger: KubeObject, companion: KubeObject | undefined): void {
    const key = `${rule.policy} ${uidOf(trigger)}`;
    this.evaluated.set(key, this.evaluated.get(key) ?? true);
    if (companion && !this.wanted.has(companionKey(companion)))
      this.wanted.set(companionKey(companion), marked(companion, rule, trigger));
  }

  recordError(rule: Rule, trigger: KubeObject, error: unknown): void {
    this.evaluated.set(`${rule.policy} ${uidOf(trigger)}`, false);
    this.errors.set(rule, `${keyOf(trigger)}: ${messageOf(error)}`);
  }

  /** Its triggers are not listed yet, or their watch is stale. */
  recordUnread(rule: Rule): void {
    this.unread.add(rule.policy);
  }
}

function marked(companion: KubeObject, rule: Rule, trigger: KubeObject): KubeObject {
  const owner = {
    apiVersion: textAt(trigger, 'apiVersion'),
    kind: textAt(trigger, 'kind'),
    name: nameOf(trigger),
    uid: uidOf(trigger),
  };
  const metadata = {
    ...objectAt(companion, 'metadata'),
    labels: { ...labelsOf(companion), [GENERATED_LABEL]: 'true' },
    annotations: { ...objectAt(companion, 'metadata', 'annotations'), [GENERATED_BY]: rule.id },
    ownerReferences: [owner],
  };
  return { ...companion, metadata };
}

export interface PlanSources extends Pick<Installation, 'clock' | 'exemptNamespaces'> {
  readonly policies: PolicySet;
  readonly inventory: Inventory;
  readonly reader: LiveReader;
}

async function companionFor(
  trigger: KubeObject,
  rule: Rule,
  { policies, inventory, reader, clock, exemptNamespaces }: PlanSources,
) {
  // Only a rule with a live lookup goes to the API server: for the others, a watch brings whatever is missing now.
  const resolver = new Resolver(rule.requirements.some(({ live }) => live) ? reader : undefined);
  const view = new InventoryView(inventory, resolver);
  const { namespace } = new Subject({ object: trigger }, { view });
  if (namespace !== '' && anyGlob(exemptNamespaces)(namespace)) return undefined;
  const stored = new StoredObjects(policies, { view }, clock.now());
  const companion = await resolver.resolve(
    () => stored.companionOf(trigger, rule),
    () => LIVE_READ_MS,
  );
  if (companion && namespaceOf(trigger) && namespaceOf(companion) !== namespaceOf(trigger)) {
    throw new Error('a companion must be in the namespace of the object that owns it');
  }
  return companion;
}

export async function planCompanions(sources: PlanSources): Promise<CompanionPlan> {
  const { policies, inventory } = sources;
  const plan = new CompanionPlan();
  const pacer = new Pacer();
  for (const rule of generatingRules(policies)) {
    for (const requirement of triggerRequirements(rule, policies)) {
      const notReady = inventory.whyNotReady(requirement);
      if (notReady) plan.recordUnread(rule);
      for (const trigger of notReady ? [] : [...inventory.storeFor(requirement).objects()]) {
        // Kubernetes' garbage collector is deleting its companions, and they must not be made again.
        if (dig(trigger, 'metadata', 'deletionTimestamp') !== undefined) continue;
        await companionFor(trigger, rule, sources).then(
          (companion) => plan.record(rule, trigger, companion),
          (error: unknown) => plan.recordError(rule, trigger, error),
        );
        if (pacer.isDue) await pacer.turn();
      }
    }
  }
  return plan;
}
