// Small clusters in which names, labels and hosts often coincide, so that counts fall on each side of a bound.
import type { Random } from '../../../support/random.js';
import { times } from './generated-rego.js';

const NAMESPACES = ['a', 'b', 'c'];
const NAMES = ['x', 'y', 'z', 'w'];

const maybe = (random: Random, value) => (random.chance(0.8) ? value : undefined);

const metadataOf = (random: Random) => ({
  name: random.pick(NAMES),
  namespace: random.pick(NAMESPACES),
  labels: maybe(random, { app: random.pick(NAMES.slice(0, 2)) }),
});

const MAKERS = {
  Pod: (random: Random) => ({
    apiVersion: 'v1',
    spec: {
      containers: times(1 + random.below(2), (at) => ({
        name: `c${at}`,
        resources: { requests: maybe(random, { cpu: random.pick(['100m', '0.7', '1.1', '500m']) }) },
      })),
    },
  }),
  Service: (random: Random) => ({
    apiVersion: 'v1',
    spec: {
      type: random.pick(['ClusterIP', 'LoadBalancer']),
      selector: maybe(random, { app: random.pick(NAMES) }),
    },
  }),
  Ingress: (random: Random) => ({
    apiVersion: 'networking.k8s.io/v1',
    spec: {
      rules: times(random.below(3), () => ({
        host: maybe(random, `${random.pick(['a', 'A', 'b', 'c'])}.example.com`),
        http: {
          paths: times(1 + random.below(2), () => ({
            path: random.pick(['/', '/api']),
            backend: { service: { name: random.pick(NAMES) } },
          })),
        },
      })),
    },
  }),
  Binding: (random: Random) => ({
    apiVersion: 'v1',
    target: { kind: 'Node', name: random.pick([...NAMES, 'absent']) },
  }),
};

const made = (random: Random, kind) =>
  JSON.parse(JSON.stringify({ kind, metadata: metadataOf(random), ...MAKERS[kind](random) }));

function statusOf(random: Random) {
  const state = () =>
    random.chance(0.3)
      ? { waiting: { reason: random.pick(['CrashLoopBackOff', 'ImagePullBackOff']) } }
      : { running: {} };
  const statuses = () => times(random.below(3), () => ({ state: state() }));
  const phase = random.pick(['Pending', 'Pending', 'Running', 'Running', 'Succeeded', 'Failed']);
  return maybe(random, { phase, containerStatuses: statuses(), initContainerStatuses: statuses() });
}

const idOf = ({ kind, metadata }) => `${kind} ${metadata.namespace} ${metadata.name}`;

export function generatedWorld(random: Random) {
  const namespaces = NAMESPACES.map((name) => {
    const labels = {
      'kubernetes.io/metadata.name': name,
      ...maybe(random, { 'example.com/project': random.pick(['p', 'p', 'q']) }),
    };
    return {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name, labels, annotations: maybe(random, { pods: String(random.below(4)) }) },
    };
  });
  const nodes = NAMES.map((name) => {
    const conditions = ['Ready', 'DiskPressure'].map((type) => ({
      type,
      status: random.pick(['True', 'False']),
      reason: maybe(random, 'Why'),
    }));
    return {
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name },
      status: { conditions: conditions.filter(() => random.chance(0.9)) },
    };
  });
  const objects = [
    ...times(random.below(20), () => ({ ...made(random, 'Pod'), status: statusOf(random) })),
    ...['Service', 'Ingress'].flatMap((kind) => times(random.below(6), () => made(random, kind))),
  ];
  const stored = new Map(objects.map((object) => [idOf(object), object]));
  const requests = ['Pod', 'Pod', 'Pod', 'Service', 'Service', 'Ingress', 'Ingress'].map((kind) => {
    const object = made(random, kind);
    const oldObject = stored.get(idOf(object));
    // gator's suites often create an object that is in their inventory.
    return oldObject && random.chance(0.7)
      ? { object: { ...object, status: oldObject.status }, oldObject }
      : { object };
  });
  const bindings = objects
    .filter(({ kind }) => kind === 'Pod')
    .slice(0, 2)
    .map(({ metadata: { name, namespace } }) => ({
      object: { ...made(random, 'Binding'), metadata: { name, namespace } },
    }));
  return JSON.parse(
    JSON.stringify({
      inventory: [...namespaces, ...nodes, ...stored.values()],
      requests: [...requests, ...bindings],
    }),
  );
}
