import { eventually } from '../../support/eventually.js';
import type { ControlPlane } from '../../support/plane/control-plane.js';
import { startTallygate } from '../../support/tallygate.js';
import { benchmarkAudit } from '../audit.js';
import { compared, median, megabytes, memoryOf, timed, type Findings, type Row } from '../measure.js';
import { pagingTime } from '../paging.js';
import { podMaximums } from '../project.js';

/** A replica joins an installation that has its certificates and the six limits already, as after a restart. */
async function startUp(plane: ControlPlane): Promise<Row[]> {
  const tallygate = await startTallygate(plane, { args: ['--audit-interval=0'] });
  try {
    await tallygate.applyPolicy(podMaximums());
    const paging: number[] = [];
    const starts: number[] = [];
    const peaks: number[] = [];
    for (let round = 0; round < 3; round++) {
      paging.push(await pagingTime(plane.api));
      let replica;
      const start = async () => {
        replica = await tallygate.startReplica({ ready: false });
        await eventually(replica.isReady);
      };
      starts.push(await timed(start));
      peaks.push(memoryOf(replica.pid).peak);
      await replica.stop();
    }
    await tallygate.deletePolicies();
    await Promise.all(tallygate.replicas.map((replica) => replica.stop()));
    return [
      compared('Time to ready, from starting the process', median(starts), 'paging', median(paging)),
      { figure: 'Peak resident memory, up to ready', measured: megabytes(Math.max(...peaks)) },
    ];
  } finally {
    await tallygate.stop();
  }
}

export async function cluster(): Promise<Findings> {
  const rows: Row[] = [];
  const audit = await benchmarkAudit(async (plane) => void rows.push(...(await startUp(plane))));
  return { rows: [...rows, ...audit] };
}
