import { median } from '../bench/measure.js';
import { projectPath } from '../support/chart.js';
import { sumOf, type ReplicaProcess } from '../support/replica.js';

/** Starts a replica that `MemoryLog` can measure. */
export const COLLECTING_COMMAND = [
  process.execPath,
  ...['--expose-gc', '--import', projectPath('test/soak/collect-on-signal.js')],
  projectPath('dist/cli/main.js'),
];

// Room for the bounded memory of recent deletions to fill.
const MOST_HEAP_GROWTH_MB = 6;
const MOST_RESIDENT_GROWTH_MB = 20;

/** One replica's memory over the run. The first third is the warm-up; the last is compared with the middle one. */
export class MemoryLog {
  private readonly samples: { heap: number; resident: number }[] = [];

  constructor(private readonly replica: ReplicaProcess) {}

  async sample() {
    // Garbage is up to twice what is alive, and would drown a leak or pass for one.
    this.replica.signal('SIGUSR2');
    const metrics = await this.replica.metrics();
    this.samples.push({
      heap: sumOf(metrics, 'nodejs_heap_size_used_bytes') / 1e6,
      resident: sumOf(metrics, 'process_resident_memory_bytes') / 1e6,
    });
  }

  judge() {
    const third = Math.floor(this.samples.length / 3);
    const [middle, last] = [this.samples.slice(third, -third), this.samples.slice(-third)].map((samples) => ({
      // The lowest reading is from when the careless tenant's namespace was emptiest.
      heap: Math.min(...samples.map(({ heap }) => heap)),
      resident: median(samples.map(({ resident }) => resident)),
    }));
    const change = (what: 'heap' | 'resident') =>
      `${what} ${middle[what].toFixed(1)} → ${last[what].toFixed(1)} MB`;
    return {
      report: `${this.replica.name}: ${change('heap')}, ${change('resident')}`,
      isFlat:
        last.heap - middle.heap <= MOST_HEAP_GROWTH_MB &&
        last.resident - middle.resident <= MOST_RESIDENT_GROWTH_MB,
    };
  }
}
