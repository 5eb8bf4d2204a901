import { expect, test } from '@jest/globals';
import { conditionOf, leaderOf, times } from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { configMap } from '../../support/fixtures/objects.js';
import { GENERATED, GENERATED_BY, named, useGeneration } from '../../support/generation.js';
import { describeCluster } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gateException, gatePolicy } from '../../support/policies.js';
import { Random } from '../../support/random.js';

// SEEDS=7,8,9 runs others.
const SEEDS = (process.env.SEEDS ?? '1,2').split(',').map(Number);
const STEPS = 150;
const TRIGGERS = ['a', 'b', 'c'];
const SUFFIXES = ['x', 'y'];

describeCluster('generate, under random edits and changes of leader', () => {
  const cluster = useGeneration({ replicas: 2 });
  const { plane, tallygate } = cluster;

  test.each(SEEDS)(
    'seed %i: spares what users made, ends as the policies say, and then writes nothing',
    async (seed) => {
      const { api } = plane;
      const random = new Random(seed);
      const namespaces = times(2, (at) => `random-${seed}-${at}`);
      const policyNames = ['p', 'q'].map((name) => `${name}${seed}`);
      const names = TRIGGERS.flatMap((trigger) => SUFFIXES.map((suffix) => `${trigger}-${suffix}`));
      /** What the test has stored, by name or by `namespace/name`. Users' objects are as the API server returned them. */
      const [policies, triggers, usersObjects] = [new Map(), new Map(), new Map()];
      for (const name of namespaces) await cluster.createNamespace(name);

      const anyMap = () => configMap(random.pick(namespaces), random.pick(names));
      const keyOf = ({ metadata }) => `${metadata.namespace}/${metadata.name}`;
      const anyTrigger = () => named('v1', 'ServiceAccount', random.pick(namespaces), random.pick(TRIGGERS));
      const marks = () => ({
        labels: { [GENERATED]: 'true' },
        annotations: { [GENERATED_BY]: `${random.pick([...policyNames, 'gone'])}/r0` },
      });
      const exception = (spec) => gateException(`e${seed}`, spec);

      async function editPolicy() {
        const name = random.pick(policyNames);
        const model = {
          suffix: random.pick(SUFFIXES),
          tier: random.pick(['one', 'two', undefined]),
          value: `v${random.below(99)}`,
        };
        const object = configMap('', `{{ object.metadata.name }}-${model.suffix}`, {
          data: { value: model.value },
        });
        const objectSelector = model.tier && { matchLabels: { tier: model.tier } };
        const spec = {
          match: { kinds: ['ServiceAccount'], namespaces, names: TRIGGERS, objectSelector },
          rules: [{ name: `r${random.below(2)}`, generate: { object } }],
        };
        if (random.chance(0.2)) await api.delete(gatePolicy(name, {}));
        await ok(api.apply(gatePolicy(name, spec)));
        policies.set(name, model);
      }

      async function editTrigger() {
        const trigger = anyTrigger();
        trigger.metadata.labels = { tier: random.pick(['one', 'two']) };
        triggers.set(keyOf(trigger), await ok(api.apply(trigger)));
      }

      async function makeOwn() {
        const { metadata, ...rest } = anyMap();
        const name = random.chance(0.5) ? metadata.name : `${metadata.name}-copy`;
        const object = { ...rest, metadata: { ...metadata, ...marks(), name }, data: { value: 'theirs' } };
        if (!usersObjects.has(keyOf(object))) await api.delete(object);
        const { status, body } = await api.create(object, { query: { fieldManager: 'tallygate' } });
        if (status === 201) usersObjects.set(keyOf(body), body);
      }

      async function tamper() {
        const target = anyMap();
        const metadata = random.pick([marks(), { labels: null, annotations: null, managedFields: [{}] }]);
        const data = random.pick([{ value: 'edited' }, { added: 'too' }]);
        if (!usersObjects.has(keyOf(target))) await api.patch(target, { metadata, data });
      }

      async function deleteMap() {
        const target = anyMap();
        if (usersObjects.has(keyOf(target))) await ok(api.delete(target));
        else await api.delete(target);
        usersObjects.delete(keyOf(target));
      }

      async function deleteTrigger() {
        const trigger = anyTrigger();
        await api.delete(trigger);
        triggers.delete(keyOf(trigger));
      }

      async function deletePolicy() {
        const name = random.pick(policyNames);
        await api.delete(gatePolicy(name, {}));
        policies.delete(name);
      }

      async function editException() {
        const spec = {
          policies: [{ name: random.pick(policyNames) }],
          match: { namespaces: [random.pick(namespaces)] },
          reason: 'a test',
        };
        await (random.chance(0.5) ? ok(api.apply(exception(spec))) : api.delete(exception({})));
      }

      async function changeLeader(how) {
        await (await leaderOf(tallygate().replicas))[how]();
        await tallygate().startReplica();
      }

      /** Lets some edits meet a settled cluster, and others a busy one. */
      const settle = () =>
        eventually(async () => {
          for (const name of policies.keys()) {
            const policy = await cluster.stored(gatePolicy(name, {}));
            const { observedGeneration } = conditionOf(policy, 'Reconciled') ?? {};
            expect(observedGeneration).toBe(policy.metadata.generation);
          }
        });

      const edits = [editPolicy, editPolicy, editTrigger, editTrigger, editTrigger, makeOwn, tamper, tamper];
      edits.push(deleteMap, deleteTrigger, deletePolicy, editException);
      for (let step = 1; step <= STEPS; step++) {
        await random.pick(edits)();
        if (step % 60 === 0) await changeLeader(step === 120 && seed % 2 === 1 ? 'kill' : 'stop');
        else if (random.chance(0.1)) await settle();
      }
      await api.delete(exception({}));
      await editPolicy();

      /** By key, the values that some policy wants there, and for which trigger. */
      const wanted = new Map();
      for (const { suffix, tier, value } of policies.values()) {
        for (const [key, { metadata }] of triggers) {
          if ((tier ?? metadata.labels.tier) !== metadata.labels.tier || usersObjects.has(`${key}-${suffix}`))
            continue;
          const { values = [] } = wanted.get(`${key}-${suffix}`) ?? {};
          wanted.set(`${key}-${suffix}`, { owner: metadata.uid, values: [...values, value] });
        }
      }
      expect(Math.min(wanted.size, usersObjects.size)).toBeGreaterThan(0);

      async function endsRight() {
        const lists = await Promise.all(namespaces.map((name) => ok(api.list(configMap(name, '')))));
        const found = new Map(lists.flatMap(({ items }) => items).map((object) => [keyOf(object), object]));
        for (const name of namespaces) found.delete(`${name}/kube-root-ca.crt`);
        expect([...found.keys()].sort()).toEqual([...wanted.keys(), ...usersObjects.keys()].sort());
        for (const [key, { metadata }] of usersObjects) expect(found.get(key).metadata).toEqual(metadata);
        for (const [key, { owner, values }] of wanted) {
          const { metadata, data } = found.get(key);
          expect(values.map((value) => ({ value }))).toContainEqual(data);
          expect(metadata).toMatchObject({
            labels: { [GENERATED]: 'true' },
            ownerReferences: [{ uid: owner }],
          });
        }
        const records = (await Promise.all(policyNames.map(cluster.records))).flat();
        expect(records.map(({ spec }) => spec.object.uid).sort()).toEqual(
          [...wanted.keys()].map((key) => found.get(key).metadata.uid).sort(),
        );
        const stored = await Promise.all(
          [...policies.keys()].map((name) => cluster.stored(gatePolicy(name, {}))),
        );
        const made = stored.flatMap(({ status }) => status.rules).reduce((sum, rule) => sum + rule.made, 0);
        expect(made).toBe(wanted.size);
        for (const policy of stored) expect(conditionOf(policy)).toMatchObject({ status: 'True' });
      }
      await eventually(endsRight);
      await eventually(async () => expect(await cluster.writesWhileIdle()).toEqual([]), {
        timeoutMs: 30_000,
      });

      // A new leader finds nothing to do, but to say in status which replicas there are.
      const before = cluster.writes().length;
      await changeLeader('stop');
      await eventually(
        async () =>
          (await tallygate().metric('tallygate_managed_objects', { state: 'made' })) === wanted.size,
      );
      const resources = cluster
        .writes()
        .slice(before)
        .map(({ resource }) => resource);
      expect(
        resources.filter((resource) => ['configmaps', 'gaterecords', 'leases'].includes(resource)),
      ).toEqual([]);
      await endsRight();

      await tallygate().deletePolicies();
      wanted.clear();
      policies.clear();
      await eventually(endsRight);
    },
    300_000,
  );
});
