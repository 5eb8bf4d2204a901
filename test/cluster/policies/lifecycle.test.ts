import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from '@jest/globals';
import { admissionsOn, conditionOf, labelPolicy, PATIENT, times } from '../../support/admissions.js';
import { runTallygate, useDirectories } from '../../support/command.js';
import { eventually } from '../../support/eventually.js';
import { configMap } from '../../support/fixtures/objects.js';
import { anyCrd } from '../../support/fixtures/report-crds.js';
import { crdsServed } from '../../support/installation.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { NAMESPACE, startTallygate, type Tallygate } from '../../support/tallygate.js';

const LEASES = `/apis/coordination.k8s.io/v1/namespaces/${NAMESPACE}/leases`;
const REPORT = 'tallygate.dev/report';

describeCluster('policies that stay in force', () => {
  const plane = useControlPlane();
  const { addNamespaces, dryRun, untilDryRun } = admissionsOn(plane);
  const directoryOf = useDirectories();
  let tallygate: Tallygate;

  const stored = (name: string) => ok(plane.api.get(gatePolicy(name)));
  const untilCondition = (name: string, type: string, expected: object) =>
    eventually(async () => {
      const policy = await stored(name);
      const observedGeneration = policy.metadata.generation;
      expect(conditionOf(policy, type)).toMatchObject({ observedGeneration, ...expected });
      return policy;
    });
  const saying = (text: string) => ({ message: expect.stringContaining(text) });

  /** Nothing is validated on write while no replica runs, so this is also how a broken policy gets in. */
  async function restart(meanwhile?: () => Promise<unknown>, args: string[] = []) {
    await Promise.all(tallygate.replicas.map((replica) => replica.stop()));
    await meanwhile?.();
    return tallygate.startReplica({ args });
  }

  const fileOf = (object: object) => join(directoryOf({ 'object.yaml': [object] }), 'object.yaml');

  /** Has the API server refuse some writes, until the function that this resolves with is called. */
  async function refuse(apiGroup: string, resource: string, expression: string) {
    const apiVersion = 'admissionregistration.k8s.io/v1';
    const metadata = { name: resource.replace('/', '-') };
    const rule = { apiGroups: [apiGroup], apiVersions: ['*'], operations: ['UPDATE'], resources: [resource] };
    const spec = {
      matchConstraints: { resourceRules: [rule] },
      validations: [{ expression: `!(${expression})` }],
    };
    await ok(plane.api.create({ apiVersion, kind: 'ValidatingAdmissionPolicy', metadata, spec }));
    const binding = await ok(
      plane.api.create({
        apiVersion,
        kind: 'ValidatingAdmissionPolicyBinding',
        metadata,
        spec: { policyName: metadata.name, validationActions: ['Deny'] },
      }),
    );
    return () => ok(plane.api.delete(binding));
  }

  beforeAll(async () => {
    tallygate = await startTallygate(plane, { values: { ...PATIENT, audit: { interval: '0' } } });
    await tallygate.grant({ apiGroups: ['old.example'], resources: ['*'], verbs: ['get', 'list', 'watch'] });
  });
  // A test that fails in a restart must not fail the next.
  beforeEach(async () => {
    if (tallygate.replicas.length === 0) await tallygate.startReplica();
  });
  afterEach(() => ok(plane.api.delete('/apis/tallygate.dev/v1alpha1/gatepolicies')));
  afterAll(() => tallygate?.stop());

  describe('a bare kind name', () => {
    const crd = (kind: string, group: string) => anyCrd(group, 'v1', kind, 'Namespaced');
    const instance = (kind: string, group: string, namespace: string, name = 'bare') => ({
      apiVersion: `${group}/v1`,
      kind,
      metadata: { namespace, name },
    });
    async function install(kind: string, group: string) {
      await ok(plane.api.create(crd(kind, group)));
      await crdsServed(plane, [crd(kind, group)]);
    }

    test('keeps its kind through a second CRD, a restart, an edit, and its own CRD going and coming back', async () => {
      const [meant, other] = ['old.example', 'new.example'].map((group) =>
        instance('Certificate', group, 'bare'),
      );
      await addNamespaces('bare');
      await install('Certificate', 'old.example');
      await ok(plane.api.create({ ...meant, metadata: { namespace: 'bare', name: 'stored' } }));
      await untilDryRun(labelPolicy('bare', ['Certificate']), 'admitted');
      await tallygate.applyPolicy(labelPolicy('bare', ['Certificate']));
      await install('Certificate', 'new.example');
      await untilCondition('bare', 'Accepted', {
        status: 'True',
        ...saying('name the group by writing Certificate.old.example'),
      });

      await restart();
      expect([await dryRun(meant), await dryRun(other)]).toEqual(['denied by bare/label', 'admitted']);
      await tallygate.applyPolicy(labelPolicy('bare', ['Certificate'], 'team'));
      expect(await dryRun(labelPolicy('fresh', ['Certificate']))).toContain('"Certificate" is ambiguous');

      const cluster = `--kubeconfig=${plane.kubeconfig}`;
      for (const args of [['audit'], ['check', fileOf(meant)]]) {
        expect(await runTallygate([...args, cluster])).toEqual({
          code: 1,
          stdout: expect.stringContaining('metadata.labels.team is missing'),
          stderr: expect.stringContaining('still means Certificate.old.example'),
        });
      }

      await ok(plane.api.delete(crd('Certificate', 'old.example')));
      await untilCondition('bare', 'Enforced', saying('does not serve Certificate.old.example'));
      await restart();
      expect(await dryRun(other)).toBe('admitted');
      await install('Certificate', 'old.example');
      await tallygate.waitForCondition('bare', 'Enforced');
      expect([await dryRun(meant), await dryRun(other)]).toEqual(['denied by bare/label', 'admitted']);
    });

    test('means the older CRD where nothing recorded it: in a status without kinds, and in a file', async () => {
      await addNamespaces('upgraded', 'filed');
      await install('Issuer', 'old.example');
      await untilDryRun(labelPolicy('upgraded', ['Issuer']), 'admitted');
      const policy = await tallygate.applyPolicy(labelPolicy('upgraded', ['Issuer']));
      await restart(async () => {
        await ok(
          plane.api.patch(gatePolicy('upgraded'), { status: { kinds: null } }, { subresource: 'status' }),
        );
        await install('Issuer', 'new.example');
      }, [`--policies=${fileOf(labelPolicy('filed', ['Issuer']))}`]);
      for (const name of ['upgraded', 'filed']) {
        await untilDryRun(instance('Issuer', 'old.example', name), `denied by ${name}/label`);
        expect(await dryRun(instance('Issuer', 'new.example', name))).toBe('admitted');
      }
      await eventually(async () =>
        expect((await stored('upgraded')).status.kinds).toEqual(policy.status.kinds),
      );
    });
  });

  describe('a policy of 935 KB', () => {
    const large = (name: string, allowed: string[], kind = 'ConfigMap') =>
      labelPolicy(name, [kind], 'owner', { params: { allowed } });
    const images = times(24_000, (index) => `registry.example/team/application-${index}`);
    const noise = times(10_300, (index) => createHash('sha512').update(`${index}`).digest('base64'));
    const breakIt = (name: string) =>
      ok(plane.api.patch(gatePolicy(name), { spec: { match: { kinds: ['ConfigMop'] } } }));

    test('is enforced, and outlasts a broken edit and a restart', async () => {
      await addNamespaces('large');
      await tallygate.applyPolicy(large('large', images));
      await restart(() => breakIt('large'));
      await untilCondition('large', 'Enforced', saying('generation 1 stays in force'));
      expect(await dryRun(configMap('large', 'bare'))).toBe('denied by large/label');
    });

    test('that no copy of fits is enforced too, and its status says what a restart would lose', async () => {
      await addNamespaces('noise');
      const policy = await tallygate.applyPolicy(large('noise', noise));
      expect(conditionOf(policy, 'Accepted').message).toContain('too large to hold a copy of generation 1');
      expect(await dryRun(configMap('noise', 'bare'))).toBe('denied by noise/label');
      await restart(() => breakIt('noise'));
      await untilCondition('noise', 'Enforced', saying('no generation is in force'));
    });
  });

  test("a status that can't be written holds up no other, nor the removal of a dead Lease", async () => {
    const allow = await refuse(
      'tallygate.dev',
      'gatepolicies/status',
      "object.metadata.name.startsWith('mute')",
    );
    await ok(plane.api.create(labelPolicy('mute', ['ConfigMap'])));
    await eventually(async () => {
      const options = { subresource: 'status', dryRun: true };
      expect((await plane.api.patch(gatePolicy('mute'), { status: { action: 'x' } }, options)).status).toBe(
        422,
      );
    });
    const dead = {
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: { namespace: NAMESPACE, name: 'dead', labels: { 'tallygate.dev/replica': 'true' } },
      spec: { renewTime: '2020-01-01T00:00:00.000000Z' },
    };
    await restart(async () => {
      for (const name of times(20, (index) => `mute-${index}`))
        await ok(plane.api.create(labelPolicy(name, ['ConfigMap'])));
      await ok(plane.api.create(dead));
    });
    await tallygate.applyPolicy(labelPolicy('spoken', ['ConfigMap']));
    await eventually(async () => (await plane.api.get(dead)).status === 404);
    expect((await stored('mute-0')).status).toBeUndefined();
    await allow();
    await tallygate.waitForCondition('mute-0', 'Enforced');
  });

  test('a replica whose report is refused renews its Lease without it, and goes on deciding', async () => {
    await addNamespaces('unreported');
    await tallygate.applyPolicy(labelPolicy('unreported', ['ConfigMap']));
    const hasProgress = `has(object.metadata.annotations) && object.metadata.annotations.exists(key, key == '${REPORT}' && !object.metadata.annotations[key].contains('"generations":{}'))`;
    const allow = await refuse('coordination.k8s.io', 'leases', hasProgress);
    await untilCondition('unreported', 'Enforced', { reason: 'ReplicaBehind' });
    expect(await dryRun(configMap('unreported', 'bare'))).toBe('denied by unreported/label');
    await allow();
    await tallygate.waitForCondition('unreported', 'Enforced');
  });

  test('policies that a report has no room to list still get their true status', async () => {
    // Long names fill the report with few policies.
    const kindOf = (index: number) => `Widget${index}.${'long.'.repeat(180)}example`;
    const names = times(60, (index) => `waiting-${index}`);
    await tallygate.startReplica();
    for (const [index, name] of names.entries())
      await ok(plane.api.create(labelPolicy(name, [kindOf(index)])));
    for (const [index, name] of names.entries()) {
      const replicas = tallygate.replicas.map((replica) => replica.name).sort();
      const message = `on ${replicas.join(', ')}: the cluster does not serve ${kindOf(index)}`;
      await untilCondition(name, 'Enforced', { reason: 'UnknownKind', message });
    }
    for (const { metadata } of (await ok(plane.api.list(LEASES))).items)
      expect(Object.keys(JSON.parse(metadata.annotations[REPORT]).obstacles).length).toBeLessThan(
        names.length,
      );
    await tallygate.applyPolicy(labelPolicy('healthy', ['ConfigMap']));
  });
});
