import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { admissionsOn, conditionOf, LEDGER, outcomeOf, PATIENT, tally } from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { customKind, ingress } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { startTallygate } from '../../support/tallygate.js';

describeCluster('custom kinds', () => {
  const plane = useControlPlane();
  const { addNamespaces, create, dryRun, underLoad, untilDryRun } = admissionsOn(plane);
  let tallygate;
  beforeAll(async () => {
    tallygate = await startTallygate(plane, { values: PATIENT, replicas: 2 });
    await tallygate.grant({ apiGroups: ['example.com'], resources: ['*'], verbs: ['get', 'list', 'watch'] });
  });
  afterEach(() => tallygate?.deletePolicies());
  afterAll(() => tallygate?.stop());

  const custom = (kind, namespace, name, spec = {}) => ({
    apiVersion: 'example.com/v1',
    kind,
    metadata: { namespace, name },
    spec,
  });
  async function install(crd) {
    await ok(plane.api.create(crd));
    const { name } = crd.spec.versions.find(({ served }) => served);
    await untilDryRun(
      { ...custom(crd.spec.names.kind, 'default', 'any'), apiVersion: `example.com/${name}` },
      'admitted',
    );
  }

  test('scale is judged as a change of the field that the CRD names, and follows an edit of the CRD', async () => {
    const scaledAt = (specReplicasPath) =>
      customKind('Database', [
        { name: 'v1', subresources: { scale: { specReplicasPath, statusReplicasPath: '.status.ready' } } },
      ]);
    await install(scaledAt('.spec.size'));
    await addNamespaces('db');
    const [one, two] = ['one', 'two'].map((name) =>
      custom('Database', 'db', name, { size: 1, instances: 4 }),
    );
    for (const object of [one, two]) await ok(plane.api.create(object));
    const rules = [
      { name: 'each', require: [{ path: 'object.spec.instances', atMost: 5 }] },
      { name: 'all', limit: { sum: 'object.spec.instances', max: 9 } },
    ];
    await tallygate.applyPolicy(gatePolicy('db', { match: { kinds: ['Database.example.com'] }, rules }));
    const scale = async (target, replicas, dryRun = false) =>
      outcomeOf(await plane.api.patch(target, { spec: { replicas } }, { subresource: 'scale', dryRun }));
    expect(await scale(one, 100)).toBe('admitted');

    await ok(plane.api.apply(scaledAt('.spec.instances')));
    await eventually(async () => expect(await scale(one, 100, true)).toBe('denied by db/each'));
    await tallygate.waitForCondition('db', 'Enforced');
    expect([await scale(one, 5), await scale(two, 5), await scale(two, 0)]).toEqual([
      'admitted',
      'denied by db/all',
      'admitted',
    ]);
  });

  test('a kind that is not served leaves the rule in force for the others, and joins them when it comes', async () => {
    await addNamespaces('first', 'second');
    await ok(plane.api.create(ingress('first', 'shop', ['shop.example.com'])));
    const unique = { keys: ['object.spec.rules[*].host', 'object.spec.host'], owner: 'namespace' };
    const stored = await tallygate.applyPolicy(
      gatePolicy('hosts', {
        match: { kinds: ['Ingress', 'Route.example.com'] },
        rules: [{ name: 'host', unique }],
      }),
    );
    expect(conditionOf(stored).message).toMatch(/does not serve Route\.example\.com$/);
    const rival = ingress('second', 'shop', ['shop.example.com']);
    expect(await create(rival)).toBe('denied by hosts/host');

    await install(customKind('Route'));
    await eventually(async () =>
      expect(conditionOf(await ok(plane.api.get(stored))).message).toBe(
        'every replica has this generation in force',
      ),
    );
    await untilDryRun(
      custom('Route', 'second', 'shop', { host: 'shop.example.com' }),
      'denied by hosts/host',
    );
    expect(await create(custom('Route', 'first', 'blog', { host: 'blog.example.com' }))).toBe('admitted');
    const blog = ingress('second', 'blog', ['blog.example.com']);
    expect(await dryRun(blog)).toBe('denied by hosts/host');

    // No watch would confirm a hold of a kind that has gone.
    await eventually(async () => (await ok(plane.api.get(LEDGER))).spec.holds === '');
    await ok(plane.api.delete(customKind('Route')));
    await eventually(async () =>
      expect(conditionOf(await ok(plane.api.get(stored))).message).toMatch(/in force; .* Route/),
    );
    await untilDryRun(blog, 'admitted');
    expect(await create(rival)).toBe('denied by hosts/host');
  });

  const [v1, v2, v3] = ['v1', 'v2', 'v3'].map((name) => ({ name }));
  const off = (version) => ({ ...version, served: false });
  test.each([
    ['Turned', 'spec', [v1, off(v2)], [off(v1), v2]],
    ['Added', 'spec', [v1], [off(v1), v2]],
    ['Replaced', 'spec', [off(v1), v2], [off(v1), v3]],
    ['Dropped', 'metadata.labels', [v1, v2], [off(v1), v3]],
    ['Older', 'metadata.labels', [v1, v2], [v1]],
  ])(
    'a limit holds while the served versions change during a burst: %s',
    async (kind, part, before, after) => {
      const where = kind.toLowerCase();
      await install(customKind(kind, before));
      await addNamespaces(where);
      const rules = [{ name: 'count', limit: { per: [`object.${part}.batch`], max: 5 } }];
      await tallygate.applyPolicy(gatePolicy(where, { match: { kinds: [`${kind}.example.com`] }, rules }));
      const pathAt = (version) => `/apis/example.com/${version}/namespaces/${where}/${where}s`;
      const last = after.at(-1).name;
      let isSwapped = false;
      let deniedSince = 0;
      // Each batch is a group of its own, so that some group is filling up at every moment.
      const stop = underLoad(async (serial) => {
        const version = ['v1', 'v2', 'v3'][serial % 3];
        const labels = { batch: `b${Math.floor(serial / 60)}` };
        const object = {
          apiVersion: `example.com/${version}`,
          kind,
          metadata: { name: `o${serial}`, labels },
          spec: labels,
        };
        const outcome = outcomeOf(await plane.api.request('POST', pathAt(version), object));
        if (isSwapped && version === last && outcome.startsWith('denied')) deniedSince++;
        return outcome;
      }, 8);
      await ok(plane.api.apply(customKind(kind, after)));
      isSwapped = true;
      await eventually(() => deniedSince >= 100).finally(stop);
      const { items } = await ok(plane.api.get(pathAt(last)));
      expect(Math.max(...Object.values(tally(items.map(({ spec }) => spec.batch))))).toBe(5);
    },
  );

  test('a rule that needs one of several versions is told to name it', async () => {
    await install(customKind('Gadget', [v1, v2]));
    const rules = [{ name: 'size', require: [{ path: 'object.spec.size', atMost: 1 }] }];
    const acceptance = async (name) =>
      conditionOf(
        await tallygate.applyPolicy(gatePolicy('gadgets', { match: { kinds: [name] }, rules })),
        'Accepted',
      ).message;
    expect(await acceptance('Gadget.example.com')).toMatch(
      /served at v2 and v1.* as in Gadget\.v2\.example\.com/,
    );
    expect(await acceptance('Gadget.v1.example.com')).toBe('it compiles');
  });
});
