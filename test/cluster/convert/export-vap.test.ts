import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { toYaml } from '../../../src/util/yaml-output.js';
import { PolicySet } from '../../../src/engine/policy-set.js';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { withCustomKinds } from '../../../src/k8s/custom-kinds.js';
import { compilePolicy, describeDiagnostic } from '../../../src/policy/compile.js';
import { compileException } from '../../../src/policy/exception.js';
import { runTallygate } from '../../support/command.js';
import { eventually } from '../../support/eventually.js';
import { configMap, deployment, namespace, node, pod } from '../../support/fixtures/objects.js';
import {
  EXCEPTIONS,
  MATCHING,
  MESSAGES,
  ORDER,
  TEMPLATE_EXCEPTIONS,
} from '../../support/fixtures/vap-policies.js';
import {
  generated,
  labels,
  PARAMS,
  POD_RULES,
  podTemplate,
  sample,
  SAMPLE_DEFINITION,
  SAMPLE_RULES,
  sampleFields,
  SAMPLES,
} from '../../support/fixtures/vap-table.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { kubernetesVersion } from '../../support/plane/tools.js';
import { gatePolicy } from '../../support/policies.js';
import { VapBench } from '../../support/vap-bench.js';

// Each test makes hundreds of requests, and the API server compiles every policy twice.
jest.setTimeout(600_000);

const catalog = withCustomKinds(builtinCatalog, [SAMPLE_DEFINITION]);
const RULES_PER_REQUEST = 14;
const HAS_RESIZE = Number(kubernetesVersion().split('.')[1]) >= 33;

function setOf(documents) {
  const all = (kind, compile) =>
    documents
      .filter((document) => document.kind === kind)
      .map((document) => {
        const { value, diagnostics } = compile(document, catalog);
        if (!value) throw new Error(diagnostics.map(describeDiagnostic).join('\n'));
        return value;
      });
  return new PolicySet(all('GatePolicy', compilePolicy), all('GateException', compileException));
}

/** Policies of a few rules each, since the API server sends only so many warnings. */
function batches(spec, rows) {
  const rules = rows.map((row, at) => ({ name: `row-${at}`, ...row }));
  return Array.from({ length: Math.ceil(rules.length / RULES_PER_REQUEST) }, (_, at) => [
    gatePolicy('table', {
      ...spec,
      params: PARAMS,
      rules: rules.slice(at * RULES_PER_REQUEST, (at + 1) * RULES_PER_REQUEST),
    }),
  ]);
}

const brief = (request) =>
  JSON.stringify(request, (key, value) =>
    ['managedFields', 'status', 'apiVersion', 'uid'].includes(key) ? undefined : value,
  );

describeCluster('exported policies beside Tallygate', () => {
  const plane = useControlPlane();
  const bench = new VapBench(plane);
  const installed = {};

  beforeAll(async () => {
    await ok(plane.api.create(SAMPLE_DEFINITION));
    await bench.start();
    const sampleMatch = { kinds: ['Sample.example.com'] };
    const fallible = SAMPLE_RULES.filter((rule) => /cel|\{\{ object/.test(JSON.stringify(rule)));
    const groups = {
      samples: batches({ match: sampleMatch }, SAMPLE_RULES),
      ignoring: batches(
        { match: { ...sampleMatch, operations: ['CREATE'] }, failurePolicy: 'Ignore' },
        fallible,
      ),
      pods: batches({ match: { kinds: ['Pod'], podTemplates: true } }, POD_RULES).map((batch) => [
        ...batch,
        ...TEMPLATE_EXCEPTIONS,
      ]),
      matching: [[MATCHING, ORDER, ...EXCEPTIONS]],
      messages: [[MESSAGES]],
      large: [
        [
          gatePolicy('large', {
            match: { kinds: ['Pod'] },
            params: PARAMS,
            rules: POD_RULES.slice(0, 7).map((rule, at) => ({ name: `row-${at}`, ...rule })),
          }),
        ],
      ],
    };
    for (const [name, sets] of Object.entries(groups)) {
      installed[name] = [];
      for (const documents of sets) installed[name].push(await bench.install(setOf(documents), catalog));
    }
    await bench.settle();
    for (const name of ['a', 'b']) await bench.useNamespace(name, { labels: { team: name } });
    await eventually(() => ok(plane.api.create(sample('ready', {}))));
  });
  afterAll(() => bench.stop());

  const store = (object) => ok(plane.api.create(object));
  const omissions = (group) =>
    installed[group].flatMap(({ remarks }) => remarks.filter(({ type }) => type === 'omission'));

  /** Fails on any disagreement, and on a rule that these requests never make object, or always do. */
  async function expectAgreement(group, requests) {
    const disagreements = [];
    const counts = new Map();
    for (const request of requests) {
      const answers = await Promise.all(installed[group].map((policies) => bench.ask(policies, request)));
      for (const { refusal, kubernetes, tallygate, messages } of answers) {
        expect(refusal).toBeUndefined();
        for (const rule of new Set([...kubernetes, ...tallygate])) {
          counts.set(rule, (counts.get(rule) ?? 0) + 1);
          const message = messages.find(([id]) => id === rule)?.[1] ?? 'admitted';
          if (kubernetes.includes(rule) !== tallygate.includes(rule))
            disagreements.push(`${rule}: ${message}: ${brief(request)}`);
        }
      }
    }
    expect(disagreements.slice(0, 12)).toEqual([]);
    const omitted = omissions(group).map(({ rule }) => rule);
    const rules = installed[group]
      .flatMap(({ set }) => set.rules.map(({ id }) => id))
      .filter((id) => !omitted.includes(id));
    return rules.filter((id) => !counts.has(id) || counts.get(id) === requests.length);
  }

  test('every path step, operator and template, on values of every type', async () => {
    expect(omissions('samples')).toEqual([]);
    expect(await expectAgreement('samples', SAMPLES)).toEqual([]);
  });

  test('an error admits under failurePolicy Ignore, in the order in which Tallygate meets it', async () => {
    expect(omissions('ignoring').length).toBeLessThanOrEqual(4);
    expect(await expectAgreement('ignoring', SAMPLES)).toEqual([]);
  });

  test('an UPDATE keeps an old violation only if it changes nothing that the rule reads', async () => {
    const requests = [];
    const changes = generated(sampleFields, 30, 7);
    for (const [at, fields] of generated(sampleFields, 30, 8).entries()) {
      const key = ['a', 'list', 'map', 'word', 'other'][at % 5];
      const stored = await store(sample(`old-${at}`, fields));
      requests.push({ stored, object: { ...stored, [key]: changes[at][key], touched: true } });
    }
    expect((await expectAgreement('samples', requests)).length).toBeLessThan(SAMPLE_RULES.length / 2);
  });

  test('pods, their ephemeral containers, and the templates of workloads', async () => {
    const requests = [];
    const relabelled = generated(labels, 16, 9);
    for (const [at, { metadata, spec }] of generated(podTemplate, 16).entries()) {
      const inside = at % 3 ? 'a' : 'b';
      const name = `${at % 2 ? 'web' : 'db'}-${at}`;
      const template = { metadata: { labels: { ...metadata.labels, id: inside } }, spec };
      const workload = deployment(inside, name, 1, {
        spec: { template, selector: { matchLabels: { id: inside } } },
      });
      const jobTemplate = { spec: { template: { metadata, spec: { ...spec, restartPolicy: 'Never' } } } };
      const cronJob = {
        ...workload,
        apiVersion: 'batch/v1',
        kind: 'CronJob',
        spec: { schedule: '@daily', jobTemplate },
      };
      const one = pod(inside, name, { labels: metadata.labels, spec });
      requests.push(
        ...[one, workload, cronJob].map((object) => ({
          object: { ...object, metadata: { ...object.metadata, name: `${name}-new` } },
        })),
      );

      const storedPod = await store(one);
      const stored = await store(workload);
      const ephemeralContainers = [{ name: 'debug', image: 'debug' }];
      if (HAS_RESIZE) requests.push({ stored: storedPod, subresource: 'resize', object: storedPod });
      const annotated = {
        ...stored.spec.template,
        metadata: { ...template.metadata, annotations: { at: 'now' } },
      };
      requests.push(
        {
          stored: storedPod,
          object: { ...storedPod, metadata: { ...storedPod.metadata, labels: relabelled[at] } },
        },
        {
          stored: storedPod,
          subresource: 'ephemeralcontainers',
          object: { ...storedPod, spec: { ...storedPod.spec, ephemeralContainers } },
        },
        {
          stored,
          object: {
            ...stored,
            spec: { ...stored.spec, ...(at % 2 ? { replicas: 2 } : { template: annotated }) },
          },
        },
      );
    }
    expect(omissions('pods')).toEqual([]);
    expect(await expectAgreement('pods', requests)).toEqual([]);
  });

  test('kinds, scopes, namespaces, selectors, requesters, subresources and exceptions', async () => {
    const requests = [];
    const lease = { ...configMap('a', 'lease'), apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };
    const role = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name: 'role' },
    };
    const objects = [
      configMap('a', 'map'),
      configMap('b', 'map'),
      namespace('new'),
      namespace('ab'),
      role,
      lease,
      node('node'),
    ];
    const sets = [{}, { app: 'a', team: 'a' }, { app: 'b', team: 'new' }];
    const users = [{}, { username: 'system:robot' }, { groups: ['dev', 'ops'] }];
    const withLabels = (object, given) => ({ ...object, metadata: { ...object.metadata, labels: given } });
    for (const [at, object] of objects.entries()) {
      for (const [index, given] of sets.entries()) {
        requests.push({ object: withLabels(object, given), userInfo: users[(at + index) % 3] });
        const name = `${object.metadata.name}${index}`;
        const stored = await store({ ...object, metadata: { ...object.metadata, name, labels: given } });
        requests.push(
          { stored, operation: 'DELETE' },
          ...sets.map((next) => ({ stored, object: withLabels(stored, next) })),
        );
        if (object.kind === 'Namespace')
          await bench
            .useNamespace(name, { labels: given })
            .then(() => ok(plane.api.get(stored)))
            .then((fresh) => Object.assign(stored, fresh));
      }
    }
    for (const name of ['web', 'db']) {
      const stored = await store(pod('a', name));
      requests.push(
        ...['ls', 'sh'].map((command) => ({
          stored,
          operation: 'CONNECT',
          subresource: 'exec',
          object: { command: [command] },
        })),
        { stored, subresource: 'eviction', object: { apiVersion: 'policy/v1', kind: 'Eviction' } },
        ...sets.flatMap((given) =>
          [{}, { username: 'system:node:n' }].map((userInfo) => ({
            stored,
            subresource: 'status',
            object: withLabels(stored, given),
            userInfo,
          })),
        ),
      );
    }
    const stored = await store(deployment('a', 'scaled', 5));
    for (const replicas of [0, 2, 4, 5])
      requests.push({
        stored,
        subresource: 'scale',
        object: { apiVersion: 'autoscaling/v1', kind: 'Scale', spec: { replicas } },
      });
    expect(omissions('matching')).toEqual([]);
    expect(await expectAgreement('matching', requests)).toEqual([]);
  });

  test("an author's messages are filled in", async () => {
    const containers = ['x', 'a/y', 'z'].map((image, at) => ({ name: `c${at}`, image }));
    const { messages, violations } = await bench.ask(installed.messages[0], {
      object: pod('a', 'new', { spec: { containers } }),
    });
    const expected = MESSAGES.spec.rules.map(({ name }) => [
      `messages/${name}`,
      violations
        .filter(({ rule }) => rule === name)
        .map(({ message }) => message)
        .join('; '),
    ]);
    expect(Object.fromEntries(messages)).toEqual(Object.fromEntries(expected));
    expect(Object.fromEntries(messages)['messages/each']).toBe("x isn't from a/, b/; z isn't from a/, b/");
  });

  test("an UPDATE of a pod with 300 containers stays inside the API server's cost limits", async () => {
    const resources = { limits: { memory: '1Gi' } };
    const fine = {
      image: 'registry.example/app',
      resources,
      securityContext: { runAsUser: 1 },
      ports: [{ containerPort: 80 }],
    };
    const containers = Array.from({ length: 300 }, (_, at) => ({ name: `c${at}`, ...fine }));
    const stored = await store(pod('a', 'large', { spec: { containers } }));
    const object = structuredClone(stored);
    object.spec.containers[299].image = 'registry.example/other';
    expect(await bench.ask(installed.large[0], { stored, object })).toMatchObject({
      messages: [],
      tallygate: [],
    });
  });

  test("the command's output, applied with kubectl, denies, warns and exempts", async () => {
    const policy = gatePolicy(
      'applied',
      `
      match: {kinds: [ConfigMap], names: [applied]}
      rules:
        - {name: owner, require: [{path: object.data.owner, like: "{{ namespace }}-*"}], message: "{{ value }} is a stranger"}
        - {name: note, action: Warn, require: [{path: object.data.note, exists: true}]}
        - {name: quiet, action: Audit, require: [{path: object.data.note, exists: true}]}
      `,
    );
    const { stdout } = await runTallygate(
      ['export', 'vap', '-', '--exempt-namespaces=kube-system,*-public'],
      { input: toYaml([policy]) },
    );
    expect(await plane.kubectl(['apply', '-f', '-'], { input: stdout })).toMatchObject({
      code: 0,
      stderr: '',
    });
    await bench.settle();

    const create = (inside, owner) =>
      plane.api.create(configMap(inside, 'applied', { data: { owner } }), { dryRun: true });
    expect(await create('a', 'b-team')).toMatchObject({
      status: 403,
      body: { message: expect.stringMatching(/b-team is a stranger$/) },
    });
    expect(await create('a', 'a-team')).toMatchObject({
      status: 201,
      warnings: [expect.stringContaining('object.data.note must be set')],
    });
    for (const exempt of ['kube-system', 'kube-public'])
      expect(await create(exempt, 'b-team')).toMatchObject({ status: 201, warnings: [] });
  });

  test('a policy that refuses a bootstrap role does not stop the API server', async () => {
    const name = 'system:basic-user';
    const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata: { name } };
    const rules = [{ name: 'owner', require: [{ path: 'object.metadata.labels.owner', exists: true }] }];
    const input = toYaml([gatePolicy('roles', { match: { kinds: ['ClusterRole'], names: [name] }, rules })]);
    await plane.kubectl(['apply', '-f', '-'], {
      input: (await runTallygate(['export', 'vap', '-'], { input })).stdout,
    });
    await bench.settle();
    await plane.api.delete(role);
    expect((await plane.api.create(role)).status).toBe(403);

    await plane.restartApiServer();
    expect((await plane.api.get(role)).status).toBe(200);
  });
});
