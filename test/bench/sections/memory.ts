// What a careless tenant and a hungry policy do to a replica with the chart's default memory, on a real API server.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { admissionsOn, conditionOf, times } from '../../support/admissions.js';
import { parseObjects } from '../../support/chart.js';
import { eventually } from '../../support/eventually.js';
import { bundled } from '../../support/fixtures/bundled.js';
import { budgetWithLongSelector } from '../../support/fixtures/careless.js';
import { deployment, ingress, pod } from '../../support/fixtures/objects.js';
import { startControlPlane } from '../../support/plane/control-plane.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy, staticEngineOf } from '../../support/policies.js';
import { startTallygate } from '../../support/tallygate.js';
import { count, megabytes, memoryOf, times as ratio, type Findings, type Row } from '../measure.js';
import { podMaximums, projectPods } from '../project.js';
import type { Workspace } from '../workspace.js';

const PODS = 30_000;
const POD_NAMESPACES = 100;
const CARELESS_NAMESPACES = 8;

const wholePods = gatePolicy('whole-pods', {
  action: 'Audit',
  match: { kinds: ['Pod'] },
  variables: [{ name: 'pods', lookup: { kind: 'Pod', namespace: '{{ namespace }}' } }],
  rules: [{ name: 'copy', require: [{ cel: '!(object in variables.pods)' }] }],
});

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');
const liveHeap = () => (collectGarbage(), process.memoryUsage().heapUsed);

function estimateRow(what: string, policies: object[], objects: Iterable<object>): Row {
  const staticEngine = staticEngineOf(policies, []);
  const before = liveHeap();
  for (const object of objects) staticEngine.store(JSON.parse(JSON.stringify(object)));
  const real = liveHeap() - before;
  const { bytes } = staticEngine.inventory.memory;
  return {
    figure: `Estimate for ${what}`,
    measured: megabytes(bytes),
    comparedWith: `${ratio(bytes / real)} the real heap (${megabytes(real)})`,
  };
}

function* made(number: number, make: (index: number) => object) {
  for (let index = 0; index < number; index++) yield make(index);
}

const estimates = (): Row[] => [
  estimateRow('80,000 pods under six limits', [podMaximums()], projectPods(80_000)),
  estimateRow('10,000 whole pods', [wholePods], projectPods(10_000)),
  estimateRow(
    '20,000 Ingresses with 3 hosts',
    parseObjects(bundled('unique-ingress-hosts')),
    made(20_000, (at) =>
      ingress(
        `n${at % 500}`,
        `i${at}`,
        times(3, (host) => `h${host}.i${at}.example.com`),
      ),
    ),
  ),
  estimateRow(
    '13 budgets with long selectors',
    parseObjects(bundled('library/drainable-budgets')),
    made(13, (at) => budgetWithLongSelector('careless', `b${at}`)),
  ),
];

export async function memory(workspace: Workspace): Promise<Findings> {
  const rows = estimates();
  const plane = workspace.own(await startControlPlane());
  const { addNamespaces, untilDryRun } = admissionsOn(plane);
  const createAll = async (objects: Iterator<object> & Iterable<object>) => {
    await Promise.all(
      times(8, async () => {
        for (const object of objects) await ok(plane.api.create(object));
      }),
    );
  };
  await addNamespaces(...times(POD_NAMESPACES, (at) => `n${at}`));
  const env = (at: number) =>
    times(100, (line) => ({ name: `SETTING_${line}`, value: `${at}`.padEnd(64, '-') }));
  const containers = (at: number) => [{ name: 'app', image: 'registry.example/app:1', env: env(at) }];
  await createAll(
    made(PODS, (at) => pod(`n${at % POD_NAMESPACES}`, `p${at}`, { spec: { containers: containers(at) } })),
  );

  const tallygate = workspace.own(await startTallygate(plane, { args: ['--audit-interval=0'] }));
  await tallygate.applyPolicy(
    [podMaximums(), ...parseObjects(bundled('library/drainable-budgets'))]
      .map((one) => JSON.stringify(one))
      .join('\n---\n'),
  );

  /** Of the replica that lived through it, and of one that starts afterwards. */
  async function peaks(figure: string, isSettled: () => Promise<unknown>) {
    const measured: string[] = [];
    for (const isNew of [false, true]) {
      if (isNew) await tallygate.replicas[0].stop().then(() => tallygate.startReplica());
      await isSettled();
      await tallygate.waitForCondition('pod-maximums', 'Enforced');
      measured.push(megabytes(memoryOf(tallygate.replicas[0].pid).peak));
    }
    rows.push({
      figure: `Peak resident memory ${figure}`,
      measured: `${measured[0]}; ${measured[1]} in a new replica`,
    });
  }

  await ok(plane.api.create(wholePods));
  await peaks(`while a lookup of ${count(PODS)} whole pods of 10 KB is refused`, () =>
    eventually(async () => conditionOf(await ok(plane.api.get(wholePods)))?.reason === 'OutOfMemory', {
      timeoutMs: 300_000,
    }),
  );
  await tallygate.deletePolicies('whole-pods');

  await createAll(
    made(13 * CARELESS_NAMESPACES, (at) => budgetWithLongSelector(`n${at % CARELESS_NAMESPACES}`, `b${at}`)),
  );
  await peaks(`with 13 budgets of 1 MB in each of ${CARELESS_NAMESPACES} namespaces`, async () => {
    await eventually(
      async () => (await tallygate.metric('tallygate_index_incomplete_namespaces')) === CARELESS_NAMESPACES,
    );
    await untilDryRun(deployment('default', 'web'), 'admitted');
  });
  return { rows };
}
