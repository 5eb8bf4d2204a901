import { deepStrictEqual } from 'node:assert';
import { Random } from '../../support/random.js';
import {
  brokenLimits,
  serialized,
  startBareServer,
  startClusterMode,
  startFileMode,
  startOpa,
} from '../contenders.js';
import { compared, count, duration, megabytes, memoryOf, type Findings, type Row } from '../measure.js';
import {
  LIMITS,
  namespaceIn,
  podMaximums,
  podReview,
  projectNamespaces,
  projectPods,
  storedPod,
  writeJsonLines,
  type PodState,
} from '../project.js';
import { admitted, denied, race } from '../race.js';
import { startStandIn } from '../stand-in/stand-in.js';
import type { Workspace } from '../workspace.js';

const STATES: PodState[] = ['Pending', 'Running', 'CrashLoopBackOff', 'Succeeded'];

/** Asks both about every namespace of a random cluster, in which each limit is broken somewhere. */
async function compareVerdicts(workspace: Workspace): Promise<Row> {
  const random = new Random(1);
  const limits = {
    namespace: { pending: 4, active: 11, crashloop: 3 },
    project: { pending: 10, active: 28, crashloop: 9 },
  };
  const names = Array.from({ length: 200 }, (_, index) => `tenant-${index}`);
  const namespaces = names.map((name) => namespaceIn(`project-${random.below(60)}`, name));
  const pods = Array.from({ length: 2000 }, (_, index) =>
    storedPod(random.pick(names), index, random.pick(STATES)),
  );
  const inventory = writeJsonLines(workspace.file('random.jsonl'), namespaces, pods);
  const ours = await startFileMode(workspace, inventory, [podMaximums(limits)]);
  const theirs = await startOpa(workspace, limits, namespaces, pods);

  const outcomes = new Set<string>();
  for (const name of names) {
    const review = serialized(podReview(name));
    const broken = brokenLimits(await ours.post(review));
    deepStrictEqual(brokenLimits(await theirs.post(review)), broken, `OPA and Tallygate differ on ${name}`);
    for (const outcome of broken.length > 0 ? broken : ['admitted']) outcomes.add(outcome);
  }
  deepStrictEqual(outcomes.size, 7, `Only these were compared: ${[...outcomes]}`);
  await ours.replica.stop();
  return {
    figure: 'OPA and Tallygate cite the same limits, in a random cluster',
    measured: `${names.length} of ${names.length} reviews`,
  };
}

export async function decisions(workspace: Workspace): Promise<Findings> {
  const agreement = await compareVerdicts(workspace);
  const cluster = async (pods: number) => startClusterMode(workspace, await startStandIn(workspace, pods));
  const opa = (pods: number) => startOpa(workspace, LIMITS, projectNamespaces(pods), projectPods(pods));
  const inventory = writeJsonLines(workspace.file('pods.jsonl'), projectNamespaces(500), projectPods(500));
  const small = await cluster(500);
  const smallOpa = await opa(500);
  const largeOpa = await opa(10_000);
  const dryRun = { dryRun: true };
  const results = await race({
    bare: admitted(await startBareServer(workspace)),
    500: admitted(small, dryRun),
    1000: admitted(await cluster(1000), dryRun),
    10000: admitted(await cluster(10_000), dryRun),
    80000: admitted(await cluster(80_000), dryRun),
    denied: denied(small),
    file: admitted(await startFileMode(workspace, inventory)),
    opa500: admitted(smallOpa),
    opa10000: admitted(largeOpa),
  });

  const { bare, opa500, opa10000 } = results;
  const besideBare = (figure: string, { ms }) => compared(figure, ms, 'the bare server', bare.ms);
  const cpu = [bare, results[500], results.denied, opa500].map(({ cpuMs }) => duration(cpuMs));
  return {
    rows: [
      besideBare('Admitted, 500 pods', results[500]),
      ...([1000, 10000, 80000] as const).map((pods) =>
        compared(`Admitted, ${count(pods)} pods`, results[pods].ms, 'that at 500', results[500].ms),
      ),
      besideBare('Denied and logged, 500 pods', results.denied),
      besideBare('Admitted, 500 pods, file mode', results.file),
      compared('OPA, 500 pods', opa500.ms, 'Tallygate', results[500].ms),
      compared('OPA, 10,000 pods', opa10000.ms, 'Tallygate', results[10000].ms),
      {
        figure: "Server's CPU time for a review, 500 pods: bare, admitted, denied, OPA",
        measured: cpu.join(', '),
      },
      { figure: "OPA's resident memory, 10,000 pods", measured: megabytes(memoryOf(largeOpa.pid).resident) },
      agreement,
    ],
    series: {
      OPA: { 500: opa500.ms, 10000: opa10000.ms },
      Tallygate: Object.fromEntries([500, 1000, 10000, 80000].map((pods) => [pods, results[pods].ms])),
      'Bare Node server': { 500: bare.ms, 80000: bare.ms },
    },
  };
}
