import { detachedScope } from '../../../expression/detached-scope.js';
import { fieldsOf, readsAny, readsOnlyParams } from '../../../expression/reads.js';
import type { Scope } from '../../../expression/scope.js';
import type { WatchRequirement } from '../../../inventory/cluster-view.js';
import { fieldsAt, unionOf } from '../../../k8s/field-set.js';
import { NODE } from '../../../k8s/kinds.js';
import { labelsOf, nameOf, nodeNameOf } from '../../../k8s/kube-object.js';
import { ONE } from '../../../k8s/quantity.js';
import { canonical, fingerprint, type Json } from '../../../util/json.js';
import type { Capability, SteeringController } from '../../capabilities.js';
import { MAX_STEERING_LABELS } from '../../marks.js';
import type { RuleSetting } from '../../rule-type.js';
import { groupBy, type KeyPart } from '../groups.js';
import { affinityAgainst, LABELS_NODES, steeringLabel } from '../steering.js';
import type { CompiledLimit } from './compiled.js';
import type { LimitSpec } from './schema.js';
import type { LimitTotals } from './usage.js';

export interface LimitSteering {
  readonly capabilities: readonly Capability[];
  /** Why the scheduler keeps choosing the node of a Binding that is denied, if it does. */
  whyNotSteered(scope: Scope): string | undefined;
}

const HASH_LENGTH = 12;

const readsNode = ({ reads }: KeyPart): boolean => readsAny(reads, 'node');
const readsOnlyNode = ({ reads }: KeyPart): boolean =>
  readsOnlyParams(reads.filter(({ root, isImplied }) => root !== 'node' && !isImplied));

/** A group's key has parts that are a node's and parts that are a pod's. The first pick nodes, and the others a label. */
export function compileSteering(
  spec: LimitSpec,
  setting: RuleSetting,
  { counting: { per, reads }, counted }: CompiledLimit,
  totals: LimitTotals,
): LimitSteering | undefined {
  if (!spec.steer) return undefined;
  const context = setting.context.at('steer');
  const ofNode = per.filter(readsNode);
  const ofPod = per.filter((part) => !readsNode(part));
  if (ofNode.length === 0 || !ofNode.every(readsOnlyNode)) {
    context.error(
      'steering needs a part of "per" that reads node and nothing of the pod, such as node.metadata.name',
    );
    return undefined;
  }
  if (spec.sum !== undefined)
    context.warn(
      'with sum, pods are steered away only once nothing is left, so one that needs more than is left can stay Pending',
    );

  const start = steeringLabel(setting.id, HASH_LENGTH + 1);
  const labelFor = (key: string): string => `${start}-${fingerprint(key, HASH_LENGTH)}`;
  const labelOf = (scope: Scope): string | undefined => {
    const key = groupBy(ofPod, scope);
    return key === undefined ? undefined : labelFor(key);
  };
  const nodes: WatchRequirement = {
    source: { kind: NODE, namespace: '' },
    fields: unionOf(fieldsOf(reads, 'node'), fieldsAt(['metadata', 'labels'])),
  };
  setting.requirement(nodes);
  // A breaker admits at its maximum, and anything else needs room for the pod itself.
  const isBreaker = spec.of !== undefined || spec.podStates?.includes('Pending') === false;
  const needed = isBreaker ? 0n : spec.sum === undefined ? ONE : 1n;

  const controller: SteeringController = {
    ...LABELS_NODES,
    label: start,
    nodes,
    counted: [...counted.plans.values()],
    keyOf: (node) => groupBy(ofNode, detachedScope({ spec: { nodeName: nameOf(node) } }, undefined, node)),
    *avoided(view) {
      for (const group of totals.groups(view)) {
        const usage = totals.of(view, group);
        const max = usage.max();
        if (max === undefined || usage.total + needed <= max) {
          yield undefined;
          continue;
        }
        const values = JSON.parse(group) as Json[];
        const keyOf = (parts: readonly KeyPart[]): string =>
          canonical(parts.map((part) => values[per.indexOf(part)] ?? null));
        yield { key: keyOf(ofNode), label: labelFor(keyOf(ofPod)) };
      }
    },
  };
  return {
    capabilities: [affinityAgainst(labelOf), controller],
    whyNotSteered(scope) {
      const node = scope.view.stored(nodes, '', nodeNameOf(scope.subject.object));
      const labels = Object.keys(labelsOf(node)).filter((label) => label.startsWith(start));
      return labels.length >= MAX_STEERING_LABELS && !labels.includes(labelOf(scope) ?? '')
        ? `more than ${MAX_STEERING_LABELS} groups are full on this node, so the scheduler can't be steered away from it`
        : undefined;
    },
  };
}
