// Admission policies name resources by their plurals, and Tallygate names kinds.
import { builtinCatalog } from '../../../k8s/builtins.js';
import { groupKind, kindName, type ApiResource, type KindCatalog } from '../../../k8s/kinds.js';

/** A resource, of which less is known if it is custom and its CRD is not among the input. */
export type NamedResource = Pick<ApiResource, 'group' | 'kind' | 'plural'> &
  Partial<Pick<ApiResource, 'namespaced' | 'subresources'>>;

/** Kubernetes has removed these, and manifests still have them. */
function removedResource(group: string, plural: string): NamedResource | undefined {
  if (plural === 'podsecuritypolicies' && ['policy', 'extensions'].includes(group))
    return { group, plural, kind: 'PodSecurityPolicy', namespaced: false };
  const successor = ['apps', 'networking.k8s.io'].flatMap(
    (one) => builtinCatalog.findByPlural(one, plural) ?? [],
  )[0];
  return group === 'extensions' && successor ? { ...successor, group } : undefined;
}

/** Undefined if no cluster can have it: a custom group has a dot. */
export function resourceNamed(
  group: string,
  plural: string,
  catalog: KindCatalog,
): NamedResource | undefined {
  const known = catalog.findByPlural(group, plural) ?? removedResource(group, plural);
  return known ?? (group.includes('.') ? { group, plural, kind: plural } : undefined);
}

export const isKindKnown = ({ kind, plural }: NamedResource): boolean => kind !== plural;

/** As a policy writes it. It is pinned if expressions that expect these versions would misread the preferred one. */
export function nameInPolicy(
  resource: NamedResource,
  versions: readonly string[],
  catalog: KindCatalog,
): string {
  const { group, kind } = resource;
  const served = catalog.versionsOf(resource);
  const isBuiltin = builtinCatalog.find({ group, kind }) !== undefined;
  const fitsPreferred = versions.includes('*') || (isBuiltin && versions.includes(served[0] ?? ''));
  const version = isKindKnown(resource) ? served.find((one) => versions.includes(one)) : versions[0];
  if (!fitsPreferred && version) return kindName({ group, kind, version });
  const isUnambiguous =
    isBuiltin && (group === '' || catalog.named(kind).every((other) => other.group === group));
  return isUnambiguous ? kind : groupKind(resource);
}
