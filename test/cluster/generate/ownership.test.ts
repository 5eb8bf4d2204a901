import { describe, expect, test } from '@jest/globals';
import { times } from '../../support/admissions.js';
import { NAMESPACE } from '../../support/chart.js';
import { eventually } from '../../support/eventually.js';
import { configMap, namespace } from '../../support/fixtures/objects.js';
import { forNamespaces, GENERATED, GENERATED_BY, named, useGeneration } from '../../support/generation.js';
import { startWatchProxy } from '../../support/network/watch-proxy.js';
import { describeCluster } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';

const RBAC = 'rbac.authorization.k8s.io';
const settings = (data = { a: '1' }) => ({ ...named('v1', 'ConfigMap', '', 'settings'), data });
const settingsIn = (name) => configMap(name, 'settings');

describeCluster('what generate makes and repairs', () => {
  const cluster = useGeneration({ rbac: { bind: { clusterRoles: ['edit', 'view'] } } });
  const { plane, tallygate, stored, appears, goes, create, createNamespace, standing, uidOf, writes } =
    cluster;
  const apply = (policy) => tallygate().applyPolicy(policy);

  test('only what it made is deleted, whatever carries its marks, and that is logged and counted', async () => {
    await createNamespace('marks-a');
    await createNamespace('marks-b');
    await apply(forNamespaces('marks', settings()));
    const { metadata } = await appears(settingsIn('marks-a'));
    const { labels, annotations, ownerReferences } = metadata;
    const forged = (namespace, name) => ({
      ...settings(),
      metadata: { namespace, name, labels, annotations, ownerReferences },
    });
    const theirs = [forged('marks-a', 'copy'), forged('kube-system', 'settings')];
    for (const object of theirs) await ok(plane.api.apply(object, { query: { fieldManager: 'tallygate' } }));

    // The very name, with everything that ours had, put there while nobody is looking.
    const ours = await appears(settingsIn('marks-b'));
    await standing('marks', { made: 2 });
    await tallygate().replicas[0].stop();
    await ok(plane.api.delete(ours));
    theirs.push({
      ...ours,
      metadata: { ...ours.metadata, uid: undefined, resourceVersion: undefined },
      data: { a: 'x' },
    });
    await create(theirs[2]);
    await tallygate().startReplica();
    expect(await standing('marks', { made: 1, conflicts: 1 })).toMatchObject({
      status: 'False',
      reason: 'Conflict',
      message: 'rule r: ConfigMap marks-b/settings exists, and Tallygate did not make it',
    });

    await tallygate().deletePolicies('marks');
    await goes(settingsIn('marks-a'));
    await eventually(async () => expect(await cluster.records('marks')).toEqual([]));
    for (const object of theirs) expect((await stored(object)).data).toEqual(object.data);
    expect(cluster.logs('deleted a generated object')).toMatchObject([
      {
        policy: 'marks',
        rule: 'r',
        object: 'ConfigMap marks-a/settings',
        uid: metadata.uid,
        reason: 'RuleRemoved',
      },
    ]);
    expect(await tallygate().metric('tallygate_generated_deletions_total', { policy: 'marks' })).toBe(1);
  });

  describe('a default-deny NetworkPolicy is repaired', () => {
    const spec = { podSelector: {}, policyTypes: ['Ingress', 'Egress'] };
    const denyIn = (name) => named('networking.k8s.io/v1', 'NetworkPolicy', name, 'default-deny');
    const unmarked = { labels: null, annotations: null, ownerReferences: null, managedFields: [{}] };
    let serial = 0;

    test.each([
      ['after a field is added', { spec: { ingress: [{}] } }],
      [
        'after its marks are removed and it is edited',
        { metadata: unmarked, spec: { policyTypes: ['Egress'], egress: [{}] } },
      ],
      ["after it is marked as another policy's", { metadata: { annotations: { [GENERATED_BY]: 'gone/r' } } }],
    ])('%s', async (_, patch) => {
      const name = `deny-${serial++}`;
      await apply(forNamespaces('deny', { ...denyIn(''), spec }));
      const owner = await create(namespace(name, { annotations: { [GENERATED_BY]: 'deny/r' } }));
      const { uid } = (await appears(denyIn(name))).metadata;
      await ok(plane.api.patch(denyIn(name), { metadata: { labels: { theirs: 'stays' } } }));
      await ok(plane.api.patch(denyIn(name), patch));
      await eventually(async () => {
        const repaired = await stored(denyIn(name));
        expect(repaired.spec).toEqual(spec);
        expect(repaired.metadata).toMatchObject({
          uid,
          labels: { [GENERATED]: 'true', ...(patch.metadata !== unmarked && { theirs: 'stays' }) },
          annotations: { [GENERATED_BY]: 'deny/r' },
          ownerReferences: [{ uid: owner.metadata.uid }],
        });
      });
    });

    test('after it is deleted, and after an edit while Tallygate is down', async () => {
      await ok(plane.api.delete(denyIn('deny-0')));
      await appears(denyIn('deny-0'));
      await tallygate().replicas[0].stop();
      await ok(plane.api.patch(denyIn('deny-1'), { metadata: unmarked, spec: { ingress: [{}] } }));
      await tallygate().startReplica();
      await eventually(async () => expect((await stored(denyIn('deny-1'))).spec).toEqual(spec));
    });
  });

  test('addedFields: Keep leaves what others add, and still undoes a change', async () => {
    await createNamespace('keep-a');
    await apply(forNamespaces('keep', settings(), { addedFields: 'Keep' }));
    await appears(settingsIn('keep-a'));
    await ok(plane.api.patch(settingsIn('keep-a'), { data: { a: 'x', b: '2' } }));
    await eventually(async () =>
      expect((await stored(settingsIn('keep-a'))).data).toEqual({ a: '1', b: '2' }),
    );
  });

  test('what Kubernetes fills in survives a repair', async () => {
    const container = { name: 'a', image: 'a' };
    const objects = [
      ['v1', 'Service', { ports: [{ port: 80 }], type: 'NodePort' }],
      [
        'v1',
        'PersistentVolumeClaim',
        { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
      ],
      [
        'batch/v1',
        'Job',
        { suspend: true, template: { spec: { restartPolicy: 'Never', containers: [container] } } },
      ],
    ].map(([apiVersion, kind, spec]) => ({ ...named(apiVersion, kind, 'filled-a', 'a'), spec }));
    const policy = (version) => {
      const rules = objects.map((object, at) => ({
        name: `r${at}`,
        generate: { object: { ...object, metadata: { name: 'a', labels: { version } } } },
      }));
      return gatePolicy('filled', { match: { kinds: ['Namespace'], names: ['filled-a'] }, rules });
    };
    await createNamespace('filled-a');
    await apply(policy('v1'));
    await standing('filled', ...times(3, () => ({ made: 1 })));
    await ok(plane.api.patch(objects[1], { spec: { volumeName: 'disk' } }));
    const before = await Promise.all(objects.map(stored));
    await apply(policy('v2'));
    await standing('filled', ...times(3, () => ({ made: 1 })));
    const after = await Promise.all(objects.map(stored));
    expect(after.map(({ metadata, spec }) => [metadata.uid, metadata.labels.version, spec])).toEqual(
      before.map(({ metadata, spec }) => [metadata.uid, 'v2', spec]),
    );

    objects[1].spec.accessModes = ['ReadWriteMany'];
    await apply(policy('v2'));
    const { message } = await standing('filled', { made: 1 }, { failed: 1 }, { made: 1 });
    expect(message).toMatch(/^rule r1: PersistentVolumeClaim filled-a\/a: .*immutable/s);
    expect(await uidOf(objects[1])).toBe(before[1].metadata.uid);
    await tallygate().deletePolicies('filled');
  });

  test('a RoleBinding is made again for a new role, and status names the bind that is missing', async () => {
    const binding = named(`${RBAC}/v1`, 'RoleBinding', 'bind-a', 'team');
    const granting = (name) =>
      forNamespaces('bind', {
        ...binding,
        roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name },
        subjects: [{ kind: 'Group', name: 'devs' }],
      });
    await createNamespace('bind-a');
    for (const role of ['edit', 'view']) {
      await apply(granting(role));
      expect(await standing('bind', { made: 1 })).toMatchObject({ status: 'True' });
      expect((await stored(binding)).roleRef.name).toBe(role);
    }
    expect(await tallygate().metric('tallygate_generated_deletions_total', { reason: 'Replaced' })).toBe(1);

    await apply(granting('admin'));
    const { reason, message } = await standing('bind', { failed: 1 });
    expect(reason).toBe('Failed');
    expect(message).toContain('resources: [clusterroles], resourceNames: ["admin"], verbs: [bind]}');
    expect((await stored(binding)).roleRef.name).toBe('view');
    await tallygate().grant({ apiGroups: [RBAC], resources: ['clusterroles'], verbs: ['bind'] });
    await standing('bind', { made: 1 });
    expect((await stored(binding)).roleRef.name).toBe('admin');
  });

  test('a ConfigMap that a tenant edits and makes immutable is made again', async () => {
    await createNamespace('frozen-a');
    await apply(forNamespaces('frozen', settings()));
    await appears(settingsIn('frozen-a'));
    await ok(plane.api.patch(settingsIn('frozen-a'), { immutable: true, data: { a: 'x' } }));
    await eventually(async () => expect((await stored(settingsIn('frozen-a'))).data).toEqual({ a: '1' }));
  });

  test('a rule that makes the kind that it follows makes one companion, and two rules make two', async () => {
    const rule = (name) => ({
      name,
      generate: { object: named('v1', 'ConfigMap', '', `{{ object.metadata.name }}-${name}`) },
    });
    const match = { kinds: ['ConfigMap'], namespaces: ['loop'], names: ['seed*'] };
    const names = async () =>
      (await ok(plane.api.list(configMap('loop', '')))).items
        .map(({ metadata }) => metadata.name)
        .filter((name) => name.startsWith('seed'));
    await createNamespace('loop');
    await create(configMap('loop', 'seed'));
    await apply(gatePolicy('loop', { match, rules: [rule('a')] }));
    await standing('loop', { made: 1 });
    await apply(gatePolicy('loop-too', { match, rules: [rule('b')] }));
    await standing('loop-too', { made: 1 });
    expect(await cluster.writesWhileIdle(1)).toEqual([]);
    expect(await names()).toEqual(['seed', 'seed-a', 'seed-b']);
  });

  test('the first maker keeps an object that two policies want, and the other adopts it when that goes', async () => {
    await createNamespace('zold-a');
    await apply(forNamespaces('zold', settings()));
    const { uid } = (await appears(settingsIn('zold-a'))).metadata;
    await apply(forNamespaces('new', settings({ a: '2' }), {}, { names: ['zold-*'] }));
    expect((await standing('new', { conflicts: 1 })).message).toBe(
      'rule r: ConfigMap zold-a/settings is made by zold/r, for Namespace zold-a',
    );
    const isRepairedTo = async (a) => {
      await ok(plane.api.patch(settingsIn('zold-a'), { data: { a: 'x' } }));
      await eventually(async () =>
        expect(await stored(settingsIn('zold-a'))).toMatchObject({ metadata: { uid }, data: { a } }),
      );
    };
    await isRepairedTo('1');
    await tallygate().deletePolicies('zold');
    await standing('new', { made: 1 });
    await isRepairedTo('2');
  });

  test('synchronize: false makes an object once, and leaves it to the tenant', async () => {
    for (const name of ['once-edited', 'once-deleted']) await createNamespace(name);
    await apply(forNamespaces('once', settings(), { synchronize: false }));
    await standing('once', { made: 2 });
    await ok(plane.api.patch(settingsIn('once-edited'), { data: { a: 'theirs' } }));
    await ok(plane.api.delete(settingsIn('once-deleted')));
    await tallygate().replicas[0].stop();
    await tallygate().startReplica();
    await apply(forNamespaces('once', settings({ a: '2' }), { synchronize: false }));
    await createNamespace('once-later');
    await standing('once', { made: 3 });
    expect((await stored(settingsIn('once-later'))).data).toEqual({ a: '2' });
    expect(await uidOf(settingsIn('once-deleted'))).toBeUndefined();

    await tallygate().deletePolicies('once');
    await eventually(async () =>
      expect((await cluster.records('once')).map(({ spec }) => spec.state)).toEqual(['Retained', 'Retained']),
    );
    expect((await stored(settingsIn('once-edited'))).data).toEqual({ a: 'theirs' });
  });

  test('nothing is written to a namespace on the word of a Namespace watch that is behind', async () => {
    const proxy = await startWatchProxy(plane, tallygate().account);
    await tallygate().replicas[0].stop();
    await tallygate().startReplica({ args: [`--kubeconfig=${proxy.kubeconfig}`] });
    await apply(
      gatePolicy('clone', {
        match: {
          kinds: ['ServiceAccount'],
          namespaces: ['clone-*'],
          names: ['app'],
          namespaceSelector: { matchExpressions: [{ key: 'untrusted', operator: 'DoesNotExist' }] },
        },
        rules: [
          {
            name: 'r',
            generate: { object: { ...named('v1', 'Secret', '', 'pull'), stringData: { a: 'b' } } },
          },
        ],
      }),
    );
    const account = (name) => create(named('v1', 'ServiceAccount', name, 'app'));
    const secretIn = (name) => named('v1', 'Secret', name, 'pull');
    for (const name of ['clone-relabelled', 'clone-marker', 'clone-seen']) await createNamespace(name);
    await account('clone-seen');
    await appears(secretIn('clone-seen'));

    const resume = proxy.silence('namespaces');
    await ok(plane.api.patch(namespace('clone-relabelled'), { metadata: { labels: { untrusted: 'yes' } } }));
    await createNamespace('clone-untrusted', { untrusted: 'yes' });
    await createNamespace('clone-trusted');
    for (const name of ['relabelled', 'untrusted', 'trusted', 'marker']) await account(`clone-${name}`);
    await appears(secretIn('clone-marker'));
    resume();
    await standing('clone', { made: 3 });
    const written = writes().filter(({ resource, name }) => resource === 'secrets' && name === 'pull');
    expect(written.map(({ namespace }) => namespace)).toEqual([
      'clone-seen',
      'clone-marker',
      'clone-trusted',
    ]);
    await tallygate().replicas[0].stop();
    proxy.stop();
  });

  test('objects from a release without records are adopted, and none is deleted or made again', async () => {
    const owner = (await createNamespace('earlier-a')).metadata;
    const asEarlier = (name) => ({
      ...settings(),
      metadata: {
        namespace: 'earlier-a',
        name,
        labels: { [GENERATED]: 'true' },
        annotations: { [GENERATED_BY]: 'earlier/r' },
        ownerReferences: [{ apiVersion: 'v1', kind: 'Namespace', name: owner.name, uid: owner.uid }],
      },
    });
    const put = (name) => ok(plane.api.apply(asEarlier(name), { query: { fieldManager: 'tallygate' } }));
    const [made, forged] = [await put('settings'), await put('forged')];
    const lease = named('coordination.k8s.io/v1', 'Lease', NAMESPACE, 'tallygate-generated-kinds');
    await create({
      ...lease,
      metadata: { ...lease.metadata, annotations: { 'tallygate.dev/generated-kinds': 'ConfigMap' } },
    });
    await ok(plane.api.apply(forNamespaces('earlier', settings())));

    await tallygate().startReplica();
    const { rules } = await standing('earlier', { made: 2 });
    expect(rules[0].problems).toEqual([expect.stringMatching(/^ConfigMap earlier-a\/forged is not wanted/)]);
    expect((await stored(made)).metadata.resourceVersion).toBe(made.metadata.resourceVersion);
    await goes(lease);
    await ok(plane.api.patch(made, { data: { a: 'x' } }));
    await eventually(async () =>
      expect(await stored(made)).toMatchObject({ metadata: { uid: made.metadata.uid }, data: { a: '1' } }),
    );

    await tallygate().deletePolicies('earlier');
    await goes(made);
    expect((await stored(forged)).metadata.resourceVersion).toBe(forged.metadata.resourceVersion);
  });
});
