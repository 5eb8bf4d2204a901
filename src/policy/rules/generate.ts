import { z } from 'zod';
import { anyObject } from '../../expression/condition-schema.js';
import { compileValue } from '../../expression/template.js';
import { shapeOf } from '../../k8s/builtins.js';
import { apiVersionOf, groupKind, kindName, kindOf, sameKind } from '../../k8s/kinds.js';
import { nameOf, namespaceOf, type KubeObject } from '../../k8s/kube-object.js';
import { EvaluationError } from '../../util/errors.js';
import { isObject, withValueAt } from '../../util/json.js';
import { defineRuleType } from '../rule-type.js';
import { merge } from './mutate/merge.js';

export const generate = defineRuleType({
  schema: z
    .strictObject({ object: anyObject.describe('The companion, whose strings may hold templates.') })
    .describe('Keeps a companion object beside every matching one.'),

  kindNames: ({ object }) => [kindName(kindOf(object))],

  compile({ object }, { context: outer, bindings, kinds }) {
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
    const isNamespaced = bindings.resourceOf(kind)?.namespaced !== false;
    const followed = (kinds === '*' ? [] : kinds).map((trigger) => ({
      kind: trigger,
      namespace: '',
      verbs: ['list', 'watch'],
    }));

    return [
      {
        type: 'controller',
        controller: 'generate',
        summary: 'generates objects',
        permissions: [
          ...followed,
          { kind, namespace: '', verbs: ['list', 'watch', 'create', 'patch', 'delete'] },
        ],
        kind,
        render(scope) {
          // Merging into nothing gives every field the type that its schema wants.
          const made = merge({}, template.render(scope), shapeOf(kind));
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
