import { RE2JS, RE2JSException } from 're2js';
import { z } from 'zod';
import { isSet, trailingStar, type Draft } from '../draft.js';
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

const requiredKeys = z.array(z.object({ key: z.string(), allowedRegex: z.string().optional() })).default([]);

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

const withValidRegexes = (draft: Draft, entries: z.infer<typeof requiredKeys>) =>
  entries.map(({ key, allowedRegex }) => {
    if (!allowedRegex) return { key };
    if (isRegex(allowedRegex)) return { key, allowedRegex };
    draft.notes.push(
      `allowedRegex ${allowedRegex} is not valid RE2, so no value of ${key} will pass, as in Gatekeeper`,
    );
    return { key, allowedRegex: MATCHES_NOTHING };
  });

const serviceAccountOf = (root: string): string =>
  [
    `${root} == null ? optional.none()`,
    `: ${root}.kind == 'Pod' ? ${root}.?spec.?serviceAccountName`,
    `: ${root}.kind == 'CronJob' ? ${root}.?spec.?jobTemplate.?spec.?template.?spec.?serviceAccountName`,
    `: ${root}.kind in ['ReplicationController', 'ReplicaSet', 'Deployment', 'StatefulSet', 'DaemonSet', 'Job']`,
    `  ? ${root}.?spec.?template.?spec.?serviceAccountName`,
    ': optional.none()',
  ].join('\n');

const deprecations = z
  .array(z.object({ deprecatedAPI: z.string(), kinds: strings, targetAPI: z.string() }).partial())
  .default([])
  .transform((all) =>
    all.filter((entry) => entry.deprecatedAPI && entry.kinds && entry.targetAPI !== undefined),
  );

export const GENERAL_RECIPES = {
  K8sAllowedRepos: recipe({ repos: strings.optional() }, {}, (draft) =>
    draft.idleWithout('repos', 'repository'),
  ),

  K8sAllowedReposv2: recipe({ allowedImages: strings.optional() }, {}, (draft, { allowedImages }) => {
    if (allowedImages) draft.setPatterns('allowedImages', allowedImages.map(trailingStar));
    draft.idleWithout('allowedImages', 'image');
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
      draft.rewrite('object.spec.replicas ?? 1', 'object.spec.replicas');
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
      draft.spec.rules.push({
        name: 'named',
        require: named,
        message: 'serviceAccountName must be set both before and after an update',
      });
    },
  ),

  VerifyDeprecatedAPI: recipe(
    { kvs: deprecations, k8sVersion: z.union([z.number(), z.string()]).optional() },
    ANY_KIND,
    (draft) => draft.idleWithout('k8sVersion', 'manifest', 'request'),
  ),
};
