import { z } from 'zod';
import { binary, cel, conditional, raw, selectOptional, stringLiteral } from '../../../cel-printer.js';
import { ANYTHING, exactly, trailingStar, type PolicyDraft, type TextPattern } from '../draft.js';
import {
  ANY_KIND,
  exempting,
  NO_UPDATE,
  noneByDefault,
  ranges,
  recipe,
  strings,
  type Traits,
} from './recipe.js';

const HAS_CEL: Traits = { hasCel: true };
const HAS_CEL_NO_UPDATE: Traits = { ...HAS_CEL, ...NO_UPDATE };

const upperCased = noneByDefault.transform((names) => names.map((name) => name.toUpperCase()));
const idRanges = ranges('min', 'max');
const groupRule = z.enum(['MustRunAs', 'MayRunAs', 'RunAsAny']).optional();
const userRule = z.enum(['MustRunAs', 'MustRunAsNonRoot', 'RunAsAny']).optional();
// For groups, absent ranges accept any value, and empty ones none.
const EVERY_ID = [{ min: 0, max: Number.MAX_SAFE_INTEGER }];
const groupIds = z.object({ rule: groupRule, ranges: idRanges.default(EVERY_ID) }).optional();

const seccomp = { allowedProfiles: noneByDefault, allowedLocalhostFiles: noneByDefault, ...exempting };
const starOrExact = (entry: string): TextPattern => (entry === '*' ? ANYTHING : exactly(entry));
const LOCAL_PROFILES: TextPattern = { text: 'localhost/', isPrefix: true };

/** The profile names that an entry allows besides its own text. */
function impliedProfiles(entry: string, files: readonly string[]): TextPattern[] {
  if (files.length === 0) return [];
  if (entry === 'RuntimeDefault') return [exactly('runtime/default'), exactly('docker/default')];
  if (entry === 'Unconfined') return [exactly('unconfined')];
  if (entry !== 'Localhost') return [];
  return files.map((file) => (file === '*' ? LOCAL_PROFILES : exactly(`localhost/${file}`)));
}

function adaptProfileNames(draft: PolicyDraft, entries: readonly string[], files: readonly string[]): void {
  draft.params.allowedLocalhostFiles = undefined;
  draft.setPatterns(
    'allowedProfiles',
    entries.flatMap((entry) => [
      entry === 'localhost/*' ? LOCAL_PROFILES : starOrExact(entry),
      ...impliedProfiles(entry, files),
    ]),
  );
  for (const [entry, name] of Object.entries({
    RuntimeDefault: 'runtime/default',
    Unconfined: 'unconfined',
  })) {
    if (files.length > 0 || !entries.includes(entry) || entries.includes(name) || entries.includes('*'))
      continue;
    draft.notes.push(
      `without allowedLocalhostFiles, ${entry} allows nothing, as in Gatekeeper's Rego; if Gatekeeper ran its CEL version, the default, add ${name} to params.allowedProfiles`,
    );
  }
}

/**
 * The container's value even for a field that only pods have, and the pod's only on a Pod.
 * The key is computed, or the compiler would warn that containers have no such field.
 */
function effectiveValue(field: string): string {
  const ofContainer = cel`container.?securityContext[?string(${stringLiteral(field)})]`;
  const isPod = binary(raw('object.kind'), '==', stringLiteral('Pod'));
  const ofPod = conditional(
    isPod,
    selectOptional(raw('object.spec'), 'securityContext', field),
    raw('optional.none()'),
  );
  return cel`${ofContainer}\n  .or(${ofPod})`.text;
}

export const POD_SECURITY_RECIPES = {
  K8sPSPAllowPrivilegeEscalationContainer: recipe(exempting, HAS_CEL_NO_UPDATE),
  K8sPSPHostNamespace: recipe({}, HAS_CEL_NO_UPDATE),
  K8sPSPHostProbesLifecycle: recipe(exempting, HAS_CEL_NO_UPDATE),
  K8sPSPHostProcess: recipe(exempting, HAS_CEL_NO_UPDATE),
  K8sPSPPrivilegedContainer: recipe(exempting, HAS_CEL_NO_UPDATE),
  K8sPSPReadOnlyRootFilesystem: recipe(exempting, HAS_CEL_NO_UPDATE),
  K8sPSPProcMount: recipe({ procMount: z.string().default('Default'), ...exempting }, HAS_CEL_NO_UPDATE),

  K8sPSPAppArmor: recipe({ allowedProfiles: strings.optional(), ...exempting }, HAS_CEL, (draft) =>
    draft.skipWithout('allowedProfiles', 'profile'),
  ),

  K8sPSPCapabilities: recipe(
    { allowedCapabilities: upperCased, requiredDropCapabilities: upperCased, ...exempting },
    HAS_CEL_NO_UPDATE,
  ),

  K8sPSPFlexVolumes: recipe(
    { allowedFlexVolumes: z.array(z.object({ driver: z.string().optional() })).optional() },
    NO_UPDATE,
    (draft, { allowedFlexVolumes }) => {
      draft.params.allowedFlexVolumes = allowedFlexVolumes?.filter(({ driver }) => driver !== undefined);
      draft.skipWithout('allowedFlexVolumes', 'driver');
    },
  ),

  K8sPSPForbiddenSysctls: recipe(
    { allowedSysctls: strings.default(['*']), forbiddenSysctls: noneByDefault },
    HAS_CEL_NO_UPDATE,
    (draft, params) => {
      for (const [name, entries] of Object.entries(params))
        draft.setPatterns(name, entries.map(trailingStar));
    },
  ),

  K8sPSPFSGroup: recipe(
    { rule: groupRule, ranges: idRanges.default([]) },
    { ...HAS_CEL_NO_UPDATE, ...ANY_KIND },
  ),

  K8sPSPHostFilesystem: recipe(
    {
      allowedHostPaths: z
        .array(z.object({ pathPrefix: z.string(), readOnly: z.boolean() }).partial())
        .default([])
        .transform((all) => all.filter(({ pathPrefix }) => pathPrefix !== undefined)),
    },
    HAS_CEL_NO_UPDATE,
  ),

  K8sPSPHostNetworkingPorts: recipe(
    {
      hostNetwork: z.boolean().default(false),
      min: z.number().optional(),
      max: z.number().optional(),
      ...exempting,
    },
    HAS_CEL_NO_UPDATE,
  ),

  K8sPSPSeccomp: recipe(seccomp, HAS_CEL, (draft, { allowedProfiles, allowedLocalhostFiles }) =>
    adaptProfileNames(draft, allowedProfiles, allowedLocalhostFiles),
  ),

  K8sPSPSeccompV2: recipe(
    seccomp,
    HAS_CEL,
    (draft, { allowedProfiles: types, allowedLocalhostFiles: files }) => {
      // A star among the files allows Localhost by itself.
      draft.setPatterns(
        'allowedProfiles',
        [...types, ...(files.includes('*') ? ['Localhost'] : [])].map(starOrExact),
      );
      draft.setPatterns('allowedLocalhostFiles', types.includes('*') ? [ANYTHING] : files.map(starOrExact));
    },
  ),

  K8sPSPSELinuxV2: recipe(
    {
      allowedSELinuxOptions: z
        .array(
          z.object({ user: z.string(), role: z.string(), type: z.string(), level: z.string() }).partial(),
        )
        .optional(),
      ...exempting,
    },
    NO_UPDATE,
    (draft) => draft.skipWithout('allowedSELinuxOptions', 'pod', 'container'),
  ),

  K8sPSPAllowedUsers: recipe(
    {
      runAsUser: z.object({ rule: userRule, ranges: idRanges.optional() }).optional(),
      runAsGroup: groupIds,
      supplementalGroups: groupIds,
      fsGroup: groupIds,
      ...exempting,
    },
    NO_UPDATE,
    (draft) => {
      for (const variable of draft.spec.rules.flatMap(({ variables = [] }) => variables))
        variable.cel = effectiveValue(variable.name);
    },
  ),

  K8sPSPVolumeTypes: recipe({ volumes: strings.optional() }, NO_UPDATE, (draft, { volumes }) => {
    if (volumes) draft.setPatterns('volumes', volumes.map(starOrExact));
    draft.skipWithout('volumes', 'type');
  }),
};
