import { z } from 'zod';
import { anyObject } from '../../expression/condition-schema.js';
import type { Context } from '../../expression/context.js';
import { compileValue } from '../../expression/template.js';
import { API_GROUP } from '../../k8s/api-group.js';
import { shapeOf } from '../../k8s/builtins.js';
import { apiVersionOf, groupKind, kindName, kindOf, sameKind } from '../../k8s/kinds.js';
import { nameOf, namespaceOf, type KubeObject } from '../../k8s/kube-object.js';
import { EvaluationError } from '../../util/errors.js';
import { isObject, withValueAt } from '../../util/json.js';
import type { Lifecycle, RequiredPermission } from '../capabilities.js';
import { defineRuleType } from '../rule-type.js';
import { merge } from './mutate/merge.js';

const retention = z.enum(['Delete', 'Retain']).optional();

const schema = z
  .strictObject({
    object: anyObject.describe('The companion, whose strings may hold templates.'),
    from: z
      .string()
      .regex(/^\{\{[^]*\}\}$/, 'must be one template that gives an object')
      .optional()
      .describe('A template for fields to start from, such as those of an object that is copied.'),
    synchronize: z
      .boolean()
      .optional()
      .describe('False makes the companion once, and then leaves it to its users. Default: true.'),
    whenRuleRemoved: retention.describe(
      'What becomes of the companion when the rule or its policy goes. Default: Delete, if it is synchronized.',
    ),
    whenTriggerRemoved: retention.describe(
      'What becomes of it when the object beside it is deleted or stops matching. Default: Delete, if it is synchronized.',
    ),
    addedFields: z
      .enum(['Remove', 'Keep'])
      .optional()
      .describe('What becomes of fields that others add outside its metadata and status. Default: Remove.'),
  })
  .describe('Keeps a companion object beside every matching one.');

const RECORDS: RequiredPermission = {
  kind: { group: API_GROUP, kind: 'GateRecord' },
  namespace: '',
  isInOwnNamespace: true,
  verbs: ['list', 'watch', 'create', 'update', 'delete'],
};

function lifecycleOf(spec: z.infer<typeof schema>, context: Context): Lifecycle {
  const { synchronize = true } = spec;
  const usual = synchronize ? 'Delete' : 'Retain';
  const { whenRuleRemoved = usual, whenTriggerRemoved = usual } = spec;
  if (!synchronize && spec.addedFields === 'Remove')
    context.at('addedFields').error('with synchronize: false nothing is repaired; remove one of the two');
  return { synchronize, whenRuleRemoved, whenTriggerRemoved };
}

export const generate = defineRuleType({
  schema,

  kindNames: ({ object }) => [kindName(kindOf(object))],

  compile(spec, { context: outer, bindings, kinds }) {
    const { object } = spec;
    const context = outer.at('object');
    const kind = kindOf(object);
    if (!kind.kind || !kind.version || `${kind.kind}${apiVersionOf(kind)}`.includes('{{')) {
      context.error('the object needs an apiVersion and a kind, without templates');
    } else {
      bindings.resolve(kindName(kind), context.at('kind'));
    }
    if (!nameOf(object))
      context.error('the object needs a metadata.name, such as "{{ object.metadata.name }}"');
    if (kinds === '*') outer.error('generate needs the kinds that it follows to be named in match.kinds');
    else if (kinds.some((trigger) => sameKind(trigger, kind)))
      outer.warn(`objects that this rule makes never trigger it, though they are of kind ${groupKind(kind)}`);
    const template = compileValue(object, context);
    const from = spec.from === undefined ? undefined : compileValue(spec.from, outer.at('from'));
    const isNamespaced = bindings.resourceOf(kind)?.namespaced !== false;
    const follows = kinds === '*' ? [] : kinds;

    return [
      {
        type: 'controller',
        controller: 'generate',
        summary: 'generates objects',
        permissions: [
          ...follows
            .filter((trigger) => !bindings.isAbsent(trigger))
            .map((trigger) => ({ kind: trigger, namespace: '', verbs: ['list', 'watch'] })),
          { kind, namespace: '', verbs: ['list', 'watch', 'create', 'patch', 'delete'] },
          RECORDS,
        ],
        kind,
        follows,
        lifecycle: lifecycleOf(spec, outer),
        keepsAddedFields: spec.addedFields === 'Keep',
        render(scope) {
          // Merging into nothing gives every field the type that its schema wants.
          const start = merge({}, from?.render(scope) ?? {}, shapeOf(kind), [], scope);
          const made = merge(start, template.render(scope), shapeOf(kind), [], scope);
          if (!isObject(made) || !nameOf(made)) throw new EvaluationError('the generated object has no name');
          const { namespace } = scope.subject;
          return isNamespaced && namespace && !namespaceOf(made)
            ? (withValueAt(made, ['metadata', 'namespace'], namespace) as KubeObject)
            : made;
        },
      },
    ];
  },
});
