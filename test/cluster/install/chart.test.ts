import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import {
  CHART,
  findObject,
  helm,
  NAMESPACE,
  parseObjects,
  projectPath,
  renderChart,
} from '../../support/chart.js';
import { eventually } from '../../support/eventually.js';
import { namespace, node } from '../../support/fixtures/objects.js';
import { applyChart, isAllowed } from '../../support/installation.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';

const read = (path: string) => readFileSync(projectPath(path), 'utf8');
const podSpecOf = (objects, name?: string) => findObject(objects, 'Deployment', name).spec.template.spec;

const V8_OPTIONS = '--v8-pool-size=1 --max-semi-space-size=8';

const EVERYTHING = {
  audit: { separate: true },
  certManager: { enabled: true },
  clientCA: { configMap: 'api-server-ca' },
  imagePullSecrets: [{ name: 'registry' }],
  networkPolicy: {
    enabled: true,
    webhookFrom: [{ ipBlock: { cidr: '192.0.2.0/28' } }],
    metricsFrom: [{ namespaceSelector: {} }],
  },
  monitoring: { serviceMonitor: { enabled: true }, alerts: { enabled: true }, dashboard: { enabled: true } },
  tolerations: [{ key: 'system', operator: 'Exists' }],
  podLabels: { team: 'platform' },
  podAnnotations: { note: 'a: b' },
  extraArgs: ['--policies=/policies'],
  extraEnv: [{ name: 'TZ', value: 'UTC' }],
  extraVolumes: [{ name: 'policies', configMap: { name: 'policies' } }],
  extraVolumeMounts: [{ name: 'policies', mountPath: '/policies' }],
};

describeCluster('the rendered chart', () => {
  test('passes helm lint, at the version of the package', async () => {
    await helm(['lint', '--strict', CHART]);
    const { version } = JSON.parse(read('package.json'));
    expect(parse(read('manifests/chart/Chart.yaml'))).toMatchObject({ version, appVersion: version });
  });

  test.each([
    [{ replica: 3 }, /replica/],
    [{ replicas: 0 }, /replicas/],
    [{ webhookTimeoutSeconds: 31 }, /webhookTimeoutSeconds/],
    [{ exemptNamespaces: ['a,b'] }, /exemptNamespaces/],
    [{ audit: { interval: 'often' } }, /interval/],
    [{ exemptNamespaces: ['*'] }, /exemptNamespaces/],
    [{ image: { repository: null } }, /repository/],
    [{ resources: { limits: { memory: '1GB' } } }, /memory/],
    [{ resources: { limits: { memory: '512m' } } }, /512m is too small/],
    [{ rbac: { read: [{ apiGroups: [''], resources: ['Secret'] }] } }, /resources/],
    [{ networkPolicy: { enabled: true } }, /networkPolicy.webhookFrom is empty/],
  ])('refuses %j', async (values, message) => {
    await expect(renderChart(values)).rejects.toThrow(message);
  });

  test.each([
    [{ resources: { limits: { memory: '512Mi' } } }, `${V8_OPTIONS} --max-old-space-size=384`],
    [{ resources: { limits: { memory: '2Gi' } } }, `${V8_OPTIONS} --max-old-space-size=1536`],
    ...Object.entries({
      '1G': 715,
      '1.5Gi': 1152,
      '.5Gi': 384,
      '1e9': 715,
      '500000k': 357,
      '1Ti': 786432,
      '1073741824000m': 768,
    }).map(([memory, heap]) => [
      { resources: { limits: { memory } } },
      `${V8_OPTIONS} --max-old-space-size=${heap}`,
    ]),
    [{ resources: { limits: { memory: 2 ** 30 } } }, `${V8_OPTIONS} --max-old-space-size=768`],
    [{ resources: null }, V8_OPTIONS],
    [{ resources: { limits: { memory: null } } }, V8_OPTIONS],
    [{ extraEnv: [{ name: 'NODE_OPTIONS', value: '--trace-warnings' }] }, '--trace-warnings'],
  ])('sets NODE_OPTIONS once for %j', async (values, expected) => {
    const [{ env }] = podSpecOf(await renderChart(values)).containers;
    expect(env.filter(({ name }) => name === 'NODE_OPTIONS').map(({ value }) => value)).toEqual([expected]);
  });

  describe.each(['helm', 'helm3'])('under %s', (program) => {
    const render = async (values: object, ...flags: string[]) =>
      parseObjects(
        await helm(['template', CHART, '--values=-', ...flags], { input: JSON.stringify(values), program }),
      );
    const { image, ...defaults } = parse(read('manifests/chart/values.yaml'));
    const PASSED_ON = ['replicas', 'resources', 'priorityClassName', 'podSecurityContext', 'nodeSelector'];
    const nullsIn = (values: object, depth: number) =>
      Object.fromEntries(
        Object.entries(values).map(([key, value]) => [
          key,
          depth > 0 && value?.constructor === Object ? nullsIn(value, depth - 1) : null,
        ]),
      );

    test.each([0, 1, 2, 3])('takes null for every optional value at depth %i', async (depth) => {
      const nulls = {
        ...nullsIn(defaults, depth),
        image: { ...nullsIn(image, 0), repository: image.repository },
      };
      const kept = Object.fromEntries(PASSED_ON.map((key) => [key, defaults[key]]));
      expect(await render({ ...nulls, ...kept })).toEqual(await render({}));

      const { spec } = findObject(await render(nulls), 'Deployment');
      expect(spec).not.toHaveProperty('replicas');
      expect(JSON.stringify(spec)).not.toMatch(
        /null|nil|no value|priorityClassName|runAsUser|kubernetes.io\/os|512Mi/,
      );
    });

    test('takes null beside what is switched on, and keeps what is switched off', async () => {
      const objects = await render({
        ...EVERYTHING,
        extraVolumes: null,
        extraVolumeMounts: null,
        podLabels: { team: null },
        resources: { limits: { cpu: null } },
        monitoring: { serviceMonitor: { enabled: true, interval: null, labels: null } },
        flowControl: { enabled: false },
        exemptNamespaces: [],
      });
      expect(findObject(objects, 'ServiceMonitor').spec.endpoints[0].interval).toBe('30s');
      expect(JSON.stringify(findObject(objects, 'Deployment'))).not.toContain('null');
      expect(podSpecOf(objects).containers[0].args).toContain('--exempt-namespaces=');
      expect(objects.map(({ kind }) => kind)).not.toContain('FlowSchema');
    });

    test('leaves the ids to OpenShift, unless others are asked for', async () => {
      const contextOf = async (values: object) =>
        podSpecOf(await render(values, '--api-versions=security.openshift.io/v1')).securityContext;
      expect(await contextOf({})).toEqual({ runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } });
      expect((await contextOf({ podSecurityContext: { runAsUser: 1000650000 } })).runAsUser).toBe(1000650000);
    });
  });

  test("keeps the kubelet from setting TALLYGATE_PORT to the Service's address", async () => {
    expect(podSpecOf(await renderChart()).enableServiceLinks).toBe(false);
  });

  test('sends admission to webhook pods only, and scrapes every pod', async () => {
    const objects = await renderChart(EVERYTHING);
    const selectedBy = (selector: object, candidates = objects.filter(({ kind }) => kind === 'Deployment')) =>
      candidates
        .filter(({ metadata, spec }) =>
          Object.entries(selector).every(
            ([key, value]) => (spec.template?.metadata ?? metadata).labels[key] === value,
          ),
        )
        .map(({ metadata }) => metadata.name);
    const specOf = (kind: string, name?: string) => findObject(objects, kind, name).spec;
    const services = objects.filter(({ kind }) => kind === 'Service');

    expect(selectedBy(specOf('Service').selector)).toEqual(['tallygate']);
    expect(selectedBy(specOf('PodDisruptionBudget').selector.matchLabels)).toEqual(['tallygate']);
    expect(selectedBy(specOf('Service', 'tallygate-metrics').selector)).toEqual([
      'tallygate',
      'tallygate-audit',
    ]);
    expect(selectedBy(specOf('ServiceMonitor').selector.matchLabels, services)).toEqual([
      'tallygate-metrics',
    ]);
    expect(podSpecOf(objects).containers[0].args).toContain('--role=webhook');
    expect(podSpecOf(objects, 'tallygate-audit').containers[0].args).toContain('--role=audit');
  });

  test("mounts cert-manager's Secret, which is not the one with the token", async () => {
    const objects = await renderChart(EVERYTHING, 'gate');
    const { secretName, dnsNames, issuerRef } = findObject(objects, 'Certificate').spec;
    const { volumes, containers } = podSpecOf(objects);
    const volume = volumes.find(({ secret }) => secret?.secretName === secretName);
    const { mountPath } = containers[0].volumeMounts.find(({ name }) => name === volume.name);

    expect(containers[0].args).toContain(`--cert-dir=${mountPath}`);
    expect(secretName).not.toBe('tallygate-certs');
    expect(dnsNames).toContain('tallygate.gate.svc');
    expect(findObject(objects, 'Issuer', issuerRef.name).spec.ca).toBeDefined();
  });

  test('embeds the alerts and the dashboard unchanged', async () => {
    const objects = await renderChart(EVERYTHING);
    expect(findObject(objects, 'PrometheusRule').spec).toEqual(
      parse(read('manifests/chart/monitoring/alerts.yaml')),
    );
    expect(findObject(objects, 'ConfigMap', 'tallygate-dashboard').data).toEqual({
      'tallygate.json': read('manifests/chart/monitoring/dashboard.json'),
    });
  });
});

describeCluster('the chart on an API server', () => {
  const plane = useControlPlane({ scheduler: true });
  beforeAll(() => applyChart(plane));

  const podOf = ({ spec: { template } }, namespace: string) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...template.metadata, namespace, generateName: 'tallygate-' },
    spec: template.spec,
  });

  /** A strict dry run of all but other projects' kinds. */
  async function expectValid(values: object) {
    const objects = await renderChart({ ...values, crds: { install: false } });
    for (const object of objects.filter(({ apiVersion }) => !/cert-manager|coreos/.test(apiVersion))) {
      const reply = await plane.api.apply(object, { dryRun: true, query: { fieldValidation: 'Strict' } });
      await ok(reply);
      expect(reply.warnings).toEqual([]);
    }
  }

  test('is valid with every option on', () => expectValid({ ...EVERYTHING, hostNetwork: true }));

  test('warns that a NetworkPolicy may not guard a hostNetwork pod', async () => {
    const notes = (hostNetwork: boolean) =>
      helm(['install', 'tallygate', CHART, '--dry-run=client', '--values=-'], {
        input: JSON.stringify({ hostNetwork, networkPolicy: EVERYTHING.networkPolicy }),
        kubeconfig: plane.kubeconfig,
      });
    expect(await notes(true)).toMatch(/WARNING: .*NetworkPolicy/);
    expect(await notes(false)).not.toContain('WARNING');
  });

  test('is valid with each set of values in the docs', async () => {
    const pages = readdirSync(projectPath('docs'))
      .filter((name) => name.endsWith('.md'))
      .map((name) => `docs/${name}`);
    if (existsSync(projectPath('README.md'))) pages.push('README.md');
    const blocks = pages.flatMap((page) => [
      ...read(page).matchAll(/^```yaml\n(# values\.yaml\n.*?)^```/gms),
    ]);
    expect(blocks.length).toBeGreaterThan(3);
    for (const [, text] of blocks) await expectValid(parseObjects(text)[0]);
  });

  test('makes pods that the restricted Pod Security level admits', async () => {
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await ok(plane.api.create(namespace('restricted', { labels })));
    await plane.serviceAccount('restricted', 'tallygate');
    const create = async (values: object, name?: string) =>
      plane.api.create(podOf(findObject(await renderChart(values), 'Deployment', name), 'restricted'), {
        dryRun: true,
      });

    await ok(create({}));
    await ok(create(EVERYTHING));
    await ok(create(EVERYTHING, 'tallygate-audit'));
    expect((await create({ hostNetwork: true })).body.message).toMatch(/violates PodSecurity "restricted/);
  });

  test('spreads replicas over nodes, and shares one when the others are tainted', async () => {
    const labels = { 'kubernetes.io/os': 'linux' };
    const taints = [{ key: 'reserved', effect: 'NoSchedule' }];
    await ok(plane.api.create(node('large', { labels })));
    await ok(plane.api.create(node('small', { labels, capacity: { cpu: '200m', memory: '512Mi' } })));
    await ok(plane.api.create(node('tainted', { labels, spec: { taints } })));
    const deployment = findObject(await renderChart(), 'Deployment');
    const schedule = async () => {
      const pod = await ok(plane.api.create(podOf(deployment, NAMESPACE)));
      return eventually(async () => (await ok(plane.api.get(pod))).spec.nodeName ?? false);
    };

    expect([await schedule(), await schedule()].sort()).toEqual(['large', 'small']);
    expect(await schedule()).not.toBe('tainted');
  });

  test("gives the ServiceAccount's requests a priority level of their own", async () => {
    const { api } = await plane.serviceAccount(NAMESPACE, 'tallygate');
    await eventually(async () => {
      await ok(api.get(`/apis/tallygate.dev/v1alpha1/namespaces/${NAMESPACE}/gateledgers`));
      expect(await ok(plane.api.get('/metrics'))).toMatch(
        /dispatched_requests_total\{flow_schema="tallygate",priority_level="tallygate"\} [1-9]/,
      );
    });
  });

  describe('RBAC', () => {
    const webhooks = { group: 'admissionregistration.k8s.io', resource: 'validatingwebhookconfigurations' };
    const patchNodes = { verb: 'patch', resource: 'nodes' };
    const createBudgets = { verb: 'create', group: 'policy', resource: 'poddisruptionbudgets' };
    const watchWidgets = { verb: 'watch', group: 'example.com', resource: 'widgets' };

    test.each([
      [true, { verb: 'watch', resource: 'pods' }],
      [true, { verb: 'update', resource: 'secrets', namespace: NAMESPACE, name: 'tallygate-certs' }],
      [true, { verb: 'update', ...webhooks, name: 'tallygate' }],
      [false, { verb: 'list', resource: 'secrets' }],
      [false, { verb: 'get', resource: 'secrets', namespace: NAMESPACE, name: 'another' }],
      [false, { verb: 'create', resource: 'secrets', namespace: 'default' }],
      [false, { verb: 'update', ...webhooks, name: 'another' }],
      [false, { verb: 'create', ...webhooks }],
      [false, { verb: 'patch', group: 'tallygate.dev', resource: 'gatepolicies' }],
      [false, { verb: 'update', group: 'coordination.k8s.io', resource: 'leases', namespace: 'kube-system' }],
      [false, { verb: 'delete', resource: 'pods' }],
      [false, patchNodes],
      [false, createBudgets],
      [false, watchWidgets],
    ])('by default answers %s to %j', async (allowed, attributes) => {
      expect(await isAllowed(plane, attributes)).toBe(allowed);
    });

    test('grows by values', async () => {
      const generate = [{ apiGroups: ['policy'], resources: ['poddisruptionbudgets'] }];
      const read = [{ apiGroups: ['example.com'], resources: ['widgets'] }];
      await applyChart(plane, { rbac: { steering: true, generate, read } });
      for (const attributes of [patchNodes, createBudgets, watchWidgets]) {
        await eventually(() => isAllowed(plane, attributes));
      }
    });
  });
});
