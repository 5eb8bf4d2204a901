// Requests for the kinds that team-templates.ts judges. Most fields are sometimes absent.
import type { Random } from '../../../support/random.js';
import { times } from './generated-rego.js';

function makersOf(random: Random) {
  const one = (...values) => random.pick(values);
  const maybe = (...values) => (random.chance(0.65) ? one(...values) : undefined);
  const few = (make) => maybe(times(random.below(3), make));
  const amounts = () =>
    maybe({ cpu: maybe('100m', '1', '0.5', '1500m'), memory: maybe('128Mi', '1Gi', '512Mi') });
  const host = () => one('x.a.example.com', 'y.b.example.com', '*.example.com', 'example.org');
  const container = (prefix) => (at) => ({
    name: prefix + at,
    image: one(
      'nginx',
      'nginx:latest',
      'gcr.io/p/app:1.2.3',
      'gcr.io/p/web:v1.12.0',
      'reg:5000/x:1',
      'quay.io/y@sha256:ab',
    ),
    imagePullPolicy: maybe('Always', 'Never'),
    ports: few(() => ({ containerPort: one(80, 8080) })),
    env: few(() => ({ name: one('DB_PASSWORD', 'MODE'), ...one({ value: 'sécret' }, { valueFrom: {} }) })),
    resources: maybe({ limits: amounts(), requests: amounts() }),
    readinessProbe: maybe({ httpGet: { port: 80 } }, { tcpSocket: { port: 80 } }),
    securityContext: maybe({
      privileged: maybe(true, false),
      allowPrivilegeEscalation: maybe(true, false, false),
      runAsUser: maybe(0, 1000),
      capabilities: maybe({ drop: ['ALL'] }, { add: ['NET_ADMIN'] }),
    }),
  });
  const pod = () => ({
    containers: times(1 + random.below(2), container('c')),
    initContainers: few(container('i')),
    hostNetwork: maybe(true, false),
    securityContext: maybe({ runAsUser: maybe(0, 500) }),
    volumes: few((at) => ({
      name: `v${at}`,
      ...one({ emptyDir: {} }, { hostPath: { path: one('/', '/var/log/x', '/var/logs') } }),
    })),
    tolerations: few(() => ({ key: one('gpu', 'master'), effect: maybe('NoSchedule') })),
  });
  const labels = () => maybe({ app: maybe('x', 'y'), team: maybe('red', 'Blue1') });
  const template = () => ({ metadata: { labels: labels() }, spec: pod() });
  const routes = () =>
    few(() => ({
      route: few(() => ({ weight: maybe(50, 100), destination: { host: one('x', 'x.a.svc') } })),
    }));
  const metadata = () => ({
    name: one('x', 'y'),
    namespace: one('a', 'b'),
    labels: labels(),
    annotations: maybe({
      expires: maybe('2020-03-04T05:06:07Z', '2200-01-01T00:00:00+01:00', 'soon'),
      until: maybe('2020-03-04', '2200-01-01', '2200-13-01'),
      config: maybe('{"ports": [80, 8080]}', '{', '[]'),
    }),
  });
  const bodies = {
    'v1 Pod': () => ({ spec: pod() }),
    'apps/v1 Deployment': () => ({
      spec: { replicas: maybe(1, 2, 4), selector: { matchLabels: labels() }, template: template() },
    }),
    'batch/v1 CronJob': () => ({ spec: { jobTemplate: { spec: { template: template() } } } }),
    'v1 Service': () => ({
      spec: {
        type: maybe('LoadBalancer'),
        ports: few(() => ({ name: maybe('http-web', 'web'), port: one(80, 8080) })),
        loadBalancerSourceRanges: few(() => one('10.1.0.0/16', '192.168.1.0/24', '::/0', 'any')),
      },
    }),
    'v1 Secret': () => ({ data: maybe({ a: maybe('YWJj', 'bG9uZyBlbm91Z2g=', '!') }) }),
    'networking.k8s.io/v1 Ingress': () => ({
      spec: { rules: few(() => ({ host: maybe(host()) })), tls: few(() => ({ hosts: few(host) })) },
    }),
    'rbac.authorization.k8s.io/v1 Role': () => ({
      rules: few(() => ({ verbs: [one('get', '*')], resources: few(() => one('pods', '*')) })),
    }),
    'rbac.authorization.k8s.io/v1 RoleBinding': () => ({
      roleRef: {
        apiGroup: 'rbac.authorization.k8s.io',
        kind: one('Role', 'ClusterRole', 'ClusterRole'),
        name: 'admin',
      },
      subjects: few(() => ({ kind: one('User', 'Group'), name: one('ada', 'ops') })),
    }),
    'networking.istio.io/v1 VirtualService': () => ({
      spec: { hosts: [host()], http: routes(), tcp: routes() },
    }),
    'cert-manager.io/v1 Certificate': () => ({
      spec: { duration: maybe('24h', '1500h30m', '90d'), dnsNames: few(host) },
    }),
  };
  return { metadata, bodies };
}

/** One for each kind. */
export function generatedRequests(random: Random) {
  const { metadata, bodies } = makersOf(random);
  const requests = Object.entries(bodies).map(([type, body]) => {
    const [apiVersion, kind] = type.split(' ');
    const made = () => ({ apiVersion, kind, metadata: metadata(), ...body() });
    const userInfo = random.pick([
      { username: 'ada', groups: ['dev'] },
      { username: 'system:serviceaccount:a:ci', groups: ['system:masters'] },
    ]);
    return { object: made(), oldObject: random.chance(0.4) ? made() : undefined, userInfo };
  });

  return JSON.parse(JSON.stringify(requests));
}

/** A deletion and an exec. */
export function generatedOperations(random: Random) {
  const { object } = generatedRequests(random).find((request) => request.object.kind === 'Service');
  const exec = {
    operation: 'CONNECT',
    resource: { group: '', version: 'v1', resource: 'pods' },
    subResource: 'exec',
    name: object.metadata.name,
    namespace: object.metadata.namespace,
    object: { apiVersion: 'v1', kind: 'PodExecOptions', command: [random.pick(['sh', 'ls'])] },
  };
  return [{ object }, { object, oldObject: object, operation: 'DELETE' }, exec];
}
