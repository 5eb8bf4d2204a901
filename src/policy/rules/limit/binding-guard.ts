import { fieldsOf } from '../../../expression/reads.js';
import type { Scope } from '../../../expression/scope.js';
import { projectionOf } from '../../../k8s/field-set.js';
import { BINDING, POD } from '../../../k8s/kinds.js';
import { nameOf, nodeNameOf, uidOf, type KubeObject } from '../../../k8s/kube-object.js';
import type { ClusterView } from '../../../inventory/cluster-view.js';
import type { HeldClaim } from '../../../ledger/hold-set.js';
import type { ConflictCheck } from '../../../ledger/checks.js';
import { digest } from '../../../ledger/hold.js';
import { UnavailableError } from '../../../util/errors.js';
import { canonical, textAt, withValueAt } from '../../../util/json.js';
import type { RequestAttributes, WriteEffect } from '../../capabilities.js';
import type { CompiledLimit } from './compiled.js';

export type BindingGuard = (scope: Scope, attributes: RequestAttributes) => WriteEffect | undefined;

/**
 * A Binding counts its pod as that was read, and an edit of a pod that has no node counts nothing. If both were
 * admitted, the pod would be in a group that neither was checked against. So each holds the pod as it will leave it,
 * and the one that comes second is told to try again.
 */
export function compileBindingGuard({ counting, counted }: CompiledLimit): BindingGuard | undefined {
  const plan = counted.plans.get(POD.kind);
  if (!plan || !counted.countsUpdates) return undefined;
  const project = projectionOf(fieldsOf(counting.reads, 'object'));
  const stateOf = (pod: KubeObject): string =>
    digest(canonical(project(withValueAt({ ...pod, status: {} }, ['spec', 'nodeName'], ''))));

  const effectOn = (
    pod: KubeObject,
    isRaced: (held: readonly HeldClaim[], view: ClusterView) => boolean,
  ): WriteEffect => {
    const slot = `pod ${uidOf(pod)}`;
    const owner = stateOf(pod);
    const find: ConflictCheck['find'] = (view, held) => {
      const differing = held(counted.id, slot).filter(({ value }) => value !== owner);
      if (isRaced(differing, view))
        throw new UnavailableError('the pod is being edited and bound to a node at the same time');
      return [];
    };
    return {
      claims: [{ counter: counted, slot, owner }],
      check: () => ({ check: { type: 'conflict', counter: counted, find }, describe: () => [] }),
    };
  };

  return ({ subject }, { before }) => {
    const { object: pod, request, namespace } = subject;
    if (before) {
      if (nodeNameOf(pod) || stateOf(pod) === stateOf(before.subject.object)) return undefined;
      return effectOn(pod, (held) => held.some(({ hold }) => hold.confirmation.by === 'nodeName'));
    }
    const read = textAt(request, 'kind', 'kind') === BINDING.kind ? subject.findParent(POD) : undefined;
    if (!read) return undefined;
    return effectOn(pod, (held, view) => {
      // An edit whose hold is gone shows in the index.
      const indexed = view.stored(plan, namespace, nameOf(pod)) ?? read;
      return held.length > 0 || stateOf(indexed) !== stateOf(read);
    });
  };
}
