import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import {
  admissionsOn,
  conditionOf,
  countPolicy,
  labelPolicy,
  MUTATING,
  PATIENT,
  VALIDATING,
} from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { configMap, pod } from '../../support/fixtures/objects.js';
import { crdsServed } from '../../support/installation.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { startTallygate, type Replica, type Tallygate } from '../../support/tallygate.js';

const GROUP = 'example.com';

function definition(kind: string, ...versions: string[]) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${GROUP}` },
    spec: {
      group: GROUP,
      names: { kind, plural },
      scope: 'Namespaced',
      versions: versions.map((name, index) => ({ name, served: true, storage: index === 0, schema })),
    },
  };
}

const custom = (kind: string, version: string, namespace: string, name: string) => ({
  apiVersion: `${GROUP}/${version}`,
  kind,
  metadata: { namespace, name },
});

describeCluster('one replica, as policies come, change and go', () => {
  const plane = useControlPlane();
  const { addNamespaces, askReplica, create, dryRun, podBurst, requestsServed, secretData, untilDryRun } =
    admissionsOn(plane);
  let tallygate: Tallygate;
  let replica: Replica;
  let directory: string;

  /** Every call that a configuration asks for on behalf of policies, once for each entry that has it. */
  async function registered(configuration = VALIDATING) {
    const { webhooks } = await ok(plane.api.get(configuration));
    return webhooks
      .filter(({ name }) => !/^(probe|policies)\./.test(name))
      .flatMap(({ rules, failurePolicy }) =>
        rules.flatMap(({ apiVersions, resources, operations }) =>
          resources.flatMap((resource) =>
            operations.map((operation) => `${operation} ${apiVersions}/${resource} ${failurePolicy}`),
          ),
        ),
      )
      .sort();
  }

  async function install(crd) {
    await ok(plane.api.create(crd));
    await crdsServed(plane, [crd]);
  }

  function writePolicyFile(text: string) {
    writeFileSync(join(plane.directory, 'draft'), text);
    renameSync(join(plane.directory, 'draft'), join(directory, 'policy.yaml'));
  }

  beforeAll(async () => {
    directory = join(plane.directory, 'policies');
    mkdirSync(directory);
    const values = {
      ...PATIENT,
      audit: { interval: '0' },
      rbac: { read: [{ apiGroups: [GROUP], resources: ['*'] }] },
    };
    tallygate = await startTallygate(plane, { values });
    [replica] = tallygate.replicas;
    await tallygate.applyPolicy(labelPolicy('first', ['ConfigMap']));
    await tallygate.deletePolicies();
  });
  afterEach(() => tallygate.deletePolicies());
  afterAll(() => tallygate?.stop());

  test('a policy or exception that does not compile is refused when it is written', async () => {
    const typo = gatePolicy('typo', {
      match: { kinds: ['Pod'] },
      rules: [{ name: 'r', limit: { max: 1, pre: ['namespace'] } }],
    });
    expect(await create(typo)).toMatch(/^400 .*spec\.rules\[0\]\.limit\.pre: .*"per"/);
    await tallygate.applyPolicy(countPolicy('typo', 'Pod', 1));
    expect((await plane.api.apply(typo)).status).toBe(400);
    const spec = { policies: [{ name: 'typo' }], match: {}, reason: 'everything' };
    expect(await create({ ...gatePolicy('wide', spec), kind: 'GateException' })).toMatch(
      /^400 .*spec\.match/,
    );
  });

  test('a policy that could never fire is stored with a warning, which its status repeats', async () => {
    const rules = [{ name: 'r', require: [{ path: 'object.spec.hostNetwrok', exists: false }] }];
    const { warnings } = await plane.api.create(gatePolicy('doubtful', { match: { kinds: ['Pod'] }, rules }));
    expect(warnings.join()).toContain('hostNetwork');
    expect(conditionOf(await tallygate.waitForCondition('doubtful', 'Accepted'), 'Accepted')).toMatchObject({
      reason: 'CompiledWithWarnings',
      message: expect.stringContaining('hostNetwork'),
    });
  });

  test('the configurations hold exactly what policies need, and a request reaches one entry', async () => {
    await eventually(async () => expect(await registered()).toEqual([]));
    await addNamespaces('open');
    await tallygate.applyPolicy(
      labelPolicy('open', ['ConfigMap', 'Service'], 'owner', { failurePolicy: 'Ignore' }),
    );
    await tallygate.applyPolicy(
      labelPolicy('closed', [], 'owner', { match: { kinds: ['ConfigMap'], operations: ['CREATE'] } }),
    );
    const mutate = { defaults: { metadata: { labels: { owner: 'nobody' } } } };
    await tallygate.applyPolicy(
      gatePolicy('owners', { match: { kinds: ['Secret'] }, rules: [{ name: 'r', mutate }] }),
    );
    expect(await registered()).toEqual([
      'CREATE v1/configmaps Fail',
      'CREATE v1/services Ignore',
      'UPDATE v1/configmaps Ignore',
      'UPDATE v1/services Ignore',
      'UPDATE v1/services/status Ignore',
    ]);
    expect(await registered(MUTATING)).toEqual(['CREATE v1/secrets Fail']);

    const calls = () => replica.metric('tallygate_admission_requests_total', { kind: 'ConfigMap' });
    const before = await calls();
    expect(await create(configMap('open', 'both', { labels: { owner: 'a' } }))).toBe('admitted');
    for (const exempt of ['kube-system', 'tallygate-system'])
      expect(await create(configMap(exempt, 'bare'))).toBe('admitted');
    expect(await calls()).toBe(before + 1);

    await tallygate.deletePolicies('open', 'owners');
    await eventually(async () =>
      expect([await registered(), await registered(MUTATING)]).toEqual([['CREATE v1/configmaps Fail'], []]),
    );
  });

  test('a kind whose CRD arrives later starts working then', async () => {
    await addNamespaces('late');
    await ok(plane.api.create(countPolicy('late', `Widget.${GROUP}`, 1)));
    await eventually(async () =>
      expect(conditionOf(await ok(plane.api.get(gatePolicy('late')))).reason).toBe('UnknownKind'),
    );
    await install(definition('Widget', 'v1'));
    await tallygate.waitForCondition('late', 'Enforced');
    expect(await create(custom('Widget', 'v1', 'late', 'first'))).toBe('admitted');
    expect(await create(custom('Widget', 'v1', 'late', 'second'))).toBe('denied by late/count');
  });

  test('a rule sees the preferred version, or the one that it pins, whichever was written', async () => {
    await addNamespaces('versions');
    await install(definition('Gadget', 'v1', 'v1beta1'));
    const reporting = (name: string, kind: string) =>
      gatePolicy(name, {
        action: 'Warn',
        match: { kinds: [kind] },
        rules: [
          {
            name: 'sees',
            message: '{{ object.apiVersion }}',
            require: [{ path: 'object.absent', exists: true }],
          },
        ],
      });
    await tallygate.applyPolicy(reporting('preferred', `Gadget.${GROUP}`));
    await tallygate.applyPolicy(reporting('pinned', `Gadget.v1beta1.${GROUP}`));
    for (const version of ['v1', 'v1beta1']) {
      const { warnings } = await plane.api.create(custom('Gadget', version, 'versions', version));
      expect(warnings.sort()).toEqual([
        `299 - "pinned/sees: ${GROUP}/v1beta1"`,
        `299 - "preferred/sees: ${GROUP}/v1"`,
      ]);
    }
  });

  test('changing max relists nothing and rewrites no configuration', async () => {
    await addNamespaces('growing');
    const lists = () => requestsServed({ verb: 'LIST', resource: 'pods' });
    const listsAtFirst = await lists();
    await tallygate.applyPolicy(countPolicy('growing', 'Pod', 2));
    expect(await podBurst('growing', 3)).toEqual({ admitted: 2, 'denied by growing/count': 1 });
    const before = [await lists(), await ok(plane.api.get(VALIDATING))];
    expect(before[0]).toBeGreaterThan(listsAtFirst);

    await tallygate.applyPolicy(countPolicy('growing', 'Pod', 5));
    expect(await podBurst('growing', 4)).toEqual({ admitted: 3, 'denied by growing/count': 1 });
    expect([await lists(), await ok(plane.api.get(VALIDATING))]).toEqual(before);
  });

  test('kubectl and /configz show what is in force', async () => {
    await tallygate.applyPolicy(countPolicy('shown', 'Pod', 1));
    await tallygate.applyPolicy(countPolicy('shown', 'Pod', 2, { action: 'Warn' }));
    const { stdout } = await plane.kubectl(['get', 'gatepolicies']);
    expect(stdout).toMatch(
      /^NAME +ACTION +ENFORCED +REPLICAS +VIOLATIONS +WARNINGS +IDLE +AGE\nshown +Warn +True +1\/1 +0 +\w+\n$/,
    );
    expect(await replica.configz()).toMatchObject({
      replica: replica.name,
      ready: true,
      leader: true,
      policies: [
        {
          name: 'shown',
          source: 'cluster',
          generation: 2,
          hash: expect.stringMatching(/^\w+$/),
          enforced: true,
        },
      ],
      watches: expect.arrayContaining([expect.objectContaining({ name: 'Pod', synced: true, stale: false })]),
    });
  });

  test("a status restored from a backup does not override the policy's spec", async () => {
    await addNamespaces('restored');
    const stored = await tallygate.applyPolicy(labelPolicy('restored', ['ConfigMap'], 'new'));
    const lastAccepted = { generation: 7, spec: labelPolicy('restored', ['ConfigMap'], 'old').spec };
    await ok(plane.api.patch(stored, { status: { lastAccepted } }, { subresource: 'status' }));
    await eventually(async () =>
      expect((await ok(plane.api.get(stored))).status.lastAccepted.generation).toBe(1),
    );
    expect(await dryRun(configMap('restored', 'a', { labels: { new: 'yes' } }))).toBe('admitted');
  });

  test("a configuration that can't be written shows in status, which then rests", async () => {
    await addNamespaces('unhooked');
    await tallygate.applyPolicy(labelPolicy('unhooked', ['ConfigMap']));
    await ok(plane.api.delete(VALIDATING));
    const stored = await eventually(async () => {
      const policy = await ok(plane.api.get(gatePolicy('unhooked')));
      expect(conditionOf(policy)).toMatchObject({ status: 'False', reason: 'NotRegistered' });
      expect(conditionOf(policy).message).toContain("ValidatingWebhookConfiguration can't be written");
      return policy;
    });
    const failures = () =>
      replica.logs().filter(({ msg }) => msg.startsWith("can't keep its Validating")).length;
    const before = failures();
    await eventually(() => failures() >= before + 2);
    expect(await ok(plane.api.get(stored))).toEqual(stored);
    expect(await dryRun(configMap('unhooked', 'bare'))).toBe('admitted');

    await ok(plane.api.create(VALIDATING));
    await tallygate.waitForCondition('unhooked', 'Enforced');
    expect(await dryRun(configMap('unhooked', 'bare'))).toBe('denied by unhooked/label');
  });

  test('SIGTERM turns it unready, lets it answer meanwhile, and ends with status 0 despite idle connections', async () => {
    await addNamespaces('draining');
    await tallygate.applyPolicy(labelPolicy('draining', ['Pod']));
    const draining = await tallygate.startReplica({ args: ['--shutdown-delay=8s'] });
    expect(await podBurst('draining', 20)).toEqual({ 'denied by draining/label': 20 });
    const ca = (await secretData())['ca.crt'];
    const exited = draining.stop();
    await eventually(async () =>
      expect(await draining.get('/readyz')).toEqual({ status: 503, text: 'it is draining\n' }),
    );
    expect((await askReplica(draining, pod('draining', 'web'), { ca })).status.code).toBe(403);
    // Far under the 90 s for which the API server keeps an idle connection, and the 30 s allowed for a drain.
    await eventually(() => !draining.isRunning(), { timeoutMs: 30_000 });
    expect(await exited).toEqual({ code: 0, signal: null });
  });

  test('policy files work beside resources, reload live, and outlast a broken edit', async () => {
    await addNamespaces('filed', 'stored');
    writePolicyFile(JSON.stringify(labelPolicy('filed', ['ConfigMap'])));
    await replica.stop();
    replica = await tallygate.startReplica({ args: [`--policies=${directory}`] });
    await tallygate.applyPolicy(labelPolicy('stored', ['Pod']));
    await untilDryRun(configMap('filed', 'bare'), 'denied by filed/label');
    expect(await dryRun(pod('stored', 'bare'))).toBe('denied by stored/label');

    writePolicyFile(JSON.stringify(countPolicy('filed', 'Pod', 0)));
    await untilDryRun(configMap('filed', 'bare'), 'admitted');
    await untilDryRun(pod('filed', 'web'), 'denied by filed/count');

    writePolicyFile(JSON.stringify(countPolicy('filed', 'Pdo', 5)));
    await eventually(async () =>
      expect((await replica.configz()).policies).toContainEqual(
        expect.objectContaining({
          name: 'filed',
          source: 'file',
          error: expect.stringMatching(/policy\.yaml:1:\d+/),
        }),
      ),
    );
    expect(await dryRun(pod('filed', 'web'))).toBe('denied by filed/count');
  });
});
