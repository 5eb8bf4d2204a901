import { setTimeout as delay } from 'node:timers/promises';
import { times, VALIDATING } from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { startControlPlane, type ControlPlane } from '../../support/plane/control-plane.js';
import { reservePort } from '../../support/plane/ports.js';
import { ok, type RawApi } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { startTallygate, type Tallygate } from '../../support/tallygate.js';
import { startBareServer } from '../contenders.js';
import { createAll, realisticPod } from '../fixtures.js';
import { compared, count, cpuOf, duration, median, timed, type Findings, type Row } from '../measure.js';
import { namespaceIn, podMaximums, ROOMY } from '../project.js';
import type { Workspace } from '../workspace.js';

const WARM_UP_ROUNDS = 10;
const ROUNDS = 15;
const PODS_PER_TURN = 40;
const PODS_IN_ALL = (WARM_UP_ROUNDS + ROUNDS) * PODS_PER_TURN;
const CLIENTS = 50;
const TURN_MS = 4000;
/** Before the turns. They then take the group from 83% to 98% of its maximum. */
const NEARLY_FULL = { pods: 3000, max: 4100 };

// Each namespace is a project of its own, so that they can take turns on one API server. These never reach Tallygate.
const EXEMPT = ['unjudged', 'allowed', 'quota'];
const newNamespaces = (way: string) => times(PODS_IN_ALL, (index) => `${way}-${index}`);

function limitsFor(name: string, consistency: string, maximums = ROOMY) {
  const { spec } = podMaximums({ namespace: maximums, project: maximums });
  return gatePolicy(name, {
    ...spec,
    consistency,
    match: { ...spec.match, namespaces: [name, `${name}-*`] },
  });
}

let serial = 0;
const createPod = (api: RawApi, namespace: string) => api.create(realisticPod(namespace, 'web', serial++));

const ledgerWrites = (tallygate: Tallygate) =>
  Promise.all(
    ['ok', 'conflict'].map((result) => tallygate.metric('tallygate_ledger_writes_total', { result })),
  );

async function addWebhookThatAllows(api: RawApi, workspace: Workspace) {
  const { port } = await startBareServer(workspace);
  const webhook = {
    name: 'allow.example.com',
    clientConfig: { url: `https://127.0.0.1:${port}/`, caBundle: btoa(workspace.ca) },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'allowed' } },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'] }],
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  };
  await ok(api.create({ ...VALIDATING, metadata: { name: 'allow' }, webhooks: [webhook] }));
}

/** Its first status is what the controller manager would write. The API server keeps it up from there. */
async function addQuota(api: RawApi) {
  const hard = { pods: '1M' };
  const metadata = { namespace: 'quota', name: 'pods' };
  const quota = await ok(api.create({ apiVersion: 'v1', kind: 'ResourceQuota', metadata, spec: { hard } }));
  await ok(api.patch(quota, { status: { hard, used: { pods: '0' } } }, { subresource: 'status' }));
}

async function timeToEnforced(tallygate: Tallygate): Promise<Row[]> {
  const added: number[] = [];
  const edited: number[] = [];
  for (const kind of ['Service', 'Ingress', 'Job.batch', 'Deployment.apps', 'StatefulSet.apps']) {
    const policy = (max: number) =>
      gatePolicy('few', {
        match: { kinds: [kind] },
        rules: [{ name: 'few', limit: { per: ['namespace'], max } }],
      });
    added.push(await timed(() => tallygate.applyPolicy(policy(5))));
    edited.push(await timed(() => tallygate.applyPolicy(policy(6))));
  }
  await tallygate.deletePolicies('few');
  return Object.entries({ 'a limit on a new kind': added, 'a new maximum': edited }).map(
    ([change, samples]) => ({
      figure: `From apply to \`Enforced\`, 3 replicas: ${change}`,
      measured: `${duration(median(samples))}; slowest ${duration(Math.max(...samples))}`,
    }),
  );
}

/** The ways take turns. Each says where its pods go: to one namespace, or each to the next of a list. */
async function inTurns(plane: ControlPlane, tallygate: Tallygate, ways: (string | string[])[]) {
  const programs = [
    [plane.pidOf('kube-apiserver')],
    [plane.pidOf('etcd')],
    tallygate.replicas.map(({ pid }) => pid),
  ];
  const cpuNow = () => programs.map((pids) => pids.reduce((sum, pid) => sum + cpuOf(pid), 0));
  const runs = ways.map((way) => ({ way, samples: [] as number[], cpu: [0, 0, 0] }));
  const writesSoFar = async () => (await ledgerWrites(tallygate)).reduce((sum, writes) => sum + writes);
  let writesBefore = 0;
  for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
    if (round === 0) writesBefore = await writesSoFar();
    for (const { way, samples, cpu } of runs) {
      const before = cpuNow();
      for (let pods = 0; pods < PODS_PER_TURN; pods++) {
        const namespace = typeof way === 'string' ? way : way.pop();
        const ms = await timed(() => ok(createPod(plane.api, namespace)));
        if (round >= 0) samples.push(ms);
      }
      if (round >= 0) cpuNow().forEach((ms, at) => (cpu[at] += (ms - before[at]) / (ROUNDS * PODS_PER_TURN)));
    }
  }
  return {
    medians: runs.map(({ samples }) => median(samples)),
    cpu: runs.map(({ cpu }) => cpu),
    writesForEachPod: ((await writesSoFar()) - writesBefore) / (ROUNDS * PODS_PER_TURN),
  };
}

async function farFromMaximum(plane: ControlPlane, tallygate: Tallygate): Promise<Row[]> {
  const { medians, cpu, writesForEachPod } = await inTurns(plane, tallygate, [...EXEMPT, 'local', 'exact']);
  const [unjudged, allowed, quota, local, exact] = medians;
  return [
    { figure: 'Median pod creation, 1 client: no policy', measured: duration(unjudged) },
    compared('With a webhook that only allows', allowed, 'no policy', unjudged),
    compared('Under ResourceQuota', quota, 'no policy', unjudged),
    compared('Under `Local`', local, 'no policy', unjudged),
    compared('Under `Exact`', exact, '`Local`', local),
    compared('The same', exact, 'ResourceQuota', quota),
    { figure: 'Ledger writes for each pod', measured: writesForEachPod.toFixed(3) },
    ...['kube-apiserver', 'etcd', 'the three replicas'].map((program, at) => ({
      figure: `CPU time of ${program} for a pod, in that order`,
      measured: cpu.map((ofWay) => duration(ofWay[at])).join(', '),
    })),
  ];
}

async function withAWrite(plane: ControlPlane, tallygate: Tallygate): Promise<Row[]> {
  await createAll(
    plane.api,
    times(NEARLY_FULL.pods, () => realisticPod('full', 'web', serial++)),
  );
  const [local, full] = (await inTurns(plane, tallygate, ['local', 'full'])).medians;
  const ways = ['local', 'exact'].map(newNamespaces);
  await createAll(
    plane.api,
    ways.flat().map((name) => namespaceIn(name, name)),
  );
  const [firstLocal, first] = (await inTurns(plane, tallygate, ways)).medians;
  return [
    compared('Under `Exact`, in a group that is nearly full', full, '`Local`', local),
    compared("Under `Exact`, a group's first pod", first, '`Local`', firstLocal),
  ];
}

async function manyClients(api: RawApi, tallygate: Tallygate): Promise<Row[]> {
  const totals = { local: { pods: 0, ms: 0 }, exact: { pods: 0, ms: 0 } };
  const errors: string[] = [];
  const turn = async (way: 'local' | 'exact') => {
    const end = performance.now() + TURN_MS;
    let pods = 0;
    const client = async () => {
      while (performance.now() < end) {
        const { status, body } = await createPod(api, way);
        if (status === 201) pods++;
        else errors.push(body.message);
      }
    };
    const ms = await timed(() => Promise.all(Array.from({ length: CLIENTS }, client)));
    // Lets the watches and the ledger finish with this turn before the next is timed.
    await delay(1000);
    return { pods, ms };
  };

  for (const warmUp of ['local', 'exact'] as const) await turn(warmUp);
  const before = await ledgerWrites(tallygate);
  for (const way of times(4, () => ['local', 'exact', 'exact', 'local'] as const).flat()) {
    const { pods, ms } = await turn(way);
    totals[way] = { pods: totals[way].pods + pods, ms: totals[way].ms + ms };
  }
  const [stored, conflicts] = (await ledgerWrites(tallygate)).map((total, index) => total - before[index]);
  const [local, exact] = [totals.local, totals.exact].map(({ pods, ms }) => (pods / ms) * 1000);
  if (errors.length > 0) console.error(`The first failed creation: ${errors[0]}`);
  return [
    {
      figure: `Pods created, \`Exact\`, ${CLIENTS} clients`,
      measured: `${count(exact)} a second, ${errors.length} errors`,
      comparedWith: `${count((100 * exact) / local)}% of \`Local\` (${count(local)} a second)`,
    },
    {
      figure: 'Ledger writes meanwhile',
      measured: `${(totals.exact.pods / stored).toFixed(1)} pods to a stored write; ${count((100 * conflicts) / (stored + conflicts))}% of writes conflict`,
    },
  ];
}

export async function ledger(workspace: Workspace): Promise<Findings> {
  const plane = workspace.own(await startControlPlane());
  const { api } = plane;
  await createAll(
    api,
    [...EXEMPT, 'local', 'exact', 'full'].map((name) => namespaceIn(name, name)),
  );
  await addWebhookThatAllows(api, workspace);
  await addQuota(api);
  const args = [`--exempt-namespaces=${EXEMPT.join()}`, '--audit-interval=0'];
  const tallygate = workspace.own(await startTallygate(plane, { args, replicas: 0 }));

  // The API server calls one of the three directly, as through a Service, so that no way has a proxy in its latency.
  const { port, release } = await reservePort();
  workspace.own({ stop: release });
  const url = `--url=https://127.0.0.1:${port}`;
  const direct = await Promise.all(
    [port, 0, 0].map((own) => tallygate.startReplica({ args: [`--port=${own}`, url] })),
  );
  const enforced = await timeToEnforced(tallygate);
  await tallygate.applyPolicy(limitsFor('local', 'Local'));
  await tallygate.applyPolicy(limitsFor('exact', 'Exact'));
  const usual = await farFromMaximum(plane, tallygate);
  await tallygate.applyPolicy(limitsFor('full', 'Exact', { ...ROOMY, pending: NEARLY_FULL.max }));
  const slower = await withAWrite(plane, tallygate);
  await tallygate.deletePolicies('full');

  await Promise.all(times(3, () => tallygate.startReplica()));
  await Promise.all(direct.map((replica) => replica.stop()));
  await eventually(async () => JSON.stringify(await ok(api.get(VALIDATING))).includes(tallygate.url));
  await eventually(() => ok(createPod(api, 'exact')));
  tallygate.balancer.disconnect();
  return { rows: [...usual, ...slower, ...(await manyClients(api, tallygate)), ...enforced] };
}
