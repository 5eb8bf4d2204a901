import { z } from 'zod';
import { compileConditions } from '../../expression/condition.js';
import { conditionsSchema, scalarSchema, selectorSchema } from '../../expression/condition-schema.js';
import type { Context } from '../../expression/context.js';
import { constantScope } from '../../expression/detached-scope.js';
import { looselyEqual } from '../../expression/equality.js';
import { fieldsOf, readsOnlyParams, type RecordedRead } from '../../expression/reads.js';
import type { Scope } from '../../expression/scope.js';
import { compileMessage } from '../../expression/template.js';
import type { ClusterView, WatchRequirement } from '../../inventory/cluster-view.js';
import { EACH } from '../../k8s/field-set.js';
import { NODE, POD, sameKind } from '../../k8s/kinds.js';
import { bareNode, type KubeObject, labelsOf } from '../../k8s/kube-object.js';
import { selects } from '../../k8s/selector.js';
import { listAt, own, textAt } from '../../util/json.js';
import { toText } from '../../util/text.js';
import type { Capability, Finding } from '../capabilities.js';
import { compileSelector } from '../match/filter.js';
import { bindingRequests } from '../requests/requests.js';
import { defineRuleType } from '../rule-type.js';
import { affinityAgainst, LABELS_NODES, steeringLabel } from './steering.js';

const avoidSchema = z
  .strictObject({
    conditions: z
      .record(z.string(), scalarSchema)
      .describe('Condition types and statuses; any one is enough.'),
    selector: selectorSchema.describe("Selects by the node's labels."),
    where: conditionsSchema.min(1).describe('Conditions on node.'),
  })
  .partial();

const schema = z
  .strictObject({
    avoidNodes: avoidSchema.describe(
      'The nodes that matching pods may not be put on. Every part given must hold.',
    ),
    steer: z
      .boolean()
      .optional()
      .describe('Also label those nodes, and give matching pods a node affinity against the label.'),
  })
  .describe('Keeps pods off some nodes.');

const STATUSES = ['True', 'False', 'Unknown'];

/** Why a node is avoided, if it is. */
type Objection = (scope: Scope, node: KubeObject) => string | undefined;

function compileObjection(spec: z.infer<typeof avoidSchema>, context: Context, slot: number): Objection {
  if (!spec.conditions && !spec.selector && !spec.where)
    context.error('avoidNodes needs conditions, selector or where');
  const wanted = spec.conditions && Object.entries(spec.conditions);
  if (wanted?.length === 0) context.at('conditions').error('name a condition, as in {Ready: "False"}');
  for (const [type, status] of wanted ?? []) {
    for (const field of ['type', 'status'])
      context.record({ root: 'node', steps: ['status', 'conditions', EACH, field] });
    if (STATUSES.some((known) => looselyEqual(known, status))) continue;
    context
      .at('conditions', type)
      .warn(`a condition's status is one of ${STATUSES.join(', ')}, never "${toText(status)}"`);
  }
  const selector = compileSelector(spec.selector ?? {}, 'node', context.at('selector'));
  const where = compileConditions(spec.where ?? [], context.at('where'));

  return (scope, node) => {
    const found = listAt(node, 'status', 'conditions').find((condition) =>
      wanted?.some(
        ([type, status]) => own(condition, 'type') === type && looselyEqual(own(condition, 'status'), status),
      ),
    );
    scope.bind(slot, { value: node });
    if ((wanted && !found) || !selects(selector, labelsOf(node)) || !where.holds(scope)) return undefined;
    return found
      ? `its ${toText(own(found, 'type'))} is ${toText(own(found, 'status'))}`
      : 'the policy avoids it';
  };
}

export const placement = defineRuleType({
  schema,
  defaultKinds: [POD],

  compile(spec, setting): Capability[] {
    if (setting.kinds === '*' || !setting.kinds.every((kind) => sameKind(kind, POD))) {
      setting.context.error('placement judges pods, and their Bindings with them; set match.kinds to [Pod]');
      return [];
    }
    const avoidReads: RecordedRead[] = [];
    const messageReads: RecordedRead[] = [];
    const [context, slot] = setting.context.bind('node', [{ root: 'node', steps: [] }]);
    const objectionTo = compileObjection(
      spec.avoidNodes,
      context.at('avoidNodes').recordingInto(avoidReads),
      slot,
    );
    const messageContext = context.movedTo(setting.rule.place).at('message').recordingInto(messageReads);
    const message = setting.message && compileMessage(setting.message, messageContext, []);

    const label = steeringLabel(setting.id);
    const labelRead = { root: 'node', steps: ['metadata', 'labels', label] };
    const nodes: WatchRequirement = {
      source: { kind: NODE, namespace: '' },
      fields: fieldsOf([...avoidReads, ...messageReads, ...(spec.steer ? [labelRead] : [])], 'node'),
    };
    setting.requirement(nodes);
    const nodeNamed = (view: ClusterView, name: string): KubeObject =>
      view.find(nodes, '', name) ?? bareNode(name);

    const dependsOnPod = !readsOnlyParams(avoidReads.filter(({ root }) => root !== 'node'));
    if (spec.steer && dependsOnPod)
      context.at('steer').error('steering needs an avoidNodes that reads only node and params');
    const avoids = (node: KubeObject): boolean => objectionTo(constantScope(), node) !== undefined;
    setting.context.record({ root: 'object', steps: ['spec', 'nodeName'] });

    const validation: Capability = {
      type: 'validate',
      // No subresource but a Binding changes a pod's node, and its status can take the labels that bring it under the rule.
      targets: (requests) => [...requests.matched(['status']), ...bindingRequests('binding')],
      judge(scope, { operation, appliedBefore }): Finding[] {
        const name = textAt(scope.subject.object, 'spec', 'nodeName');
        if (!name || operation === 'DELETE' || (operation === 'UPDATE' && appliedBefore())) return [];
        const objection = objectionTo(scope, nodeNamed(scope.view, name));
        scope.notes?.push(`node ${name} is ${objection ? 'avoided' : 'not avoided'}`);
        if (!objection) return [];
        return [
          {
            place: ['spec', 'nodeName'],
            message: message ? message(scope, {}) : `this pod may not run on node ${name}: ${objection}`,
          },
        ];
      },
      mayRefuseNode: (view, name) => dependsOnPod || avoids(nodeNamed(view, name)),
    };
    if (!spec.steer) return [validation];
    return [
      validation,
      affinityAgainst(() => label),
      {
        ...LABELS_NODES,
        label,
        nodes,
        counted: [],
        keyOf: (node) => (avoids(node) ? '' : undefined),
        avoided: () => [{ key: '', label }],
      },
    ];
  },
});
