import { z } from 'zod';
import { compileConditions } from '../../expression/condition.js';
import { conditionsSchema, scalarSchema, selectorSchema } from '../../expression/condition-schema.js';
import type { Context } from '../../expression/context.js';
import { constantScope } from '../../expression/detached-scope.js';
import { looselyEqual } from '../../expression/equality.js';
import { whyFails } from '../../expression/explain/conditions.js';
import { fieldsOf, readsOnlyParams, type RecordedRead } from '../../expression/reads.js';
import type { Scope } from '../../expression/scope.js';
import { compileMessage } from '../../expression/template.js';
import type { ClusterView, WatchRequirement } from '../../inventory/cluster-view.js';
import { EACH } from '../../k8s/field-set.js';
import { NODE, POD, sameKind } from '../../k8s/kinds.js';
import { bareNode, type KubeObject, labelsOf, nameOf } from '../../k8s/kube-object.js';
import { selects } from '../../k8s/selector.js';
import { listAt, own, textAt, type Value } from '../../util/json.js';
import { toText } from '../../util/text.js';
import type { Capability, Finding } from '../capabilities.js';
import { compileSelector } from '../match/filter.js';
import { selectorMismatch } from '../match/mismatches.js';
import { bindingRequests } from '../requests/requests.js';
import { defineRuleType } from '../rule-type.js';
import { nodeFacts } from './node-facts.js';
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

/** Undefined if a node is not avoided; else which of `conditions` it has, if the rule names any. */
type Objection = (scope: Scope, node: KubeObject) => { readonly condition?: string } | undefined;

function compileObjection(
  spec: z.infer<typeof avoidSchema>,
  context: Context,
  slot: number,
): { objectionTo: Objection; whyNone: (scope: Scope, node: KubeObject) => string } {
  if (!spec.conditions && !spec.selector && !spec.where)
    context.error('avoidNodes needs conditions, selector or where');
  const wanted = spec.conditions && Object.entries(spec.conditions);
  if (wanted?.length === 0) context.at('conditions').error('name a condition, as in {Ready: "False"}');
  for (const [type, status] of wanted ?? []) {
    for (const field of ['type', 'status'])
      context.at('conditions').record({ root: 'node', steps: ['status', 'conditions', EACH, field] });
    if (STATUSES.some((known) => looselyEqual(known, status))) continue;
    context
      .at('conditions', type)
      .warn(`a condition's status is one of ${STATUSES.join(', ')}, never "${toText(status)}"`);
  }
  const selector = compileSelector(spec.selector ?? {}, 'node', context.at('selector'));
  const where = compileConditions(spec.where ?? [], context.at('where'));

  const conditionOf = (node: KubeObject): Value =>
    listAt(node, 'status', 'conditions').find((condition) =>
      wanted?.some(
        ([type, status]) => own(condition, 'type') === type && looselyEqual(own(condition, 'status'), status),
      ),
    );
  const whyNone = (scope: Scope, node: KubeObject): string => {
    if (wanted && !conditionOf(node)) {
      const pairs = wanted.map(([type, status]) => `${type}=${toText(status)}`);
      const actual = listAt(node, 'status', 'conditions').map(
        (one) => `${toText(own(one, 'type'))}=${toText(own(one, 'status'))}`,
      );
      return `it wants ${pairs.join(' or ')}, and the node has ${actual.join(', ') || 'no conditions'}`;
    }
    scope.bind(slot, { value: node });
    return selects(selector, labelsOf(node))
      ? whyFails(where, scope)
      : selectorMismatch(selector, labelsOf(node), 'the node');
  };
  const objectionTo: Objection = (scope, node) => {
    const found = conditionOf(node);
    scope.bind(slot, { value: node });
    if ((wanted && !found) || !selects(selector, labelsOf(node)) || !where.holds(scope)) return undefined;
    return found ? { condition: `its ${toText(own(found, 'type'))} is ${toText(own(found, 'status'))}` } : {};
  };
  return { objectionTo, whyNone };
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
    const { objectionTo, whyNone } = compileObjection(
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

    const otherReads = avoidReads.filter(
      ({ place }) => place[place.indexOf('avoidNodes') + 1] !== 'conditions',
    );
    const notAvoided = (scope: Scope, node: KubeObject): string =>
      [`node ${nameOf(node)} is not avoided`, ...scope.aside(() => whyNone(scope, node))].join(': ');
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
        if (!name || operation === 'DELETE' || (operation === 'UPDATE' && appliedBefore())) {
          scope.notes?.push(
            name
              ? `the pod is on node ${name} already`
              : 'the pod has no node yet, and is judged when it is bound to one',
          );
          return [];
        }
        const node = nodeNamed(scope.view, name);
        const objection = objectionTo(scope, node);
        scope.notes?.push(objection ? `node ${name} is avoided` : notAvoided(scope, node));
        if (!objection) return [];
        const place = ['spec', 'nodeName'];
        if (message) return [{ place, message: message(scope, {}) }];
        const { condition } = objection;
        const why = [condition ?? [], nodeFacts(node, otherReads)].flat().join(', and ');
        const refusal = `this pod may not run on node ${name}`;
        return [
          {
            place,
            message: why ? `${refusal}: ${why}` : refusal,
            formerly: `${refusal}: ${condition ?? 'the policy avoids it'}`,
          },
        ];
      },
      mayRefuseNode(scope, name) {
        if (dependsOnPod) return true;
        const node = nodeNamed(scope.view, name);
        if (avoids(node)) return true;
        scope.notes?.push(notAvoided(scope, node));
        return false;
      },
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
