import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { parseQuantity } from '../../../src/k8s/quantity.js';
import { admissionsOn, outcomeOf, PATIENT, times } from '../../support/admissions.js';
import { bundled, PROJECT_LABEL } from '../../support/fixtures/bundled.js';
import { configMap, namespace, pod } from '../../support/fixtures/objects.js';
import { Random } from '../../support/random.js';
import { eventually } from '../../support/eventually.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { sumOf } from '../../support/replica.js';
import { startTallygate } from '../../support/tallygate.js';

const HARD = {
  'requests.cpu': '20',
  'requests.memory': '16Gi',
  'limits.cpu': '45',
  'requests.example.com/gpu': '7',
};

function specFrom(random: Random) {
  const container = (name: string) => ({
    name,
    image: 'app',
    resources: {
      requests: { cpu: random.pick(['100m', '750m', '1']), memory: random.pick(['256Mi', '1G']) },
      limits: { cpu: random.pick(['2', '3']), ...(random.chance(0.2) && { 'example.com/gpu': '1' }) },
    },
  });
  return {
    nodeName: 'lost',
    containers: times(1 + random.below(2), (index) => container(`c${index}`)),
    initContainers: times(random.below(3), (index) => ({
      ...container(`i${index}`),
      ...(random.chance(0.5) && { restartPolicy: 'Always' }),
    })),
    ...(random.chance(0.3) && { runtimeClassName: 'heavy' }),
    ...(random.chance(0.15) && {
      resources: { requests: { cpu: '5', memory: '5Gi' }, limits: { cpu: '12' } },
    }),
  };
}

describeCluster('budgets, and what tenants see of them', () => {
  const plane = useControlPlane({ controllerManager: true });
  const { addNamespaces, create, dryRun, requestsServed, untilDryRun } = admissionsOn(plane);
  let tallygate;
  beforeAll(async () => {
    tallygate = await startTallygate(plane, { values: PATIENT });
  });
  afterEach(() => tallygate?.deletePolicies());
  afterAll(() => tallygate?.stop());

  const usagePath = (where: string) =>
    `/apis/tallygate.dev/v1alpha1/namespaces/${where}/gateusages/tallygate`;

  test('podResources gives the totals and the verdicts of a ResourceQuota, through resizes and deletions', async () => {
    const { api } = plane;
    const overhead = { podFixed: { cpu: '300m', memory: '100Mi' } };
    await ok(
      api.create({
        apiVersion: 'node.k8s.io/v1',
        kind: 'RuntimeClass',
        metadata: { name: 'heavy' },
        handler: 'h',
        overhead,
      }),
    );
    await addNamespaces('ours', 'theirs');
    const quota = {
      apiVersion: 'v1',
      kind: 'ResourceQuota',
      metadata: { namespace: 'theirs', name: 'q' },
      spec: { hard: HARD },
    };
    await ok(api.create(quota));
    const rules = Object.entries(HARD).map(([name, max], index) => ({
      name: `r${index}`,
      limit: {
        per: ['namespace'],
        sum: `podResources.${name.replace(/\.(.*)/, "['$1']")}`,
        max,
        terminating: 'UntilGracePeriodEnds',
      },
    }));
    await tallygate.applyPolicy(
      gatePolicy('budget', { match: { kinds: ['Pod'], namespaces: ['ours'] }, rules }),
    );

    const inBoth = (work) => Promise.all(['ours', 'theirs'].map(work));
    let nudges = 0;
    /** The quota controller counts again when a pod ends or the quota changes, and not when a status shows a resize. */
    async function untilTotalsAgree(step) {
      const unused = { 'count/secrets': String(100 + nudges++) };
      await ok(api.patch(quota, { spec: { hard: unused } }));
      await eventually(async () => {
        const { status } = await ok(api.get(quota));
        const samples = await tallygate.replicas[0].metrics();
        const ours = rules.map(({ name }) => sumOf(samples, 'tallygate_limit_usage', { rule: name }));
        const theirs = Object.keys(HARD).map((name) => Number(parseQuantity(status.used[name])) / 1e9);
        expect({ step, totals: ours, hard: status.hard }).toMatchObject({
          step,
          totals: theirs,
          hard: unused,
        });
      });
    }

    const random = new Random(Number(process.env.SEED ?? 1));
    const live = new Map();
    const seen = { admitted: 0, denied: 0, resized: 0, ended: 0 };
    for (let step = 0; step < 70; step++) {
      await untilTotalsAgree(step);
      const name = random.pick([...live.keys()]);
      const roll = name ? random.next() : 0;
      if (roll < 0.65) {
        const spec = specFrom(random);
        const replies = await inBoth((where) => api.create(pod(where, `p${step}`, { spec })));
        expect({ step, spec, status: replies[0].status }).toEqual({ step, spec, status: replies[1].status });
        if (replies[0].status === 201) live.set(`p${step}`, replies[0].body.spec);
        seen[replies[0].status === 201 ? 'admitted' : 'denied']++;
      } else if (roll < 0.8) {
        // The kubelet still gives the container what it had before it was made smaller.
        const { image, resources } = live.get(name).containers[0];
        const had = { ...resources, requests: { ...resources.requests, cpu: '2' } };
        const containerStatuses = [
          { name: 'c0', image, imageID: '', ready: true, restartCount: 0, resources: had },
        ];
        await inBoth((where) =>
          ok(api.patch(pod(where, name), { status: { containerStatuses } }, { subresource: 'status' })),
        );
        seen.resized++;
      } else {
        const gracePeriodSeconds = random.pick([0, 3600]);
        const hasFailed = random.chance(0.3);
        await inBoth((where) =>
          ok(
            hasFailed
              ? api.patch(pod(where, name), { status: { phase: 'Failed' } }, { subresource: 'status' })
              : api.delete(pod(where, name), { query: { gracePeriodSeconds } }),
          ),
        );
        live.delete(name);
        seen.ended++;
      }
    }
    expect(Math.min(...Object.values(seen))).toBeGreaterThan(4);
  });

  test('a deleted pod on a lost node gives its room back when its grace period ends', async () => {
    await addNamespaces('stuck');
    const limit = { per: ['namespace'], max: 1, terminating: 'UntilGracePeriodEnds' };
    await tallygate.applyPolicy(
      gatePolicy('one', { match: { kinds: ['Pod'] }, rules: [{ name: 'pod', limit }] }),
    );
    const lost = pod('stuck', 'lost', { spec: { nodeName: 'lost' } });
    await ok(plane.api.create(lost));
    await ok(plane.api.delete(lost, { query: { gracePeriodSeconds: 3600 } }));
    expect(await dryRun(pod('stuck', 'next'))).toBe('denied by one/pod');
    await ok(plane.api.delete(lost, { query: { gracePeriodSeconds: 1 } }));
    await untilDryRun(pod('stuck', 'next'), 'admitted');
    await ok(plane.api.get(lost));
  });

  test("a user with view in a namespace reads its usage, can't write it, and reads no other tenant's", async () => {
    for (const [name, project] of [
      ['shop', 'p-1'],
      ['cart', 'p-1'],
      ['bank', 'p-2'],
    ])
      await ok(plane.api.create(namespace(name, { labels: { [PROJECT_LABEL]: project } })));
    await tallygate.applyPolicy(bundled('project-budgets'));
    const asking = (where, cpu) =>
      pod(where, `cpu-${cpu}`, {
        spec: { containers: [{ name: 'c', image: 'app', resources: { requests: { cpu } } }] },
      });
    expect([await create(asking('cart', 50)), await create(asking('bank', 7))]).toEqual([
      'admitted',
      'admitted',
    ]);
    const reply = await plane.api.create(asking('shop', 35));
    expect([outcomeOf(reply), reply.warnings]).toEqual([
      'admitted',
      [
        expect.stringContaining(
          'projectId p-1 has a total of 85 in cpu requests with this one, and the maximum is 100',
        ),
      ],
    ]);

    await plane.kubectl(['create', 'rolebinding', 'view', '-n', 'shop', '--clusterrole=view', '--user=ann']);
    const asAnn = (...args: string[]) => plane.kubectl(['--as=ann', ...args]);
    await eventually(async () =>
      expect((await asAnn('get', 'gateusage', '-n', 'shop')).stdout).toMatch(
        /^tallygate +project-budgets +cpu +p-1 +85 +100 /m,
      ),
    );
    expect((await ok(plane.api.get(usagePath('shop')))).status.limits).toEqual([
      { policy: 'project-budgets', rule: 'cpu', group: 'p-1', used: '85', max: '100' },
      { policy: 'project-budgets', rule: 'memory', group: 'p-1', used: '0', max: '400Gi' },
    ]);
    for (const args of [
      ['get', 'gateusage', '-n', 'bank'],
      ['get', 'gateusage', '-A'],
      ['delete', 'gateusage', 'tallygate', '-n', 'shop'],
    ])
      expect((await asAnn(...args)).stderr).toContain('Forbidden');
    expect((await plane.api.get(usagePath('default'))).status).toBe(404);

    await tallygate.deletePolicies();
    await eventually(async () =>
      expect((await ok(plane.api.get('/apis/tallygate.dev/v1alpha1/gateusages'))).items).toEqual([]),
    );
  });

  test('a GateUsage is written only when it changes, is repaired, and goes when the feature is turned off', async () => {
    await addNamespaces('quiet', 'busy');
    const rules = [
      { name: 'maps', limit: { per: ['namespace'], max: 9, of: { kinds: ['ConfigMap'], names: ['c*'] } } },
    ];
    await tallygate.applyPolicy(
      gatePolicy('maps', { match: { kinds: ['ConfigMap'], namespaces: ['quiet', 'busy'] }, rules }),
    );
    const untilUsed = (where: string, used: string) =>
      eventually(async () =>
        expect((await ok(plane.api.get(usagePath(where)))).status.limits).toMatchObject([{ used }]),
      );
    for (const where of ['quiet', 'busy']) await untilUsed(where, '0');
    const updates = () => requestsServed({ resource: 'gateusages', verb: 'PUT' });
    const before = await updates();
    for (const count of [1, 2]) {
      await ok(plane.api.create(configMap('busy', `c${count}`)));
      await untilUsed('busy', String(count));
    }
    expect((await updates()) - before).toBe(2);

    await ok(plane.api.patch(usagePath('quiet'), { status: { limits: [{ used: '5' }] } }));
    await untilUsed('quiet', '0');

    await tallygate.replicas[0].stop();
    await tallygate.startReplica({ args: ['--gate-usage=off'] });
    await eventually(async () => expect((await plane.api.get(usagePath('busy'))).status).toBe(404));
  });
});
