import { describe, expect, test } from '@jest/globals';
import { isScaling } from '../../../src/policy/requests/scaling.js';
import { DecisionLog } from '../../../src/webhook/decision-log.js';
import { responseTo } from '../../../src/webhook/response.js';
import { times } from '../../support/admissions.js';
import { deployment, ingress } from '../../support/fixtures/objects.js';
import { diagnosticsOf, gateException, gatePolicy, requestFor } from '../../support/policies.js';
import { Timeline } from '../../support/timeline.js';
import { engineOf, make, mutated, NEVER, policyOf, said, verdictOn } from '../engine/helpers.js';

/** What `check` says, and what the requester is told. */
async function heard(documents, object, more = {}) {
  const verdict = await verdictOn(documents, object, more);
  const response = responseTo(verdict);
  return {
    verdict,
    response,
    check: said(verdict),
    denial: response.status?.message,
    warnings: response.warnings,
  };
}

const podWith = (...containers) => make('Pod', 'a/p', { spec: { containers } });
const images = (...names) => podWith(...names.map((name) => ({ name, image: 'nginx' })));
const REGISTRY = { require: [{ every: 'containers[*].image', startsWith: 'good/' }] };
const NOT_GOOD = 'image is "nginx", but must start with "good/"';

describe('a limit', () => {
  const asking = (key, memory) =>
    make('Pod', key, { spec: { containers: [{ name: 'c', resources: { requests: { memory } } }] } });
  const budget = (max, more = {}) =>
    policyOf({
      limit: { per: ['namespace'], sum: 'workloadContainers[*].resources.requests.memory', max },
      ...more,
    });

  test.each([
    ['2Gi', '0', '2500M', 'no memory requests, this would add about 2.33Gi, and the maximum is 2Gi'],
    [
      '2Gi',
      '1536Mi',
      '1Gi',
      'a total of 1.5Gi in memory requests, this would add 1Gi, and the maximum is 2Gi',
    ],
    ['2Gi', '2Gi', '1Mi', 'a total of 2Gi in memory requests, this would add about 0.00098Gi, and'],
    ['1.5Gi', '0', '1610612737', 'this would add about 1.51Gi, and the maximum is 1.5Gi'],
    [
      '2G',
      '1Gi',
      '1G',
      'a total of about 1.08G in memory requests, this would add 1G, and the maximum is 2G',
    ],
  ])('of %s with %s used and %s asked has plain words and one unit', async (max, used, asked, text) => {
    const { denial, check } = await heard(budget(max), asking('a/new', asked), {
      inventory: [asking('a/old', used)],
    });
    expect(denial).toContain(text);
    expect(denial).toBe(`p/r: ${check[0]}`);
  });

  test.each([
    ['Pod', "podResources.limits['nvidia.com/gpu']", 'no nvidia.com/gpu limits,'],
    ['Deployment', 'object.spec.replicas ?? 1', 'no replicas of Deployment objects,'],
  ])('on a %s that sums %s says what that is', async (kind, sum, text) => {
    const spec = { replicas: 2, containers: [{ name: 'c', resources: { limits: { 'nvidia.com/gpu': 2 } } }] };
    const policy = policyOf({ limit: { sum, max: 1 } }, { match: { kinds: [kind] } });
    expect((await heard(policy, make(kind, 'a/x', { spec }))).denial).toContain(`the cluster has ${text}`);
  });

  test("keeps a rule's own message for check, and gives the tenant its amounts in one unit", async () => {
    const policy = budget('2Gi', { message: '{{ current }} of {{ max }}' });
    expect(
      await heard(policy, asking('a/new', '1Gi'), { inventory: [asking('a/old', '1536Mi')] }),
    ).toMatchObject({
      check: ['1536Mi of 2Gi'],
      denial: 'p/r: 1.5Gi of 2Gi',
    });
  });
});

describe('a holder', () => {
  const hosts = (rule = {}, unique = {}, action = 'Deny') =>
    policyOf(
      { unique: { keys: ['object.spec.rules[*].host'], compare: 'Hostname', ...unique }, ...rule },
      { match: { kinds: ['Ingress'] }, action },
    );
  const inventory = [ingress('bank', 'secret-launch', ['x.example.com'])];
  const probe = (policy, namespace = 'ban') =>
    heard(policy, ingress(namespace, 'probe', ['*.example.com']), { inventory });
  const TAKEN = '"*.example.com" is already taken by';

  test.each(['Deny', 'Warn', 'Audit'])(
    'in another namespace is in no part of a response under %s',
    async (action) => {
      const { response, check, verdict } = await probe(hosts({}, {}, action));
      expect(JSON.stringify(response)).toContain('is already taken by an Ingress in another namespace');
      expect(JSON.stringify(response)).not.toMatch(/bank|secret-launch/);
      expect(check).toEqual([`${TAKEN} Ingress bank/secret-launch`]);

      const lines = [];
      const log = new DecisionLog({ info: (fields) => lines.push(fields) }, new Timeline());
      log.record({
        webhook: 'validate',
        request: requestFor(inventory[0]),
        tenant: 'ban',
        response,
        verdict,
      });
      expect(lines[0].reason ?? lines[0].violations).toBe(`p/r: ${check[0]}`);
    },
  );

  test('is named to its own namespace, and with showHolder to any', async () => {
    for (const told of [probe(hosts(), 'bank'), probe(hosts({}, { showHolder: true }))])
      expect((await told).denial).toBe(`p/r: ${TAKEN} Ingress bank/secret-launch`);
  });

  test("is withheld from a rule's own message too, which check has as written", async () => {
    expect(await probe(hosts({ message: 'Ingress {{ holder }} has it' }))).toMatchObject({
      denial: 'p/r: Ingress in another namespace has it',
      check: ['Ingress bank/secret-launch has it'],
    });
  });

  test.each([
    ['Namespace', 'another Namespace'],
    ['StorageClass', 'StorageClass first'],
  ])('that is a %s is given as %s', async (kind, text) => {
    const policy = policyOf(
      { unique: { keys: ['object.metadata.labels.id'] } },
      { match: { kinds: [kind] } },
    );
    const [first, second] = ['first', 'second'].map((name) => make(kind, name, { labels: { id: 'x' } }));
    expect((await heard(policy, second, { inventory: [first] })).denial).toBe(
      `p/r: "x" is already taken by ${text}`,
    );
  });

  test('that refers to a cluster-scoped object is not named to whoever deletes that', async () => {
    const high = { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', metadata: { name: 'high' } };
    const user = make('Pod', 'bank/vault', { spec: { priorityClassName: 'high' } });
    const deleting = (more) =>
      heard(policyOf({ reference: { to: 'PriorityClass', ...more } }), high, {
        operation: 'DELETE',
        oldObject: high,
        inventory: [user],
      });
    expect(await deleting({})).toMatchObject({
      denial: expect.stringContaining('in use by a Pod in some namespace;'),
      check: [expect.stringContaining('in use by Pod bank/vault;')],
    });
    expect((await deleting({ showHolder: true })).denial).toContain('in use by Pod bank/vault;');
  });
});

test.each([
  ['{selector: {matchLabels: {pool: gpu}}}', 'it has the label pool=gpu'],
  ['{selector: {matchExpressions: [{key: ok, operator: DoesNotExist}]}}', 'it has no label ok'],
  [
    '{conditions: {Ready: "False"}, selector: {matchLabels: {pool: gpu}}}',
    'its Ready is False, and it has the label pool=gpu',
  ],
  ['{where: [{path: node.spec.unschedulable, equals: true}]}', 'its spec.unschedulable is true'],
  ['{where: [{some: "node.spec.taints[*].key", equals: old}]}', 'its spec.taints[*].key is ["old"]'],
  [`{where: [{cel: "node.metadata.labels.pool == 'gpu'"}]}`, 'it has the label pool=gpu'],
])('a node that is avoided by %s is refused because %s', async (avoidNodes, why) => {
  const node = make('Node', 'n', {
    labels: { pool: 'gpu' },
    spec: { unschedulable: true, taints: [{ key: 'old' }] },
    status: { conditions: [{ type: 'Ready', status: 'False' }] },
  });
  const pod = make('Pod', 'a/p', { spec: { nodeName: 'n' } });
  const { denial } = await heard(policyOf(`{placement: {avoidNodes: ${avoidNodes}}}`), pod, {
    inventory: [node],
  });
  expect(denial).toBe(`p/r: this pod may not run on node n: ${why}`);
});

describe('containers', () => {
  const warning = (rule) => policyOf(rule, { action: 'Warn' });

  test('are named in a warning, and what they have in common is said once', async () => {
    const pod = images('web', 'proxy');
    pod.spec.initContainers = [{ name: 'setup', image: 'busybox' }];
    expect((await heard(warning(REGISTRY), pod)).warnings).toEqual([
      `p/r: containers web, proxy: ${NOT_GOOD}; container setup: image is "busybox", but must start with "good/"`,
    ]);
  });

  test('are named in a denial, beside the whole path', async () => {
    expect((await heard(policyOf(REGISTRY), images('web'))).denial).toBe(
      `p/r: spec.containers[0].${NOT_GOOD} (container web)`,
    );
  });

  test.each([
    ['not from there', 'containers web, proxy: not from there'],
    ['remove {{ field }}', 'containers web, proxy: remove image'],
    ['container {{ c.name }} is wrong', 'container web is wrong; container proxy is wrong'],
  ])('are named once in the message "%s"', async (message, text) => {
    const rule = {
      forEach: { path: 'containers[*]', as: 'c' },
      require: [{ path: 'c.image', equals: 'x' }],
      message,
    };
    expect((await heard(warning(rule), images('web', 'proxy'))).warnings).toEqual([`p/r: ${text}`]);
  });

  test('of a template keep their names when a mutation puts another in front', async () => {
    const sidecar = policyOf(
      {
        mutate: {
          patch: [{ op: 'add', path: '/spec/containers/0', value: { name: 'mesh', image: 'good/mesh' } }],
        },
      },
      {},
      'a',
    );
    const policy = policyOf(REGISTRY, { action: 'Warn', match: { kinds: ['Pod'], podTemplates: true } });
    const web = deployment('a', 'web', 1, { spec: { template: { spec: images('web').spec } } });
    expect((await heard([sidecar, policy], web)).warnings).toEqual([`p/r: container web: ${NOT_GOOD}`]);
  });

  test('are named in what a mutation would do', async () => {
    const rule = { forEach: { path: 'containers[*]', as: 'c' }, mutate: { merge: { tty: false } } };
    const { verdict } = await mutated(warning(rule), images('web'));
    expect(responseTo(verdict).warnings).toEqual([
      'p/r: nothing was changed, but this rule would set tty of container web to false',
    ]);
  });
});

test.each([
  ['{not: {path: object.spec.type, equals: a}}', 'spec.type is "a", but must not be "a"'],
  ['{not: {path: object.spec.type, notEquals: b}}', 'spec.type is "a", but must be "b"'],
  ['{not: {path: object.spec.type, equals: a}, message: mine}', 'mine'],
  [
    '{any: [{not: {path: object.spec.type, exists: true}}, {path: object.spec.x, exists: true}]}',
    'one of these must be mended: spec.type is "a", but must not be set; or spec.x is missing, but must be set',
  ],
])('%s is put plainly', async (condition, text) => {
  const pod = make('Pod', 'a/p', { spec: { type: 'a' } });
  expect((await heard(policyOf(`{require: [${condition}]}`), pod)).denial).toBe(`p/r: ${text}`);
});

describe('many rules', () => {
  const rules = (count, action) =>
    gatePolicy('p', {
      action,
      match: { kinds: ['Pod'] },
      rules: times(count, (at) => ({
        name: `r${at}`,
        require: [{ every: 'containers[*].name', equals: 'x'.repeat(150) }],
      })),
    });
  const pod = images(...times(30, (at) => `c${at}`));
  const named = (text) => text.match(/\bp\/r\d+\b/g);

  test.each([1, 13, 37, 120])(
    '%i of them warn once each, in what the API server passes on',
    async (count) => {
      const { warnings } = await heard(rules(count, 'Warn'), pod);
      expect(named(warnings.join('\n'))).toEqual(times(count, (at) => `p/r${at}`));
      expect(warnings.join('').length).toBeLessThan(4096);
      expect(warnings[0]).toMatch(/^p\/r0: container c0: name is .*; and 2\d more$/);
    },
  );

  test('are all named in a denial', async () => {
    expect(named((await heard(rules(30, 'Deny'), pod)).denial)).toEqual(times(30, (at) => `p/r${at}`));
  });
});

describe('help', () => {
  const help = 'https://wiki.example.com/pods';

  test("of a policy is given once, a rule's own takes its place, and no message changes", async () => {
    const rules = [
      { name: 'a', ...NEVER },
      { name: 'b', ...NEVER },
      { name: 'c', ...NEVER, help: 'ask {{ us }}\nin #help\n' },
    ];
    const lines = [`p/a: no (help: ${help})`, 'p/b: no', 'p/c: no (help: ask {{ us }}\\nin #help)'];
    const under = (action) =>
      heard(gatePolicy('p', { action, help, match: { kinds: ['Pod'] }, rules }), images('web'));
    expect(await under('Deny')).toMatchObject({ denial: lines.join('\n'), check: ['no', 'no', 'no'] });
    expect((await under('Warn')).warnings).toEqual(lines);
  });

  test('outlasts a message that is cut', async () => {
    const { warnings } = await heard(
      policyOf({ ...NEVER, message: 'x'.repeat(1000) }, { action: 'Warn', help }),
      images('web'),
    );
    expect(warnings).toEqual([expect.stringMatching(/x… \(help: https:\S+pods\)$/)]);
  });

  test("comes with a rule that can't be decided", async () => {
    const { denial } = await heard(
      policyOf({ require: [{ cel: 'object.spec.absent == 1' }] }, { help }),
      images('web'),
    );
    expect(denial).toMatch(/^p\/r: can't be decided: .*tell the policy's owner \(help: https:\S+\)$/);
  });

  test('is refused if it is long', () => {
    expect(diagnosticsOf(policyOf(NEVER, { help: 'x'.repeat(257) }))).toEqual([
      expect.stringMatching(/^error spec.help: .*at most 256 characters/),
    ]);
  });
});

describe('a change of replicas', () => {
  const sized = (replicas) =>
    deployment('a', 'web', replicas, { spec: { template: { spec: images('web').spec } } });
  async function scaled(spec, { userInfo = { username: 'ann' }, more = [], replicas = 3 } = {}) {
    const match = { kinds: ['Pod'], podTemplates: true, ...spec.match };
    const engine = engineOf([policyOf(REGISTRY, { ...spec, match }), ...more]);
    const request = requestFor(sized(replicas), { oldObject: sized(1), userInfo });
    const template = isScaling(request) ? await engine.judgeTemplate(request) : undefined;
    const { allowed, warnings } = responseTo(await engine.validate(request), '', template);
    expect(allowed).toBe(true);
    return warnings;
  }
  const DENIED = [`p/r: new pods will be denied: container web: ${NOT_GOOD}`];

  test.each([
    [{}, DENIED],
    [{ match: { excludeUsers: ['ann'] } }, DENIED],
    [{ action: 'Warn' }, [`p/r: its pods violate this rule: container web: ${NOT_GOOD}`]],
    [{ action: 'Warn', existingViolations: 'Deny' }, [`p/r: container web: ${NOT_GOOD}`]],
    [{ action: 'Audit' }, undefined],
    [{ match: { followScale: false } }, undefined],
    [{ match: { excludeUsers: ['system:serviceaccount:kube-system:replicaset-controller'] } }, undefined],
  ])('under %j is admitted with the warnings %j', async (spec, warnings) => {
    expect(await scaled(spec)).toEqual(warnings);
  });

  test('is not warned of if the workload is excepted, a controller makes it, or there is none', async () => {
    const exception = gateException('web', {
      policies: [{ name: 'p' }],
      match: { kinds: ['Deployment'], names: ['web'] },
    });
    for (const options of [
      { more: [exception] },
      { userInfo: { username: 'system:kube-controller-manager' } },
      { replicas: 1 },
    ])
      expect(await scaled({}, options)).toBeUndefined();
  });
});
