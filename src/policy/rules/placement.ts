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
import { labelsOf, type KubeObject } from '../../k8s/kube-object.js';
import { selects } from '../../k8s/selector.js';
import { fingerprint, listAt, own, textAt, withValueAt, type Json } from '../../util/json.js';
import { toText } from '../../util/text.js';
import type { Capability, Finding, MutateCapability } from '../capabilities.js';
import { compileSelector } from '../match/filter.js';
import { STEERING_LABEL_PREFIX } from '../marks.js';
import { bindingRequests, requestTo } from '../requests/requests.js';
import { defineRuleType } from '../rule-type.js';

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

const NODE_TERMS = [
  'spec',
  'affinity',
  'nodeAffinity',
  'requiredDuringSchedulingIgnoredDuringExecution',
  'nodeSelectorTerms',
];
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

/** A label's name has at most 63 characters; the hash keeps shortened ones apart. */
const steeringLabel = (ruleId: string): string =>
  `${STEERING_LABEL_PREFIX}${ruleId.replace(/[^\w.-]/g, '.').slice(0, 54)}-${fingerprint(ruleId, 8)}`;

/**
 * Required, since a preference is only one score among several, and the scheduler answers a denied Binding by choosing
 * the same node again. It asks for a label to be absent, so a node that was never labelled is open to the pod.
 */
function affinityAgainst(label: string): MutateCapability {
  const requirement = { key: label, operator: 'DoesNotExist' };
  // A node needs to fit only one term, so each gets the requirement. An empty term fits no node, and must stay so.
  const narrowed = (term: Json): Json => {
    const expressions = listAt(term, 'matchExpressions');
    const isEmpty = expressions.length + listAt(term, 'matchFields').length === 0;
    return isEmpty || expressions.some((other) => looselyEqual(other, requirement))
      ? term
      : withValueAt(term, ['matchExpressions'], [...expressions, requirement]);
  };
  return {
    type: 'mutate',
    targets: () => [requestTo(POD, '', 'CREATE')],
    fieldsWritten: () => [['spec', 'affinity']],
    apply({ subject: { object: pod } }) {
      if (textAt(pod, 'spec', 'nodeName')) return pod;
      const terms = listAt(pod, ...NODE_TERMS);
      const steered = terms.length > 0 ? terms.map(narrowed) : [{ matchExpressions: [requirement] }];
      return withValueAt(pod, NODE_TERMS, steered) as KubeObject;
    },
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
      view.find(nodes, '', name) ?? { apiVersion: 'v1', kind: 'Node', metadata: { name } };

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
    const permissions = [{ kind: NODE, namespace: '', verbs: ['patch'] }];
    return [
      validation,
      affinityAgainst(label),
      {
        type: 'controller',
        controller: 'steering',
        summary: 'labels nodes',
        permissions,
        label,
        nodes,
        avoids,
      },
    ];
  },
});
