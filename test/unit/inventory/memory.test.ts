import { describe, expect, test } from '@jest/globals';
import { Engine } from '../../../src/engine/engine.js';
import { PolicySet } from '../../../src/engine/policy-set.js';
import { Inventory } from '../../../src/inventory/inventory.js';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { keyOf } from '../../../src/k8s/kube-object.js';
import { policySet, requestFor } from '../../support/policies.js';
import { Random } from '../../support/random.js';
import { steppedClock } from '../../support/stepped-clock.js';
import { make, policyOf, said } from '../engine/helpers.js';

const MIB = 2 ** 20;
const PROJECT = 'namespaceObject.metadata.labels.project';
const compiled = (name, rule) => policySet([policyOf(rule, {}, name)]);
const looking = (name, lookup, cel) =>
  compiled(
    name,
    `{variables: [{name: v, lookup: {kind: Pod, ${lookup}}}], require: [{cel: "${cel}"}], message: found}`,
  );

const count = compiled('count', '{limit: {per: [namespace], max: 0}, message: "{{ current }}"}');
const inProject = compiled('project', `{limit: {per: [${PROJECT}], max: 0}, message: "{{ current }}"}`);
const keys = compiled('keys', '{unique: {keys: ["object.spec.hostAliases[*].hostnames[*]"]}}');
const neighbours = looking(
  'neighbours',
  'namespace: "{{ namespace }}"',
  "variables.v.all(p, p.spec.note == '')",
);
const named = looking('named', 'name: p0', "variables.v.spec.note == ''");

const pod = (key, noteBytes = 1, spec = {}) =>
  make('Pod', key, { spec: { note: 'x'.repeat(noteBytes), ...spec } });
const pods = (namespace, number, noteBytes) =>
  Array.from({ length: number }, (_, at) => pod(`${namespace}/p${at}`, noteBytes));
const spread = (namespaces, each, noteBytes) =>
  Array.from({ length: namespaces }, (_, at) => pods(`n${at}`, each, noteBytes)).flat();

/** A cluster, and one replica's inventory of it within `bytes`. */
function cluster(bytes, existing = []) {
  const clock = steppedClock();
  const objects = new Map();
  const feeds = new Set();
  const unlisted = [];
  let version = 0n;
  let mostBytes = 0;
  const ofKind = (kind) => [...objects.values()].filter((object) => object.kind === kind);
  const inventory = new Inventory(
    ({ kind: { kind } }, _, sink) => {
      const feed = {
        kind,
        sink,
        isStale: () => false,
        whyNotReady: () => undefined,
        list: async function* (namespace) {
          yield* ofKind(kind).filter(({ metadata }) => (metadata.namespace ?? '') === namespace);
        },
        stop: () => feeds.delete(feed),
      };
      unlisted.push(feed);
      feeds.add(feed);
      return feed;
    },
    {},
    { clock, bytes: () => bytes },
  );
  function deliver({ sink }, method, object) {
    sink[method](object);
    mostBytes = Math.max(mostBytes, inventory.memory.bytes);
  }
  function settle() {
    for (let feed = unlisted.shift(); feed; feed = unlisted.shift()) {
      feed.sink.beginList();
      for (const object of ofKind(feed.kind)) if (feeds.has(feed)) deliver(feed, 'upsert', object);
      if (feeds.has(feed)) Array.from(feed.sink.endList());
      feed.sink.advance(version);
    }
    Array.from(inventory.build());
  }
  function write(method, given) {
    const known = objects.get(given.kind + keyOf(given));
    const metadata = {
      ...given.metadata,
      uid: known?.metadata.uid ?? `u${version}`,
      resourceVersion: String(++version),
    };
    const object = { ...given, metadata };
    if (method === 'upsert') objects.set(object.kind + keyOf(object), object);
    else objects.delete(object.kind + keyOf(object));
    for (const feed of [...feeds].filter(({ kind }) => kind === object.kind)) {
      deliver(feed, method, object);
      feed.sink.advance(version);
    }
  }
  for (const object of existing) write('upsert', object);
  const requirementsOf = (sets) => sets.flatMap((set) => set.requirements('admission'));

  return {
    clock,
    inventory,
    ofKind,
    feedOf: (wanted) => [...feeds].find(({ kind }) => kind === wanted),
    mostBytes: () => mostBytes,
    store: (...some) => some.forEach((object) => write('upsert', object)),
    remove: (...some) => some.forEach((object) => write('remove', object)),
    require(inForce, pending = []) {
      inventory.require(requirementsOf(inForce), requirementsOf(pending));
      settle();
    },
    async reclaim() {
      await inventory.reclaim();
      settle();
    },
    whyNotReady: (set) =>
      requirementsOf([set])
        .map((requirement) => inventory.whyNotReady(requirement)?.reason)
        .find(Boolean),
    async judge(set, object, reader = undefined) {
      const policies = () => new PolicySet(set.policies);
      const engine = new Engine({ policies, catalog: () => builtinCatalog, inventory, clock, reader });
      return said(await engine.validate(requestFor(object))).join('; ');
    },
  };
}

const FULL = /^evaluation: the Pod objects in namespace careless take more memory than Tallygate gives/;

describe('one object that is too large', () => {
  const huge = pod('careless/p0', 9 * MIB);

  test('is still counted, and stops only the lookups in its own namespace', async () => {
    const { require, judge } = cluster(200 * MIB, [huge, pod('tidy/p0')]);
    require([count, neighbours]);
    expect(await judge(count, pod('careless/new'))).toBe('1');
    expect(await judge(neighbours, pod('tidy/new'))).toBe('found');
    expect(await judge(neighbours, pod('careless/new'))).toBe(
      'evaluation: Pod careless/p0 is too large for Tallygate to index (over 8 MiB in memory); make it smaller, or delete it',
    );
  });

  test('is read live by a lookup of its name, and is never taken for absent', async () => {
    const { require, judge } = cluster(200 * MIB, [huge]);
    require([count, named]);
    expect(await judge(named, pod('careless/new'), async () => [huge])).toBe('found');
    expect(await judge(named, pod('careless/new'))).toContain('too large');
  });

  test('by its keys alone takes no memory', async () => {
    const hostnames = Array.from({ length: 30_000 }, (_, at) => `h${at}`);
    const { require, judge, mostBytes } = cluster(200 * MIB, [
      pod('careless/p0', 1, { hostAliases: [{ hostnames }] }),
    ]);
    require([keys]);
    const claiming = (key) => pod(key, 1, { hostAliases: [{ hostnames: ['mine'] }] });
    expect(await judge(keys, claiming('careless/new'))).toContain('Pod careless/p0 is too large');
    expect([await judge(keys, claiming('tidy/new')), mostBytes()]).toEqual(['', 0]);
  });

  test('a Namespace keeps its objects in their project, also for a limit that comes later', async () => {
    const annotations = { a: 'x'.repeat(9 * MIB) };
    const { require, judge } = cluster(200 * MIB, [
      make('Namespace', 'careless', { labels: { project: 'x', team: 'y' }, annotations }),
      make('Namespace', 'tidy', { labels: { project: 'x', team: 'y' } }),
      pod('careless/p0'),
    ]);
    const inTeam = compiled(
      'team',
      '{limit: {per: [namespaceObject.metadata.labels.team], max: 0}, message: "{{ current }}"}',
    );
    require([inProject]);
    require([inProject], [inTeam]);
    expect([await judge(inProject, pod('tidy/new')), await judge(inTeam, pod('tidy/new'))]).toEqual([
      '1',
      '1',
    ]);
  });
});

describe('one namespace that is too full', () => {
  test('affects no other, and is whole again once it has been cleaned up', async () => {
    const { require, judge, store, remove, reclaim, mostBytes } = cluster(10 * MIB, [pod('tidy/p0')]);
    require([count, neighbours]);
    const stored = pods('careless', 100, MIB / 4);
    store(...stored);
    expect(await judge(neighbours, pod('careless/new'))).toMatch(FULL);
    expect(await judge(neighbours, pod('tidy/new'))).toBe('found');
    expect(await judge(count, pod('careless/new'))).toBe('100');
    expect(mostBytes()).toBeLessThan(2.1 * MIB);

    remove(...stored.slice(0, 50));
    await reclaim();
    expect(await judge(neighbours, pod('careless/new'))).toMatch(FULL);
    remove(...stored.slice(50, 98));
    await reclaim();
    expect(await judge(neighbours, pod('careless/new'))).toBe('found');
  });

  describe('after a clean-up', () => {
    const maps = compiled(
      'maps',
      `{variables: [{name: v, lookup: {kind: ConfigMap, namespace: a}}], require: [{cel: "variables.v.all(m, m.data.a == '')"}]}`,
    );
    function cleanedUp() {
      const inMaps = (at) => make('ConfigMap', `a/m${at}`, { data: { a: 'x'.repeat(MIB) } });
      const stored = [...pods('a', 3, MIB), ...pods('b', 3, MIB), ...[0, 1, 2].map(inMaps)];
      const scene = cluster(10 * MIB, stored);
      scene.require([neighbours, maps]);
      scene.remove(...stored);
      const incomplete = () =>
        scene.inventory
          .sources()
          .flatMap(({ name, incompleteNamespaces }) => incompleteNamespaces.map((one) => `${name} ${one}`));
      expect(incomplete()).toEqual(['Pod a', 'Pod b', 'ConfigMap a']);
      return { ...scene, incomplete };
    }

    test("a list that keeps failing holds up no other kind's or namespace's", async () => {
      const { feedOf, reclaim, incomplete } = cleanedUp();
      const { list } = feedOf('Pod');
      feedOf('Pod').list = async function* (namespace) {
        if (namespace === 'a') throw new Error('it timed out');
        yield* list(namespace);
      };
      await expect(reclaim()).rejects.toThrow('it timed out');
      await expect(reclaim()).rejects.toThrow('it timed out');
      expect(incomplete()).toEqual(['Pod a']);
    });

    test('a kind is not listed until its watch is sound again', async () => {
      const { feedOf, reclaim, incomplete } = cleanedUp();
      feedOf('Pod').isStale = () => true;
      await reclaim();
      expect(incomplete()).toEqual(['Pod a', 'Pod b']);
      feedOf('Pod').isStale = () => false;
      await reclaim();
      expect(incomplete()).toEqual([]);
    });
  });

  test('of objects that are only counted stops its own counts, and no other', async () => {
    const stored = pods('careless', 2000, 1);
    const { require, judge, remove, reclaim } = cluster(MIB, [...stored, pod('tidy/p0')]);
    require([count]);
    expect(await judge(count, pod('careless/new'))).toMatch(FULL);
    expect(await judge(count, pod('tidy/new'))).toBe('1');
    remove(...stored.slice(0, 1900));
    await reclaim();
    expect(await judge(count, pod('careless/new'))).toBe('100');
  });

  test("twenty of them can't put a policy out of force", async () => {
    const { require, judge, store, whyNotReady, mostBytes } = cluster(10 * MIB, pods('tidy', 20, 1000));
    require([count, neighbours]);
    store(...spread(20, 40, 50_000));
    expect([whyNotReady(neighbours), await judge(neighbours, pod('tidy/new'))]).toEqual([undefined, 'found']);
    expect(await judge(count, pod('n0/new'))).toBe('40');
    expect(mostBytes()).toBeLessThanOrEqual(10 * MIB);
  });
});

describe('a policy that does not fit', () => {
  test.each([
    ['over many namespaces', spread(100, 20, 10_000), '20'],
    ['in one', spread(1, 2000, 10_000), '2000'],
  ])('%s is refused, and the others go on', async (_, existing, counted) => {
    for (const inForce of [[count], []]) {
      const { require, judge, whyNotReady, inventory, mostBytes } = cluster(10 * MIB, existing);
      require(inForce);
      require(inForce, [count, neighbours]);
      expect([whyNotReady(neighbours), await judge(count, pod('n0/new'))]).toEqual(['OutOfMemory', counted]);
      expect(mostBytes()).toBeLessThanOrEqual(10 * MIB);
      expect(inventory.memory.bytes).toBeLessThan(2 * MIB);
    }
  });

  test('any longer is never judged by what is left of its objects, and comes back when there is room', async () => {
    const { require, judge, store, remove, whyNotReady, reclaim, clock } = cluster(10 * MIB);
    require([count, neighbours]);
    const stored = spread(200, 10, 10_000);
    store(...stored);
    expect(await judge(neighbours, pod('n0/new'))).toMatch(
      /^unavailable: what it reads of Pod does not fit in the 10 MiB/,
    );
    expect(await judge(count, pod('n0/new'))).toBe('10');

    remove(...stored.slice(500));
    await reclaim();
    expect(whyNotReady(neighbours)).toBe('OutOfMemory');
    clock.step(5 * 60_000);
    await reclaim();
    expect([whyNotReady(neighbours), await judge(neighbours, pod('n0/new'))]).toEqual([undefined, 'found']);
  });

  test('gets the memory of one that was deleted', async () => {
    const other = looking('other', 'namespace: "{{ namespace }}"', "variables.v.all(p, p.spec.more == '')");
    const existing = spread(100, 5, 8000).map((one) => ({
      ...one,
      spec: { ...one.spec, more: one.spec.note },
    }));
    const { require, whyNotReady, reclaim } = cluster(10 * MIB, existing);
    require([count, neighbours]);
    require([count], [other]);
    await reclaim();
    expect(whyNotReady(other)).toBeUndefined();
  });
});

test('under any events and policies, a count is right or says that it is not, and every byte is given back', async () => {
  const seen = new Set();
  for (let seed = 1; seed <= 40; seed++) {
    const random = new Random(seed);
    const limit = random.pick([20_000, 60_000, 400_000]);
    const { require, judge, store, remove, reclaim, ofKind, inventory, clock, mostBytes } = cluster(limit);
    const namespace = () => random.pick([...'aaabcdef']);
    const randomPod = () =>
      pod(`${namespace()}/p${random.below(25)}`, random.pick([1, 1, 500, 9000]), {
        hostAliases: [{ hostnames: Array.from({ length: random.below(3) }, () => `h${random.below(50)}`) }],
      });
    for (let step = 0; step < 250; step++) {
      const roll = random.next();
      const some = () => [inProject, keys, neighbours, named].filter(() => random.chance(0.5));
      if (step === 0 || roll < 0.04) require([count, ...some()], some());
      else if (roll < 0.1) await (clock.step(100_000), reclaim());
      else if (roll < 0.15)
        store(make('Namespace', namespace(), { labels: { project: random.pick([...'xy']) } }));
      else (roll < 0.35 ? remove : store)(randomPod());

      const where = namespace();
      const answer = await judge(count, pod(`${where}/new`));
      const outcome = /^(evaluation|unavailable)/.exec(answer)?.[0] ?? 'counted';
      const truth = ofKind('Pod').filter(({ metadata }) => metadata.namespace === where).length;
      if (outcome === 'counted')
        expect({ seed, step, answer }).toEqual({ seed, step, answer: String(truth) });
      seen.add(outcome);
    }
    expect(mostBytes()).toBeLessThanOrEqual(limit);
    remove(...ofKind('Pod'), ...ofKind('Namespace'));
    expect({ seed, bytes: inventory.memory.bytes }).toEqual({ seed, bytes: 0 });
  }
  expect([...seen]).toEqual(expect.arrayContaining(['counted', 'evaluation']));
});
