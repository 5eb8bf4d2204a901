import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import {
  admissionsOn,
  conditionOf,
  countPolicy,
  labelPolicy,
  leaderOf,
  PATIENT,
  tally,
  times,
} from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { configMap, pod } from '../../support/fixtures/objects.js';
import { startWatchProxy } from '../../support/network/watch-proxy.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { NAMESPACE, startTallygate, type Replica, type Tallygate } from '../../support/tallygate.js';

const bare = (kind: string, namespace: string, name = 'bare') => ({
  apiVersion: 'v1',
  kind,
  metadata: { namespace, name },
});

describeCluster('Accepted and Enforced on three replicas', () => {
  const plane = useControlPlane();
  const { addNamespaces, askReplica, create, dryRun, requestsServed } = admissionsOn(plane);
  let tallygate: Tallygate;
  let proxy: Awaited<ReturnType<typeof startWatchProxy>>;
  /** Behind the proxy, and at first not the elected one. */
  let laggard: Replica;

  const sixAtOnce = async (object) => tally(await Promise.all(times(6, () => dryRun(object))));
  const verdictsOn = (object) =>
    Promise.all(
      tallygate.replicas.map(async (replica) => (await askReplica(replica, object)).status?.code ?? 200),
    );

  const untilNotEnforced = (name: string, reason: string) =>
    eventually(async () => {
      const stored = await ok(plane.api.get(gatePolicy(name)));
      const observedGeneration = stored.metadata.generation;
      expect(conditionOf(stored)).toMatchObject({ status: 'False', reason, observedGeneration });
      return stored;
    });

  async function expectOthersToWork() {
    expect(conditionOf(await ok(plane.api.get(gatePolicy('bystander')))).status).toBe('True');
    expect(await sixAtOnce(configMap('bystander', 'bare'))).toEqual({ 'denied by bystander/label': 6 });
  }

  /** Validation on write fails open, so this is how a broken policy gets in. */
  async function whileUnreachable(write: () => Promise<unknown>) {
    for (const replica of tallygate.replicas) tallygate.balancer.remove(replica, { disconnect: true });
    await write();
    for (const replica of tallygate.replicas) tallygate.balancer.add(replica);
    await eventually(() => tallygate.replicas.every(tallygate.balancer.routesTo));
  }

  beforeAll(async () => {
    tallygate = await startTallygate(plane, {
      values: { ...PATIENT, audit: { interval: '0' } },
      replicas: 2,
    });
    proxy = await startWatchProxy(plane, tallygate.account);
    laggard = await tallygate.startReplica({ args: [`--kubeconfig=${proxy.kubeconfig}`] });
    await addNamespaces('bystander');
    await tallygate.applyPolicy(labelPolicy('bystander', ['ConfigMap']));
  });
  afterEach(async () => {
    const { items } = await ok(plane.api.list(gatePolicy('')));
    const names = items.map(({ metadata }) => metadata.name).filter((name) => name !== 'bystander');
    if (names.length > 0) await tallygate.deletePolicies(...names);
  });
  afterAll(async () => {
    await tallygate?.stop();
    proxy?.stop();
  });

  test('once Enforced is true, the very next requests are judged by the new generation', async () => {
    await addNamespaces('next');
    for (const label of times(8, (index) => `label${index}`)) {
      await tallygate.applyPolicy(labelPolicy('next', ['ConfigMap'], label));
      // Any other generation wants another label.
      expect(await sixAtOnce(configMap('next', 'a', { labels: { [label]: 'yes' } }))).toEqual({
        admitted: 6,
      });
      expect(await sixAtOnce(configMap('next', 'a'))).toEqual({ 'denied by next/label': 6 });
    }
  });

  test('also when it adds a kind, which needs a new configuration and a new index', async () => {
    await addNamespaces('kinds');
    const kinds = ['ServiceAccount', 'LimitRange', 'ResourceQuota'];
    for (const kind of [...kinds, ...kinds]) {
      await tallygate.applyPolicy(countPolicy('kinds', kind, 0));
      expect(await sixAtOnce(bare(kind, 'kinds'))).toEqual({ 'denied by kinds/count': 6 });
    }
  });

  test('a lagging replica keeps Enforced false, and is named', async () => {
    await tallygate.applyPolicy(labelPolicy('lagging', ['ConfigMap'], 'old'));
    const release = proxy.silence('gatepolicies');
    try {
      await ok(plane.api.apply(labelPolicy('lagging', ['ConfigMap'], 'new')));
      await eventually(async () => {
        const stored = await untilNotEnforced('lagging', 'ReplicaBehind');
        expect(conditionOf(stored).message).toBe(`generation 2 is not loaded yet on ${laggard.name}`);
        expect(stored.status.enforcedReplicas).toBe('2/3');
        expect(stored.status.replicas).toContainEqual({ name: laggard.name, generation: 1, synced: false });
      });
      await expectOthersToWork();
    } finally {
      release();
    }
    expect((await tallygate.waitForCondition('lagging', 'Enforced')).status.enforcedReplicas).toBe('3/3');
  });

  test('a rule with no served kind keeps Enforced false, while the rest of the policy works', async () => {
    await addNamespaces('unknown');
    const policy = labelPolicy('unknown', ['ConfigMap']);
    policy.spec.rules.push({ name: 'widgets', match: { kinds: ['Widget.example.com'] }, limit: { max: 1 } });
    await ok(plane.api.create(policy));
    const stored = await untilNotEnforced('unknown', 'UnknownKind');
    expect(conditionOf(stored).message).toContain('the cluster does not serve Widget.example.com');
    expect(conditionOf(stored, 'Accepted').status).toBe('True');
    await eventually(async () =>
      expect(await verdictsOn(configMap('unknown', 'bare'))).toEqual([403, 403, 403]),
    );
    await expectOthersToWork();
  });

  test('a missing permission names the rule to add, and the earlier generation stays until it is added', async () => {
    await addNamespaces('forbidden');
    await tallygate.applyPolicy(labelPolicy('forbidden', ['ConfigMap']));
    await ok(plane.api.apply(countPolicy('forbidden', 'Secret', 0)));
    expect(conditionOf(await untilNotEnforced('forbidden', 'Forbidden')).message).toContain(
      '{apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}',
    );
    await expectOthersToWork();
    const newcomer = await tallygate.startReplica();
    expect(await verdictsOn(configMap('forbidden', 'bare'))).toEqual([403, 403, 403, 403]);
    expect(await dryRun(bare('Secret', 'forbidden'))).toBe('admitted');
    tallygate.balancer.remove(newcomer);
    await newcomer.stop();

    await tallygate.grant({ apiGroups: [''], resources: ['secrets'], verbs: ['get', 'list', 'watch'] });
    await tallygate.waitForCondition('forbidden', 'Enforced');
    expect(await sixAtOnce(bare('Secret', 'forbidden'))).toEqual({ 'denied by forbidden/count': 6 });
  });

  test('after a broken edit, a replica that starts enforces the same as its peers', async () => {
    await addNamespaces('broken');
    await tallygate.applyPolicy(countPolicy('broken', 'Pod', 1));
    expect(await create(pod('broken', 'first'))).toBe('admitted');
    await whileUnreachable(() => ok(plane.api.apply(countPolicy('broken', 'Pdo', 5))));
    const stored = await untilNotEnforced('broken', 'NotAccepted');
    expect(conditionOf(stored).message).toContain('generation 1 stays in force');
    expect(conditionOf(stored, 'Accepted')).toMatchObject({
      status: 'False',
      reason: 'Invalid',
      message: expect.stringContaining('spec.match.kinds[0]'),
    });
    expect(stored.spec.match.kinds).toEqual(['Pdo']);

    const leader = await leaderOf(tallygate.replicas);
    const old = tallygate.replicas.find((replica) => replica !== leader && replica !== laggard);
    await Promise.all([old.stop(), tallygate.startReplica()]);
    expect(await verdictsOn(pod('broken', 'second'))).toEqual([403, 403, 403]);
    const states = await Promise.all(tallygate.replicas.map((replica) => replica.configz()));
    const inForce = states.map(({ policies }) => policies.find(({ name }) => name === 'broken'));
    expect(inForce).toEqual(times(3, () => ({ ...inForce[0], generation: 1, enforced: false })));
  });

  test('status is written only on change, and a change of leader turns nothing false', async () => {
    const statusWrites = () => requestsServed({ resource: 'gatepolicies', subresource: 'status' });
    const renewals = () => requestsServed({ resource: 'leases', verb: 'PUT' });
    const namesIn = ({ status }) => status.replicas.map(({ name }) => name);
    const untilListed = () =>
      eventually(async () => {
        const stored = await ok(plane.api.get(gatePolicy('bystander')));
        expect(namesIn(stored)).toEqual(tallygate.replicas.map(({ name }) => name).sort());
        return stored;
      });
    const before = await untilListed();
    const writesBefore = await statusWrites();
    const renewalsBefore = await renewals();
    await eventually(async () => (await renewals()) >= renewalsBefore + 6, { intervalMs: 1000 });
    expect(await statusWrites()).toBe(writesBefore);

    const leader = await leaderOf(tallygate.replicas);
    tallygate.balancer.remove(leader);
    await leader.stop();
    const after = await untilListed();
    expect(after.status.conditions).toEqual(before.status.conditions);
    expect(await statusWrites()).toBe(writesBefore + 1);
  });

  test('an elected replica whose watch of the policies is stale hands over, so that its lag is reported', async () => {
    for (let leader; (leader = await leaderOf(tallygate.replicas)) !== laggard;) {
      tallygate.balancer.remove(leader);
      await leader.stop();
    }
    if (tallygate.replicas.length < 2) await tallygate.startReplica();
    const release = proxy.silence('gatepolicies');
    try {
      await ok(plane.api.create(labelPolicy('unheard', ['ConfigMap'])));
      expect(conditionOf(await untilNotEnforced('unheard', 'ReplicaBehind')).message).toContain(laggard.name);
    } finally {
      release();
    }
    await tallygate.waitForCondition('unheard', 'Enforced');
  });

  test('a deleted Lease is made again', async () => {
    const leases = `/apis/coordination.k8s.io/v1/namespaces/${NAMESPACE}/leases`;
    await ok(plane.api.delete(leases));
    await eventually(async () =>
      expect((await ok(plane.api.list(leases))).items).toHaveLength(tallygate.replicas.length),
    );
    await tallygate.applyPolicy(labelPolicy('leased', ['ConfigMap']));
  });
});
