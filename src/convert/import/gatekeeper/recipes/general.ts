import { RE2JS, RE2JSException } from 're2js';
import { z } from 'zod';
import { parsePath } from '../../../../expression/path-syntax.js';
import {
  binary,
  conditionalChain,
  literal,
  NULL,
  raw,
  select,
  selectOptional,
} from '../../../cel-printer.js';
import { isSet } from '../../builders/conditions.js';
import { requireRule } from '../../builders/rules.js';
import { trailingStar, type PolicyDraft } from '../draft.js';
import {
  ANY_KIND,
  exempting,
  INGRESSES,
  NO_UPDATE,
  noneByDefault,
  ranges,
  recipe,
  SERVICES,
  strings,
} from './recipe.js';

/** The template of the same name in Gatekeeper's own demo takes bare keys. */
const requiredKeys = z
  .array(
    z.preprocess(
      (entry) => (typeof entry === 'string' ? { key: entry } : entry),
      z.object({ key: z.string(), allowedRegex: z.string().optional() }),
    ),
  )
  .default([]);

const MATCHES_NOTHING = '[^\\s\\S]';

function isRegex(source: string): boolean {
  try {
    RE2JS.compile(source);
    return true;
  } catch (error) {
    if (error instanceof RE2JSException) return false;
    throw error;
  }
}

const withValidRegexes = (draft: PolicyDraft, entries: z.infer<typeof requiredKeys>) =>
  entries.map(({ key, allowedRegex }) => {
    if (!allowedRegex) return { key };
    if (isRegex(allowedRegex)) return { key, allowedRegex };
    draft.notes.push(
      `allowedRegex ${allowedRegex} is not valid RE2, so no value of ${key} will pass, as in Gatekeeper`,
    );
    return { key, allowedRegex: MATCHES_NOTHING };
  });

const TEMPLATE_KINDS = [
  'ReplicationController',
  'ReplicaSet',
  'Deployment',
  'StatefulSet',
  'DaemonSet',
  'Job',
];

function serviceAccountOf(root: 'object' | 'oldObject'): string {
  const object = raw(root);
  const kind = select(object, 'kind');
  const none = raw('optional.none()');
  const ofPodAt = (...keys: string[]) => selectOptional(object, ...keys, 'spec', 'serviceAccountName');
  return conditionalChain(
    [
      [binary(object, '==', NULL), none],
      [binary(kind, '==', literal('Pod')), ofPodAt()],
      [binary(kind, '==', literal('CronJob')), ofPodAt('spec', 'jobTemplate', 'spec', 'template')],
      [binary(kind, 'in', literal(TEMPLATE_KINDS)), ofPodAt('spec', 'template')],
    ],
    none,
  ).text;
}

const deprecations = z
  .array(z.object({ deprecatedAPI: z.string(), kinds: strings, targetAPI: z.string() }).partial())
  .default([])
  .transform((all) =>
    all.filter((entry) => entry.deprecatedAPI && entry.kinds && entry.targetAPI !== undefined),
  );

export const GENERAL_RECIPES = {
  K8sAllowedRepos: recipe({ repos: strings.optional() }, {}, (draft) =>
    draft.skipWithout('repos', 'repository'),
  ),

  K8sAllowedReposv2: recipe({ allowedImages: strings.optional() }, {}, (draft, { allowedImages }) => {
    if (allowedImages) draft.setPatterns('allowedImages', allowedImages.map(trailingStar));
    draft.skipWithout('allowedImages', 'image');
  }),

  K8sDisallowedRepos: recipe({ repos: noneByDefault }),
  K8sDisallowedTags: recipe({ tags: noneByDefault, ...exempting }),
  K8sImageDigests: recipe(exempting),
  K8sDisallowInteractiveTTY: recipe(exempting),
  K8sRequiredProbes: recipe({ probes: noneByDefault, probeTypes: noneByDefault }, NO_UPDATE),
  K8sPSPAutomountServiceAccountTokenPod: recipe({}, NO_UPDATE),

  K8sBlockEndpointEditDefaultRole: recipe({}),
  K8sDisallowAnonymous: recipe({
    allowedRoles: noneByDefault,
    disallowAuthenticated: z.boolean().default(false),
  }),

  K8sBlockLoadBalancer: recipe({}, { only: [{ kinds: ['Service'] }] }),
  K8sBlockNodePort: recipe({}, { only: [{ kinds: ['Service'] }] }),
  K8sExternalIPs: recipe({ allowedIPs: noneByDefault }, { only: [SERVICES] }),
  K8sBlockWildcardIngress: recipe({}, { only: [{ kinds: ['Ingress'] }] }),
  K8sHttpsOnly: recipe({ tlsOptional: z.boolean().default(false) }, { only: [INGRESSES] }),

  K8sReplicaLimits: recipe(
    { ranges: ranges('min_replicas', 'max_replicas').default([]) },
    ANY_KIND,
    (draft) => {
      // The library's policy takes a missing count as 1, while in Gatekeeper it fits no range.
      const path = 'object.spec.replicas';
      draft.replaceConditions((condition) =>
        condition.path && parsePath(condition.path).text === path ? { ...condition, path } : undefined,
      );
      draft.rule('range').message =
        `spec.replicas is {{ ${path} }}, which is in no allowed range: {{ params.ranges }}`;
      draft.guard('range', isSet('object.spec'));
    },
  ),

  K8sRequiredAnnotations: recipe(
    { annotations: requiredKeys, message: z.string().optional() },
    ANY_KIND,
    (draft, { annotations }) => {
      draft.params.annotations = withValidRegexes(draft, annotations);
      draft.params.message = undefined;
    },
  ),

  K8sRequiredLabels: recipe(
    { labels: requiredKeys, message: z.string().optional() },
    { ...ANY_KIND, hasCel: true },
    (draft, { labels, message }) => {
      draft.params.labels = withValidRegexes(draft, labels);
      if (message) for (const rule of draft.spec.rules) rule.message = '{{ params.message }}';
    },
  ),

  NoUpdateServiceAccount: recipe(
    { allowedUsers: noneByDefault, allowedGroups: noneByDefault },
    { ...ANY_KIND, operations: ['UPDATE'] },
    (draft) => {
      const named = [isSet('variables.account'), isSet('variables.oldAccount')];
      draft.spec.variables = [
        { name: 'account', cel: serviceAccountOf('object') },
        { name: 'oldAccount', cel: serviceAccountOf('oldObject') },
      ];
      draft.guard('unchanged', ...named);
      draft.spec.rules.push(
        requireRule('named', {
          require: named,
          message: 'serviceAccountName must be set both before and after an update',
        }),
      );
    },
  ),

  VerifyDeprecatedAPI: recipe(
    { kvs: deprecations, k8sVersion: z.union([z.number(), z.string()]).optional() },
    ANY_KIND,
    (draft) => draft.skipWithout('k8sVersion', 'manifest', 'request'),
  ),
};
