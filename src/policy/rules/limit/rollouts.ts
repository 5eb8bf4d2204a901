import { forIndex } from '../../../expression/detached-scope.js';
import { readsAny } from '../../../expression/reads.js';
import type { Scope } from '../../../expression/scope.js';
import { mapTogether } from '../../../expression/suspension.js';
import type { WatchRequirement } from '../../../inventory/cluster-view.js';
import { Rollouts, type WorkloadShare } from '../../../inventory/indexes/rollouts.js';
import { EACH, fieldsAt, unionOfAll } from '../../../k8s/field-set.js';
import { POD, sameKind } from '../../../k8s/kinds.js';
import { labelsOf, namespaceOf, uidOf, type KubeObject } from '../../../k8s/kube-object.js';
import { controllerOf, hasTemplateOf, isFromController, type ControllerRef } from '../../../k8s/owners.js';
import { formatQuantity, ONE, type Quantity } from '../../../k8s/quantity.js';
import { isFinished } from '../../../k8s/workloads.js';
import { digest } from '../../../ledger/hold.js';
import type { MaximumResult } from '../../../ledger/checks.js';
import { dig, textAt, type Json } from '../../../util/json.js';
import type { Finding, RuleCheck } from '../../capabilities.js';
import type { RuleSetting } from '../../rule-type.js';
import { isIndexable, nameOfObject, type Counting } from '../counting.js';
import type { CompiledLimit } from './compiled.js';
import { compileMaximum, type CompiledMaximum } from './maximum.js';
import { followedBy } from './message.js';
import type { LimitSpec } from './schema.js';

const HASH_LABELS = { ReplicaSet: 'pod-template-hash', others: 'controller-revision-hash' };
const POD_FIELDS = unionOfAll([
  ...['apiVersion', 'kind', 'name', 'uid', 'controller'].map((field) =>
    fieldsAt(['metadata', 'ownerReferences', EACH, field]),
  ),
  ...Object.values(HASH_LABELS).map((label) => fieldsAt(['metadata', 'labels', label])),
]);

const liveWorkloads = (kind: string): WatchRequirement => ({
  source: { kind: { group: 'apps', kind }, namespace: '' },
  fields: unionOfAll(
    [['metadata', 'uid'], ['metadata', 'ownerReferences'], ['spec']].map((steps) => fieldsAt(steps)),
  ),
  live: true,
  isForRequests: true,
});
const [DEPLOYMENTS, REPLICA_SETS, DAEMON_SETS] = [
  liveWorkloads('Deployment'),
  liveWorkloads('ReplicaSet'),
  liveWorkloads('DaemonSet'),
];

/** What a pod says of itself. A Deployment's pods have only its name, in that of their ReplicaSet. */
function claimedBy(pod: KubeObject): { workload: string; revision: string } | undefined {
  const owner = controllerOf(pod);
  if (!owner) return undefined;
  const { kind } = owner.workload;
  if (kind === 'ReplicaSet') {
    const suffix = `-${textAt(labelsOf(pod), HASH_LABELS.ReplicaSet) ?? ''}`;
    if (!owner.name.endsWith(suffix) || owner.name.length + owner.uid.length > 320) return undefined;
    return {
      workload: `Deployment ${owner.name.slice(0, -suffix.length)}`,
      revision: `${owner.name} ${owner.uid}`,
    };
  }
  const revision = textAt(labelsOf(pod), HASH_LABELS.others);
  const hasRevisions = kind === 'StatefulSet' || kind === 'DaemonSet';
  return hasRevisions && revision ? { workload: `${kind} ${owner.uid}`, revision } : undefined;
}

function byUid(
  scope: Scope,
  kind: WatchRequirement,
  ref: Omit<ControllerRef, 'workload'> | undefined,
): KubeObject | undefined {
  const found = ref && scope.view.find(kind, scope.subject.namespace, ref.name);
  return found && uidOf(found) === ref.uid ? found : undefined;
}

/** The workload's `maxSurge`, unless the pod is not of its newest revision, or another one of its name was counted. */
function maxSurgeOf(scope: Scope, owner: ControllerRef, counted: string): Json | undefined {
  if (owner.workload.kind === 'StatefulSet') return 0;
  if (owner.workload.kind === 'DaemonSet') {
    const daemonSet = byUid(scope, DAEMON_SETS, owner);
    return daemonSet && (dig(daemonSet, 'spec', 'updateStrategy', 'rollingUpdate', 'maxSurge') ?? 0);
  }
  const [name = '', uid = ''] = counted.split(' ');
  const [fresh, old] = mapTogether([owner, { name, uid }], (ref) => byUid(scope, REPLICA_SETS, ref));
  const deployment = fresh && byUid(scope, DEPLOYMENTS, controllerOf(fresh));
  if (
    !deployment ||
    !old ||
    controllerOf(old)?.uid !== uidOf(deployment) ||
    !hasTemplateOf(fresh, deployment)
  )
    return undefined;
  if (textAt(deployment, 'spec', 'strategy', 'type') === 'Recreate') return 0;
  return dig(deployment, 'spec', 'strategy', 'rollingUpdate', 'maxSurge') ?? '25%';
}

/** A tenant can raise `maxSurge` at any time, and no rollout needs more than a second pod for each. */
function withSurge(size: Quantity, maxSurge: Json): Quantity {
  const pods = Number(size / ONE);
  const surge =
    typeof maxSurge === 'string' ? Math.ceil((pods * parseInt(maxSurge, 10)) / 100) : Number(maxSurge);
  return size + BigInt(Math.floor(Math.min(surge, pods)) || 0) * ONE;
}

function whyNoRollouts(
  spec: LimitSpec,
  { kinds, reads }: Counting,
  maximum: CompiledMaximum,
): string | undefined {
  if (
    !kinds.every((kind) => sameKind(kind, POD)) ||
    !(spec.podStates ?? spec.of) ||
    spec.podStates?.includes('Pending')
  )
    return "allowRollouts is for a breaker on pods, which doesn't count new ones; add podStates such as [CrashLooping]";
  if (readsAny([...reads, ...maximum.reads], 'node'))
    return "allowRollouts doesn't go with node; remove one of them";
  return isIndexable(maximum.reads)
    ? undefined
    : 'allowRollouts must know when the breaker opens, so max may read only the pod, its namespace and params';
}

/** The check that takes the place of an open breaker's. `denial` is what that one would say. */
export type RolloutCheck = (scope: Scope, denial: () => Finding) => RuleCheck | undefined;

/** To be called when the limit's other indexes have been asked for, as this one reads more. */
export function compileRollouts(
  spec: LimitSpec,
  setting: RuleSetting,
  { counting, shares, maximum, definition }: CompiledLimit,
): RolloutCheck | undefined {
  if (!spec.allowRollouts) return undefined;
  const problem = whyNoRollouts(spec, counting, maximum);
  if (problem) {
    setting.context.at('allowRollouts').error(problem);
    return undefined;
  }
  const indexedMax = compileMaximum(spec, counting.context);
  for (const requirement of [DEPLOYMENTS, REPLICA_SETS, DAEMON_SETS]) setting.requirement(requirement);

  const memberOf = (scope: Scope): WorkloadShare | undefined => {
    const { object: pod } = scope.subject;
    const claimed = isFinished(pod) ? undefined : claimedBy(pod);
    const breaker = claimed && counting.groupOf(scope);
    if (!claimed || breaker === undefined) return undefined;
    const namespace = namespaceOf(pod);
    const group = digest(`${breaker} ${namespace} ${claimed.workload}`);
    return shares.lasting({ group, amount: ONE, breaker, namespace, revision: claimed.revision }, pod);
  };
  const breakerShareOf = forIndex((scope) => {
    const share = shares.of(scope, POD);
    return share && { ...share, max: indexedMax.of(scope).amount, member: memberOf(scope) };
  });
  const counter = counting.index(
    { rolloutsOf: definition, max: spec.max },
    (_, meter) => new Rollouts(forIndex(memberOf), breakerShareOf, meter),
    { alsoKeep: POD_FIELDS, isForRequests: true },
  );

  return (scope, denial) => {
    const { object: pod, request, namespace } = scope.subject;
    const owner = controllerOf(pod);
    const plan = counter.plans.get(POD.kind);
    const member = owner && isFromController(request, owner) ? memberOf(scope) : undefined;
    const standing = member && plan && scope.view.index(plan, namespace).standingOf(member);
    const counted = standing?.revisions.at(-1);
    if (
      !owner ||
      !member ||
      !standing ||
      counted === undefined ||
      standing.revisions.includes(member.revision)
    )
      return undefined;
    const maxSurge = maxSurgeOf(scope, owner, counted);
    if (maxSurge === undefined) return undefined;
    const max = withSurge(standing.size, maxSurge);
    const query = { counter, object: nameOfObject(pod, POD), namespace, group: member.group, amount: ONE };
    return {
      check: { type: 'maximum', ...query, max },
      claims: [query],
      describe({ isMet, current }: MaximumResult) {
        const size = `has ${formatQuantity(current)} pods, and its size when the breaker opened, with its surge, is ${formatQuantity(max)}`;
        scope.notes?.push(`the pod is of a newer revision of a workload that ${size}`);
        return isMet ? [] : [followedBy(denial(), `this workload may roll out, but ${size}`)];
      },
    };
  };
}
