import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { PATIENT, times } from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { configMap, namespace } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { Random } from '../../support/random.js';
import { startTallygate, type Tallygate } from '../../support/tallygate.js';

const ROUNDS = Number(process.env.ROUNDS ?? 12);
const LABELS = [
  undefined,
  { team: 'a' },
  { team: 'b', 'example.com/tier': '' },
  { 'example.com/tier': 'web' },
];
const NAMESPACES = ['shop', 'shop-dev', 'bank', 'bank-dev'];
const NAMES = ['web', 'web.1', 'webs1', 'db'];
const USERS = ['alice', 'al.ce', 'system:serviceaccount:shop:ci', `o'"\\k`];
const GLOBS = {
  namespaces: ['shop', 'shop*', '*-dev', 'b?nk', '*', 'new*'],
  names: ['web', 'web.1', 'web*', '?b', 'shop*', 'new-*', 'né'],
  users: ['alice', 'al.ce', 'al?ce', 'system:serviceaccount:*:ci', `o'"\\*`, '[a]lice'],
  groups: ['dev', 'd*', 'ops', 'system:authenticated'],
};
const REQUIREMENTS = [
  { key: 'team', operator: 'In', values: ['a'] },
  { key: 'team', operator: 'In', values: ['b', 'a'] },
  { key: 'team', operator: 'NotIn', values: ['a'] },
  { key: 'team', operator: 'NotIn', values: ['b'] },
  { key: 'team', operator: 'Exists' },
  { key: 'example.com/tier', operator: 'DoesNotExist' },
  { key: 'example.com/tier', operator: 'In', values: [''] },
  { key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: ['shop'] },
];
const KINDS = ['ConfigMap', 'Namespace', 'ClusterRole'];
const OPERATIONS = ['CREATE', 'UPDATE', 'DELETE'];
const ALWAYS = { require: [{ path: 'request.operation', equals: 'none' }] };
const NEVER = { when: [{ path: 'request.operation', equals: 'none' }] };

const clusterRole = (name: string, labels?: object) => ({
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRole',
  metadata: { name, labels },
});
const annotating = (key: string) => ({ mutate: { merge: { metadata: { annotations: { [key]: 'seen' } } } } });

/** It judges nothing, and has everything sent. */
const EVERYTHING = gatePolicy('everything', {
  match: { kinds: KINDS },
  rules: [
    { name: 'validate', match: { operations: OPERATIONS }, ...NEVER, ...ALWAYS },
    { name: 'mutate', match: { operations: ['CREATE', 'UPDATE'] }, ...NEVER, ...annotating('never') },
  ],
});

function filterFrom(random: Random, chance: number) {
  const some = (items) => [...new Set(times(1 + random.below(2), () => random.pick(items)))];
  const selector = () => ({ matchExpressions: some(REQUIREMENTS) });
  const fields = {
    namespaces: () => some(GLOBS.namespaces),
    excludeNamespaces: () => some(GLOBS.namespaces),
    names: () => some(GLOBS.names),
    users: () => some(GLOBS.users),
    excludeUsers: () => some(GLOBS.users),
    groups: () => some(GLOBS.groups),
    excludeGroups: () => some(GLOBS.groups),
    namespaceSelector: selector,
    objectSelector: selector,
  };
  const chosen = Object.keys(fields).filter((field) =>
    random.chance(field.endsWith('Selector') ? 2 * chance : chance),
  );
  return Object.fromEntries(
    (chosen.length > 0 ? chosen : [random.pick(Object.keys(fields))]).map((field) => [
      field,
      fields[field](),
    ]),
  );
}

function policyFrom(random: Random) {
  const rules = times(1 + random.below(3), (index) => {
    const mutates = random.chance(0.3);
    const match = {
      ...filterFrom(random, 0.08),
      ...(random.chance(0.3) && { any: times(2, () => filterFrom(random, 0.1)) }),
      kinds: KINDS.filter((kind) => kind === 'ConfigMap' || random.chance(0.6)),
      operations: mutates ? ['CREATE', 'UPDATE'] : OPERATIONS,
    };
    return mutates
      ? { name: `r${index}`, match, ...annotating(`r${index}`) }
      : { name: `r${index}`, match, action: 'Warn', existingViolations: 'Deny', ...ALWAYS };
  });
  return gatePolicy('random', { ...(random.chance(0.3) && { match: filterFrom(random, 0.05) }), rules });
}

function requestFrom(random: Random) {
  const operation = random.pick(OPERATIONS);
  const labels = random.pick(LABELS);
  const kind = random.pick(['ConfigMap', ...KINDS]);
  const stored = kind === 'Namespace' ? random.pick(NAMESPACES) : random.pick(NAMES);
  const name = operation === 'CREATE' ? `new-${stored}`.replace('.', '-') : stored;
  const object = {
    ConfigMap: () => configMap(random.pick(NAMESPACES), name, { labels }),
    Namespace: () => namespace(name, { labels }),
    ClusterRole: () => clusterRole(name, labels),
  }[kind]();
  const isGenerated = operation === 'CREATE' && random.chance(0.2);
  if (isGenerated) object.metadata = { ...object.metadata, name: undefined, generateName: 'new-' };
  const groups = ['system:masters', ...['dev', 'ops'].filter(() => random.chance(0.4))];
  return { operation, object, user: random.pick(USERS), groups };
}

describeCluster('requests that no rule can match', () => {
  const plane = useControlPlane();
  let tallygate: Tallygate;

  const calls = () => tallygate.metric('tallygate_admission_requests_total');

  /** What the rules did to a dry run. */
  async function send({ operation, object, user, groups }) {
    const options = { dryRun: true, headers: { 'impersonate-user': user, 'impersonate-group': groups } };
    const method = { CREATE: 'create', UPDATE: 'replace', DELETE: 'delete' }[operation];
    const { status, body, warnings } = await plane.api[method](object, options);
    if (status >= 300) throw new Error(body.message);
    const warned = warnings.flatMap((warning) => /random\/r\d/.exec(warning) ?? []);
    return [...warned.sort(), ...Object.keys(body.metadata?.annotations ?? {})];
  }

  async function sendAll(requests) {
    const before = await calls();
    const outcomes = await Promise.all(
      requests.map(async (request) => ({ request, judged: await send(request) })),
    );
    return { outcomes, calls: (await calls()) - before };
  }

  beforeAll(async () => {
    for (const [index, name] of NAMESPACES.entries())
      await ok(plane.api.create(namespace(name, { labels: LABELS[index] })));
    for (const [index, name] of NAMES.entries()) {
      await ok(plane.api.create(clusterRole(name, LABELS[index])));
      for (const where of NAMESPACES)
        await ok(plane.api.create(configMap(where, name, { labels: LABELS[index] })));
    }
    tallygate = await startTallygate(plane, { values: PATIENT });
  });
  afterAll(() => tallygate?.stop());

  test('are judged just as they would be if all were sent, under random policies', async () => {
    const totals = { narrow: 0, wide: 0, judged: 0 };
    for (let seed = 1; seed <= ROUNDS; seed++) {
      const random = new Random(seed);
      const policy = policyFrom(random);
      const requests = times(80, () => requestFrom(random));
      await tallygate.applyPolicy(policy);
      const narrow = await sendAll(requests);
      await tallygate.applyPolicy(EVERYTHING);
      const wide = await sendAll(requests);
      await tallygate.deletePolicies('everything');
      expect({ policy, outcomes: narrow.outcomes }).toEqual({ policy, outcomes: wide.outcomes });
      totals.narrow += narrow.calls;
      totals.wide += wide.calls;
      totals.judged += wide.outcomes.filter(({ judged }) => judged.length > 0).length;
    }
    expect(totals.judged).toBeGreaterThan(ROUNDS * 15);
    expect(totals.narrow).toBeLessThan(totals.wide * 0.6);
    await tallygate.deletePolicies();
  }, 900_000);

  const web = (labels?: object) => configMap('shop', 'new', { labels });
  const by = (user: string, object, ...groups: string[]) => ({
    operation: 'CREATE',
    object,
    user,
    groups: ['system:masters', ...groups],
  });
  const limit = (of?: object) => ({ limit: { per: ['namespace'], max: 100, ...(of && { of }) } });

  test.each([
    ['namespaces', { namespaces: ['sh*'] }, ALWAYS, by('a', web()), by('a', configMap('bank', 'new'))],
    [
      'namespaceSelector',
      { namespaceSelector: { matchLabels: { team: 'a' } } },
      ALWAYS,
      by('a', configMap('shop-dev', 'new')),
      by('a', web()),
    ],
    [
      'objectSelector',
      { objectSelector: { matchLabels: { team: 'a' } } },
      ALWAYS,
      by('a', web({ team: 'a' })),
      by('a', web()),
    ],
    ['names', { names: ['new'] }, ALWAYS, by('a', web()), by('a', configMap('shop', 'other'))],
    ['groups', { excludeGroups: ['ops'] }, ALWAYS, by('a', web(), 'dev'), by('a', web(), 'dev', 'ops')],
    [
      'users, though all users count',
      { users: ['a'], namespaces: ['shop'] },
      limit(),
      by('b', web()),
      by('b', configMap('bank', 'new')),
    ],
    [
      'both `match` and `of`',
      { namespaces: ['shop'] },
      limit({ namespaces: ['bank'] }),
      by('a', configMap('bank', 'new')),
      by('a', configMap('bank-dev', 'new')),
    ],
  ])('stay in the API server: by %s', async (_, match, rule, sent, kept) => {
    const rules = [{ name: 'r', ...rule }];
    await tallygate.applyPolicy(
      gatePolicy('one', { action: 'Warn', match: { kinds: ['ConfigMap'], ...match }, rules }),
    );
    expect((await sendAll([sent])).calls).toBe(1);
    // A policy is enforced as soon as enough is sent.
    await eventually(async () =>
      expect([(await sendAll([kept])).calls, (await sendAll([sent])).calls]).toEqual([0, 1]),
    );
  });
});
