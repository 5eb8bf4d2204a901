import { deepStrictEqual } from 'node:assert';
import { setTimeout as delay } from 'node:timers/promises';
import { eventually } from '../../support/eventually.js';
import { RawApi } from '../../support/plane/raw-api.js';
import { brokenLimits, startClusterMode, startFileMode } from '../contenders.js';
import {
  compared,
  count,
  cpuOf,
  duration,
  median,
  megabytes,
  memoryOf,
  quantile,
  timed,
  type Findings,
  type Row,
} from '../measure.js';
import { pagingTime } from '../paging.js';
import { projectNamespaces, projectPods, writeJsonLines } from '../project.js';
import { admitted, sample, type Entry } from '../race.js';
import { startStandIn } from '../stand-in/stand-in.js';
import type { Workspace } from '../workspace.js';

const PODS = 80_000;
const FLOOD = 60_000;
const STEADY = { eventsPerSecond: 2000, seconds: 15 };

const memoryRow = (figure: string, pid: number): Row => ({ figure, measured: megabytes(memoryOf(pid).peak) });

/** Sends a review every 5 ms whether or not the last was answered, so that a stall counts for all that it delays. */
async function latenciesDuring(work: Promise<unknown>, { contender, review, broken }: Entry) {
  let isOver = false;
  const end = () => (isOver = true);
  work.then(end, end);
  const calls: Promise<number>[] = [];
  const ask = async () => deepStrictEqual(brokenLimits(await contender.post(review)), broken);
  for (; !isOver; await delay(5)) {
    const call = timed(ask);
    call.catch(end);
    calls.push(call);
  }
  await Promise.all([work, ...calls]);
  return Promise.all(calls);
}

async function startUpTime(workspace: Workspace) {
  const standIn = await startStandIn(workspace, 500);
  let server;
  const ms = await timed(async () => (server = await startClusterMode(workspace, standIn)));
  await server.replica.stop();
  return ms;
}

export async function large(workspace: Workspace): Promise<Findings> {
  const standIn = await startStandIn(workspace, PODS);
  const api = new RawApi(standIn.url, workspace.ca, {});
  workspace.own({ stop: () => api.disconnect() });
  const paging: number[] = [];
  const starts: number[] = [];
  let server!: Awaited<ReturnType<typeof startClusterMode>>;
  for (let round = 0; round < 3; round++) {
    await server?.replica.stop();
    paging.push(await pagingTime(api));
    starts.push(await timed(async () => (server = await startClusterMode(workspace, standIn))));
  }
  const rows = [
    compared('Time to ready, from starting the process', median(starts), 'paging', median(paging)),
    { figure: 'Of that, start-up: the same with 500 pods', measured: duration(await startUpTime(workspace)) },
    memoryRow('Peak resident memory, up to ready', server.pid),
  ];

  const entry = admitted(server, { dryRun: true });
  await sample(entry);
  const relists = async () => {
    for (let round = 0; round < 3; round++) await standIn.relist();
  };
  const duringRelists = await latenciesDuring(relists(), entry);
  rows.push(memoryRow('Peak resident memory, through three relists under 200 reviews a second', server.pid), {
    figure: 'p99 decision during those relists',
    measured: duration(quantile(duringRelists, 0.99)),
  });

  const absorb = async (pods: number, overMs: number) => {
    await standIn.play(overMs);
    const hasAll = async () =>
      (await server.replica.configz()).watches.some(({ objects }) => objects === pods);
    await eventually(hasAll, { what: 'the last event' });
  };
  const afterFlood = await standIn.prepare(FLOOD);
  const cpuBefore = cpuOf(server.pid);
  const rate = FLOOD / ((await timed(() => absorb(afterFlood, 0))) / 1000);
  const cpuEach = (cpuOf(server.pid) - cpuBefore) / FLOOD;
  const afterSteady = await standIn.prepare(STEADY.eventsPerSecond * STEADY.seconds);
  const p99 = quantile(await latenciesDuring(absorb(afterSteady, STEADY.seconds * 1000), entry), 0.99);
  rows.push(
    {
      figure: 'Watch events absorbed, each of which changes an index',
      measured: `${count(rate)} a second, ${duration(cpuEach)} of CPU each`,
    },
    { figure: 'p99 decision at 2,000 events a second', measured: duration(p99) },
    memoryRow('Peak resident memory, after those events too', server.pid),
  );
  await server.replica.stop();

  const inventory = writeJsonLines(workspace.file('pods.jsonl'), projectNamespaces(PODS), projectPods(PODS));
  const fromFile = await startFileMode(workspace, inventory);
  await sample(admitted(fromFile));
  return { rows: [...rows, memoryRow('Peak resident memory, file mode, from JSON Lines', fromFile.pid)] };
}
