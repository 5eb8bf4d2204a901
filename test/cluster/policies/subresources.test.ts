import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import {
  admissionsOn,
  conditionOf,
  labelPolicy,
  outcomeOf,
  PATIENT,
  tally,
  times,
} from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { deployment, namespace, node, pod } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gateException, gatePolicy } from '../../support/policies.js';
import { startTallygate } from '../../support/tallygate.js';

const NEVER = [{ name: 'never', require: [{ cel: 'false' }] }];

describeCluster('a change that is made through a subresource', () => {
  const plane = useControlPlane({ scheduler: true });
  const { addNamespaces, podsIn } = admissionsOn(plane);
  let tallygate;
  beforeAll(async () => {
    tallygate = await startTallygate(plane, { values: PATIENT, replicas: 2 });
  });
  afterEach(() => tallygate?.deletePolicies());
  afterAll(() => tallygate?.stop());

  /** One that the scheduler leaves alone. */
  const parked = (where, name, extras = {}) =>
    pod(where, name, { spec: { schedulerName: 'none' }, ...extras });
  const patch = async (target, body, subresource, api = plane.api) =>
    outcomeOf(await api.patch(target, body, { subresource }));
  const post = async ({ metadata: { namespace, name } }, subresource, body) =>
    outcomeOf(
      await plane.api.request('POST', `/api/v1/namespaces/${namespace}/pods/${name}/${subresource}`, body),
    );
  const evict = (target, labels?) =>
    post(target, 'eviction', {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { ...target.metadata, labels },
    });
  const bindingOf = ({ metadata: { namespace, name } }, to, metadata = {}) => ({
    apiVersion: 'v1',
    kind: 'Binding',
    metadata: { namespace, name, ...metadata },
    target: { name: to },
  });

  test("a Namespace's labels are judged through status and finalize", async () => {
    const team = namespace('team', { labels: { owner: 'ann' } });
    await ok(plane.api.create(team));
    await tallygate.applyPolicy(labelPolicy('team', ['Namespace']));
    expect(await patch(team, { metadata: { labels: { owner: null } } }, 'status')).toBe(
      'denied by team/label',
    );
    const stored = await ok(plane.api.get(team));
    const finalize = async (labels) =>
      outcomeOf(
        await plane.api.replace(
          { ...stored, metadata: { ...stored.metadata, labels } },
          { subresource: 'finalize' },
        ),
      );
    expect(await finalize({})).toBe('denied by team/label');
    expect(await finalize({ owner: 'bob' })).toBe('admitted');
  });

  test('a limit counts a label that is written through status, exactly', async () => {
    await addNamespaces('relabel');
    const pods = times(12, (index) => parked('relabel', `p${index}`));
    for (const object of pods) await ok(plane.api.create(object));
    const rules = [{ name: 'tier', limit: { per: ['object.metadata.labels.tier'], max: 3 } }];
    await tallygate.applyPolicy(gatePolicy('relabel', { match: { kinds: ['Pod'] }, rules }));
    const outcomes = await Promise.all(
      pods.map((one) => patch(one, { metadata: { labels: { tier: 'gold' } } }, 'status')),
    );
    expect(tally(outcomes)).toEqual({ admitted: 3, 'denied by relabel/tier': 9 });
  });

  test("a Binding's annotations are judged as an update of its pod, by either route", async () => {
    await addNamespaces('bind');
    const target = await ok(plane.api.create(parked('bind', 'p')));
    const rules = [
      { name: 'admin', require: [{ path: 'object.metadata.annotations.admin', exists: false }] },
    ];
    await tallygate.applyPolicy(gatePolicy('bind', { match: { kinds: ['Pod'] }, rules }));
    const smuggling = bindingOf(target, 'somewhere', { annotations: { admin: 'yes' } });
    expect(await post(target, 'binding', smuggling)).toBe('denied by bind/admin');
    expect(outcomeOf(await plane.api.create(smuggling))).toBe('denied by bind/admin');
    expect(
      await post(target, 'binding', bindingOf(target, 'somewhere', { annotations: { note: 'hi' } })),
    ).toBe('admitted');
  });

  test('a rule on DELETE warns of evictions, and with followEviction judges them', async () => {
    await addNamespaces('keep');
    const [kept, other] = [parked('keep', 'kept', { labels: { keep: 'yes' } }), parked('keep', 'other')];
    for (const object of [kept, other]) await ok(plane.api.create(object));
    const match = {
      kinds: ['Pod'],
      operations: ['DELETE'],
      objectSelector: { matchLabels: { keep: 'yes' } },
    };
    const warned = await tallygate.applyPolicy(gatePolicy('keep', { match, rules: NEVER }));
    expect(conditionOf(warned, 'Accepted').message).toMatch(/eviction.*match\.followEviction/);

    await tallygate.applyPolicy(
      gatePolicy('keep', { match: { ...match, followEviction: true }, rules: NEVER }),
    );
    expect(await evict(kept)).toBe('denied by keep/never');
    expect(await evict(other)).toBe('admitted');
    // kubectl drain takes this to mean that the pod has gone.
    expect(await evict(other)).toMatch(/^404/);
  });

  test('objectSelector tests the pod of an eviction or an exec, and not the labels that the body claims', async () => {
    await addNamespaces('evict');
    const [db, web] = [parked('evict', 'db', { labels: { protect: 'yes' } }), parked('evict', 'web')];
    for (const object of [db, web]) await ok(plane.api.create(object));
    const selector = (labels) => ({ objectSelector: { matchLabels: labels } });
    const match = { kinds: ['Pod'], subresources: ['eviction', 'exec'], ...selector({ protect: 'yes' }) };
    await tallygate.applyPolicy(gatePolicy('evict', { match, rules: NEVER }));
    const exception = gateException('free', {
      policies: [{ name: 'evict' }],
      match: selector({ free: 'yes' }),
    });
    await ok(plane.api.create(exception));
    await tallygate.waitForCondition(exception, 'Enforced');

    expect(await post(db, 'exec?command=sh&stdout=true', undefined)).toBe('denied by evict/never');
    expect(await evict(db, { free: 'yes' })).toBe('denied by evict/never');
    expect(await evict(web, { protect: 'yes' })).toBe('admitted');
    await ok(plane.api.patch(db, { metadata: { labels: { free: 'yes' } } }));
    expect(await evict(db)).toBe('admitted');
  });

  test('a rule on who may edit warns of scale, and with followScale judges it', async () => {
    await addNamespaces('freeze');
    const web = await ok(plane.api.create(deployment('freeze', 'web', 3)));
    const match = { kinds: ['Deployment'], operations: ['UPDATE'] };
    const rules = [{ name: 'who', require: [{ path: 'request.userInfo.username', equals: 'release-bot' }] }];
    const warned = await tallygate.applyPolicy(gatePolicy('freeze', { match, rules }));
    expect(conditionOf(warned, 'Accepted').message).toMatch(/scale subresource.*match\.followScale/);

    await tallygate.applyPolicy(gatePolicy('freeze', { match: { ...match, followScale: true }, rules }));
    const toZero = { spec: { replicas: 0 } };
    expect(await patch(web, toZero, 'scale')).toBe('denied by freeze/who');
    expect(await patch(web, toZero, 'scale', plane.user('release-bot', ['system:masters']).api)).toBe(
      'admitted',
    );
  });

  const perNode = (name) =>
    gatePolicy(name, {
      match: { kinds: ['Binding'], namespaces: [name] },
      rules: [
        {
          name: 'node',
          limit: {
            of: { kinds: ['Pod'] },
            per: ['namespace', 'object.spec.nodeName ?? object.target.name'],
            max: 2,
          },
        },
      ],
    });

  test('a limit on Bindings is exact by either route, while the pods are being edited', async () => {
    await addNamespaces('race');
    const pods = await Promise.all(times(24, (index) => ok(plane.api.create(parked('race', `p${index}`)))));
    await tallygate.applyPolicy(perNode('race'));
    const outcomes = await Promise.all(
      pods.map(async (one, index) => {
        const binding = bindingOf(one, 'somewhere');
        const edit = plane.api.patch(one, { metadata: { labels: { edited: 'yes' } } });
        const outcome = await (index % 2
          ? post(one, 'binding', binding)
          : plane.api.create(binding).then(outcomeOf));
        await ok(edit);
        return outcome;
      }),
    );
    expect(tally(outcomes)).toEqual({ admitted: 2, 'denied by race/node': 22 });
  });

  test('the scheduler puts no more pods on a node than a limit on Bindings allows, and one more when one goes', async () => {
    await addNamespaces('packed');
    await ok(plane.api.create(node('only')));
    await tallygate.applyPolicy(perNode('packed'));
    await Promise.all(times(20, (index) => ok(plane.api.create(pod('packed', `p${index}`)))));
    const bound = async () => (await podsIn('packed')).filter(({ spec }) => spec.nodeName);
    await eventually(async () =>
      (await podsIn('packed')).every(({ status }) => status.conditions?.length > 0),
    );
    const [first, ...rest] = await bound();
    expect(rest).toHaveLength(1);

    await ok(plane.api.delete(first));
    const next = await ok(plane.api.create(parked('packed', 'next')));
    // Well before a hold would expire.
    await eventually(
      async () =>
        (await bound()).length === 2 || (await post(next, 'binding', bindingOf(next, 'only'))) === 'admitted',
    );
    expect(await bound()).toHaveLength(2);
  });

  test('a kind that Kubernetes never sends is named in status', async () => {
    const match = { kinds: ['MutatingWebhookConfiguration'], operations: ['DELETE'] };
    const stored = await tallygate.applyPolicy(gatePolicy('unsent', { match, rules: NEVER }));
    expect(conditionOf(stored, 'Accepted')).toMatchObject({
      reason: 'CompiledWithWarnings',
      message: expect.stringContaining('sends no webhook a MutatingWebhookConfiguration'),
    });
  });

  test("with Tallygate down, status can still be written, and only a tenant's change of labels is refused", async () => {
    await addNamespaces('down');
    const target = await ok(plane.api.create(parked('down', 'p', { labels: { owner: 'ann' } })));
    await tallygate.applyPolicy(labelPolicy('down', ['Pod']));
    await Promise.all(tallygate.replicas.map((replica) => replica.kill()));

    const kubelet = plane.user('system:node:only', ['system:masters']).api;
    expect(await patch(target, { status: { phase: 'Running' } }, 'status')).toBe('admitted');
    expect(await patch(target, { metadata: { annotations: { ip: '10.0.0.1' } } }, 'status')).toBe('admitted');
    expect(await patch(target, { metadata: { labels: { zone: 'a' } } }, 'status', kubelet)).toBe('admitted');
    expect(await patch(target, { metadata: { labels: { zone: 'b' } } }, 'status')).toMatch(
      /failed calling webhook "validate-labels/,
    );
  });
});
