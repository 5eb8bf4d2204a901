import { expect, test } from '@jest/globals';
import { Buckets } from '../../../src/inventory/indexes/buckets.js';
import { NamespaceGroups } from '../../../src/inventory/indexes/namespace-groups.js';
import { Referrers } from '../../../src/inventory/indexes/referrers.js';
import { Inventory } from '../../../src/inventory/inventory.js';
import { Totals } from '../../../src/inventory/indexes/totals.js';
import { Usage } from '../../../src/inventory/usage.js';
import { bareNamespace, keyOf } from '../../../src/k8s/kube-object.js';
import { policySet } from '../../support/policies.js';
import { Random } from '../../support/random.js';
import { make, policyOf } from '../engine/helpers.js';

const PROJECT = 'namespaceObject.metadata.labels.project';
const looking = (fields) =>
  `{variables: [{name: v, lookup: {kind: Pod, ${fields}}}], require: [{cel: "variables.v.size() > 0"}]}`;

const DEMANDS = [
  '{limit: {podStates: [Pending], per: [namespace], max: 1}}',
  `{limit: {podStates: [CrashLoopBackOff], per: [${PROJECT}], max: 1}}`,
  '{limit: {sum: "containers[*].resources.limits.cpu", of: {namespaceSelector: {matchLabels: {project: x}}}, max: 1}}',
  '{limit: {of: {where: [{cel: "object.spec.subdomain == null"}]}, per: [object.metadata.labels.app], max: 1}}',
  `{unique: {keys: ["object.spec.hostAliases[*].hostnames[*]"], compare: Hostname, owner: ${PROJECT}}}`,
  `{unique: {keys: ["object.metadata.labels[*]"], per: [${PROJECT}]}}`,
  '{limit: {per: [object.metadata.labels.app, node.metadata.labels.zone], max: 1, showUsage: true}}',
  `{limit: {per: [${PROJECT}, node.metadata.annotations.rack], max: 1, terminating: UntilGracePeriodEnds}}`,
  '{limit: {sum: podResources.limits.cpu, per: [node.metadata.name], max: 1, terminating: Ignore}}',
  '{limit: {podStates: [CrashLooping], per: [namespace], max: 1, allowRollouts: true}}',
  '{reference: {to: ServiceAccount}}',
  looking('namespace: a, selector: {app: x}'),
  looking('by: "containers[*].name", equals: a'),
].map((rule) =>
  policySet([policyOf(rule)])
    .requirements('admission')
    .filter(({ live }) => !live),
);

function randomPod(random) {
  const some = (item) => Array.from({ length: random.below(3) }, item);
  const reason = random.pick(['CrashLoopBackOff', undefined]);
  return make('Pod', `${random.pick([...'abc'])}/${random.pick(['p', 'q', '__proto__'])}`, {
    labels: {
      app: random.pick(['x', 'z', undefined]),
      other: random.pick(['x', undefined]),
      'pod-template-hash': '1',
    },
    metadata: {
      ownerReferences: some(() => ({
        apiVersion: 'apps/v1',
        kind: 'ReplicaSet',
        name: random.pick(['v-1', 'w-1']),
        controller: true,
      })),
      ...(random.chance(0.3) && {
        deletionTimestamp: random.pick(['2001-01-01T00:00:00Z', '2999-01-01T00:00:00Z']),
        deletionGracePeriodSeconds: 1,
      }),
    },
    spec: {
      nodeName: random.pick(['m', 'n', undefined]),
      serviceAccountName: random.pick(['s', 't', undefined]),
      subdomain: random.pick([null, undefined, 's']),
      containers: some(() => ({
        name: random.pick([...'ab']),
        resources: { limits: { cpu: random.pick([1, '250m', 'bad', null]) } },
      })),
      hostAliases: some(() => ({ hostnames: some(() => random.pick(['a.x', 'A.x.', '*.x', 'b.x'])) })),
    },
    status: {
      phase: random.pick(['Pending', 'Running', 'Failed']),
      containerStatuses: [{ state: { waiting: { reason } } }],
    },
  });
}

const randomNamespace = (random) =>
  make('Namespace', random.pick([...'abc']), { labels: { project: random.pick(['x', 'z', undefined]) } });

const randomNode = (random) =>
  make('Node', random.pick(['m', 'n']), {
    labels: { zone: random.pick(['x', 'z', undefined]) },
    annotations: { rack: random.pick(['x', undefined]) },
  });

/** Everything in an index, as sorted lines. A bucket that was left empty would be a line too. */
function contents(index) {
  if (index instanceof Totals)
    return [...index.groups].map(([group, { total, members }]) => `${group} ${total} ${members}`).sort();
  if (index instanceof NamespaceGroups)
    return [...index.byNamespace].map(([name, groups]) => `${name} ${[...groups].sort()}`).sort();
  if (index instanceof Referrers) {
    const linesOf = (families) =>
      [...families].map(([family, { members }]) => `${family}:${[...members].map(keyOf).sort()}`);
    return [...index.byTarget].map(([target, families]) => `${target} ${linesOf(families).sort()}`).sort();
  }
  if (index instanceof Buckets)
    return [...index.buckets.keys()].map((key) => `${key} ${index.get(key).map(keyOf)}`).sort();
  return [...index.slots]
    .map(
      ([slot, owners]) =>
        `${slot} ${[...owners].map(([owner, keys]) => `${owner}:${[...keys].sort()}`).sort()}`,
    )
    .sort();
}

function runSchedule(seed) {
  const random = new Random(seed);
  const truth = { Pod: new Map(), Namespace: new Map(), Node: new Map() };
  const feeds = new Set();

  /** A feed that is listing, or has lost its watch, misses events until its next list. */
  function* list(feed) {
    const objects = [...truth[feed.kind].values()];
    feed.queue = [];
    feed.sink.beginList();
    for (const object of objects) yield feed.sink.upsert(object);
    yield* feed.sink.endList();
  }
  const step = (feed) => {
    if (!feed.listing) feed.queue.shift()?.(feed.sink);
    else if (feed.listing.next().done) feed.listing = undefined;
  };
  const inventory = new Inventory(({ kind: { kind } }, _, sink) => {
    const feed = {
      kind,
      sink,
      queue: [],
      isStale: () => false,
      whyNotReady: () => undefined,
      stop: () => feeds.delete(feed),
    };
    feed.listing = list(feed);
    feeds.add(feed);
    return feed;
  });

  let requirements = [];
  for (let event = 0; event < 150; event++) {
    const roll = random.next();
    const feed = random.pick([...feeds]);
    if (roll < 0.06) inventory.require((requirements = DEMANDS.filter(() => random.chance(0.6)).flat()));
    else if (roll < 0.1 && feed) feed.listing = list(feed);
    else if (roll < 0.15) inventory.build()[Symbol.iterator]().next();
    else if (roll < 0.6 && feed) for (let count = random.below(6); count > 0; count--) step(feed);
    else {
      const object = random.chance(0.6)
        ? randomPod(random)
        : random.pick([randomNamespace, randomNode])(random);
      const isDeletion = random.chance(0.25);
      if (isDeletion) truth[object.kind].delete(keyOf(object));
      else truth[object.kind].set(keyOf(object), object);
      for (const { kind, queue } of feeds)
        if (kind === object.kind) queue.push((sink) => sink[isDeletion ? 'remove' : 'upsert'](object));
    }
  }
  for (const feed of feeds) while (feed.listing || feed.queue.length > 0) step(feed);
  Array.from(inventory.build());

  return requirements
    .filter((requirement) => requirement.create)
    .map((plan) => {
      // From whole objects, so that this also holds the projection to account.
      const recount = plan.create(new Usage());
      for (const pod of truth.Pod.values()) {
        const { namespace } = pod.metadata;
        recount.add(
          pod,
          truth.Namespace.get(namespace) ?? bareNamespace(namespace),
          Infinity,
          truth.Node.get(pod.spec.nodeName),
        );
      }
      recount.advance?.(Date.now());
      return [contents(inventory.index(plan)), contents(recount)];
    });
}

test('after any sequence of events, every index equals a recount', () => {
  let lines = 0;
  for (let seed = 1; seed <= 250; seed++) {
    for (const [kept, recounted] of runSchedule(seed)) {
      expect({ seed, index: kept }).toEqual({ seed, index: recounted });
      lines += kept.length;
    }
  }
  expect(lines).toBeGreaterThan(1000);
});
