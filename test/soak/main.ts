// npm run soak [-- MINUTES]: pod churn, policy edits, API server restarts and a careless tenant, against two real replicas.
import { setTimeout as delay } from 'node:timers/promises';
import { eventually } from '../support/eventually.js';
import { bundled } from '../support/fixtures/bundled.js';
import { namespace } from '../support/fixtures/objects.js';
import { startControlPlane, type ControlPlane } from '../support/plane/control-plane.js';
import { ok } from '../support/plane/raw-api.js';
import { startTallygate, type Tallygate } from '../support/tallygate.js';
import { CARELESS, CROWDED_OUT, runCarelessTenant, runNeighbour } from './careless-tenant.js';
import { COLLECTING_COMMAND, MemoryLog } from './memory-log.js';
import { Model, NAMESPACES, POLICY_VERSIONS, projectOf } from './model.js';
import { recount } from './recount.js';
import { runTenant } from './tenant.js';

const EDIT_EVERY_MS = 4000;
const RESTARTS = 4;
const SAMPLE_EVERY_MS = 3000;

const minutes = Number(process.argv[2] ?? 10);
if (!(minutes >= 1 && minutes <= 24 * 60)) {
  console.error(`"${process.argv[2]}" is not a number of minutes from 1 to 1440. Try: npm run soak -- 2`);
  process.exit(2);
}

/** Edits the policy over and over, and at even intervals kills the API server. Every other restart forces a relist. */
async function disturb(plane: ControlPlane, tallygate: Tallygate, model: Model, end: number) {
  const restarts = Math.min(Math.ceil(minutes), Math.max(RESTARTS, Math.floor(minutes / 3)));
  const gap = (end - performance.now()) / (restarts + 1);
  while (performance.now() < end) {
    await delay(EDIT_EVERY_MS);
    const version = POLICY_VERSIONS[model.tally('policy edits') % POLICY_VERSIONS.length];
    await model.editing(version.max, () => tallygate.applyPolicy(version.policy));
    const done = model.counts['API server restarts'] ?? 0;
    if (done === restarts || performance.now() < end - gap * (restarts - done)) continue;
    await model.restarting(() => (done % 2 === 0 ? plane.expireHistory() : plane.restartApiServer()));
    model.tally('API server restarts');
    console.log(model.summary());
  }
}

async function soak(plane: ControlPlane, tallygate: Tallygate) {
  for (const name of NAMESPACES)
    await ok(plane.api.create(namespace(name, { labels: { project: projectOf(name) } })));
  await ok(plane.api.create(namespace(CARELESS)));
  await tallygate.applyPolicy(bundled('library/drainable-budgets'));
  await tallygate.applyPolicy(POLICY_VERSIONS[0].policy);
  const model = new Model(POLICY_VERSIONS[0].max);
  const { replicas } = tallygate;
  const memory = replicas.map((replica) => new MemoryLog(replica));
  const end = performance.now() + minutes * 60_000;
  const watchMemory = async () => {
    for (; performance.now() < end; await delay(SAMPLE_EVERY_MS))
      for (const log of memory) await log.sample();
  };
  await Promise.all([
    disturb(plane, tallygate, model, end),
    watchMemory(),
    runCarelessTenant(plane.api, model, end),
    runNeighbour(plane.api, model, NAMESPACES[0], end),
    ...NAMESPACES.map((name, seed) => runTenant(plane.api, model, name, seed, end)),
  ]);
  console.log(model.summary());

  const problems = [...model.wrongVerdicts, ...model.untested(CROWDED_OUT)];
  for (const log of memory) {
    const { report, isFlat } = log.judge();
    console.log(report);
    if (!isFlat) problems.push(`Memory grew: ${report}`);
  }
  // Holds whose writes died with the API server take 35 s to go.
  await eventually(() => recount(plane.api, replicas), { timeoutMs: 90_000, intervalMs: 1000 }).then(
    (report) => console.log(report),
    (error) => problems.push(`The indexes differ from a recount. ${error.message}`),
  );
  return problems;
}

const plane = await startControlPlane();
try {
  const tallygate = await startTallygate(plane, { replicas: 0, args: ['--audit-interval=20s'] });
  for (let started = 0; started < 2; started++) await tallygate.startReplica({ command: COLLECTING_COMMAND });
  const problems = await soak(plane, tallygate).finally(tallygate.stop);
  console.log(
    problems.length > 0 ? ['FAILED', ...problems.slice(0, 30)].join('\n') : 'Passed: no wrong verdict.',
  );
  process.exitCode = problems.length > 0 ? 1 : 0;
} catch (error) {
  console.error(error);
  process.exitCode = 1;
} finally {
  await plane.stop();
}
// After an error, the tenants would go on until their time is up.
process.exit();
