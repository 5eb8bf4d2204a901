import { readsAny } from '../../../expression/reads.js';
import type { Scope } from '../../../expression/scope.js';
import type { KindRef } from '../../../k8s/kinds.js';
import { nodeNameOf } from '../../../k8s/kube-object.js';
import { groupLabel, whyNoGroup } from '../groups.js';
import type { CompiledLimit } from './compiled.js';

/** Why a write is not checked against the maximum. */
export const whyNotLimited = (
  { counting, shares }: CompiledLimit,
  scope: Scope,
  kind: KindRef,
): readonly string[] =>
  scope.aside(() => {
    if (readsAny(counting.reads, 'node') && !nodeNameOf(scope.subject.object))
      return 'it is in no group: the pod has no node yet, and is judged when it is bound to one';
    const group = counting.groupOf(scope);
    if (group === undefined) return whyNoGroup(counting.per, scope);
    const why = shares.whyNone(scope, kind);
    return why === undefined
      ? `the update adds nothing to ${groupLabel(group)}`
      : `it adds nothing to ${groupLabel(group)}: ${why}`;
  });
