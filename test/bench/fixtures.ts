// Objects of the size and shape that real clusters hold, and a quick way to store many of them.
import { createHash } from 'node:crypto';
import { ok, type RawApi } from '../support/plane/raw-api.js';

export interface Population {
  namespaces: number;
  deployments: number;
  pods: number;
}

const hex = (seed: string, length: number) =>
  createHash('sha256').update(seed).digest('hex').slice(0, length);
const uid = (seed: string) => hex(seed, 32).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

export const namespaceName = (index: number) => `team-${String(index).padStart(3, '0')}`;

const labelsOf = (app: string) => ({
  'app.kubernetes.io/name': app,
  'app.kubernetes.io/part-of': 'shop',
  'app.kubernetes.io/version': '1.42.0',
});

const podSpecOf = (app: string) => ({
  containers: [
    {
      name: 'app',
      image: `images.example.net/shop/${app}:latest`,
      ports: [{ name: 'http', containerPort: 8080 }],
      env: [{ name: 'LOG_LEVEL', value: 'info' }],
      resources: { requests: { cpu: '100m', memory: '128Mi' } },
    },
  ],
});

/** About 2.6 KB as the API server returns it, with its defaults and managed fields. */
export function realisticPod(namespace: string, app: string, index: number) {
  const replicaSet = `${app}-${hex(app, 9)}`;
  const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: replicaSet, uid: uid(replicaSet) };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      namespace,
      name: `${replicaSet}-${index.toString(36).padStart(5, '0')}`,
      labels: { ...labelsOf(app), 'pod-template-hash': hex(app, 9) },
      annotations: { 'checksum/config': hex(`${app} config`, 64), 'prometheus.io/scrape': 'true' },
      ownerReferences: [{ ...owner, controller: true }],
    },
    spec: podSpecOf(app),
  };
}

export const realisticDeployment = (namespace: string, app: string, replicas: number) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { namespace, name: app, labels: labelsOf(app) },
  spec: {
    replicas,
    selector: { matchLabels: { 'app.kubernetes.io/name': app } },
    template: { metadata: { labels: labelsOf(app) }, spec: podSpecOf(app) },
  },
});

export function* namespacesOf({ namespaces }: Population) {
  for (let index = 0; index < namespaces; index++) {
    const labels = { project: `project-${index % 10}` };
    yield { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespaceName(index), labels } };
  }
}

/** The Deployments and then their pods, spread evenly over the namespaces. The same every time. */
export function* workloadsOf({ namespaces, deployments, pods }: Population) {
  const placeOf = (app: number) => [namespaceName(app % namespaces), `service-${app}`] as const;
  for (let app = 0; app < deployments; app++)
    yield realisticDeployment(...placeOf(app), Math.ceil(pods / deployments));
  for (let index = 0; index < pods; index++)
    yield realisticPod(...placeOf(index % (deployments || 1)), index);
}

/** Creates the objects, several at a time and in no fixed order. */
export async function createAll(api: RawApi, objects: Iterable<object>, concurrency = 16) {
  const queue = objects[Symbol.iterator]();
  const work = async () => {
    for (let next = queue.next(); !next.done; next = queue.next()) await ok(api.create(next.value));
  };
  await Promise.all(Array.from({ length: concurrency }, work));
}

export async function populate(api: RawApi, population: Population) {
  await createAll(api, namespacesOf(population));
  await createAll(api, workloadsOf(population));
}
