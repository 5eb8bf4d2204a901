import { nearest } from '../../../util/suggest.js';
import { quote } from '../../../util/text.js';

// Kubernetes refuses any other resource name that has no domain.

const OF_CONTAINERS = ['cpu', 'memory', 'ephemeral-storage'];
const OF_QUOTAS = [
  ...OF_CONTAINERS.flatMap((name) => [name, `requests.${name}`, `limits.${name}`]),
  'requests.storage',
  'pods',
  'services',
  'services.nodeports',
  'services.loadbalancers',
  'configmaps',
  'secrets',
  'persistentvolumeclaims',
  'replicationcontrollers',
  'resourcequotas',
];

/** The name under which the root `podResources` is declared. */
export const POD_RESOURCES = 'podResources';

const NAMES_BY_FIELD: readonly (readonly [RegExp, readonly string[]])[] = [
  [
    /^(core\.v1\.ResourceRequirements\.|core\.v1\.PodSpec\.overhead$|node\.v1\.Overhead\.|podResources\.)/,
    OF_CONTAINERS,
  ],
  [/^core\.v1\.(VolumeResourceRequirements\.|PersistentVolume(Spec|ClaimStatus)\.capacity$)/, ['storage']],
  [/^core\.v1\.NodeStatus\.(capacity|allocatable)$/, [...OF_CONTAINERS, 'pods']],
  [/^core\.v1\.LimitRangeItem\./, [...OF_CONTAINERS, 'storage']],
  [/^core\.v1\.ResourceQuota(Spec|Status)\./, OF_QUOTAS],
];

const OPEN_ENDED = /\/|^(requests\.)?hugepages-|^attachable-volumes-/;

/** Why a map of resources never has this key, if it is such a map and never has. */
export function whyNoResource(declaredAs: string | undefined, name: string): string | undefined {
  const names = NAMES_BY_FIELD.find(([field]) => field.test(declaredAs ?? ''))?.[1];
  if (!names || names.includes(name) || OPEN_ENDED.test(name)) return undefined;
  const dotted = names.find((known) => known.startsWith(`${name}.`));
  // `gpu` is one letter from `cpu`, and is not meant for it.
  const likely = /gpu|tpu/i.test(name) ? undefined : nearest(name, names);
  const fix = dotted
    ? `write a name that has dots as ['${dotted}']`
    : likely
      ? `did you mean "${likely}"?`
      : `use ${names.join(', ')}, or a name with its domain, as in ['nvidia.com/gpu']`;
  return `there is no resource ${quote(name)}; ${fix}`;
}
