import { z } from 'zod';
import type { ConditionSpec } from '../../../../expression/condition-schema.js';
import type { RuleSpec } from '../../../../policy/schema.js';
import {
  and,
  binary,
  cel,
  literal,
  raw,
  selectOptional,
  stringLiteral,
  macro,
  type CelExpr,
} from '../../../cel-printer.js';
import { celCondition, isEqualTo, isSet } from '../../builders/conditions.js';
import { requireRule } from '../../builders/rules.js';
import { ANYTHING, exactly } from '../draft.js';
import { ANY_KIND, INGRESSES, ranges, recipe, SERVICES, strings } from './recipe.js';

const isA = (apiVersion: string, kind: string): ConditionSpec[] => [
  isEqualTo('object.kind', kind),
  isEqualTo('object.apiVersion', apiVersion),
];

const SCALE_TARGETS = ['Deployment', 'StatefulSet', 'ReplicaSet', 'ReplicationController'];
const REFERENCE_FIELDS = ['apiVersion', 'kind', 'name'];

const targetVariables: RuleSpec['variables'] = SCALE_TARGETS.map((kind) => ({
  name: `target${kind}`,
  lookup: { kind, name: '{{ object.spec.scaleTargetRef.name }}' },
}));

const targetExists: ConditionSpec = {
  any: SCALE_TARGETS.map((kind) => ({
    all: [
      isEqualTo('object.spec.scaleTargetRef.kind', kind),
      { path: `variables.target${kind}.apiVersion`, equals: '{{ object.spec.scaleTargetRef.apiVersion }}' },
    ],
  })),
};

function blocksEvictions(budget: string): ConditionSpec {
  const orEmpty = cel`${selectOptional(raw(budget), 'spec', 'maxUnavailable')}.orValue(${stringLiteral('')})`;
  const isNumber = binary(cel`type(${orEmpty})`, '!=', raw('string'));
  return celCondition(and(isNumber, binary(cel`${budget}.spec.maxUnavailable`, '<=', literal(0))));
}

const matchLabelsOf = (root: string): CelExpr =>
  cel`${selectOptional(raw(root), 'spec', 'selector', 'matchLabels')}.orValue(${literal({})})`;

const HAS_LABEL = and(
  binary(raw('key'), 'in', raw('variables.labels')),
  binary(raw('variables.labels[key]'), '==', raw('value')),
);

/** Gatekeeper compares selectors with selectors, and takes any percentage as more than any number. */
const BUDGET_RULES: RuleSpec[] = [
  requireRule('budget', {
    when: [isEqualTo('object.kind', 'PodDisruptionBudget')],
    require: [isSet('object.spec'), { not: blocksEvictions('object') }],
    message: 'a budget needs a spec, in which maxUnavailable is not 0',
  }),
  requireRule('covering-budgets', {
    match: { withoutNamespace: 'Skip' },
    variables: [
      { name: 'budgets', lookup: { kind: 'PodDisruptionBudget.v1.policy', namespace: '{{ namespace }}' } },
      { name: 'labels', cel: matchLabelsOf('object').text },
    ],
    forEach: { path: 'variables.budgets[*]', as: 'budget' },
    when: [celCondition(macro(matchLabelsOf('budget'), 'all', 'key, value', HAS_LABEL))],
    require: [
      {
        not: blocksEvictions('budget'),
        message: 'budget {{ budget.metadata.name }} covers this object, and its maxUnavailable is 0',
      },
      {
        cel: [
          '!budget.?spec.?minAvailable.hasValue() || !object.?spec.?replicas.hasValue() ||',
          'type(budget.spec.minAvailable) != string && object.spec.replicas > budget.spec.minAvailable',
        ].join('\n'),
        message:
          'budget {{ budget.metadata.name }} has minAvailable {{ budget.spec.minAvailable }}, which must be a number below the {{ object.spec.replicas }} replicas',
      },
    ],
  }),
];

export const CLUSTER_STATE_RECIPES = {
  K8sHorizontalPodAutoscaler: recipe(
    {
      ranges: ranges('min_replicas', 'max_replicas').optional(),
      minimumReplicaSpread: z.number().optional(),
      enforceScaleTargetRef: z.boolean().optional(),
    },
    { only: [{ kinds: ['HorizontalPodAutoscaler'] }] },
    (draft, { enforceScaleTargetRef }) => {
      for (const name of ['range', 'spread'])
        draft.guard(name, isSet('object.spec.minReplicas'), isSet('object.spec.maxReplicas'));
      draft.skipWithout('ranges', 'range');
      draft.skipWithout('minimumReplicaSpread', 'spread');
      // The target rule's lookups would keep four kinds watched for nothing.
      if (!enforceScaleTargetRef) {
        draft.params.enforceScaleTargetRef = undefined;
        draft.drop('target');
        return;
      }
      draft.guard('target', ...REFERENCE_FIELDS.map((field) => isSet(`object.spec.scaleTargetRef.${field}`)));
      Object.assign(draft.rule('target'), {
        match: { withoutNamespace: 'Skip' },
        variables: targetVariables,
        require: [targetExists],
      });
    },
  ),

  K8sPodDisruptionBudget: recipe({}, ANY_KIND, (draft) => {
    draft.spec.rules = structuredClone(BUDGET_RULES);
  }),

  K8sStorageClass: recipe(
    { allowedStorageClasses: strings.default(['*']), includeStorageClassesInMessage: z.boolean().optional() },
    ANY_KIND,
    (draft, { allowedStorageClasses: names, includeStorageClassesInMessage }) => {
      const kind = 'StorageClass.v1.storage.k8s.io';
      draft.params.includeStorageClassesInMessage = undefined;
      draft.setPatterns('allowedStorageClasses', names.includes('*') ? [ANYTHING] : names.map(exactly));
      for (const rule of draft.spec.rules) {
        const lookup = rule.variables?.find(({ name }) => name === 'class')?.lookup;
        if (!lookup?.name)
          throw new Error(`the library's rule "${rule.name}" looks up no StorageClass by name`);
        lookup.kind = kind;
        rule.match = undefined;
        if (includeStorageClassesInMessage === false)
          rule.message = `storageClassName is ${lookup.name}, but must name a StorageClass that exists and is allowed`;
      }
      draft.guard('claim', ...isA('v1', 'PersistentVolumeClaim'));
      draft.guard('claim-templates', ...isA('apps/v1', 'StatefulSet'));
      draft.spec.rules.push(
        requireRule('any-class', {
          variables: [{ name: 'classes', lookup: { kind } }],
          require: [{ some: 'variables.classes[*].metadata.name', exists: true }],
          message: 'the cluster has no StorageClass',
        }),
      );
    },
  ),

  K8sUniqueIngressHost: recipe({}, { only: [INGRESSES], judgesEveryUpdate: true }, (draft) => {
    const rule = draft.rule('host');
    // One Ingress is served under both groups. Without a common owner, it would clash with itself.
    rule.variables = [
      { name: 'identity', cel: cel`[namespace, object.?metadata.?name.orValue(${stringLiteral('')})]`.text },
    ];
    rule.unique = {
      keys: ['object.spec.rules[*].host'],
      of: { kinds: ['Ingress.networking.k8s.io', 'Ingress.extensions'] },
      owner: 'variables.identity',
      onUpdate: 'AllKeys',
    };
  }),

  K8sUniqueServiceSelector: recipe({}, { only: [SERVICES], judgesEveryUpdate: true }, (draft) => {
    draft.spec.description = 'No two Services, in any namespaces, have the same selector or both have none.';
    draft.rule('selector').unique = {
      keys: ['object.spec.selector ?? {}'],
      of: { kinds: ['Service'] },
      onUpdate: 'AllKeys',
    };
  }),
};
