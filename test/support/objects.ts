type Labels = Record<string, string>;
interface Extras {
  labels?: Labels;
  annotations?: Labels;
  /** Merged over the builder's own `spec`. */
  spec?: object;
}

const metadataOf = (namespace: string | undefined, name: string, { labels, annotations }: Extras) => ({
  name,
  ...(namespace && { namespace }),
  ...(labels && { labels }),
  ...(annotations && { annotations }),
});

const podSpec = () => ({ containers: [{ name: 'app', image: 'registry.example/app:1' }] });

export const namespace = (name: string, extras: Extras = {}) => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: metadataOf(undefined, name, extras),
});

export const configMap = (namespace: string, name: string, extras: Extras & { data?: Labels } = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: metadataOf(namespace, name, extras),
  data: extras.data ?? {},
});

export const pod = (namespace: string, name: string, extras: Extras = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: metadataOf(namespace, name, extras),
  spec: { ...podSpec(), ...extras.spec },
});

/** Stand-ins for a kubelet: `api.patch(pod, running(), { subresource: 'status' })`. */
export const running = () => ({ status: { phase: 'Running' } });

export const crashLooping = () => ({
  status: {
    phase: 'Running',
    containerStatuses: podSpec().containers.map(({ name, image }) => ({
      name,
      image,
      imageID: '',
      ready: false,
      restartCount: 5,
      state: { waiting: { reason: 'CrashLoopBackOff' } },
    })),
  },
});

/** A Ready Node that the scheduler will use. `conditions` maps a type to its status: `{ ConditionA: 'False' }`. */
export function node(name: string, extras: Extras & { conditions?: Labels; capacity?: Labels } = {}) {
  const capacity = { cpu: '64', memory: '256Gi', pods: '1000', ...extras.capacity };
  const conditions = Object.entries({ Ready: 'True', ...extras.conditions });
  const labels = { 'kubernetes.io/hostname': name, ...extras.labels };
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: metadataOf(undefined, name, { ...extras, labels }),
    spec: { ...extras.spec },
    status: {
      capacity,
      allocatable: capacity,
      conditions: conditions.map(([type, status]) => ({ type, status })),
    },
  };
}

export function ingress(namespace: string, name: string, hosts: string[], extras: Extras = {}) {
  const backend = { service: { name: 'web', port: { number: 80 } } };
  const http = { paths: [{ path: '/', pathType: 'Prefix', backend }] };
  return {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'Ingress',
    metadata: metadataOf(namespace, name, extras),
    spec: { rules: hosts.map((host) => ({ host, http })), ...extras.spec },
  };
}

export const deployment = (namespace: string, name: string, replicas = 1, extras: Extras = {}) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: metadataOf(namespace, name, extras),
  spec: {
    replicas,
    selector: { matchLabels: { app: name } },
    template: { metadata: { labels: { app: name } }, spec: podSpec() },
    ...extras.spec,
  },
});
