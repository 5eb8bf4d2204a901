import type { RecordedRead } from '../../../expression/reads.js';
import type { Scope } from '../../../expression/scope.js';
import type { WatchRequirement } from '../../../inventory/cluster-view.js';
import { fieldsAt, unionOf } from '../../../k8s/field-set.js';
import { POD, sameKind } from '../../../k8s/kinds.js';
import { bareNode, nodeNameOf, type KubeObject } from '../../../k8s/kube-object.js';
import { bindingRequests, type RouteTarget } from '../../requests/requests.js';
import type { RuleSetting } from '../../rule-type.js';
import { nodesFor, type Counting } from '../counting.js';

/** The root `node` of one limit. What it keeps of Nodes is known once all of the limit has been compiled. */
export class NodeRoot {
  private nodes?: WatchRequirement;

  readonly get = (scope: Scope): KubeObject | undefined => {
    const { object, node } = scope.subject;
    const name = nodeNameOf(object);
    if (!name) return undefined;
    return (
      (node === undefined ? this.nodes && scope.view.find(this.nodes, '', name) : node) ?? bareNode(name)
    );
  };

  require(reads: readonly RecordedRead[], { kinds }: Counting, setting: RuleSetting): void {
    const [first] = reads.filter(({ root }) => root === 'node');
    if (!first) return;
    if (setting.kinds === '*' || ![...kinds, ...setting.kinds].every((kind) => sameKind(kind, POD))) {
      setting.context
        .movedTo(first.place)
        .error(
          'a limit that reads node judges and counts pods, and their Bindings with them; set match.kinds to [Pod]',
        );
    }
    const nodes = nodesFor(reads);
    if (!nodes) return;
    // The version goes into the ledger with each hold.
    this.nodes = { ...nodes, fields: unionOf(nodes.fields, fieldsAt(['metadata', 'resourceVersion'])) };
    setting.requirement(this.nodes);
  }
}

/** Every Binding is seen as its pod being created on the node, so none is needed as an edit of the pod. */
export function withBindings(targets: readonly RouteTarget[]): RouteTarget[] {
  const isJudged = targets.some(
    (target) => target.isJudged && target.operation === 'CREATE' && target.viewKind === 'object',
  );
  return [
    ...targets.filter(({ viewKind }) => viewKind !== 'bound'),
    ...bindingRequests('binding').map((target) => ({ ...target, isJudged })),
  ];
}
