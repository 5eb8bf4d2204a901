/** A kind that clients send to a subresource of another kind, as an Eviction is sent to `pods/eviction`. */
export interface SubresourceBody {
  readonly group: string;
  readonly kind: string;
  readonly subresource: string;
  readonly operation: 'CREATE' | 'UPDATE' | 'CONNECT';
  /** False if several kinds have the subresource, so that the body doesn't tell which one it is for. */
  readonly isForPod: boolean;
  /** Whether it is a resource of its own as well. Discovery lists none of the others as kinds. */
  readonly isResource?: boolean;
}

export const SUBRESOURCE_BODIES: readonly SubresourceBody[] = [
  { group: 'autoscaling', kind: 'Scale', subresource: 'scale', operation: 'UPDATE', isForPod: false },
  { group: 'policy', kind: 'Eviction', subresource: 'eviction', operation: 'CREATE', isForPod: true },
  {
    group: '',
    kind: 'Binding',
    subresource: 'binding',
    operation: 'CREATE',
    isForPod: true,
    isResource: true,
  },
  { group: '', kind: 'PodExecOptions', subresource: 'exec', operation: 'CONNECT', isForPod: true },
  { group: '', kind: 'PodAttachOptions', subresource: 'attach', operation: 'CONNECT', isForPod: true },
  {
    group: '',
    kind: 'PodPortForwardOptions',
    subresource: 'portforward',
    operation: 'CONNECT',
    isForPod: true,
  },
  { group: '', kind: 'PodProxyOptions', subresource: 'proxy', operation: 'CONNECT', isForPod: true },
];

const BY_KIND = new Map(SUBRESOURCE_BODIES.map((body) => [body.kind, body]));

/** By name alone, since a review that was written by hand may leave the group out. */
export const subresourceBodyNamed = (kind: string): SubresourceBody | undefined => BY_KIND.get(kind);

/** The body that this kind is, if it is never sent anywhere but to a subresource. */
export function asSubresourceOnly({
  group,
  kind,
}: {
  group: string;
  kind: string;
}): SubresourceBody | undefined {
  const body = BY_KIND.get(kind);
  return body?.group === group && !body.isResource ? body : undefined;
}

/** The subresources whose body is the object itself, and `''` for the object. */
export const WHOLE_OBJECT_SUBRESOURCES = [
  '',
  'status',
  'finalize',
  'approval',
  'ephemeralcontainers',
  'resize',
];
