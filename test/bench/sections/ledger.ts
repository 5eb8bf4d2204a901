import { setTimeout as delay } from 'node:timers/promises';
import { eventually } from '../../support/eventually.js';
import { startControlPlane, type ControlPlane } from '../../support/plane/control-plane.js';
import { reservePort } from '../../support/plane/ports.js';
import { ok, type RawApi } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { startTallygate, type Replica, type Tallygate } from '../../support/tallygate.js';
import { createAll, realisticPod } from '../fixtures.js';
import { compared, count, cpuOf, duration, median, timed, type Findings, type Row } from '../measure.js';
import { namespaceIn, podMaximums, ROOMY } from '../project.js';
import type { Workspace } from '../workspace.js';

// Each has a project of its own, so the three can take turns on one API server. `unjudged` is exempt: its pods
// are never sent to the webhook.
const WAYS = ['unjudged', 'local', 'exact'] as const;
type Way = (typeof WAYS)[number];

const WEBHOOKS = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/tallygate';
const WARM_UP_ROUNDS = 10;
const ROUNDS = 15;
const PODS_PER_TURN = 40;
const CLIENTS = 50;
const TURN_MS = 4000;

function limitsFor(way: Way, consistency: string) {
  const { spec } = podMaximums({ namespace: ROOMY, project: ROOMY });
  return gatePolicy(way, { ...spec, consistency, match: { ...spec.match, namespaces: [way] } });
}

let serial = 0;
const createPod = (api: RawApi, way: Way) => api.create(realisticPod(way, 'web', serial++));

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

async function oneClient(plane: ControlPlane, replica: Replica): Promise<Row[]> {
  const pids = {
    'kube-apiserver': plane.pidOf('kube-apiserver'),
    etcd: plane.pidOf('etcd'),
    Tallygate: replica.pid,
  };
  const cpuNow = () => Object.values(pids).map((pid) => cpuOf(pid as number));
  const runs = WAYS.map((way) => ({ way, samples: [] as number[], cpu: [0, 0, 0] }));
  for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
    for (const run of runs) {
      const before = cpuNow();
      const samples = [] as number[];
      while (samples.length < PODS_PER_TURN)
        samples.push(await timed(() => ok(createPod(plane.api, run.way))));
      if (round < 0) continue;
      run.samples.push(...samples);
      cpuNow().forEach((ms, at) => (run.cpu[at] += (ms - before[at]) / (ROUNDS * PODS_PER_TURN)));
    }
  }
  const [unjudged, local, exact] = runs.map(({ samples }) => median(samples));
  return [
    compared('Median pod creation, `Exact`, 1 replica, 1 client', exact, 'that with no policy', unjudged),
    compared('The same under `Local`', local, 'that with no policy', unjudged),
    { figure: "The ledger's cost: `Exact` less `Local`", measured: duration(exact - local) },
    ...Object.keys(pids).map((program, at) => ({
      figure: `CPU time of ${program} for a pod: no policy, \`Local\`, \`Exact\``,
      measured: runs.map(({ cpu }) => duration(cpu[at])).join(', '),
    })),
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
  const writes = () =>
    Promise.all(
      ['ok', 'conflict'].map((result) => tallygate.metric('tallygate_ledger_writes_total', { result })),
    );

  for (const warmUp of ['local', 'exact'] as const) await turn(warmUp);
  const before = await writes();
  for (const way of ['local', 'exact', 'exact', 'local', 'local', 'exact', 'exact', 'local'] as const) {
    const { pods, ms } = await turn(way);
    totals[way] = { pods: totals[way].pods + pods, ms: totals[way].ms + ms };
  }
  const [stored, conflicts] = (await writes()).map((total, index) => total - before[index]);
  const [local, exact] = [totals.local, totals.exact].map(({ pods, ms }) => (pods / ms) * 1000);
  if (errors.length > 0) console.error(`The first failed creation: ${errors[0]}`);
  return [
    {
      figure: `Pods created, \`Exact\`, 3 replicas, ${CLIENTS} clients`,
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
  await createAll(
    plane.api,
    WAYS.map((way) => namespaceIn(way, way)),
  );
  const args = ['--exempt-namespaces=unjudged', '--audit-interval=0'];
  const tallygate = workspace.own(await startTallygate(plane, { args, replicas: 2 }));
  // Once it is alone it registers its own port, so that one client's latency has no proxy in it.
  const { port, release } = await reservePort();
  workspace.own({ stop: release });
  const url = `https://127.0.0.1:${port}`;
  const direct = await tallygate.startReplica({ args: [`--port=${port}`, `--url=${url}`] });
  const enforced = await timeToEnforced(tallygate);

  await tallygate.applyPolicy(limitsFor('local', 'Local'));
  await tallygate.applyPolicy(limitsFor('exact', 'Exact'));
  tallygate.balancer.disconnect();
  const crowd = await manyClients(plane.api, tallygate);
  await Promise.all(tallygate.replicas.slice(0, 2).map((replica) => replica.stop()));
  await eventually(async () => JSON.stringify(await ok(plane.api.get(WEBHOOKS))).includes(url));
  await eventually(() => ok(createPod(plane.api, 'exact')));
  return { rows: [...(await oneClient(plane, direct)), ...crowd, ...enforced] };
}
