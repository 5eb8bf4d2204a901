import type { Scope } from '../../../expression/scope.js';
import { NAMESPACES } from '../../../inventory/cluster-view.js';
import type { Share, Totals } from '../../../inventory/totals.js';
import { bareNamespace } from '../../../k8s/kube-object.js';
import { parseQuantity, type Quantity } from '../../../k8s/quantity.js';
import type { HeldOn } from '../../../ledger/reserve-request.js';
import type { Counted } from '../counting.js';

/** Where a group stands when one request is decided. */
export interface GroupUsage {
  /** Index plus holds. */
  readonly current: Quantity;
  /** The part of `current` that is only held. */
  readonly admitting: Quantity;
  /** What the request would add. */
  readonly added: Quantity;
  /** No request is being refused, so there is no advice to give. */
  readonly isAudit?: boolean;
}

const larger = (left: Quantity, right: Quantity): Quantity => (left > right ? left : right);
export const amountIn = (group: string, share: Share | undefined): Quantity =>
  share?.group === group ? share.amount : 0n;

interface Name {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
}

const idOf = ({ kind, namespace, name }: Name): string => `${kind}/${namespace}/${name}`;

/** Reads a group's total from index plus holds. A name counts once, for the larger of its indexed and held amounts. */
export function groupUsageOf(
  counted: Counted<Totals>,
  { view, subject }: Scope,
  held: HeldOn,
  group: string,
  self?: Name & { amount: Quantity },
): GroupUsage {
  const indexedAmount = ({ kind, namespace, name }: Name): Quantity => {
    const plan = counted.plans.get(kind);
    const object = plan && view.stored(plan, namespace, name);
    if (!object) return 0n;
    const isNeeded = plan.namespaceFields && namespace;
    const namespaceObject = isNeeded
      ? (view.stored(NAMESPACES, '', namespace) ?? bareNamespace(namespace))
      : undefined;
    return amountIn(group, view.index(plan).shareOf(object, namespaceObject));
  };

  let indexed = 0n;
  for (const plan of counted.plans.values())
    indexed += view.index(plan, subject.namespace).groups.get(group)?.total ?? 0n;
  let admitting = 0n;
  const amounts = new Map<string, Quantity>();
  for (const { hold, value } of held(counted.id, group)) {
    const id = idOf(hold);
    const before = amounts.get(id) ?? indexedAmount(hold);
    const after = larger(before, parseQuantity(value) ?? 0n);
    amounts.set(id, after);
    admitting += after - before;
  }
  const added =
    self && self.amount > 0n
      ? larger(0n, self.amount - (amounts.get(idOf(self)) ?? indexedAmount(self)))
      : 0n;
  return { current: indexed + admitting, admitting, added };
}
