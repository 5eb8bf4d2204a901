import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { admissionsOn, LEDGER, outcomeOf, PATIENT, tally, times } from '../../support/admissions.js';
import { bundled } from '../../support/fixtures/bundled.js';
import { node, pod } from '../../support/fixtures/objects.js';
import { eventually } from '../../support/eventually.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { startTallygate } from '../../support/tallygate.js';

const TEAM = 'example.com/team';

describeCluster('a limit for each node', () => {
  const plane = useControlPlane({ scheduler: true });
  const { addNamespaces, podsIn, spreadConnections } = admissionsOn(plane);
  const small = { capacity: { cpu: '4', memory: '8Gi' } };
  const nodes = [node('large'), node('small-1', small), node('small-2', small)];
  let tallygate;
  beforeAll(async () => {
    tallygate = await startTallygate(plane, {
      replicas: 3,
      values: { ...PATIENT, rbac: { steering: true } },
    });
    for (const object of nodes) await ok(plane.api.create(object));
  });
  afterEach(() => tallygate?.deletePolicies());
  afterAll(() => tallygate?.stop());

  const containers = [
    { name: 'app', image: 'app:1', resources: { requests: { cpu: '300m', memory: '512Mi' } } },
  ];
  const member = (where, name, team, spec = {}) =>
    pod(where, name, { labels: { [TEAM]: team }, spec: { containers, ...spec } });
  const byHand = { schedulerName: 'nobody' };
  const bind = async ({ metadata: { namespace, name } }, target: string) =>
    outcomeOf(
      await plane.api.request('POST', `/api/v1/namespaces/${namespace}/pods/${name}/binding`, {
        apiVersion: 'v1',
        kind: 'Binding',
        metadata: { name },
        target: { name: target },
      }),
    );
  const placesIn = async (where) =>
    tally((await podsIn(where)).map(({ spec }) => spec.nodeName ?? 'pending'));
  const steeringLabels = async (name) =>
    Object.keys((await ok(plane.api.get(node(name)))).metadata.labels).filter((key) =>
      key.startsWith('avoid.'),
    );
  async function limit(name, ofNode, max, more = {}) {
    await addNamespaces(name);
    const rules = [
      { name: 'team', limit: { per: [`object.metadata.labels['${TEAM}']`, ofNode], max, ...more } },
    ];
    await tallygate.applyPolicy(gatePolicy(name, { match: { kinds: ['Pod'], namespaces: [name] }, rules }));
    await spreadConnections(tallygate);
  }

  test('the scheduler puts nine pods on one large and two small nodes, three on each, and a tenth where one leaves', async () => {
    await addNamespaces('nine');
    await tallygate.applyPolicy(bundled('team-per-node'));
    await Promise.all(times(9, (index) => ok(plane.api.create(member('nine', `p${index}`, 'shop')))));
    const even = { large: 3, 'small-1': 3, 'small-2': 3 };
    await eventually(async () => expect(await placesIn('nine')).toEqual(even));

    await ok(plane.api.create(member('default', 'other-team', 'cart')));
    await eventually(async () => expect(await placesIn('default')).toEqual({ large: 1 }));

    await ok(plane.api.create(member('nine', 'tenth', 'shop')));
    await ok(plane.api.delete((await podsIn('nine')).find(({ spec }) => spec.nodeName === 'small-2')));
    await eventually(async () => expect(await placesIn('nine')).toEqual(even));

    await tallygate.deletePolicies();
    await eventually(async () => expect(await steeringLabels('large')).toEqual([]));
  });

  test('a burst of Bindings and pinned pods into a zone, on nodes made a moment ago, stops at the maximum', async () => {
    await limit('zone', 'node.metadata.labels.zone', 5);
    const waiting = times(30, (index) => member('zone', `p${index}`, 'a', byHand));
    for (const object of waiting) await ok(plane.api.create(object));
    const unschedulable = { labels: { zone: 'east' }, spec: { unschedulable: true } };
    const before = await ok(plane.api.get(waiting.at(-1)));
    await Promise.all(times(3, (index) => ok(plane.api.create(node(`east-${index}`, unschedulable)))));
    const pinned = (index) =>
      plane.api.create(member('zone', `pinned-${index}`, 'a', { nodeName: `east-${index % 3}` }));
    const outcomes = await Promise.all([
      ...waiting.map((object, index) => bind(object, `east-${index % 3}`)),
      ...times(10, (index) => pinned(index).then(outcomeOf)),
    ]);
    expect(tally(outcomes)).toEqual({ admitted: 5, 'denied by zone/team': 35 });
    const { floors } = (await ok(plane.api.get(LEDGER))).spec;
    expect(BigInt(floors.Node)).toBeGreaterThan(BigInt(before.metadata.resourceVersion));
  });

  test('a pod that is relabelled while it is bound gets into no full group', async () => {
    await limit('race', 'node.metadata.name', 1);
    await ok(plane.api.create(member('race', 'first', 'full', { nodeName: 'large' })));
    const outcomes = [];
    for (let round = 0; round < 25; round++) {
      const object = await ok(plane.api.create(member('race', `p${round}`, `own-${round}`, byHand)));
      const relabel = () =>
        plane.api.patch(object, { metadata: { labels: { [TEAM]: 'full' } } }).then(outcomeOf);
      // A read in front of the edit lets the Binding have its own read of the pod first.
      const [bound, edited] = await Promise.all([
        bind(object, 'large'),
        round % 2 ? relabel() : plane.api.get(object).then(relabel),
      ]);
      outcomes.push([bound, edited].filter((outcome) => outcome === 'admitted').length);
    }
    expect(new Set(outcomes)).not.toContain(2);
    expect(outcomes).toContain(1);
  });

  test("one tenant's many groups put at most 64 labels on a node, and a denial past that says why", async () => {
    await limit('many', 'node.metadata.name', 1, { steer: true });
    const fill = (team) =>
      ok(plane.api.create(pod('many', team, { labels: { [TEAM]: team }, spec: { nodeName: 'small-1' } })));
    await Promise.all(times(64, (index) => fill(`t${index}`)));
    await eventually(async () => expect(await steeringLabels('small-1')).toHaveLength(64));
    await fill('late');
    const nodeSelector = { 'kubernetes.io/hostname': 'small-1' };
    await ok(plane.api.create(pod('many', 'stuck', { labels: { [TEAM]: 'late' }, spec: { nodeSelector } })));
    await eventually(async () => {
      const { items } = await ok(plane.api.get('/api/v1/namespaces/many/events'));
      expect(items.map(({ message }) => message).join()).toContain(
        'more than 64 groups are full on this node',
      );
    });
    expect(await steeringLabels('small-1')).toHaveLength(64);
  });
});
