import { builtinCatalog } from '../../k8s/builtins.js';
import { ADD_ON_KINDS, LEFT_OUT_GROUPS } from '../../k8s/cluster-start.js';
import { kindName, type KindCatalog } from '../../k8s/kinds.js';
import type { Route } from '../../policy/policy.js';
import { isInWildcard } from '../../policy/requests/routes.js';
import type { JsonObject } from '../../util/json.js';
import { Untranslatable } from './vap-builder.js';
import type { RequestType } from './view.js';

/** No webhook is asked about this group's objects, while a ValidatingAdmissionPolicy is asked about some. */
const ADMISSION_GROUP = 'admissionregistration.k8s.io';
const REVIEW_GROUPS = ['authentication.k8s.io', 'authorization.k8s.io'];

export function requestTypeOf(
  { kind, subresource, operation, onlyIfChanged }: Route,
  catalog: KindCatalog,
): RequestType {
  if (kind === '*') return { resource: kind, subresource, operation, onlyIfChanged };
  const resource = catalog.find(kind);
  if (!resource)
    throw new Untranslatable(
      `the resource of ${kindName(kind)} is not known; add its CustomResourceDefinition to the input`,
    );
  if (kind.group === ADMISSION_GROUP)
    throw new Untranslatable('the API server asks no webhook about admission configuration');
  if (REVIEW_GROUPS.includes(kind.group))
    throw new Untranslatable('the API server applies no ValidatingAdmissionPolicy to reviews');
  return { resource, subresource, operation, onlyIfChanged };
}

const withSubresource = (plural: string, subresource: string): string =>
  subresource ? `${plural}/${subresource}` : plural;

/** One rule for each group, version and set of operations. */
export function resourceRules(requestTypes: readonly RequestType[]): JsonObject[] {
  const resources = new Map<
    string,
    { group: string; version: string; name: string; operations: Set<string> }
  >();
  for (const { resource, subresource, operation } of requestTypes) {
    const { group, version, plural } =
      resource === '*' ? { group: '*', version: '*', plural: '*' } : resource;
    const name = withSubresource(plural, subresource);
    const key = `${group} ${version} ${name}`;
    resources.set(key, {
      group,
      version,
      name,
      operations: (resources.get(key)?.operations ?? new Set()).add(operation),
    });
  }
  const rules = new Map<string, JsonObject & { resources: string[] }>();
  for (const { group, version, name, operations } of resources.values()) {
    // The API server refuses a list in which a wildcard has company.
    const key = [group, version, ...operations, group === '*' ? name : ''].join(' ');
    const rule = rules.get(key) ?? {
      apiGroups: [group],
      apiVersions: [version],
      operations: [...operations],
      resources: [],
    };
    rule.resources.push(name);
    rules.set(key, rule);
  }
  return [...rules.values()];
}

/** What `*` leaves out. */
export function excludedResourceRules(requestTypes: readonly RequestType[]): JsonObject[] {
  const subresources = [
    ...new Set(requestTypes.flatMap(({ resource, subresource }) => (resource === '*' ? [subresource] : []))),
  ];
  if (subresources.length === 0) return [];
  const kinds = [
    ...builtinCatalog.preferred.filter(
      (kind) => !isInWildcard(kind) && !LEFT_OUT_GROUPS.includes(kind.group),
    ),
    ...Object.entries(ADD_ON_KINDS).flatMap(([group, plurals]) =>
      Object.values(plurals).map((plural) => ({ group, plural })),
    ),
  ];
  const rule = (apiGroups: string[], resources: string[]): JsonObject => ({
    apiGroups,
    apiVersions: ['*'],
    operations: ['*'],
    resources,
  });
  return [
    rule([...LEFT_OUT_GROUPS, ADMISSION_GROUP], ['*/*']),
    ...[...new Set(kinds.map(({ group }) => group))].map((group) =>
      rule(
        [group],
        kinds
          .filter((kind) => kind.group === group)
          .flatMap(({ plural }) => subresources.map((name) => withSubresource(plural, name))),
      ),
    ),
  ];
}
