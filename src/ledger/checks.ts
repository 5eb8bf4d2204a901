import { NAMESPACES, type ClusterView, type Index, type IndexPlan } from '../inventory/cluster-view.js';
import type { Holders } from '../inventory/indexes/holders.js';
import type { Share, Totals } from '../inventory/indexes/totals.js';
import { bareNamespace, nodeNameOf, objectKey } from '../k8s/kube-object.js';
import { parseQuantity, type Quantity } from '../k8s/quantity.js';
import type { HeldClaim } from './hold-set.js';

/** What is counted, and the indexes that count it. Rules that differ only in their maximum have the same one. */
export interface Counter<Kept extends Index = Index> {
  /** The same on every replica for as long as the same things are counted in the same way. */
  readonly id: string;
  /** By `groupKind`. */
  readonly plans: ReadonlyMap<string, IndexPlan<Kept>>;
  /** The kinds whose watches fill those indexes: the counted ones, and Namespace or Node if objects are grouped by it. */
  readonly watchedKinds: readonly string[];
  /** Whether one group can have members in several namespaces. */
  readonly spansNamespaces: boolean;
}

export interface ObjectName {
  /** As `groupKind` gives it. */
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
}

interface CheckOf<Kept extends Index> {
  readonly counter: Counter<Kept>;
  /** The object that is written. What its name counts for already is not held against it. */
  readonly object: ObjectName;
  /** The namespace that the check is about, whose objects the indexes must have had room for. */
  readonly namespace: string;
}

/** With the object counting for `amount`, the group's total must be at most `max`. */
export interface MaximumCheck extends CheckOf<Totals> {
  readonly type: 'maximum';
  readonly group: string;
  /** 0 for a breaker, which refuses writes that it doesn't count. */
  readonly amount: Quantity;
  readonly max: Quantity;
}

/** No other owner may have any of the keys. */
export interface OwnerCheck extends CheckOf<Holders> {
  readonly type: 'owner';
  readonly owner: string;
  /** For each key, the slots in which a key that collides with it would be. */
  readonly keys: readonly (readonly string[])[];
}

/** Nothing may be in the way, as the rule's own search finds. That must take constant time, and read nothing live. */
export interface ConflictCheck {
  readonly type: 'conflict';
  readonly counter: Counter;
  find(view: ClusterView, held: HeldClaims): readonly Conflict[];
}

/** What must be true of index plus holds for a write to be admitted. */
export type Check = MaximumCheck | OwnerCheck | ConflictCheck;

export interface GroupUsage {
  /** Index plus holds. */
  readonly current: Quantity;
  /** The part of `current` that is only held. */
  readonly admitting: Quantity;
  /** What the write would add. */
  readonly added: Quantity;
}

export interface MaximumResult extends GroupUsage {
  readonly isMet: boolean;
}

/** An object that has a key for another owner. */
export interface KeyHolder {
  readonly kind: string;
  /** As `objectKey` gives it. */
  readonly key: string;
  /** Whether it is only in a hold so far. */
  readonly isHeld: boolean;
}

export interface OwnerResult {
  readonly isMet: boolean;
  /** For each of the check's keys; undefined if it is free. */
  readonly holders: readonly (KeyHolder | undefined)[];
}

export interface Conflict {
  /** What it is about. */
  readonly key: string;
  /** The object that is in the way, if one is. */
  readonly holder?: KeyHolder;
}

export interface ConflictResult {
  readonly isMet: boolean;
  readonly conflicts: readonly Conflict[];
}

export type CheckResult = MaximumResult | OwnerResult | ConflictResult;

/** The claims on a slot of admitted writes that the indexes don't show yet. */
export type HeldClaims = (counter: string, slot: string) => readonly HeldClaim[];

export const NOTHING_HELD: HeldClaims = () => [];

/** Throws if an index is stale or incomplete. */
export function runCheck(check: Check, view: ClusterView, held: HeldClaims): CheckResult {
  switch (check.type) {
    case 'maximum': {
      const { current, admitting, added } = usageOf(check, view, held);
      return { isMet: current + added <= check.max, current, admitting, added };
    }
    case 'owner':
      return checkOwner(check, view, held);
    case 'conflict': {
      const conflicts = check.find(view, held);
      return { isMet: conflicts.length === 0, conflicts };
    }
  }
}

const larger = (left: Quantity, right: Quantity): Quantity => (left > right ? left : right);
const idOf = ({ kind, namespace, name }: ObjectName): string => `${kind}/${namespace}/${name}`;

export const amountIn = (group: string, share: Share | undefined): Quantity =>
  share?.group === group ? share.amount : 0n;

/** An object that counts for `amount` in a group. */
export type GroupQuery = Omit<MaximumCheck, 'type' | 'max'>;

export function indexedAmount(
  { counter, group }: GroupQuery,
  { kind, namespace, name }: ObjectName,
  view: ClusterView,
): Quantity {
  const plan = counter.plans.get(kind);
  const object = plan && view.stored(plan, namespace, name);
  if (!object) return 0n;
  const namespaceObject =
    plan.namespaceFields && namespace
      ? (view.stored(NAMESPACES, '', namespace) ?? bareNamespace(namespace))
      : undefined;
  const node = plan.nodes && view.stored(plan.nodes, '', nodeNameOf(object));
  return amountIn(group, view.index(plan).shareOf(object, namespaceObject, node));
}

/** Only one object can have a name, so a name counts once, for the largest of its indexed and held amounts. */
export function usageOf(query: GroupQuery, view: ClusterView, held: HeldClaims): GroupUsage {
  const { counter, group, object, amount } = query;
  let indexed = 0n;
  for (const plan of counter.plans.values()) indexed += view.index(plan, query.namespace).totalOf(group);

  let admitting = 0n;
  let amounts: Map<string, Quantity> | undefined;
  for (const { hold, value } of held(counter.id, group)) {
    const id = idOf(hold);
    const before = (amounts ??= new Map<string, Quantity>()).get(id) ?? indexedAmount(query, hold, view);
    const after = larger(before, parseQuantity(value) ?? 0n);
    amounts.set(id, after);
    admitting += after - before;
  }
  const added =
    amount > 0n
      ? larger(0n, amount - (amounts?.get(idOf(object)) ?? indexedAmount(query, object, view)))
      : 0n;
  return { current: indexed + admitting, admitting, added };
}

export const heldBy = ({ kind, namespace, name }: ObjectName): KeyHolder => ({
  kind,
  key: objectKey(namespace, name),
  isHeld: true,
});

export function checkOwner(check: OwnerCheck, view: ClusterView, held: HeldClaims): OwnerResult {
  const { counter, owner, object, namespace } = check;
  const self = objectKey(object.namespace, object.name);
  const holderOf = (slot: string): KeyHolder | undefined => {
    for (const [kind, plan] of counter.plans) {
      const key = view.index(plan, namespace).rival(slot, owner, kind === object.kind ? self : undefined);
      if (key !== undefined) return { kind, key, isHeld: false };
    }
    return held(counter.id, slot)
      .filter(({ value }) => value !== owner)
      .map(({ hold }) => heldBy(hold))
      .find(({ kind, key }) => kind !== object.kind || key !== self);
  };
  const holders = check.keys.map((slots) => slots.map(holderOf).find(Boolean));
  return { isMet: !holders.some(Boolean), holders };
}
