import { readdirSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { projectPath } from '../../support/chart.js';
import { bundled } from '../../support/fixtures/bundled.js';
import { startControlPlane } from '../../support/plane/control-plane.js';
import { reservePort } from '../../support/plane/ports.js';
import type { RawApi } from '../../support/plane/raw-api.js';
import { startTallygate } from '../../support/tallygate.js';
import { createAll, realisticPod } from '../fixtures.js';
import { compared, megabytes, memoryOf, quantile, type Findings } from '../measure.js';
import { namespaceIn } from '../project.js';
import type { Workspace } from '../workspace.js';

const CLIENTS = 8;
const CONTAINERS = 3000;
const OTHERS = ['shop', 'blog', 'mail'];
const GAP_MS = 25;
const RAMP_UP_MS = 1500;
const TURN_MS = 8000;
/** In this order, a machine that speeds up or slows down favours neither. */
const TURNS = ['exempt', 'judged', 'judged', 'exempt', 'exempt', 'judged'] as const;

const VALUES = {
  rbac: { steering: true, generate: [{ apiGroups: ['policy'], resources: ['poddisruptionbudgets'] }] },
};

class Calls {
  readonly latencies: number[] = [];
  readonly failures: string[] = [];

  async dryRun(api: RawApi, pod: object) {
    const start = performance.now();
    const { status, body } = await api.create(pod, { dryRun: true });
    this.latencies.push(performance.now() - start);
    if (status !== 201) this.failures.push(body.message);
  }

  get failed() {
    return `${this.failures.length} of ${this.latencies.length}`;
  }
}

const newArm = () => ({ tenant: new Calls(), others: new Calls() });

function crowdedPod(namespace: string) {
  const containers = Array.from({ length: CONTAINERS }, (_, at) => ({
    name: `c${at}`,
    image: 'images.example.net/shop/web:1.0',
  }));
  return { ...realisticPod(namespace, 'crowded', 0), spec: { containers } };
}

/** The others send on a schedule whether or not they were answered, so that a stall counts for all that it delays. */
async function turn(api: RawApi, namespace: string, { tenant, others }: ReturnType<typeof newArm>) {
  const end = performance.now() + RAMP_UP_MS + TURN_MS;
  const pod = crowdedPod(namespace);
  const calls = Array.from({ length: CLIENTS }, async () => {
    while (performance.now() < end) await tenant.dryRun(api, pod);
  });
  await delay(RAMP_UP_MS);
  for (let sent = 0; performance.now() < end; sent++) {
    calls.push(others.dryRun(api, realisticPod(OTHERS[sent % OTHERS.length], 'web', sent)));
    await delay(GAP_MS);
  }
  await Promise.all(calls);
}

export async function fairness(workspace: Workspace): Promise<Findings> {
  const plane = workspace.own(await startControlPlane());
  await createAll(
    plane.api,
    ['exempt', 'judged', ...OTHERS].map((name) => namespaceIn(name, name)),
  );
  // The replica registers its own port, so that no proxy in this process carries the bodies.
  const { port, release } = await reservePort();
  workspace.own({ stop: release });
  const args = [
    '--exempt-namespaces=exempt',
    '--audit-interval=0',
    `--port=${port}`,
    `--url=https://127.0.0.1:${port}`,
  ];
  const tallygate = workspace.own(await startTallygate(plane, { args, values: VALUES }));
  const names = readdirSync(projectPath('policies')).flatMap((file) => /^(.*)\.yaml$/.exec(file)?.[1] ?? []);
  await tallygate.applyPolicy(bundled(...names));

  await turn(plane.api, 'judged', newArm());
  const arms = { exempt: newArm(), judged: newArm() };
  for (const namespace of TURNS) await turn(plane.api, namespace, arms[namespace]);

  const { exempt, judged } = arms;
  for (const [failure] of [judged.others.failures, judged.tenant.failures])
    if (failure) console.error(`The first failure: ${failure}`);
  const besideExempt = (figure: string, who: keyof typeof judged, fraction: number) =>
    compared(
      figure,
      quantile(judged[who].latencies, fraction),
      'that when exempt',
      quantile(exempt[who].latencies, fraction),
    );
  return {
    rows: [
      besideExempt("Other namespaces' p90", 'others', 0.9),
      besideExempt('Their median', 'others', 0.5),
      { figure: 'Their requests that failed', measured: judged.others.failed },
      besideExempt("The large pods' median", 'tenant', 0.5),
      { figure: 'Large pods that failed', measured: judged.tenant.failed },
      { figure: 'Peak resident memory', measured: megabytes(memoryOf(tallygate.replicas[0].pid).peak) },
    ],
  };
}
