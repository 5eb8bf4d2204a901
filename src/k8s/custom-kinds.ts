import { dig, listAt, objectAt, own, textAt, type Value } from '../util/json.js';
import { groupKind, KindCatalog, kindName, kindOf, sameKind, type ApiResource } from './kinds.js';

export const CRD = { group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition' };
const USUAL_REPLICAS_PATH = '.spec.replicas';
const VERBS = ['create', 'delete', 'get', 'list', 'patch', 'update', 'watch'];

export const isCrd = (value: Value): boolean => sameKind(kindOf(value), CRD);

/** Kubernetes prefers v2 to v1, and any stable version to a beta, and that to an alpha. */
function rankOf(version: string): number {
  const [, major, stage, minor = 0] = /^v(\d+)(?:(alpha|beta)(\d+))?$/.exec(version) ?? [];
  if (major === undefined) return 0;
  return (['alpha', 'beta', undefined].indexOf(stage) + 1) * 1e12 + Number(major) * 1e6 + Number(minor);
}

const entryFor = (crd: Value, version: string): Value =>
  listAt(crd, 'spec', 'versions').find((one) => own(one, 'name') === version);

/** The field that `scale` sets at one version of a CRD, unless it is the usual one. */
export function replicasOf(crd: Value, version: string): Pick<ApiResource, 'replicasAt'> {
  const entry = entryFor(crd, version);
  const path = textAt(entry, 'subresources', 'scale', 'specReplicasPath') ?? USUAL_REPLICAS_PATH;
  return path === USUAL_REPLICAS_PATH ? {} : { replicasAt: path.split('.').slice(1) };
}

function resourcesOf(crd: Value): ApiResource[] {
  const spec = own(crd, 'spec');
  const group = textAt(spec, 'group');
  const kind = textAt(spec, 'names', 'kind');
  if (!group || !kind) return [];
  return listAt(spec, 'versions')
    .filter((entry) => own(entry, 'served') !== false)
    .map((entry) => ({ entry, version: textAt(entry, 'name') ?? '' }))
    .sort((left, right) => rankOf(right.version) - rankOf(left.version))
    .map(({ entry, version }, position) => ({
      group,
      kind,
      version,
      plural: textAt(spec, 'names', 'plural') ?? `${kind.toLowerCase()}s`,
      namespaced: textAt(spec, 'scope') !== 'Cluster',
      preferred: position === 0,
      verbs: VERBS,
      subresources: Object.keys(objectAt(entry, 'subresources')),
      ...replicasOf(crd, version),
    }));
}

const schemasOf = (crd: Value): [string, Value][] =>
  resourcesOf(crd).map((resource) => [
    kindName(resource),
    dig(entryFor(crd, resource.version), 'schema', 'openAPIV3Schema'),
  ]);

/** The catalog as it would be once the CustomResourceDefinitions among `objects` were installed. */
export function withCustomKinds(catalog: KindCatalog, objects: readonly Value[]): KindCatalog {
  const crds = objects.filter(isCrd);
  const added = crds.flatMap(resourcesOf);
  if (added.length === 0) return catalog;
  const replaced = new Set(added.map(groupKind));
  return new KindCatalog(
    [...catalog.resources.filter((known) => !replaced.has(groupKind(known))), ...added],
    { schemas: new Map(crds.flatMap(schemasOf)) },
  );
}
