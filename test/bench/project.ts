// The workload of most sections: one project of any size, the six pod limits, and reviews of a new pod.
import { closeSync, openSync, writeFileSync, writeSync } from 'node:fs';
import { plainPodMaximums, PROJECT_LABEL } from '../support/fixtures/bundled.js';
import { node } from '../support/fixtures/objects.js';
import { realisticPod } from './fixtures.js';

export type PodState = 'Pending' | 'Running' | 'CrashLoopBackOff' | 'Succeeded';

const POD_BYTES = 2600;
const PODS_PER_NAMESPACE = 50;
const NODES = 800;
const REVIEWED_POD = 999_999;
const CREATED = '2025-03-01T09:00:00Z';

/** `tenant-0` is at its limit of pending pods; every other namespace has room. */
export const FULL_NAMESPACE = 'tenant-0';
export const ROOMY_NAMESPACE = 'tenant-1';

export const ROOMY = { pending: 1e6, active: 1e6, crashloop: 1e6 };
export const LIMITS = { namespace: { pending: 10, active: 100, crashloop: 5 }, project: ROOMY };

/** The bundled policy's six limits, with other maximums. */
export function podMaximums(params = LIMITS) {
  const policy = plainPodMaximums();
  return { ...policy, spec: { ...policy.spec, params } };
}

export const namespaceIn = (project: string, name: string) => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, labels: { 'kubernetes.io/metadata.name': name, [PROJECT_LABEL]: project } },
});

function statusOf(state: PodState, image: string, index: number) {
  if (state === 'Pending') return { phase: state, qosClass: 'Burstable' };
  const ready = state === 'Running';
  const containerState = {
    Running: { running: { startedAt: CREATED } },
    CrashLoopBackOff: { waiting: { reason: state, message: 'back-off 5m0s restarting failed container' } },
    Succeeded: { terminated: { exitCode: 0, reason: 'Completed', finishedAt: CREATED } },
  }[state];
  const containerID = `containerd://${index.toString(16).padStart(64, 'c')}`;
  return {
    phase: state === 'Succeeded' ? state : 'Running',
    conditions: ['PodScheduled', 'Initialized', 'ContainersReady', 'Ready'].map((type) => ({
      type,
      status: ready || !type.endsWith('Ready') ? 'True' : 'False',
      lastProbeTime: null,
      lastTransitionTime: CREATED,
    })),
    podIP: `10.${index >> 16}.${(index >> 8) & 255}.${index & 255}`,
    startTime: CREATED,
    containerStatuses: [{ name: 'app', state: containerState, ready, restartCount: 0, image, containerID }],
    qosClass: 'Burstable',
  };
}

const TOLERATIONS = ['not-ready', 'unreachable'].map((taint) => ({
  key: `node.kubernetes.io/${taint}`,
  operator: 'Exists',
  effect: 'NoExecute',
  tolerationSeconds: 300,
}));

const fieldsOf = (keys: object) => Object.fromEntries(Object.keys(keys).map((key) => [`f:${key}`, {}]));

/** A pod as an API server returns it. Environment variables bring it to 2.6 KB in every state. */
export function storedPod(namespace: string, index: number, state: PodState) {
  const { metadata, spec, ...type } = realisticPod(namespace, `service-${Math.floor(index / 10)}`, index);
  const containers = spec.containers.map((container) => ({
    ...container,
    envFrom: [{ secretRef: { name: metadata.labels['app.kubernetes.io/name'] } }],
    terminationMessagePath: '/dev/termination-log',
    imagePullPolicy: 'Always',
  }));
  const fieldsV1 = { 'f:metadata': { 'f:labels': fieldsOf(metadata.labels) }, 'f:spec': fieldsOf(spec) };
  const pod = {
    ...type,
    metadata: {
      ...metadata,
      uid: `5d1c7e0a-93b4-4f62-8a17-${index.toString(16).padStart(12, '0')}`,
      resourceVersion: '1',
      creationTimestamp: CREATED,
      managedFields: [{ manager: 'kube-controller-manager', operation: 'Update', time: CREATED, fieldsV1 }],
    },
    spec: {
      containers,
      restartPolicy: 'Always',
      terminationGracePeriodSeconds: 30,
      dnsPolicy: 'ClusterFirst',
      serviceAccountName: 'default',
      schedulerName: 'default-scheduler',
      tolerations: TOLERATIONS,
      ...(state !== 'Pending' && { nodeName: `node-${index % NODES}` }),
    },
    status: statusOf(state, containers[0].image, index),
  };
  const { env } = containers[0];
  for (let bytes = JSON.stringify(pod).length; bytes < POD_BYTES;) {
    const variable = { name: `SETTING_${env.length}`, value: 'enabled' };
    bytes += JSON.stringify(variable).length + 1;
    env.push(variable);
  }
  return pod;
}

export const projectNamespaces = (pods: number) =>
  Array.from({ length: pods / PODS_PER_NAMESPACE }, (_, index) => namespaceIn('shop', `tenant-${index}`));

/** In each namespace, one pod is crash-looping, two are pending and the rest run. */
export function* projectPods(pods: number) {
  for (let index = 0; index < pods; index++) {
    const namespace = `tenant-${Math.floor(index / PODS_PER_NAMESPACE)}`;
    const place = index % PODS_PER_NAMESPACE;
    const pending = namespace === FULL_NAMESPACE ? LIMITS.namespace.pending : 2;
    yield storedPod(
      namespace,
      index,
      place === 0 ? 'CrashLoopBackOff' : place <= pending ? 'Pending' : 'Running',
    );
  }
}

export const projectNodes = () =>
  Array.from({ length: NODES }, (_, index) =>
    node(`node-${index}`, { labels: { 'topology.kubernetes.io/zone': `zone-${index % 3}` } }),
  );

/** One for each service, and one that only the pod of a review names. */
export function* projectSecrets(pods: number) {
  const secret = (namespace: string, pod: number) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { namespace, name: `service-${Math.floor(pod / 10)}` },
  });
  for (let index = 0; index < pods; index += 10)
    yield secret(`tenant-${Math.floor(index / PODS_PER_NAMESPACE)}`, index);
  yield secret(ROOMY_NAMESPACE, REVIEWED_POD);
}

export function writeJsonLines(path: string, ...sources: Iterable<object>[]) {
  writeFileSync(path, '');
  const file = openSync(path, 'a');
  for (const source of sources) for (const object of source) writeSync(file, `${JSON.stringify(object)}\n`);
  closeSync(file);
  return path;
}

/** The AdmissionReview that an API server sends when a ReplicaSet makes a pod. */
export function podReview(namespace: string, { dryRun = false } = {}) {
  const object = storedPod(namespace, REVIEWED_POD, 'Pending');
  const kind = { group: '', version: 'v1', kind: 'Pod' };
  const resource = { group: '', version: 'v1', resource: 'pods' };
  const userInfo = {
    username: 'system:serviceaccount:kube-system:replicaset-controller',
    uid: '0b6f3c1e-7a52-4d09-b1c8-2e94f5a6d730',
    groups: ['system:serviceaccounts', 'system:serviceaccounts:kube-system', 'system:authenticated'],
  };
  return {
    kind: 'AdmissionReview',
    apiVersion: 'admission.k8s.io/v1',
    request: {
      uid: 'c2a4e6f8-1b3d-4c5e-9f70-8192a3b4c5d6',
      kind,
      resource,
      requestKind: kind,
      requestResource: resource,
      name: object.metadata.name,
      namespace,
      operation: 'CREATE',
      userInfo,
      object,
      oldObject: null,
      dryRun,
      options: { kind: 'CreateOptions', apiVersion: 'meta.k8s.io/v1' },
    },
  };
}
