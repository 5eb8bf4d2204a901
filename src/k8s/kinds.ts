import { textAt, type Value } from '../util/json.js';
import { asSubresourceOnly } from './subresource-bodies.js';

/** A kind in its API group (`''` is the core group), at one version or else at the preferred one. */
export interface KindRef {
  readonly group: string;
  readonly kind: string;
  readonly version?: string;
}

/** One served version of a kind: a row of the API server's discovery. */
export interface ApiResource extends KindRef {
  readonly version: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** Whether this is the version of the kind that rules see unless they pin one. */
  readonly preferred: boolean;
  readonly verbs: readonly string[];
  readonly subresources: readonly string[];
  /** The field that its `scale` subresource sets, if that is not `spec.replicas`. */
  readonly replicasAt?: readonly string[];
}

export const replicasFieldOf = (resource: ApiResource | undefined): readonly string[] =>
  resource?.replicasAt ?? ['spec', 'replicas'];

export const POD: KindRef = { group: '', kind: 'Pod' };
export const NODE: KindRef = { group: '', kind: 'Node' };
export const NAMESPACE: KindRef = { group: '', kind: 'Namespace' };
export const SECRET: KindRef = { group: '', kind: 'Secret' };
export const BINDING: KindRef = { group: '', kind: 'Binding' };

/** `Pod`, `Deployment.apps`: a kind's identity across versions. */
export const groupKind = ({ group, kind }: KindRef): string => (group ? `${kind}.${group}` : kind);

/** The kind as a policy writes it, with its version if that is pinned. */
export const kindName = (ref: KindRef): string =>
  ref.version ? [ref.kind, ref.version, ref.group].filter(Boolean).join('.') : groupKind(ref);

/** The kind under the plural that a CRD usually gives it, for where there is no CRD to ask. */
export const asUsualPlural = ({ group, kind }: KindRef): KindRef => ({
  group,
  kind: `${kind
    .toLowerCase()
    .replace(/(?<=[^aeiou])y$/, 'ie')
    .replace(/(s|x|z|ch|sh)$/, '$1e')}s`,
});

export const sameKind = (left: KindRef, right: KindRef): boolean =>
  left.kind === right.kind && left.group === right.group;

/** A kind that Kubernetes has removed, or a subresource's body. Manifests have them; no cluster need be waited for. */
export function isOnlyInFiles(kind: KindRef): boolean {
  const body = asSubresourceOnly(kind);
  // The options of a CONNECT are made from its URL, so no manifest has them.
  if (body) return body.operation !== 'CONNECT';
  return kind.group === 'extensions' || groupKind(kind) === 'PodSecurityPolicy.policy';
}

export const apiVersionOf = ({ group, version }: { group: string; version: string }): string =>
  group ? `${group}/${version}` : version;

export function kindOf(object: Value): Required<KindRef> {
  const apiVersion = textAt(object, 'apiVersion') ?? '';
  const slash = apiVersion.indexOf('/');
  return {
    group: slash < 0 ? '' : apiVersion.slice(0, slash),
    version: apiVersion.slice(slash + 1),
    kind: textAt(object, 'kind') ?? '',
  };
}

/** The group that each bare kind name stands for: `{Certificate: 'cert-manager.io'}`. */
export type KindGroups = Readonly<Record<string, string>>;

function indexOf(resources: readonly ApiResource[]) {
  const versions = new Map<string, ApiResource[]>();
  const names = new Map<string, ApiResource[]>();
  const plurals = new Map<string, ApiResource>();
  const add = (lists: Map<string, ApiResource[]>, key: string, resource: ApiResource): void => {
    if (!lists.get(key)?.push(resource)) lists.set(key, [resource]);
  };
  for (const resource of resources) {
    add(versions, groupKind(resource), resource);
    add(names, resource.kind, resource);
    add(names, resource.plural, resource);
    if (resource.preferred) plurals.set(`${resource.group}/${resource.plural}`, resource);
  }
  return { versions, names, plurals, preferred: [...plurals.values()] };
}

interface CatalogFacts {
  /** For each name that several custom kinds share, the group that had it first, where that was looked up. */
  readonly oldest?: KindGroups;
  /** Present if it is what a cluster said of itself. Files may use kinds that they don't define. */
  readonly discovery?: { readonly failedGroups: readonly string[] };
  /** The `openAPIV3Schema` of each CRD that was read, by the `kindName` of each version. */
  readonly schemas?: ReadonlyMap<string, Value>;
}

/** The kinds that a cluster serves. */
export class KindCatalog {
  constructor(
    readonly resources: readonly ApiResource[],
    private readonly facts: CatalogFacts = {},
    private readonly assumptions: readonly KindGroups[] = [],
    private readonly index = indexOf(resources),
  ) {}

  get oldest(): KindGroups {
    return this.facts.oldest ?? {};
  }

  withOldest(oldest: KindGroups): KindCatalog {
    return new KindCatalog(this.resources, { ...this.facts, oldest }, this.assumptions, this.index);
  }

  /** Whether it is certain that no object of the kind exists. */
  lacks(ref: KindRef): boolean {
    const hasAnswered = this.facts.discovery?.failedGroups.includes(ref.group) === false;
    return hasAnswered && !this.find(ref) && !isOnlyInFiles(ref);
  }

  /** The pinned version of a kind, else its preferred one. */
  find(ref: KindRef): ApiResource | undefined {
    const versions = this.index.versions.get(groupKind(ref));
    return versions?.find(({ version, preferred }) => (ref.version ? version === ref.version : preferred));
  }

  schemaOf(ref: KindRef): Value {
    const resource = this.find(ref);
    return resource && this.facts.schemas?.get(kindName(resource));
  }

  /** The versions at which a kind is served, the preferred one first. */
  versionsOf(ref: KindRef): string[] {
    return (this.index.versions.get(groupKind(ref)) ?? []).map(({ version }) => version);
  }

  findByPlural(group: string, plural: string): ApiResource | undefined {
    return this.index.plurals.get(`${group}/${plural}`);
  }

  /** Every version of every kind with this name or plural, in whichever group. */
  named(kind: string): readonly ApiResource[] {
    return this.index.names.get(kind) ?? [];
  }

  /** Every kind once, at its preferred version. */
  get preferred(): readonly ApiResource[] {
    return this.index.preferred;
  }

  /** The same kinds, with these bare names settled. They replace what was assumed before. */
  assuming(groups: KindGroups): KindCatalog {
    return new KindCatalog(this.resources, this.facts, [groups, ...this.assumptions], this.index);
  }

  assumedGroup(kind: string): string | undefined {
    return this.assumptions.find((groups) => Object.hasOwn(groups, kind))?.[kind];
  }
}
