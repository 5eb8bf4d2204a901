import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { times } from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { configMap, namespace } from '../../support/fixtures/objects.js';
import { forNamespaces, GENERATED, named, useGeneration } from '../../support/generation.js';
import { describeCluster } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gateException, gatePolicy } from '../../support/policies.js';

const claimIn = (name) => named('v1', 'PersistentVolumeClaim', name, 'data');
const CLAIM = {
  ...claimIn(''),
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
};
const WANTED = { objectSelector: { matchLabels: { storage: 'yes' } } };

describeCluster('what generate deletes', () => {
  const cluster = useGeneration({ replicas: 0 });
  const { plane, tallygate, stored, appears, goes, create, createNamespace, standing, uidOf, kubectl } =
    cluster;
  const apply = (policy) => tallygate().applyPolicy(policy);
  const stopAll = () => Promise.all(tallygate().replicas.map((replica) => replica.stop()));
  async function restart(...args) {
    await stopAll();
    await tallygate().startReplica({ args });
  }
  const deletions = (prefix) =>
    cluster
      .writes()
      .filter(({ verb, namespace = '' }) => verb === 'delete' && namespace.startsWith(`${prefix}-`));
  const statesOf = async (policy) => (await cluster.records(policy)).map(({ spec }) => spec.state);
  const objectsIn = (state, policy) => tallygate().metric('tallygate_managed_objects', { policy, state });
  const relabel = (name, storage) =>
    ok(plane.api.patch(namespace(name), { metadata: { labels: { storage } } }));

  /** Gives the policy one claim, and returns its uid. */
  async function withClaim(policy) {
    await createNamespace(`${policy.metadata.name}-a`, { storage: 'yes' });
    await apply(policy);
    await standing(policy.metadata.name, { made: 1 });
    return uidOf(claimIn(`${policy.metadata.name}-a`));
  }

  test('nothing within the grace period: a policy that is replaced, an emptied file, a label that flaps', async () => {
    const file = join(plane.directory, 'policies.json');
    const [replaced, fromFile] = ['replaced', 'file'].map((name) => forNamespaces(name, CLAIM, {}, WANTED));
    writeFileSync(file, JSON.stringify(fromFile));
    await restart('--deletion-grace-period=1h', `--policies=${file}`);
    await createNamespace('file-a', { storage: 'yes' });
    const uids = [await withClaim(replaced), (await appears(claimIn('file-a'))).metadata.uid];
    const awaited = (policy, count) =>
      eventually(async () => (await objectsIn('awaitingDeletion', policy)) === count);

    await kubectl(['replace', '--force', '-f', '-'], replaced);
    await standing('replaced', { made: 1 });
    await tallygate().deletePolicies('replaced');
    await awaited('replaced', 1);
    await apply(replaced);
    await relabel('replaced-a', null);
    await standing('replaced', { awaitingDeletion: 1 });
    await relabel('replaced-a', 'yes');
    await standing('replaced', { made: 1 });

    writeFileSync(file, '');
    await awaited('file', 1);
    writeFileSync(file, JSON.stringify(fromFile));
    await awaited('file', 0);
    expect(await Promise.all(['replaced-a', 'file-a'].map((name) => uidOf(claimIn(name))))).toEqual(uids);
    expect([...deletions('replaced'), ...deletions('file')]).toEqual([]);
  });

  test('an object goes once its trigger has stopped matching for the grace period', async () => {
    await restart();
    await relabel('replaced-a', null);
    await goes(claimIn('replaced-a'));
    expect(cluster.logs('deleted a generated object')).toContainEqual(
      expect.objectContaining({ object: 'PersistentVolumeClaim replaced-a/data', reason: 'NotWanted' }),
    );
  });

  test('an exception leaves what exists as the tenant has it, and makes nothing new', async () => {
    const policy = forNamespaces('excepted', configMap('', 'a', { data: { a: '1' } }), {}, WANTED);
    for (const name of ['excepted-a', 'excepted-marker']) await createNamespace(name, { storage: 'yes' });
    await apply(policy);
    await standing('excepted', { made: 2 });
    const exception = gateException('a', {
      policies: [{ name: 'excepted' }],
      match: { names: ['excepted-a', 'excepted-b'] },
      reason: 'a migration',
    });
    await ok(plane.api.apply(exception));
    await tallygate().waitForCondition(exception, 'Enforced');
    await ok(plane.api.patch(configMap('excepted-a', 'a'), { data: { a: 'theirs' } }));
    await createNamespace('excepted-b', { storage: 'yes' });
    // This one's deletion shows that a grace period has passed.
    await relabel('excepted-marker', null);
    await goes(configMap('excepted-marker', 'a'));
    await standing('excepted', { made: 1 });
    expect((await stored(configMap('excepted-a', 'a'))).data).toEqual({ a: 'theirs' });

    await ok(plane.api.delete(exception));
    await standing('excepted', { made: 2 });
    await eventually(async () =>
      expect((await stored(configMap('excepted-a', 'a'))).data).toEqual({ a: '1' }),
    );
    expect(deletions('excepted').map(({ namespace }) => namespace)).toEqual(['excepted-marker']);
  });

  test('whenRuleRemoved: Retain keeps the objects, also if the policy is edited to say so under Warn', async () => {
    const uid = await withClaim(forNamespaces('kept', CLAIM));
    const retaining = forNamespaces('kept', CLAIM, { whenRuleRemoved: 'Retain' });
    await apply({ ...retaining, spec: { ...retaining.spec, action: 'Warn' } });
    await tallygate().deletePolicies('kept');
    await eventually(async () =>
      expect((await stored(claimIn('kept-a'))).metadata.labels?.[GENERATED]).toBeUndefined(),
    );
    expect([await statesOf('kept'), await uidOf(claimIn('kept-a'))]).toEqual([['Retained'], uid]);
  });

  test('whenTriggerRemoved: Retain, and deleting a trigger with --cascade=orphan, both keep the object', async () => {
    const policy = (options) =>
      gatePolicy('triggers', {
        match: { kinds: ['ServiceAccount'], namespaces: ['triggers-a'], names: ['app-*'] },
        rules: [{ name: 'r', generate: { object: configMap('', '{{ object.metadata.name }}'), ...options } }],
      });
    const account = (name) => named('v1', 'ServiceAccount', 'triggers-a', name);
    await createNamespace('triggers-a');
    for (const name of ['app-plain', 'app-orphaned', 'app-retained']) await create(account(name));
    await apply(policy({}));
    await standing('triggers', { made: 3 });
    await ok(plane.api.delete(account('app-plain')));
    await kubectl(['-n', 'triggers-a', 'delete', 'serviceaccount', 'app-orphaned', '--cascade=orphan']);
    await goes(configMap('triggers-a', 'app-plain'));

    await apply(policy({ whenTriggerRemoved: 'Retain' }));
    await standing('triggers', { made: 1 });
    await ok(plane.api.delete(account('app-retained')));
    await tallygate().deletePolicies('triggers');
    await eventually(async () => expect(await statesOf('triggers')).toEqual(['Retained', 'Retained']));
    for (const name of ['app-orphaned', 'app-retained'])
      expect((await stored(configMap('triggers-a', name))).metadata.ownerReferences).toBeUndefined();
  });

  test('a mass deletion is held, through a restart, until it is approved or is wanted again', async () => {
    const names = times(12, (at) => `mass-${at}`);
    for (const name of names) await createNamespace(name, { storage: 'yes' });
    const [right, mistyped] = [WANTED, { objectSelector: { matchLabels: { storage: 'yse' } } }].map((match) =>
      forNamespaces('mass', CLAIM, {}, match),
    );
    await apply(right);
    await standing('mass', { made: 12 });
    await apply(mistyped);
    expect(await standing('mass', { held: 12 })).toMatchObject({ status: 'False', reason: 'DeletionHeld' });
    await apply(right);
    await standing('mass', { made: 12 });
    await apply(mistyped);
    await standing('mass', { held: 12 });
    const marks = (await cluster.records('mass')).map(
      ({ metadata }) => metadata.labels['tallygate.dev/deletion'],
    );
    expect(marks).toEqual(times(12, () => 'held'));

    // Those that are left are too few to be a mass.
    await restart();
    for (const name of names.slice(0, 4)) await relabel(name, 'yse');
    const { message } = await standing('mass', { made: 4, held: 8 });
    expect(deletions('mass')).toEqual([]);
    await kubectl(message.replace(/.*run: kubectl /, '').split(' '));
    await standing('mass', { made: 4 });
    expect(new Set(deletions('mass').map(({ namespace }) => namespace))).toEqual(new Set(names.slice(4)));
  });

  test('a policy that is deleted takes any number with it, and one that is missing from a file does not', async () => {
    await apply(forNamespaces('mass', CLAIM));
    await standing('mass', { made: 12 });
    await tallygate().deletePolicies('mass');
    await eventually(async () => expect(await statesOf('mass')).toEqual([]));

    const file = join(plane.directory, 'mass.json');
    writeFileSync(file, JSON.stringify(forNamespaces('mass', CLAIM)));
    await restart(`--policies=${file}`);
    await eventually(async () => (await objectsIn('made', 'mass')) === 12);
    const before = deletions('mass').length;
    writeFileSync(file, '');
    await eventually(async () => (await objectsIn('held', 'mass')) === 12);
    await eventually(() => expect(cluster.logs('a mass deletion is held back')).toHaveLength(12));
    expect(deletions('mass')).toHaveLength(before);
  });

  // Last, since the garbage collector takes half a minute to learn of the GatePolicy kind.
  test.each([
    ['while Tallygate runs', 'orphan', false],
    ['while it is down', 'down', true],
  ])(
    'a policy that is deleted with --cascade=orphan %s leaves its objects to be adopted again',
    async (_, name, isDown) => {
      const policy = forNamespaces(name, CLAIM);
      const uid = await withClaim(policy);
      if (isDown) await stopAll();
      await kubectl(['delete', 'gatepolicy', name, '--cascade=orphan']);
      if (isDown) await restart();
      await eventually(async () => expect(await statesOf(name)).toEqual(['Retained']));

      await apply(policy);
      await standing(name, { made: 1 });
      expect([await uidOf(claimIn(`${name}-a`)), deletions(name)]).toEqual([uid, []]);
      await kubectl(['delete', 'gatepolicy', name, '--cascade=foreground']);
      await goes(claimIn(`${name}-a`));
    },
  );
});
