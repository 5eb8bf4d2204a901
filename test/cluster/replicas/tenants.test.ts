import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { admissionsOn, LEDGER, PATIENT, tally, times } from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { bundled, PROJECT_LABEL } from '../../support/fixtures/bundled.js';
import { deployment, ingress, namespace, pod } from '../../support/fixtures/objects.js';
import { refuseAfterTallygate } from '../../support/network/refusing-webhook.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { NAMESPACE, startTallygate, type Tallygate } from '../../support/tallygate.js';

const PENDING = 'denied by pod-maximums/pending';

jest.setTimeout(400_000);

describeCluster("what one tenant's refused writes cost the others", () => {
  const plane = useControlPlane({ controllerManager: true });
  const { addNamespaces, askReplica, burst, create, podBurst, secretData, storedLedger } =
    admissionsOn(plane);
  let tallygate: Tallygate;

  const hosts = (prefix: string, count = 900) => times(count, (index) => `${prefix}-${index}.example.com`);
  const addProject = (project: string, ...names: string[]) =>
    Promise.all(
      names.map((name) => ok(plane.api.create(namespace(name, { labels: { [PROJECT_LABEL]: project } })))),
    );
  const largeHolds = async () =>
    (await ok(plane.api.list({ ...LEDGER, metadata: { namespace: NAMESPACE } }))).items.filter(
      ({ metadata }) => metadata.name !== 'tallygate',
    );
  /** Until every replica's index has what was stored. */
  const untilNothingIsHeld = () => eventually(async () => (await tallygate.metric('tallygate_holds')) === 0);

  beforeAll(async () => {
    tallygate = await startTallygate(plane, { values: PATIENT, replicas: 2 });
    await tallygate.startReplica({ proxied: true });
    await tallygate.applyPolicy(bundled('pod-maximums', 'unique-ingress-hosts'));
  });
  afterAll(() => tallygate?.stop());

  test('creates of names that exist take no room, and get the answer of the API server', async () => {
    await addNamespaces('again');
    const pods = times(10, (index) => pod('again', `web-${index}`));
    expect(await burst(pods)).toEqual({ admitted: 10 });
    for (const one of pods)
      await ok(plane.api.patch(one, { status: { phase: 'Succeeded' } }, { subresource: 'status' }));
    for (const replica of tallygate.replicas)
      await eventually(async () => (await askReplica(replica, pod('again', 'next'))).allowed);

    for (const one of pods) {
      const { body } = await plane.api.create(one);
      expect(body).toMatchObject({ code: 409, reason: 'AlreadyExists' });
      expect(body.message).toContain(`pods "${one.metadata.name}" already exists`);
    }
    expect(await podBurst('again', 11)).toEqual({ admitted: 10, [PENDING]: 1 });
  });

  test('Deployments that are over their ResourceQuota lock out neither their namespaces nor a sibling', async () => {
    const names = ['quota-1', 'quota-2', 'quota-3'];
    await addProject('quota', ...names, 'sibling');
    const quotaIn = (name: string) => ({
      apiVersion: 'v1',
      kind: 'ResourceQuota',
      metadata: { namespace: name, name: 'no-cpu' },
      spec: { hard: { 'requests.cpu': '1' } },
    });
    const requesting = (cpu: string) => ({
      spec: { containers: [{ name: 'app', image: 'app', resources: { requests: { cpu } } }] },
    });
    for (const name of names) {
      await ok(plane.api.create(quotaIn(name)));
      await eventually(async () => Boolean((await ok(plane.api.get(quotaIn(name)))).status.used));
    }
    const before = await tallygate.metric('tallygate_admission_requests_total', { kind: 'Pod' });
    for (const name of names) {
      const { spec } = deployment(name, 'web');
      const template = { ...spec.template, ...requesting('2') };
      await ok(plane.api.create(deployment(name, 'web', 1, { spec: { template } })));
    }
    // Enough retries to fill the project, if each took a place.
    await eventually(
      async () =>
        (await tallygate.metric('tallygate_admission_requests_total', { kind: 'Pod' })) >= before + 27,
    );
    expect(await podBurst('sibling', 10)).toEqual({ admitted: 10 });
    expect(await burst(times(5, (index) => pod('quota-1', `small-${index}`, requesting('100m'))))).toEqual({
      admitted: 5,
    });
    const { status } = await ok(plane.api.get(deployment('quota-2', 'web')));
    expect(JSON.stringify(status.conditions)).toContain('exceeded quota: no-cpu, requested: requests.cpu=2');
  });

  test('creates of large Ingresses whose names exist leave the ledger to others', async () => {
    const names = times(7, (index) => `large-${index}`);
    await addNamespaces(...names, 'beside-large');
    const places = times(15, (index) => [names[index % 7], `web-${index}`] as const);
    expect(await burst(places.map(([where, name]) => ingress(where, name, hosts(name, 1))))).toEqual({
      admitted: 15,
    });
    await untilNothingIsHeld();
    for (const [where, name] of places)
      expect(await create(ingress(where, name, hosts(`more-${name}`)))).toMatch(/^409 .*already exists/);
    expect(await podBurst('beside-large', 10)).toEqual({ admitted: 10 });
    expect(await largeHolds()).toEqual([]);
  });

  test('a slow replica gets its turn between two that write without pause', async () => {
    const [fast, faster, slow] = tallygate.replicas;
    const path = `/validate/${(await secretData()).token}/fail`;
    await addNamespaces('race');
    const rules = [{ name: 'key', unique: { keys: ['object.metadata.name'] } }];
    await tallygate.applyPolicy(
      gatePolicy('race', { match: { kinds: ['ConfigMap'], namespaces: ['race'] }, rules }),
    );
    // The same few names again and again: each needs a write, and none fills the ledger.
    const ask = async (replica, name: string) => {
      const object = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'race', name } };
      const { allowed, status } = await askReplica(replica, object, { path: `${path}?timeout=5s` });
      return allowed ? 'admitted' : status.message;
    };
    slow.proxy.slowDown(50);
    const finish = admissionsOn(plane).underLoad(
      (serial) => ask(serial % 2 ? fast : faster, `fast-${serial % 8}`),
      6,
    );
    const outcomes = [];
    for (let serial = 0; serial < 8; serial++) outcomes.push(await ask(slow, `slow-${serial}`));
    const others = await finish();
    slow.proxy.slowDown(0);
    expect([tally(outcomes), Object.keys(others)]).toEqual([{ admitted: 8 }, ['admitted']]);
  });

  test("large Ingresses that another webhook refuses are not written again with others' pods", async () => {
    const names = times(7, (index) => `refused-${index}`);
    await addNamespaces(...names, 'beside-refused');
    await tallygate.deletePolicies('race');
    const removers = await Promise.all(names.map((name) => refuseAfterTallygate(plane, name)));
    for (let index = 0; index < 15; index++)
      expect(await create(ingress(names[index % 7], `web-${index}`, hosts(`refused-${index}`)))).toMatch(
        /refused$/,
      );
    await Promise.all(removers.map((remove) => remove()));
    expect(await podBurst('beside-refused', 10)).toEqual({ admitted: 10 });
    const { lines } = await storedLedger();
    expect(lines.filter((line) => line.startsWith('+hold')).length).toBeGreaterThan(0);
    expect(Math.max(...lines.map(({ length }) => length))).toBeLessThan(400);

    // They are holds like any other, on every replica, and they go when they have run out.
    const rival = ingress('beside-refused', 'rival', ['refused-14-899.example.com']);
    expect(await create(rival)).toBe('denied by unique-ingress-hosts/host');
    await eventually(async () => expect(await largeHolds()).toEqual([]), { timeoutMs: 120_000 });
    expect(await create(rival)).toBe('admitted');
  });

  test('a namespace whose pods another webhook refuses ties up a fifth of its project', async () => {
    await addProject('shared', 'careless', 'careful');
    const rules = [
      { name: 'count', limit: { per: [`namespaceObject.metadata.labels['${PROJECT_LABEL}']`], max: 15 } },
    ];
    await tallygate.deletePolicies();
    await tallygate.applyPolicy(gatePolicy('project', { match: { kinds: ['Pod'] }, rules }));
    const stopRefusing = await refuseAfterTallygate(plane, 'careless');
    const path = `/validate/${(await secretData()).token}/fail`;
    expect(await create(pod('careless', 'first'))).toMatch(/refused$/);
    // Retries of one name hold one place, but are held back only beside other names.
    for (const name of ['second', 'third']) await create(pod('careless', name));
    await eventually(
      async () => {
        for (const replica of tallygate.replicas) {
          const { status } = await askReplica(replica, pod('careless', 'fourth'), { path });
          expect(status?.message).toContain('admitted but not stored');
        }
      },
      { intervalMs: 500 },
    );
    await podBurst('careless', 20);
    await stopRefusing();
    expect(await podBurst('careful', 11)).toEqual({ admitted: 11 });
  });
});
