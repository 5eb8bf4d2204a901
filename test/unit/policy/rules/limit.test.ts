import { describe, expect, test } from '@jest/globals';
import { InventoryView } from '../../../../src/engine/inventory-view.js';
import { limitsIn, shownRules } from '../../../../src/controllers/usage/usage-entries.js';
import { times } from '../../../support/admissions.js';
import { requestFor, staticEngineOf } from '../../../support/policies.js';
import { Timeline } from '../../../support/timeline.js';
import { judge, make, policyOf, said, verdictOn } from '../../engine/helpers.js';

const pod = (name, body = {}) => make('Pod', `a/${name}`, body);

describe('terminating', () => {
  const metadata = { deletionTimestamp: '1970-01-01T00:01:00Z', deletionGracePeriodSeconds: 30 };

  test.each([
    ['Count', [false, false]],
    ['UntilGracePeriodEnds', [false, true]],
    ['Ignore', [true, true]],
  ])('%s', async (terminating, expected) => {
    const timeline = new Timeline();
    const cluster = staticEngineOf(
      [policyOf({ limit: { max: 1, terminating } })],
      [pod('lost', { metadata })],
      timeline,
    );
    const admits = async () => (await cluster.engine.validate(requestFor(pod('new')))).allowed;
    await timeline.runFor(89_000);
    const during = await admits();
    await timeline.runFor(1000);
    expect([during, await admits()]).toEqual(expected);

    // What has ended is not taken off a second time.
    cluster.store(pod('other'));
    cluster.remove(pod('lost'));
    expect(await admits()).toBe(false);
    cluster.remove(pod('other'));
    expect([await admits(), cluster.inventory.memory.bytes]).toEqual([true, 0]);
  });
});

test.each([
  ['in back-off', 'containerStatuses', { state: { waiting: { reason: 'CrashLoopBackOff' } } }, true],
  [
    'that has just died again',
    'containerStatuses',
    { restartCount: 2, state: { terminated: { exitCode: 1 } } },
    true,
  ],
  [
    'that exits with 0 again and again',
    'containerStatuses',
    { restartCount: 2, state: { terminated: { exitCode: 0 } } },
    true,
  ],
  ['that was restarted and is not ready', 'containerStatuses', { restartCount: 2, ready: false }, true],
  ['that was restarted and is ready', 'containerStatuses', { restartCount: 2, ready: true }, false],
  ['that is starting for the first time', 'containerStatuses', { restartCount: 0, ready: false }, false],
  [
    'that set the pod up at its third try',
    'initContainerStatuses',
    { restartCount: 2, state: { terminated: { exitCode: 0 } } },
    false,
  ],
])('CrashLooping, with a container %s', async (_, list, status, isCounted) => {
  const inventory = [pod('old', { status: { phase: 'Running', [list]: [status] } })];
  const lines = await judge(policyOf('{limit: {podStates: [CrashLooping], max: 0}}'), pod('new'), {
    inventory,
  });
  expect(lines).toHaveLength(Number(isCounted));
});

describe('warnAt', () => {
  const after = async (count, limit, spec = {}) => {
    const inventory = times(count, (index) => pod(`p${index}`));
    const { violations } = await verdictOn(
      policyOf({ limit: { per: ['namespace'], max: 5, ...limit } }, spec),
      pod('new'),
      { inventory },
    );
    return violations.map(({ action, message }) => `${action}: ${message}`);
  };

  test.each(['80%', 4])('%s warns from the fourth of five on, with the real maximum', async (warnAt) => {
    expect(await after(2, { warnAt })).toEqual([]);
    expect(await after(3, { warnAt })).toEqual([
      'Warn: namespace a has 4 Pod objects with this one, and the maximum is 5',
    ]);
    expect(await after(5, { warnAt })).toEqual([
      'Deny: namespace a has 5 Pod objects, and the maximum is 5; delete some of them, or ask for a higher maximum',
    ]);
  });

  test('tells tenants nothing under Audit', async () => {
    expect(await after(3, { warnAt: 4 }, { action: 'Audit' })).toEqual([expect.stringMatching(/^Audit: /)]);
  });
});

describe('node', () => {
  const ZONE = policyOf('{limit: {per: [object.metadata.labels.team, node.metadata.labels.zone], max: 1}}');
  const on = (name, nodeName, team = 'x') => pod(name, { labels: { team }, spec: { nodeName } });
  const inZone = (name, zone) => make('Node', name, { labels: { zone } });

  test('pods move with the labels of their node, and a relabelled pod is judged', async () => {
    const cluster = staticEngineOf([ZONE], [on('old', 'one'), inZone('one', 'east'), inZone('two', 'west')]);
    const ask = async (object, more = {}) => said(await cluster.engine.validate(requestFor(object, more)));
    expect([await ask(on('new', 'two')), await ask(on('new', undefined))]).toEqual([[], []]);
    cluster.store(inZone('one', 'west'));
    const full = [expect.stringContaining('the group of team x and zone west has 1 Pod object,')];
    expect(await ask(on('new', 'two'))).toEqual(full);
    expect(await ask(on('new', 'two'), { oldObject: on('new', 'two', 'y') })).toEqual(full);
    cluster.remove(inZone('one', 'west'));
    expect(await ask(on('new', 'two'))).toEqual([]);
  });

  test('a maximum can be read from the node, and the name alone needs no watch of Nodes', async () => {
    const policy = policyOf('{limit: {per: [node.metadata.name], max: "{{ node.metadata.labels.zone }}"}}');
    const inventory = [on('old', 'one'), inZone('one', '1'), on('older', 'two'), inZone('two', '2')];
    expect(await judge(policy, on('new', 'one'), { inventory })).toHaveLength(1);
    expect(await judge(policy, on('new', 'two'), { inventory })).toEqual([]);
    const { inventory: kept } = staticEngineOf([policyOf('{limit: {per: [node.metadata.name], max: 1}}')]);
    expect(kept.sources().map(({ name }) => name)).toEqual(['Pod']);
  });
});

describe('what tenants are shown', () => {
  const namespace = (name) => make('Namespace', name, { labels: { project: 'p' } });
  const inventory = [
    ...['a', 'b', 'empty'].map(namespace),
    pod('one', { labels: { team: 'x' } }),
    ...['x', 'secret-team'].map((team) => make('Pod', `b/${team}`, { labels: { team } })),
  ];
  const shown = (rule, where = 'a', spec = {}) => {
    const cluster = staticEngineOf([policyOf(rule, spec)], inventory);
    const limits = limitsIn(
      namespace(where),
      shownRules(cluster.policies),
      new InventoryView(cluster.inventory),
      [],
    );
    return limits.map(({ group, used, max }) => `${group} ${used}/${max}`);
  };
  const SECRET_MAX =
    '{variables: [{name: s, lookup: {kind: Secret, name: s}}], limit: {per: [namespace], max: "{{ variables.s.data.max ?? 1 }}"}}';

  test.each([
    ['{limit: {per: [namespace], max: 5}}', ['a 1/5']],
    ['{limit: {per: [namespaceObject.metadata.labels.project], max: 5}}', ['p 3/5']],
    ['{limit: {per: [namespace], max: 5, showUsage: false}}', []],
    ['{limit: {max: 5}}', []],
    ['{limit: {max: 5, showUsage: true}}', ['the cluster 3/5']],
    ['{limit: {per: [object.metadata.labels.team], max: 5}}', []],
    ['{limit: {per: [object.metadata.labels.team], max: 5, showUsage: true}}', ['x 2/5']],
    ['{action: Audit, limit: {per: [namespace], max: 5}}', []],
    ['{match: {namespaces: [b]}, limit: {per: [namespace], max: 5}}', []],
    ['{match: {namespaceSelector: {matchLabels: {project: q}}}, limit: {per: [namespace], max: 5}}', []],
    ['{match: {kinds: [Secret]}, limit: {per: [namespace], max: 5}}', []],
    [SECRET_MAX, []],
  ])('%s', (rule, expected) => expect(shown(rule)).toEqual(expected));

  test('a namespace with nothing in it sees its maximum', () => {
    expect(
      shown('{limit: {per: [namespace], max: 2Gi, sum: podResources.requests.memory}}', 'empty'),
    ).toEqual(['empty 0/2Gi']);
  });
});

describe('adds', () => {
  const stored = [pod('one'), pod('two')];
  const message = '{{ current }} and {{ total }} of {{ max }}';
  const on = (limit, object, more = {}) =>
    judge(policyOf({ limit, message }), object, { inventory: stored, ...more });
  const update = { operation: 'UPDATE', oldObject: pod('one') };

  test.each([
    [{ adds: 0, max: 2 }, []],
    [{ adds: 0, max: 1 }, ['2 and 2 of 1']],
    [{ adds: 1, max: 2 }, ['2 and 3 of 2']],
    [{ adds: '{{ params.none ?? 3 }}', max: 4 }, ['2 and 5 of 4']],
  ])('%j judges a new object and an update alike', async (limit, expected) => {
    expect([await on(limit, pod('new')), await on(limit, pod('one'), update)]).toEqual([expected, expected]);
  });

  test('excludeSelf leaves out what is stored under the same name', async () => {
    const limit = { adds: 0, excludeSelf: true, max: 1 };
    expect([await on(limit, pod('new')), await on(limit, pod('one'), update)]).toEqual([
      ['2 and 2 of 1'],
      [],
    ]);
  });

  test.each([
    [{ excludeSelf: true }, 'excludeSelf goes with adds'],
    [{ adds: 0, podStates: ['Pending'], allowRollouts: true }, "allowRollouts doesn't go with adds"],
    [{ adds: 'some' }, 'adds'],
  ])('%j is refused', (limit, reason) => {
    expect(() => staticEngineOf([policyOf({ limit: { max: 1, ...limit } })], [], new Timeline())).toThrow(
      reason,
    );
  });
});

test('limits that count the same things each keep their own maximum when a member is deleted', () => {
  const policies = ['small', 'large'].map((name) =>
    policyOf({ limit: { per: ['namespace'], max: `{{ object.metadata.labels.${name} ?? 1 }}` } }, {}, name),
  );
  const [first, last] = ['first', 'last'].map((name) => pod(name, { labels: { small: '5', large: '9' } }));
  const namespace = make('Namespace', 'a');
  const cluster = staticEngineOf(policies, [namespace, first, last]);
  cluster.remove(last);
  const limits = limitsIn(namespace, shownRules(cluster.policies), new InventoryView(cluster.inventory), []);
  expect(limits.map(({ used, max }) => `${used}/${max}`).sort()).toEqual(['1/5', '1/9']);
});
