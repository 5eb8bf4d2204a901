// How long an audit takes beside plain paging, how much memory it needs, and how long it holds the event loop.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createWriteStream, existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { pathToFileURL } from 'node:url';
import { projectPath } from '../support/chart.js';
import { eventually } from '../support/eventually.js';
import { minimalReportCrds } from '../support/fixtures/report-crds.js';
import { crdsServed } from '../support/installation.js';
import { startControlPlane, type ControlPlane } from '../support/plane/control-plane.js';
import { ok } from '../support/plane/raw-api.js';
import { startTallygate } from '../support/tallygate.js';
import { createAll, namespacesOf, populate, workloadsOf, type Population } from './fixtures.js';
import { compared, duration, median, type Row } from './measure.js';
import { pagingTime } from './paging.js';

const CLUSTER: Population = { namespaces: 100, deployments: 2000, pods: 10_000 };
const VIOLATIONS_PER_OBJECT = 6;
const ROUNDS = 3;
const POLICIES = projectPath('test/bench/audit-policies.yaml');
const PROBED = [
  process.execPath,
  '--import',
  projectPath('test/bench/probe.js'),
  projectPath('dist/cli/main.js'),
];

const violationsIn = ({ pods, deployments }: Population) => VIOLATIONS_PER_OBJECT * (pods + deployments);
const readProbe = (path: string) => JSON.parse(readFileSync(path, 'utf8'));

/** The baseline: fetching and parsing the same objects, 500 to a page, in a process that is running already. */
const pageThrough = ({ api }: ControlPlane) => pagingTime(api, ['/api/v1/pods', '/apis/apps/v1/deployments']);

/** The whole command, from its start to the last of its JSON. */
async function runAudit(directory: string, source: string[], population: Population) {
  const probe = join(directory, 'command.json');
  const start = performance.now();
  const child = spawn(
    PROBED[0],
    [...PROBED.slice(1), 'audit', '--policies', POLICIES, '-o', 'json', ...source],
    {
      env: { ...process.env, PROBE_FILE: probe },
      stdio: ['ignore', 'pipe', 'inherit'],
    },
  );
  let ending = Buffer.alloc(0);
  child.stdout.on('data', (chunk) => (ending = Buffer.concat([ending, chunk.subarray(-200)]).subarray(-200)));
  const [code] = await once(child, 'close');
  const ms = performance.now() - start;
  assert.equal(code, 1);
  assert.match(ending.toString(), new RegExp(`"violations":${violationsIn(population)}}`));
  return { ms, ...readProbe(probe) };
}

/** Audits by a replica that also serves admission. The first one that is measured writes every report. */
async function runReplica(plane: ControlPlane, directory: string) {
  const probe = join(directory, 'replica.json');
  const tallygate = await startTallygate(plane, { replicas: 0 });
  try {
    const args = ['--role=all', '--audit-interval=1s'];
    const replica = await tallygate.startReplica({ command: PROBED, env: { PROBE_FILE: probe }, args });
    const sample = async () => {
      rmSync(probe, { force: true });
      replica.signal('SIGUSR2');
      await eventually(() => existsSync(probe));
      return readProbe(probe);
    };
    const runs = () =>
      replica
        .logs()
        .filter(
          ({ msg, violations }) => msg === 'audited the cluster' && violations === violationsIn(CLUSTER),
        );
    await tallygate.applyPolicy(readFileSync(POLICIES, 'utf8'));
    await replica.waitUntil('the first audit', () => runs().length > 0);
    for (const { metadata } of namespacesOf(CLUSTER))
      await ok(
        plane.api.delete(`/apis/openreports.io/v1alpha1/namespaces/${metadata.name}/reports/tallygate`),
      );

    await sample();
    const before = runs().length;
    await replica.waitUntil('more audits', () => runs().length >= before + ROUNDS);
    return {
      ms: median(
        runs()
          .slice(before)
          .map(({ seconds }) => seconds * 1000),
      ),
      ...(await sample()),
    };
  } finally {
    await tallygate.stop();
  }
}

const memory = (figure: string, ...megabytes: number[]): Row => ({
  figure,
  measured: megabytes.map((size) => `${size.toFixed(0)} MB`).join(' and '),
});

async function fromCluster(
  directory: string,
  alsoMeasure?: (plane: ControlPlane) => Promise<void>,
): Promise<Row[]> {
  const plane = await startControlPlane();
  try {
    await createAll(plane.api, minimalReportCrds);
    await crdsServed(plane, minimalReportCrds);
    await populate(plane.api, CLUSTER);
    await pageThrough(plane);
    await alsoMeasure?.(plane);
    const pagings = [];
    const commands = [];
    for (let round = 0; round < ROUNDS; round++) {
      pagings.push(await pageThrough(plane));
      commands.push(await runAudit(directory, ['--kubeconfig', plane.kubeconfig], CLUSTER));
    }
    const replica = await runReplica(plane, directory);
    const paging = median(pagings);
    const hold = replica.longestHold;
    return [
      compared('Audit (72,000 violations), in `serve`', replica.ms, 'paging', paging),
      compared(
        'The same by `audit -o json`, start-up included',
        median(commands.map(({ ms }) => ms)),
        'paging',
        paging,
      ),
      memory('Peak memory of that command', Math.max(...commands.map(({ peakMegabytes }) => peakMegabytes))),
      memory('Peak memory of a `--role all` replica that audits', replica.peakMegabytes),
      {
        figure: 'Longest stall of its event loop during three audits',
        measured: `${hold.ms.toFixed(0)} ms, ${hold.waitedMs.toFixed(0)} ms of it waiting for a core`,
      },
    ];
  } finally {
    await plane.stop();
  }
}

async function fromFiles(directory: string): Promise<Row[]> {
  const runs = [];
  for (const scale of [1, 10]) {
    const population = { ...CLUSTER, deployments: scale * CLUSTER.deployments, pods: scale * CLUSTER.pods };
    const path = join(directory, 'objects.jsonl');
    function* lines() {
      for (const objects of [namespacesOf(population), workloadsOf(population)])
        for (const object of objects) yield `${JSON.stringify(object)}\n`;
    }
    await pipeline(lines, createWriteStream(path));
    runs.push(await runAudit(directory, ['--inventory', path], population));
  }
  const [small, large] = runs;
  return [
    {
      figure: 'Audit from files, at 72,000 and at 720,000 violations',
      measured: `${duration(small.ms)} and ${duration(large.ms)}`,
    },
    memory('Its peak memory at those sizes', small.peakMegabytes, large.peakMegabytes),
  ];
}

/** `alsoMeasure` gets the filled cluster first, and must leave no policy or replica in it. */
export async function benchmarkAudit(alsoMeasure?: (plane: ControlPlane) => Promise<void>): Promise<Row[]> {
  const directory = mkdtempSync(join(tmpdir(), 'tallygate-bench-'));
  try {
    return [...(await fromCluster(directory, alsoMeasure)), ...(await fromFiles(directory))];
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) console.table(await benchmarkAudit());
