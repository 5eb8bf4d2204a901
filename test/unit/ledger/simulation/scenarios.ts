import { gateException, gatePolicy, policySet } from '../../../support/policies.js';

const MAXIMUMS = [4, 2, 6];

/** Objects named `vip-…` are excepted. */
const generations = (specFor) =>
  MAXIMUMS.map((max) => ({
    max,
    policies: policySet([
      gatePolicy('p', specFor(max)),
      gateException('vip', { policies: [{ name: 'p' }], match: { names: ['vip-*'] } }),
    ]),
  }));

/** The oracle for a limit, which shares no code with the rule: the group's members, if their total is too high. */
const overLimit = (groupOf, amountOf) => (object, others, maxFor, world) => {
  const members = [object, ...others].filter(
    (member) => amountOf(member) > 0 && groupOf(member, world) === groupOf(object, world),
  );
  return members.reduce((total, member) => total + amountOf(member), 0) > maxFor(members);
};

const namespaceOf = (object) => object.metadata.namespace;
const projectOf = (object, { cluster }) =>
  cluster.of('Namespace').objects.get(namespaceOf(object)).metadata.labels.project;
const isPending = (pod) => Number(pod.status.phase === 'Pending');

const pods = {
  kind: 'Pod',
  make: () => ({ apiVersion: 'v1', kind: 'Pod', spec: {}, status: { phase: 'Pending' } }),
  /** What happens to an object without admission. */
  drift: (pod) => ({ ...pod, status: { phase: 'Running' } }),
};
const touched = (object) => ({ ...object, status: { beat: (object.status?.beat ?? 0) + 1 } });
const podLimit = (name, per, max) => ({ name, limit: { podStates: ['Pending'], per: [per], max } });
const PROJECT = 'namespaceObject.metadata.labels.project';

const HOSTS = ['a.x.io', 'A.x.io.', 'b.x.io', '*.x.io', 'a.b.x.io', '*.b.x.io', 'y.io', 'z.io'];
const hostsOf = (ingress) => ingress.spec.rules.map(({ host }) => host.toLowerCase().replace(/\.$/, ''));
const covers = (wildcard, host) => wildcard === host || wildcard === host.replace(/^[^.]+/, '*');

const sums = (consistency) => ({
  kind: 'Deployment.apps',
  generations: generations((max) => ({
    consistency,
    match: { kinds: ['Deployment'] },
    rules: [{ name: 'r', limit: { sum: 'object.spec.replicas', per: ['object.spec.pool'], max } }],
  })),
  make: (random) => ({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    spec: { replicas: 1 + random.below(3), pool: random.pick(['x', 'x', 'y']) },
  }),
  drift: touched,
  isUpdated: true,
  addsNothing: (old, { spec }) => old.spec.pool === spec.pool && old.spec.replicas >= spec.replicas,
  breaks: overLimit(
    ({ spec }) => spec.pool,
    ({ spec }) => spec.replicas,
  ),
});

export const SCENARIOS = {
  'pending pods in a namespace': {
    ...pods,
    generations: generations((max) => ({
      match: { kinds: ['Pod'] },
      rules: [podLimit('r', 'namespace', max)],
    })),
    breaks: overLimit(namespaceOf, isPending),
  },
  'pending pods in a project, with new namespaces': {
    ...pods,
    addsNamespaces: true,
    generations: generations((max) => ({
      match: { kinds: ['Pod'] },
      rules: [
        podLimit('r', PROJECT, max),
        podLimit('same-count', PROJECT, 50),
        podLimit('other', 'namespace', 50),
      ],
    })),
    breaks: overLimit(projectOf, isPending),
  },
  'sums that updates raise, lower and move': sums('Exact'),
  'sums on one replica, with Local': { ...sums('Local'), isLocal: true },
  'hosts with wildcards and owners': {
    kind: 'Ingress.networking.k8s.io',
    isUnique: true,
    generations: generations(() => ({
      match: { kinds: ['Ingress'] },
      rules: [
        {
          name: 'r',
          unique: { keys: ['object.spec.rules[*].host'], compare: 'Hostname', owner: 'object.spec.team' },
        },
      ],
    })),
    make: (random) => ({
      apiVersion: 'networking.k8s.io/v1',
      kind: 'Ingress',
      spec: {
        team: random.pick(['red', 'blue', undefined]),
        rules: Array.from({ length: 1 + random.below(2) }, () => ({ host: random.pick(HOSTS) })),
      },
    }),
    drift: touched,
    isUpdated: true,
    breaks(ingress, others, _, __, old) {
      const kept = old && old.spec.team === ingress.spec.team ? hostsOf(old) : [];
      const added = hostsOf(ingress).filter((host) => !kept.includes(host));
      return others
        .filter(({ spec: { team } }) => team === undefined || team !== ingress.spec.team)
        .flatMap(hostsOf)
        .some((taken) => added.some((host) => covers(host, taken) || covers(taken, host)));
    },
  },
};
