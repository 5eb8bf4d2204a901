import { childShape, itemKeyOf, mergeKeysOf, type ObjectShape, type Shape } from '../../../k8s/builtins.js';
import { isList, isObject, own, type Json, type JsonObject, type Value } from '../../../util/json.js';

// OpenAPI doesn't say which fields exclude each other, so these tables follow the API server's validation.

/** Each gives the fields of a type of which at most one may be set. */
const ONE_OF: Readonly<Record<string, (fields: readonly string[]) => readonly string[]>> = {
  EnvVar: () => ['value', 'valueFrom'],
  EnvVarSource: (fields) => fields,
  EnvFromSource: () => ['configMapRef', 'secretRef'],
  Volume: (fields) => fields.filter((field) => field !== 'name'),
  VolumeProjection: (fields) => fields,
  VolumeMount: () => ['subPath', 'subPathExpr'],
  DownwardAPIVolumeFile: () => ['fieldRef', 'resourceFieldRef'],
  Probe: () => ['exec', 'httpGet', 'tcpSocket', 'grpc'],
  LifecycleHandler: (fields) => fields,
  PodResourceClaim: () => ['resourceClaimName', 'resourceClaimTemplateName'],
  PersistentVolumeSpec: (fields) =>
    fields.filter(
      (field) =>
        !/^(accessModes|capacity|claimRef|mountOptions|nodeAffinity|persistentVolumeReclaimPolicy|storageClassName|volume.*)$/.test(
          field,
        ),
    ),
  IngressBackend: () => ['service', 'resource'],
  ServiceBackendPort: () => ['name', 'number'],
  PodDisruptionBudgetSpec: () => ['minAvailable', 'maxUnavailable'],
};

/** The field that says which member is set, and for each member the values that allow it. */
type Discriminated = readonly [discriminator: string, members: Readonly<Record<string, readonly Value[]>>];

const STRATEGY: Discriminated = ['type', { rollingUpdate: ['RollingUpdate', undefined] }];
const PROFILE: Discriminated = ['type', { localhostProfile: ['Localhost'] }];
const DISCRIMINATED: Readonly<Record<string, Discriminated>> = {
  DeploymentStrategy: STRATEGY,
  StatefulSetUpdateStrategy: STRATEGY,
  SeccompProfile: PROFILE,
  AppArmorProfile: PROFILE,
  Toleration: ['operator', { value: ['Equal', 'Lt', 'Gt', undefined] }],
  ServiceSpec: ['sessionAffinity', { sessionAffinityConfig: ['ClientIP'] }],
};

/** The fields that can't stay in `after`. With `overwrite` the newcomer wins; else what was there. */
function losers(
  before: Value,
  after: JsonObject,
  { name, fields }: ObjectShape,
  overwrite: boolean,
): string[] {
  const type = name.slice(name.lastIndexOf('.') + 1);
  const isSet = (field: string): boolean => (own(after, field) ?? '') !== '';
  const members = ONE_OF[type]?.([...fields.keys()]).filter(isSet) ?? [];
  const old = members.filter((field) => (own(before, field) ?? '') !== '');
  const added = members.filter((field) => !old.includes(field));
  if (old.length > 0 && added.length > 0) return overwrite ? old : added;

  const [discriminator, allowing = {}] = DISCRIMINATED[type] ?? [];
  return Object.entries(allowing).flatMap(([member, values]) =>
    discriminator && isObject(before) && isSet(member) && !values.includes(own(after, discriminator))
      ? [member]
      : [],
  );
}

/** What an item was before. A strategic merge or a patch may have moved it. */
function formerItems(old: readonly Json[], list: Shape): (item: Json, at: number) => Value {
  let byKey: Map<string, Json> | undefined;
  return (item, at) => {
    const key = itemKeyOf(item, list);
    if (at < old.length && itemKeyOf(old[at], list) === key) return old[at];
    if (mergeKeysOf(list).length === 0) return undefined;
    byKey ??= new Map(old.toReversed().map((one) => [itemKeyOf(one, list), one]));
    return byKey.get(key) ?? old[at];
  };
}

/** `after`, in which no union that had a member in `before` has a second. Only what differs is visited. */
export function withOneMember(
  before: Value,
  after: Json,
  shape: Shape | undefined,
  overwrite: boolean,
): Json {
  if (before === after || before === undefined || !shape || shape.type === 'any') return after;
  if (isList(after)) {
    const old = isList(before) ? before : [];
    const kept = new Set(old);
    const formerOf = formerItems(old, shape);
    const items = after.map((item, at) =>
      kept.has(item) ? item : withOneMember(formerOf(item, at), item, childShape(shape, at), overwrite),
    );
    return items.every((item, at) => item === after[at]) ? after : items;
  }
  if (!isObject(after)) return after;
  const dropped = shape.type === 'object' ? losers(before, after, shape, overwrite) : [];
  const fields = Object.entries(after)
    .filter(([key]) => !dropped.includes(key))
    .map(
      ([key, value]) =>
        [key, value && withOneMember(own(before, key), value, childShape(shape, key), overwrite)] as const,
    );
  return dropped.length === 0 && fields.every(([key, value]) => value === after[key])
    ? after
    : Object.fromEntries(fields);
}
